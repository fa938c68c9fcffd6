"""The programs behind Apache Kafka's bin/*.sh."""

import re

import pytest

from harness import kafka
from harness.java import Java

pytestmark = pytest.mark.long

MAINS = {
    "topics": "org.apache.kafka.tools.TopicCommand",
    "configs": "kafka.admin.ConfigCommand",
    "get-offsets": "org.apache.kafka.tools.GetOffsetShell",
    "consumer-groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    "console-producer": "org.apache.kafka.tools.ConsoleProducer",
    "console-consumer": "org.apache.kafka.tools.consumer.ConsoleConsumer",
    "producer-perf-test": "org.apache.kafka.tools.ProducerPerformance",
    "consumer-perf-test": "org.apache.kafka.tools.ConsumerPerformance",
}


@pytest.fixture
def tool(broker):
    def run(line, stdin=""):
        program, *arguments = line.split()
        return Java.of("distribution").run(
            MAINS[program], "--bootstrap-server", broker.kafka, *arguments, stdin=stdin
        )

    return run


def rows(table):
    """A printed table as one dict for each line under its heading."""
    lines = [line.split() for line in table[table.index("GROUP") :].splitlines() if line]
    return [dict(zip(lines[0], line, strict=False)) for line in lines[1:]]


def test_topics(tool, admin, name):
    tool(f"topics --create --topic {name} --partitions 2 --config retention.ms=3600000")
    tool(f"topics --alter --topic {name} --partitions 3")
    tool(f"configs --alter --topic {name} --add-config cleanup.policy=compact")
    assert name in tool("topics --list").split()

    summary, *partitions = tool(f"topics --describe --topic {name}").splitlines()
    assert "PartitionCount: 3\tReplicationFactor: 1" in summary
    settings = summary.partition("Configs: ")[2].split(",")
    assert {"retention.ms=3600000", "cleanup.policy=compact"} <= set(settings)
    in_sync = r"Partition: (\d)\tLeader: (\d+)\tReplicas: \2\tIsr: \2"
    assert [re.search(in_sync, line)[1] for line in partitions] == ["0", "1", "2"]
    assert "retention.ms=3600000" in tool(f"configs --describe --topic {name}")

    tool(f"topics --delete --topic {name}")
    assert name not in admin.topics()


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_console_and_consumer_groups(tool, admin, name, protocol):
    lines = [f"k{i}\tv{i}\n" for i in range(5)]
    tool(f"console-producer --topic {name} --reader-property parse.key=true", "".join(lines))
    assert tool(f"get-offsets --topic {name}") == f"{name}:0:5\n"
    consume = (
        f"console-consumer --topic {name} --group {name} --from-beginning"
        f" --formatter-property print.key=true --command-property group.protocol={protocol}"
    )
    assert tool(f"{consume} --max-messages 3").endswith("".join(lines[:3]))

    assert name in tool("consumer-groups --list").split()
    groups = f"consumer-groups --group {name}"
    [row] = rows(tool(f"{groups} --describe"))
    assert (row["CURRENT-OFFSET"], row["LOG-END-OFFSET"], row["LAG"]) == ("3", "5", "2")
    assert "Empty" in tool(f"{groups} --describe --state")

    tool(f"{groups} --reset-offsets --topic {name} --shift-by -2 --execute")
    assert tool(f"{consume} --max-messages 1").endswith(lines[1])
    assert "was successful" in tool(f"{groups} --delete")
    assert admin.group_offsets(name) == {}


def test_perf(tool, broker, admin, name):
    admin.create(name, partitions=3)
    size = "--num-records 20000 --record-size 213 --throughput -1"
    assert "20000 records sent" in tool(f"producer-perf-test --topic {name} {size}")
    assert [len(record.value) for record in kafka.consume(broker, name)] == [213] * 20000

    printed = tool(f"consumer-perf-test --topic {name} --num-records 20000 --timeout 60000")
    heading, figures = (line.split(", ") for line in printed.splitlines()[-2:])
    assert figures[heading.index("data.consumed.in.nMsg")] == "20000"
