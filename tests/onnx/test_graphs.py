"""What node tests don't reach: symbolic sizes, specialisation, functions and quantised products."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx_support import check, normal, parse

import tenweld as tw

# A decoder layer as PyTorch spells it, with every shape computed by the graph.
DECODER = """
g (float[batch, length, 32] x, float[batch, 4, past, 8] keys) => (float[] y, float[] all_keys)
  <int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] first = {0}, int64[1] second = {1},
   int64[1] third = {2}, int64[2] heads = {-1, 8}, float square = {2}, float eps = {1e-5},
   float low = {-1e9}> {
  mean = ReduceMean(x, third)
  centred = Sub(x, mean)
  squares = Pow(centred, square)
  variance = ReduceMean(squares, third)
  padded = Add(variance, eps)
  spread = Sqrt(padded)
  normal = Div(centred, spread)
  projected = MatMul(normal, w)
  shape = Shape(x)
  leading = Slice(shape, first, third)
  by_head = Concat<axis = 0>(leading, heads)
  split = Reshape(projected, by_head)
  q = Transpose<perm = [0, 2, 1, 3]>(split)
  all_keys = Concat<axis = 2>(keys, q)
  key_shape = Shape(all_keys)
  total = Gather(key_shape, two)
  length = Gather(shape, one)
  start = Sub(total, length)
  rows = Range(start, total, one)
  columns = Range(zero, total, one)
  row = Unsqueeze(rows, second)
  visible = LessOrEqual(columns, row)
  turned = Transpose<perm = [0, 1, 3, 2]>(all_keys)
  scores = MatMul(q, turned)
  masked = Where(visible, scores, low)
  weights = Softmax(masked)
  mixed = MatMul(weights, all_keys)
  merged = Transpose<perm = [0, 2, 1, 3]>(mixed)
  y = Reshape(merged, shape)
}"""


def decoder_inputs(batch, length, past):
    return {"x": normal(batch, length, 32), "keys": normal(batch, 4, past, 8)}


def test_one_compile_serves_every_batch_length_and_past():
    sizes = [(1, 5, 0), (1, 1, 5), (3, 1, 1), (2, 77, 40)]
    assert check(parse(DECODER, w=normal(32, 32) / 4), *(decoder_inputs(*each) for each in sizes)) == 1


def test_a_norm_that_is_spelled_out_is_one_kernel():
    head = DECODER[: DECODER.index("  projected")].replace("float[] y, float[] all_keys", "float[] normal")
    assert len(tw.onnx.load(parse(head + "}")).lower().kernels) == 1


def test_expand_keeps_a_size_of_minus_one_symbolic():
    text = """g (float[a, b] x) => (float[] y) <int64[1] open = {-1}, int64[1] three = {3}> {
      shape = Shape(x)
      wanted = Concat<axis = 0>(three, shape, open)
      rank = Shape(wanted)
      ones = ConstantOfShape<value = int64[1] {1}>(rank)
      opens = Mul(ones, open)
      is_open = Equal(wanted, opens)
      sizes = Where(is_open, ones, wanted)
      column = Unsqueeze(x, open)
      y = Expand(column, sizes)
    }"""
    assert check(parse(text), {"x": normal(2, 5)}, {"x": normal(1, 1)}) == 1


def test_pads_that_are_computed_through_a_matrix_stay_symbolic():
    text = """g (float[a, b] x) => (float[] y)
      <int64[2] none = {0, 0}, int64[2] pairs = {2, 2}, int64[1] flat = {-1}> {
      shape = Shape(x)
      listed = Concat<axis = 0>(shape, none)
      matrix = Reshape(listed, pairs)
      turned = Transpose(matrix)
      pads = Reshape(turned, flat)
      y = Pad(x, pads)
    }"""
    model = parse(text)
    check(model, {"x": normal(2, 5)}, {"x": normal(3, 1)})
    assert tw.onnx.load(model).lower().kernels


@pytest.mark.parametrize(
    "body",
    [
        "y = Add(x, z)",  # a named size of 1 broadcasts
        "n = Shape<end = 1>(z)\n y = Slice(x, zero, n)",  # a bound past the end is clamped
        "n = Shape<end = 1>(z)\n m = Neg(n)\n y = Slice(x, m, far)",  # -0 is the start
        "n = Shape<end = 1>(z)\n m = Sub(two, n)\n y = Slice(x, m, far)",  # a bound of either sign
        "y = Slice(x, two, three)",
        "y = Squeeze(z)",
        "n = Shape(z)\n m = Sub(two, n)\n y = Div(m, three)",  # toward zero
    ],
)
def test_sizes_that_break_an_assumption_still_give_the_right_result(body):
    text = f"""g (float[a, 2] x, float[b, 2] z) => ({"int64" if "Div" in body else "float"}[] y)
      <int64[1] zero = {{0}}, int64[1] two = {{2}}, int64[1] three = {{3}},
       int64[1] far = {{{2**63 - 1}}}> {{ {body} }}"""
    sizes = [(4, 4), (4, 1), (1, 4)] + ([] if "Add" in body else [(3, 0), (2, 7)])
    check(parse(text), *({"x": normal(a, 2), "z": normal(b, 2)} for a, b in sizes))


def test_a_shape_from_an_input_compiles_once_for_each_value():
    model = parse("g (float[n] x, int64[2] shape) => (float[] y) { y = Reshape(x, shape) }")
    calls = [(12, [3, -1]), (12, [-1, 2]), (30, [3, -1]), (8, [-1, 2])]
    assert check(model, *({"x": normal(n), "shape": np.array(shape)} for n, shape in calls)) == 2
    with pytest.raises(ValueError, match=r"Reshape.*depends on an input's values"):
        tw.onnx.load(model).lower()


BRANCH = """g (float[n] x) => (float[] y) <float zero = {0}> {
  total = ReduceSum<keepdims = 0>(x)
  is_positive = Greater(total, zero)
  y = If(is_positive) <then_branch = a () => (float[] t) { t = Concat<axis = 0>(x, x) },
                       else_branch = b () => (float[] e) { e = Neg(x) }>
}"""


def test_a_branch_on_computed_data_compiles_its_condition_and_each_side_once():
    assert (
        check(parse(BRANCH), *({"x": sign * np.abs(normal(n))} for n in (3, 4, 9) for sign in (1, -1))) == 3
    )


def test_threads_share_a_model_while_it_specialises():
    model = tw.onnx.load(parse(BRANCH))
    inputs = [np.full(3, value, np.float32) for value in range(-8, 8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: model.run({"x": x})["y"].tolist(), inputs))
    assert results == [[*x, *x] if x[0] > 0 else list(-x) for x in inputs]


def test_a_loop_ends_on_a_computed_condition():
    text = """g (float[2] x) => (float[] y, float[] steps) <float bound = {20}, bool go = {1}> {
      y, steps = Loop("", go, x) <body = b (int64 i, bool on, float[2] v)
                                        => (bool more, float[2] next, float[2] seen) {
        next = Add(v, v)
        top = ReduceMax<keepdims = 0>(next)
        more = Less(top, bound)
        seen = Identity(v)
      }>
    }"""
    check(parse(text), {"x": np.float32([1, 3])}, {"x": np.float32([11, 2])})


def test_a_shape_that_depends_on_random_numbers_agrees_with_them():
    text = """g (float[64] x) => (int64[] places, bool[] kept) <float half = {0.5}> {
      noise = RandomUniformLike(x)
      kept = Less(noise, half)
      places = NonZero(kept)
    }"""
    model = tw.onnx.load(parse(text))
    first, second = (model.run({"x": normal(64)}) for _ in range(2))
    assert first["kept"].tolist() != second["kept"].tolist()
    for outputs in (first, second):
        np.testing.assert_array_equal(outputs["places"], np.nonzero(np.asarray(outputs["kept"])))


def test_functions_expand_with_their_attributes_and_defaults():
    text = """g (float[n] x) => (float[] y, float[] z) {
      y = local.Twice<slope = 0.5>(x)
      z = local.Leak(x)
    }
    <domain: "local", opset_import: ["": 18, "local": 1]>
    Twice <slope> (a) => (c) { b = local.Leak<rate: float = @slope>(a)\n c = Add(b, b) }
    <domain: "local", opset_import: ["": 18]>
    Leak <rate: float = 0.25> (a) => (b) { b = LeakyRelu<alpha: float = @rate>(a) }"""
    outputs = tw.onnx.load(parse(text)).run({"x": np.float32([-4, 3])})
    assert [each.tolist() for each in outputs.values()] == [[-4, 6], [-1, 3]]


def test_softmax_follows_its_opset():
    text = "g (float[2, 3, 4] x) => (float[] y) { y = Softmax<axis = 1>(x) }"
    for opset in (11, 13):
        check(parse(text, opset), {"x": normal(2, 3, 4)})


def test_an_initializer_that_is_an_input_is_a_default():
    model = parse("g (float[n] x, float[2] w) => (float[] y) { y = Add(x, w) }", w=normal(2))
    assert [port.name for port in tw.onnx.load(model).inputs] == ["x"]
    check(model, {"x": normal(2)}, {"x": normal(2), "w": np.float32([5, 6])}, {"x": normal(2)})


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_a_recurrent_layer_runs_both_ways_over_ragged_lengths(kind):
    gates = 4 if kind == "LSTM" else 3
    text = f"""g (float[steps, 3, 5] x, int32[3] lengths) => (float[] y, float[] h) {{
      y, h = {kind}<hidden_size = 6, direction = "bidirectional">(x, w, r, b, lengths)
    }}"""
    model = parse(text, w=normal(2, 6 * gates, 5), r=normal(2, 6 * gates, 6), b=normal(2, 12 * gates))
    check(model, {"x": normal(3, 3, 5), "lengths": np.int32([3, 1, 2])})


@pytest.mark.parametrize(
    ("product", "shape", "weight", "axis"),
    [
        ("MatMul", (2, 9, 64), (64, 32), 1),
        ("Gemm<transB = 1>", (9, 64), (32, 64), 0),
        ("Conv<pads = [1, 1, 1, 1], group = 2>", (2, 8, 6, 6), (32, 4, 3, 3), 0),
    ],
)
def test_a_product_of_dequantised_tensors_is_summed_as_integers(product, shape, weight, axis):
    text = f"""g (float{list(shape)} x) => (float[] y) <float step = {{0.03}}, uint8 zero = {{120}}> {{
      q = QuantizeLinear(x, step, zero)
      a = DequantizeLinear(q, step, zero)
      b = DequantizeLinear<axis = {axis}>(w, scales, zeros)
      y = {product}(a, b)
    }}"""
    rng = np.random.default_rng(0)
    model = parse(
        text,
        w=rng.integers(-128, 128, weight, np.int8),
        scales=np.abs(normal(32)),
        zeros=rng.integers(-9, 9, 32, np.int8),
    )
    check(model, {"x": normal(*shape)})
    sums = [line for line in tw.onnx.load(model).lower().graph_text().splitlines() if "= sum" in line]
    assert sums and all(": i32[" in line for line in sums)
