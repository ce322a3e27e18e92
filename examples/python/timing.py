"""What the examples share: their command line, and timing beside NumPy."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def read_size(description: str | None, default: int) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--size", type=int, default=default, help="default: %(default)s")
    return int(parser.parse_args().size)


def timed(run: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    result = np.asarray(run())
    return result, 1e3 * (time.perf_counter() - start)


def race(with_numpy: Callable[[], Any], with_tenweld: Callable[[], Any]) -> tuple[Any, Any]:
    """Prints the best of three times for each, and gives both results."""
    actual, first = timed(with_tenweld)
    tenweld_time = min(timed(with_tenweld)[1] for _ in range(3))
    numpy_runs = [timed(with_numpy) for _ in range(3)]
    numpy_time = min(milliseconds for _, milliseconds in numpy_runs)
    print(f"NumPy   {numpy_time:9.2f} ms")
    print(f"Tenweld {tenweld_time:9.2f} ms, {numpy_time / tenweld_time:.1f}x; first call {first:.0f} ms")
    return numpy_runs[0][0], actual
