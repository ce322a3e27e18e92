"""Programs of the kinds that users bring. The first batch."""

import math

from workload import Array, Namespace, Suite, normal, uniform, weight

suite = Suite()


@suite.add(uniform(50, 150, 200_003), uniform(50, 150, 200_003), uniform(0.1, 2, 200_003))
def black_scholes(xp: Namespace, spot: Array, strike: Array, years: Array) -> Array:
    spread = 0.25 * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (0.03 + 0.25**2 / 2) * years) / spread
    below = [(1 + xp.erf(d / math.sqrt(2))) / 2 for d in (d1, d1 - spread)]
    return spot * below[0] - strike * xp.exp(-0.03 * years) * below[1]


@suite.add(normal(5000, 252))
def asian_option(xp: Namespace, shocks: Array) -> Array:
    paths = 100 * xp.exp(xp.cumsum(0.0001 + 0.012 * shocks, axis=1))
    return xp.mean(xp.maximum(xp.mean(paths, axis=1) - 100, 0))


@suite.add(normal(2500, 301, dtype="float64"))
def covariance(xp: Namespace, returns: Array) -> Array:
    centred = returns - xp.mean(returns, axis=0)
    return centred.T @ centred / 2499


@suite.add(uniform(90, 110, 300, 2001, dtype="float64"))
def sharpe_ratio(xp: Namespace, prices: Array) -> Array:
    returns = prices[:, 1:] / prices[:, :-1] - 1
    mean = xp.mean(returns, axis=1, keepdims=True)
    return mean[:, 0] / xp.sqrt(xp.mean((returns - mean) ** 2, axis=1))


@suite.add(normal(1001, 1003))
def heat_two_steps(xp: Namespace, u: Array) -> Array:
    for _ in range(2):
        centre = u[1:-1, 1:-1]
        u = centre + 0.2 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * centre)
    return u


@suite.add(normal(97, 98, 99, dtype="float64"), normal(97, 98, 99, dtype="float64"))
def periodic_wave(xp: Namespace, now: Array, before: Array) -> Array:
    around = sum(xp.roll(now, shift, axis=axis) for axis in range(3) for shift in (1, -1))
    return 2 * now - before + 0.1 * (around - 6 * now)


@suite.add(uniform(0, 30, 1500, 3, dtype="float64"))
def lennard_jones(xp: Namespace, positions: Array) -> Array:
    inverse = 1 / (xp.sum((positions[:, None] - positions[None]) ** 2, axis=-1) + 0.8)
    sixth = inverse * inverse * inverse
    return xp.sum(sixth * sixth - sixth)


@suite.add(normal(100_000, 3), normal(100_000, 3))
def bounce(xp: Namespace, positions: Array, velocities: Array) -> tuple[Array, Array]:
    speed = xp.sqrt(xp.sum(velocities * velocities, axis=1, keepdims=True))
    velocities = velocities * (1 - 0.01 * speed)
    positions = positions + 0.1 * velocities
    return positions, xp.where(xp.abs(positions) > 2, -velocities, velocities)


@suite.add(uniform(-2, 1, 301, 401), uniform(-1, 1, 301, 401))
def mandelbrot(xp: Namespace, real: Array, imaginary: Array) -> Array:
    x, y = real, imaginary
    for _ in range(6):
        x, y = xp.clip(x * x - y * y + real, -2, 2), xp.clip(2 * x * y + imaginary, -2, 2)
    return x * x + y * y


@suite.add(normal(20_000, 37))
def standardise(xp: Namespace, table: Array) -> Array:
    centred = table - xp.mean(table, axis=0)
    return centred / xp.sqrt(xp.mean(centred * centred, axis=0))


@suite.add(normal(3001), normal(2000))
def kernel_density(xp: Namespace, samples: Array, points: Array) -> Array:
    return xp.mean(xp.exp(-0.5 * ((points[:, None] - samples[None]) / 0.3) ** 2), axis=1)


@suite.add(normal(30_000, 50), uniform(0, 1, 30_000), normal(50, scale=0.1))
def logistic_gradient(xp: Namespace, features: Array, labels: Array, weights: Array) -> Array:
    return (xp.sigmoid(features @ weights) - labels) @ features / 30_000


@suite.add(uniform(0, 256, 1_000_000, dtype="int64"), uniform(0, 1, 1_000_000, dtype="float64"))
def weighted_histogram(xp: Namespace, bins: Array, weights: Array) -> Array:
    return xp.scatter_add(256, bins, weights)


@suite.add(normal(3_000_001, dtype="float64"))
def moments(xp: Namespace, x: Array) -> tuple[Array, ...]:
    centred = x - xp.mean(x)
    return xp.mean(centred**2), xp.mean(centred**3), xp.mean(centred**4)


@suite.add(uniform(0, 256, 1080, 1920, 3, dtype="uint8"))
def grey_scale(xp: Namespace, image: Array) -> Array:
    wide = xp.astype(image, "int32")
    return xp.astype((77 * wide[..., 0] + 150 * wide[..., 1] + 29 * wide[..., 2]) // 256, "uint8")


@suite.add(uniform(0, 1, 721, 1283))
def sobel(xp: Namespace, image: Array) -> Array:
    p = xp.pad(image, [(1, 1), (1, 1)])
    across, down = p[:, 2:] - p[:, :-2], p[2:] - p[:-2]
    x = across[:-2] + 2 * across[1:-1] + across[2:]
    y = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return xp.sqrt(x * x + y * y)


@suite.add(uniform(0, 256, 8, 224, 224, 3, dtype="uint8"), uniform(0.4, 0.5, 3), uniform(0.2, 0.3, 3))
def normalise_images(xp: Namespace, images: Array, mean: Array, deviation: Array) -> Array:
    return xp.contiguous(xp.transpose((xp.astype(images, "float32") / 255 - mean) / deviation, (0, 3, 1, 2)))


@suite.add(uniform(0, 2, 500, 701, dtype="int32"))
def game_of_life(xp: Namespace, board: Array) -> Array:
    p = xp.pad(board, [(1, 1), (1, 1)])
    around = sum(p[y : y + 500, x : x + 701] for y in range(3) for x in range(3)) - board
    return xp.astype((around == 3) | ((around == 2) & (board == 1)), "int32")


@suite.add(normal(1, 1, 1, 480_000), weight(1, 1, 1, 63))
def fir_filter(xp: Namespace, signal: Array, taps: Array) -> Array:
    return xp.conv2d(signal, taps)


@suite.add(normal(500, 400), weight(400, 201), weight(400, 201), uniform(0, 1, 400))
def spectrogram(xp: Namespace, frames: Array, cosines: Array, sines: Array, window: Array) -> Array:
    frames = frames * window
    return xp.log((frames @ cosines) ** 2 + (frames @ sines) ** 2 + 0.1)


@suite.add(uniform(1, 100, 333, 333, dtype="int32"))
def shortest_paths_step(xp: Namespace, distances: Array) -> Array:
    return xp.min(distances[:, :, None] + distances[None], axis=1)


@suite.add(normal(1000, 100), normal(777, 100))
def manhattan_distances(xp: Namespace, a: Array, b: Array) -> Array:
    return xp.sum(xp.abs(a[:, None] - b[None]), axis=-1)


@suite.add(*[normal(1_000_003)] * 3, uniform(0.1, 1, 1_000_003))
def adam_step(
    xp: Namespace, weights: Array, gradient: Array, mean: Array, square: Array
) -> tuple[Array, ...]:
    mean = 0.9 * mean + 0.1 * gradient
    square = 0.999 * square + 0.001 * gradient * gradient
    return weights - 0.001 * mean / (xp.sqrt(square) + 1e-8), mean, square


@suite.add(normal(8, 197, 384), normal(8, 197, 384), weight(384, scale=1), weight(384))
def residual_layer_norm(xp: Namespace, x: Array, skip: Array, gain: Array, bias: Array) -> Array:
    return xp.layer_norm(x + skip, gain, bias)


@suite.add(normal(257, 5003), uniform(0, 5003, 257, 1, dtype="int64"))
def cross_entropy(xp: Namespace, logits: Array, labels: Array) -> Array:
    return -xp.mean(xp.take_along_axis(xp.log_softmax(logits), labels, axis=1))


@suite.add(normal(5, 100), weight(100, 300), weight(300), weight(300, 10))
def small_mlp(xp: Namespace, x: Array, first: Array, bias: Array, second: Array) -> Array:
    return xp.softmax(xp.gelu(x @ first + bias) @ second)


@suite.add(normal(1, 96, 56, 56), weight(96, 1, 3, 3))
def depthwise_conv(xp: Namespace, x: Array, w: Array) -> Array:
    return xp.clip(xp.conv2d(x, w, padding=1, groups=96), 0, 6)


@suite.add(normal(4, 32, 112, 112))
def relu_max_pool(xp: Namespace, x: Array) -> Array:
    return xp.max_pool(xp.relu(x), 2)


@suite.add(normal(20_000, 4, 4), normal(20_000, 4, 4))
def batched_4x4(xp: Namespace, a: Array, b: Array) -> Array:
    return a @ b


@suite.add(normal(32, 256), normal(32, 256), weight(256, 1024), weight(256, 1024), normal(32, 256))
def lstm_cell(xp: Namespace, x: Array, hidden: Array, w: Array, u: Array, cell: Array) -> tuple[Array, Array]:
    gates = x @ w + hidden @ u
    enter, forget, fresh, leave = [gates[:, at : at + 256] for at in range(0, 1024, 256)]
    cell = xp.sigmoid(forget) * cell + xp.sigmoid(enter) * xp.tanh(fresh)
    return xp.sigmoid(leave) * xp.tanh(cell), cell
