"""One MinIO and one PostgreSQL for all these tests. Each has its own bucket or database."""

import pytest

from harness.postgres_server import PostgresServer
from harness.s3 import Minio, Proxy


@pytest.fixture(scope="session")
def minio():
    with Minio() as running:
        yield running


@pytest.fixture
def proxy(minio):
    with Proxy(minio) as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as running:
        yield running
