"""What the Python package costs: the time of a call and of the import, and memory over many calls."""

import resource
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import tenweld as tw

IMPORT = "import numpy, time; t = time.perf_counter(); import tenweld; print(time.perf_counter() - t)"


def microseconds(statement: str, **names: object) -> float:
    timer = timeit.Timer(statement, globals=names)
    timer.timeit(3)
    return 1e6 * min(timer.repeat(15, 5000)) / 5000


def peak_kibibytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def against_kernels(function: Callable[..., Any], *shapes: tuple[int, ...]) -> float:
    """A call from Python over the time in its kernels, which C++ can't beat. They take turns."""
    arrays = [np.random.default_rng(0).random(shape, np.float32) for shape in shapes]
    compiled = tw.jit(function)
    ratios = []
    for _ in range(300):
        start = time.perf_counter()
        compiled(*arrays)
        ratios.append((time.perf_counter() - start) / sum(compiled.profile(*arrays)))
    return statistics.median(ratios)


def main() -> None:
    a, b = np.ones(16, np.float32), np.ones(16, np.float32)
    add = tw.jit(lambda a, b: a + b)
    names = {"np": np, "add": add, "a": a, "b": b, "x": tw.asarray(a), "y": tw.asarray(b)}
    for label, statement in [
        ("NumPy's own add, 16 elements", "a + b"),
        ("jitted add of NumPy arrays", "add(a, b)"),
        ("jitted add of Tenweld arrays", "add(x, y)"),
        ("np.asarray of a result", "np.asarray(x)"),
    ]:
        print(f"{label:32} {microseconds(statement, **names):6.2f} us")

    seconds = min(float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5))
    print(f"{'import, after NumPy':32} {1e3 * seconds:6.1f} ms")

    large = {
        "silu(a) * b": against_kernels(lambda a, b: tw.nn.silu(a) * b, (512, 2048), (512, 2048)),
        "softmax": against_kernels(tw.nn.softmax, (1024, 1024)),
        "matmul": against_kernels(tw.matmul, (1024, 1024), (1024, 1024)),
    }
    for label, ratio in large.items():
        print(f"{label + ', over its kernels':32} {ratio:6.3f}")

    before = peak_kibibytes()
    for _ in range(1_000_000):
        np.asarray(add(a, b))
    print(f"{'growth over a million calls':32} {peak_kibibytes() - before:6} KiB")


if __name__ == "__main__":
    main()
