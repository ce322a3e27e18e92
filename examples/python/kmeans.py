"""Five rounds of k-means on `size` points, with distances written by broadcasting."""

from collections.abc import Callable
from typing import Any

import numpy as np
from timing import race, read_size

import tenweld as tw

CLUSTERS, FEATURES, ROUNDS = 32, 16, 5


def move_centres(points: Any, centres: Any) -> Any:
    xp = points.__array_namespace__()
    distances = xp.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=-1)
    members = xp.astype(xp.argmin(distances, axis=1) == xp.arange(CLUSTERS)[:, None], points.dtype)
    return members @ points / xp.maximum(xp.sum(members, axis=1, keepdims=True), 1.0)


def cluster(step: Callable[[Any, Any], Any], points: Any) -> Any:
    centres = points[:CLUSTERS]
    for _ in range(ROUNDS):
        centres = step(points, centres)
    return centres


def main() -> None:
    count = read_size(__doc__, 50_000)
    generator = np.random.default_rng(0)
    means = 5 * generator.standard_normal((CLUSTERS, FEATURES), dtype=np.float32)
    points = means[np.arange(count) % CLUSTERS] + generator.standard_normal(
        (count, FEATURES), dtype=np.float32
    )
    compiled = tw.jit(move_centres)
    expected, actual = race(lambda: cluster(move_centres, points), lambda: cluster(compiled, points))
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


if __name__ == "__main__":
    main()
