"""Files, external data, and what is said of a bad model or a bad input."""

import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_support import normal, parse

import tenweld as tw

LINEAR = "g (float[batch, 40] x) => (float[batch, 30] y) { y = MatMul(x, w) }"
WEIGHT = normal(40, 30)


def save_with_external_data(folder, **keys):
    folder.mkdir(exist_ok=True)
    (folder / "weights").write_bytes(b"odd" + WEIGHT.tobytes())
    model = parse(LINEAR)
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=WEIGHT.shape)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in ({"location": "weights", "offset": 3} | keys).items():
        tensor.external_data.add(key=key, value=str(value))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def assert_is_linear(model):
    np.testing.assert_allclose(model.run({"x": normal(2, 40)})["y"], normal(2, 40) @ WEIGHT, atol=1e-4)


def test_a_model_describes_itself():
    proto = parse(LINEAR, w=WEIGHT)
    helper.set_model_props(proto, {"author": "é"})
    model = tw.onnx.load(proto.SerializeToString())
    assert model.inputs == [("x", tw.float32, ("batch", 40))]
    assert model.outputs == [("y", tw.float32, ("batch", 30))]
    assert model.metadata == {"author": "é"}
    assert tw.onnx.load(proto, fixed={"batch": 2}).inputs[0].shape == (2, 40)
    with pytest.raises(ValueError, match=r'no size is named "bach".*batch'):
        tw.onnx.load(proto, fixed={"bach": 2})


def test_external_data_is_read_from_any_offset(tmp_path, monkeypatch):
    save_with_external_data(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert_is_linear(tw.onnx.load("model.onnx"))


def test_a_model_and_its_data_may_be_links_into_one_cache(tmp_path):
    save_with_external_data(tmp_path / "blobs")
    (tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "weights"):
        (tmp_path / "snapshot" / name).symlink_to(tmp_path / "blobs" / name)
    assert_is_linear(tw.onnx.load(tmp_path / "snapshot/model.onnx"))


@pytest.mark.parametrize(
    "location", ["../other/weights", "a/../../other/weights", "{}/other/weights", "link", ""]
)
def test_external_data_outside_the_folder_is_refused(tmp_path, location):
    save_with_external_data(tmp_path / "other")
    path = save_with_external_data(tmp_path / "model", location=location.format(tmp_path))
    (tmp_path / "model/link").symlink_to(tmp_path / "other/weights")
    with pytest.raises(tw.FormatError, match=r"model\.onnx.*not inside the model's folder"):
        tw.onnx.load(path)


@pytest.mark.parametrize(
    "keys", [{"offset": 4}, {"offset": 2**64 - 1}, {"offset": -1}, {"length": 8}, {"length": 2**63}]
)
def test_external_data_that_lies_is_refused(tmp_path, keys):
    with pytest.raises(tw.FormatError, match=r'model\.onnx: the tensor "w"'):
        tw.onnx.load(save_with_external_data(tmp_path, **keys))


def test_a_small_file_may_be_rewritten_and_a_mapped_one_is_noticed(tmp_path):
    path = save_with_external_data(tmp_path)
    copied = tw.onnx.load(path)
    with open(tmp_path / "weights", "r+b") as file:
        file.truncate(32 << 20)
    mapped = tw.onnx.load(path)
    assert_is_linear(mapped)
    (tmp_path / "weights").write_bytes(b"")
    assert_is_linear(copied)
    with pytest.raises(OSError, match="weights has been rewritten"):
        mapped.run({"x": normal(2, 40)})


def test_a_file_that_is_cut_short_anywhere_is_refused(tmp_path):
    whole = parse("g (float[2] x) => (float[2] y) { y = Add(x, w) }", w=normal(2))
    del whole.opset_import[1]
    data = whole.SerializeToString()
    for length in range(len(data)):
        (tmp_path / "cut.onnx").write_bytes(data[:length])
        with pytest.raises(tw.FormatError, match=r"cut\.onnx: "):
            tw.onnx.load(tmp_path / "cut.onnx")


def test_corrupt_bytes_give_errors_or_models():
    text = "g (float[n, 4] x) => (float[] y) <int64[2] s = {-1, 2}> { y = Reshape(x, s) }"
    data = parse(text).SerializeToString()
    rng = random.Random(0)
    refused = 0
    for _ in range(200):
        corrupt = bytearray(data)
        corrupt[rng.randrange(len(data))] = rng.randrange(256)
        try:
            tw.onnx.load(bytes(corrupt))
        except (ValueError, TypeError):
            refused += 1
    assert 100 < refused < 200


@pytest.mark.parametrize("dims", [[2**40], [2**62, 2**62], [-1], [1] * 17])
def test_a_shape_that_lies_is_refused(dims):
    model = parse(LINEAR, w=WEIGHT)
    model.graph.initializer[0].dims[:] = dims
    with pytest.raises(tw.FormatError, match='the tensor "w"'):
        tw.onnx.load(model)


def test_one_error_lists_all_that_is_unsupported():
    text = """g (float[2, 2] x) => (float[] y) {
      a = Det(x)
      b = local.Mystery(a)
      c = Cast<to = 17>(b)
      d = Relu<leak = 1>(c)
      y = If(d) <then_branch = t () => (float[] u) { u = TfIdfVectorizer(x) },
                 else_branch = e () => (float[] v) { v = Det(x) }>
    }"""
    with pytest.raises(tw.onnx.UnsupportedError) as caught:
        tw.onnx.load(parse(text))
    assert str(caught.value).split("not supported: ")[1].split("; ") == [
        "Det (opset 18)",
        "Relu with the attribute leak (opset 18)",
        "TfIdfVectorizer (opset 18)",
        "local.Mystery (opset 1)",
        "the type float8e4m3fn",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{ y = Add(x, y) }", 'Add "y": no input, initializer or earlier node gives "y"'),
        ("{ y = Add(x) }", "lacks input 1"),
        ("{ y = Neg(x)\n y = Abs(x) }", '"y" already has a value'),
        ('{ y = local.F(x) }\n<domain: "local"> F (a) => (b) { b = local.F(a) }', "nest more than 64 deep"),
        (
            '<int64 n = {4000000000000}> { y = Loop(n, "", x) <body = b (i, c, v) => (c, v) {}> }',
            "over 500000 nodes",
        ),
    ],
)
def test_a_malformed_graph_is_refused(text, message):
    with pytest.raises(tw.FormatError, match=message):
        tw.onnx.load(parse("g (float[2] x) => (float[] y) " + text))


@pytest.mark.parametrize(
    ("inputs", "error"),
    [
        ({}, ValueError),
        ({"z": normal(2, 40)}, ValueError),
        ({"x": np.ones((2, 40))}, TypeError),
        ({"x": normal(2, 41)}, tw.ShapeError),
        ({"x": normal(40)}, tw.ShapeError),
    ],
)
def test_a_wrong_input_is_told_what_the_model_takes(inputs, error):
    with pytest.raises(error, match=r'the model takes "x" f32\[batch, 40\]'):
        tw.onnx.load(parse(LINEAR, w=WEIGHT)).run(inputs)


def test_a_bad_call_names_its_cause_and_leaves_the_model_usable():
    text = "g (int64[n] ids, float[n, 30] x) => (float[] y) { rows = Gather(w, ids)\n y = Add(rows, x) }"
    model = tw.onnx.load(parse(text, w=WEIGHT))
    with pytest.raises(IndexError, match="40"):
        model.run({"ids": [0, 40], "x": normal(2, 30)})
    with pytest.raises(tw.ShapeError, match=r'takes "ids" i64\[n\].*Add "y"'):
        model.run({"ids": [0, 1, 2], "x": normal(2, 30)})
    strided = normal(30, 2).T
    np.testing.assert_array_equal(model.run({"ids": [0, -1], "x": strided})["y"], WEIGHT[[0, -1]] + strided)


def test_the_backend_runs_a_node_and_a_model():
    (result,) = tw.onnx.backend.run_node(helper.make_node("Abs", ["x"], ["y"]), [np.int32([-3, 2])])
    assert result.tolist() == [3, 2]
    outputs = tw.onnx.backend.run_model(parse(LINEAR, w=WEIGHT), [np.eye(40, dtype=np.float32)])
    np.testing.assert_array_equal(outputs.y, WEIGHT)
    assert not tw.onnx.backend.is_compatible(parse("g (float[2, 2] x) => (float y) { y = Det(x) }"))


def test_every_operator_is_one_of_onnxs():
    assert all(map(onnx.defs.has, tw.onnx.operators()))
