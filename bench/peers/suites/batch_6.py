"""Programs of the kinds that users bring. The sixth batch."""

import math

from workload import Array, Namespace, Suite, normal, uniform, weight

suite = Suite()


@suite.add(normal(1260, 480, dtype="float64", scale=0.01), normal(1260, dtype="float64", scale=0.01))
def tracking_errors(xp: Namespace, funds: Array, index: Array) -> tuple[Array, Array]:
    gaps = funds - index[:, None]
    return xp.sqrt(xp.mean(gaps**2, axis=0) * 252), xp.mean(xp.minimum(gaps, 0.0) ** 2, axis=0)


@suite.add(normal(52, 9001, dtype="float64"))
def short_rate_discounts(xp: Namespace, shocks: Array) -> Array:
    rates = 0.03 + 0.002 * xp.cumsum(shocks, axis=0)
    return xp.mean(xp.exp(-xp.cumsum(rates, axis=0) / 52), axis=1)


@suite.add(uniform(0.5, 1.5, 301, 1), uniform(0.1, 5, 1, 407), uniform(0.1, 0.5, 301, 407))
def smile_vegas(xp: Namespace, strikes: Array, years: Array, volatility: Array) -> Array:
    spread = volatility * xp.sqrt(years)
    d = spread / 2 - xp.log(strikes) / spread
    return xp.sqrt(years) * xp.exp(-d * d / 2) / math.sqrt(2 * math.pi)


@suite.add(uniform(0, 1e6, 200_003, dtype="int64"), uniform(1, 99, 200_003, dtype="int64"))
def fees_in_cents(xp: Namespace, prices: Array, quantities: Array) -> Array:
    gross = prices * quantities
    return gross + xp.minimum((gross * 29 + 500) // 1000 + 30, 150_000)


@suite.add(uniform(0, 1, 70_000, 4), uniform(0, 1, 4, 4))
def regime_filter_step(xp: Namespace, beliefs: Array, moves: Array) -> Array:
    updated = (beliefs @ moves) * xp.exp(-beliefs)
    return updated / xp.sum(updated, axis=1, keepdims=True)


@suite.add(normal(66, 70, 90), normal(66, 70, 90), normal(66, 70, 90))
def divergence_norm(xp: Namespace, u: Array, v: Array, w: Array) -> Array:
    flow = u[2:, 1:-1, 1:-1] - u[:-2, 1:-1, 1:-1] + v[1:-1, 2:, 1:-1] - v[1:-1, :-2, 1:-1]
    return xp.sqrt(xp.mean((flow + w[1:-1, 1:-1, 2:] - w[1:-1, 1:-1, :-2]) ** 2))


@suite.add(normal(40_000, 3, dtype="float64"), uniform(1, 16, 40_000, dtype="float64"))
def inertia_tensor(xp: Namespace, points: Array, masses: Array) -> Array:
    offsets = points - xp.sum(points * masses[:, None], axis=0) / xp.sum(masses)
    return (offsets * masses[:, None]).T @ offsets


@suite.add(uniform(250, 320, 24, 91, 180), uniform(500, 1000, 24, 1, 1))
def saturation_humidity(xp: Namespace, kelvins: Array, pressure: Array) -> Array:
    vapour = 6.112 * xp.exp(17.67 * (kelvins - 273.15) / (kelvins - 29.65))
    return 0.622 * vapour / (pressure - 0.378 * vapour)


@suite.add(normal(600, 2), normal(600, 2))
def flocking(xp: Namespace, places: Array, speeds: Array) -> Array:
    near = xp.astype(xp.sum((places[:, None] - places[None]) ** 2, axis=2) < 0.25, "float32")
    return near @ speeds / xp.sum(near, axis=1, keepdims=True)


@suite.add(uniform(-1, 1, 77_777, dtype="float64"))
def chebyshev_series(xp: Namespace, x: Array) -> Array:
    before, last, total = x * 0 + 1, x, x
    for order in range(2, 18):
        before, last = last, 2 * x * last - before
        total = total + last / order
    return total


@suite.add(normal(2500, 6, 11))
def anova_ratios(xp: Namespace, x: Array) -> Array:
    means = xp.mean(x, axis=2)
    between = xp.sum((means - xp.mean(means, axis=1, keepdims=True)) ** 2, axis=1)
    return between / xp.sum((x - means[:, :, None]) ** 2, axis=(1, 2))


@suite.add(normal(12_000, 60), normal(60, 5))
def subspace_iteration(xp: Namespace, data: Array, basis: Array) -> Array:
    stretched = data.T @ (data @ basis)
    return stretched / xp.sqrt(xp.sum(stretched**2, axis=0))


@suite.add(uniform(0, 1, 150_000), uniform(0, 2, 150_000, dtype="int32"), uniform(0, 1, 33))
def rates_at_thresholds(xp: Namespace, scores: Array, labels: Array, cuts: Array) -> tuple[Array, Array]:
    above = scores[None] > cuts[:, None]
    return xp.sum(above & (labels == 1), axis=1), xp.sum(above & (labels == 0), axis=1)


@suite.add(normal(800, 640), uniform(0, 1, 800, 640))
def fill_missing(xp: Namespace, x: Array, chance: Array) -> Array:
    known = chance > 0.1
    means = xp.sum(xp.where(known, x, 0.0), axis=0) / xp.sum(xp.astype(known, "float32"), axis=0)
    return xp.where(known, x, means)


@suite.add(normal(900, 2), uniform(0, 1, 900, 900))
def neighbour_embedding_loss(xp: Namespace, points: Array, wanted: Array) -> Array:
    return xp.mean(wanted * xp.log1p(xp.sum((points[:, None] - points[None]) ** 2, axis=2)))


@suite.add(uniform(0, 255, 720, 960, 3, dtype="uint8"))
def colour_saturation(xp: Namespace, image: Array) -> Array:
    x = xp.astype(image, "float32")
    brightest = xp.max(x, axis=2)
    return (brightest - xp.min(x, axis=2)) / (brightest + 1)


@suite.add(uniform(0, 1, 3, 500, 700))
def unsharp_mask(xp: Namespace, image: Array) -> Array:
    wide = xp.pad(image, ((0, 0), (1, 1), (1, 1)))
    blur = (wide[:, :-2, 1:-1] + wide[:, 2:, 1:-1] + wide[:, 1:-1, :-2] + wide[:, 1:-1, 2:]) / 4
    return xp.minimum(xp.maximum(image + 1.5 * (image - blur), 0.0), 1.0)


@suite.add(uniform(0, 255, 600, 801, dtype="uint8"))
def local_binary_patterns(xp: Namespace, image: Array) -> Array:
    corners = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]
    bits = [xp.astype(image[y : y + 598, x : x + 799] > image[1:-1, 1:-1], "int32") for y, x in corners]
    return sum(bit * 2**place for place, bit in enumerate(bits))


@suite.add(normal(96, 96, 96), uniform(0, 1, 3, 3))
def intensity_projections(xp: Namespace, volume: Array, mix: Array) -> Array:
    views = xp.stack([xp.max(volume, axis=axis) for axis in range(3)], axis=2)
    return views @ mix


@suite.add(uniform(0, 1, 4096, 40), uniform(0, 1, 4096, 40, 3))
def volume_rendering(xp: Namespace, density: Array, colours: Array) -> Array:
    weights = (1 - xp.exp(-density)) * xp.exp(density - xp.cumsum(density, axis=1))
    return xp.sum(weights[:, :, None] * colours, axis=1)


@suite.add(normal(300_001), normal(300_001))
def frequency_demodulation(xp: Namespace, re: Array, im: Array) -> Array:
    cross, dot = im[1:] * re[:-1] - re[1:] * im[:-1], re[1:] * re[:-1] + im[1:] * im[:-1]
    return xp.mean(xp.atan2(cross, dot).reshape(-1, 10), axis=1)


@suite.add(normal(400, 512), uniform(0, 1, 512))
def overlap_add(xp: Namespace, frames: Array, window: Array) -> Array:
    shaped = frames * window
    return (shaped[1:, :256] + shaped[:-1, 256:]).reshape(-1)


@suite.add(normal(32, 5000, dtype="float64"))
def channel_correlations(xp: Namespace, channels: Array) -> Array:
    x = channels - xp.mean(channels, axis=0)
    x = x / xp.sqrt(xp.sum(x * x, axis=1, keepdims=True))
    return x @ x.T


@suite.add(normal(512, 256), weight(256, 8))
def expert_router(xp: Namespace, x: Array, gate: Array) -> tuple[Array, Array]:
    chances = xp.softmax(x @ gate)
    return xp.argmax(chances, axis=1), xp.mean(chances, axis=0)


@suite.add(normal(4, 384, 16), uniform(0, 0.1, 4, 384), normal(4, 384), normal(4, 16), normal(4, 16))
def state_space_step(
    xp: Namespace, state: Array, dt: Array, x: Array, b: Array, c: Array
) -> tuple[Array, Array]:
    state = state * xp.exp(-dt)[:, :, None] + (dt * x)[:, :, None] * b[:, None]
    return state, xp.sum(state * c[:, None], axis=2)


@suite.add(normal(2, 3, 160, 160), weight(96, 3, 4, 4), weight(96), weight(96))
def patch_embedding(xp: Namespace, images: Array, w: Array, gain: Array, bias: Array) -> Array:
    return xp.layer_norm(xp.transpose(xp.conv2d(images, w, stride=4), (0, 2, 3, 1)), gain, bias)


@suite.add(normal(8, 4, 77, 40), normal(8, 4, 19, 40), normal(8, 4, 19, 40))
def cross_attention(xp: Namespace, q: Array, k: Array, v: Array) -> Array:
    return xp.attention(q, k, v)


@suite.add(normal(50_000, 17), uniform(0, 1, 50_000, 17))
def focal_loss(xp: Namespace, logits: Array, draws: Array) -> Array:
    right = xp.sigmoid(xp.where(draws > 0.9, logits, -logits))
    return xp.sum(-((1 - right) ** 2) * xp.log(right), axis=1)


@suite.add(normal(256, 39), weight(39, 128), weight(128, 128), weight(128, 7))
def duelling_values(xp: Namespace, x: Array, first: Array, second: Array, head: Array) -> Array:
    y = xp.tanh(xp.tanh(x @ first) @ second) @ head
    return y[:, :1] + y[:, 1:] - xp.mean(y[:, 1:], axis=1, keepdims=True)


@suite.add(*[normal(777, 1001)] * 3)
def lion_step(xp: Namespace, w: Array, gradient: Array, mean: Array) -> tuple[Array, Array]:
    return w - 1e-4 * (xp.sign(0.9 * mean + 0.1 * gradient) + 0.1 * w), 0.99 * mean + 0.01 * gradient
