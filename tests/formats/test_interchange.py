"""Files that NumPy and safetensors wrote go through load and save, and are read back by their writers."""

import itertools
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors.numpy

COPY_TENSORS = Path(__file__).parents[2] / "build/bin/copy_tensors"
DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
SHAPES = [(), (0,), (2, 0, 3), (5,), (2, 3, 4)]


def sample(dtype, shape):
    values = np.random.default_rng(0).uniform(0, 120, shape)
    return np.asarray(values > 60 if dtype == "?" else values).astype(dtype)


def copy(*paths):
    copies = [path.with_stem(path.stem + "-copy") for path in paths]
    subprocess.run([COPY_TENSORS, *itertools.chain(*zip(paths, copies, strict=True))], check=True)
    return copies


def test_npy_of_every_dtype_shape_order_and_version(tmp_path):
    arrays = {}
    for dtype, shape, byte_order, order, version in itertools.product(DTYPES, SHAPES, "<>", "CF", [1, 2, 3]):
        if version > 1 and dtype != "f4":
            continue
        array = sample(dtype, shape)
        path = tmp_path / f"{len(arrays)}.npy"
        with path.open("wb") as file:
            stored = array.astype(array.dtype.newbyteorder(byte_order), order=order)
            np.lib.format.write_array(file, stored, version=(version, 0))
        arrays[path] = array
    for path, array in zip(copy(*arrays), arrays.values(), strict=True):
        np.testing.assert_array_equal(np.load(path), array, strict=True)


def test_npy_with_a_second_array_appended_gives_the_first(tmp_path):
    path = tmp_path / "two.npy"
    with path.open("wb") as file:
        np.save(file, np.arange(3))
        np.save(file, np.ones(2))
    np.testing.assert_array_equal(np.load(*copy(path)), np.load(path), strict=True)


def test_safetensors_of_every_dtype_shape_and_name(tmp_path):
    arrays = {
        f"{dtype} {shape}": sample(dtype, shape)
        for dtype in [*DTYPES, ml_dtypes.bfloat16]
        for shape in SHAPES
    }
    arrays |= {name: sample("u1", 3) for name in ["", "../y", '"*/ x; /*\\', "naïve 日本\n"]}
    metadata = {"format": "pt", "<b>": "\x01é"}
    safetensors.numpy.save_file(arrays, tmp_path / "all.safetensors", metadata)
    (path,) = copy(tmp_path / "all.safetensors")
    with safetensors.safe_open(path, "numpy") as file:
        assert file.metadata() == metadata
        assert set(file.keys()) == set(arrays)
        for name, array in arrays.items():
            np.testing.assert_array_equal(file.get_tensor(name), array, strict=True)


def test_safetensors_without_tensors(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "none.safetensors")
    assert safetensors.numpy.load_file(*copy(tmp_path / "none.safetensors")) == {}
