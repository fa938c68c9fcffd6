"""Stream jobs from topics of JSON to Iceberg tables, as each side runs them."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Protocol

from pyiceberg.table import StaticTable

from bench.peers.clicks import COLUMNS, Part
from bench.peers.feed import feed
from bench.peers.plan import Plan
from bench.peers.stack import ROCKSDB, Stack, WarmMeter
from bench.peers.usage import Meter, Usage, bytes_under
from harness import Server, lake, sql


@dataclass(frozen=True)
class Query:
    """The same text runs on both sides."""

    name: str
    topics: Sequence[str]
    select: str
    columns: str
    key: str | None = None  # Of a result whose rows change.
    state_grows: bool = False  # With each record. Flink's manual then advises RocksDB.


QUERIES = (
    Query(
        "processing",
        ["clicks"],
        """SELECT event_id, ts, user_id, upper(action) AS verb, lower(country) AS region,
                  regexp_extract(url, '/browse/([a-z]+)/', 1) AS category,
                  CASE WHEN duration_ms < 1000 THEN 'glance' ELSE 'read' END AS attention
           FROM clicks WHERE action <> 'scroll'""",
        """event_id BIGINT, ts TIMESTAMPTZ, user_id BIGINT, verb VARCHAR, region VARCHAR,
           category VARCHAR, attention VARCHAR""",
    ),
    Query(
        "dimension_join",
        ["products", "clicks"],
        """SELECT c.event_id, c.ts, c.user_id, c.action, p.brand, p.cents
           FROM clicks c JOIN products p ON c.url = p.url""",
        """event_id BIGINT, ts TIMESTAMPTZ, user_id BIGINT, action VARCHAR, brand VARCHAR,
           cents BIGINT""",
        state_grows=True,
    ),
    Query(
        "aggregation",
        ["clicks"],
        """SELECT user_id, count(*) AS hits, sum(duration_ms) AS total_ms, max(ts) AS last_seen
           FROM clicks GROUP BY user_id""",
        "user_id BIGINT, hits BIGINT, total_ms BIGINT, last_seen TIMESTAMPTZ",
        key="user_id",
        state_grows=True,
    ),
    Query(
        "stream_join",
        ["clicks", "ratings"],
        """SELECT c.event_id, c.user_id, c.url, r.rated_at, r.stars
           FROM clicks c JOIN ratings r ON c.event_id = r.event_id""",
        "event_id BIGINT, user_id BIGINT, url VARCHAR, rated_at TIMESTAMPTZ, stars BIGINT",
        state_grows=True,
    ),
)

# Iceberg's manual advises the first for a streaming writer. The second is Weir's level of zstd.
TABLE_OPTIONS = """'write.metadata.delete-after-commit.enabled' = 'true',
                   'write.parquet.compression-level' = '1'"""
GROWING_STATE = {**ROCKSDB, "state.backend.rocksdb.use-bloom-filter": "true"}


@dataclass(frozen=True)
class Pace:
    rate: float = 0  # Records a second, or 0 for as fast as they are taken.
    linger_ms: int = 5


class Side(Protocol):
    def run(self, part: Part, pace: Pace) -> Usage:
        """From the first record until all results are in Iceberg."""

    def result(self, query: Query) -> Any:
        """A pyarrow.Table, as an Iceberg engine reads it. No part may follow."""


def topics_of(queries: Sequence[Query]) -> list[str]:
    return sorted({topic for query in queries for topic in query.topics})


class OnWeir:
    """A materialized table for each query. The topics are tables too, and are flushed as well."""

    def __init__(
        self,
        plan: Plan,
        server: Server,
        queries: Sequence[Query],
        freshness_s: int,
        *,
        loaded: bool = False,
    ):
        """If `loaded`, an Iceberg engine loads each result in every period, which commits it."""
        self._plan, self._server, self._queries = plan, server, queries
        self._freshness_s, self._loaded = freshness_s, loaded
        for topic in topics_of(queries):
            sql.query(server, f"CREATE TABLE {topic} ({COLUMNS[topic]})")
        for query in queries:
            freshness = f"FRESHNESS = INTERVAL '{freshness_s}' SECOND"
            sql.query(
                server, f"CREATE MATERIALIZED TABLE {query.name} {freshness} AS {query.select}"
            )

    def run(self, part: Part, pace: Pace) -> Usage:
        before = self._refresh_counts()
        with Meter(self._server.pid) as meter:
            start_s = time.monotonic()
            with self._loading() if self._loaded else nullcontext():
                feed(self._plan, self._server, part.files, rate=pace.rate, linger_ms=pace.linger_ms)
            periods = int((time.monotonic() - start_s) / self._freshness_s)
            for query in self._queries:
                sql.query(self._server, f"REFRESH MATERIALIZED TABLE {query.name}")
            for table in (*part.files, *(query.name for query in self._queries)):
                sql.query(self._server, f"ALTER TABLE {table} FLUSH")

        # A server that fell behind would have had less to do.
        refreshes = self._refresh_counts() - before
        if pace.rate > 0 and any(refreshes[query.name] < periods for query in self._queries):
            raise RuntimeError(f"{periods} periods had only these refreshes: {dict(refreshes)}")
        return replace(meter.usage, stored_bytes=bytes_under(self._server.data / "warehouse"))

    def result(self, query: Query) -> Any:
        return lake.scan(self._server, query.name)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        catalog, ended = lake.rest_catalog(self._server), threading.Event()

        def load() -> None:
            start_s = time.monotonic()
            while not ended.wait(
                self._freshness_s - (time.monotonic() - start_s) % self._freshness_s
            ):
                for query in self._queries:
                    catalog.load_table(("main", query.name))

        with ThreadPoolExecutor(1) as pool:
            loads = pool.submit(load)
            try:
                yield
            finally:
                ended.set()
            loads.result()

    def _refresh_counts(self) -> Counter[str]:
        done = "SELECT name FROM sys.refreshes WHERE status = 'done'"
        return Counter(name for (name,) in sql.query(self._server, done))


class OnFlink:
    """One job for all queries, which commits at each checkpoint. Compiling counts as warm-up."""

    def __init__(
        self,
        plan: Plan,
        stack: Stack,
        queries: Sequence[Query],
        freshness_s: int,
        *,
        state_on_heap: bool = False,
    ):
        self._plan, self._stack = plan, stack
        self._sent: Counter[str] = Counter()
        self.flink_alone: list[Usage] = []  # Of each run.
        stack.create_topics(*topics_of(queries))
        for topic in topics_of(queries):
            columns, options = _in_flink(COLUMNS[topic]), stack.kafka_options(topic)
            stack.define(f"CREATE TABLE {topic} ({columns}) WITH ({options})")
        for query in queries:
            stack.define(_result_table(query))
        inserts = "".join(f"INSERT INTO lake.main.{q.name} {q.select};" for q in queries)
        state_grows = any(query.state_grows for query in queries)
        settings: Mapping[str, object] = {
            "execution.checkpointing.interval": f"{freshness_s} s",
            "table.exec.mini-batch.allow-latency": f"{freshness_s} s",
            **(GROWING_STATE if state_grows and not state_on_heap else {}),
        }
        self._job = stack.submit(f"EXECUTE STATEMENT SET BEGIN {inserts} END", settings)
        self._running = True

    def run(self, part: Part, pace: Pace) -> Usage:
        broker, flink = self._stack.pids
        self._sent.update(part.counts)
        with WarmMeter(broker, flink) as both, WarmMeter(flink) as alone:
            feed(
                self._plan, self._stack.broker, part.files, rate=pace.rate, linger_ms=pace.linger_ms
            )
            self._job.catch_up(self._sent)
        self.flink_alone.append(alone.usage)
        stored_bytes = bytes_under(self._stack.broker.data, self._stack.warehouse)
        return replace(both.usage, stored_bytes=stored_bytes)

    def result(self, query: Query) -> Any:
        if self._running:
            self._job.cancel()
            self._running = False
        name = query.name
        if query.key is not None:  # PyIceberg cannot apply equality deletes.
            name = f"{query.name}_merged"
            self._stack.query(f"CREATE TABLE lake.main.{name} ({_in_flink(query.columns)})")
            self._stack.query(f"INSERT INTO lake.main.{name} SELECT * FROM lake.main.{query.name}")
        metadata = self._stack.warehouse / "main" / name / "metadata"
        version = (metadata / "version-hint.text").read_text()
        return StaticTable.from_metadata(f"{metadata}/v{version}.metadata.json").scan().to_arrow()


def _result_table(query: Query) -> str:
    columns, options = _in_flink(query.columns), TABLE_OPTIONS
    if query.key is not None:
        columns += f", PRIMARY KEY ({query.key}) NOT ENFORCED"
        options += ", 'write.upsert.enabled' = 'true'"
    return f"CREATE TABLE lake.main.{query.name} ({columns}) WITH ({options})"


def _in_flink(columns: str) -> str:
    for ours, its in (("TIMESTAMPTZ", "TIMESTAMP_LTZ(6)"), ("VARCHAR", "STRING"), ('"', "`")):
        columns = columns.replace(ours, its)
    return columns
