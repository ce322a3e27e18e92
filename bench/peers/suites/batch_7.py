"""Programs of the kinds that users bring. The seventh batch."""

import math

from workload import Array, Namespace, Suite, normal, uniform, weight

suite = Suite()


@suite.add(normal(750, 333, dtype="float64", scale=0.02), uniform(0, 1, 750, dtype="float64"))
def weighted_correlations(xp: Namespace, returns: Array, weights: Array) -> Array:
    centred = returns - (weights @ returns) / xp.sum(weights)
    products = (centred * weights[:, None]).T @ centred
    spread = xp.sqrt(weights @ (centred * centred))
    return products / spread[:, None] / spread[None]


@suite.add(uniform(0, 0.1, 20_011, 1), uniform(1, 30, 20_011, 1), uniform(0.25, 30, 1, 40))
def yield_curves(xp: Namespace, level: Array, decay: Array, years: Array) -> Array:
    scaled = years / decay
    slope = (1 - xp.exp(-scaled)) / scaled
    return level - 0.02 * slope + 0.01 * (slope - xp.exp(-scaled))


@suite.add(uniform(0, 5e5, 12_000, 25, dtype="float64"))
def reinsurance_layers(xp: Namespace, claims: Array) -> tuple[Array, Array]:
    ceded = xp.minimum(xp.maximum(claims - 1e5, 0.0), 2.5e5)
    yearly = xp.minimum(xp.sum(ceded, axis=1), 4e6)
    return yearly, xp.mean(yearly)


@suite.add(uniform(90, 110, 97, 390), uniform(0, 2, 97, 390))
def true_ranges(xp: Namespace, close: Array, spread: Array) -> Array:
    high, low, before = (close + spread)[:, 1:], (close - spread)[:, 1:], close[:, :-1]
    return xp.mean(xp.maximum(high - low, xp.maximum(xp.abs(high - before), xp.abs(low - before))), axis=1)


@suite.add(uniform(-500, 500, 64, 30_000, dtype="int32"), uniform(1, 900, 30_000, dtype="int32"))
def gross_exposures(xp: Namespace, positions: Array, prices: Array) -> Array:
    return xp.sum(xp.astype(xp.abs(positions) * prices, "int64"), axis=1)


@suite.add(normal(3, 61, 67, 71))
def vorticity(xp: Namespace, u: Array) -> Array:
    def along(part: Array, axis: int) -> Array:
        return xp.roll(part, -1, axis) - xp.roll(part, 1, axis)

    return xp.stack(
        [along(u[2], 1) - along(u[1], 2), along(u[0], 2) - along(u[2], 0), along(u[1], 0) - along(u[0], 1)]
    )


@suite.add(normal(1025, 1025, dtype="float64"))
def multigrid_restriction(xp: Namespace, r: Array) -> Array:
    rows = r[:-2:2] + 2 * r[1:-1:2] + r[2::2]
    return (rows[:, :-2:2] + 2 * rows[:, 1:-1:2] + rows[:, 2::2]) / 16


@suite.add(normal(2, 1 << 7, 2, 1 << 11), normal(2, 2))
def qubit_gate(xp: Namespace, state: Array, gate: Array) -> Array:
    return xp.sum(gate[None, None, :, :, None] * state[:, :, None, :, :], axis=3)


@suite.add(normal(50_021, 3, 3, dtype="float64"))
def green_strains(xp: Namespace, gradients: Array) -> Array:
    squared = xp.transpose(gradients, (0, 2, 1)) @ gradients
    return xp.sum(squared * squared, axis=(1, 2))


@suite.add(normal(1500, 3), normal(700, 3), uniform(0.5, 1, 700))
def smoothed_densities(xp: Namespace, probes: Array, particles: Array, masses: Array) -> Array:
    reach = xp.sqrt(xp.sum((probes[:, None] - particles[None]) ** 2, axis=-1))
    return xp.sum(masses * xp.maximum(1 - reach / 2, 0.0) ** 4 * (2 * reach + 1), axis=1)


@suite.add(uniform(300, 2000, 9, 1, dtype="float64"), uniform(1e3, 9e3, 53, dtype="float64"))
def reaction_rates(xp: Namespace, kelvin: Array, barriers: Array) -> Array:
    return xp.sqrt(kelvin) * xp.exp(-barriers / kelvin)


@suite.add(uniform(0, 40, 3001, 257, dtype="int32"))
def term_weights(xp: Namespace, counts: Array) -> Array:
    values = xp.astype(counts, "float32")
    rarity = xp.log(3001 / (1 + xp.sum(xp.astype(counts > 20, "float32"), axis=0)))
    weighted = xp.log1p(values) * rarity
    return weighted / xp.sqrt(xp.sum(weighted * weighted, axis=1, keepdims=True))


@suite.add(normal(400_009, dtype="float64"), uniform(0, 1, 400_009, dtype="float64"))
def cox_likelihood(xp: Namespace, risks: Array, events: Array) -> Array:
    return xp.mean(events * (risks - xp.log(xp.cumsum(xp.exp(risks), axis=0))))


@suite.add(normal(8, 1000, 61))
def split_chain_variances(xp: Namespace, draws: Array) -> tuple[Array, Array]:
    halves = draws.reshape(16, 500, 61)
    means = xp.mean(halves, axis=1)
    within = xp.mean((halves - means[:, None]) ** 2, axis=(0, 1))
    return within, xp.mean((means - xp.mean(means, axis=0)) ** 2, axis=0)


@suite.add(normal(30_000, 19), normal(19, 9), normal(30_000, 1))
def pinball_losses(xp: Namespace, x: Array, w: Array, y: Array) -> Array:
    gaps = y - x @ w
    levels = xp.astype(xp.arange(1, 10), "float32") / 10
    return xp.mean(xp.maximum(levels * gaps, (levels - 1) * gaps), axis=0)


@suite.add(
    uniform(0, 5000, 100_000, dtype="int64"),
    uniform(0, 900, 100_000, dtype="int64"),
    weight(5000, 24),
    weight(900, 24),
)
def predicted_ratings(xp: Namespace, users: Array, items: Array, tastes: Array, traits: Array) -> Array:
    return xp.sum(xp.take(tastes, users, axis=0) * xp.take(traits, items, axis=0), axis=1)


@suite.add(uniform(0, 255, 721, 1283, 3, dtype="uint8"))
def skin_mask(xp: Namespace, image: Array) -> Array:
    red, green, blue = (xp.astype(image[:, :, at], "int32") for at in range(3))
    return xp.astype((red > 95) & (green > 40) & (blue > 20) & (red - green > 15) & (red > blue), "uint8")


@suite.add(uniform(0, 1, 603, 805))
def median_of_three_by_three(xp: Namespace, image: Array) -> Array:
    def middle(a: Array, b: Array, c: Array) -> Array:
        return xp.maximum(xp.minimum(a, b), xp.minimum(xp.maximum(a, b), c))

    rows = middle(image[:-2], image[1:-1], image[2:])
    return middle(rows[:, :-2], rows[:, 1:-1], rows[:, 2:])


@suite.add(uniform(0, 1, 11, 480, 641), uniform(0, 1, 11, 1, 1))
def exposure_fusion(xp: Namespace, frames: Array, times: Array) -> Array:
    trust = xp.exp(-12.5 * (frames - 0.5) ** 2)
    return xp.sum(trust * frames / (times + 0.1), axis=0) / xp.sum(trust, axis=0)


@suite.add(normal(1, 1, 300, 401), weight(1, 1, 15, 15))
def template_scores(xp: Namespace, image: Array, template: Array) -> Array:
    return xp.conv2d(image, template)


@suite.add(uniform(0, 1, 512, 768), uniform(0, 1, 512, 768))
def optical_flow_terms(xp: Namespace, first: Array, second: Array) -> tuple[Array, Array]:
    across, down = first[1:-1, 2:] - first[1:-1, :-2], first[2:, 1:-1] - first[:-2, 1:-1]
    change = (second - first)[1:-1, 1:-1] / (across * across + down * down + 0.1)
    return across * change, down * change


@suite.add(normal(6, 48_000), weight(4, 12))
def polyphase_upsampling(xp: Namespace, x: Array, taps: Array) -> Array:
    phases = sum(x[:, at : 47_989 + at, None] * taps[:, at] for at in range(12))
    return xp.contiguous(phases).reshape(6, -1)


@suite.add(normal(64, 4801), uniform(0, 0.5, 8, 1, 1))
def tone_powers(xp: Namespace, frames: Array, pitches: Array) -> Array:
    angles = pitches * xp.astype(xp.arange(4801), "float32") / 64
    return xp.sum(frames * xp.cos(angles), axis=2) ** 2 + xp.sum(frames * xp.sin(angles), axis=2) ** 2


@suite.add(
    uniform(-30_000, 30_000, 441_000, 2, dtype="int16"), uniform(-30_000, 30_000, 441_000, 2, dtype="int16")
)
def saturating_mix(xp: Namespace, first: Array, second: Array) -> Array:
    total = (xp.astype(first, "int32") * 3 + xp.astype(second, "int32") * 2) // 4
    return xp.astype(xp.minimum(xp.maximum(total, -32_768), 32_767), "int16")


@suite.add(normal(4, 96, 28, 28), weight(96, 1, 7, 7), weight(384, 96, 1, 1), weight(96, 384, 1, 1))
def large_kernel_block(xp: Namespace, x: Array, spatial: Array, up: Array, down: Array) -> Array:
    return x + xp.conv2d(xp.gelu(xp.conv2d(xp.conv2d(x, spatial, padding=3, groups=96), up)), down)


@suite.add(normal(1, 3, 97, 131), weight(24, 3, 5, 5), weight(12, 24, 3, 3), weight(3, 12, 3, 3))
def small_denoiser(xp: Namespace, x: Array, first: Array, second: Array, third: Array) -> Array:
    hidden = xp.relu(xp.conv2d(xp.relu(xp.conv2d(x, first, padding=2)), second, padding=1))
    return x - xp.conv2d(hidden, third, padding=1)


@suite.add(normal(64, 3, 49, 32), normal(64, 3, 49, 32), normal(64, 3, 49, 32), weight(3, 49, 49))
def window_attention(xp: Namespace, q: Array, k: Array, v: Array, bias: Array) -> Array:
    return xp.softmax(q @ xp.transpose(k, (0, 1, 3, 2)) / math.sqrt(32) + bias) @ v


@suite.add(normal(32, 128), normal(200, 180, 128))
def late_interaction(xp: Namespace, query: Array, passages: Array) -> Array:
    return xp.sum(xp.max(passages @ query.T, axis=1), axis=1)


@suite.add(normal(5, 17), weight(17, 64), weight(64, 64), weight(64, 6))
def policy_network(xp: Namespace, state: Array, first: Array, second: Array, head: Array) -> Array:
    return xp.log_softmax(xp.tanh(xp.tanh(state @ first) @ second) @ head)


@suite.add(normal(1536, 577), normal(1536, 577), normal(1536, 577))
def layerwise_rate_step(xp: Namespace, w: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
    trust = xp.sqrt(xp.sum(w * w)) / (xp.sqrt(xp.sum(gradient * gradient)) + 1e-6)
    moved = 0.9 * velocity + 0.01 * trust * (gradient + 1e-4 * w)
    return w - moved, moved
