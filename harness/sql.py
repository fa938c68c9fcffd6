"""SQL through psycopg and psql, and a plain DuckDB to compare answers with."""

import subprocess
from collections.abc import Sequence
from typing import Any

import duckdb
import psycopg

from harness.server import Server, weir_environment

type Row = tuple[Any, ...]


def connect(server: Server, *, autocommit: bool = True) -> psycopg.Connection[Row]:
    return psycopg.connect(server.postgres_url, autocommit=autocommit, gssencmode="disable")


def query(server: Server, text: str, parameters: Sequence[Any] | None = None) -> list[Row]:
    """Runs one statement on a new connection. No rows if it is not a query."""
    with connect(server) as connection:
        cursor = connection.execute(text.encode(), parameters)
        return cursor.fetchall() if cursor.description else []


def scalar(server: Server, text: str, parameters: Sequence[Any] | None = None) -> Any:
    [(value,)] = query(server, text, parameters)
    return value


def psql(
    server: Server, *arguments: str, stdin: str = "", check: bool = True
) -> subprocess.CompletedProcess[str]:
    """Stops at the first error. `psql(server, "-Atc", "SELECT 1").stdout` is "1\\n"."""
    result = subprocess.run(
        ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", server.postgres_url, *arguments],
        input=stdin,
        env=weir_environment({"PGCLIENTENCODING": "UTF8", "PGGSSENCMODE": "disable"}),
        capture_output=True,
        encoding="utf-8",
        timeout=240,
        check=False,
    )
    if check and result.returncode != 0:
        raise RuntimeError(f"psql {arguments} exited with {result.returncode}:\n{result.stderr}")
    return result


def local_duckdb() -> duckdb.DuckDBPyConnection:
    """In memory, in UTC, and unable to download extensions."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'")
    return connection
