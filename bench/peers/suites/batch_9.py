"""Programs of the kinds that users bring. The ninth batch."""

import math

from workload import Array, Namespace, Suite, normal, uniform, weight

suite = Suite()


@suite.add(normal(40_003, 12, dtype="float64", scale=0.05))
def cliquet_payoffs(xp: Namespace, shocks: Array) -> Array:
    gains = xp.minimum(xp.maximum(xp.exp(shocks) - 1, -0.02), 0.04)
    return xp.mean(xp.maximum(xp.sum(gains, axis=1), 0.0))


@suite.add(normal(5_003, 1), normal(127), uniform(0, 1, 127))
def conditional_credit_losses(xp: Namespace, economy: Array, barriers: Array, exposures: Array) -> Array:
    return (1 + xp.erf((barriers - 0.4 * economy) / 1.3)) / 2 @ exposures


@suite.add(uniform(90, 110, 1_499, 503, dtype="float64"))
def momentum_signals(xp: Namespace, prices: Array) -> Array:
    momentum = xp.log(prices[60:] / prices[:-60])
    centred = momentum - xp.mean(momentum, axis=1, keepdims=True)
    return centred / xp.sum(xp.abs(centred), axis=1, keepdims=True)


@suite.add(uniform(0, 50, 200_003, 4, dtype="int32"), uniform(1, 999, 4, dtype="int32"))
def tiered_tariffs(xp: Namespace, usage: Array, prices: Array) -> Array:
    charges = xp.where(usage > 20, (usage - 20) * (prices // 2) + 20 * prices, usage * prices)
    return xp.sum(charges, axis=1)


@suite.add(normal(9, 9, dtype="float64"), normal(9, dtype="float64"), normal(9, dtype="float64"))
def risk_contributions(xp: Namespace, root: Array, held: Array, benchmark: Array) -> Array:
    active = held - benchmark
    marginal = root @ (root.T @ active)
    return active * marginal / xp.sqrt(xp.sum(active * marginal))


@suite.add(normal(45, 47, 301), normal(45, 47, 301))
def seismic_step(xp: Namespace, now: Array, before: Array) -> Array:
    def shifted(z: int, y: int, x: int) -> Array:
        return now[2 + z : 43 + z, 2 + y : 45 + y, 2 + x : 299 + x]

    curvature = sum(
        factor * (shifted(at, 0, 0) + shifted(0, at, 0) + shifted(0, 0, at))
        for at, factor in zip(range(-2, 3), [-1 / 12, 4 / 3, -2.5, 4 / 3, -1 / 12], strict=True)
    )
    return 2 * shifted(0, 0, 0) - before[2:-2, 2:-2, 2:-2] + 0.1 * curvature


@suite.add(uniform(1, 2, 100_003, 3, dtype="float64"))
def euler_fluxes(xp: Namespace, state: Array) -> Array:
    density, momentum, energy = state[:, 0], state[:, 1], state[:, 2]
    speed = momentum / density
    pressure = 0.4 * (energy - 0.1 * momentum * speed)
    flux = xp.stack([momentum, momentum * speed + pressure, (energy + pressure) * speed], 1)
    return 0.5 * (flux[1:] + flux[:-1]) - (state[1:] - state[:-1])


@suite.add(normal(6_007, 3), uniform(0, 6_007, 6_007, 23, dtype="int64"))
def neighbour_list_energies(xp: Namespace, points: Array, neighbours: Array) -> Array:
    gaps = xp.take(points, neighbours, axis=0) - points[:, None]
    return xp.sum((1 - xp.exp(1 - xp.sqrt(xp.sum(gaps * gaps, axis=2) + 0.5))) ** 2, axis=1)


@suite.add(normal(48, 5, 48, dtype="float64"), normal(48, 48, dtype="float64"))
def transfer_matrix_step(xp: Namespace, site: Array, left: Array) -> Array:
    return site.reshape(240, 48).T @ (left @ site.reshape(48, 240)).reshape(240, 48)


@suite.add(uniform(0, 0.2, 3_001, 91), uniform(200, 300, 3_001, 91))
def outgoing_radiation(xp: Namespace, depths: Array, kelvin: Array) -> Array:
    return xp.sum(
        (kelvin / 100) ** 4 * (1 - xp.exp(-depths)) * xp.exp(depths - xp.cumsum(depths, axis=1)), axis=1
    )


@suite.add(normal(20_011, 37, dtype="float64"), normal(37, 37, dtype="float64", scale=0.1))
def leverages(xp: Namespace, x: Array, inverse: Array) -> Array:
    return xp.sum((x @ inverse) * x, axis=1)


@suite.add(normal(1_000, 1_003))
def pointwise_predictive_density(xp: Namespace, likelihoods: Array) -> Array:
    highest = xp.max(likelihoods, axis=0)
    spread = xp.mean((likelihoods - xp.mean(likelihoods, axis=0)) ** 2, axis=0)
    return highest + xp.log(xp.mean(xp.exp(likelihoods - highest), axis=0)) - spread


@suite.add(normal(300_007), uniform(0, 1, 300_007))
def calibration_bins(xp: Namespace, logits: Array, outcomes: Array) -> Array:
    chances = 1 / (1 + xp.exp(-logits))
    bins = xp.astype(outcomes * 16, "int64")
    return xp.scatter_add(16, bins, xp.abs(chances - outcomes))


@suite.add(uniform(0, 255, 997, 64, dtype="uint8"), uniform(0, 255, 499, 64, dtype="uint8"))
def descriptor_matches(xp: Namespace, first: Array, second: Array) -> Array:
    gaps = xp.astype(first, "int32")[:, None] - xp.astype(second, "int32")[None]
    return xp.min(xp.sum(gaps * gaps, axis=2), axis=1)


@suite.add(uniform(0, 1, 365, 24, 131))
def seasonal_residuals(xp: Namespace, load: Array) -> Array:
    return load - xp.mean(load, axis=0) - xp.mean(load, axis=1, keepdims=True) + xp.mean(load, axis=(0, 1))


@suite.add(uniform(0, 255, 719, 1_279, 3, dtype="uint8"))
def transposed_planes(xp: Namespace, image: Array) -> Array:
    return xp.contiguous(xp.astype(xp.transpose(image, (2, 1, 0)), "float32") / 255)


@suite.add(uniform(0, 1, 601, 799), uniform(0, 1, 601, 799))
def guided_filter_slopes(xp: Namespace, guide: Array, image: Array) -> Array:
    def box(x: Array) -> Array:
        rows = x[:-2] + x[1:-1] + x[2:]
        return (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]) / 9

    mean = box(guide)
    return (box(guide * image) - mean * box(image)) / (box(guide * guide) - mean * mean + 0.1)


@suite.add(
    uniform(0, 4_095, 16, 511, 513, dtype="int16"), uniform(0.5, 1, 511, 513), uniform(0, 50, 511, 513)
)
def flat_field_correction(xp: Namespace, frames: Array, gain: Array, dark: Array) -> Array:
    return xp.mean((xp.astype(frames, "float32") - dark) / gain, axis=0)


@suite.add(normal(32, 17, 64, 48))
def keypoint_coordinates(xp: Namespace, heat: Array) -> tuple[Array, Array]:
    odds = xp.softmax(heat.reshape(32, 17, -1)).reshape(32, 17, 64, 48)
    across, down = xp.astype(xp.arange(48), "float32"), xp.astype(xp.arange(64), "float32")
    return xp.sum(odds * across, axis=(2, 3)), xp.sum(odds * down[:, None], axis=(2, 3))


@suite.add(uniform(0, 255, 480, 640, 3, dtype="uint8"), uniform(0, 255, 480, 640, 3, dtype="uint8"))
def channel_signal_to_noise(xp: Namespace, first: Array, second: Array) -> Array:
    gaps = xp.astype(first, "float32") - xp.astype(second, "float32")
    return xp.log(255**2 / xp.mean(gaps * gaps, axis=(0, 1)))


@suite.add(normal(4, 160_001))
def decimating_filter(xp: Namespace, x: Array) -> Array:
    return sum(math.cos(at - 4) / 9 * x[:, at : 159_990 + at : 3] for at in range(9))


@suite.add(normal(257, 501, 2), normal(257, 501, 2))
def coherences(xp: Namespace, first: Array, second: Array) -> Array:
    real = xp.sum(first * second, axis=(1, 2))
    imaginary = xp.sum(first[:, :, 1] * second[:, :, 0] - first[:, :, 0] * second[:, :, 1], axis=1)
    return (real**2 + imaginary**2) / (xp.sum(first**2, axis=(1, 2)) * xp.sum(second**2, axis=(1, 2)))


@suite.add(uniform(0, 1, 50_021, 15, dtype="float64"), uniform(0, 2, 15, 4, dtype="int32"))
def parity_checks(xp: Namespace, received: Array, checks: Array) -> Array:
    bits = xp.astype(received > 0.5, "int32")
    return xp.sum(bits[:, :, None] * checks, axis=1) % 2


@suite.add(normal(1, 40, 33, 33), weight(40, 40, 1, 7), weight(40, 40, 7, 1))
def factorised_conv(xp: Namespace, x: Array, across: Array, down: Array) -> Array:
    return xp.relu(xp.conv2d(xp.relu(xp.conv2d(x, across)), down))


@suite.add(normal(2, 128, 19, 19), weight(128, 8, 3, 3))
def grouped_conv(xp: Namespace, x: Array, w: Array) -> Array:
    return xp.silu(xp.conv2d(x, w, padding=1, groups=16))


@suite.add(normal(64, 50, 36), normal(64, 36), weight(72, 40), weight(40))
def additive_attention_pooling(xp: Namespace, history: Array, item: Array, w: Array, v: Array) -> Array:
    pairs = xp.concatenate([history - item[:, None], history * item[:, None]], axis=2)
    return xp.sum(xp.softmax(xp.tanh(pairs @ w) @ v)[:, :, None] * history, axis=1)


@suite.add(normal(8_191, 3), weight(3, 24, scale=1), weight(48, 64), weight(64, 4))
def fourier_feature_field(xp: Namespace, points: Array, waves: Array, hidden: Array, head: Array) -> Array:
    phases = points @ waves
    return xp.sigmoid(xp.relu(xp.concatenate([xp.sin(phases), xp.cos(phases)], axis=1) @ hidden) @ head)


@suite.add(normal(12, 64, 64), normal(12, 64), normal(12, 64), normal(12, 64))
def delta_rule_step(xp: Namespace, state: Array, q: Array, k: Array, v: Array) -> tuple[Array, Array]:
    surprise = v - xp.sum(state * k[:, :, None], axis=1)
    updated = 0.9 * state + 0.01 * k[:, :, None] * surprise[:, None]
    return updated, xp.sum(updated * q[:, :, None], axis=1)


@suite.add(normal(16, 301, 256), uniform(1, 301, 16, dtype="int64"))
def masked_mean_pooling(xp: Namespace, tokens: Array, lengths: Array) -> Array:
    mask = xp.astype(xp.arange(301)[None] < lengths[:, None], "float32")[:, :, None]
    pooled = xp.sum(tokens * mask, axis=1) / xp.sum(mask, axis=1)
    return pooled / xp.sqrt(xp.sum(pooled * pooled, axis=1, keepdims=True))


@suite.add(normal(383, 641), normal(383, 383, scale=0.01), normal(641, 641, scale=0.01))
def shampoo_statistics(xp: Namespace, gradient: Array, left: Array, right: Array) -> tuple[Array, Array]:
    return 0.95 * left + 0.05 * (gradient @ gradient.T), 0.95 * right + 0.05 * (gradient.T @ gradient)
