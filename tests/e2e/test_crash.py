"""kill -9 under load loses no acknowledged record, and doubles none."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import requests

from harness import kafka, lake, sql

PARTITIONS = 4


def value_of(n):
    """Now and then one that does not fit, so that `t$errors` has to recover too."""
    return json.dumps({"n": n if n % 97 else [n], "padding": "x" * (n % 200)}).encode()


class Load:
    """One idempotent producer, which lives through every kill and retries what it had in flight."""

    def __init__(self, server):
        settings = {"message.timeout.ms": 0, "linger.ms": 1, "batch.num.messages": 100}
        self._producer = kafka.producer(server, settings)
        self.sent = 0
        self.acknowledged = {}  # (partition, offset) of each number.
        self.failures = []

    def step(self):
        while len(self._producer) < 1000:
            n = self.sent = self.sent + 1
            self._producer.produce(
                "t", value_of(n), b"%d" % n, partition=n % PARTITIONS, on_delivery=self._delivered
            )
        self._producer.poll(0.01)

    def finish(self):
        assert self._producer.flush(120) == 0
        self._producer.close()

    def _delivered(self, error, message):
        if error:
            self.failures.append(error)
        else:
            self.acknowledged[int(message.key())] = (message.partition(), message.offset())


def repeat_until(done, work):
    while not done.is_set():
        try:
            work()
        except (
            psycopg.OperationalError,
            requests.ConnectionError,
            requests.exceptions.ChunkedEncodingError,
        ):
            done.wait(0.02)  # The server is down.


PLACES = "SELECT decode(__key)::BIGINT AS n, __partition, __offset FROM "
ALL_PLACES = f'{PLACES} t UNION ALL {PLACES} "t$errors"'


def check_after_recovery(server, load):
    """Retries may be under way, so what was not acknowledged may or may not be there."""
    acknowledged = list(load.acknowledged)
    oldest_gap = next(n for n in range(1, load.sent + 2) if n not in load.acknowledged)
    [(rows, distinct, below_gap, later)] = sql.query(
        server,
        f"SELECT count(*), count(DISTINCT n), count(*) FILTER (n < {oldest_gap}), "
        f"coalesce(list(n) FILTER (n > {oldest_gap}), []) FROM ({ALL_PLACES})",
    )
    assert (rows, below_gap) == (distinct, oldest_gap - 1)
    assert {n for n in acknowledged if n > oldest_gap} <= set(later)


def check_every_reader(server, load):
    assert (load.failures, len(load.acknowledged)) == ([], load.sent)
    expected = sorted((n, *place) for n, place in load.acknowledged.items())
    assert sorted(sql.query(server, ALL_PLACES)) == expected

    consumed = kafka.consume(server, "t")
    assert sorted((int(r.key), r.partition, r.offset) for r in consumed) == expected
    assert all(record.value == value_of(int(record.key)) for record in consumed)
    in_produced_order = sorted(range(1, load.sent + 1), key=lambda n: n % PARTITIONS)
    assert [int(record.key) for record in consumed] == in_produced_order

    def in_lake():
        for table in ("t", "t$errors"):
            for row in (
                lake.scan(server, table).select(["__key", "__partition", "__offset"]).to_pylist()
            ):
                yield int(row["__key"]), row["__partition"], row["__offset"]

    assert sorted(in_lake()) == expected
    server.stop()
    assert sorted(in_lake()) == expected


@pytest.mark.parametrize(
    "rounds", [5, pytest.param(100, marks=[pytest.mark.long, pytest.mark.timeout(1800)])]
)
def test_kill_9_under_load(server, rounds):
    sql.query(
        server, f"CREATE TABLE t (n BIGINT, padding VARCHAR) WITH (partitions = {PARTITIONS})"
    )
    load, done, chance = Load(server), threading.Event(), random.Random(rounds)
    table_url = f"{server.http_url}/v1/namespaces/main/tables/t"

    def flush_and_merge():
        sql.query(server, f"ALTER TABLE t {chance.choice(['FLUSH', 'FLUSH', 'FLUSH', 'OPTIMIZE'])}")

    def load_by_rest():
        response = requests.get(table_url, timeout=120)
        assert response.status_code == 200, response.text

    def run_until_acknowledged(count):
        while len(load.acknowledged) < count:
            load.step()
            assert not load.failures
            server.check()

    with ThreadPoolExecutor(2) as pool:
        background = [pool.submit(repeat_until, done, w) for w in (flush_and_merge, load_by_rest)]
        try:
            for _ in range(rounds):
                run_until_acknowledged(len(load.acknowledged) + chance.randrange(500, 10_000))
                load.step()
                server.restart(kill=True, same_ports=True)
                check_after_recovery(server, load)
        finally:
            done.set()
        for outcome in background:
            outcome.result()
    load.finish()
    check_every_reader(server, load)
