"""Programs of the kinds that users bring. The third batch."""

import math

from workload import Array, Namespace, Suite, normal, uniform, weight

suite = Suite()


@suite.add(uniform(0, 30, 2001, dtype="float64"), uniform(0, 30, 2001, dtype="float64"))
def binomial_tree_steps(xp: Namespace, values: Array, exercise: Array) -> Array:
    for step in range(1, 9):
        values = xp.maximum(0.999 * (0.51 * values[1:] + 0.49 * values[:-1]), exercise[:-step])
    return values


@suite.add(normal(64, 4000, 5), uniform(0, 1, 5, 5), uniform(90, 110, 5))
def basket_barrier_option(xp: Namespace, shocks: Array, factor: Array, spots: Array) -> Array:
    baskets = xp.mean(spots * xp.exp(xp.cumsum(0.01 * (shocks @ factor), axis=0)), axis=2)
    return xp.mean(xp.where(xp.min(baskets, axis=0) > 70, xp.maximum(baskets[-1] - 100, 0), 0))


@suite.add(
    uniform(0, 1e5, 250_000, dtype="float64"),
    uniform(0, 1e5, 7, dtype="float64"),
    uniform(0, 0.1, 7, dtype="float64"),
)
def progressive_tax(xp: Namespace, incomes: Array, thresholds: Array, rates: Array) -> Array:
    return xp.sum(xp.maximum(incomes[:, None] - thresholds, 0) * rates, axis=1)


@suite.add(normal(750, 400, dtype="float64"), normal(750, dtype="float64"))
def market_betas(xp: Namespace, returns: Array, market: Array) -> Array:
    centred = market - xp.mean(market)
    return xp.sum((returns - xp.mean(returns, axis=0)) * centred[:, None], axis=0) / xp.sum(centred**2)


@suite.add(uniform(0, 1, 600, 600), uniform(0, 1, 600, 600))
def reaction_diffusion(xp: Namespace, u: Array, v: Array) -> tuple[Array, Array]:
    def laplacian(x: Array) -> Array:
        return sum(xp.roll(x, shift, axis=axis) for axis in (0, 1) for shift in (1, -1)) - 4 * x

    reaction = u * v * v
    return u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u), v + 0.08 * laplacian(v) + reaction - 0.1 * v


@suite.add(uniform(0, 2, 1000, 1000, dtype="int8"))
def ising_energy(xp: Namespace, bits: Array) -> Array:
    spins = 2 * bits - 1
    return -xp.sum(spins * (xp.roll(spins, 1, axis=0) + xp.roll(spins, 1, axis=1)))


@suite.add(normal(20_000, 3), normal(33, 3, scale=3), uniform(0.5, 1, 33))
def nearest_sphere_hit(xp: Namespace, rays: Array, centres: Array, radii: Array) -> Array:
    along = rays @ centres.T
    inside = along * along - xp.sum(centres * centres, axis=1) + radii * radii
    return xp.min(xp.where(inside > 0, along - xp.sqrt(xp.abs(inside) + 0.1), 99.0), axis=1)


@suite.add(normal(150_000, 4), normal(150_000, 4))
def quaternion_product(xp: Namespace, p: Array, q: Array) -> Array:
    (a, b, c, d), (e, f, g, h) = [[each[:, at] for at in range(4)] for each in (p, q)]
    parts = [a * e - b * f - c * g - d * h, a * f + b * e + c * h - d * g, a * g - b * h + c * e + d * f]
    return xp.stack([*parts, a * h + b * g - c * f + d * e], axis=1)


@suite.add(
    normal(50_000, 7, dtype="float64"),
    normal(50_000, dtype="float64"),
    uniform(0, 50_000, 50_000, 7, dtype="int32"),
)
def sparse_matrix_times_vector(xp: Namespace, entries: Array, x: Array, columns: Array) -> Array:
    return xp.sum(entries * xp.take(x, columns, axis=0), axis=1)


@suite.add(normal(900, 900, dtype="float64"), normal(900, dtype="float64"), normal(900, dtype="float64"))
def conjugate_gradient_step(xp: Namespace, a: Array, direction: Array, residual: Array) -> Array:
    image = a @ direction
    fresh = residual - xp.sum(residual * residual) / (xp.abs(xp.sum(direction * image)) + 1) * image
    return fresh + xp.sum(fresh * fresh) / xp.sum(residual * residual) * direction


@suite.add(uniform(0.1, 1, 400, 1000), uniform(0.1, 1, 400, 1000))
def jensen_shannon(xp: Namespace, p: Array, q: Array) -> Array:
    p, q = p / xp.sum(p, axis=1, keepdims=True), q / xp.sum(q, axis=1, keepdims=True)
    middle = (p + q) / 2
    return xp.sum(p * xp.log(p / middle) + q * xp.log(q / middle), axis=1) / 2


@suite.add(normal(128, 45), normal(45, 45), normal(128, 45))
def viterbi_step(xp: Namespace, scores: Array, transitions: Array, emissions: Array) -> tuple[Array, Array]:
    paths = scores[:, :, None] + transitions
    return xp.max(paths, axis=1) + emissions, xp.argmax(paths, axis=1)


@suite.add(uniform(0, 1, 500, 300), uniform(0.1, 1, 500, 12), uniform(0.1, 1, 12, 300))
def factorisation_update(xp: Namespace, data: Array, w: Array, h: Array) -> Array:
    return h * (w.T @ data) / (w.T @ w @ h)


@suite.add(
    uniform(0, 10, 400_000, dtype="int64"), uniform(0, 10, 400_000, dtype="int64"), uniform(0, 1, 400_000)
)
def confusion_matrix(xp: Namespace, truth: Array, guess: Array, weights: Array) -> Array:
    return xp.scatter_add(100, truth * 10 + guess, weights).reshape(10, 10)


@suite.add(
    uniform(0, 50, 600_000, dtype="int32"),
    uniform(900, 9000, 600_000, dtype="float64"),
    uniform(0, 0.1, 600_000, dtype="float64"),
)
def filtered_revenue(xp: Namespace, quantity: Array, price: Array, discount: Array) -> Array:
    return xp.sum(xp.where((quantity < 24) & (discount >= 0.05) & (discount <= 0.07), price * discount, 0))


@suite.add(uniform(0, 256, 900, 1200, dtype="uint8"))
def dilate(xp: Namespace, image: Array) -> Array:
    across = xp.maximum(xp.maximum(image[:, :-2], image[:, 1:-1]), image[:, 2:])
    return xp.maximum(xp.maximum(across[:-2], across[1:-1]), across[2:])


@suite.add(uniform(0, 1, 480, 640))
def bilateral_filter(xp: Namespace, image: Array) -> Array:
    centre, total, weights = image[1:-1, 1:-1], 0, 0
    for y in range(3):
        for x in range(3):
            near = image[y : y + 478, x : x + 638]
            share = xp.exp(-20 * (near - centre) ** 2 - 0.5 * math.hypot(y - 1, x - 1))
            total, weights = total + share * near, weights + share
    return total / weights


@suite.add(uniform(0, 1, 600, 800, 4), uniform(0, 1, 600, 800, 3))
def alpha_blend(xp: Namespace, top: Array, bottom: Array) -> Array:
    return top[..., :3] * top[..., 3:] + bottom * (1 - top[..., 3:])


@suite.add(uniform(0, 1, 1024, 768))
def integral_image(xp: Namespace, image: Array) -> Array:
    return xp.cumsum(xp.cumsum(image, axis=0), axis=1)


@suite.add(normal(4, 3, 224, 224))
def image_to_patches(xp: Namespace, x: Array) -> Array:
    return xp.contiguous(
        xp.transpose(x.reshape(4, 3, 14, 16, 14, 16), (0, 2, 4, 1, 3, 5)).reshape(4, 196, 768)
    )


@suite.add(uniform(0, 50, 700, 4))
def box_overlaps(xp: Namespace, boxes: Array) -> Array:
    low, high = boxes[:, :2], boxes[:, :2] + boxes[:, 2:] + 1
    sides = xp.maximum(xp.minimum(high[:, None], high[None]) - xp.maximum(low[:, None], low[None]), 0)
    common, areas = sides[..., 0] * sides[..., 1], (boxes[:, 2] + 1) * (boxes[:, 3] + 1)
    return common / (areas[:, None] + areas[None] - common)


@suite.add(uniform(0, 1, 48_000), uniform(1, 30, 24), uniform(0, 1, 24))
def additive_synthesis(xp: Namespace, times: Array, frequencies: Array, amplitudes: Array) -> Array:
    return xp.sum(amplitudes[:, None] * xp.sin(frequencies[:, None] * times[None]), axis=0)


@suite.add(normal(8, 160_000, scale=0.2))
def frame_energy_and_crossings(xp: Namespace, audio: Array) -> tuple[Array, Array]:
    frames = audio.reshape(8, 400, 400)
    return xp.sqrt(xp.mean(frames * frames, axis=2)), xp.sum(frames[..., 1:] * frames[..., :-1] < 0, axis=2)


@suite.add(normal(2, 128, 32, 32), normal(128, 1, 1), normal(128, 1, 1))
def group_norm_silu(xp: Namespace, x: Array, gain: Array, bias: Array) -> Array:
    groups = x.reshape(2, 32, -1)
    centred = groups - xp.mean(groups, axis=2, keepdims=True)
    return xp.silu(
        (centred / xp.sqrt(xp.mean(centred**2, axis=2, keepdims=True) + 1e-5)).reshape(x.shape) * gain + bias
    )


@suite.add(
    normal(1, 32, 28, 28),
    weight(192, 32, 1, 1, scale=0.2),
    weight(192, 1, 3, 3, scale=0.3),
    weight(32, 192, 1, 1),
)
def inverted_bottleneck(xp: Namespace, x: Array, widen: Array, depthwise: Array, narrow: Array) -> Array:
    wide = xp.relu(xp.conv2d(xp.relu(xp.conv2d(x, widen)), depthwise, padding=1, groups=192))
    return x + xp.conv2d(wide, narrow)


@suite.add(normal(4, 96, 28, 28), weight(96, 24, scale=0.3), weight(24, 96, scale=0.3))
def squeeze_and_excite(xp: Namespace, x: Array, down: Array, up: Array) -> Array:
    return x * xp.sigmoid(xp.relu(xp.mean(x, axis=(2, 3)) @ down) @ up)[:, :, None, None]


@suite.add(normal(512, 768), normal(512, 768), normal(768))
def layer_norm_backward(xp: Namespace, x: Array, upstream: Array, gain: Array) -> tuple[Array, Array]:
    centred = x - xp.mean(x, axis=1, keepdims=True)
    scale = 1 / xp.sqrt(xp.mean(centred**2, axis=1, keepdims=True) + 1e-5)
    unit, pushed = centred * scale, upstream * gain
    drift = xp.mean(pushed, axis=1, keepdims=True) + unit * xp.mean(pushed * unit, axis=1, keepdims=True)
    return scale * (pushed - drift), xp.sum(upstream * unit, axis=0)


@suite.add(normal(1000, 512))
def quantise_rows(xp: Namespace, x: Array) -> tuple[Array, Array]:
    scale = xp.max(xp.abs(x), axis=1, keepdims=True) / 127
    return xp.astype(xp.round(x / scale), "int8"), scale


@suite.add(normal(2, 21, 128, 128))
def segmentation_probabilities(xp: Namespace, logits: Array) -> tuple[Array, Array]:
    powers = xp.exp(logits - xp.max(logits, axis=1, keepdims=True))
    return powers / xp.sum(powers, axis=1, keepdims=True), xp.argmax(logits, axis=1)


@suite.add(normal(64, 200), uniform(0, 1, 64, 10), normal(200, 100, scale=0.1), normal(100, 10, scale=0.1))
def two_layer_training_step(
    xp: Namespace, x: Array, y: Array, first: Array, second: Array
) -> tuple[Array, Array]:
    hidden = xp.tanh(x @ first)
    error = (xp.softmax(hidden @ second) - y) / 64
    return first - 0.1 * (x.T @ (error @ second.T * (1 - hidden * hidden))), second - 0.1 * (hidden.T @ error)
