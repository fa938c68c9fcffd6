"""Whether time and memory grow faster than the work, with more rows, tables or connections.

Each scenario is a generator, which does a step and then yields its name. It runs on a new server.
"""

import re
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from bench.figures import Figure
from bench.workload import TOPIC, Workload, require_count, to_topic
from harness import Server, kafka, kafka_wire, postgres_wire, run_weir, sql
from harness.kafka_wire import Wire

TIMES = 10
# Work that is exactly linear measures a little over TIMES as often as under it.
MOST_GROWTH = TIMES * 1.2

LEAST_MEMORY_MB = 1  # So that no ratio is of noise, or negative.

BATCH_RECORDS = 100
REQUESTS_PER_CONNECTION = 20
TABLES_PATH = "/v1/namespaces/main/tables"
STORED_ROWS = "SELECT sum(row_count) FROM sys.tables"
LISTINGS = (
    "SELECT name FROM sys.tables",
    "SELECT table_name, column_name FROM information_schema.columns",
    "SELECT relname, pg_table_is_visible(oid), obj_description(oid, 'pg_class') FROM pg_class",
)

VIEWS = {
    "grouped": "SELECT id // 10 AS team, count(*) AS members, max(n) FROM accounts GROUP BY 1",
    "joined": """SELECT b.n, count(*) AS members
                 FROM accounts a JOIN accounts b ON a.id // 2 = b.id GROUP BY 1""",
}

type Scenario = Callable[[Server, int], Iterator[str]]


class Spent(NamedTuple):
    cpu_ms: float
    wall_ms: float
    memory_mb: float  # The peak, over that of the server when it was new.


def cpu_ms(pid: int) -> float:
    """By the clock that clock_getcpuclockid gives, since /proc counts in ticks of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2) * 1000


def get(server: Server, paths: list[str]) -> list[bytes]:
    bodies = []
    with closing(HTTPConnection(*server.address("http"))) as connection:
        for path in paths:
            connection.request("GET", path)
            response = connection.getresponse()
            bodies.append(response.read())
            if response.status != 200:
                raise RuntimeError(f"{path} was answered with {response.status}")
    return bodies


def clicks_batch() -> bytes:
    events = run_weir("datagen", "--count", str(BATCH_RECORDS)).stdout
    return kafka_wire.batch(events.encode().splitlines())


def count_rows(server: Server, names: list[str]) -> int:
    with sql.connect(server) as connection:
        counts = (f"SELECT count(event_id) FROM {name}".encode() for name in names)
        return sum(row[0] for text in counts for row in connection.execute(text))


def rows(server: Server, count: int) -> Iterator[str]:
    def ingest(total: int) -> None:
        run_weir("datagen", "--count", str(count), *to_topic(server))
        require_count("the table", count_rows(server, [TOPIC]), total)

    ingest(count)
    sql.query(server, f"ALTER TABLE {TOPIC} FLUSH")
    yield "ingest and flush"
    sql.query(
        server, f"SELECT user_id, count(*), max(url) FROM {TOPIC} GROUP BY 1 ORDER BY 2 LIMIT 9"
    )
    yield "query"
    get(server, [f"{TABLES_PATH}/{TOPIC}"])
    yield "REST load"
    ingest(2 * count)
    yield ""
    server.restart(kill=True)
    require_count("the table", count_rows(server, [TOPIC]), 2 * count)
    yield "restart"


def keys(server: Server, count: int) -> Iterator[str]:
    """A keyed table, and two materialized tables whose state grows with it."""

    def upsert(generation: int) -> None:
        lines = [b'{"id":%d,"n":%d}' % (key, key % 1000 + generation) for key in range(count)]
        kafka.produce(server, "accounts", lines)
        sql.query(server, "ALTER TABLE accounts FLUSH")
        least = sql.scalar(server, "SELECT min(n) FROM accounts")
        require_count("the least value", least, generation)

    def refresh() -> None:
        for name in VIEWS:
            sql.query(server, f"REFRESH MATERIALIZED TABLE {name}")
            require_count(name, sql.scalar(server, f"SELECT sum(members) FROM {name}"), count)

    sql.query(server, "CREATE TABLE accounts (id BIGINT PRIMARY KEY, n BIGINT)")
    upsert(0)
    yield "insert"
    for name, query in VIEWS.items():
        sql.query(
            server, f"CREATE MATERIALIZED TABLE {name} FRESHNESS = INTERVAL '1' HOUR AS {query}"
        )
    refresh()
    yield "first refresh"
    upsert(1)
    yield "upsert"
    refresh()
    yield "refresh"


def tables(server: Server, count: int) -> Iterator[str]:
    """Each step visits every table once."""
    names = [f"{TOPIC}_{number}" for number in range(count)]
    records = clicks_batch()

    def ingest() -> None:
        with Wire(server) as wire:
            for name in names:
                require_count("an answer's error code", wire.produce(name, records).error, 0)

    with Wire(server) as wire:
        for name in names:
            wire.create(name)
    yield "create"
    ingest()
    require_count("sys.tables", sql.scalar(server, STORED_ROWS), count * BATCH_RECORDS)
    yield "ingest"
    sql.query(server, f"ALTER TABLE {names[0]} FLUSH")  # Which flushes all tables.
    yield "flush"
    require_count("the tables", count_rows(server, names), count * BATCH_RECORDS)
    yield "query"
    ingest()
    yield ""
    get(server, [f"{TABLES_PATH}/{name}" for name in names])
    yield "REST load"
    list_tables(server, count)
    yield "listing"
    ingest()
    yield ""
    server.restart(kill=True)
    require_count("sys.tables", sql.scalar(server, STORED_ROWS), 3 * count * BATCH_RECORDS)
    yield "restart"


def list_tables(server: Server, count: int) -> None:
    """By every door that can."""
    with Wire(server) as wire:
        topics = wire.send(kafka_wire.request(3, 1, b"\xff" * 4)).receive() or b""
    answers = [topics, *get(server, [TABLES_PATH, "/metrics"])]
    answers += [repr(sql.query(server, text)).encode() for text in LISTINGS]
    for answer in answers:
        require_count("a listing", len(set(re.findall(rb"clicks_\d+", answer))), count)


def kafka_connections(server: Server, count: int) -> Iterator[str]:
    """All connections have a request under way at once."""
    record = kafka_wire.batch([b'{"event_id":1}'])
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire(server)) for _ in range(count)]
        for wire in wires:
            wire.create(TOPIC)
        yield "connect"
        for _ in range(REQUESTS_PER_CONNECTION):
            for wire in wires:
                wire.send(kafka_wire.produce_request(TOPIC, record))
            for wire in wires:
                wire.produced()
        end = count * REQUESTS_PER_CONNECTION
        require_count("the table", count_rows(server, [TOPIC]), end)
        yield "produce"
        for offset in range(end, end + REQUESTS_PER_CONNECTION):
            for wire in wires[1:]:
                wire.send(kafka_wire.fetch_request(TOPIC, offset, wait_ms=30_000))
            wires[0].produce(TOPIC, record)
            served = sum(b"event_id" in wire.fetched()[1] for wire in wires[1:])
            require_count("the consumers", served, count - 1)
        yield "long polls"


def postgres_connections(server: Server, count: int) -> Iterator[str]:
    """All sessions have a statement under way at once."""

    def run_on_all(text: str, answer: str) -> None:
        for _ in range(REQUESTS_PER_CONNECTION):
            for client in clients:
                client.send(postgres_wire.query(text))
            answers = [str(reply) for client in clients for reply in client.until("Z")]
            require_count("the answers", answers.count(answer), count)

    sql.query(server, "CREATE TABLE fixed AS FROM range(1000); CREATE TABLE visits (n BIGINT)")
    yield ""
    with ExitStack() as stack:
        clients = [stack.enter_context(postgres_wire.Client(server)) for _ in range(count)]
        yield "connect"
        run_on_all("INSERT INTO visits VALUES (1)", "INSERT 0 1")
        yield "insert"
        run_on_all("SELECT sum(range) FROM fixed", "D 499500")
        yield "query"


# Each with its usual size. The PostgreSQL door takes 200 sessions.
SCENARIOS: dict[Scenario, int] = {
    rows: 200_000,
    keys: 100_000,
    tables: 100,
    kafka_connections: 200,
    postgres_connections: 19,
}


def measure(workload: Workload, scenario: Scenario, size: int) -> dict[str, Spent]:
    """A step without a name only prepares the next."""
    spent = {}
    with workload.server() as server:
        idle_bytes = psutil.Process(server.pid).memory_info().rss
        pid, start_cpu_ms, start_s = server.pid, cpu_ms(server.pid), time.perf_counter()
        for step in scenario(server, size):
            if step:
                spent[step] = Spent(
                    cpu_ms(server.pid) - (start_cpu_ms if server.pid == pid else 0),
                    (time.perf_counter() - start_s) * 1000,
                    max(LEAST_MEMORY_MB, (server.peak_memory_bytes() - idle_bytes) / 1e6),
                )
            Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # Starts a new peak.
            pid, start_cpu_ms, start_s = server.pid, cpu_ms(server.pid), time.perf_counter()
    return spent


def growth(workload: Workload) -> Iterator[Figure]:
    """ten times the rows, the tables and the connections, each beside the usual number"""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for scenario, usual in SCENARIOS.items():
        sizes = (usual, usual * TIMES)
        runs = [[measure(workload, scenario, size) for size in sizes] for _ in range(workload.runs)]
        for step in runs[0][0]:
            for at, (what, unit) in enumerate((("CPU", "ms"), ("time", "ms"), ("memory", "MB"))):
                few, many = (median(run[side][step][at] for run in runs) for side in (0, 1))
                name = scenario.__name__.replace("_", " ")
                label = f"{name}, {step}, {what}: {few:,.1f} to {many:,.1f} {unit}"
                yield Figure(f"{label:<68}", many / few, "x", at_most=MOST_GROWTH)
