"""Tables and expected values that every Iceberg engine is checked against."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

from harness import sql

# The column's type, a value in SQL, and that value as Python holds its Iceberg type.
TYPES = {
    "boolean": ("BOOLEAN", "true", True),
    "tinyint": ("TINYINT", "-128", -128),
    "smallint": ("SMALLINT", "-32768", -32768),
    "integer": ("INTEGER", "-2147483648", -(2**31)),
    "bigint": ("BIGINT", "9007199254740993", 2**53 + 1),
    "utinyint": ("UTINYINT", "255", 255),
    "usmallint": ("USMALLINT", "65535", 65535),
    "uinteger": ("UINTEGER", "4294967295", 2**32 - 1),
    "ubigint": ("UBIGINT", "18446744073709551615", Decimal(2**64 - 1)),
    "hugeint": ("HUGEINT", "-" + "9" * 38, Decimal("-" + "9" * 38)),
    "uhugeint": ("UHUGEINT", "9" * 38, Decimal("9" * 38)),
    "float": ("FLOAT", "1.5", 1.5),
    "double": ("DOUBLE", "-1e300", -1e300),
    "decimal9": ("DECIMAL(9,2)", "-1.50", Decimal("-1.50")),
    "decimal18": ("DECIMAL(18,3)", "123456789012345.678", Decimal("123456789012345.678")),
    "decimal30": ("DECIMAL(30,10)", "-0.0000000001", Decimal("-0.0000000001")),
    "date": ("DATE", "'1969-12-31'", date(1969, 12, 31)),
    "time": ("TIME", "'23:59:59.999999'", time(23, 59, 59, 999999)),
    "timestamp": (
        "TIMESTAMP",
        "'1969-12-31 23:59:59.999999'",
        datetime(1969, 12, 31, 23, 59, 59, 999999),
    ),
    "timestamp_s": ("TIMESTAMP_S", "'2020-01-02 03:04:05'", datetime(2020, 1, 2, 3, 4, 5)),
    "timestamptz": ("TIMESTAMPTZ", "'2020-01-02 03:00:00+02'", datetime(2020, 1, 2, 1, tzinfo=UTC)),
    "varchar": ("VARCHAR", "'longer than a bound: é😀'", "longer than a bound: é😀"),
    "json": ("JSON", """'{"a":1}'""", '{"a":1}'),
    "enum": ("ENUM('low', 'high')", "'high'", "high"),
    "uuid": (
        "UUID",
        "'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'",
        UUID("f81d4fae7dec11d0a76500a0c91e6bf6"),
    ),
    "blob": ("BLOB", r"'\x00\xFF'", b"\x00\xff"),
    "list": ("BIGINT[][]", "[[1, NULL], [], NULL]", [[1, None], [], None]),
    "struct": ("STRUCT(a INT, b VARCHAR[])", "{a: 1, b: ['x']}", {"a": 1, "b": ["x"]}),
    "map": ("MAP(VARCHAR, DOUBLE)", "MAP {'k': 2.5}", {"k": 2.5}),
}

HUGE_NUMBERS = ['{"n":9007199254740993}', '{"n":18446744073709551616}', '{"n":5}']
CHANGING_TYPES = ['{"v":7}', '{"v":[7]}', '{"v":"seven"}', '{"v":7.5}', '{"v":8}']
AWKWARD_NAMES = '{"Code":1,"code":2,"a.b":3,"a":{"b":4},"x:y":5,"2xx":6}'


def create_typed_table(server, table, types):
    """Row 1 has a value in each column `c_<name>`, and row 2 has only NULLs."""
    columns = ", ".join(f"c_{name} {declared}" for name, (declared, _, _) in types.items())
    values = ", ".join(literal for _, literal, _ in types.values())
    sql.query(server, f"CREATE TABLE {table} (id INT, {columns})")
    sql.query(server, f"INSERT INTO {table} VALUES (1, {values})")
    sql.query(server, f"INSERT INTO {table} (id) VALUES (2)")


def typed_rows(types):
    """What `create_typed_table` makes."""
    return [
        {"id": 1} | {f"c_{name}": value for name, (_, _, value) in types.items()},
        {"id": 2} | {f"c_{name}": None for name in types},
    ]


def numbered(numbers):
    return [json.dumps({"n": n}) for n in numbers]


def user_columns(row):
    return {name: value for name, value in row.items() if not name.startswith("__")}


def leaves(row):
    """The values of a row's columns and of the fields in them."""
    return [
        leaf
        for value in row.values()
        for leaf in (leaves(value) if isinstance(value, dict) else [value])
    ]
