import numpy as np

import tenweld as tw


def floats(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def assert_same(actual, expected):
    assert isinstance(actual, tw.Array)
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def assert_close(actual, expected, tolerance=1e-5):
    assert isinstance(actual, tw.Array)
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=tolerance, atol=tolerance)


def address(array):
    return np.asarray(array).ctypes.data
