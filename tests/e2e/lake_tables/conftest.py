import pytest

from harness import lake


@pytest.fixture
def catalog(shared_server):
    with lake.rest_catalog(shared_server) as opened:
        yield opened
