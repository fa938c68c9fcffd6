"""Servers whose warehouse or catalog is outside their data directory, and `weir check`."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from pyiceberg.catalog.sql import SqlCatalog

from harness.postgres_server import PostgresServer
from harness.s3 import Minio
from harness.server import Server, run_weir


def new_database(postgres: PostgresServer) -> str:
    name = f"weir_{uuid4().hex}"
    with postgres.connect() as connection:
        connection.execute(f"CREATE DATABASE {name}".encode())
    return name


def stored_rows(server: Server, table: str, minio: Minio | None = None, catalog: str = "") -> Any:
    """A pyarrow.Table, as PyIceberg reads it from the catalog's database with no help from Weir."""
    uri = catalog.replace("postgresql:", "postgresql+psycopg:") or (
        f"sqlite:///{server.data}/catalog.db"
    )
    with SqlCatalog("weir", uri=uri, **(minio.pyiceberg_properties() if minio else {})) as opened:
        return opened.load_table(("main", table)).scan().to_arrow()


def require_sound(server: Server, env: Mapping[str, str] | None = None) -> str:
    """Raises with the findings of `weir check`. Returns what it says that it covered."""
    result = run_weir("check", "--data", server.data, env=env, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.startswith("No damage in ")
    return result.stdout
