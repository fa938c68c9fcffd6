"""The Apache Java client, 4.x and 3.x. The scenarios and their checks are in java/."""

from pathlib import Path

import pytest

from harness import Server, sql
from harness.java import Java

SOURCES = [
    Path(__file__).with_name("java") / f"{name}.java"
    for name in ("Scene", "Records", "Groups", "Transactions", "Administration")
]
CLIENTS = ["client4", "client3"]
ASSIGNOR = "partition.assignment.strategy=org.apache.kafka.clients.consumer."
PROTOCOLS = {
    "eager": ["heartbeat.interval.ms=200", f"{ASSIGNOR}RangeAssignor"],
    "cooperative": ["heartbeat.interval.ms=200", f"{ASSIGNOR}CooperativeStickyAssignor"],
    "consumer": ["group.protocol=consumer"],
}


@pytest.fixture
def play(broker, name, client):
    def run(scenario, *settings):
        Java.of(client, *SOURCES).run("Scene", *scenario.split("."), broker.kafka, name, *settings)

    return run


@pytest.mark.parametrize("client", ["client4", pytest.param("client3", marks=pytest.mark.long)])
def test_records_come_back_in_every_codec(play, broker, name):
    play("Records.roundTrip")
    if isinstance(broker, Server):
        counts = sql.query(broker, f"SELECT count(*), count(DISTINCT codec), max(text) FROM {name}")
        assert counts == [(5000, 5, "café ☕")]
        sql.query(broker, f"ALTER TABLE {name} FLUSH")
        broker.restart()
        play("Records.readBack")


@pytest.mark.long
@pytest.mark.parametrize("scenario", ["rebalance", "staticMember"])
@pytest.mark.parametrize(
    ("client", "protocol"),
    [(c, p) for c in CLIENTS for p in PROTOCOLS if (c, p) != ("client3", "consumer")],
)
def test_groups(play, protocol, scenario):
    play(f"Groups.{scenario}", *PROTOCOLS[protocol])


@pytest.mark.long
@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    ("scenario", "rows"),
    [("commitAndAbort", ["a", "c"]), ("fencing", ["successor"]), ("timeout", ["plain"])],
    ids=["abort", "fencing", "timeout"],
)
def test_transactions(play, broker, name, scenario, rows):
    play(f"Transactions.{scenario}")
    if isinstance(broker, Server):
        found = sql.query(broker, f"SELECT decode(value) FROM {name} ORDER BY __offset")
        assert [value for (value,) in found] == rows


@pytest.mark.long
@pytest.mark.parametrize(
    ("client", "protocol"), [("client4", "eager"), ("client4", "consumer"), ("client3", "eager")]
)
def test_offsets_commit_with_their_transaction(play, protocol):
    play("Transactions.offsets", *PROTOCOLS[protocol])


@pytest.mark.long
@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("scenario", ["topics", "configs", "cluster", "offsets"])
def test_admin(play, scenario):
    play(f"Administration.{scenario}")
