"""Kafka Streams with a state store and exactly_once_v2."""

import random
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness import Server, kafka, sql
from harness.java import Daemon, Java

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]

WAVE = 2000


def test_counts_are_exact_across_kills(broker, admin, crash_broker, tmp_path):
    admin.create("words", "counts", partitions=3)
    java = Java.of("distribution", Path(__file__).with_name("java") / "CountWords.java")
    state = tmp_path / "state"
    application = Daemon(java.command("CountWords", broker.kafka, state), tmp_path / "log")
    choices = random.Random(1)
    totals = Counter()

    def updates():
        return kafka.consume(broker, "counts", {"isolation.level": "read_committed"})

    def is_in_a_transaction_past(offset):
        stable = sum(admin.end_offsets("counts", committed=True))
        return offset < stable < sum(admin.end_offsets("counts"))

    def crash_application():
        application.kill()
        application.start()

    def crash_both_and_lose_the_store():
        application.kill()
        if isinstance(broker, Server):
            sql.query(broker, "ALTER TABLE counts FLUSH")
        crash_broker()
        shutil.rmtree(state)
        application.start()

    with application:
        for crash in (crash_broker, crash_application, crash_both_and_lose_the_store, crash_broker):
            words = [f"word{choices.randrange(50)}" for _ in range(WAVE)]
            totals.update(words)
            start = sum(admin.end_offsets("counts"))
            kafka.produce(broker, "words", words, {"sticky.partitioning.linger.ms": 0})
            application.wait_until(lambda at=start: is_in_a_transaction_past(at), "some counts")
            crash()
            application.wait_until(lambda: len(updates()) >= totals.total(), "all the counts")
        application.wait_until(lambda: not is_in_a_transaction_past(0), "the last commit")

    histories = defaultdict(list)
    for update in updates():
        histories[update.key.decode()].append(int(update.value))
    assert histories == {word: list(range(1, total + 1)) for word, total in totals.items()}
    if isinstance(broker, Server):
        assert (
            dict(sql.query(broker, "SELECT decode(__key), count(*) FROM counts GROUP BY 1"))
            == totals
        )
