"""CREATE SOURCE ... FROM POSTGRES, on a real PostgreSQL."""

import itertools
import random
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from harness import wait_until
from harness.mirror import Mirror
from harness.postgres_server import PostgresServer
from harness.sql import connect, query, scalar

NUMBERS = itertools.count()

# What a statement may meet when it drops a key, or runs into a copy's locks.
RACES = (psycopg.errors.ObjectNotInPrerequisiteState, psycopg.errors.DeadlockDetected)

# Too random to compress, and so stored out of line.
LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"


@pytest.fixture(scope="module")
def postgres():
    with PostgresServer(fsync="off") as shared:
        yield shared


@pytest.fixture
def mirror(postgres, shared_server):
    made = Mirror(postgres, shared_server, f"db{next(NUMBERS)}")
    yield made
    query(shared_server, f"DROP SOURCE IF EXISTS {made.name}")


@pytest.fixture
def own_mirror(server):
    """For tests that stop either side."""
    with PostgresServer(fsync="off") as own:
        yield Mirror(own, server, "shop")


@pytest.fixture
def items(mirror):
    """A source that is streaming one table."""
    mirror.upstream(
        "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)"
    )
    mirror.create()
    mirror.await_equal("t")
    return mirror


def copies(mirror, table):
    return mirror.server.log().count(f"source {mirror.name} is copying public.{table}\n")


def left_in_postgres(mirror):
    return mirror.upstream(
        "SELECT slot_name FROM pg_replication_slots WHERE database = current_database() "
        "UNION ALL SELECT pubname FROM pg_publication"
    )


# Rows


def test_a_database_is_copied_and_then_followed(postgres, server):
    mirror = Mirror(postgres, server, "whole")
    mirror.upstream(
        "CREATE TABLE orders (id int PRIMARY KEY, total numeric(8,2));"
        "CREATE SCHEMA crm; CREATE TABLE crm.people (a int, b text, name text, PRIMARY KEY (b, a));"
        "INSERT INTO orders VALUES (1, 9.5), (2, 3); INSERT INTO crm.people VALUES (1, 'x', 'Ann')"
    )
    query(server, f"CREATE SOURCE whole FROM POSTGRES (url = '{postgres.url('whole')}')")
    mirror.await_equal("orders", "crm.people")
    mirror.upstream(
        "UPDATE orders SET total = 10 WHERE id = 1; DELETE FROM orders WHERE id = 2;"
        "INSERT INTO orders VALUES (3, NULL); UPDATE crm.people SET b = 'y'"
    )
    mirror.await_equal("orders", "crm.people")
    versions = "SELECT __version FROM orders UNION SELECT __version FROM crm.people"
    assert len(query(server, versions)) == 1

    wait_until(lambda: mirror.status()["lag_bytes"] == 0, "no lag")
    status = mirror.status()
    assert (status["type"], status["state"], status["error"]) == ("postgres", "streaming", None)
    assert status["tables"] == "crm.people, main.orders"
    assert status["committed_at"] is not None
    query(server, "DROP SOURCE whole")


TYPES = {
    "boolean": ["true", "false"],
    "smallint": ["-32768", "32767"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "real": ["0.1", "NaN", "-Infinity", "1e-45", "3.4028235e38"],
    "double precision": ["0.30000000000000004", "-0", "5e-324", "1.2345678901234568e+20"],
    "numeric(38,10)": ["-9999999999999999999999999999.9999999999", "0.0000000001"],
    "numeric(3,-2)": ["12300"],
    "numeric": ["1.10", "NaN", "1e60"],
    "char(4)": ["ab", ""],
    "text": ["tab\there\nand \\ there\r", "\\N", "ñ日本語🙂", ""],
    "bytea": ["\\x00ff5c", ""],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "json": ['{"a":  1, "a": 1e400}', "null"],
    "jsonb": ['{"b": [1, 2.50], "a": "\\n"}'],
    "date": ["0044-03-15 BC", "infinity", "-infinity", "20000-01-01", "1969-12-31"],
    "time": ["00:00:00.000001", "23:59:59.5"],
    "timetz": ["12:00:00+05:30"],
    "timestamp": ["4713-01-01 00:00:00 BC", "infinity", "1969-12-31 23:59:59.999999"],
    "timestamptz": ["2024-03-10 02:30:00-08", "-infinity", "0001-01-01 00:00:00+01"],
    "interval": ["1 year -2 days 03:04:05.6"],
    "inet": ["10.0.0.0/8"],
    "int4range": ["[1,5)"],
    "mood": ["sad"],
    "price": ["1.5"],
    "pair": ['(1,"a b")'],
    "int[]": ["{}", "{1,NULL}"],
    "int[][]": ["{{1,2},{3,4}}"],
    "text[]": ['{"NULL",NULL,"a,\\"b\\\\","","{x}"}'],
    "bytea[]": ['{"\\\\x00"}'],
    "timestamp[]": ['{"0001-01-01 01:02:03 BC",infinity}'],
    "mood[]": ["{ok,sad}"],
    "price[]": ["{1,2.25}"],
    "box[]": ["{(1,1),(0,0);(2,2),(1,1)}"],
}


def test_values_arrive_exactly_whatever_the_database_sets(mirror):
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(TYPES))
    rows = [
        ", ".join("NULL" if value is None else f"$v${value}$v$" for value in row)
        for row in itertools.zip_longest(*TYPES.values())
    ]
    insert = "INSERT INTO {} VALUES " + ", ".join(f"(DEFAULT, {row})" for row in rows)
    mirror.upstream(
        "CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN price AS numeric(6,2);"
        "CREATE TYPE pair AS (n int, t text);"
        f"CREATE TABLE keyed (id serial PRIMARY KEY, {columns});"
        f"CREATE TABLE bag (id serial, {columns}); ALTER TABLE bag REPLICA IDENTITY FULL;"
        "CREATE ROLE odd SUPERUSER LOGIN PASSWORD 'p';"
        "ALTER ROLE odd SET DateStyle = 'German'; ALTER ROLE odd SET TimeZone = 'Asia/Kolkata';"
        "ALTER ROLE odd SET extra_float_digits = -5; ALTER ROLE odd SET bytea_output = 'escape';"
        "ALTER ROLE odd SET IntervalStyle = 'iso_8601'"
    )
    fill = ";".join(insert.replace("{}", table, 1) for table in ("keyed", "bag"))
    mirror.upstream(fill)
    mirror.create(url=mirror.postgres.url(mirror.name, "odd:p"))
    mirror.await_equal("keyed", "bag")
    mirror.upstream(fill + "; UPDATE bag SET id = -id")
    mirror.await_equal("keyed", "bag")
    assert copies(mirror, "keyed") == copies(mirror, "bag") == 1

    types = dict(zip(TYPES, (row[1] for row in mirror.query("DESCRIBE keyed")[1:]), strict=True))
    assert types["price[]"] == "DECIMAL(6,2)[]"
    assert types["jsonb"] == "JSON"
    assert types["timestamptz"] == "TIMESTAMP WITH TIME ZONE"


@pytest.mark.parametrize(
    "shape",
    [
        "ADD PRIMARY KEY (id)",
        "ADD PRIMARY KEY (id), REPLICA IDENTITY FULL",
        "REPLICA IDENTITY USING INDEX by_id",
        "REPLICA IDENTITY FULL",
    ],
)
def test_large_values_survive_updates_that_leave_them_alone(mirror, shape):
    mirror.upstream(
        "CREATE TABLE t (id int NOT NULL, n int, body text); CREATE UNIQUE INDEX by_id ON t (id);"
        f"ALTER TABLE t {shape}; INSERT INTO t VALUES (1, 0, {LARGE}), (2, 0, {LARGE} || '.')"
    )
    mirror.create()
    mirror.await_equal("t")
    for change in (
        "UPDATE t SET n = 1",
        "UPDATE t SET id = id + 10",
        f"INSERT INTO t VALUES (3, 0, {LARGE}); UPDATE t SET id = id + 100; UPDATE t SET n = NULL",
        "UPDATE t SET body = NULL WHERE id = 103; DELETE FROM t WHERE id = 111",
    ):
        mirror.upstream(change)
        mirror.await_equal("t")
    assert copies(mirror, "t") == 1


def test_any_key_of_postgres_is_a_key(mirror):
    mirror.upstream(
        "CREATE TABLE t (f float8, a int[], n numeric, s text, v int, PRIMARY KEY (f, a, n, s));"
        "ALTER TABLE t ALTER s SET STORAGE EXTERNAL;"
        f"INSERT INTO t VALUES ('NaN', '{{1}}', 1.0, left({LARGE}, 2500), 0), (0, '{{}}', 2, '', 0)"
    )
    mirror.create()
    mirror.await_equal("t")
    for change in ("UPDATE t SET v = 1", "UPDATE t SET n = n * 1.0, f = -f", "DELETE FROM t"):
        mirror.upstream(change)
        mirror.await_equal("t")
    assert copies(mirror, "t") == 1


def test_equal_rows_without_a_key_are_counted(mirror):
    mirror.upstream(
        "CREATE TABLE t (a int, b text); ALTER TABLE t REPLICA IDENTITY FULL;"
        "INSERT INTO t VALUES (1, NULL), (1, NULL), (1, NULL), (2, 'x');"
        "CREATE TABLE d (id int PRIMARY KEY DEFERRABLE); ALTER TABLE d REPLICA IDENTITY FULL;"
        "INSERT INTO d VALUES (1), (2)"
    )
    mirror.create()
    mirror.await_equal("t", "d")
    mirror.upstream(
        "DELETE FROM t WHERE ctid = '(0,1)'; UPDATE t SET a = 2, b = 'x' WHERE ctid = '(0,2)';"
        "UPDATE d SET id = id + 1"
    )
    mirror.await_equal("t", "d")
    assert copies(mirror, "t") == copies(mirror, "d") == 1


def test_a_table_without_identity_can_still_be_updated(mirror):
    mirror.upstream("CREATE TABLE t (a int); INSERT INTO t VALUES (1), (1)")
    mirror.create()
    mirror.await_equal("t")
    mirror.upstream("INSERT INTO t VALUES (2), (3)")
    mirror.await_equal("t")
    assert copies(mirror, "t") == 1

    mirror.upstream("UPDATE t SET a = 5 WHERE a = 1; DELETE FROM t WHERE a = 2")
    mirror.await_equal("t")
    mirror.await_status("warning", "public.t has no replica identity")


def test_truncate_takes_its_place_among_the_changes(mirror):
    mirror.upstream("CREATE TABLE k (a int PRIMARY KEY); CREATE TABLE p (a int)")
    mirror.create()
    mirror.await_status("state", "streaming")
    fill = "INSERT INTO k VALUES ({0}); INSERT INTO p VALUES ({0});"
    mirror.upstream(fill.format(1))
    mirror.upstream(fill.format(2) + "TRUNCATE k, p;" + fill.format(3))
    mirror.await_equal("k", "p")
    assert copies(mirror, "k") == copies(mirror, "p") == 1


def test_a_huge_transaction_is_one_commit(items):
    items.upstream("INSERT INTO t SELECT n, n FROM generate_series(3, 600000) n")
    items.await_equal("(SELECT count(*) AS n, sum(v)::bigint AS total FROM t)", timeout_s=120)
    assert items.query("SELECT count(DISTINCT __version) FROM t WHERE id > 2") == [(1,)]


def test_a_value_that_does_not_fit_stops_the_source_until_it_is_changed(mirror):
    mirror.upstream("CREATE TABLE t (id int PRIMARY KEY, n numeric(4,1), free numeric(4,1))")
    mirror.create(text_columns="t.free")
    mirror.upstream("INSERT INTO t VALUES (1, 1, 'NaN')")
    mirror.await_equal("t")
    mirror.upstream("INSERT INTO t VALUES (2, 2, 2), (3, 'NaN', 3)")
    mirror.await_status(
        "error", 'public.t.n is DECIMAL(4,1) in Weir, which cannot hold the value "NaN"'
    )
    assert mirror.query("SELECT id FROM t") == [(1,)]
    mirror.upstream("UPDATE t SET n = NULL WHERE id = 3")
    mirror.await_equal("t")


# Changes of schema


def test_a_new_column_needs_no_copy(items):
    items.upstream(
        "INSERT INTO t VALUES (3, 3); ALTER TABLE t ADD note text; INSERT INTO t VALUES (4, 4, 'x')"
    )
    items.await_equal("t")
    items.upstream("ALTER TABLE t ADD tags int[], ALTER v SET DEFAULT 7, REPLICA IDENTITY FULL")
    items.await_equal("t")
    items.upstream("VACUUM FULL t")
    items.upstream("UPDATE t SET tags = '{1}'")
    items.await_equal("t")
    assert copies(items, "t") == 1


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t ADD c int DEFAULT 5",
        "ALTER TABLE t ADD c int DEFAULT 5; ALTER TABLE t ALTER c DROP DEFAULT",
        "ALTER TABLE t ADD c float8 DEFAULT random()",
        "ALTER TABLE t DROP v",
        "ALTER TABLE t DROP v; ALTER TABLE t ADD v int",
        "ALTER TABLE t RENAME v TO w",
        "ALTER TABLE t ALTER v TYPE numeric(5,2)",
        "ALTER TABLE t ALTER v TYPE int USING v * 100",
        "ALTER TABLE t DROP CONSTRAINT t_pkey; INSERT INTO t VALUES (1, 9)",
        "DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (7, 7)",
        "CREATE TABLE u AS SELECT 8 AS id; ALTER TABLE t RENAME TO old; ALTER TABLE u RENAME TO t",
    ],
)
def test_what_the_stream_does_not_carry_is_copied(items, change):
    items.upstream(change)
    items.await_equal("t")
    items.upstream("INSERT INTO t (id) VALUES (50); UPDATE t SET id = 51 WHERE id = 50")
    items.await_equal("t")


def random_statement(chance):
    """Many are refused by PostgreSQL, which is as good a test."""
    table, other = chance.sample("abc", 2)
    column, number = chance.choice("uvw"), chance.randrange(30)
    rows = [
        f"INSERT INTO {table} (id) VALUES ({number})",
        f"UPDATE {table} SET {column} = {number} WHERE id % 3 = {number % 3}",
        f"UPDATE {table} SET id = id + 30 WHERE id = {number}",
        f"DELETE FROM {table} WHERE id % 30 = {number}",
    ]
    definitions = [
        f"TRUNCATE {table}",
        f"ALTER TABLE {table} ADD {column} int",
        f"ALTER TABLE {table} ADD {column} int DEFAULT {number}",
        f"ALTER TABLE {table} DROP {column}",
        f"ALTER TABLE {table} RENAME {column} TO {chance.choice('uvw')}",
        f"ALTER TABLE {table} ALTER {column} TYPE int USING {number}",
        f"ALTER TABLE {table} ALTER {column} TYPE bigint",
        f"ALTER TABLE {table} ADD PRIMARY KEY (id)",
        f"ALTER TABLE {table} DROP CONSTRAINT {other}_pkey",
        f"ALTER TABLE {table} REPLICA IDENTITY {chance.choice(['FULL', 'DEFAULT'])}",
        f"ALTER TABLE {table} RENAME TO x; ALTER TABLE {other} RENAME TO {table};"
        f"ALTER TABLE x RENAME TO {other}",
        f"DROP TABLE {table}; CREATE TABLE {table} (id int PRIMARY KEY, u int)",
        f"VACUUM FULL {table}",
    ]
    return chance.choice(definitions if chance.random() < 0.15 else rows)


@pytest.mark.parametrize("bursts", [4, pytest.param(60, marks=pytest.mark.long)])
def test_random_changes_of_rows_and_schema_end_equal(mirror, bursts):
    chance = random.Random(bursts)
    mirror.upstream(
        "CREATE TABLE a (id int PRIMARY KEY, u int); CREATE TABLE b (id int, v int);"
        "CREATE TABLE c (id int, w int); ALTER TABLE b REPLICA IDENTITY FULL"
    )
    mirror.create()
    for _ in range(bursts):
        with mirror.postgres.connect(mirror.name) as connection:
            for _ in range(chance.randrange(10, 150)):
                with suppress(psycopg.IntegrityError, psycopg.ProgrammingError, *RACES):
                    connection.execute(random_statement(chance))
        mirror.await_equal("a", "b", "c")


def test_a_renamed_label_reaches_old_rows(mirror):
    mirror.upstream(
        "CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (id int PRIMARY KEY, e e);"
        "INSERT INTO t VALUES (1, 'a')"
    )
    mirror.create()
    mirror.await_equal("t")
    mirror.upstream("ALTER TYPE e ADD VALUE 'b'")
    mirror.upstream("INSERT INTO t VALUES (2, 'b')")
    mirror.await_equal("t")
    assert copies(mirror, "t") == 1
    mirror.upstream("ALTER TYPE e RENAME VALUE 'a' TO 'z'")
    mirror.await_equal("t")


def test_a_materialized_table_follows_a_copy_and_a_replacement(items):
    items.query("CREATE MATERIALIZED TABLE total AS SELECT sum(v) AS v FROM t")
    items.upstream("ALTER TABLE t ADD c int DEFAULT 1; UPDATE t SET v = 10")
    wait_until(lambda: items.query("SELECT v FROM total") == [(20,)], "the total")
    items.upstream("ALTER TABLE t DROP c; UPDATE t SET v = 7")
    wait_until(lambda: items.query("SELECT v FROM total") == [(14,)], "the new total")


def test_tables_come_and_go(items):
    items.query("CREATE TABLE taken (a INT)")
    items.upstream(
        "CREATE TABLE taken (a int); CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id);"
        "CREATE TABLE p1 PARTITION OF p DEFAULT; INSERT INTO p VALUES (1)"
    )
    items.await_equal("p1")
    items.await_status("warning", "public.taken is not mirrored")
    assert copies(items, "t") == 1

    items.upstream("INSERT INTO p VALUES (2); DROP TABLE p")
    items.await_status("warning", "p1 is gone from PostgreSQL")
    assert items.query("SELECT id FROM p1 ORDER BY id") == [(1,), (2,)]
    items.query("DROP TABLE taken")
    items.upstream("CREATE TABLE p1 AS SELECT 'back' AS word; INSERT INTO taken VALUES (1)")
    items.await_equal("p1", "taken")
    wait_until(lambda: items.status()["warning"] is None, "the warnings to clear")


def test_names_are_only_ever_names(mirror):
    table = '"x"";DROP TABLE t;--\'é"'
    mirror.upstream(
        f'CREATE TABLE t (a int); CREATE TABLE {table} ("a""\\" int PRIMARY KEY, "B" int, b int, '
        f"__offset int); INSERT INTO {table} VALUES (1, 2, 3, 4)"
    )
    mirror.create(tables=table)
    mirror.await_status("state", "streaming")
    mirror.upstream(f"UPDATE {table} SET b = 30")
    mirror.await_position()
    assert mirror.query(f'SELECT "a""\\", "B", b_, __offset_ FROM {table}') == [(1, 2, 30, 4)]
    assert mirror.status()["tables"] == f"{mirror.name}.x\";DROP TABLE t;--'é"


# Statements


def test_a_mirror_is_writable_only_after_drop_source(items):
    for statement in ("INSERT INTO t VALUES (9, 9)", "DELETE FROM t", "DROP TABLE t"):
        with pytest.raises(psycopg.Error, match=f"the source {items.name}"):
            items.query(statement)
    admin = AdminClient({"bootstrap.servers": items.server.kafka})
    [deletion] = admin.delete_topics([f"{items.name}.t"]).values()
    with pytest.raises(KafkaException, match="POLICY_VIOLATION"):
        deletion.result()
    assert len(left_in_postgres(items)) == 3
    with pytest.raises(psycopg.errors.DuplicateObject):
        items.create()
    items.query(f"CREATE SOURCE IF NOT EXISTS {items.name} FROM POSTGRES (url = '')")

    items.query(f"DROP SOURCE {items.name}")
    assert left_in_postgres(items) == []
    items.query("INSERT INTO t VALUES (9, 9)")
    assert items.query("SELECT id FROM t ORDER BY id") == [(1,), (2,), (9,)]
    with pytest.raises(psycopg.errors.UndefinedObject):
        items.query(f"DROP SOURCE {items.name}")


def test_drop_source_does_not_wait_for_a_transaction_that_holds_up_the_copy(mirror):
    mirror.upstream("CREATE TABLE t (id int PRIMARY KEY)")
    with mirror.postgres.connect(mirror.name) as writer, writer.transaction():
        writer.execute("INSERT INTO t VALUES (1)")
        mirror.create()
        wait_until(lambda: len(left_in_postgres(mirror)) == 3, "the slot")
        assert mirror.status()["state"] == "copying"
        mirror.query(f"DROP SOURCE {mirror.name}")
        assert left_in_postgres(mirror) == []


def test_create_source_says_what_is_wrong_and_leaves_nothing(mirror):
    def refused(reason, **options):
        with pytest.raises(psycopg.Error, match=reason) as failure:
            mirror.create(**options)
        assert "s3cret" not in str(failure.value)

    url = mirror.postgres.url(mirror.name, "reader:s3cret")
    mirror.upstream('CREATE TABLE t (a int); CREATE TABLE "T" (a int); CREATE ROLE keeper')
    refused("has no option tabels", tabels="t")
    refused("has no table public.u", tables="t, u")
    refused("text_columns names public.t.b", tables="t", text_columns="t.b")
    refused(f"public.t cannot be mirrored: the table {mirror.name}.T already exists")
    refused("may not set passfile", url=url + "?passfile=x")
    refused("password authentication failed", url=url)
    for grant, reason in (
        ("CREATE ROLE reader LOGIN PASSWORD 's3cret'", "GRANT CREATE ON DATABASE"),
        (f"GRANT CREATE ON DATABASE {mirror.name} TO reader", "(?i)replication (attribute|role)"),
        ("ALTER ROLE reader REPLICATION; ALTER TABLE t OWNER TO keeper", "GRANT keeper TO reader"),
        (
            "GRANT keeper TO reader;"
            "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
            "row security",
        ),
    ):
        mirror.upstream(grant)
        refused(reason, url=url, tables="t")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        refused("refused", url=f"postgresql://a:s3cret@127.0.0.1:{closed.getsockname()[1]}")
    with pytest.raises(psycopg.errors.FeatureNotSupported):
        mirror.query("CREATE SOURCE k FROM ORACLE (url = 'none')")
    assert left_in_postgres(mirror) == []
    assert mirror.query(f"SELECT * FROM sys.tables WHERE schema = '{mirror.name}'") == []

    mirror.upstream("ALTER ROLE reader BYPASSRLS; INSERT INTO t VALUES (1)")
    mirror.create(url=url, tables="t")
    mirror.await_equal("t")
    assert "s3cret" not in str(mirror.status()) + mirror.server.log()
    mirror.query(f"DROP SOURCE {mirror.name}")
    assert left_in_postgres(mirror) == []


def test_create_source_needs_logical_decoding(shared_server):
    refusal = pytest.raises(psycopg.Error, match="wal_level is replica")
    with PostgresServer(wal_level="replica") as physical, refusal:
        Mirror(physical, shared_server, "physical").create()


@pytest.mark.single_node("with this environment a node could not reach its own catalog")
def test_a_url_borrows_nothing_from_the_servers_account(postgres, start_server, tmp_path):
    passfile = tmp_path / ".pgpass"
    passfile.write_text("*:*:*:*:borrowed\n")
    passfile.chmod(0o600)
    env = {"HOME": str(tmp_path), "PGPASSFILE": str(passfile), "PGPASSWORD": "borrowed"}
    env |= {"PGSSLMODE": "require", "PGOPTIONS": "-c nonsense=1", "PGPORT": "nonsense"}
    mirror = Mirror(postgres, start_server(env=env), "borrower")
    mirror.upstream("CREATE ROLE lender SUPERUSER LOGIN PASSWORD 'borrowed'")
    with pytest.raises(psycopg.Error, match="no password supplied"):
        mirror.create(url=postgres.url("borrower", "lender"))
    mirror.create(url=postgres.url("borrower", "lender:borrowed"))
    mirror.await_status("state", "streaming")
    mirror.query("DROP SOURCE borrower")


# Failures


def test_the_slot_moves_on_when_only_other_tables_change(mirror):
    mirror.upstream("CREATE TABLE t (a int); CREATE TABLE other (a int)")
    mirror.create(tables="t")
    mirror.await_status("state", "streaming")
    mirror.upstream("INSERT INTO other SELECT generate_series(1, 1000)")
    [(end,)] = mirror.upstream("SELECT pg_current_wal_flush_lsn()")
    moved = f"SELECT 1 FROM pg_replication_slots WHERE confirmed_flush_lsn >= '{end}'"
    wait_until(lambda: mirror.upstream(moved), "the slot to move")


def test_a_source_outlasts_a_postgres_that_is_down(own_mirror):
    mirror = own_mirror
    mirror.upstream("CREATE TABLE t (a int); INSERT INTO t VALUES (1)")
    mirror.create()
    mirror.await_equal("t")
    mirror.postgres.stop()
    mirror.await_status("error", "refused")
    mirror.server.restart()
    mirror.await_status("state", "retrying")
    assert mirror.query("SELECT * FROM t") == [(1,)]

    mirror.postgres.start()
    mirror.upstream("INSERT INTO t VALUES (2)")
    mirror.await_equal("t")
    assert (mirror.status()["error"], copies(mirror, "t")) == (None, 1)

    mirror.postgres.stop()
    notices = []
    with connect(mirror.server) as connection:
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        connection.execute("DROP SOURCE shop")
    mirror.postgres.start()
    mirror.upstream(notices[0].partition("Run there: ")[2])
    assert left_in_postgres(mirror) == []


def test_a_gap_in_the_stream_is_healed_by_a_copy(own_mirror):
    mirror = own_mirror
    mirror.upstream("CREATE TABLE t (a int)")
    mirror.create()
    mirror.await_status("state", "streaming")
    slot, *_ = min(left_in_postgres(mirror))
    for damage in (
        f"SELECT pg_drop_replication_slot('{slot}')",
        f"SELECT pg_replication_slot_advance('{slot}', pg_current_wal_flush_lsn())",
        f"DROP PUBLICATION {slot}_inserts",
        f"ALTER PUBLICATION {slot}_inserts DROP TABLE t",
    ):
        mirror.server.stop()
        wait_until(lambda: not mirror.upstream("SELECT 1 FROM pg_stat_replication"), "no stream")
        mirror.upstream("INSERT INTO t VALUES (1)")
        mirror.upstream(damage)
        mirror.upstream("INSERT INTO t VALUES (2)")
        mirror.server.start()
        mirror.await_equal("t")


def test_another_database_at_the_same_url_leaves_the_mirror_alone(own_mirror):
    mirror = own_mirror
    mirror.upstream("CREATE TABLE t AS SELECT 1 AS a")
    mirror.create()
    mirror.await_equal("t")
    mirror.postgres.stop()
    with PostgresServer(port=str(mirror.postgres.port)) as other:
        Mirror(other, mirror.server, "shop").upstream("CREATE TABLE t (a int)")
        mirror.await_status("error", "another PostgreSQL")
    assert mirror.query("SELECT * FROM t") == [(1,)]


PGBENCH_TABLES = [f"pgbench_{name}" for name in ("accounts", "branches", "tellers", "history")]
BALANCES = """SELECT
    (SELECT count(*) FROM shop.pgbench_accounts), (SELECT count(*) FROM shop.pgbench_tellers),
    (SELECT count(*) FROM shop.pgbench_history),
    (SELECT coalesce(sum(abalance), 0) FROM shop.pgbench_accounts),
    (SELECT coalesce(sum(tbalance), 0) FROM shop.pgbench_tellers),
    (SELECT coalesce(sum(bbalance), 0) FROM shop.pgbench_branches),
    (SELECT coalesce(sum(delta), 0) FROM shop.pgbench_history)"""


def audit_balances(server, done, seen):
    """Reads until `done`, and adds the length of the history to `seen` each time."""
    while not done.wait(0.02):
        with suppress(psycopg.OperationalError):
            [(accounts, tellers, history, *sums)] = query(server, BALANCES)
            assert (accounts, tellers) in ((0, 0), (100_000, 10))
            assert len(set(sums)) == 1, sums
            assert history >= seen[-1]
            seen.append(history)


@pytest.mark.parametrize(
    "rounds", [1, pytest.param(10, marks=[pytest.mark.long, pytest.mark.timeout(900)])]
)
def test_pgbench_is_mirrored_through_kill_9_of_either_side(own_mirror, rounds):
    mirror, postgres, server = own_mirror, own_mirror.postgres, own_mirror.server
    chance = random.Random(rounds)
    subprocess.run(postgres.pgbench("-iq", database="shop"), check=True, capture_output=True)

    def start_pgbench():
        load = postgres.pgbench("-n", "-c2", "--rate=200", "-T900", database="shop")
        return subprocess.Popen(load, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def await_more():
        count = "SELECT count(*) FROM shop.pgbench_history"
        goal = scalar(server, count) + chance.randrange(20, 200)
        wait_until(lambda: scalar(server, count) >= goal, "more transactions", timeout_s=120)

    def await_copying(table, before):
        wait_until(lambda: copies(mirror, table) > before, f"a copy of {table}")

    def kill_postgres():
        nonlocal pgbench
        postgres.restart(kill=True)
        pgbench.kill()
        pgbench.wait()
        pgbench = start_pgbench()

    def kill_weir():
        server.restart(kill=True, same_ports=True)

    pgbench = start_pgbench()
    done, seen = threading.Event(), [0]
    with ThreadPoolExecutor() as pool:
        try:
            mirror.create()
            audit = pool.submit(audit_balances, server, done, seen)
            await_copying("pgbench_accounts", 0)
            kill_weir()
            for round_number in range(rounds):
                for kill in chance.sample([kill_postgres, kill_weir], 2):
                    await_more()
                    kill()
                # One table is copied again while the others stream on, and that is cut short too.
                await_more()
                table = chance.choice(PGBENCH_TABLES)
                before = copies(mirror, table)
                mirror.upstream(f"ALTER TABLE {table} ADD c{round_number} int DEFAULT 1")
                await_copying(table, before)
                chance.choice([kill_postgres, kill_weir, await_more])()
                if round_number % 3 == 1:
                    mirror.query("ALTER TABLE pgbench_accounts FLUSH")
            await_more()
            wait_until(lambda: audit.done() or len(set(seen)) > 3 * rounds, "enough audits")
        finally:
            pgbench.kill()
            pgbench.wait()
            done.set()
    audit.result()
    others = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'pgbench'"
    wait_until(lambda: not mirror.upstream(others), "pgbench's sessions to end")
    mirror.await_position()
    mirror.await_equal(*PGBENCH_TABLES)
