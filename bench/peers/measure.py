"""Times one contender, in a process of its own, and prints a line of JSON for each workload."""

import argparse
import importlib
import json
import re
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import namespaces
import numpy as np
from contenders import CONTENDERS, Call
from workload import Data, Workload


def find_workloads(suite: str, only: str) -> list[Workload]:
    return [each for each in importlib.import_module(f"suites.{suite}").suite if re.search(only, each.name)]


def as_arrays(result: Any) -> list[Data]:
    return [np.asarray(each) for each in (result if isinstance(result, tuple | list) else [result])]


def expected_results(workload: Workload, data: list[Data]) -> list[Data]:
    if workload.random:
        return []
    widened = [each.astype("float64") if each.dtype.kind == "f" else each for each in data]
    return as_arrays(workload.function(namespaces.for_reference(), *widened))


def is_right(workload: Workload, results: list[Data], expected: list[Data]) -> bool:
    if workload.random:
        return bool(abs(results[0].mean()) < 0.01 and abs(results[0].std() - 1) < 0.01)
    for found, wanted in zip(results, expected, strict=True):
        tolerance = {"float32": 2e-4, "float64": 1e-9}.get(found.dtype.name, 0) * np.abs(wanted).max()
        # Rounding may tip a comparison or a tie here and there.
        if (
            found.shape != wanted.shape
            or np.mean(np.abs(found - wanted.astype("float64")) <= tolerance) < 0.9999
        ):
            return False
    return True


def median_seconds(call: Call, budget: float) -> float:
    def timed(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    repeats = max(1, int(2e-4 / min(timed(1), timed(1))))
    samples: list[float] = []
    end = time.perf_counter() + budget
    while len(samples) < 3 or time.perf_counter() < end:
        samples.append(timed(repeats))
    return statistics.median(samples)


def resident_bytes(field: str) -> int:
    line = next(each for each in Path("/proc/self/status").read_text().splitlines() if each.startswith(field))
    return int(line.split()[1]) * 1024


def measure(contender: str, workload: Workload, budget: float, check: bool) -> dict[str, Any]:
    data = workload.data()
    expected = expected_results(workload, data) if check else None
    time.sleep(0.3 * check)  # NumPy's BLAS threads spin for a while, and would take a core
    forms = []
    for call in CONTENDERS[contender](workload, data):
        Path("/proc/self/clear_refs").write_text("5")  # starts a new peak
        before, start = resident_bytes("VmRSS"), time.perf_counter()
        result = call()
        first_call = time.perf_counter() - start
        if expected is not None and not is_right(workload, as_arrays(result), expected):
            raise ValueError("the result is wrong")
        del result
        seconds = median_seconds(call, budget)
        forms.append(
            {"seconds": seconds, "first_call": first_call, "peak_bytes": resident_bytes("VmHWM") - before}
        )
    return {**forms[0], "seconds": min(each["seconds"] for each in forms)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contender", choices=CONTENDERS)
    parser.add_argument("suite")
    parser.add_argument("--only", default="", help="a pattern for the workloads' names")
    parser.add_argument("--seconds", type=float, default=0.3, help="how long to time each")
    parser.add_argument("--unchecked", action="store_true", help="skip the float64 reference")
    options = parser.parse_args()

    # What a library does once in a process belongs to no row.
    warm_up = Workload(
        "warm_up", lambda xp, x: xp.tanh(x) * 3, find_workloads("kernels", "add_16")[0].inputs[:1]
    )
    measure(options.contender, warm_up, 0, True)
    for workload in find_workloads(options.suite, options.only):
        try:
            figures = measure(options.contender, workload, options.seconds, not options.unchecked)
        except Exception as error:  # a peer may lack an operation
            figures = {"error": str(error).strip().splitlines()[0][:200]}
        print(json.dumps({"workload": workload.name, "contender": options.contender, **figures}))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
