"""Prices a European call from `size` random paths. Tenweld draws each where it is used, and stores none."""

import math
from typing import Any

import numpy as np
from timing import race, read_size

import tenweld as tw

SPOT, STRIKE, RATE, YEARS = 100.0, 105.0, 0.03, 1.0


def price(xp: Any, normal: Any, volatility: Any) -> Any:
    drift = (RATE - 0.5 * volatility**2) * YEARS
    final = SPOT * xp.exp(drift + volatility * math.sqrt(YEARS) * normal)
    return math.exp(-RATE * YEARS) * xp.mean(xp.maximum(final - STRIKE, 0.0))


@tw.jit
def simulate(paths: int, volatility: float) -> Any:
    return price(tw, tw.random.normal(paths), volatility)


def main() -> None:
    paths, volatility = read_size(__doc__, 10_000_000), 0.2
    tw.random.seed(0)
    generator = np.random.default_rng(0)
    expected, actual = race(
        lambda: price(np, generator.standard_normal(paths, dtype=np.float32), volatility),
        lambda: simulate(paths, volatility),
    )
    print(f"price: NumPy {expected:.4f}, Tenweld {actual:.4f}")
    # The draws differ. A payoff's deviation is at most about the final price's.
    standard_error = SPOT * volatility * math.sqrt(2 * YEARS / paths)
    np.testing.assert_allclose(actual, expected, atol=3 * standard_error)


if __name__ == "__main__":
    main()
