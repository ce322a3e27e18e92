"""The kernels that Tenweld has speed targets for."""

from workload import Array, Namespace, Suite, normal, uniform, weight

suite = Suite()


@suite.add(normal(16), normal(16), target=1.2)
def add_16(xp: Namespace, a: Array, b: Array) -> Array:
    return a + b


@suite.add(weight(50257, 768), uniform(0, 50257, 2048, dtype="int64"), target=1.1)
def embedding(xp: Namespace, table: Array, ids: Array) -> Array:
    return xp.embedding(table, ids)


@suite.add(target=8, random=True)
def randn(xp: Namespace) -> Array:
    return xp.randn((4 << 20,))


@suite.add(normal(512, 2048), normal(512, 2048), target=1.7)
def silu_times(xp: Namespace, a: Array, b: Array) -> Array:
    return xp.silu(a) * b


@suite.add(normal(1024, 1024), target=1.05)
def softmax(xp: Namespace, x: Array) -> Array:
    return xp.softmax(x)


@suite.add(normal(1024, 768), weight(768, scale=1), target=2)
def rms_norm(xp: Namespace, x: Array, gain: Array) -> Array:
    return xp.rms_norm(x, gain)


@suite.add(normal(64, 64), normal(64, 64), target=1.8, flops=2 * 64**3)
def matmul_64(xp: Namespace, a: Array, b: Array) -> Array:
    return a @ b


@suite.add(normal(1024, 1024), normal(1024, 1024), target=1, flops=2 * 1024**3)
def matmul_1024(xp: Namespace, a: Array, b: Array) -> Array:
    return a @ b


@suite.add(normal(512, 512), normal(512, 512), target=1.05, flops=2 * 512**3)
def matmul_transposed(xp: Namespace, a: Array, b: Array) -> Array:
    return xp.contiguous((a @ b.T).T)


@suite.add(normal(1, 2048), weight(2048, 2048), target=1.1)
def vector_times_matrix(xp: Namespace, x: Array, w: Array) -> Array:
    return x @ w


@suite.add(
    normal(128, 576),
    weight(576, 1536),
    weight(576, 1536),
    weight(1536, 576),
    target=1.15,
    flops=6 * 128 * 576 * 1536,
)
def swiglu_feed_forward(xp: Namespace, x: Array, gate: Array, up: Array, down: Array) -> Array:
    return (xp.silu(x @ gate) * (x @ up)) @ down


@suite.add(*[normal(1, 12, 512, 64)] * 3, target=2.2, flops=2 * 12 * 512 * 513 * 64)
def causal_attention(xp: Namespace, q: Array, k: Array, v: Array) -> Array:
    return xp.attention(q, k, v, causal=True)


@suite.add(normal(1, 64, 56, 56), weight(64, 64, 3, 3), target=1.05, flops=2 * 64 * 64 * 9 * 56 * 56)
def conv_relu(xp: Namespace, x: Array, w: Array) -> Array:
    return xp.relu(xp.conv2d(x, w, padding=1))


@suite.add(normal(2048, 2048), target=1.3)
def transpose(xp: Namespace, x: Array) -> Array:
    return xp.contiguous(x.T)


@suite.add(normal(4096, 3), uniform(0.5, 1.5, 4096), target=35)
def n_body(xp: Namespace, positions: Array, masses: Array) -> Array:
    offsets = positions[None] - positions[:, None]
    squares = xp.sum(offsets * offsets, axis=-1) + 0.01
    return xp.sum(offsets * (masses[None] / (squares * xp.sqrt(squares)))[:, :, None], axis=1)


@suite.add(normal(65536, 16), normal(64, 16), target=8)
def k_means(xp: Namespace, points: Array, centres: Array) -> Array:
    return xp.argmin(xp.sum((points[:, None] - centres[None]) ** 2, axis=-1), axis=1)
