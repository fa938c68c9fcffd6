"""A distributed Kafka Connect worker, and MirrorMaker 2, which is built on one."""

import json
import time
import urllib.request
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition

from harness import Server, kafka, sql
from harness.apache_kafka import ApacheKafka, free_addresses
from harness.java import Daemon, Java, write_properties
from harness.kafka_admin import Admin

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]

STORES = ("config", "offset", "status")
WORKER = {
    "plugin.discovery": "service_load",
    "scheduled.rebalance.max.delay.ms": 0,
    **{f"{store}.storage.replication.factor": 1 for store in STORES},
}


def rest(address, path, body=None):
    """The answer, or None while the worker is starting or rebalancing. A body is PUT."""
    request = urllib.request.Request(
        f"http://{address}/{path}",
        data=body and json.dumps(body).encode(),
        headers={"Content-Type": "application/json"},
        method="PUT" if body else "GET",
    )
    try:
        with urllib.request.urlopen(request, timeout=120) as response:
            return json.load(response)
    except OSError:
        return None


def test_a_worker_keeps_its_connectors_and_offsets(broker, admin, crash_broker, tmp_path):
    [address] = free_addresses(1)
    settings = {
        **WORKER,
        **{f"{store}.storage.topic": f"connect-{store}" for store in STORES},
        "bootstrap.servers": broker.kafka,
        "group.id": "connect",
        "listeners": f"http://{address}",
        "key.converter": "org.apache.kafka.connect.storage.StringConverter",
        "value.converter": "org.apache.kafka.connect.storage.StringConverter",
        "exactly.once.source.support": "enabled",
    }
    command = Java.of("distribution", Path(__file__).with_name("java") / "Numbers.java").command(
        "org.apache.kafka.connect.cli.ConnectDistributed",
        write_properties(tmp_path / "worker.properties", settings),
    )

    def numbers():
        return [int(record.value) for record in kafka.consume(broker, "numbers")]

    def count_to(limit):
        config = {"connector.class": "Numbers", "topic": "numbers", "limit": str(limit)}
        worker.wait_until(lambda: rest(address, "connectors/numbers/config", config), "the PUT")

    admin.create("numbers")
    with Daemon(command, tmp_path / "log") as worker:
        count_to(2000)
        worker.wait_until(lambda: admin.end_offsets("numbers", committed=True)[0], "some numbers")
        worker.kill()
        if isinstance(broker, Server):
            sql.query(broker, "ALTER TABLE connect_config FLUSH")
        crash_broker()

        worker.start()
        worker.wait_until(lambda: len(numbers()) >= 2000, "the connector is resumed")
        count_to(2100)
        worker.wait_until(lambda: len(numbers()) >= 2100, "the new limit is reached")
        assert numbers() == list(range(2100))
        [stored] = rest(address, "connectors/numbers/offsets")["offsets"]
        assert stored["offset"] == {"next": 2100}
        [task] = rest(address, "connectors/numbers/status")["tasks"]
        assert task["state"] == "RUNNING"

    assert [admin.topics()[f"connect-{store}"] for store in STORES] == [1, 25, 5]
    assert {admin.config(f"connect-{store}")["cleanup.policy"] for store in STORES} == {"compact"}


def test_mirror_maker_copies_records_settings_and_groups(broker, admin, tmp_path):
    now_ms = int(time.time() * 1000)
    orders = [
        kafka.Record(b'{"id": %d}' % i, b"%d" % i, [("via", b"web")], now_ms + i, i % 2)
        for i in range(1000)
    ]
    with ApacheKafka(tmp_path / "old") as old:
        config = {"retention.ms": "86400000", "message.timestamp.after.max.ms": "7200000"}
        Admin(old).create("orders", partitions=2, config=config)
        kafka.produce(old, "orders", orders[:600])
        billing = kafka.consumer(old, {"group.id": "billing"})
        billing.commit(offsets=[TopicPartition("orders", 0, 300)], asynchronous=False)
        billing.close()

        periodic = (
            "refresh.groups",
            "emit.checkpoints",
            "sync.group.offsets",
            "sync.topic.configs",
        )
        own_topics = ("", "checkpoints.topic.", "heartbeats.topic.", "offset-syncs.topic.")
        settings = {
            **WORKER,
            **{f"{task}.interval.seconds": 2 for task in periodic},
            **{f"{topic}replication.factor": 1 for topic in own_topics},
            "clusters": "old,new",
            "old.bootstrap.servers": old.kafka,
            "new.bootstrap.servers": broker.kafka,
            "old->new.enabled": "true",
            "replication.policy.class": "org.apache.kafka.connect.mirror.IdentityReplicationPolicy",
            "sync.group.offsets.enabled": "true",
            "offset.lag.max": 0,
        }
        command = Java.of("distribution").command(
            "org.apache.kafka.connect.mirror.MirrorMaker",
            write_properties(tmp_path / "mirror.properties", settings),
            *("--clusters", "new"),
        )
        with Daemon(command, tmp_path / "log") as mirror:
            mirror.wait_until(lambda: sum(admin.end_offsets("orders")) >= 600, "the old records")
            mirror.wait_until(
                lambda: admin.group_offsets("billing") == {("orders", 0): 300}, "the group's offset"
            )
            kafka.produce(old, "orders", orders[600:])
            mirror.wait_until(lambda: sum(admin.end_offsets("orders")) >= 1000, "the new records")

    assert kafka.consume(broker, "orders") == orders[::2] + orders[1::2]
    assert admin.config("orders")["retention.ms"] == "86400000"
    if isinstance(broker, Server):
        assert sql.scalar(broker, "SELECT sum(id) FROM orders") == sum(range(1000))
