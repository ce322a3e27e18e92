"""What the Python package costs: the time of a call and of the import, and memory over many calls."""

import resource
import subprocess
import sys
import timeit

import numpy as np

import tenweld as tw

IMPORT = "import numpy, time; t = time.perf_counter(); import tenweld; print(time.perf_counter() - t)"


def microseconds(statement: str, **names: object) -> float:
    timer = timeit.Timer(statement, globals=names)
    timer.timeit(3)
    return 1e6 * min(timer.repeat(15, 5000)) / 5000


def peak_kibibytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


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

    before = peak_kibibytes()
    for _ in range(1_000_000):
        np.asarray(add(a, b))
    print(f"{'growth over a million calls':32} {peak_kibibytes() - before:6} KiB")


if __name__ == "__main__":
    main()
