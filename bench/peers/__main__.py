"""Runs the named comparisons, or all, and prints each figure beside its target."""

import argparse
import importlib
import os
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

from bench.figures import Figure, describe_machine
from bench.peers import chart
from bench.peers.plan import Plan, UnknownCase

# Each is a module with `compare(plan)`, imported when it runs, since some load a whole engine.
COMPARISONS = ("pipeline", "jobs", "steady", "nexmark", "upserts", "analytics", "idle")

MET, MISSED, FAILED = range(3)  # Exit statuses.


def run(name: str, plan: Plan) -> list[Figure]:
    module = importlib.import_module(f"bench.peers.{name}")
    print(f"\n{name}: {module.compare.__doc__}", flush=True)
    figures = []
    for figure in module.compare(plan):
        print(figure, flush=True)
        figures.append(figure)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
    parser.add_argument("names", nargs="*", choices=COMPARISONS)
    parser.add_argument("--runs", type=int, default=3, help="of which median and range are shown")
    parser.add_argument("--scale", type=float, default=1, help="of every input")
    parser.add_argument("--case", action="append", default=[], help="a job, query or data set")
    parser.add_argument("--weir-only", action="store_true", help="for profiling")
    parser.add_argument("--chart", type=Path, help="redraw these comparisons' bars in this SVG")
    parser.add_argument(
        "--directory", type=Path, default=Path("build"), help="on the disk that is to be measured"
    )
    arguments = parser.parse_args()
    if arguments.case and len(arguments.names) != 1:
        parser.error("--case needs the name of one comparison")
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1,localhost"
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

    print(describe_machine())
    status = MET
    for name in arguments.names or COMPARISONS:
        directory = tempfile.mkdtemp(prefix=f"peers-{name}-", dir=arguments.directory.resolve())
        cases, with_peers = frozenset(arguments.case), not arguments.weir_only
        try:
            figures = run(
                name, Plan(Path(directory), arguments.runs, arguments.scale, cases, with_peers)
            )
        except UnknownCase as error:
            shutil.rmtree(directory)
            parser.error(f"{name}: {error}")
        except Exception:  # The others are still worth their hours.
            print(f"{traceback.format_exc()}{name} FAILED. Its files are in {directory}.")
            status = FAILED
            continue
        shutil.rmtree(directory)
        if any(figure.missed for figure in figures):
            status = max(status, MISSED)
        if arguments.chart:
            chart.update(arguments.chart, name, figures, COMPARISONS)
    return status


if __name__ == "__main__":
    sys.exit(main())
