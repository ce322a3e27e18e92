import gguf
import ml_dtypes
import numpy as np
import pytest
from checks import assert_same, floats

import tenweld as tw

# Where each format keeps its f16 scales.
HALVES = {
    "q8_0": [0],
    "q4_0": [0],
    "q4_1": [0, 2],
    "q5_0": [0],
    "q5_1": [0, 2],
    "q4_k": [0, 2],
    "q5_k": [0, 2],
    "q6_k": [208],
}


def random_weight(name, rows, columns):
    """Random blocks, and what the gguf package reads in them."""
    kind = gguf.GGMLQuantizationType[name.upper()]
    values, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = np.random.default_rng(1).integers(0, 256, (rows, columns // values, size), np.uint8)
    for at in HALVES[name]:
        blocks[..., at : at + 2] = floats(*blocks.shape[:2], 1, seed=at, dtype=np.float16).view(np.uint8)
    data = blocks.reshape(rows, -1)
    return tw.Quantized(data, name), gguf.dequantize(data, kind)


def assert_near(actual, expected):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=0, atol=2e-5 * np.abs(expected).max())


def rounded_activations(x):
    blocks = x.reshape(*x.shape[:-1], -1, 32)
    largest = np.abs(blocks).max(-1, keepdims=True)
    return (np.round(blocks * (127 / largest)) * (largest / 127).astype(np.float64)).reshape(x.shape)


@pytest.mark.parametrize("name", HALVES)
def test_values_are_those_of_the_gguf_package(name):
    weight, expected = random_weight(name, 5, 512)
    assert weight.shape == (5, 512)
    assert_same(tw.dequantize(weight), expected)
    assert_same(tw.nn.embedding(weight, np.array([4, 0])), expected[[4, 0]])


@pytest.mark.parametrize("name", HALVES)
@pytest.mark.parametrize("rows", [1, 20])
def test_matmuls_read_the_blocks(name, rows):
    weight, values = random_weight(name, 83, 512)
    x = floats(rows, 512)
    in_floats = tw.jit(lambda x: x @ tw.dequantize(weight).T)
    in_integers = tw.jit(lambda x: tw.nn.linear(tw.quantize_activations(x), weight))
    assert_near(in_floats(x), x.astype(np.float64) @ values.T)
    assert_near(in_integers(x), rounded_activations(x) @ values.T)
    assert "tw_dot_" in in_integers.lower(x).source


@pytest.mark.parametrize("name", ["q8_0", "q4_0"])
def test_quantize_writes_the_bytes_of_the_gguf_package(name):
    x = floats(9, 96)
    x[0, :32] = 0
    x[1, :32] = np.arange(32) * 8 - 120.5
    x[1, 0] = -127
    assert_same(tw.quantize(x, name).bytes, gguf.quantize(x, gguf.GGMLQuantizationType[name.upper()]))


def test_a_nan_reaches_its_own_row_alone():
    weight, _ = random_weight("q8_0", 3, 64)
    x = np.zeros((2, 64), np.float32)
    x[1, 40] = np.nan
    assert_same(tw.nn.linear(tw.quantize_activations(x), weight), np.float32([[0] * 3, [np.nan] * 3]))


def test_errors_name_the_rule():
    with pytest.raises(ValueError, match="whole q4_0 blocks, of 18 bytes"):
        tw.Quantized(np.zeros((2, 20), np.uint8), "q4_0")
    with pytest.raises(ValueError, match="q3_k"):
        tw.Quantized(np.zeros((2, 20), np.uint8), "q3_k")
    with pytest.raises(ValueError, match="multiple of 32"):
        tw.quantize(floats(2, 33), "q8_0")
    with pytest.raises(TypeError, match="q8_0 and q4_0"):
        tw.quantize(floats(2, 256), "q6_k")


@pytest.mark.parametrize("dtypes", [("i1", "i1"), ("u1", "i1"), ("u1", "u1")])
@pytest.mark.parametrize("depth", [64, 67])
def test_byte_matmuls_are_exact_at_the_extremes(dtypes, depth):
    generator = np.random.default_rng(2)
    a, b = (
        generator.choice([np.iinfo(dtype).min, np.iinfo(dtype).max, 3], shape).astype(dtype)
        for dtype, shape in zip(dtypes, [(29, depth), (depth, 70)], strict=True)
    )
    frozen = tw.asarray(b)
    expected = a.astype(np.int32) @ b.astype(np.int32)
    for target in ["native", "x86-64"]:
        both = tw.jit(lambda a, b: tw.astype(a, tw.int32) @ tw.astype(b, tw.int32), target=target)
        one = tw.jit(lambda a: tw.astype(a, tw.int32) @ tw.astype(frozen, tw.int32), target=target)
        assert_same(both(a, b), expected)
        assert_same(one(a), expected)
        assert "tw_dot_" in both.lower(a, b).source


def test_matmuls_round_to_bf16_only_when_allowed():
    a, b = floats(40, 67), floats(67, 50, seed=1)
    assert_near(tw.jit(lambda a, b: a @ b)(a, b), a.astype(np.float64) @ b)
    allowed = tw.jit(lambda a, b: a @ b, bf16_matmul=True, target="native")
    with open("/proc/cpuinfo") as cpu:
        rounds = {"avx512_bf16", "AuthenticAMD"} <= set(cpu.read().split())
    a_seen, b_seen = (x.astype(ml_dtypes.bfloat16 if rounds else x.dtype).astype(np.float64) for x in (a, b))
    assert_near(allowed(a, b), a_seen @ b_seen)
