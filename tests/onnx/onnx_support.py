"""Small models from ONNX's text syntax, checked against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import tenweld as tw


def parse(text, opset=18, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>\n{text}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def normal(*shape):
    return np.random.default_rng(list(shape)).standard_normal(shape, dtype=np.float32)


def reference(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options)


def check(model, *calls, tolerance=1e-5):
    """Compares each call's outputs, within a share of their scale. Gives the count of programs compiled."""
    session = reference(model)
    before = tw.statistics().programs_compiled
    loaded = tw.onnx.load(model)
    for inputs in calls:
        for result, wanted in zip(loaded.run(inputs).values(), session.run(None, inputs), strict=True):
            assert (np.asarray(result).dtype, result.shape) == (wanted.dtype, wanted.shape)
            scale = np.abs(wanted).max(initial=0) if wanted.dtype.kind == "f" else 0
            np.testing.assert_allclose(np.asarray(result), wanted, rtol=0, atol=tolerance * scale)
    return tw.statistics().programs_compiled - before
