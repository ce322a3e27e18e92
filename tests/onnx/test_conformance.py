"""ONNX's own node tests: each case passes or is refused clearly, and none gives a wrong value.

Debian's copy runs always. The `onnx` package's cases take longer, and run with the tests of real models.
"""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import tenweld as tw

DEBIAN = Path("/usr/share/libonnx-testdata/data/node")
# Cases that count neither as passed nor as refused; docs/onnx.md says why.
DRAWN = "bernoulli"
DEBIAN_EXCEPTIONS = f"{DRAWN}|castlike.*BFLOAT16"
PACKAGE_EXCEPTIONS = (
    f"{DRAWN}|small_lo(g_probability|ss)|dft_inverse|causal_fp16_expanded"
    "|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)


def read_tensors(folder, pattern, ports):
    tensors = []
    for path, port in zip(sorted(folder.glob(pattern)), ports, strict=True):
        array = numpy_helper.to_array(onnx.load_tensor(path))
        # Older files hold bfloat16 as its bits.
        tensors.append(array.view(ml_dtypes.bfloat16) if port.dtype == tw.bfloat16 else array)
    return tensors


def compare(results, expected, rtol=1e-3, atol=1e-7):
    assert len(results) == len(expected)
    for result, wanted in zip(results, map(np.asarray, expected), strict=True):
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
        if result.dtype.kind in "biu":
            np.testing.assert_array_equal(result, wanted)
            continue
        # As in ONNX's own runner.
        tolerance = max(rtol, 2**-6) if result.dtype == ml_dtypes.bfloat16 else rtol
        np.testing.assert_allclose(result.astype(np.float64), wanted.astype(np.float64), tolerance, atol)


def run_debian_case(folder):
    model = tw.onnx.load(folder / "model.onnx")
    data = folder / "test_data_set_0"
    results = tw.onnx.backend.Prepared(model).run(read_tensors(data, "input_*.pb", model.inputs))
    compare(results, read_tensors(data, "output_*.pb", model.outputs))


def run_package_case(case):
    prepared = tw.onnx.backend.prepare(case.model)
    for data in case.data_sets:
        inputs, outputs = (
            [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in part]
            for part in data
        )
        compare(prepared.run(inputs), outputs, case.rtol, case.atol)


def tally(cases, run, exceptions):
    """The count that pass. Any other that is neither refused nor excepted fails the test."""
    passed, refused, faults = 0, 0, []
    for case in cases:
        try:
            run(case)
            passed += 1
        except tw.onnx.UnsupportedError:
            refused += 1
        except Exception as error:
            if not re.search(exceptions, case.name):
                faults.append(f"{case.name}: {type(error).__name__}: {' '.join(str(error).split())[:300]}")
    print(f"of {len(cases)} cases, {passed} pass and {refused} are refused")
    assert not faults, "\n".join(faults)
    return passed


def test_the_node_tests_in_debians_package():
    assert tally(sorted(DEBIAN.iterdir()), run_debian_case, DEBIAN_EXCEPTIONS) >= 850


@pytest.mark.models
@pytest.mark.filterwarnings("ignore")
def test_the_node_tests_in_the_onnx_package():
    from onnx.backend.test.loader import load_model_tests

    assert tally(load_model_tests(kind="node"), run_package_case, PACKAGE_EXCEPTIONS) >= 1790
