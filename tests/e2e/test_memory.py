"""The server's resident memory stays under --memory."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import run_weir, spawn_weir, sql
from harness.server import is_sanitized

LIMIT_MIB = 256
PRODUCERS = 4
RECORDS_EACH = 500_000  # Together well over the limit.


def test_when_producers_outrun_the_decoder_and_all_is_read_back(start_server):
    if is_sanitized():
        pytest.skip("a sanitizer's own memory would be counted")
    server = start_server("--memory", f"{LIMIT_MIB}MiB")

    def produce(seed):
        to_kafka = ("--kafka", server.kafka, "--topic", f"t{seed % 2}")
        run_weir("datagen", "--seed", str(seed), "--count", str(RECORDS_EACH), *to_kafka)

    with ThreadPoolExecutor(PRODUCERS) as pool:
        list(pool.map(produce, range(PRODUCERS)))
    assert sql.scalar(server, "SELECT count(*) FROM t1") == 2 * RECORDS_EACH
    spills = "SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY url, session) n FROM t0)"
    assert sql.scalar(server, spills) == 2 * RECORDS_EACH
    sql.query(server, "ALTER TABLE t0 OPTIMIZE")
    with spawn_weir("tail", "t1", "--from-beginning", "--data", server.data) as tail:
        assert all(tail.stdout.readline() for _ in range(RECORDS_EACH))
    assert server.peak_memory_bytes() <= LIMIT_MIB << 20
