"""Materialized tables over the two inputs, a dashboard's queries, and an engine's loads."""

import json
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

from bench.soak.victim import Broken, Victim, require_same
from harness import sql
from harness.metrics import Scrape

VIEWS = {
    "sessions": """
        SELECT session, count(*) AS events, sum(amount) AS spent, max(url) AS last_url
        FROM events {at} GROUP BY session""",
    "regions": """
        SELECT region, count(*) AS events, sum(amount) AS spent, max(balance) AS richest
        FROM events e {at} JOIN accounts a {at} ON e.account = a.id GROUP BY region""",
}
TABLES = ("events", "accounts", *VIEWS)
ALARMS = ("weir_trouble", "weir_view_fail", "weir_optimizer_fail")


class Readers:
    def __init__(self, victim: Victim) -> None:
        self._victim = victim
        self._dashboard, self._dashboard_life = sql.connect(victim.server), victim.kills
        self._queries = 0
        for name, query in VIEWS.items():
            victim.query(
                f"CREATE MATERIALIZED TABLE {name} WITH (history_retention = '2 minutes') "
                f"FRESHNESS = INTERVAL '1' SECOND AS {query.format(at='')}"
            )

    def query(self) -> None:
        """On one session for each life of the server, and never with the same text twice."""
        self._queries += 1
        texts = (
            f"SELECT * FROM regions WHERE spent > {self._queries} ORDER BY spent DESC",
            f"SELECT account, sum(amount) FROM events WHERE n > {self._queries} "
            "GROUP BY account ORDER BY 2 DESC LIMIT 10",
            f"SELECT * FROM sessions WHERE spent > {self._queries} ORDER BY session DESC LIMIT 10",
            f"SELECT name, row_count + {self._queries} FROM sys.tables",
        )

        def ask() -> None:
            if (life := self._victim.kills) != self._dashboard_life:
                self._dashboard.close()
                self._dashboard, self._dashboard_life = sql.connect(self._victim.server), life
            self._dashboard.execute(texts[self._queries % len(texts)].encode()).fetchall()

        self._victim.persist(ask)

    def load(self) -> None:
        """Each load commits a snapshot, so all tables soon have as many as are kept."""
        [(written,)] = self._victim.query("SELECT coalesce(max(__version), 0) FROM accounts")
        answers = {name: self._get(f"/v1/namespaces/main/tables/{name}") for name in TABLES}
        snapshots = json.loads(answers["accounts"])["metadata"].get("snapshots", [])
        covered = max((int(each["summary"]["weir.version"]) for each in snapshots), default=0)
        if covered < written:
            raise Broken(f"a load of accounts gave version {covered}, after SQL saw {written}")

    def monitor(self) -> None:
        for family in Scrape(self._get("/metrics").decode()).families:
            for sample in family.samples:
                if sample.name.startswith(ALARMS) and sample.value != 0:
                    raise Broken(f"the metrics say {sample.name}{sample.labels} {sample.value}")

    def audit(self) -> None:
        """Each view's last refresh equals a plain query of its inputs at the version it read."""
        for name, query in VIEWS.items():
            read, committed = self._victim.persist(partial(self._refresh, name))
            require_same(
                f"{name} at version {read}",
                self._victim.query(f"FROM {name} AT (VERSION => {committed})"),
                self._victim.query(query.format(at=f"AT (VERSION => {read})")),
            )

    def _refresh(self, name: str) -> sql.Row:
        with sql.connect(self._victim.server) as connection:
            connection.execute(f"REFRESH MATERIALIZED TABLE {name}".encode())
            [versions] = connection.execute(
                "SELECT version, committed_version FROM sys.refreshes "
                "WHERE name = %s AND status = 'done' ORDER BY id DESC LIMIT 1",
                [name],
            )
            return versions

    def _get(self, path: str) -> bytes:
        def get() -> bytes:
            with closing(HTTPConnection(*self._victim.server.address("http"))) as connection:
                connection.request("GET", path)
                response = connection.getresponse()
                body = response.read()
            if response.status != 200:
                raise Broken(f"{path} was answered with {response.status}: {body!r}")
            return body

        return self._victim.persist(get)
