"""Memory that comes from other libraries, and goes to them."""

import array
import copy
import threading
import weakref

import ml_dtypes
import numpy as np
import pytest
from checks import address, assert_same, floats

import tenweld as tw


class OnlyDLPack:
    """As PyTorch's and JAX's arrays look to Tenweld."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldDLPack(OnlyDLPack):
    def __dlpack__(self):
        return self.array.__dlpack__()


def layouts():
    square = floats(6, 6)
    unaligned = np.zeros(145, np.uint8)[1:].view(np.float32).reshape(6, 6)
    unaligned[:] = square
    return {
        "transposed": square.T,
        "stepped": floats(12, 18)[::-2, ::3],
        "broadcast and read-only": np.broadcast_to(square[0], (6, 6)),
        "unaligned": unaligned,
    }


@tw.jit
def twice(x):
    return x + x


@pytest.mark.parametrize("name", layouts())
@pytest.mark.parametrize("offer", [np.asarray, OnlyDLPack, memoryview])
def test_every_layout_comes_in_without_a_copy(name, offer):
    source = layouts()[name]
    assert_same(twice(offer(source)), source + source)
    shared = tw.asarray(offer(source), copy=False)
    assert address(shared) == address(source)
    assert_same(shared, source)


def test_a_jitted_call_copies_no_argument():
    source = np.ones((2048, 2048), np.float32)[::2].T
    total = tw.jit(tw.sum)
    tw.clear_caches()
    before = tw.statistics().live_bytes
    assert total(source).item() == total(OnlyDLPack(source)).item() == source.size
    assert tw.statistics().peak_bytes - before < source.nbytes / 8


def test_swapped_bytes_and_packed_fields_are_converted():
    packed = np.zeros(3, [("flag", "u1"), ("value", "f4")])
    packed["value"] = 1, 2, 3
    for source in [packed["value"], np.array([1, 2, 3], ">f4")]:
        assert_same(twice(source), np.float32([2, 4, 6]))
        with pytest.raises(ValueError, match="copy is False"):
            tw.asarray(source, copy=False)


def test_a_pending_negation_is_applied():
    class Negated(OnlyDLPack):
        def is_neg(self):
            return True

        def resolve_neg(self):
            return OnlyDLPack(-self.array)

    assert twice(Negated(np.ones(2))).tolist() == [-2, -2]


def test_raw_bytes_need_a_memoryview():
    x = tw.asarray([1, 2], dtype=tw.uint8)
    assert np.frombuffer(memoryview(x), np.uint8).tolist() == [1, 2]
    with pytest.raises(BufferError, match="memoryview"):
        np.frombuffer(x, np.uint8)


def test_other_sources():
    assert_same(tw.asarray(array.array("h", [1, -2])), np.int16([1, -2]))
    assert_same(tw.from_dlpack(OldDLPack(np.arange(3))), np.arange(3))
    with pytest.raises(TypeError, match="not supported"):
        tw.from_dlpack(OnlyDLPack(np.ones(2, complex)))
    with pytest.raises(BufferError, match="byte order"):
        twice(OnlyDLPack(np.ones(2, ">f4")))
    with pytest.raises(TypeError, match="mask"):
        tw.asarray(np.ma.array([1, 2], mask=[True, False]))


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLqQefd", ml_dtypes.bfloat16])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_each_dtype_goes_both_ways(dtype, shape):
    source = abs(4 * floats(*shape)).astype(dtype)
    x = tw.asarray(source)
    assert x.dtype.name == source.dtype.name
    assert_same(x, source)
    assert_same(tw.from_dlpack(OnlyDLPack(x)), source)


def test_only_sharing_sees_later_writes():
    source = np.ones(4, np.float32)
    copied = [tw.asarray(source) + 1, tw.add(source, 1), tw.from_dlpack(source, copy=True) + 1]
    returned = tw.jit(lambda x: x)(source)
    shared = tw.from_dlpack(source)
    snapshots = [tw.asarray(shared, copy=True), shared.copy(), copy.copy(shared), tw.Variable(shared)]
    source[:] = 0
    assert [x.tolist() for x in copied] == [[2] * 4] * 3
    assert [x.tolist() for x in [returned, *snapshots]] == [[1] * 4] * 5
    assert shared.tolist() == [0] * 4


def test_results_go_out_read_only_and_without_a_copy():
    x = twice(floats(6, 6))
    views = [np.asarray(x), np.from_dlpack(x), np.asarray(memoryview(x))]
    assert len({address(view) for view in views}) == 1
    assert not any(view.flags.writeable for view in views)
    for own in [np.array(x), np.from_dlpack(x, copy=True)]:
        own[:] = 0
    del x
    twice(floats(6, 6, seed=1))
    np.testing.assert_array_equal(views[0], 2 * floats(6, 6))


def test_a_view_of_a_variable_keeps_its_values():
    total = tw.Variable(np.ones(4096, np.float32))
    step = tw.jit(lambda: total.assign(total + 1))
    step()
    view = np.asarray(total)
    step()
    assert (view == 2).all() and (np.asarray(total) == 3).all()


def test_dlpack_gives_no_negative_stride():
    source = np.arange(4.0)[::-1]
    exported = np.from_dlpack(tw.from_dlpack(source))
    assert exported.strides == (8,) and exported.tolist() == [3, 2, 1, 0]


def test_shared_memory_lives_as_long_as_it_is_needed():
    alive = []

    def use():
        source = np.arange(4.0)
        reference = weakref.ref(source)
        lazy = tw.from_dlpack(source) + 1
        del source
        alive.append(reference() is not None)
        alive.append(lazy.tolist() == [1, 2, 3, 4])
        del lazy
        tw.zeros(1)
        alive.append(reference() is not None)

    thread = threading.Thread(target=use)
    thread.start()
    thread.join()
    assert alive == [True, True, False]


def test_numpy_functions_give_numpy_results():
    source = floats(2, 3)
    x = tw.asarray(source)
    for use in [np.sum, np.exp, lambda x: np.mean(x, axis=0), lambda x: np.concatenate([x, x])]:
        np.testing.assert_array_equal(use(x), use(source), strict=True)


def test_files(tmp_path):
    source = floats(2, 3)
    tw.save(tmp_path / "é.npy", tw.asarray(source))
    np.testing.assert_array_equal(np.load(tmp_path / "é.npy"), source)
    assert_same(tw.load(tmp_path / "é.npy"), source)
    tw.save(tmp_path / "w.safetensors", {"w": source}, metadata={"note": "text"})
    assert_same(tw.load(tmp_path / "w.safetensors")["w"], source)
    with pytest.raises(FileNotFoundError, match="absent"):
        tw.load(tmp_path / "absent")
    (tmp_path / "cut.npy").write_bytes((tmp_path / "é.npy").read_bytes()[:-1])
    with pytest.raises(tw.FormatError, match=r"cut\.npy"):
        tw.load(tmp_path / "cut.npy")
