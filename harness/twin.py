"""The same tables in Weir and in a plain DuckDB, which says what a materialized table must hold."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Self

from harness import sql
from harness.server import Server
from harness.sql import Row

TOLERANCE = 1e-9

# So that a table is refreshed only when a test says so.
ON_DEMAND = "FRESHNESS = INTERVAL '7' DAY"


def _hashable(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def _close(left: Any, right: Any) -> bool:
    if isinstance(left, tuple) and isinstance(right, tuple):
        return len(left) == len(right) and all(map(_close, left, right))
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return bool(left == right)


def unmatched(rows: Iterable[Row], others: Iterable[Row]) -> list[Row]:
    """The rows that are left when each of `others` has taken away one that equals it."""
    mine, theirs = Counter(map(_hashable, rows)), Counter(map(_hashable, others))
    left = list((mine - theirs).elements())
    for other in (theirs - mine).elements():
        if (near := next((row for row in left if _close(row, other)), None)) is not None:
            left.remove(near)
    return left


def require_between(found: Sequence[Row], least: Sequence[Row], most: Sequence[Row]) -> None:
    missing, extra = unmatched(least, found), unmatched(found, most)
    if missing or extra:
        raise AssertionError(
            f"{len(missing)} rows are missing and {len(extra)} are too many, of {len(found)}\n"
            f"missing: {missing[:10]}\ntoo many: {extra[:10]}"
        )


def require_same(found: Sequence[Row], expected: Sequence[Row]) -> None:
    require_between(found, expected, expected)


class Twin:
    """`script` is all that Weir was told, so a failure can be run again with `weir sql`."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.oracle = sql.local_duckdb()
        self.oracle.execute("SET threads = 1")
        self.script: list[str] = []
        self.connection = sql.connect(server)
        self.schema = "main"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if error is not None:
            error.add_note("Weir was told:\n" + ";\n".join(self.script)[-20_000:] + ";")
        self.close()

    def close(self) -> None:
        self.connection.close()
        self.oracle.close()

    def use_new_schema(self, name: str) -> None:
        self.schema = name
        self.both(f"CREATE SCHEMA {name}")
        self.both(f"USE {name}")

    def reconnect(self) -> None:
        self.connection.close()
        self.connection = sql.connect(self.server)
        self.script.append("-- The server started again.\nSELECT 1")
        self.weir(f"USE {self.schema}")

    def weir(self, text: str) -> list[Row]:
        self.script.append(text)
        return self.read(text)

    def read(self, text: str) -> list[Row]:
        cursor = self.connection.execute(text.encode())
        return cursor.fetchall() if cursor.description else []

    def expected(self, query: str) -> list[Row]:
        return self.oracle.execute(query).fetchall()

    def both(self, text: str) -> None:
        self.oracle.execute(text)
        self.weir(text)

    def materialize(self, name: str, query: str, options: str = "", for_oracle: str = "") -> None:
        """The oracle gets an ordinary view, so that later queries can name it."""
        self.oracle.execute(f"CREATE VIEW {name} AS {for_oracle or query}")
        self.weir(f"CREATE MATERIALIZED TABLE {name} {options} {ON_DEMAND} AS {query}")

    def refresh(self, name: str, how: str = "") -> None:
        self.weir(f"ALTER MATERIALIZED TABLE {name} REFRESH {how}".rstrip())

    def check(self, name: str) -> None:
        try:
            require_same(self.read(f"FROM {name}"), self.expected(f"FROM {name}"))
        except AssertionError as error:
            error.add_note(f"in the materialized table {name}")
            raise

    def last_refresh(self, name: str) -> dict[str, Any]:
        return self._row_about(name, "(FROM sys.refreshes ORDER BY id DESC)")

    def status(self, name: str) -> dict[str, Any]:
        return self._row_about(name, "sys.materialized_tables")

    def _row_about(self, name: str, report: str) -> dict[str, Any]:
        cursor = self.connection.execute(
            f"FROM {report} WHERE name = %s AND schema = %s", [name, self.schema]
        )
        columns = [column.name for column in cursor.description or ()]
        return dict(zip(columns, cursor.fetchall()[0], strict=True))
