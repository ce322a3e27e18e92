"""Programs of the kinds that users bring. The fifth batch."""

import math

from workload import Array, Namespace, Suite, normal, uniform, weight

suite = Suite()


@suite.add(normal(5003, 90, dtype="float64", scale=0.01), uniform(0, 1, 5003, dtype="float64"))
def weighted_factor_risk(xp: Namespace, returns: Array, weights: Array) -> Array:
    return (returns * weights[:, None]).T @ returns / xp.sum(weights)


@suite.add(uniform(0.01, 0.06, 30_001, 1, dtype="float64"), uniform(0, 100, 30_001, 20, dtype="float64"))
def net_present_value(xp: Namespace, rates: Array, flows: Array) -> Array:
    years = xp.astype(xp.arange(20), "float64")
    return xp.sum(flows * xp.exp(-rates * years), axis=1)


@suite.add(uniform(50, 150, 700, 1300), uniform(1, 900, 700, 1300))
def volume_weighted_price(xp: Namespace, prices: Array, volumes: Array) -> Array:
    return xp.cumsum(prices * volumes, axis=1) / xp.cumsum(volumes, axis=1)


@suite.add(normal(20_000, 1), uniform(-3, -1, 125), uniform(0.2, 0.6, 125))
def default_probabilities(xp: Namespace, economy: Array, thresholds: Array, loadings: Array) -> Array:
    score = (thresholds - loadings * economy) / xp.sqrt(1 - loadings**2)
    return xp.mean(0.5 + 0.5 * xp.erf(score / math.sqrt(2)), axis=1)


@suite.add(normal(3, 257, 311), normal(257, 311))
def shallow_water_fluxes(xp: Namespace, state: Array, floor: Array) -> Array:
    depth = xp.abs(state[0] - floor) + 1
    flux = xp.stack([state[1], state[1] ** 2 / depth + 4.9 * depth**2, state[1] * state[2] / depth])
    return state[:, :, 1:-1] - 0.01 * (flux[:, :, 2:] - flux[:, :, :-2])


@suite.add(*[normal(100_003, 3, dtype="float64")] * 3)
def boris_push(xp: Namespace, velocity: Array, electric: Array, magnetic: Array) -> Array:
    def cross(a: Array, b: Array) -> Array:
        return xp.stack([a[:, i - 2] * b[:, i - 1] - a[:, i - 1] * b[:, i - 2] for i in range(3)], axis=1)

    before = velocity + 0.5 * electric
    turn = 2 * magnetic / (1 + xp.sum(magnetic**2, axis=1, keepdims=True))
    return before + cross(before + cross(before, magnetic), turn) + 0.5 * electric


@suite.add(uniform(200, 6000, 900, 1, dtype="float64"), uniform(0.3, 20, 411, dtype="float64"))
def black_body_spectra(xp: Namespace, kelvins: Array, microns: Array) -> Array:
    return 1.19e8 / (microns**5 * xp.expm1(14_388 / (microns * kelvins)))


@suite.add(normal(1500, 3), normal(1500), normal(41, 3))
def coulomb_probes(xp: Namespace, atoms: Array, charges: Array, probes: Array) -> Array:
    return xp.sum(charges / xp.sqrt(xp.sum((probes[:, None] - atoms[None]) ** 2, axis=2) + 0.1), axis=1)


@suite.add(normal(2000, 27, dtype="float64"), normal(27, 27, dtype="float64"), normal(2000, dtype="float64"))
def element_energies(xp: Namespace, displacements: Array, stiffness: Array, moduli: Array) -> Array:
    return 0.5 * moduli * xp.sum((displacements @ stiffness) * displacements, axis=1)


@suite.add(normal(50_001, 13), normal(13), uniform(0, 9, 50_001))
def poisson_newton_terms(xp: Namespace, x: Array, beta: Array, counts: Array) -> tuple[Array, Array]:
    rate = xp.exp(0.1 * (x @ beta))
    return x.T @ (counts - rate), x.T @ (x * rate[:, None])


@suite.add(normal(4, 1000, 310, dtype="float64"))
def chain_convergence(xp: Namespace, draws: Array) -> Array:
    means = xp.mean(draws, axis=1)
    within = xp.mean((draws - means[:, None]) ** 2, axis=(0, 1))
    return xp.sqrt(1 + xp.mean((means - xp.mean(means, axis=0)) ** 2, axis=0) / within)


@suite.add(normal(333, 2100))
def winsorised_means(xp: Namespace, x: Array) -> Array:
    spread = xp.mean(xp.abs(x), axis=1, keepdims=True)
    return xp.mean(xp.minimum(xp.maximum(x, -2 * spread), 2 * spread), axis=1)


@suite.add(normal(1100), normal(1100))
def kendall_correlation(xp: Namespace, x: Array, y: Array) -> Array:
    return xp.mean(xp.sign(x[:, None] - x[None]) * xp.sign(y[:, None] - y[None]))


@suite.add(uniform(0, 3, 900, 4001, dtype="int8"))
def allele_frequencies(xp: Namespace, genotypes: Array) -> tuple[Array, Array]:
    return xp.sum(genotypes, axis=0), xp.sum(genotypes == 1, axis=1)


@suite.add(uniform(0, 2**31, 400_009, dtype="int64"))
def bit_counts(xp: Namespace, x: Array) -> Array:
    x = x - ((x >> 1) & 0x55555555)
    x = (x & 0x33333333) + ((x >> 2) & 0x33333333)
    return (((x + (x >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF


@suite.add(uniform(0, 5000, 300_000, dtype="int64"), uniform(0, 90, 300_000))
def deviation_from_group(xp: Namespace, groups: Array, values: Array) -> Array:
    means = xp.scatter_add(5000, groups, values) / xp.scatter_add(5000, groups, values * 0 + 1)
    return values - xp.take(means, groups, axis=0)


@suite.add(uniform(0, 1023, 1024, 1536, dtype="int16"))
def demosaic_half_size(xp: Namespace, raw: Array) -> Array:
    x = xp.astype(raw, "float32") / 1023
    return xp.stack([x[::2, ::2], (x[1::2, ::2] + x[::2, 1::2]) / 2, x[1::2, 1::2]], axis=2)


@suite.add(normal(481, 641))
def total_variation_step(xp: Namespace, image: Array) -> Array:
    dx, dy = xp.roll(image, -1, 1) - image, xp.roll(image, -1, 0) - image
    length = xp.sqrt(dx * dx + dy * dy + 1e-3)
    px, py = dx / length, dy / length
    return image + 0.1 * (px - xp.roll(px, 1, 1) + py - xp.roll(py, 1, 0))


@suite.add(uniform(0, 1, 6, 512, 512), uniform(0, 1, 6, 512, 512))
def block_similarity(xp: Namespace, a: Array, b: Array) -> Array:
    def local(x: Array) -> Array:
        return xp.mean(x.reshape(6, 64, 8, 64, 8), axis=(2, 4))

    mean_a, mean_b = local(a), local(b)
    spread = local(a * a) + local(b * b) - mean_a**2 - mean_b**2
    return (2 * (local(a * b) - mean_a * mean_b) + 0.01) / (spread + 0.01)


@suite.add(normal(300, 400), uniform(0, 298, 350, 450), uniform(0, 398, 350, 450))
def bilinear_warp(xp: Namespace, image: Array, y: Array, x: Array) -> Array:
    corner = xp.astype(y, "int64") * 400 + xp.astype(x, "int64")
    a, b, c, d = (xp.take(image.reshape(-1), corner + step, axis=0) for step in (0, 1, 400, 401))
    u, v = x - xp.floor(x), y - xp.floor(y)
    return (a + (b - a) * u) * (1 - v) + (c + (d - c) * u) * v


@suite.add(normal(7, 48_000), normal(7, 19))
def beamformer_power(xp: Namespace, microphones: Array, steering: Array) -> Array:
    return xp.mean((steering.T @ microphones) ** 2, axis=1)


@suite.add(normal(16, 32_768, dtype="float64"))
def haar_levels(xp: Namespace, x: Array) -> Array:
    details = []
    for _ in range(3):
        details.append((x[:, ::2] - x[:, 1::2]) / math.sqrt(2))
        x = (x[:, ::2] + x[:, 1::2]) / math.sqrt(2)
    return xp.concatenate([x, *reversed(details)], axis=1)


@suite.add(normal(900, 513), normal(900, 513))
def spectral_gate(xp: Namespace, re: Array, im: Array) -> tuple[Array, Array]:
    power = re * re + im * im
    gain = xp.maximum(1 - xp.mean(power[:40], axis=0) / (power + 1e-6), 0.05)
    return re * gain, im * gain


@suite.add(normal(60_000, 2), normal(16, 2))
def nearest_symbol_odds(xp: Namespace, received: Array, symbols: Array) -> Array:
    distances = xp.sum((received[:, None] - symbols[None]) ** 2, axis=2)
    return xp.min(distances[:, :8], axis=1) - xp.min(distances[:, 8:], axis=1)


@suite.add(normal(3, 49, 192), weight(49, 96), weight(96, 49))
def token_mixer(xp: Namespace, x: Array, first: Array, second: Array) -> Array:
    return x + xp.transpose(xp.gelu(xp.transpose(x, (0, 2, 1)) @ first) @ second, (0, 2, 1))


@suite.add(normal(700, 100), normal(700, 100))
def distillation_loss(xp: Namespace, student: Array, teacher: Array) -> Array:
    wanted = xp.log_softmax(teacher / 3)
    return xp.mean(xp.sum(xp.exp(wanted) * (wanted - xp.log_softmax(student / 3)), axis=1))


@suite.add(*[normal(2, 6, 1025, 24)] * 3)
def linear_attention(xp: Namespace, q: Array, k: Array, v: Array) -> Array:
    q, k = xp.relu(q) + 0.01, xp.relu(k) + 0.01
    return (
        q
        @ (xp.transpose(k, (0, 1, 3, 2)) @ v)
        / xp.sum(q * xp.sum(k, axis=2, keepdims=True), axis=3)[..., None]
    )


@suite.add(normal(1, 48, 37, 53), weight(12, 48, 3, 3))
def pixel_shuffle_head(xp: Namespace, x: Array, w: Array) -> Array:
    parts = xp.conv2d(x, w, padding=1).reshape(3, 2, 2, 37, 53)
    return xp.transpose(parts, (0, 3, 1, 4, 2)).reshape(3, 74, 106)


@suite.add(normal(3000, 48), uniform(0, 3000, 3000, 9, dtype="int64"), weight(48, 48), weight(48, 48))
def graph_layer(xp: Namespace, nodes: Array, neighbours: Array, own: Array, other: Array) -> Array:
    return xp.relu(nodes @ own + xp.max(xp.embedding(nodes, neighbours), axis=1) @ other)


@suite.add(normal(200, 450, scale=0.02))
def orthogonalised_update(xp: Namespace, x: Array) -> Array:
    for _ in range(3):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x
