"""Gravity among `size` bodies, written by broadcasting. Tenweld never stores the array of all pairs."""

from typing import Any

import numpy as np
from timing import race, read_size

import tenweld as tw

SOFTENING = 0.01


def accelerations(positions: Any, masses: Any) -> Any:
    xp = positions.__array_namespace__()
    offsets = positions[None, :, :] - positions[:, None, :]
    squared = xp.sum(offsets * offsets, axis=-1) + SOFTENING
    pull = masses / (squared * xp.sqrt(squared))
    return xp.sum(offsets * pull[:, :, None], axis=1)


def main() -> None:
    count = read_size(__doc__, 2048)
    generator = np.random.default_rng(0)
    positions = generator.standard_normal((count, 3), dtype=np.float32)
    masses = generator.random(count, dtype=np.float32) / count
    compiled = tw.jit(accelerations)
    expected, actual = race(lambda: accelerations(positions, masses), lambda: compiled(positions, masses))
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


if __name__ == "__main__":
    main()
