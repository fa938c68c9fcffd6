"""kill -9, or an error, at each request that a flush, a merge or an expiry makes of S3.

The cache is off, so that reads are steps too. Each step has a new table with the same past.
"""

import itertools
import os
import signal
from contextlib import suppress

import psycopg
import pytest

from harness.s3 import Fault, aws_environment
from harness.sql import query
from harness.storage import require_sound, stored_rows

TASKS = {
    "flush": "FLUSH",
    "merge": "OPTIMIZE",
    "expiry": "EXPIRE SNAPSHOTS OLDER THAN INTERVAL '0' SECOND",
}
FAULTS = ("refused", "refused_though_done", "killed_before", "killed_after")
QUICK = {("flush", "plain", "refused_though_done"), ("merge", "plain", "killed_after")}
ROWS = [(n, "new" if n == 2 else "old") for n in range(40) if n not in (1, 21)]


def prepare(server, table, kind, task):
    """Leaves ROWS, from two inserts that have both lost rows since."""
    key = "PRIMARY KEY" if kind == "keyed" else ""
    for statement in (
        f"CREATE TABLE {table} (n BIGINT {key}, v VARCHAR)",
        f"INSERT INTO {table} SELECT n, 'old' FROM range(20) r(n)",
        f"ALTER TABLE {table} FLUSH",
        f"INSERT INTO {table} SELECT n, 'old' FROM range(20, 40) r(n)",
        f"DELETE FROM {table} WHERE n IN (1, 21)",
        f"UPDATE {table} SET v = 'new' WHERE n = 2",
    ):
        query(server, statement)
    if task != "flush":
        query(server, f"ALTER TABLE {table} FLUSH")


def fault_named(name, server):
    reaches_s3 = name in ("refused_though_done", "killed_after")
    if name.startswith("refused"):
        return Fault(reaches_s3, status=403)  # Which is not tried again.
    return Fault(reaches_s3, then=lambda: os.kill(server.pid, signal.SIGKILL))


def require_rows(server, table, minio=None):
    assert query(server, f"FROM {table} ORDER BY n") == ROWS
    if minio is not None:
        stored = stored_rows(server, table, minio)
        assert sorted(zip(*(stored[name].to_pylist() for name in "nv"), strict=True)) == ROWS
    require_sound(server)


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("task", "kind", "fault"),
    [
        pytest.param(*case, marks=() if case in QUICK else pytest.mark.long)
        for case in itertools.product(TASKS, ("plain", "keyed"), FAULTS)
    ],
)
def test_no_step_loses_doubles_or_revives_a_row(start_server, minio, proxy, task, kind, fault):
    flags = ("--warehouse", minio.new_place(), "--s3-cache", "0", "--optimizer-cpu", "0")
    server = start_server(*flags, env=aws_environment(proxy.endpoint))
    methods = set()
    for step in itertools.count():
        table = f"step{step}x"
        prepare(server, table, kind, task)
        struck = proxy.fail_nth(step, fault_named(fault, server), lambda r, t=table: t in r.path)
        with suppress(psycopg.Error):
            query(server, f"ALTER TABLE {table} {TASKS[task]}")
        proxy.mend()
        if not struck:
            break
        methods.add(struck[0].method)
        if fault.startswith("killed"):
            assert server.wait() == -signal.SIGKILL
            server.start()
        require_rows(server, table)
        query(server, f"ALTER TABLE {table} {TASKS[task]}")
        require_rows(server, table, minio)
        query(server, f"DROP TABLE {table}; PURGE TABLE {table}")
    print(f"{step} steps")
    assert methods >= ({"GET", "PUT", "DELETE"} if task == "expiry" else {"PUT"})
    require_rows(server, table, minio)
