"""Seeded queries over tables and over each other, under seeded changes, against plain DuckDB."""

import random
import shutil

import pytest

from harness.random_changes import change_some
from harness.random_queries import DEFINITIONS, TABLES, asof_join, draw_query

WAYS = ["INDEXED", "SCANNED", "PARTITION", "FULL", "INCREMENTAL", ""]


def create_views(twin, chance, count):
    for definition in DEFINITIONS:
        twin.both(definition)
    for table in TABLES:
        table.insert(twin, chance, 5)
    tables, views = [table.name for table in TABLES], []
    for number in range(count):
        # Only small results feed others, or joins of joins would grow without bound.
        small = [view for view in views if len(twin.expected(f"FROM {view}")) < 12]
        query, for_oracle = draw_query(chance, tables + small[:2], chance.randint(1, 4))
        twin.materialize(f"v{number}", query, for_oracle=for_oracle)
        views.append(f"v{number}")
    return views


def refresh_and_check(twin, views, how):
    for view in reversed(views):
        twin.refresh(view, how)
        twin.check(view)


def agree(twin, seed):
    chance = random.Random(seed)
    views = create_views(twin, chance, 3)
    for how in WAYS + chance.sample(WAYS, len(WAYS)):
        for _ in range(2):
            change_some(twin, TABLES, chance)
            refresh_and_check(twin, views, how)


@pytest.mark.parametrize("seed", range(3))
def test_each_strategy_agrees(twin, seed):
    agree(twin, seed)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3, 200))
def test_more_seeds(twin, seed):
    agree(twin, seed)


@pytest.mark.parametrize("kind", ["", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
def test_each_kind_of_asof_join(twin, kind):
    for definition in DEFINITIONS:
        twin.both(definition)
    chance, bags = random.Random(kind), TABLES[:2]
    for table in bags:
        table.insert(twin, chance, 12)
    query, for_oracle = asof_join("bag", "other", kind, ">")
    twin.materialize("m", query, for_oracle=for_oracle)
    for how in WAYS * 2:
        change_some(twin, bags, chance)
        refresh_and_check(twin, ["m"], how)


def interrupt(twin, how):
    server = twin.server
    server.stop() if how == "stop" else server.kill()
    if how == "lose state":
        shutil.rmtree(server.data / "state")
    server.start()
    twin.reconnect()


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 10))]
)
def test_through_restarts(lone_twin, seed):
    twin, chance = lone_twin, random.Random(1000 + seed)
    views = create_views(twin, chance, 8)

    # These refresh by themselves, so that a kill finds some of them halfway.
    for view in views[::2]:
        twin.weir(f"ALTER MATERIALIZED TABLE {view} SET FRESHNESS = INTERVAL '10' MILLISECOND")
    for interruption in chance.sample(["stop", "kill", "lose state"] * 2, 6):
        for _ in range(2):
            change_some(twin, TABLES, chance)
            refresh_and_check(twin, views, "INDEXED")
        if chance.random() < 0.5:
            twin.weir("ALTER TABLE bag FLUSH")
        change_some(twin, TABLES, chance)
        interrupt(twin, interruption)
        change_some(twin, TABLES, chance)
        refresh_and_check(twin, views, chance.choice(WAYS))
