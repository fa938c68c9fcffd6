"""The server's resident memory stays under --memory."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import spawn_weir, sql
from harness.flood import flood
from harness.server import is_sanitized

LIMIT_MIB = 256
PRODUCERS = 4
RECORDS_EACH = 500_000  # Together well over the limit.


def test_when_producers_outrun_the_decoder_and_all_is_read_back(start_server):
    if is_sanitized():
        pytest.skip("a sanitizer's own memory would be counted")
    server = start_server("--memory", f"{LIMIT_MIB}MiB")

    with ThreadPoolExecutor(PRODUCERS) as pool:
        floods = [pool.submit(flood, server, f"t{i % 2}", RECORDS_EACH) for i in range(PRODUCERS)]
        held_back_ms = sum(done.result() for done in floods)
    assert held_back_ms > 0
    assert sql.scalar(server, "SELECT count(*) FROM t1") == 2 * RECORDS_EACH
    spills = "SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY url, session) n FROM t0)"
    assert sql.scalar(server, spills) == 2 * RECORDS_EACH
    sql.query(server, "ALTER TABLE t0 OPTIMIZE")
    with spawn_weir("tail", "t1", "--from-beginning", "--data", server.data) as tail:
        assert all(tail.stdout.readline() for _ in range(RECORDS_EACH))
    assert server.peak_memory_bytes() <= LIMIT_MIB << 20


def test_when_an_expression_makes_more_than_there_is(start_server):
    if is_sanitized():
        pytest.skip("a sanitizer's own memory would be counted")
    server = start_server("--memory", f"{LIMIT_MIB}MiB")
    with pytest.raises(psycopg.errors.OutOfMemory, match="raise --memory"):
        sql.query(server, "SELECT len(repeat('x', 300000000))")
    assert sql.scalar(server, "SELECT len(repeat('x', 3000000))") == 3000000
    assert server.peak_memory_bytes() <= LIMIT_MIB << 20
