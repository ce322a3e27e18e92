"""The models of the training benchmark. Each is written once, against `xp`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from workload import Array, Data, Namespace

Weights = dict[str, Array]
generator = np.random.default_rng(0)


@dataclass(frozen=True)
class Model:
    logits: Callable[[Namespace, Weights, Array], Array]
    weights: dict[str, Data]
    inputs: Data
    labels: Data
    target: float  # against the best peer

    def loss(self, xp: Namespace, weights: Weights, inputs: Array, labels: Array) -> Array:
        logits = self.logits(xp, weights, inputs)
        return xp.cross_entropy(logits.reshape(-1, logits.shape[-1]), labels.reshape(-1))


def layer(name: str, *shape: int) -> dict[str, Data]:
    bound = float(np.prod(shape[1:])) ** -0.5
    sizes = {name: shape, f"{name}.bias": shape[:1]}
    return {key: generator.uniform(-bound, bound, size).astype("float32") for key, size in sizes.items()}


def norm(name: str, width: int) -> dict[str, Data]:
    return {name: np.ones(width, "float32"), f"{name}.bias": np.zeros(width, "float32")}


def of(weights: Weights, name: str) -> tuple[Array, Array]:
    return weights[name], weights[f"{name}.bias"]


def mlp(xp: Namespace, weights: Weights, x: Array) -> Array:
    return xp.linear(xp.relu(xp.linear(x, *of(weights, "hidden"))), *of(weights, "head"))


def cnn(xp: Namespace, weights: Weights, x: Array) -> Array:
    """The network of examples/fashion_mnist.cpp."""
    for name in ["first", "second"]:
        x = xp.relu(xp.max_pool(xp.convolve(x, *of(weights, name), padding=1), 2))
    return mlp(xp, weights, x.reshape(x.shape[0], -1))


LAYERS, WIDTH, HEADS, LENGTH, VOCABULARY = 4, 128, 4, 128, 256


def transformer(xp: Namespace, weights: Weights, ids: Array) -> Array:
    x = xp.embedding(weights["tokens"], ids) + weights["positions"]
    for block in range(LAYERS):
        normal = xp.layer_norm(x, *of(weights, f"{block}.first_norm"))
        q, k, v = (
            xp.transpose(
                xp.linear(normal, *of(weights, f"{block}.{name}")).reshape(*ids.shape, HEADS, -1),
                (0, 2, 1, 3),
            )
            for name in "qkv"
        )
        mixed = xp.transpose(xp.attention(q, k, v, causal=True), (0, 2, 1, 3)).reshape(x.shape)
        x = x + xp.linear(mixed, *of(weights, f"{block}.out"))
        normal = xp.layer_norm(x, *of(weights, f"{block}.second_norm"))
        x = x + xp.linear(
            xp.gelu(xp.linear(normal, *of(weights, f"{block}.up"))), *of(weights, f"{block}.down")
        )
    return xp.linear(xp.layer_norm(x, *of(weights, "norm")), *of(weights, "head"))


def transformer_weights() -> dict[str, Data]:
    weights = {
        "tokens": generator.standard_normal((VOCABULARY, WIDTH), "float32"),
        "positions": generator.standard_normal((LENGTH, WIDTH), "float32"),
    }
    for block in range(LAYERS):
        weights |= norm(f"{block}.first_norm", WIDTH) | norm(f"{block}.second_norm", WIDTH)
        weights |= layer(f"{block}.up", 4 * WIDTH, WIDTH) | layer(f"{block}.down", WIDTH, 4 * WIDTH)
        for name in ["q", "k", "v", "out"]:
            weights |= layer(f"{block}.{name}", WIDTH, WIDTH)
    return weights | norm("norm", WIDTH) | layer("head", VOCABULARY, WIDTH)


images, classes = generator.random((64, 1, 28, 28), "float32"), generator.integers(0, 10, 64)
text = generator.integers(0, VOCABULARY, (2, 16, LENGTH))
MODELS = {
    "mlp": Model(mlp, layer("hidden", 256, 784) | layer("head", 10, 256), images.reshape(64, -1), classes, 2),
    "cnn": Model(
        cnn,
        layer("first", 32, 1, 3, 3)
        | layer("second", 64, 32, 3, 3)
        | layer("hidden", 128, 3136)
        | layer("head", 10, 128),
        images,
        classes,
        1.5,
    ),
    "transformer": Model(transformer, transformer_weights(), text[0], text[1], 1.5),
}
