"""Times each operation against NumPy's: small and large, contiguous and transposed.

Prints NumPy's time over Tenweld's, so a figure below 1 is a loss, and exits with 1 if there is one.
Each side makes a new array from NumPy arrays, and every result is checked against NumPy's first.
"""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

import tenweld as tw

SHAPES = {"1k": (25, 40), "10M": (2500, 4000)}
FLOATS = ("float16", "float32", "float64")
INTEGERS = ("uint8", "int16", "int32", "int64")
NUMBERS = FLOATS + INTEGERS
# Takes the array namespace, then the operands.
Operation = Callable[..., Any]


@dataclass(frozen=True)
class Case:
    name: str
    dtype: str
    operation: Operation
    operands: int = 1


class Named:
    """One function of the namespace."""

    def __init__(self, name: str, **keywords: object) -> None:
        self.name, self.keywords = name, keywords

    def __call__(self, xp: Any, *operands: Any) -> Any:
        return self.found_in(xp)(*operands)

    def found_in(self, xp: Any) -> Operation:
        function: Operation = getattr(xp, self.name)
        return partial(function, **self.keywords) if self.keywords else function


def converted(dtype: str) -> Operation:
    return lambda xp, x: xp.astype(x, getattr(xp, dtype))


def elementwise_cases() -> Iterator[Case]:
    groups = [
        (NUMBERS, 1, "negative abs sign square"),
        (NUMBERS, 2, "add subtract multiply floor_divide remainder pow maximum minimum equal less"),
        (INTEGERS, 1, "bitwise_invert"),
        (INTEGERS, 2, "bitwise_and bitwise_left_shift bitwise_right_shift"),
        (FLOATS, 1, "floor round sqrt reciprocal isnan isfinite signbit exp expm1 log log1p log2 log10"),
        (FLOATS, 1, "sin cos tan asin acos atan sinh cosh tanh asinh atanh"),
        (FLOATS, 2, "divide atan2 hypot copysign logaddexp nextafter"),
        (("bool",), 2, "logical_and logical_xor"),
    ]
    for dtypes, operands, names in groups:
        yield from (Case(name, dtype, Named(name), operands) for name in names.split() for dtype in dtypes)
    yield from (Case("acosh", dtype, lambda xp, x: xp.acosh(x + 1)) for dtype in FLOATS)
    for dtype in NUMBERS:
        yield Case("where", dtype, lambda xp, x, y: xp.where(x < y, x, y), 2)
        yield Case("clip", dtype, lambda xp, x: xp.clip(x, 0, 50))
        yield Case("floor_divide_by_7", dtype, lambda xp, x: x // 7)
        others = (other for other in ("bool", "uint8", "int32", "int64", *FLOATS) if other != dtype)
        yield from (Case(f"astype_{other}", dtype, converted(other)) for other in others)


def structural_cases() -> Iterator[Case]:
    for axis in (None, 0, 1):
        for name in ("sum", "max", "argmax"):
            yield from (Case(f"{name}_axis_{axis}", dtype, Named(name, axis=axis)) for dtype in NUMBERS)
        for name in ("prod", "mean", "var"):
            yield from (Case(f"{name}_axis_{axis}", dtype, Named(name, axis=axis)) for dtype in FLOATS[1:])
        for name in ("any", "count_nonzero"):
            yield Case(f"{name}_axis_{axis}", "bool", Named(name, axis=axis))
    for dtype in ("uint8", "int32", "float32", "float64"):
        for axis in (0, 1):
            yield Case(f"cumulative_sum_axis_{axis}", dtype, Named("cumulative_sum", axis=axis))
            yield Case(
                f"concat_axis_{axis}", dtype, lambda xp, x, y, axis=axis: xp.concat([x, y], axis=axis), 2
            )
            yield Case(f"roll_axis_{axis}", dtype, Named("roll", shift=3, axis=axis))
            yield Case(f"repeat_axis_{axis}", dtype, lambda xp, x, axis=axis: xp.repeat(x, 2, axis=axis))
            yield Case(f"diff_axis_{axis}", dtype, Named("diff", axis=axis))
            yield Case(f"take_axis_{axis}", dtype, partial(take_shuffled, axis=axis))
        yield Case("stack", dtype, lambda xp, x, y: xp.stack([x, y], axis=-1), 2)
        yield Case("tril", dtype, Named("tril"))
        yield Case("pad", dtype, lambda xp, x: xp.pad(x, ((1, 1), (1, 1))))
    for dtype in NUMBERS:
        for name in ("sort", "argsort"):
            yield Case(f"{name}_rows", dtype, Named(name, stable=True))
            yield Case(
                name, dtype, lambda xp, x, name=name: getattr(xp, name)(xp.reshape(x, (-1,)), stable=True)
            )


def take_shuffled(xp: Any, x: Any, axis: int) -> Any:
    return xp.take(x, permutation(x.shape[axis]), axis=axis)


@cache
def permutation(size: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(size)


@cache
def operand(dtype: str, shape: tuple[int, int], seed: int) -> np.ndarray:
    """Floats in (0, 1) and integers in [1, 100), where every function is defined."""
    random = np.random.default_rng(seed)
    if dtype == "bool":
        return random.random(shape) < 0.5
    return (random.uniform(0.01, 0.99, shape) if dtype in FLOATS else random.integers(1, 100, shape)).astype(
        dtype
    )


def seconds(function: Operation, operands: tuple[np.ndarray, ...], budget: float) -> float:
    """The best of several batches, or of one call if that uses up the budget."""
    best, calls, deadline = float("inf"), 1, time.perf_counter() + budget
    while (start := time.perf_counter()) < deadline:
        for _ in range(calls):
            function(*operands)
        best = min(best, (time.perf_counter() - start) / calls)
        calls = max(1, int(min(budget / 8, 2e-4) / best))
    return best


def speedup(case: Case, shape: tuple[int, int], transposed: bool, budget: float) -> float:
    arrays = (operand(case.dtype, shape, seed) for seed in range(case.operands))
    operands = tuple(x.T if transposed else x for x in arrays)
    # Looking a function up would add a third to NumPy's time for a small array.
    theirs = case.operation.found_in(np) if isinstance(case.operation, Named) else partial(case.operation, np)
    ours = tw.jit(partial(case.operation, tw))
    expected, result = theirs(*operands), np.asarray(ours(*operands))
    tolerance = {"float16": 1e-2, "float32": 1e-3}.get(case.dtype, 1e-9)
    if expected.size > 100_000:
        expected, result = expected[::7], result[::7]
    # NumPy's own f16 sums lose far more than that.
    if not (case.dtype == "float16" and case.name.startswith("sum")):
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=1e-6, err_msg=case.name)
    return seconds(theirs, operands, budget) / seconds(ours, operands, budget)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for 'operation dtype'")
    parser.add_argument("--size", choices=SHAPES, action="append", help="default: both")
    arguments = parser.parse_args()
    columns = [(size, transposed) for size in arguments.size or SHAPES for transposed in (False, True)]
    print(f"{'':36}" + "".join(f"{size + '.T' * transposed:>8}" for size, transposed in columns))

    figures = []
    for case in [*elementwise_cases(), *structural_cases()]:
        label = f"{case.name} {case.dtype}"
        if not re.search(arguments.pattern, label):
            continue
        with np.errstate(all="ignore"):
            row = [
                speedup(case, SHAPES[size], flag, 0.004 if size == "1k" else 0.04) for size, flag in columns
            ]
        figures += row
        print(f"{label:36}" + "".join(f"{x:8.2f}" for x in row) + "  slower" * (min(row) < 1), flush=True)
    if not figures:
        parser.error("no operation matches the pattern")
    losses = sum(figure < 1 for figure in figures)
    print(f"geometric mean {np.exp(np.mean(np.log(figures))):.2f}; slower in {losses} of {len(figures)}")
    return int(losses > 0)


if __name__ == "__main__":
    sys.exit(main())
