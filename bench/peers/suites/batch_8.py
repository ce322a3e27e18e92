"""Programs of the kinds that users bring. The eighth batch."""

import math

from workload import Array, Namespace, Suite, normal, uniform, weight

suite = Suite()


@suite.add(uniform(50, 150, 30_011, 1, dtype="float64"), uniform(0, 60, 30_011, dtype="float64"))
def continuation_equations(xp: Namespace, spots: Array, cash: Array) -> tuple[Array, Array]:
    x = spots / 100
    basis = xp.concatenate([x * 0 + 1, x, x * x, x * x * x], axis=1) * xp.astype(x < 1, "float64")
    return basis.T @ basis, cash @ basis


@suite.add(uniform(1e-4, 0.05, 9_001, 85, dtype="float64"), uniform(0.3, 1, 85, dtype="float64"))
def life_annuities(xp: Namespace, mortality: Array, discounts: Array) -> Array:
    return xp.exp(xp.cumsum(xp.log1p(-mortality), axis=1)) @ discounts


@suite.add(normal(2_519, 411, scale=0.02))
def downside_ratios(xp: Namespace, returns: Array) -> Array:
    losses = xp.minimum(returns - 1e-4, 0.0)
    return (xp.mean(returns, axis=0) - 1e-4) / xp.sqrt(xp.mean(losses * losses, axis=0))


@suite.add(uniform(0.5, 2, 23, 23, dtype="float64"))
def triangular_arbitrage(xp: Namespace, rates: Array) -> Array:
    return xp.max(rates[:, :, None] * rates[None] * rates.T[:, None], axis=(1, 2))


@suite.add(uniform(0, 700, 250_007, dtype="int64"), uniform(-90_000, 90_000, 250_007, dtype="int64"))
def account_balances(xp: Namespace, accounts: Array, cents: Array) -> Array:
    return xp.scatter_add(700, accounts, xp.astype(xp.where(cents > 0, cents - 25, cents), "float64"))


@suite.add(normal(37, 20_003, dtype="float64"))
def limited_advection(xp: Namespace, u: Array) -> Array:
    left, right = u[:, 1:-1] - u[:, :-2], u[:, 2:] - u[:, 1:-1]
    slope = xp.where(left * right > 0, xp.where(xp.abs(left) < xp.abs(right), left, right), 0.0)
    flux = u[:, 1:-1] + 0.3 * slope
    return u[:, 2:-1] - 0.4 * (flux[:, 1:] - flux[:, :-1])


@suite.add(normal(901, 3), normal(1_303, 3))
def structure_factors(xp: Namespace, waves: Array, atoms: Array) -> Array:
    phases = waves @ atoms.T
    return xp.sum(xp.cos(phases), axis=1) ** 2 + xp.sum(xp.sin(phases), axis=1) ** 2


@suite.add(normal(1_500, 7, 7, 7, dtype="float64"), normal(7, 7, dtype="float64"))
def spectral_element_gradients(xp: Namespace, u: Array, derivative: Array) -> Array:
    return (u @ derivative.T) ** 2 + (derivative @ u) ** 2


@suite.add(normal(20_011, 3), uniform(0, 20_011, 40_009, 3, dtype="int64"))
def triangle_areas(xp: Namespace, vertices: Array, faces: Array) -> Array:
    a, b, c = (xp.take(vertices, faces[:, corner], axis=0) for corner in range(3))
    u, v = b - a, c - a
    cross = xp.roll(u, -1, 1) * xp.roll(v, 1, 1) - xp.roll(u, 1, 1) * xp.roll(v, -1, 1)
    return xp.sqrt(xp.sum(cross * cross, axis=1)) / 2


@suite.add(normal(255, 3, dtype="float64"))
def lorenz_ensemble(xp: Namespace, state: Array) -> Array:
    x, y, z = state[:, 0], state[:, 1], state[:, 2]
    for _ in range(8):
        x, y, z = x + 0.1 * (y - x), y + 0.01 * (x * (28 - z) - y), z + 0.01 * (x * y - 8 / 3 * z)
    return xp.stack([x, y, z], 1)


@suite.add(normal(611, 13), normal(611, 13))
def kernel_two_sample_gap(xp: Namespace, x: Array, y: Array) -> Array:
    def similarity(a: Array, b: Array) -> Array:
        return xp.mean(xp.exp(-xp.sum((a[:, None] - b[None]) ** 2, axis=-1) / 26))

    return similarity(x, x) + similarity(y, y) - similarity(x, y)


@suite.add(uniform(0, 1, 4_001, 301), normal(4_001, 1), normal(301))
def item_response_gradients(
    xp: Namespace, answers: Array, ability: Array, difficulty: Array
) -> tuple[Array, Array]:
    surprise = answers - xp.sigmoid(ability - difficulty)
    return xp.sum(surprise, axis=1), -xp.sum(surprise, axis=0)


@suite.add(uniform(0, 1, 1_201, 45), uniform(0, 1, 45, 803), uniform(0, 9, 1_201, 803, dtype="int32"))
def topic_perplexity(xp: Namespace, mixtures: Array, topics: Array, counts: Array) -> Array:
    return xp.sum(xp.astype(counts, "float32") * xp.log(mixtures @ topics), axis=1)


@suite.add(normal(100_003, 11), uniform(0, 11, 7, dtype="int64"), normal(7), normal(128))
def oblivious_tree(xp: Namespace, rows: Array, features: Array, thresholds: Array, leaves: Array) -> Array:
    turns = xp.astype(xp.take(rows, features, axis=1) > thresholds, "int64")
    return xp.take(leaves, xp.sum(turns * 2 ** xp.arange(7), axis=1), axis=0)


@suite.add(uniform(0, 50, 513, 2_047, dtype="int32"))
def split_impurities(xp: Namespace, counts: Array) -> Array:
    below = xp.astype(xp.cumsum(counts, axis=1), "float32") + 1
    return xp.min((below[:, -1:] - below + 1) ** 2 / below + below, axis=1)


@suite.add(uniform(0, 255, 1_081, 1_921, dtype="uint8"), uniform(0, 1, 256))
def lookup_table(xp: Namespace, image: Array, table: Array) -> Array:
    return xp.take(table, xp.astype(image, "int64"), axis=0)


@suite.add(uniform(16, 235, 720, 1_280, dtype="uint8"), uniform(16, 240, 2, 360, 640, dtype="uint8"))
def video_frame_to_rgb(xp: Namespace, luma: Array, chroma: Array) -> Array:
    y = xp.astype(luma, "float32").reshape(360, 2, 640, 2) * 1.164
    u, v = (xp.astype(chroma[at], "float32")[:, None, :, None] - 128 for at in range(2))
    return xp.stack([y + 1.596 * v, y - 0.392 * u - 0.813 * v, y + 2.017 * u]).reshape(3, 720, 1_280)


@suite.add(uniform(0, 1, 5, 301, 403))
def corner_peaks(xp: Namespace, heat: Array) -> Array:
    padded = xp.pad(heat, ((0, 0), (1, 1), (1, 1)))
    rows = xp.maximum(xp.maximum(padded[:, :-2], padded[:, 1:-1]), padded[:, 2:])
    around = xp.maximum(xp.maximum(rows[:, :, :-2], rows[:, :, 1:-1]), rows[:, :, 2:])
    return xp.where(heat == around, heat, 0.0)


@suite.add(uniform(0, 1, 19, 211, 317), uniform(0, 1, 19, 211, 317))
def dice_scores(xp: Namespace, predicted: Array, truth: Array) -> Array:
    return 2 * xp.sum(predicted * truth, axis=(1, 2)) / xp.sum(predicted + truth, axis=(1, 2))


@suite.add(normal(3, 375, 500), weight(224, 375), weight(500, 224))
def resize_by_matrices(xp: Namespace, image: Array, down: Array, across: Array) -> Array:
    return down @ image @ across


@suite.add(normal(301, 1_024))
def pitch_differences(xp: Namespace, frames: Array) -> Array:
    return xp.stack(
        [xp.sum((frames[:, :512] - frames[:, lag : lag + 512]) ** 2, axis=1) for lag in range(20, 32)], 1
    )


@suite.add(normal(12, 60_001, dtype="float64"))
def energy_operator(xp: Namespace, leads: Array) -> Array:
    centred = leads - xp.mean(leads, axis=0)
    return centred[:, 1:-1] ** 2 - centred[:, :-2] * centred[:, 2:]


@suite.add(uniform(-32_000, 32_000, 1_723, 256, dtype="int16"))
def loudness_and_peaks(xp: Namespace, blocks: Array) -> tuple[Array, Array]:
    wide = xp.astype(blocks, "int64")
    return xp.sum(wide * wide, axis=1), xp.max(xp.abs(blocks), axis=1)


@suite.add(normal(3, 80, 1, 501), weight(160, 80, 1, 3))
def gated_audio_conv(xp: Namespace, x: Array, w: Array) -> Array:
    both = xp.conv2d(x, w)
    return xp.tanh(both[:, :80]) * xp.sigmoid(both[:, 80:])


@suite.add(normal(2, 197, 192), normal(2, 64), weight(64, 384), weight(192, 192))
def modulated_projection(xp: Namespace, x: Array, condition: Array, styles: Array, w: Array) -> Array:
    style = (xp.silu(condition) @ styles)[:, None]
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    normed = centred / xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + 1e-6)
    return x + (normed * (1 + style[:, :, :192]) + style[:, :, 192:]) @ w


@suite.add(normal(6, 211, 48), normal(6, 211, 48), normal(6, 211, 48))
def capped_local_attention(xp: Namespace, q: Array, k: Array, v: Array) -> Array:
    gap = xp.arange(211)[:, None] - xp.arange(211)[None]
    scores = 30 * xp.tanh(q @ xp.transpose(k, (0, 2, 1)) / (30 * math.sqrt(48)))
    return xp.softmax(xp.where((gap >= 0) & (gap < 64), scores, -1e30)) @ v


@suite.add(normal(7, 1_021, 3), weight(3, 64), weight(64, 128))
def point_cloud_features(xp: Namespace, points: Array, first: Array, second: Array) -> Array:
    return xp.max(xp.relu(xp.relu(points @ first) @ second), axis=1)


@suite.add(normal(3, 50_257), uniform(0, 3, 3, 50_257, dtype="int32"))
def penalised_token_odds(xp: Namespace, logits: Array, seen: Array) -> Array:
    return xp.softmax(xp.where(seen > 0, xp.where(logits > 0, logits / 1.2, logits * 1.2), logits) / 0.7)


@suite.add(normal(2_048, 17), normal(2_048, 17), normal(2_048))
def clipped_policy_loss(xp: Namespace, new: Array, old: Array, advantage: Array) -> Array:
    ratio = xp.exp(0.05 * xp.sum(old * old - new * new, axis=1))
    return xp.mean(xp.minimum(ratio * advantage, xp.minimum(xp.maximum(ratio, 0.8), 1.2) * advantage))


@suite.add(normal(1_027, 769), normal(1_027, 769), uniform(0, 1, 1_027, 1))
def rowwise_adagrad_step(xp: Namespace, w: Array, gradient: Array, history: Array) -> tuple[Array, Array]:
    total = history + xp.mean(gradient * gradient, axis=1, keepdims=True)
    return w - 0.05 * gradient / (xp.sqrt(total) + 1e-8), total
