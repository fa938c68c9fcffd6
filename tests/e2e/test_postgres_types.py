"""Values in both directions and both formats."""

import ipaddress
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest
from psycopg import errors
from psycopg.types.json import Json, Jsonb

from harness import sql

# An expression, and the OID, text and binary form that PostgreSQL gives for it in Kolkata's zone.
ENCODINGS = [
    ("true", 16, "t", "01"),
    ("(-2)::INT2", 21, "-2", "fffe"),
    ("2147483647", 23, "2147483647", "7fffffff"),
    ("(-9223372036854775807)::INT8", 20, "-9223372036854775807", "8000000000000001"),
    ("1234567::FLOAT4", 700, "1.234567e+06", "4996b438"),
    ("0.0001::FLOAT8", 701, "0.0001", "3f1a36e2eb1c432d"),
    ("1e15::FLOAT8", 701, "1e+15", "430c6bf526340000"),
    ("'-1.5e-7'::FLOAT8", 701, "-1.5e-07", "be8421f5f40d8376"),
    ("'NaN'::FLOAT8", 701, "NaN", "7ff8000000000000"),
    ("'-Infinity'::FLOAT4", 700, "-Infinity", "ff800000"),
    ("0::DECIMAL(4,2)", 1700, "0.00", "0000000000000002"),
    ("(-0.00012)::DECIMAL(9,7)", 1700, "-0.0001200", "0002ffff40000007000107d0"),
    ("100000000::DECIMAL(12,1)", 1700, "100000000.0", "00010002000000010001"),
    (
        "'1234567890123456789.5'::DECIMAL(38,4)",
        1700,
        "1234567890123456789.5000",
        "0006000400000004007b11d722c509291a851388",
    ),
    ("DATE '1999-12-31'", 1082, "1999-12-31", "ffffffff"),
    ("DATE '0001-01-01' - 1", 1082, "0001-12-31 BC", "fff4dbf8"),
    ("DATE '12345-06-07'", 1082, "12345-06-07", "0039a81f"),
    ("'-infinity'::DATE", 1082, "-infinity", "80000000"),
    ("TIME '24:00:00'", 1083, "24:00:00", "000000141dd76000"),
    ("TIME '01:02:03.45'", 1083, "01:02:03.45", "00000000ddef5690"),
    (
        "TIMESTAMP '1969-12-31 23:59:59.999999'",
        1114,
        "1969-12-31 23:59:59.999999",
        "fffca2fec4c81fff",
    ),
    ("'infinity'::TIMESTAMP", 1114, "infinity", "7fffffffffffffff"),
    ("TIMESTAMPTZ '2024-06-01 00:00:00+00'", 1184, "2024-06-01 05:30:00+05:30", "0002bcc78cca4000"),
    (
        "TIMESTAMPTZ '0001-01-01 00:00:00+15'",
        1184,
        "0001-12-31 14:53:28+05:53:28 BC",
        "ff1fe2f332f5c400",
    ),
    ("'-infinity'::TIMESTAMPTZ", 1184, "-infinity", "8000000000000000"),
    ("INTERVAL '0 seconds'", 1186, "00:00:00", "00000000000000000000000000000000"),
    (
        "INTERVAL '14 months 1 day 100 hours'",
        1186,
        "1 year 2 mons 1 day 100:00:00",
        "00000053d1ac1000000000010000000e",
    ),
    (
        "INTERVAL '-13 months 3 days -0.5 seconds'",
        1186,
        "-1 years -1 mons +3 days -00:00:00.5",
        "fffffffffff85ee000000003fffffff3",
    ),
    ("INTERVAL '-1 day 1 hour'", 1186, "-1 days +01:00:00", "00000000d693a400ffffffff00000000"),
    ("'é 日'::TEXT", 25, "é 日", "c3a920e697a5"),
    ("'{\"a\": 1}'::JSON", 114, '{"a": 1}', "7b2261223a20317d"),
    (
        "'f0000000-0000-4000-8000-0123456789ab'::UUID",
        2950,
        "f0000000-0000-4000-8000-0123456789ab",
        "f00000000000400080000123456789ab",
    ),
    ("'\\x00'::BYTEA", 17, "\\x00", "00"),
    ("ARRAY[]::INT[]", 1007, "{}", "000000000000000000000017"),
    (
        "ARRAY[1, NULL]::INT2[]",
        1005,
        "{1,NULL}",
        "0000000100000001000000150000000200000001000000020001ffffffff",
    ),
    (
        "ARRAY['', 'null', 'a b', '\"\\', 'c']",
        1009,
        '{"","null","a b","\\"\\\\",c}',
        "000000010000000000000019000000050000000100000000000000046e756c6c0000000361206200000002225c0000000163",
    ),
    (
        "ARRAY['\\x00'::BYTEA]",
        1001,
        '{"\\\\x00"}',
        "00000001000000000000001100000001000000010000000100",
    ),
    (
        "ARRAY[1.50, -20.25]",
        1231,
        "{1.50,-20.25}",
        "0000000100000000000006a400000002000000010000000c0002000000000002000113880000000c0002000040000002001409c4",
    ),
    (
        "ARRAY[TIMESTAMP '2000-01-01 00:00:00']",
        1115,
        '{"2000-01-01 00:00:00"}',
        "00000001000000000000045a0000000100000001000000080000000000000000",
    ),
]

VALUES = [
    True,
    -32768,
    2**31 - 1,
    -(2**63),
    10**30,
    0.1,
    float("-inf"),
    Decimal("-0.000000001200"),
    Decimal("1.5E+10"),
    Decimal("9" * 38),
    "",
    "NULL",
    ' it\'s "a\\b", [c] {d}\n日本 ',
    b"\x00\xff\\x'\"",
    UUID("80000000-0000-4000-8000-0123456789ab"),
    date(1, 1, 1),
    time(23, 59, 59, 999999),
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(2024, 2, 29, 12, tzinfo=timezone(timedelta(hours=-3, minutes=-30))),
    timedelta(days=-1, microseconds=1),
]


@pytest.fixture
def connection(shared_server):
    with sql.connect(shared_server) as connected:
        yield connected


@pytest.mark.parametrize(("expression", "oid", "text", "binary"), ENCODINGS)
def test_results_are_encoded_as_postgres_does(connection, expression, oid, text, binary):
    connection.execute("SET TimeZone = 'Asia/Kolkata'")
    as_text = connection.execute(f"SELECT {expression}").pgresult
    as_binary = connection.execute(f"SELECT {expression}", binary=True).pgresult
    assert as_text.ftype(0) == oid
    assert as_text.get_value(0, 0).decode() == text
    assert as_binary.get_value(0, 0).hex() == binary


@pytest.mark.parametrize("form", [0, 1], ids=["text", "binary"])
@pytest.mark.parametrize(("expression", "oid", "text", "binary"), ENCODINGS)
def test_what_postgres_encodes_is_read_back(connection, expression, oid, text, binary, form):
    connection.execute("SET TimeZone = 'Asia/Kolkata'")
    value = bytes.fromhex(binary) if form else text.encode()
    result = connection.pgconn.exec_params(b"SELECT $1", [value], [oid], [form])
    assert result.error_message == b""
    assert (result.ftype(0), result.get_value(0, 0).decode()) == (oid, text)


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
@pytest.mark.parametrize("value", VALUES, ids=ascii)
def test_python_values_come_back(connection, value, placeholder):
    # psycopg gives a list of str no type when it sends text.
    cast = "::VARCHAR[]" if isinstance(value, str) else ""
    for binary in (False, True):
        cursor = connection.execute(
            f"SELECT {placeholder}, {placeholder}{cast}", [value, [value, None]], binary=binary
        )
        assert cursor.fetchall() == [(value, [value, None])]


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_json_parameters(connection, placeholder):
    document = {"a": [1, None, "é"]}
    for wrap in (Json, Jsonb):
        cursor = connection.execute(f"SELECT {placeholder}", [wrap(document)])
        assert cursor.fetchall() == [(document,)]


@pytest.mark.parametrize("values", [[1, 3], ["1", "3"]])
def test_a_list_parameter_serves_any(connection, values):
    column = "i::VARCHAR" if isinstance(values[0], str) else "i"
    cursor = connection.execute(f"FROM range(5) t(i) WHERE {column} = ANY(%s) ORDER BY i", [values])
    assert cursor.fetchall() == [(1,), (3,)]


def test_a_parameter_without_a_type_takes_that_of_its_place(connection, name):
    connection.execute(f"CREATE TABLE {name} (t TIMESTAMPTZ, b BLOB, l INT[], s VARCHAR)")
    connection.execute(
        f"INSERT INTO {name} VALUES (%s, %s, %s, %t)",
        ["2024-01-01 01:00:00+01", "\\x00ff", "{1,NULL}", ipaddress.ip_address("127.0.0.1")],
    )
    assert connection.execute(f"SELECT * FROM {name}").fetchall() == [
        (datetime(2024, 1, 1, tzinfo=UTC), b"\x00\xff", [1, None], "127.0.0.1")
    ]


@pytest.mark.parametrize(
    "cast", ["INT", "DATE", "TIMESTAMPTZ", "TIMESTAMPTZ[]", "INTERVAL", "UUID"]
)
def test_a_parameter_that_cannot_be_read_is_an_error_and_never_null(connection, cast):
    with pytest.raises(errors.DataError):
        connection.execute(f"SELECT %s::{cast}", ["{nonsense}"])


@pytest.mark.parametrize("binary", [False, True])
def test_types_that_postgres_lacks_take_the_nearest(connection, binary):
    cursor = connection.execute(
        """SELECT (-128)::TINYINT, 65535::USMALLINT, 4294967295::UINTEGER,
                  18446744073709551615::UBIGINT,
                  '-170141183460469231731687303715884105727'::HUGEINT,
                  'b'::ENUM('a', 'b'), TIMESTAMP_NS '2024-01-01 00:00:00.000001',
                  {'a': [1]}, [[1], []], NULL::INT, 1.5::DECIMAL(12, 2)""",
        binary=binary,
    )
    moment = datetime(2024, 1, 1, microsecond=1)
    integers = (-128, 2**16 - 1, 2**32 - 1, 2**64 - 1, 1 - 2**127)
    assert cursor.fetchall() == [(*integers, "b", moment, {"a": [1]}, [[1], []], None, 1.5)]
    assert (cursor.description[-1].precision, cursor.description[-1].scale) == (12, 2)
