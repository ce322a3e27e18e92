"""Each name reaches the right function, with its arguments in their places. The C++ tests cover the rest."""

import math
import pickle

import numpy as np
import pytest
from checks import assert_close, floats

import tenweld as tw

A, B = floats(3, 4), floats(3, 4, seed=1)
UNIT = abs(A) / 3
INTS = np.array([[3, 1, 3, 0], [2, 2, 1, 3], [0, 1, 1, 2]])


def check_all(calls):
    """One program computes them all, since a compile costs more than a check."""
    actual = {name: call(tw) for name, call in calls.items()}
    tw.eval(actual)
    for name, call in calls.items():
        results, expected = actual[name], call(np)
        if isinstance(results, tw.Array):
            results, expected = [results], [expected]
        for result, wanted in zip(results, expected, strict=True):
            assert result.shape == np.shape(wanted), name
            np.testing.assert_allclose(result, wanted, rtol=1e-5, atol=1e-6, err_msg=name)


def by_name(names, *args, **kwargs):
    return {name: lambda xp, name=name: getattr(xp, name)(*args, **kwargs) for name in names.split()}


def test_elementwise():
    check_all(
        by_name("acos asin atanh log log10 log1p log2 sqrt", UNIT)
        | by_name("abs asinh atan ceil conj cos cosh exp expm1 floor imag isfinite isinf isnan negative", A)
        | by_name("positive real reciprocal round sign signbit sin sinh square tan tanh trunc", A)
        | by_name("acosh", UNIT + 1)
        | by_name("add atan2 copysign divide hypot logaddexp maximum minimum multiply pow subtract", UNIT, B)
        | by_name("bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor equal", INTS, 2)
        | by_name("floor_divide greater greater_equal less less_equal not_equal remainder", INTS, 2)
        | by_name("logical_and logical_or logical_xor", A > 0, B > 0)
        | by_name("bitwise_invert logical_not", A > 0)
        | by_name("where", A > 0, A, 2.0)
        | by_name("clip", A, max=0.5)
    )


def test_statistics_and_sorting():
    check_all(
        by_name("max min mean sum prod var std argmax argmin", A, axis=1, keepdims=True)
        | by_name("all any count_nonzero sort cumulative_sum", INTS, axis=0)
        | by_name("cumulative_prod", A, axis=1, include_initial=True)
        | by_name("argsort", INTS, stable=True)
        | by_name("diff", A, n=2, prepend=B)
        | by_name("searchsorted", np.array([3, 1, 2]), INTS, side="right", sorter=np.array([1, 2, 0]))
        | by_name("isin", INTS, [1, 3], invert=True)
        | by_name("unique_all unique_counts unique_inverse nonzero", INTS)
        | {"corrected": lambda xp: xp.var(A, correction=1)}
    )


def test_creation():
    check_all(
        by_name("zeros ones", (2, 3), dtype=np.int8)
        | by_name("zeros_like ones_like", A)
        | by_name("tril triu", A, k=1)
        | by_name("full", 3, 7)
        | by_name("full_like", INTS, 7)
        | by_name("eye", 2, 3, k=1)
        | by_name("linspace", 1, 2, 4, endpoint=False)
        | by_name("meshgrid", A[0], B[:, 0], indexing="ij")
        | {
            f"arange{each}": lambda xp, each=each: xp.arange(*each)
            for each in [(4,), (9, 2, -3), (0, 1, 0.3)]
        }
    )


def test_manipulation_and_products():
    check_all(
        by_name("flip unstack expand_dims", A, axis=1)
        | by_name("concat stack", [A, B], axis=1)
        | by_name("reshape tile", A, (2, 6))
        | by_name("roll repeat split", A, 2, axis=1)
        | by_name("moveaxis swapaxes", A[None], 0, 2)
        | by_name("permute_dims transpose", A[None], (1, 2, 0))
        | by_name("take take_along_axis", A, INTS, axis=1)
        | by_name("matrix_transpose diagonal", A)
        | by_name("broadcast_to", A, (2, 3, 4))
        | by_name("broadcast_arrays vecdot", A, B[0])
        | by_name("matmul", A, B.T)
        | by_name("tensordot", A, B, axes=([0], [0]))
        | by_name("einsum", "ij,kj->ki", A, B)
        | by_name("pad", A, ((1, 0), (0, 2)), constant_values=5)
        | {"reflect": lambda xp: xp.pad(A, 1, "reflect"), "pair": lambda xp: xp.pad(A, (1, 2))}
    )
    assert tw.broadcast_shapes((2, 1), (3,)) == (2, 3)


def test_beyond_numpy():
    values, indices = tw.top_k(A, 2)
    assert_close(values, np.sort(A)[:, :1:-1])
    assert_close(indices, np.argsort(A)[:, :1:-1])
    assert_close(tw.erf(A), np.vectorize(math.erf)(A))
    assert tw.update(tw.zeros(3), [0, 0, 2], 1, combine="add").tolist() == [2, 0, 1]
    assert tw.scatter([5, 5], [0, 0], [7, 6], combine="max").tolist() == [7, 5]


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def test_nn():
    nn, sigmoid = tw.nn, 1 / (1 + np.exp(-A))
    centred = A - A.mean(-1, keepdims=True)
    scores = np.where(np.tri(3), A @ B.T / 2, -np.inf)
    image, kernel = floats(1, 1, 5, 6), floats(1, 1, 3, 3)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image[0, 0], ((1, 1), (0, 0))), (3, 3))[
        ::2, ::2
    ]
    pairs = [
        (nn.relu(A), np.maximum(A, 0)),
        (nn.sigmoid(A), sigmoid),
        (nn.silu(A), A * sigmoid),
        (nn.gelu(A), A / 2 * (1 + np.vectorize(math.erf)(A / 2**0.5))),
        (nn.gelu(A, approximate="tanh"), A / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (A + 0.044715 * A**3)))),
        (nn.softmax(A, axis=0), softmax(A, 0)),
        (nn.log_softmax(A), np.log(softmax(A))),
        (nn.layer_norm(A, B[0], B[1]), centred / np.sqrt(A.var(-1, keepdims=True) + 1e-5) * B[0] + B[1]),
        (nn.rms_norm(A, eps=0.5), A / np.sqrt(np.mean(A * A, -1, keepdims=True) + 0.5)),
        (nn.linear(A, B), A @ B.T),
        (nn.embedding(A.T, INTS), A.T[INTS]),
        (nn.attention(A[None], B[None], A[None], causal=True)[0], softmax(scores) @ A),
        (nn.conv2d(image, kernel, stride=2, padding=(1, 0))[0, 0], (windows * kernel).sum((2, 3))),
        (nn.max_pool(image, (1, 2)), image.reshape(1, 1, 5, 3, 2).max(-1)),
        (nn.cross_entropy(A, [0, 3, 1], reduction="none"), -np.log(softmax(A))[[0, 1, 2], [0, 3, 1]]),
    ]
    tw.eval(pairs)
    for actual, expected in pairs:
        assert_close(actual, expected)


def test_random():
    generator = tw.random.Generator(7)
    normal = np.asarray(tw.random.normal(10_000, generator=generator))
    assert abs(normal.mean()) < 0.05 and abs(normal.std() - 1) < 0.05
    twin = pickle.loads(pickle.dumps(generator))
    draws = [tw.random.integers(2, 5, 100, generator=each).tolist() for each in (generator, twin)]
    assert draws[0] == draws[1] and set(draws[0]) == {2, 3, 4}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tw.add(A, A.T), ValueError, r"add.*\[3, 4\].*\[4, 3\]"),
        (lambda: tw.sum(A, axis=2), IndexError, "axis 2"),
        (lambda: tw.sum(A, axis=2**40), tw.AxisError, "out of range"),
        (lambda: tw.bitwise_and(A, A), TypeError, "bitwise_and"),
        (lambda: tw.exp(A * 1j), TypeError, "complex64"),
        (lambda: tw.arange(0, 2**63 + 5, 2**62), OverflowError, "int"),
        (lambda: tw.zeros(-1), ValueError, "-1"),
        (lambda: tw.pad(A, 1, "mean"), ValueError, "'mean'.*'edge'"),
        (lambda: tw.pad(A, [(1, 2, 3)]), ValueError, "widths"),
        (lambda: tw.einsum("ij,jk", A, A), ValueError, '"j" is 4 in one operand and 3 in the next'),
        (lambda: tw.nn.cross_entropy(A[:, :3], [0.0, 2.0, 1.0]), TypeError, "class ids must be integers"),
        (lambda: tw.asarray(A)[tw.zeros(1)], IndexError, "an array of float32"),
        (lambda: tw.jit(abs, static_argnums=0), TypeError, "static_argnames"),
        (lambda: tw.concatenate, AttributeError, "use tenweld.concat$"),
        (lambda: tw.softmax, AttributeError, "use tenweld.nn.softmax$"),
        (lambda: tw.linalg, AttributeError, "has no attribute 'linalg'$"),
        (lambda: tw.eval(tw.arange(2**46)), MemoryError, r"\d"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
