"""Each engine with a data set's tables, set up as its makers advise for repeated queries."""

import os
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import sqlglot

from bench.peers.analytics import star_schema
from bench.peers.usage import bytes_under
from harness import Server, flight, maven, spark, sql

CHDB = "chdb-core==26.9.0"
ROWS_PER_MESSAGE = 16_384  # ADBC sends at most 16 MiB at once.
WORKER = Path(__file__).with_name("worker.py")

# As ClickHouse's manual declares them for this benchmark.
ONE_BYTE = ("linenumber", "shippriority", "quantity", "discount", "tax", "size")
SELDOM_REPEATED = ("name", "address", "phone")


@dataclass(frozen=True)
class Engine:
    pid: int
    run: Callable[
        [str], tuple[float, list[sql.Row]]
    ]  # The seconds that a query took, and its rows.
    stored_bytes: int | None = None


def load(server: Server, files: Mapping[str, Path]) -> None:
    """In the files' order, and with no option set."""
    with flight.connect(server) as connection:
        for table, path in files.items():
            with pq.ParquetFile(path) as file:
                batches = file.iter_batches(ROWS_PER_MESSAGE)
                rows = pa.RecordBatchReader.from_batches(file.schema_arrow, batches)
                flight.ingest(connection, table, rows)
            sql.query(server, f"ALTER TABLE {table} OPTIMIZE")
    server.restart()  # So that loading counts toward no peak of memory.


def data_files(server: Server) -> dict[str, list[str]]:
    listed = "SELECT replace(file_path, 'file://', '') FROM {}$files"
    return {
        table: [path for (path,) in sql.query(server, listed.format(table))]
        for (table,) in sql.query(server, "SELECT name FROM sys.tables")
    }


@contextmanager
def weir(server: Server) -> Iterator[Engine]:
    files = [path for paths in data_files(server).values() for path in paths]
    with sql.connect(server) as connection:

        def run(text: str) -> tuple[float, list[sql.Row]]:
            start_s = time.perf_counter()
            rows = connection.execute(text.encode(), prepare=False).fetchall()
            return time.perf_counter() - start_s, rows

        yield Engine(server.pid, run, sum(map(os.path.getsize, files)))


@contextmanager
def duckdb_on_files(server: Server, scratch: Path) -> Iterator[Engine]:
    with _embedded(Path(sys.executable), "duckdb", scratch) as engine:
        engine.run("SET parquet_metadata_cache = true")
        engine.run("SET enable_progress_bar = false")
        engine.run(f"SET memory_limit = '{psutil.virtual_memory().total // 2}B'")  # As Weir's.
        for table, paths in data_files(server).items():
            columns = ", ".join(name for name, *_ in sql.query(server, f"DESCRIBE {table}"))
            engine.run(f"CREATE VIEW {table} AS SELECT {columns} FROM read_parquet({paths})")
        yield engine


@contextmanager
def spark_on_tables(server: Server, scratch: Path) -> Iterator[Engine]:
    cores = os.process_cpu_count() or 1
    settings = {
        "spark.master": f"local[{cores}]",
        "spark.driver.memory": f"{psutil.virtual_memory().total // 3 >> 20}m",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:ReservedCodeCacheSize=512m",
        "spark.sql.adaptive.enabled": "true",
        "spark.sql.shuffle.partitions": str(2 * cores),
        "spark.sql.autoBroadcastJoinThreshold": "64m",
        "spark.sql.broadcastTimeout": "-1",
        "spark.driver.maxResultSize": "0",
        # So that the classes which a warm-up compiled are still there when their query comes again.
        "spark.sql.codegen.cache.maxEntries": "10000",
        "spark.sql.catalog.weir.cache-enabled": "true",
        "spark.sql.catalog.weir.cache.expiration-interval-ms": "-1",
        "spark.sql.ansi.enabled": "false",
        "spark.log.level": "ERROR",
    }
    with spark.session(server, scratch, settings) as session:

        def run(text: str) -> tuple[float, list[sql.Row]]:
            [translated] = sqlglot.transpile(text, read="duckdb", write="spark")
            start_s = time.perf_counter()
            rows = spark.tuples(session, translated)
            return time.perf_counter() - start_s, rows

        yield Engine(spark.pid(), run)


@contextmanager
def clickhouse(flat_table: Path, scratch: Path) -> Iterator[Engine]:
    """With its own copy of the rows, in one part of a MergeTree."""
    table, python = star_schema.TABLE, _install_chdb()
    columns = ", ".join(f"{c.name} {_clickhouse_type(c)}" for c in pq.read_schema(flat_table))
    with _embedded(python, "chdb", scratch) as loader:
        loader.run("CREATE DATABASE ssb")
        loader.run(
            f"CREATE TABLE ssb.{table} ({columns}) ENGINE = MergeTree "
            f"ORDER BY ({star_schema.ORDER}) SETTINGS old_parts_lifetime = 0"
        )
        loader.run(f"INSERT INTO ssb.{table} SELECT * FROM file('{flat_table}')")
        loader.run(f"OPTIMIZE TABLE ssb.{table} FINAL")
        _, [(part,)] = loader.run("SELECT path FROM system.parts WHERE active AND database = 'ssb'")
    with _embedded(python, "chdb", scratch) as engine:
        engine.run("USE ssb")
        engine.run("SET output_format_json_quote_64bit_integers = 0")
        yield Engine(engine.pid, engine.run, bytes_under(Path(part)))


def _clickhouse_type(column: pa.Field) -> str:
    if pa.types.is_date(column.type):
        return "Date"
    if pa.types.is_integer(column.type):
        return "UInt8" if column.name.endswith(ONE_BYTE) else "UInt32"
    return "String" if column.name.endswith(SELDOM_REPEATED) else "LowCardinality(String)"


def _install_chdb() -> Path:
    """The Python of an environment in the user's cache, since chDB brings its own Arrow."""
    prefix = maven.CACHE / CHDB.replace("==", "-")
    python, ready = prefix / "bin/python", prefix / ".ready"
    if not ready.exists():
        venv.create(prefix, clear=True, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", str(python)]
        subprocess.run([*pip, "install", "--quiet", "--no-compile", CHDB], check=True)
        ready.touch()
    return python


@contextmanager
def _embedded(python: Path, engine: str, scratch: Path) -> Iterator[Engine]:
    ours, theirs = Pipe()
    command = [str(python), "-P", str(WORKER), engine, str(scratch), str(theirs.fileno())]
    with subprocess.Popen(command, pass_fds=[theirs.fileno()]) as process, ours:
        theirs.close()

        def run(text: str) -> tuple[float, list[sql.Row]]:
            ours.send(text)
            seconds, rows = ours.recv()
            return seconds, rows

        yield Engine(process.pid, run)
