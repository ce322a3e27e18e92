"""Twenty steps of the heat equation on a square of `size` by `size` cells, with a fixed edge."""

from collections.abc import Callable
from typing import Any

import numpy as np
from timing import race, read_size

import tenweld as tw

STEPS = 20


def diffuse(heat: Any, rate: float) -> Any:
    neighbours = heat[:-2, 1:-1] + heat[2:, 1:-1] + heat[1:-1, :-2] + heat[1:-1, 2:]
    result = heat.copy()
    result[1:-1, 1:-1] += rate * (neighbours - 4 * heat[1:-1, 1:-1])
    return result


def simulate(step: Callable[[Any, float], Any], heat: Any) -> Any:
    for _ in range(STEPS):
        heat = step(heat, 0.2)
    return heat


def main() -> None:
    size = read_size(__doc__, 1024)
    heat = np.random.default_rng(0).random((size, size), dtype=np.float32)
    compiled = tw.jit(diffuse)
    expected, actual = race(lambda: simulate(diffuse, heat), lambda: simulate(compiled, heat))
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


if __name__ == "__main__":
    main()
