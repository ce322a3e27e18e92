"""Programs of the kinds that users bring. The fourth batch."""

import math

from workload import Array, Namespace, Suite, normal, uniform, weight

suite = Suite()


@suite.add(normal(2520, 300, dtype="float64", scale=0.01))
def rebalanced_portfolio(xp: Namespace, returns: Array) -> Array:
    growth = xp.exp(xp.cumsum(returns.reshape(120, 21, 300), axis=1))
    return xp.log(xp.mean(growth[:, -1], axis=1))


@suite.add(uniform(1e4, 1e6, 90_001, dtype="float64"), uniform(0.01, 0.09, 90_001, dtype="float64"))
def mortgage_balance(xp: Namespace, principal: Array, rate: Array) -> Array:
    growth = 1 + rate / 12
    payment = principal * (growth - 1) / (1 - growth**-360)
    return principal * growth**60 - payment * (growth**60 - 1) / (growth - 1)


@suite.add(uniform(0, 1, 3000, 21, 21))
def credit_migration(xp: Namespace, steps: Array) -> Array:
    steps = steps / xp.sum(steps, axis=2, keepdims=True)
    twice = steps @ steps
    return (twice @ twice)[:, :, -1]


@suite.add(uniform(90, 110, 40_000, 12), uniform(1, 500, 40_000, 12))
def order_book_imbalance(xp: Namespace, prices: Array, sizes: Array) -> tuple[Array, Array]:
    bids, asks = xp.sum(sizes[:, :6], axis=1), xp.sum(sizes[:, 6:], axis=1)
    return xp.sum(prices * sizes, axis=1) / (bids + asks), (bids - asks) / (bids + asks)


@suite.add(normal(700, 500), normal(700, 499), normal(699, 500))
def maxwell_step(xp: Namespace, electric: Array, across: Array, down: Array) -> tuple[Array, ...]:
    across = across - 0.5 * (electric[:, 1:] - electric[:, :-1])
    down = down + 0.5 * (electric[1:] - electric[:-1])
    curl = (down[1:, 1:-1] - down[:-1, 1:-1]) - (across[1:-1, 1:] - across[1:-1, :-1])
    return electric + 0.5 * xp.pad(curl, ((1, 1), (1, 1))), across, down


@suite.add(normal(60_000, 3, 3, dtype="float64"))
def von_mises_stress(xp: Namespace, gradient: Array) -> Array:
    strain = (gradient + xp.transpose(gradient, (0, 2, 1))) / 2
    trace = strain[:, 0, 0] + strain[:, 1, 1] + strain[:, 2, 2]
    return xp.sqrt(1.5 * xp.abs(xp.sum(strain * strain, axis=(1, 2)) - trace * trace / 3))


@suite.add(normal(20_000, 3), uniform(0, 20_000, 20_000, 14, dtype="int64"))
def spring_mesh_forces(xp: Namespace, points: Array, neighbours: Array) -> Array:
    gaps = xp.embedding(points, neighbours) - points[:, None]
    lengths = xp.sqrt(xp.sum(gaps * gaps, axis=2, keepdims=True) + 1e-3)
    return xp.sum(gaps * (1 - 1 / lengths), axis=1)


@suite.add(uniform(0, 6.28, 150_000, dtype="float64"), uniform(0, 0.6, 150_000, dtype="float64"))
def kepler_equation(xp: Namespace, mean: Array, eccentricity: Array) -> Array:
    angle = mean
    for _ in range(4):
        angle = angle - (angle - eccentricity * xp.sin(angle) - mean) / (1 - eccentricity * xp.cos(angle))
    return angle


@suite.add(uniform(0, 6.28, 777), normal(777))
def coupled_oscillators(xp: Namespace, phases: Array, speeds: Array) -> Array:
    return phases + 0.01 * (speeds + xp.mean(xp.sin(phases[None] - phases[:, None]), axis=1))


@suite.add(normal(12, 12, dtype="float64"), normal(12, 12, dtype="float64"), normal(12, dtype="float64"))
def kalman_prediction(xp: Namespace, motion: Array, spread: Array, state: Array) -> tuple[Array, Array]:
    return motion @ state, motion @ spread @ motion.T + 0.01 * spread


@suite.add(normal(18_000, 37), normal(18_000, 45))
def welch_test(xp: Namespace, first: Array, second: Array) -> Array:
    def moments(x: Array) -> tuple[Array, Array]:
        mean = xp.mean(x, axis=1)
        return mean, xp.sum((x - mean[:, None]) ** 2, axis=1) / (x.shape[1] * (x.shape[1] - 1))

    (a, a_spread), (b, b_spread) = moments(first), moments(second)
    return (a - b) / xp.sqrt(a_spread + b_spread)


@suite.add(uniform(0, 1, 1200, 900), uniform(0, 1, 1200, 17), uniform(0, 1, 17, 900))
def nonnegative_factors(xp: Namespace, data: Array, left: Array, right: Array) -> Array:
    return left * ((data / (left @ right)) @ right.T) / xp.sum(right, axis=1)


@suite.add(uniform(0, 50, 1500, 700, dtype="int32"))
def chi_squared(xp: Namespace, table: Array) -> Array:
    counts = xp.astype(table, "float32")
    expected = xp.sum(counts, axis=1, keepdims=True) * xp.sum(counts, axis=0) / xp.sum(counts)
    return xp.sum((counts - expected) ** 2 / expected)


@suite.add(uniform(0, 1, 40_000), uniform(0, 40_000, 2, 500_000, dtype="int64"))
def page_rank_step(xp: Namespace, rank: Array, edges: Array) -> Array:
    return 0.15 + 0.85 * xp.scatter_add(40_000, edges[1], xp.take(rank, edges[0], axis=0))


@suite.add(uniform(0, 4, 3000, 151, dtype="uint8"), uniform(0, 4, 40, 151, dtype="uint8"))
def read_mismatches(xp: Namespace, reads: Array, barcodes: Array) -> Array:
    return xp.min(xp.sum(reads[:, None] != barcodes[None], axis=2), axis=1)


@suite.add(uniform(0, 4e9, 700_001, dtype="int64"))
def time_of_day(xp: Namespace, seconds: Array) -> tuple[Array, Array]:
    return (seconds // 86_400 + 4) % 7, seconds % 86_400 // 3600


@suite.add(uniform(0, 255, 1080, 1920, dtype="uint8"))
def thumbnail(xp: Namespace, image: Array) -> Array:
    return xp.mean(xp.astype(image, "float32").reshape(270, 4, 480, 4), axis=(1, 3))


@suite.add(uniform(0, 1, 601, 803))
def harris_corners(xp: Namespace, image: Array) -> Array:
    def box(x: Array) -> Array:
        x = x[:-2] + x[1:-1] + x[2:]
        return x[:, :-2] + x[:, 1:-1] + x[:, 2:]

    dx, dy = image[1:-1, 2:] - image[1:-1, :-2], image[2:, 1:-1] - image[:-2, 1:-1]
    xx, yy, xy = box(dx * dx), box(dy * dy), box(dx * dy)
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


@suite.add(uniform(0.01, 8, 720, 1280, 3))
def tone_map(xp: Namespace, radiance: Array) -> Array:
    light = xp.mean(radiance, axis=2, keepdims=True)
    key = xp.exp(xp.mean(xp.log(light)))
    return (radiance / (key + light)) ** (1 / 2.2)


@suite.add(uniform(0, 1, 240, 352), uniform(0, 1, 240, 352))
def stereo_disparity(xp: Namespace, left: Array, right: Array) -> Array:
    costs = xp.stack([xp.abs(left[:, 16:] - right[:, 16 - shift : 352 - shift]) for shift in range(16)])
    return xp.argmin(costs[:, :-2] + costs[:, 1:-1] + costs[:, 2:], axis=0)


@suite.add(uniform(-30_000, 30_000, 441_000, 2, dtype="int16"))
def mu_law_mono(xp: Namespace, samples: Array) -> Array:
    mono = xp.mean(xp.astype(samples, "float32"), axis=1) / 32_768
    return xp.sign(mono) * xp.log1p(255 * xp.abs(mono)) / math.log(256)


@suite.add(uniform(0, 4, 1000, 257), weight(257, 80), weight(80, 13))
def mel_cepstrum(xp: Namespace, spectrum: Array, filters: Array, cosines: Array) -> Array:
    cepstrum = xp.log((spectrum**2) @ xp.abs(filters) + 1e-6) @ cosines
    return cepstrum - xp.mean(cepstrum, axis=0)


@suite.add(normal(64, 4096), normal(64, 4096), normal(2048), normal(2048))
def butterfly_stage(xp: Namespace, re: Array, im: Array, cos: Array, sin: Array) -> tuple[Array, Array]:
    a, b = re[:, 1::2] * cos - im[:, 1::2] * sin, re[:, 1::2] * sin + im[:, 1::2] * cos
    return (
        xp.concatenate([re[:, ::2] + a, re[:, ::2] - a], axis=1),
        xp.concatenate([im[:, ::2] + b, im[:, ::2] - b], axis=1),
    )


@suite.add(normal(48, 6000))
def autocorrelation(xp: Namespace, signals: Array) -> Array:
    return xp.stack([xp.mean(signals[:, lag:] * signals[:, : 6000 - lag], axis=1) for lag in range(10)])


@suite.add(normal(37, 200), normal(37, 200), weight(200, 600), weight(200, 600))
def gru_cell(xp: Namespace, x: Array, state: Array, from_input: Array, from_state: Array) -> Array:
    a, b = x @ from_input, state @ from_state
    reset, keep = xp.sigmoid(a[:, :200] + b[:, :200]), xp.sigmoid(a[:, 200:400] + b[:, 200:400])
    return keep * state + (1 - keep) * xp.tanh(a[:, 400:] + reset * b[:, 400:])


@suite.add(normal(384, 130), normal(384, 130))
def contrastive_loss(xp: Namespace, images: Array, texts: Array) -> Array:
    images = images / xp.sqrt(xp.sum(images**2, axis=1, keepdims=True))
    texts = texts / xp.sqrt(xp.sum(texts**2, axis=1, keepdims=True))
    scores = images @ texts.T * 14
    return -xp.mean(xp.diagonal(xp.log_softmax(scores)) + xp.diagonal(xp.log_softmax(scores.T)))


@suite.add(normal(5, 1024), weight(1024, 1024), weight(1024, 8), weight(8, 1024))
def low_rank_adapter(xp: Namespace, x: Array, base: Array, down: Array, up: Array) -> Array:
    return x @ base + 2 * ((x @ down) @ up)


@suite.add(normal(512, 26, 16))
def feature_interactions(xp: Namespace, features: Array) -> Array:
    return xp.relu(features @ xp.transpose(features, (0, 2, 1))).reshape(512, 676)


@suite.add(normal(2, 24, 45, 45), weight(40, 24, 5, 5), weight(40, 1, 1))
def wide_kernel_conv(xp: Namespace, x: Array, w: Array, bias: Array) -> Array:
    return xp.gelu(xp.conv2d(x, w, padding=2) + bias)


@suite.add(normal(1100, 700), normal(1100, 700), uniform(1, 2, 1100), uniform(1, 2, 700))
def adafactor_step(
    xp: Namespace, w: Array, gradient: Array, rows: Array, columns: Array
) -> tuple[Array, ...]:
    rows = 0.9 * rows + 0.1 * xp.mean(gradient**2, axis=1)
    columns = 0.9 * columns + 0.1 * xp.mean(gradient**2, axis=0)
    update = gradient / xp.sqrt(rows[:, None] * columns / xp.mean(rows))
    return w - 1e-3 * update / xp.maximum(xp.sqrt(xp.mean(update**2)), 1.0), rows, columns
