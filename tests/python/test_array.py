"""Array's operators, indexing and conversions, beside NumPy's."""

import copy
import operator
import pickle

import numpy as np
import pytest
from checks import assert_close, assert_same, floats

import tenweld as tw

ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
CUBE = np.arange(60, dtype=np.int32).reshape(3, 4, 5)


def test_operators_take_arrays_and_numbers_on_either_side():
    a, b = np.array([7, 2, 3], np.int32), np.array([2, 5, 3], np.int32)
    x, y = tw.asarray(a), tw.asarray(b)
    operators = [getattr(operator, f"__{name}__") for name in ARITHMETIC + COMPARISONS]
    actual = [[op(x, y), op(a, y), op(x, 3), op(3, y)] for op in operators]
    tw.eval(actual)
    for op, results in zip(operators, actual, strict=True):
        for result, expected in zip(results, [op(a, b), op(a, b), op(a, 3), op(3, b)], strict=True):
            assert_same(result, expected)
    assert_same(tw.stack([-x, +x, abs(-x), ~x]), np.stack([-a, +a, a, ~a]))
    assert_close(2 / x / y, 2 / a / b)
    assert (a @ y).item() == 33


def test_python_numbers_adapt_and_numpy_scalars_do_not():
    x = tw.ones(2, dtype=tw.float16)
    assert (x * 2.0).dtype == tw.float16
    assert (x * np.float64(2)).dtype == (np.float64(2) * x).dtype == tw.float64
    assert (x * tw.asarray(2.0)).dtype == tw.float32
    assert (tw.asarray(np.ones(1)) * 0.1).item() == 0.1
    assert (tw.zeros(1, dtype=tw.uint64) + (2**64 - 1)).item() == 2**64 - 1
    with pytest.raises(OverflowError):
        x + 2**64


def test_other_operands_are_left_to_python():
    x = tw.ones(2)
    assert operator.eq(x, None) is False
    with pytest.raises(TypeError, match="unsupported operand"):
        x + "1"
    with pytest.raises(TypeError, match="unhashable"):
        hash(x)


def test_in_place_operators_change_only_that_array():
    x = tw.asarray([1.0, 2.0])
    same, derived, kept = x, x[:], x.copy()
    x += np.array([0.5, 0.25])
    assert_same(same, np.float32([1.5, 2.25]))
    assert derived.tolist() == kept.tolist() == [1, 2]
    with pytest.raises(tw.ShapeError, match="can't replace"):
        x += tw.ones((2, 2))
    counts = tw.arange(2)
    with pytest.raises(TypeError, match=r"float32.*int64"):
        counts /= 2


KEYS = [
    -1,
    np.s_[np.int64(1), ..., None, ::-2],
    np.s_[-(10**30) : 10**30, 1 : 3 : 10**30],
    np.s_[[2, 0], :, np.array([1, -1])],
    np.s_[:, [True, False, True, False]],
    CUBE % 7 == 0,
    [],
    (),
    None,
    True,
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_indexing_and_assignment(key):
    x, expected = tw.asarray(CUBE), CUBE.copy()
    before = x[key]
    x[key] = expected[key] = -5
    assert_same(before, CUBE[key])
    assert_same(x, expected)


def test_assignment_reads_old_values_and_keeps_a_list_exact():
    x = tw.arange(5, dtype=tw.float64)
    x[1:] = x[:-1]
    x[:1] = [0.1]
    assert x.tolist() == [0.1, 0, 1, 2, 3]


@pytest.mark.parametrize("key", [3, 10**30, (0, 0, 0, 0), 1.0, "a", [0.5], [3]])
def test_a_bad_index_is_an_index_error(key):
    with pytest.raises(IndexError):
        np.asarray(tw.asarray(CUBE)[key])


def test_attributes_and_methods():
    x = tw.asarray(CUBE)
    assert (x.shape, x.ndim, x.size, x.nbytes, len(x), x.device) == ((3, 4, 5), 3, 60, 240, 3, "cpu")
    assert x.__array_namespace__(api_version="2023.12") is tw
    for use in [
        lambda x: x.T,
        lambda x: x.mT,
        lambda x: x.reshape(-1, 6).transpose((1, 0)),
        lambda x: x.transpose(1, 0, 2).flatten(),
        lambda x: x.astype(np.int8).clip(3, 40).sum((0, 2), keepdims=True).squeeze(),
    ]:
        assert_same(use(x), use(CUBE))
    assert [row.shape for row in x] == [(4, 5)] * 3
    assert 59 in x and 60 not in x


def test_python_values():
    assert (bool(tw.asarray(0.0)), int(tw.asarray(-2.5)), float(tw.asarray(3))) == (False, -2, 3.0)
    assert complex(tw.asarray(2.0)) == 2 + 0j
    assert [10, 20][tw.asarray(1)] == 20
    assert f"{tw.asarray(0.25):.1e}" == "2.5e-01"
    assert tw.asarray([1.5], dtype=tw.bfloat16).tolist() == [1.5]
    with pytest.raises(ValueError, match=r"one element.*\[2\]"):
        bool(tw.ones(2))
    with pytest.raises(TypeError, match="float32"):
        range(tw.asarray(1.0))
    with pytest.raises(TypeError, match="no axes"):
        iter(tw.asarray(1))


def test_repr():
    assert repr(tw.asarray([[1, 2], [3, 4]])) == "Array([[1, 2],\n       [3, 4]], dtype=int64)"
    assert repr(tw.Variable([False, False])) == "Variable([False, False], dtype=bool)"
    assert repr(tw.asarray(np.zeros(10**5, np.float32))).endswith("shape=(100000,), dtype=float32)")
    assert str(tw.asarray([1, 2])) == "[1, 2]"


@pytest.mark.parametrize(
    ("values", "dtype"),
    [(True, "bool"), ([1, True], "int64"), ([[1, 2.5]], "float32"), ([], "float32"), (range(3), "int64")],
)
def test_default_dtypes(values, dtype):
    assert_same(tw.asarray(values), np.array(values, dtype))


def test_asarray():
    assert tw.asarray([0.1], dtype=tw.float64).tolist() == [0.1]
    assert tw.asarray([np.float64(0.1)]).tolist() == [0.1]
    x = tw.asarray(np.array(0.1))
    assert tw.asarray([x, 0.3]).tolist() == [0.1, 0.3]
    assert tw.asarray(x) is x and tw.asarray(x, copy=True) is not x


def test_asarray_refuses():
    endless = []
    endless.append(endless)
    for values, error, message in [
        ([[1], [1, 2]], ValueError, "inhomogeneous"),
        (endless, ValueError, "16 deep"),
        (np.zeros((1,) * 17), ValueError, "17 axes"),
        (np.ones(2, complex), TypeError, "complex128"),
        (["a"], TypeError, "not supported"),
        ([2**63, -1], OverflowError, "no integer dtype"),
        (2**64, OverflowError, "no integer dtype"),
        (tw.Array.__new__(tw.Array), TypeError, "__init__"),
        ({}, TypeError, "dict"),
    ]:
        with pytest.raises(error, match=message):
            tw.asarray(values)
    with pytest.raises(ValueError, match="cuda"):
        tw.asarray(1, device="cuda")


def test_dtypes():
    assert tw.float32 == np.float32 and tw.float32 != tw.float64 and operator.ne(tw.float64, None)
    assert np.zeros(1, tw.uint8).dtype == np.uint8
    assert tw.result_type(tw.int8, tw.ones(1, dtype=tw.uint8), 1) == tw.int16
    assert tw.can_cast(tw.int8, tw.int16) and not tw.can_cast(tw.int16, tw.int8)
    assert tw.finfo(tw.float16).max == np.finfo(np.float16).max
    assert tw.iinfo(tw.uint64).max == 2**64 - 1
    assert tw.isdtype(tw.bfloat16, ("bool", "real floating")) and not tw.isdtype(tw.bool, "numeric")
    assert list(tw.__array_namespace_info__().dtypes(kind="real floating")) == ["float32", "float64"]


@pytest.mark.parametrize("dtype", [tw.bool, tw.uint16, tw.bfloat16, tw.float64])
@pytest.mark.parametrize("kind", [tw.asarray, tw.Variable])
def test_pickle_and_copy(dtype, kind):
    x = kind(tw.asarray(abs(floats(2, 3)), dtype=dtype))
    for twin in [pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x)]:
        assert type(twin) is type(x) and twin is not x and twin.dtype is dtype
        assert_same(twin, np.asarray(x))


def test_dtypes_and_functions_pickle_by_name():
    for named in [tw.bool, tw.float32, tw.exp, tw.nn.relu]:
        assert pickle.loads(pickle.dumps(named)) is named
