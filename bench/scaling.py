"""Prints what run-time sizes cost, and what a second thread gains."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import tenweld as tw

Shapes = Callable[[int], list[tuple[int, ...]]]
# A function, its arguments' shapes for a size, and the size that is timed.
CASES: dict[str, tuple[Callable[..., Any], Shapes, int]] = {
    "silu_times": (lambda a, b: tw.nn.silu(a) * b, lambda n: [(n, 2048)] * 2, 512),
    "softmax, rows": (tw.nn.softmax, lambda n: [(n, 1024)], 1024),
    "softmax, columns": (tw.nn.softmax, lambda n: [(1024, n)], 1024),
    "column sums": (lambda x: tw.sum(x, axis=0), lambda n: [(n, 1000)], 1000),
    "matmul, rows": (tw.matmul, lambda n: [(n, 512), (512, 512)], 512),
    "matmul, all sizes": (tw.matmul, lambda n: [(n, n)] * 2, 1024),
    "attention": (partial(tw.nn.attention, causal=True), lambda n: [(1, 12, n, 64)] * 3, 512),
    "convolution": (partial(tw.nn.conv2d, padding=1), lambda n: [(1, 64, n, n), (64, 64, 3, 3)], 56),
    "k_means": (
        lambda x, centres: tw.argmin(tw.sum((x[:, None] - centres) ** 2, axis=-1), axis=1),
        lambda n: [(n, 16), (64, 16)],
        65536,
    ),
}


def arrays(shapes: list[tuple[int, ...]]) -> list[Any]:
    values = [tw.random.uniform(shape) * 8 for shape in shapes]
    tw.eval(values)
    return values


def race(*calls: tuple[Callable[[], Any], int]) -> list[float]:
    """The usual seconds of each call on its number of threads. They take turns, to share any noise."""
    turns: list[list[float]] = [[] for _ in calls]
    for _ in range(20):
        for seconds, (call, threads) in zip(turns, calls, strict=True):
            tw.set_threads(threads)
            # Long enough for a worker to wake, and for the data to reach its cache.
            best, deadline = float("inf"), time.perf_counter() + 0.04
            while (start := time.perf_counter()) < deadline:
                call()
                best = min(best, time.perf_counter() - start)
            seconds.append(best)
    return [statistics.median(seconds) for seconds in turns]


def compare(function: Callable[..., Any], shapes: Shapes, size: int) -> tuple[float, float]:
    given = arrays(shapes(size))
    fixed, general = tw.jit(function), tw.jit(function)
    fixed(*given)
    tw.clear_caches()
    for other in (size + 1, size + 3, size + 7, size - 5):  # a size that changes becomes an argument
        general(*arrays(shapes(other)))
    one, two, symbolic = race(
        (partial(fixed, *given), 1), (partial(fixed, *given), 2), (partial(general, *given), 2)
    )
    tw.clear_caches()
    return symbolic / two, one / two


def main() -> None:
    print("| Program | Time with run-time sizes | Speed on two threads |\n|---|--:|--:|")
    costs = []
    for name, case in CASES.items():
        cost, gain = compare(*case)
        costs.append(cost)
        print(f"| {name} | {cost:.2f} | {gain:.2f} |")
    print(f"\nRun-time sizes take {statistics.geometric_mean(costs):.2f} of the time, by geometric mean.")


if __name__ == "__main__":
    main()
