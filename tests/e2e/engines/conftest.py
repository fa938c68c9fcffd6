"""Ingest that goes on beside an engine's work."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import kafka


class Ingest:
    """Produces {"n": 0}, {"n": 1}, ... to a table. Those below `acknowledged` are durable."""

    def __init__(self, server, table):
        self.acknowledged = 0
        self._server, self._table = server, table

    def run(self, stop):
        producer = kafka.producer(self._server, {"linger.ms": 0})
        for first in itertools.count(step=10):
            for n in range(first, first + 10):
                producer.produce(self._table, f'{{"n": {n}}}')
            assert producer.flush(kafka.TIMEOUT_S) == 0
            self.acknowledged = first + 10
            if stop.wait(0.05):
                return


@pytest.fixture
def ingesting(shared_server):
    """`with ingesting(table) as ingest` produces some 200 records a second."""

    @contextmanager
    def run(table):
        ingest, stop = Ingest(shared_server, table), threading.Event()
        with ThreadPoolExecutor(1) as pool:
            done = pool.submit(ingest.run, stop)
            try:
                yield ingest
            finally:
                stop.set()
                done.result()

    return run
