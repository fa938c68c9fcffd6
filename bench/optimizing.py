"""What the optimizer gains and costs, on clicks that an engine keeps loading while they arrive."""

import json
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any

from bench.figures import Figure, percentile
from bench.workload import TOPIC, Workload, require_count, to_topic
from harness import Server, lake, spawn_weir, sql, wait_until

COLUMNS = """ts TIMESTAMPTZ, event_id BIGINT, user_id BIGINT, session VARCHAR, action VARCHAR,
    url VARCHAR, referrer VARCHAR, country VARCHAR, device VARCHAR, duration_ms BIGINT"""
LOADS_PER_SECOND = 10
ARRIVAL_RATE = 100_000
UPKEEP_RATE = 20_000
SAMPLED_USERS = 20


@contextmanager
def catalog_connection(server: Server) -> Iterator[HTTPConnection]:
    with closing(HTTPConnection(*server.address("http"))) as connection:
        yield connection


def load_table(connection: HTTPConnection) -> bytes:
    connection.request("GET", f"/v1/namespaces/main/tables/{TOPIC}")
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise RuntimeError(f"a load was answered with {response.status}: {body!r}")
    return body


def ticks() -> Iterator[float]:
    """The seconds since the first, LOADS_PER_SECOND times a second."""
    start_s = time.perf_counter()
    count = 0
    while True:
        yield time.perf_counter() - start_s
        count += 1
        time.sleep(max(0, start_s + count / LOADS_PER_SECOND - time.perf_counter()))


def work_done(server: Server, column: str) -> Any:
    return sql.scalar(server, f"SELECT {column} FROM sys.optimizations WHERE name = '{TOPIC}'")


def arrive(server: Server, records: int) -> None:
    sql.query(server, f"CREATE TABLE {TOPIC} ({COLUMNS}) WITH (sort_by = 'user_id')")
    pace = ("--count", str(records), "--rate", str(ARRIVAL_RATE))
    with (
        spawn_weir("datagen", *pace, *to_topic(server)) as producer,
        catalog_connection(server) as connection,
    ):
        for _ in ticks():
            load_table(connection)
            if producer.poll() is not None:
                break
    sql.query(server, f"ALTER TABLE {TOPIC} FLUSH")
    require_count("the table", sql.scalar(server, f"SELECT count(*) FROM {TOPIC}"), records)


def seek(server: Server, users: list[int], runs: int) -> tuple[float, list[list[sql.Row]]]:
    """The median milliseconds that one user's summary takes, and the answers."""
    text = (
        f"SELECT action, count(*), sum(duration_ms), max(url) FROM {TOPIC} "
        "WHERE user_id = {} GROUP BY action ORDER BY action"
    )
    taken_ms = []
    with sql.connect(server) as connection:
        answers = [connection.execute(text.format(user).encode()).fetchall() for user in users]
        for user in users * runs:
            start_s = time.perf_counter()
            connection.execute(text.format(user).encode()).fetchall()
            taken_ms.append((time.perf_counter() - start_s) * 1000)
    return statistics.median(taken_ms), answers


def file_count(server: Server) -> int:
    return int(sql.scalar(server, f"SELECT count(*) FROM {TOPIC}$files"))


def leave_queue(server: Server) -> None:
    sql.query(server, f"ALTER TABLE {TOPIC} SET (queue_retention = '1 millisecond')")

    def is_clustered() -> bool:
        sql.query(server, f"ALTER TABLE {TOPIC} OPTIMIZE")
        return not sql.scalar(server, f"SELECT count(__residual) FROM {TOPIC}")

    wait_until(is_clustered, "the records to leave the queue", timeout_s=600)


def optimizing(workload: Workload) -> Iterator[Figure]:
    """one user's clicks, from the files as they arrived and from those that the optimizer made"""
    with workload.server("--optimizer-cpu", "0") as server:
        arrive(server, workload.records)
        sample = f"SELECT user_id FROM {TOPIC} ORDER BY hash(event_id) LIMIT {SAMPLED_USERS}"
        users = [user for (user,) in sql.query(server, sample)]
        arrived_ms, expected = seek(server, users, workload.runs)
        yield Figure("as they arrived, files", file_count(server))
        yield Figure("as they arrived, query", arrived_ms, "ms")

    with workload.server() as server:

        def measure(stage: str, speedup: int | None) -> Iterator[Figure]:
            taken_ms, answers = seek(server, users, workload.runs)
            if answers != expected:
                raise RuntimeError(f"{stage}, the answers differ")
            amplification = work_done(server, "write_amplification")
            yield Figure(f"{stage}, files", file_count(server))
            yield Figure(f"{stage}, query", taken_ms, "ms")
            yield Figure(f"{stage}, faster by", arrived_ms / taken_ms, "times", at_least=speedup)
            yield Figure(f"{stage}, write amplification", amplification, "times", at_most=5)

        arrive(server, workload.records)
        yield from measure("as ingest ends", None)
        sql.query(server, f"ALTER TABLE {TOPIC} OPTIMIZE")
        yield from measure("after OPTIMIZE", 7)
        leave_queue(server)
        yield from measure("past queue_retention", 7)


def current_records(metadata: dict[str, Any]) -> int:
    current = [
        s for s in metadata["snapshots"] if s["snapshot-id"] == metadata["current-snapshot-id"]
    ]
    return int(current[0]["summary"]["total-records"]) if current else 0


def upkeep(workload: Workload) -> Iterator[Figure]:
    """ingest into four partitions under ten REST loads a second, with no maintenance asked for"""
    seconds = workload.minutes * 60
    count = f"SELECT count(*) FROM {TOPIC}".encode()
    fullest = f"SELECT coalesce(max(file_count), 0) FROM {TOPIC}$partitions".encode()
    latencies_ms: list[float] = []
    most_files = most_metadata_bytes = 0
    early = None
    with workload.server() as server, lake.rest_catalog(server) as catalog:
        sql.query(
            server,
            f"CREATE TABLE {TOPIC} ({COLUMNS}) PARTITIONED BY (bucket(4, user_id)) "
            "WITH (sort_by = 'user_id')",
        )
        with (
            spawn_weir("datagen", "--rate", str(UPKEEP_RATE), *to_topic(server)),
            catalog_connection(server) as loader,
            sql.connect(server) as connection,
        ):
            for elapsed_s in ticks():
                [(acknowledged,)] = connection.execute(count).fetchall()
                start_s = time.perf_counter()
                body = load_table(loader)
                latencies_ms.append((time.perf_counter() - start_s) * 1000)
                loaded = json.loads(body)
                if current_records(loaded["metadata"]) < acknowledged:
                    raise RuntimeError("a load lacks records that were acknowledged before it")
                most_metadata_bytes = max(most_metadata_bytes, len(body))
                most_files = max(most_files, connection.execute(fullest).fetchall()[0][0])
                if early is None and elapsed_s >= seconds / 20:
                    early = catalog.load_table(("main", TOPIC))
                    early_records = current_records(json.loads(early.metadata.model_dump_json()))
                if elapsed_s >= seconds:
                    break

        assert early is not None
        scanned = early.scan(selected_fields=("event_id",)).to_arrow().num_rows
        require_count("the early scan", scanned, early_records)
        amplification = work_done(server, "write_amplification")

    yield Figure(
        "records taken", acknowledged / elapsed_s, "records/s", at_least=UPKEEP_RATE * 0.95
    )
    yield Figure("loads", len(latencies_ms) / elapsed_s, "loads/s", at_least=9.9)
    yield Figure("load p50", percentile(latencies_ms, 50), "ms")
    yield Figure("load p99", percentile(latencies_ms, 99), "ms", at_most=250)
    yield Figure("most data files in a partition", most_files, at_most=49)
    yield Figure("largest answer, with metadata.json", most_metadata_bytes / 1e6, "MB", at_most=1)
    yield Figure("rows of a scan begun early and ended last", scanned)
    yield Figure("write amplification", amplification, "times", at_most=5)
