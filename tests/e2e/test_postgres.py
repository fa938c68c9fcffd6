"""The PostgreSQL door through psql and psycopg."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import psycopg
import pytest
from psycopg import errors
from psycopg.pq import TransactionStatus

from harness import sql, wait_until


@pytest.fixture
def connection(shared_server):
    with sql.connect(shared_server) as connected:
        yield connected


def count(server, table):
    return sql.scalar(server, f"SELECT count(*) FROM {table}")


def test_psql_runs_a_script(shared_server, name):
    script = f"""
        CREATE TABLE {name} (n INT, s VARCHAR);
        INSERT INTO {name} VALUES (1, 'naïve; 日本'), (2, NULL);
        SELECT * FROM {name} ORDER BY n;
        COMMIT;
    """
    result = sql.psql(shared_server, "-At", "--pset=null=-", stdin=script)
    assert result.stdout == "CREATE TABLE\nINSERT 0 2\n1|naïve; 日本\n2|-\nCOMMIT\n"
    assert "WARNING:  there is no transaction in progress" in result.stderr


def test_a_script_is_one_transaction(shared_server, connection, name):
    connection.execute(f"CREATE TABLE {name} (n INT)")
    with pytest.raises(errors.UndefinedTable):
        connection.execute(f"INSERT INTO {name} VALUES (1); SELECT * FROM missing")
    assert count(shared_server, name) == 0
    connection.execute(f"INSERT INTO {name} VALUES (1); INSERT INTO {name} VALUES (2)")
    assert count(shared_server, name) == 2


def test_transactions(shared_server, name):
    sql.query(shared_server, f"CREATE TABLE {name} (n INT)")
    with sql.connect(shared_server, autocommit=False) as connection:
        connection.execute(f"INSERT INTO {name} VALUES (%s)", [1])
        assert connection.info.transaction_status == TransactionStatus.INTRANS
        assert count(shared_server, name) == 0
        connection.commit()

        connection.execute(f"INSERT INTO {name} VALUES (%s)", [2])
        with pytest.raises(errors.SyntaxError):
            connection.execute("SELEC %s", [1])
        assert connection.info.transaction_status == TransactionStatus.INERROR
        with pytest.raises(errors.InFailedSqlTransaction):
            connection.execute("SELECT 1")
        connection.commit()
    assert sql.query(shared_server, f"SELECT n FROM {name}") == [(1,)]


@pytest.mark.parametrize(
    ("statement", "sqlstate"),
    [
        ("SELEC 1", "42601"),
        ("SELECT * FROM missing", "42P01"),
        ("SELECT missing", "42703"),
        ("SELECT 'x'::INT", "22P02"),
        ("FETCH 1 FROM missing", "34000"),
        ("DECLARE c CURSOR FOR SELECT 1", "25P01"),
        ("BEGIN; DISCARD ALL", "25001"),
    ],
)
def test_errors_carry_their_sqlstate(connection, statement, sqlstate):
    with pytest.raises(psycopg.Error) as raised:
        connection.execute(statement)
    assert raised.value.sqlstate == sqlstate
    connection.rollback()
    assert connection.execute("SELECT 1").fetchall() == [(1,)]


def test_login_settings_apply_are_reported_and_outlive_discard(shared_server):
    settings = {"options": "-c TimeZone=Asia/Tokyo", "application_name": "it's me"}
    with psycopg.connect(shared_server.postgres_url, autocommit=True, **settings) as connection:
        status = connection.info.parameter_status
        assert connection.info.server_version == 160000
        assert (status("TimeZone"), status("application_name")) == ("Asia/Tokyo", "it's me")
        connection.execute("SET TIME ZONE 'europe/paris'")
        assert status("TimeZone") == "Europe/Paris"
        connection.execute("DISCARD ALL")
        assert status("TimeZone") == "Asia/Tokyo"


def test_the_driver_prepares_and_evicts_statements(connection):
    connection.prepared_max = 2
    for n in range(30):
        for binary in (False, True):
            cursor = connection.execute(
                f"SELECT %s::BIGINT + {n % 5}, 1.25::DECIMAL(5,2)", [n], prepare=True, binary=binary
            )
            assert cursor.fetchall() == [(n + n % 5, 1.25)]


def test_a_prepared_query_follows_a_table_that_grows(connection, name):
    for line, row in ((b'{"a": 1}', (1,)), (b'{"a": 2, "b": "x"}', (2, "x"))):
        with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT jsonl)") as copy:
            copy.write(line)
        cursor = connection.execute(f"SELECT * FROM {name} ORDER BY a DESC", prepare=True)
        assert cursor.fetchone() == row


def test_executemany_is_pipelined_and_atomic(shared_server, connection, name):
    connection.execute(f"CREATE TABLE {name} (n INT, s VARCHAR)")
    insert = f"INSERT INTO {name} VALUES (%s, %s)"
    cursor = connection.cursor()
    cursor.executemany(insert, [(n, f"row {n}") for n in range(500)])
    assert cursor.rowcount == 500
    with pytest.raises(errors.InvalidTextRepresentation):
        cursor.executemany(insert, [("1", "a"), ("two", "b"), ("3", "c")])
    assert count(shared_server, name) == 500


def test_a_pipeline_answers_in_order(connection):
    with connection.pipeline():
        cursors = [connection.execute("SELECT %s * 2", [n]) for n in range(100)]
        assert [cursor.fetchone() for cursor in cursors] == [(n * 2,) for n in range(100)]


@pytest.mark.parametrize("binary", [False, True])
def test_server_side_cursors_page(connection, binary):
    with (
        connection.transaction(),
        connection.cursor("First", binary=binary) as first,
        connection.cursor("second") as second,
    ):
        first.execute("SELECT * FROM range(%s)", [5000])
        assert first.fetchmany(3) == [(0,), (1,), (2,)]
        second.execute("SELECT 'other'")
        first.scroll(2997)
        assert second.fetchall() == [("other",)]
        assert list(first) == [(n,) for n in range(3000, 5000)]


def test_copy_takes_more_than_a_message_may_hold(shared_server, connection, name):
    line = b'{"s": "%s"}\n' % (b"x" * 100_000)
    connection.pgconn.exec_(f"COPY {name} FROM STDIN (FORMAT jsonl)".encode())
    connection.pgconn.nonblocking = 0
    connection.pgconn.put_copy_data(line * 700)
    connection.pgconn.put_copy_end()
    assert connection.pgconn.get_result().command_status == b"COPY 700"
    assert connection.pgconn.get_result() is None
    assert count(shared_server, name) == 700


def test_cancel_ends_the_statement_and_keeps_the_connection(connection):
    endless = "SELECT count(*) FROM range(1000000000000000) t(i) WHERE hash(i) = 0"
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(connection.execute, endless)
        wait_until(lambda: connection.cancel_safe() or running.done(), "the statement to end")
    assert isinstance(running.exception(), errors.QueryCanceled)
    assert connection.execute("SELECT 1").fetchall() == [(1,)]


def test_a_result_streams_without_filling_the_servers_memory(shared_server, connection):
    process = psutil.Process(shared_server.pid)
    before = process.memory_info().rss
    endless = "SELECT i, repeat('x', 1000) || i FROM range(1000000000000) t(i)"
    with closing(connection.cursor().stream(endless)) as rows:
        assert all(n == row[0] for n, row in zip(range(300_000), rows, strict=False))
        assert process.memory_info().rss - before < 200 << 20
    assert connection.execute("SELECT 1").fetchall() == [(1,)]


def test_a_client_that_vanishes_takes_its_statement_along(server):
    def connection_threads():
        names = Path(f"/proc/{server.pid}/task").glob("*/comm")
        try:
            return sum(name.read_text() == "postgres\n" for name in names)
        except OSError:  # A thread ended just now.
            return None

    connection = sql.connect(server)
    connection.pgconn.send_query(b"SELECT max(hash(i)) FROM range(1000000000000000) t(i)")
    assert connection_threads() == 1
    connection.close()
    wait_until(lambda: connection_threads() == 0, "the connection's thread to end")
