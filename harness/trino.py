"""A Trino server of one node on loopback, with Weir's REST catalog as `weir`."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

from harness.java import QUICK_START, TIMEOUT_S, Daemon, write_properties
from harness.server import Server

type Rows = list[tuple[Any, ...]]
type Query = Callable[[str], Rows]

# The environment of tests/engines.yml, which brings the Java that its Trino needs.
ENVIRONMENT = os.environ.get("WEIR_ENGINES")


@contextmanager
def session(server: Server, scratch: Path) -> Iterator[Query]:
    """Set up as the manual says. Gives a function that runs a query."""
    assert ENVIRONMENT is not None
    home = Path(ENVIRONMENT, "opt/trino-server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"

    for directory in ("catalog", "plugin"):
        (scratch / directory).mkdir()
    (scratch / "plugin/iceberg").symlink_to(home / "plugin/iceberg")
    catalog = {
        "connector.name": "iceberg",
        "iceberg.catalog.type": "rest",
        "iceberg.rest-catalog.uri": server.http_url,
    }
    write_properties(scratch / "catalog/weir.properties", catalog)
    settings = {
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": url,
        "catalog.config-dir": scratch / "catalog",
        "plugin.dir": scratch / "plugin",
        "web-ui.enabled": "false",
    }
    command = [
        *(f"{ENVIRONMENT}/bin/java", *QUICK_START, "-Xmx1g", "-Djdk.attach.allowAttachSelf=true"),
        f"-Dconfig={write_properties(scratch / 'config.properties', settings)}",
        *(f"-Djava.io.tmpdir={scratch}", "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"),
    ]
    with Daemon(command, scratch / "trino.log") as trino:
        trino.wait_until(lambda: "SERVER STARTED" in trino.log(), "Trino to start")

        # The node announces itself some time after it has started.
        yield lambda query: trino.wait_until(lambda: _run(url, query), "a node to run it")[0]


def _run(url: str, query: str) -> tuple[Rows] | None:
    """None while there is no node."""
    headers = {"X-Trino-User": "weir", "X-Trino-Catalog": "weir", "X-Trino-Schema": "main"}
    page = requests.post(f"{url}/v1/statement", query.encode(), headers=headers, timeout=TIMEOUT_S)
    rows: Rows = []
    while True:
        result = page.json()
        if "error" in result:
            if result["error"]["errorName"] == "NO_NODES_AVAILABLE":
                return None
            raise RuntimeError(f"{query}: {result['error']['message']}")
        rows += map(tuple, result.get("data", []))
        if "nextUri" not in result:
            return (rows,)
        page = requests.get(result["nextUri"], headers=headers, timeout=TIMEOUT_S)
