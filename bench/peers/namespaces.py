"""One `xp` for each library: NumPy's names, and the library's own best form of each layer."""

import math
import types
from typing import Any

import numpy as np
from workload import Array, Data, Namespace


class Extended(types.SimpleNamespace):
    """A module, with some names added or replaced."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__["module"], name)


def for_tenweld() -> Namespace:
    import tenweld as tw

    names = [
        "embedding",
        "silu",
        "relu",
        "gelu",
        "sigmoid",
        "softmax",
        "log_softmax",
        "rms_norm",
        "layer_norm",
        "attention",
        "conv2d",
        "max_pool",
    ]
    return Extended(
        module=tw,
        **{name: getattr(tw.nn, name) for name in names},
        randn=tw.random.normal,
        contiguous=lambda x: x,  # every result is row-major
        cumsum=tw.cumulative_sum,
        concatenate=tw.concat,
        transpose=tw.permute_dims,
        astype=lambda x, name: tw.astype(x, getattr(tw, name)),
        scatter_add=lambda size, ids, values: tw.scatter_add(tw.zeros(size, dtype=values.dtype), ids, values),
    )


def for_torch() -> Namespace:
    import torch
    from torch.nn import functional

    def rms_norm(x: Array, gain: Array) -> Array:
        if torch.onnx.is_in_onnx_export():
            return x / torch.sqrt((x * x).mean(-1, keepdim=True) + 1e-6) * gain
        return functional.rms_norm(x, gain.shape, gain, 1e-6)

    def either(of_tensors: Any, bound: str) -> Any:
        return lambda a, b: of_tensors(a, b) if torch.is_tensor(b) else torch.clamp(a, **{bound: b})

    def extreme(function: Any) -> Any:
        return lambda x, axis=(), keepdims=False: function(x, axis, keepdims)

    return Extended(
        module=torch,
        embedding=lambda table, ids: functional.embedding(ids, table),
        silu=functional.silu,
        gelu=functional.gelu,
        softmax=lambda x: torch.softmax(x, -1),
        log_softmax=lambda x: torch.log_softmax(x, -1),
        rms_norm=rms_norm,
        layer_norm=lambda x, gain, bias: functional.layer_norm(x, gain.shape, gain, bias),
        attention=lambda q, k, v, causal=False: functional.scaled_dot_product_attention(
            q, k, v, is_causal=causal
        ),
        conv2d=functional.conv2d,
        max_pool=functional.max_pool2d,
        contiguous=torch.Tensor.contiguous,
        maximum=either(torch.maximum, "min"),
        minimum=either(torch.minimum, "max"),
        max=extreme(torch.amax),
        min=extreme(torch.amin),
        transpose=torch.permute,
        pad=lambda x, widths: functional.pad(x, [side for pair in reversed(widths) for side in pair]),
        roll=lambda x, shift, axis: torch.roll(x, shift, axis),
        take=lambda x, ids, axis=0: x[ids] if axis == 0 else torch.index_select(x, axis, ids),
        take_along_axis=lambda x, ids, axis: torch.gather(x, axis, ids),
        astype=lambda x, name: x.to(getattr(torch, name)),
        scatter_add=lambda size, ids, values: torch.zeros(size, dtype=values.dtype).scatter_add(
            0, ids, values
        ),
    )


def for_jax() -> Namespace:
    import jax
    import jax.numpy as jnp

    def attention(q: Array, k: Array, v: Array, causal: bool = False) -> Array:
        scores = q @ k.swapaxes(-1, -2) / math.sqrt(q.shape[-1])
        if causal:
            scores = jnp.where(jnp.tri(*scores.shape[-2:], dtype=bool), scores, -math.inf)
        return jax.nn.softmax(scores) @ v

    def conv2d(x: Array, w: Array, stride: int = 1, padding: int = 0, groups: int = 1) -> Array:
        return jax.lax.conv_general_dilated(
            x, w, (stride, stride), [(padding, padding)] * 2, feature_group_count=groups
        )

    return Extended(
        module=jnp,
        **{name: getattr(jax.nn, name) for name in ["silu", "relu", "sigmoid", "softmax", "log_softmax"]},
        **spelled_out(jnp),
        gelu=lambda x: jax.nn.gelu(x, approximate=False),
        erf=jax.scipy.special.erf,
        attention=attention,
        conv2d=conv2d,
        randn=None,  # a draw needs a key, which the contender passes
        scatter_add=lambda size, ids, values: jnp.zeros(size, values.dtype).at[ids].add(values),
    )


def for_tinygrad() -> Namespace:
    """Only what the suite of kernels needs."""
    from tinygrad import Tensor

    return Extended(
        module=Tensor,
        embedding=lambda table, ids: table[ids],
        rms_norm=lambda x, gain: x * ((x * x).mean(-1, keepdim=True) + 1e-6).rsqrt() * gain,
        attention=lambda q, k, v, causal=False: q.scaled_dot_product_attention(k, v, is_causal=causal),
    )


def spelled_out(xp: Namespace) -> dict[str, Any]:
    """What NumPy and JAX spell in the same way."""

    def layer_norm(x: Array, gain: Array, bias: Array) -> Array:
        return (x - x.mean(-1, keepdims=True)) / xp.sqrt(x.var(-1, keepdims=True) + 1e-5) * gain + bias

    def max_pool(x: Array, size: int) -> Array:
        batch, channels, height, width = x.shape
        return x.reshape(batch, channels, height // size, size, width // size, size).max((3, 5))

    return {
        "embedding": lambda table, ids: table[ids],
        "rms_norm": lambda x, gain: x / xp.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gain,
        "layer_norm": layer_norm,
        "max_pool": max_pool,
        "contiguous": lambda x: x,
    }


def for_reference() -> Namespace:
    """Plain NumPy in float64."""
    erf = np.vectorize(math.erf)

    def softmax(x: Data) -> Array:
        powers = np.exp(x - x.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True)

    def attention(q: Data, k: Data, v: Data, causal: bool = False) -> Array:
        scores = q @ k.swapaxes(-1, -2) / math.sqrt(q.shape[-1])
        return (
            softmax(np.where(np.tri(*scores.shape[-2:], dtype=np.bool_) | (not causal), scores, -np.inf)) @ v
        )

    def conv2d(x: Data, w: Data, stride: int = 1, padding: int = 0, groups: int = 1) -> Array:
        x = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
        x = np.lib.stride_tricks.sliding_window_view(x, w.shape[2:], (2, 3))[:, :, ::stride, ::stride]  # type: ignore[call-overload, unused-ignore]
        x = x.reshape(len(x), groups, -1, *x.shape[2:])
        y = np.einsum("ngcyxij,gocij->ngoyx", x, w.reshape(groups, -1, *w.shape[1:]), optimize=True)
        return y.reshape(len(y), -1, *y.shape[3:])

    return Extended(
        module=np,
        **spelled_out(np),
        silu=lambda x: x / (1 + np.exp(-x)),
        relu=lambda x: np.maximum(x, 0),
        sigmoid=lambda x: 1 / (1 + np.exp(-x)),
        gelu=lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
        erf=erf,
        softmax=softmax,
        log_softmax=lambda x: np.log(softmax(x)),
        attention=attention,
        conv2d=conv2d,
        astype=lambda x, name: x.astype("float64" if name == "float32" else name),
        scatter_add=lambda size, ids, values: np.bincount(ids, values, size),
    )
