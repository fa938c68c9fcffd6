"""Seeded queries of any shape.

Every relation has the columns k BIGINT, g VARCHAR, v BIGINT and w DOUBLE, so any operator can take
any other's result. Each query has one right answer: orders are total, and sums of w are exact.
"""

import random
from collections.abc import Callable, Sequence

from harness.random_changes import ODD_DOUBLES, RandomTable, numbers, strings

_VALUES = {
    "k": numbers(4),
    "g": strings("a", "b", "a long string that is not inlined"),
    "v": numbers(6),
    "w": ["0.0", "0.5", "1.5", "-2.25", "4.0", "NULL", *ODD_DOUBLES],
}
_COLUMNS = "g VARCHAR, v BIGINT, w DOUBLE"

DEFINITIONS = [
    f"CREATE TABLE bag (k BIGINT, {_COLUMNS})",
    f"CREATE TABLE other (k BIGINT, {_COLUMNS})",
    f"CREATE TABLE keyed (k BIGINT PRIMARY KEY, {_COLUMNS})",
]
TABLES = [
    RandomTable("bag", _VALUES),
    RandomTable("other", _VALUES),
    RandomTable("keyed", _VALUES | {"k": numbers(6, null=False)}, key="k"),
]


def asof_join(left: str, right: str, kind: str, comparison: str) -> tuple[str, str]:
    """The query, and what it means in SQL without ASOF."""
    condition = f"a.g = b.g AND a.v {comparison} b.v"
    join = f"{kind} JOIN {right} b ON {condition}"
    if kind in ("SEMI", "ANTI"):
        return f"SELECT a.* FROM {left} a ASOF {join}", f"SELECT a.* FROM {left} a {join}"

    nearest = f"SELECT {'min' if '<' in comparison else 'max'}(b.v) FROM {right} b"
    padded = f"SELECT a.k, a.g, ({nearest} WHERE {condition}) AS v, a.w FROM {left} a"
    matched = f"FROM ({padded}) WHERE v IS NOT NULL"
    rows = padded if kind in ("LEFT", "FULL") else matched
    if kind in ("RIGHT", "FULL"):
        rest = f"SELECT g, v FROM {right} b EXCEPT ALL SELECT DISTINCT g, v {matched}"
        rows += f" UNION ALL SELECT NULL, NULL, v, NULL FROM ({rest})"
    return f"SELECT a.k, a.g, b.v, a.w FROM {left} a ASOF {join}", rows


def draw_query(chance: random.Random, sources: Sequence[str], operators: int) -> tuple[str, str]:
    """A query, and the same for DuckDB, whose own ASOF join sometimes matches a NULL."""
    start = chance.getstate()
    query = QueryGenerator(chance, sources, uses_asof=True).query(operators)
    chance.setstate(start)
    return query, QueryGenerator(chance, sources, uses_asof=False).query(operators)


class QueryGenerator:
    def __init__(self, chance: random.Random, sources: Sequence[str], *, uses_asof: bool) -> None:
        self._chance = chance
        self._sources = sources
        self._uses_asof = uses_asof

    def query(self, operators: int) -> str:
        if operators == 0:
            return f"SELECT * FROM {self._pick(*self._sources)}"
        unary: list[Callable[[str], str]] = [
            *(self._filter, self._project, self._unnest, self._distinct, self._top, self._shared),
            *(self._aggregate, self._aggregate, self._window, self._qualify),
        ]
        binary = [self._join, self._join, self._semi_join, self._subquery, self._set, self._asof]
        if self._chance.random() < 0.55:
            return self._pick(*unary)(self._relation(operators - 1))
        left = self._chance.randrange(operators)
        return self._pick(*binary)(self._relation(left), self._relation(operators - 1 - left))

    def _relation(self, operators: int) -> str:
        return f"({self.query(operators)})" if operators else self._pick(*self._sources)

    def _pick[T](self, *choices: T) -> T:
        return self._chance.choice(choices)

    def _filter(self, rows: str) -> str:
        test = self._pick("v > 1", "k IS NULL OR v < 4", "g <> 'a'", "w > 0", "k IN (0, 2, NULL)")
        return f"SELECT * FROM {rows} WHERE {test}"

    def _project(self, rows: str) -> str:
        k = self._pick("k", "v % 3", "coalesce(k, 0)", "nullif(k, v)")
        g = self._pick("g", "upper(g)", "CASE WHEN v > 2 THEN g END", "k::VARCHAR")
        return f"SELECT {k} AS k, {g} AS g, {self._pick('v', 'k')} AS v, -w AS w FROM {rows} t"

    def _unnest(self, rows: str) -> str:
        return f"SELECT k, g, unnest({self._pick('[v, k]', 'range(v % 3)')}) AS v, w FROM {rows} t"

    def _distinct(self, rows: str) -> str:
        if self._chance.random() < 0.3:
            return f"SELECT DISTINCT ON (k) * FROM {rows} ORDER BY k, v DESC, g, w"
        return f"SELECT DISTINCT k, g, v % 2 AS v, w FROM {rows} t"

    def _top(self, rows: str) -> str:
        limit = self._pick("LIMIT 1", "LIMIT 3", "LIMIT 4 OFFSET 2")
        return f"SELECT * FROM {rows} ORDER BY {self._order()} {limit}"

    def _order(self) -> str:
        columns = self._chance.sample(["k", "g", "v", "w"], 4)
        return ", ".join(f"{c} {self._pick('ASC', 'DESC', 'DESC NULLS FIRST')}" for c in columns)

    def _shared(self, rows: str) -> str:
        hint = self._pick("", "MATERIALIZED")
        return f"WITH c AS {hint} (FROM {rows}) {self._pick(self._join, self._set)('c', 'c')}"

    def _aggregate(self, rows: str) -> str:
        v = self._pick(
            *("count(*)", "count(t.v)", "sum(t.v)", "min(t.v)", "max(t.v)", "count(DISTINCT t.v)"),
            *("sum(DISTINCT t.v)", "count(*) FILTER (t.v > 2)", "quantile_disc(t.v, 0.5)"),
            *("bool_or(t.v > 3)", "bit_xor(t.v)", "list(t.v ORDER BY t.v DESC)[2]"),
        )
        w = self._pick("sum(t.w)", "min(t.w)", "max(t.w)", "floor(avg(t.v) + 0.001)", "median(t.v)")
        any_g = self._pick("min(t.g)", "max(t.g)", "string_agg(t.g[1], '' ORDER BY t.g[1])")
        k, g, groups = self._pick(
            ("t.k", "t.g", "GROUP BY t.k, t.g"),
            ("t.k", any_g, "GROUP BY t.k"),
            ("t.k", any_g, "GROUP BY t.k HAVING count(*) > 1"),
            ("max(t.k)", "t.g", "GROUP BY t.g"),
            ("min(t.k)", any_g, "GROUP BY t.w"),
            ("count(t.k)", any_g, ""),
            ("t.k", "t.g", "GROUP BY ROLLUP (t.k, t.g)"),
            ("t.k", "t.g", "GROUP BY GROUPING SETS ((t.k), (t.g))"),
        )
        return f"SELECT {k} AS k, {g} AS g, ({v})::BIGINT AS v, {w} AS w FROM {rows} t {groups}"

    def _window(self, rows: str) -> str:
        within = self._pick("", "PARTITION BY t.k", "PARTITION BY t.g", "PARTITION BY t.k, t.w")
        total = "ORDER BY t.v, t.k, t.g, t.w"
        call = self._pick(
            f"count(*) OVER ({within})",
            f"rank() OVER ({within} ORDER BY t.v)",
            f"dense_rank() OVER ({within} ORDER BY t.w DESC)",
            f"sum(t.v) OVER ({within} ORDER BY t.v)",
            f"lag(t.v) OVER ({within} {total})",
            f"max(t.v) OVER ({within} {total} ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)",
        )
        return f"SELECT k, g, ({call})::BIGINT AS v, w FROM {rows} t"

    def _qualify(self, rows: str) -> str:
        within = self._pick("k", "g", "k, g")
        call = self._pick("row_number()", "rank()")
        test = self._pick("= 1", "<= 2")
        order = self._order()
        return f"FROM {rows} QUALIFY {call} OVER (PARTITION BY {within} ORDER BY {order}) {test}"

    def _condition(self) -> str:
        return self._pick(
            *("a.k = b.k", "a.k = b.k", "a.v = b.k", "a.w = b.w", "a.k = b.k AND a.g = b.g"),
            *("a.k IS NOT DISTINCT FROM b.k", "a.k = b.k AND a.v < b.v", "a.v > b.v + 2"),
            *("a.k = b.v AND b.g <> 'b'", "a.k = b.k AND a.v + b.v > 3"),
        )

    def _join(self, left: str, right: str) -> str:
        kind = self._pick("INNER", "INNER", "LEFT", "RIGHT", "FULL")
        k = self._pick("a.k", "b.k", "coalesce(a.k, b.k)")
        g, v, w = (f"{self._pick('a', 'b')}.{column}" for column in "gvw")
        joined = f"{left} a {kind} JOIN {right} b ON {self._condition()}"
        return f"SELECT {k} AS k, {g}, {v}, {w} FROM {joined}"

    def _semi_join(self, left: str, right: str) -> str:
        kind = self._pick("SEMI", "ANTI")
        return f"SELECT a.* FROM {left} a {kind} JOIN {right} b ON {self._condition()}"

    def _asof(self, left: str, right: str) -> str:
        kind = self._pick("", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
        query, spelled_out = asof_join(left, right, kind, self._pick(">=", ">", "<="))
        return query if self._uses_asof else spelled_out

    def _subquery(self, left: str, right: str) -> str:
        correlated = f"{right} b WHERE {self._condition()}"
        test = self._pick(
            f"EXISTS (FROM {correlated})",
            f"NOT EXISTS (FROM {correlated})",
            f"a.k IN (SELECT v FROM {right} b)",
            f"a.v NOT IN (SELECT k FROM {right} b)",
            f"a.v NOT IN (SELECT b.v FROM {correlated})",
            f"a.v > ANY (SELECT k FROM {right} b)",
            f"a.v >= (SELECT max(b.v) FROM {right} b)",
            f"a.v <= (SELECT count(*) FROM {correlated})",
        )
        if self._chance.random() < 0.3:
            return f"SELECT a.k, a.g, ({test})::BIGINT AS v, a.w FROM {left} a"
        return f"SELECT a.* FROM {left} a WHERE {test}"

    def _set(self, left: str, right: str) -> str:
        operation = f"{self._pick('UNION', 'EXCEPT', 'INTERSECT')} {self._pick('', 'ALL')}"
        columns = "k, g[1] AS g, v % 2 AS v, sign(w)::DOUBLE AS w"
        return f"SELECT {columns} FROM {left} t {operation} SELECT {columns} FROM {right} t"
