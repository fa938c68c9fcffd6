"""Starts a real Weir server and drives it with stock clients, for tests and benchmarks."""

from harness.server import Server, run_weir, spawn_weir, weir_binary
from harness.waiting import wait_until

__all__ = ["Server", "run_weir", "spawn_weir", "wait_until", "weir_binary"]
