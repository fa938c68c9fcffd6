"""The broker under test: Weir, or with WEIR_TEST_BROKER=apache the real thing, to check a test."""

import os

import pytest

from harness.apache_kafka import ApacheKafka
from harness.kafka_admin import Admin

AGAINST_APACHE = os.environ.get("WEIR_TEST_BROKER") == "apache"


@pytest.fixture(scope="module")
def apache_kafka(tmp_path_factory):
    with ApacheKafka(tmp_path_factory.mktemp("apache")) as started:
        yield started


@pytest.fixture
def broker(request):
    return request.getfixturevalue("apache_kafka" if AGAINST_APACHE else "shared_server")


@pytest.fixture
def admin(broker):
    return Admin(broker)


@pytest.fixture
def crash_broker(broker):
    """kill -9, and a start on the same port."""

    def crash():
        broker.kill()
        if AGAINST_APACHE:
            broker.start()
        else:
            broker.start(same_ports=True)

    return crash
