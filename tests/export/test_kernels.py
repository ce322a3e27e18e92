"""Exported kernels on each target and compiler, against the JIT's bits and NumPy's values."""

import subprocess

import numpy as np
import pytest
from exported import CLANG, Status, run_as_program

import tenweld as tw

rng = np.random.default_rng(0)
WEIGHTS = rng.standard_normal((37, 70), np.float32)
TABLE = np.asfortranarray(rng.standard_normal((50, 9)))
X = rng.standard_normal((45, 37), np.float32)
SPECIAL = np.float32([np.nan, np.inf, -np.inf, -0.0, 1e-40, 2.5, -3.5, 65519, 65520, 3e-8, 1e9, *X[0]])
IDS = rng.integers(-50, 50, 41)
BYTES = rng.integers(-128, 128, (19, 67), np.int8)
INPUTS = [X, SPECIAL, IDS, BYTES]
AARCH64 = {
    "gcc": ["aarch64-linux-gnu-gcc", "-static"],
    "clang": [CLANG, "--target=aarch64-linux-gnu", "-static"],
}


def program(xp, x, special, ids, small):
    weights, table = xp.asarray(WEIGHTS), xp.asarray(TABLE)
    scores = xp.maximum(x @ xp.tanh(weights), 0)
    powers = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
    wide = xp.astype(x, xp.float64)
    return [
        powers / xp.sum(powers, axis=1, keepdims=True),
        x.T @ x,
        xp.argmin(xp.sum((x[:, None] - x[None, :7]) ** 2, axis=2), axis=1),
        xp.sqrt(xp.abs(wide)) * xp.log1p(wide * wide) + xp.floor(wide),
        xp.round(special) + xp.ceil(special) * xp.trunc(special),
        xp.sin(special),
        xp.minimum(xp.sqrt(special), xp.remainder(special, 0.75)),
        xp.astype(special, xp.float16),
        xp.astype(xp.astype(special, xp.float16), xp.float32),
        table[ids],
        xp.sort(x, axis=0),
        xp.cumulative_sum(ids // 7),
        xp.astype(small, xp.int32) @ xp.astype(small, xp.int32).T,
        xp.astype(xp.astype(small, xp.uint8) & 15, xp.int32)
        @ xp.astype(xp.astype(small, xp.int8), xp.int32).T,
        xp.any(small > 120, axis=1),
        xp.concat([x.T[::-1, ::2], x.T], axis=1),
    ]


def on_tenweld(*inputs):
    return program(tw, *inputs)


@pytest.fixture(scope="module")
def expected():
    with np.errstate(all="ignore"):
        return program(np, *INPUTS)


def assert_close(results, expected):
    for got, wanted in zip(results, expected, strict=True):
        if wanted.dtype.kind == "f" and wanted.itemsize > 2:
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=2e-5 if wanted.ndim > 1 else 0)
        else:
            np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize(
    ("target", "compiler"), [("native", "gcc"), ("native", CLANG), ("x86-64", CLANG), ("x86-64-v3", "gcc-12")]
)
def test_bits_are_the_jits(tmp_path, expected, target, compiler):
    jitted = tw.jit(on_tenweld, target=target, parallel_min=256)
    tw.export_c(jitted.lower(*INPUTS), tmp_path, "f")
    results = run_as_program(tmp_path, [compiler], [], INPUTS, expected)
    assert_close(results, expected)
    for got, wanted in zip(results, map(np.asarray, jitted(*INPUTS)), strict=True):
        numbers = wanted == wanted  # a compiler may choose between two NaNs
        assert got[numbers].tobytes() == wanted[numbers].tobytes()


@pytest.mark.parametrize("compiler", AARCH64)
def test_neon(tmp_path, expected, compiler):
    specs = [tw.Spec(tw.float32, ("rows", 37)), tw.Spec(tw.float32, ("count",)), IDS, BYTES]
    tw.export_c(on_tenweld, tmp_path, "f", specs, target="aarch64")
    sizes = [len(X), len(SPECIAL)]
    assert_close(
        run_as_program(tmp_path, AARCH64[compiler], sizes, INPUTS, expected, ["qemu-aarch64"]), expected
    )


@pytest.mark.parametrize(
    ("target", "runs_on"), [("x86-64", {"qemu64", "max"}), ("x86-64-v3", {"max"}), ("x86-64-v4", set())]
)
def test_a_cpu_without_the_features_gets_an_error_code(tmp_path, target, runs_on):
    tw.export_c(lambda x: x @ WEIGHTS, tmp_path, "f", [X], target=target)
    (tmp_path / "main.c").write_text("""
        #include "f.h"
        static float x[45 * 37], y[45 * 70];
        static char scratch[1 << 20];
        int main(void) {
          tenweld_weights weights;
          const tenweld_context context = {&weights, scratch, sizeof scratch};
          const tenweld_status loaded = f_load_weights(&weights, "f.weights");
          return loaded == f_run(&context, x, y) ? loaded : 100;
        }""")
    subprocess.run(["gcc", "-O2", "main.c", "f.c", "-o", "main"], cwd=tmp_path, check=True)
    for cpu in ["qemu64", "max"]:  # SSE3, and AVX2 without AVX-512
        status = subprocess.run(["qemu-x86_64", "-cpu", cpu, "./main"], cwd=tmp_path).returncode
        assert status == (Status.OK if cpu in runs_on else Status.UNSUPPORTED_CPU)
