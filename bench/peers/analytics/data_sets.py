"""The benchmarks' queries, and their rows as Parquet files that are made once."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench.peers.analytics import star_schema
from harness import maven, sql, tpc

TITLES = {"tpch": "TPC-H", "tpcds": "TPC-DS", "ssb": "flat SSB"}


@dataclass(frozen=True)
class DataSet:
    suite: str
    scale: float

    def __str__(self) -> str:
        return f"{TITLES[self.suite]} SF{self.scale:g}"

    def queries(self) -> dict[str, str]:
        if self.suite == "ssb":
            return star_schema.QUERIES
        with sql.local_duckdb() as connection:
            tpc.load_extension(connection, self.suite)
            numbered = tpc.queries_of(connection, self.suite)
        if self.suite == "tpch":  # The extension's text has the fraction for scale factor 1.
            numbered[11] = numbered[11].replace("0.0001000000", f"{0.0001 / self.scale:.10f}")
        return {f"Q{number}": text for number, text in numbered.items()}

    def files(self) -> dict[str, Path]:
        """By table, in the user's cache."""
        name = f"{self.suite}-{self.scale:g}-duckdb-{duckdb.__version__}"
        directory = maven.CACHE / "data" / name
        if not directory.exists():
            unfinished = directory.with_name(f"{name}-unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            self._generate(unfinished)
            unfinished.rename(directory)
        return {path.stem: path for path in sorted(directory.glob("*.parquet"))}

    def _generate(self, directory: Path) -> None:
        with sql.local_duckdb() as connection:
            connection.execute(f"SET temp_directory = '{directory / 'spill'}'")
            connection.execute("SET memory_limit = '6GB'; SET enable_progress_bar = false")
            if self.suite == "ssb":
                for table, path in DataSet("tpch", self.scale).files().items():
                    connection.read_parquet(str(path)).create_view(table)
                queries = {star_schema.TABLE: star_schema.ROWS}
            else:
                tpc.load_extension(connection, self.suite)
                connection.execute(f"CALL {tpc.GENERATORS[self.suite]}(sf = {self.scale})")
                tables = connection.execute("SHOW TABLES").fetchall()
                queries = {table: f"FROM {table}" for (table,) in tables}
            for table, query in queries.items():
                connection.execute(f"COPY ({query}) TO '{directory / table}.parquet'")
