"""Programs of the kinds that users bring. The second batch."""

from workload import Array, Namespace, Suite, normal, uniform, weight

suite = Suite()


@suite.add(
    uniform(0.01, 0.08, 10_000, dtype="float64"),
    uniform(0, 10, 10_000, 60, dtype="float64"),
    uniform(0, 30, 60, dtype="float64"),
)
def bond_duration(xp: Namespace, yields: Array, flows: Array, years: Array) -> Array:
    values = flows * xp.exp(-yields[:, None] * years[None])
    return xp.sum(values * years, axis=1) / xp.sum(values, axis=1)


@suite.add(normal(2520, 500, scale=0.01))
def moving_average_of_returns(xp: Namespace, returns: Array) -> Array:
    totals = xp.cumsum(returns, axis=0)
    return (totals[20:] - totals[:-20]) / 20


@suite.add(normal(20_000, 100, scale=0.01), uniform(0, 1, 100, 7))
def worst_portfolio_loss(xp: Namespace, scenarios: Array, holdings: Array) -> Array:
    return xp.min(scenarios @ holdings, axis=0)


@suite.add(uniform(0, 999, 500_000), normal(1001))
def interpolate_curve(xp: Namespace, times: Array, curve: Array) -> Array:
    below = xp.floor(times)
    at = xp.astype(below, "int64")
    return xp.take(curve, at, axis=0) * (1 - (times - below)) + xp.take(curve, at + 1, axis=0) * (
        times - below
    )


@suite.add(normal(64, 64, 64), normal(64, 64, 64))
def jacobi_3d(xp: Namespace, u: Array, source: Array) -> Array:
    p = xp.pad(u, [(1, 1)] * 3)
    sides = p[2:, 1:-1, 1:-1] + p[:-2, 1:-1, 1:-1] + p[1:-1, 2:, 1:-1] + p[1:-1, :-2, 1:-1]
    return (sides + p[1:-1, 1:-1, 2:] + p[1:-1, 1:-1, :-2] - source) / 6


@suite.add(uniform(0.5, 1, 9, 300, 500), normal(9, 1, 1), normal(9, 1, 1))
def lattice_boltzmann_collision(xp: Namespace, f: Array, cx: Array, cy: Array) -> Array:
    density = xp.sum(f, axis=0)
    ux, uy = xp.sum(f * cx, axis=0) / density, xp.sum(f * cy, axis=0) / density
    along = 3 * (cx * ux + cy * uy)
    return f - 1.2 * (f - density / 9 * (1 + along + along * along / 2 - 1.5 * (ux * ux + uy * uy)))


@suite.add(normal(200_000, 3, dtype="float64"), normal(200_000, 3, dtype="float64"))
def unit_normals(xp: Namespace, a: Array, b: Array) -> Array:
    cross = xp.stack([a[:, j] * b[:, k] - a[:, k] * b[:, j] for j, k in [(1, 2), (2, 0), (0, 1)]], axis=1)
    return cross / xp.sqrt(xp.sum(cross * cross, axis=1, keepdims=True))


@suite.add(*[uniform(-1.5, 1.5, 300_001, dtype="float64")] * 2)
def haversine(xp: Namespace, latitude: Array, longitude: Array) -> Array:
    half_chord = (
        xp.sin((latitude - 0.7) / 2) ** 2 + xp.cos(latitude) * 0.76 * xp.sin((longitude + 1.3) / 2) ** 2
    )
    return 12742 * xp.atan2(xp.sqrt(half_chord), xp.sqrt(1 - half_chord))


@suite.add(normal(40, 2, dtype="float64"))
def pendulums_runge_kutta(xp: Namespace, state: Array) -> Array:
    def slope(y: Array) -> Array:
        return xp.stack([y[:, 1], -xp.sin(y[:, 0]) - 0.1 * y[:, 1]], axis=1)

    first = slope(state)
    second = slope(state + 0.005 * first)
    third = slope(state + 0.005 * second)
    return state + (first + 2 * second + 2 * third + slope(state + 0.01 * third)) / 600


@suite.add(normal(50_000, 8), normal(5, 8), uniform(0.5, 2, 5, 8))
def mixture_responsibilities(xp: Namespace, points: Array, means: Array, precisions: Array) -> Array:
    return xp.softmax(-0.5 * xp.sum((points[:, None] - means) ** 2 * precisions, axis=-1))


@suite.add(normal(10_000, 24, dtype="float64"), normal(24, 24, dtype="float64"))
def mahalanobis(xp: Namespace, x: Array, precision: Array) -> Array:
    return xp.sum((x @ precision) * x, axis=1)


@suite.add(normal(1500), uniform(0, 1500, 800, 1500, dtype="int32"))
def bootstrap_means(xp: Namespace, samples: Array, picks: Array) -> Array:
    return xp.mean(xp.take(samples, picks, axis=0), axis=1)


@suite.add(normal(1200, 1300))
def sinkhorn_step(xp: Namespace, scores: Array) -> Array:
    plan = xp.exp(scores)
    plan = plan / xp.sum(plan, axis=1, keepdims=True)
    return plan / xp.sum(plan, axis=0, keepdims=True)


@suite.add(normal(50, 128), weight(20_000, 128))
def nearest_by_cosine(xp: Namespace, queries: Array, corpus: Array) -> Array:
    unit = corpus / xp.sqrt(xp.sum(corpus * corpus, axis=1, keepdims=True))
    return xp.argmax(queries @ unit.T, axis=1)


@suite.add(uniform(0, 2**31 - 1, 1_000_000, dtype="int32"))
def hash_keys(xp: Namespace, keys: Array) -> Array:
    for factor in (0x45D9F3B, 0x119DE1F3):
        keys = (keys ^ (keys >> 16)) * factor
    return keys & 1023


@suite.add(uniform(0, 1, 3, 1000, 1500))
def separable_blur(xp: Namespace, image: Array) -> Array:
    taps = [0.06, 0.24, 0.4, 0.24, 0.06]
    across = sum(tap * image[:, :, at : at + 1496] for at, tap in enumerate(taps))
    return sum(tap * across[:, at : at + 996] for at, tap in enumerate(taps))  # type: ignore[index]


@suite.add(uniform(0, 1, 720, 1280, 3), normal(3, 3, scale=0.3))
def colour_correction(xp: Namespace, image: Array, matrix: Array) -> Array:
    return xp.clip(image @ matrix, 0.01, 1) ** 0.45


@suite.add(normal(32, 120, 160))
def upsample_twice(xp: Namespace, x: Array) -> Array:
    return xp.contiguous(xp.broadcast_to(x[:, :, None, :, None], (32, 120, 2, 160, 2)).reshape(32, 240, 320))


@suite.add(uniform(0, 256, 1080, 1920, dtype="uint8"), uniform(0, 256, 1080, 1920, dtype="uint8"))
def changed_pixels(xp: Namespace, before: Array, after: Array) -> Array:
    return xp.sum(xp.abs(xp.astype(after, "int16") - xp.astype(before, "int16")) > 40)


@suite.add(normal(400_000, 2), normal(400_000, 2))
def complex_product(xp: Namespace, a: Array, b: Array) -> Array:
    return xp.stack([a[:, 0] * b[:, 0] - a[:, 1] * b[:, 1], a[:, 0] * b[:, 1] + a[:, 1] * b[:, 0]], axis=1)


@suite.add(normal(4096, 8, 8), weight(8, 8, scale=0.4))
def block_dct(xp: Namespace, blocks: Array, basis: Array) -> Array:
    return basis @ blocks @ basis.T


@suite.add(normal(2, 16, 300, 64), normal(300, 32), normal(300, 32))
def rotary_embedding(xp: Namespace, x: Array, cosines: Array, sines: Array) -> Array:
    first, second = x[..., :32], x[..., 32:]
    return xp.concatenate([first * cosines - second * sines, second * cosines + first * sines], axis=-1)


@suite.add(normal(1, 16, 1, 128), normal(1, 16, 1500, 128), normal(1, 16, 1500, 128))
def decode_attention(xp: Namespace, q: Array, k: Array, v: Array) -> Array:
    return xp.attention(q, k, v)


@suite.add(normal(2, 77, 256), weight(256, 768), weight(256, 256))
def self_attention_block(xp: Namespace, x: Array, into: Array, out: Array) -> Array:
    heads = xp.transpose((x @ into).reshape(2, 77, 3, 8, 32), (2, 0, 3, 1, 4))
    return (
        x + xp.transpose(xp.attention(heads[0], heads[1], heads[2]), (0, 2, 1, 3)).reshape(2, 77, 256) @ out
    )


@suite.add(normal(1, 128, 28, 28), weight(128, 128, 3, 3, scale=0.03), weight(128, 128, 3, 3, scale=0.03))
def residual_block(xp: Namespace, x: Array, first: Array, second: Array) -> Array:
    return xp.relu(x + xp.conv2d(xp.relu(xp.conv2d(x, first, padding=1)), second, padding=1))


@suite.add(normal(1, 3, 224, 224), weight(64, 3, 7, 7))
def strided_stem(xp: Namespace, x: Array, w: Array) -> Array:
    return xp.max_pool(xp.relu(xp.conv2d(x, w, stride=2, padding=3)), 2)


@suite.add(normal(16, 48, 30, 30), normal(48, 1, 1), normal(48, 1, 1))
def batch_norm_training(xp: Namespace, x: Array, gain: Array, bias: Array) -> Array:
    centred = x - xp.mean(x, axis=(0, 2, 3), keepdims=True)
    return xp.relu(centred / xp.sqrt(xp.mean(centred**2, axis=(0, 2, 3), keepdims=True) + 1e-5) * gain + bias)


@suite.add(normal(256, 500), normal(256, 300), normal(500, 300))
def linear_backward(xp: Namespace, x: Array, upstream: Array, w: Array) -> tuple[Array, ...]:
    return upstream @ w.T, x.T @ upstream, xp.sum(upstream, axis=0)


@suite.add(weight(100_000, 32), uniform(0, 100_000, 2048, 26, dtype="int64"))
def embedding_bag(xp: Namespace, table: Array, ids: Array) -> Array:
    return xp.sum(xp.embedding(table, ids), axis=1)


@suite.add(*[normal(700, 1100)] * 3)
def clipped_momentum_step(
    xp: Namespace, weights: Array, gradient: Array, velocity: Array
) -> tuple[Array, Array]:
    velocity = 0.9 * velocity + gradient / xp.maximum(xp.sqrt(xp.sum(gradient * gradient)), 1.0)
    return weights - 0.01 * velocity, velocity
