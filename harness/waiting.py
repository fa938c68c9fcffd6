"""Waits on a condition, so that no test has to guess how long to sleep."""

import time
from collections.abc import Callable


def wait_until[T](condition: Callable[[], T | None], what: str, timeout_s: float = 60) -> T:
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + timeout_s
    pause_s = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s} s for {what}")
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, 0.1)
    return value
