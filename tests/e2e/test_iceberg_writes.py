"""The write side of the REST catalog: stock PyIceberg, and the requests that it cannot make."""

import re
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
import requests
from lake_cases import numbered
from pyiceberg import exceptions
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import StringType

from harness import kafka, lake, sql

NUMBERS = pa.schema({"n": pa.int64()})


@pytest.fixture
def catalog(shared_server):
    with lake.rest_catalog(shared_server) as opened:
        yield opened


@pytest.fixture
def call(shared_server):
    def send(method, path, body=None, **options):
        url = f"{shared_server.http_url}/v1/{path}"
        return requests.request(method, url, json=body, timeout=60, **options)

    return send


def numbers(*values):
    return pa.table({"n": values}, NUMBERS)


def refusal(response):
    return response.status_code, response.json()["error"]["type"]


def set_property(table, value, *requirements):
    return {
        "identifier": {"namespace": ["main"], "name": table},
        "requirements": requirements,
        "updates": [{"action": "set-properties", "updates": {"key": value}}],
    }


def both_read(server, table, namespace="main"):
    """The column `n`, on which PyIceberg and Weir's SQL must agree."""
    found = sorted(lake.scan(server, table, namespace)["n"].to_pylist())
    assert [
        n for (n,) in sql.query(server, f"SELECT n FROM {namespace}.{table} ORDER BY n")
    ] == found
    return found


@pytest.mark.parametrize("version", [1, 2])
def test_appends_overwrites_and_deletes(shared_server, catalog, name, version):
    table = catalog.create_table(("main", name), NUMBERS, properties={"format-version": version})
    assert (table.format_version, both_read(shared_server, name)) == (version, [])
    table.append(numbers(1, 2, 3))
    table.append(numbers(4))
    assert both_read(shared_server, name) == [1, 2, 3, 4]
    table.overwrite(numbers(30), overwrite_filter="n >= 3")
    table.delete("n = 1")
    assert both_read(shared_server, name) == [2, 30]
    table.overwrite(numbers(5))
    assert both_read(shared_server, name) == [5]


def test_evolves_tags_and_rolls_back(shared_server, catalog, name):
    table = catalog.create_table(("main", name), NUMBERS)
    table.append(numbers(1))
    first = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(first, "first").commit()
    table.update_schema().add_column("label", StringType()).commit()
    table.update_spec().add_identity("label").commit()
    table.update_sort_order().desc("n", BucketTransform(4)).commit()
    table.append(pa.table({"n": [2], "label": ["two"]}))
    assert sql.query(shared_server, f"FROM {name} ORDER BY n") == [(1, None), (2, "two")]

    table.manage_snapshots().rollback_to_snapshot(first).commit()
    assert both_read(shared_server, name) == [1]
    assert set(catalog.load_table(("main", name)).refs()) == {"main", "first"}


def test_appends_to_a_plain_table_that_has_moved_on(shared_server, catalog, name):
    kafka.produce(shared_server, name, numbered([1]))
    stale = catalog.load_table(("main", name))
    kafka.produce(shared_server, name, numbered([2]))
    catalog.load_table(("main", name))
    stale.append(numbers(3))
    assert both_read(shared_server, name) == [1, 2, 3]
    assert len(kafka.consume(shared_server, name)) == 2


def test_each_kind_of_table_gives_its_reason(shared_server, catalog, name):
    sql.query(shared_server, f"CREATE TABLE {name} AS SELECT 1::BIGINT AS n")
    sql.query(shared_server, f"CREATE TABLE {name}_keyed (n BIGINT PRIMARY KEY)")
    with pytest.raises(exceptions.ForbiddenError, match="append"):
        catalog.load_table(("main", name)).overwrite(numbers(2))
    with pytest.raises(exceptions.ForbiddenError, match=r"(?i)key"):
        catalog.load_table(("main", f"{name}_keyed")).transaction().set_properties(
            a="b"
        ).commit_transaction()
    with pytest.raises(exceptions.ForbiddenError, match="side table"):
        catalog.drop_table(("main", f"{name}$errors"))
    assert both_read(shared_server, name) == [1]


def test_a_stale_commit_gets_409_and_changes_nothing(shared_server, catalog, call, name):
    catalog.create_table(("main", name), NUMBERS).append(numbers(1))
    stale = {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": None}
    response = call("POST", f"namespaces/main/tables/{name}", set_property(name, "v", stale))
    assert refusal(response) == (409, "CommitFailedException")
    assert "key" not in catalog.load_table(("main", name)).properties


def test_writers_that_race_lose_no_row(shared_server, catalog, name):
    catalog.create_table(("main", name), NUMBERS)

    def append(n):
        with lake.rest_catalog(shared_server) as own:
            while True:
                try:
                    return own.load_table(("main", name)).append(numbers(n))
                except exceptions.CommitFailedException:
                    continue

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(8)))
    assert both_read(shared_server, name) == list(range(8))


def test_a_staged_table_appears_with_its_rows(shared_server, catalog, name):
    first, second = (catalog.create_table_transaction(("main", name), NUMBERS) for _ in range(2))
    first.append(numbers(1))
    assert not catalog.table_exists(("main", name))
    first.commit_transaction()
    with pytest.raises(exceptions.CommitFailedException, match="already exists"):
        second.commit_transaction()
    with pytest.raises(exceptions.TableAlreadyExistsError):
        catalog.create_table(("main", name.upper()), NUMBERS)
    assert both_read(shared_server, name) == [1]


def test_a_transaction_changes_all_its_tables_or_none(catalog, call, name):
    a, b = (catalog.create_table(("main", f"{name}_{side}"), NUMBERS) for side in "ab")

    def commit(value, schema_id):
        required = {"type": "assert-current-schema-id", "current-schema-id": schema_id}
        changes = [set_property(f"{name}_a", value), set_property(f"{name}_b", value, required)]
        status = call("POST", "transactions/commit", {"table-changes": changes}).status_code
        return status, [table.refresh().properties.get("key") for table in (a, b)]

    assert commit("first", 0) == (204, ["first", "first"])
    assert commit("second", 7) == (409, ["first", "first"])


def test_renames_drops_and_registers(shared_server, catalog, name):
    catalog.create_namespace(name)
    catalog.create_table(("main", name), NUMBERS).append(numbers(1))
    with pytest.raises(exceptions.NoSuchNamespaceError):
        catalog.rename_table(("main", name), ("none", "t"))
    moved = catalog.rename_table(("main", name), (name, "moved"))
    assert not catalog.table_exists(("main", name))
    assert both_read(shared_server, "moved", name) == [1]

    catalog.drop_table((name, "moved"))
    with pytest.raises(exceptions.NoSuchTableError):
        catalog.drop_table((name, "moved"))
    catalog.register_table((name, "back"), moved.metadata_location).append(numbers(2))
    assert both_read(shared_server, "back", name) == [1, 2]
    with pytest.raises(exceptions.TableAlreadyExistsError):
        catalog.register_table((name, "back"), moved.metadata_location)
    catalog.purge_table((name, "back"))
    assert catalog.list_tables(name) == []


def test_namespaces_nest_and_keep_their_properties(server):
    with lake.rest_catalog(server) as catalog:
        with pytest.raises(exceptions.RESTError, match="Namespace does not exist: shop"):
            catalog.create_namespace("shop.eu")
        catalog.create_namespace("Shop", {"owner": "a", "old": "b"})
        catalog.create_namespace("shop.eu")
        with pytest.raises(exceptions.NamespaceAlreadyExistsError):
            catalog.create_namespace("SHOP")
        done = catalog.update_namespace_properties("shop", {"old", "never"}, {"owner": "é"})
        assert (done.updated, done.removed, done.missing) == (["owner"], ["old"], ["never"])
        catalog.create_table("shop.eu.t", NUMBERS).append(numbers(1))

    server.restart(kill=True)
    with lake.rest_catalog(server) as catalog:
        assert catalog.list_namespaces() == [("main",), ("Shop",)]
        assert catalog.list_namespaces("shop") == [("Shop", "eu")]
        assert catalog.load_namespace_properties("shop") == {"owner": "é"}
        assert sql.query(server, 'FROM "shop.eu".t') == [(1,)]
        for full in ("shop", "shop.eu"):
            with pytest.raises(exceptions.NamespaceNotEmptyError):
                catalog.drop_namespace(full)
        catalog.drop_table("shop.eu.t")
        catalog.drop_namespace("shop.eu")
        sql.query(server, "DROP SCHEMA shop; CREATE SCHEMA shop")
        assert catalog.load_namespace_properties("shop") == {}


def test_pages_hold_each_name_once_while_tables_go(shared_server, catalog, call, name):
    catalog.create_namespace(name)
    tables = ["a", "B", "c", "d&é", "E"]
    for table in tables:
        sql.query(shared_server, f'CREATE TABLE {name}."{table}" (n INT)')
    pages, token = [], ""
    while token is not None:
        query = {"pageSize": 2, "pageToken": token}
        page = call("GET", f"namespaces/{name}/tables", params=query).json()
        pages.append([table["name"] for table in page["identifiers"]])
        token = page.get("next-page-token")
        sql.query(shared_server, f'DROP TABLE {name}."{pages[-1][-1]}"')
    assert pages == [tables[:2], tables[2:4], tables[4:]]


def test_every_listed_endpoint_answers(call):
    endpoints = call("GET", "config").json()["endpoints"]
    assert endpoints
    for method, pattern in map(str.split, endpoints):
        path = re.sub(r"\{\w+\}", "none", pattern.removeprefix("/v1/{prefix}/"))
        response = call(method, path, {})
        assert response.status_code in (200, 400, 404), pattern
        assert "NotFoundException" not in response.text, pattern


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("namespaces", {"namespace": []}, 400, "at least one level"),
        ("namespaces", {"namespace": ["a.b"]}, 400, "has a dot"),
        ("namespaces", {"namespace": ["a$"]}, 400, "cannot name"),
        ("namespaces", {"namespace": ["sys"]}, 409, "the system's"),
        ("namespaces", {"namespace": ["a"], "properties": {"k": 1}}, 400, "object of strings"),
        ("namespaces", {"namespace": ["a"], "properties": {"k": "v" * 20_000}}, 400, "at most"),
        ("namespaces/main/properties", {"updates": {"k": "v"}, "removals": ["k"]}, 422, "both"),
        ("namespaces/main/tables", [], 400, "not an object"),
        ("namespaces/main/tables", {"name": "t"}, 400, '"schema" is missing'),
        ("namespaces/none/tables", {"name": "t"}, 404, "Namespace does not exist"),
        ("namespaces/main/tables/none", {"requirements": [], "updates": []}, 404, "main.none"),
        ("namespaces/main/tables/none", {"updates": []}, 400, "requirements"),
        ("transactions/commit", {"table-changes": []}, 400, "1 to 100"),
        ("transactions/commit", {"padding": "x" * 5_000_000}, 413, "at most 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cause(call, path, body, status, cause):
    error = call("POST", path, body).json()["error"]
    assert error["code"] == status
    assert cause in error["message"]
