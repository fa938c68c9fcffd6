"""What an operator's tools see of a server: metrics, health, logs and the service manager."""

import json
import shutil
import socket
import subprocess
import tomllib
from pathlib import Path

import pytest
import requests
from confluent_kafka import TopicPartition

from harness import kafka, sql, wait_until
from harness.metrics import Scrape
from harness.security import ADMINISTRATOR, LockedServer, bearer
from harness.server import weir_binary

ROOT = Path(__file__).resolve().parents[2]


def urls_of(server):
    """Those of all its nodes, which take turns."""
    return {server.http_url for _ in range(3)}


def scrape(server):
    replies = [requests.get(f"{url}/metrics", timeout=60) for url in urls_of(server)]
    assert replies[0].headers["Content-Type"].startswith("text/plain; version=0.0.4")
    return Scrape(*(reply.text for reply in replies))


def health_of_writes(server):
    """The worst of its nodes."""
    replies = [requests.get(f"{url}/health/writes", timeout=60) for url in urls_of(server)]
    reply = max(replies, key=lambda reply: reply.status_code)
    return reply.status_code, reply.json()


def test_metrics_give_lag_and_dead_letters(shared_server, name):
    kafka.produce(shared_server, name, ['{"n":1}', '{"n":2}', "nonsense", '{"n":3}'])
    group = 'a "quoted"\\\ngroup'
    consumer = kafka.consumer(shared_server, {"group.id": group})
    consumer.commit(offsets=[TopicPartition(name, 0, 1)], asynchronous=False)
    metrics = scrape(shared_server)
    consumer.close()
    assert metrics.one("weir_table_rows", schema="main", table=name) == 3
    assert metrics.one("weir_table_dead_letters", table=name) == 1
    assert metrics.one("weir_table_records_total", table=name) == 4
    assert metrics.one("weir_consumer_lag_records", group=group, topic=name, partition="0") == 3
    assert metrics.most("weir_connections", door="kafka") >= 1
    assert metrics.most("weir_scrape_failures") == 0


@pytest.mark.single_node("it times the syncs of a log on one disk")
def test_metrics_time_each_flush_and_sync(shared_server, name):
    sql.query(shared_server, f"CREATE TABLE {name} AS SELECT 1 AS n")
    sql.query(shared_server, f"ALTER TABLE {name} FLUSH")
    before = scrape(shared_server)
    sql.query(shared_server, f"INSERT INTO {name} VALUES (2)")
    sql.query(shared_server, f"ALTER TABLE {name} FLUSH")
    after = scrape(shared_server)
    for metric in ("weir_flush_seconds", "weir_log_sync_seconds", "weir_checkpoint_seconds"):
        assert after.one(f"{metric}_count") > before.one(f"{metric}_count")
        assert after.one(f"{metric}_sum") > before.one(f"{metric}_sum")
    assert after.one("weir_commits_total") > before.one("weir_commits_total")
    assert after.one("weir_table_tail_bytes", table=name) == 0
    assert after.one("weir_table_flushed_bytes_total", table=name) > 0
    # The kernel's counts are approximate, so the peak may be a little under an earlier size.
    assert 0 < after.one("process_resident_memory_bytes") < 1.1 * shared_server.peak_memory_bytes()
    assert after.one("weir_memory_limit_bytes") >= 256 << 20


def test_metrics_show_a_view_that_is_stale_or_failing(shared_server, name):
    def of_view(metric):
        return scrape(shared_server).one(metric, table=name)

    sql.query(shared_server, f"CREATE TABLE {name}_in AS SELECT '1' AS text")
    sql.query(shared_server, f"CREATE MATERIALIZED TABLE {name} AS SELECT text::INT FROM {name}_in")
    sql.query(shared_server, f"ALTER MATERIALIZED TABLE {name} REFRESH")
    assert (of_view("weir_view_failing"), of_view("weir_view_staleness_seconds")) == (0, 0)
    sql.query(shared_server, f"INSERT INTO {name}_in VALUES ('one')")
    wait_until(lambda: of_view("weir_view_failing") == 1, "the refresh to fail")
    assert of_view("weir_view_staleness_seconds") > 0


def test_the_manual_names_every_metric(shared_server):
    manual = (ROOT / "docs/operations.md").read_text()
    names = {
        family.name + ("_total" if family.type == "counter" else "")
        for family in scrape(shared_server).families
    }
    assert "weir_table_rows" in names
    assert {name for name in names if f"`{name}`" not in manual} == set()


def test_metrics_need_a_login_and_keep_to_what_the_user_may_see(tmp_path):
    with LockedServer(tmp_path, tls=False) as server:
        sql.query(server, "CREATE TABLE shown AS SELECT 1 AS n")
        sql.query(server, "CREATE TABLE hidden AS SELECT 1 AS n")
        token = server.add_token(server.add_user("scraper", "SELECT ON shown"))
        assert server.request("GET", "/metrics").status == 401
        assert server.request("GET", "/health/writes").status == 200

        def texts(login):
            nodes = range(server.node_count)
            return [server.request("GET", "/metrics", login).body.decode() for _ in nodes]

        assert '"hidden"' in "".join(texts(ADMINISTRATOR.basic))
        assert Scrape(*texts(bearer(token))).all("weir_table_rows") == [1]
        assert "hidden" not in "".join(texts(bearer(token)))


@pytest.mark.directory_warehouse
def test_health_and_the_log_tell_of_a_flush_that_fails(start_server):
    server = start_server("--log-format", "json", "--memory", "256MiB")
    assert health_of_writes(server) == (200, {"status": "ok"})
    blocker = server.data / "warehouse/main"
    shutil.rmtree(blocker, ignore_errors=True)
    blocker.parent.mkdir(exist_ok=True)
    blocker.write_text("a file where the tables' directory should be")

    # More than half of what the tails may hold, so that a flush is due at once.
    sql.query(server, "CREATE TABLE t (text VARCHAR)")
    for _ in range(5):
        sql.query(server, "INSERT INTO t SELECT repeat(md5(i::TEXT), 32) FROM range(2000) r(i)")
    wait_until(lambda: health_of_writes(server)[0] == 503, "the flush to fail")
    assert health_of_writes(server)[1] == {"status": "failing", "causes": ["flush_fails"]}
    assert scrape(server).most("weir_trouble", cause="flush_fails") == 1
    assert requests.get(f"{server.http_url}/health", timeout=60).status_code == 200

    lines = [json.loads(line) for line in server.log().splitlines() if line.startswith("{")]
    [failure] = [line for line in lines if line["level"] == "error" and "table" in line]
    assert failure["table"] == "main.t"
    assert failure["message"].startswith("cannot flush main.t")
    assert all(line.keys() >= {"time", "level", "thread", "message"} for line in lines)

    blocker.unlink()
    wait_until(lambda: health_of_writes(server)[0] == 200, "the flush to succeed")


@pytest.mark.single_node("a service manager watches one process")
def test_tells_the_service_manager_when_it_is_ready_and_when_it_stops(start_server, tmp_path):
    name = f"weir-{hash(tmp_path)}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(120)
        server = start_server(env={"NOTIFY_SOCKET": f"@{name}"})
        assert manager.recv(100) == b"READY=1"
        server.stop()
        assert manager.recv(100) == b"STOPPING=1"


def test_the_unit_file_is_valid(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    unit = (ROOT / "deploy/weir.service").read_text()
    (tmp_path / "weir.service").write_text(unit.replace("/usr/local/bin/weir", str(weir_binary())))
    command = ["systemd-analyze", "verify", tmp_path / "weir.service"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, "weir.service" in result.stderr) == (0, False), result.stderr


def test_the_sample_settings_start_a_server(start_server):
    settings = ROOT / "deploy/weir.toml"
    assert tomllib.loads(settings.read_text())["log-format"] == "json"
    server = start_server("--config", str(settings))
    assert json.loads(server.log().splitlines()[0])["level"] == "info"
