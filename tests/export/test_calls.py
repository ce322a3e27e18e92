"""What the header promises."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from exported import CLANG, WARNINGS, Library, ParallelFor, Status, Threads, Weights, run

import tenweld as tw

ROOT = Path(__file__).parents[2]
rng = np.random.default_rng(1)
TABLE = rng.standard_normal((100, 48), np.float32)
MODEL_INPUTS = [tw.Spec(tw.int32, ["count"]), float]


def model(ids, scale, *, table=TABLE):
    rows = tw.nn.embedding(table, ids)
    return {"scores": rows @ table.T * scale, "pairs": tw.reshape(rows, (rows.shape[0] * 24, 2))}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    tw.export_c(model, folder, "f", MODEL_INPUTS)
    return Library(folder)


def scores_of(library, ids, **options):
    scores, pairs = np.empty((len(ids), 100), np.float32), np.empty((len(ids) * 24, 2), np.float32)
    assert library.run([len(ids)], ids, 0.5, scores, pairs, **options) == Status.OK
    np.testing.assert_array_equal(pairs, TABLE[ids].reshape(-1, 2))
    return scores


@pytest.mark.parametrize("count", [0, 1, 2, 77, 1000])
def test_a_size_is_an_argument(library, count):
    ids = rng.integers(0, 100, count, np.int32)
    np.testing.assert_allclose(scores_of(library, ids), TABLE[ids] @ TABLE.T.astype(float) / 2, atol=1e-4)
    shape = np.zeros(2, np.int64)
    assert library.call("output_shape", count, 1, shape) == Status.OK
    assert shape.tolist() == [count * 24, 2]


def test_threads_change_no_bit(library):
    ids = rng.integers(0, 100, 2000, np.int32)
    serial = scores_of(library, ids).tobytes()
    counts = []

    @ParallelFor
    def backwards(_user, count, body, job):
        counts.append(count)
        for index in reversed(range(count)):
            body(job, index)

    assert scores_of(library, ids, threads=Threads(5, backwards)).tobytes() == serial
    assert max(counts) == 5

    pool = Threads()
    assert library.call("start_pool", pool, 4) == Status.OK
    with ThreadPoolExecutor(3) as callers:
        results = callers.map(lambda _: scores_of(library, ids, threads=pool).tobytes(), range(60))
        assert set(results) == {serial}
    library.call("stop_pool", pool)
    assert pool.count == 1


def test_bad_calls_give_codes(library):
    ids, scores, pairs = np.int32([1, 2]), np.empty(200, np.float32), np.empty(96, np.float32)
    for size in [-1, 2**48 + 1, 2**63 - 1]:
        assert library.run([size], ids, 1.0, scores, pairs) == Status.BAD_SIZE
    for index in [100, -1]:
        assert library.run([2], np.int32([1, index]), 1.0, scores, pairs) == Status.BAD_INDEX
    assert library.run([2], None, 1.0, scores, pairs) == Status.BAD_ARGUMENT
    assert library.run([2], ids, 1.0, scores, pairs, threads=Threads(0)) == Status.BAD_ARGUMENT
    assert library.run([2], ids, 1.0, scores, pairs, missing_bytes=1) == Status.SMALL_SCRATCH
    assert library.call("output_shape", 2, 2, np.zeros(2, np.int64)) == Status.BAD_ARGUMENT
    assert library.run([2], ids, 1.0, scores, pairs) == Status.OK


def test_bad_weights_give_codes(library, tmp_path):
    whole = (library.folder / "f.weights").read_bytes()
    tw.export_c(partial(model, table=TABLE + 1), tmp_path, "f", MODEL_INPUTS)
    for contents, status in [
        (whole, Status.OK),
        (whole[:-1], Status.WEIGHTS_SIZE),
        (whole[:30], Status.WEIGHTS_SIZE),
        (b"", Status.WEIGHTS_SIZE),
        (whole + b"\0", Status.WEIGHTS_SIZE),
        (b"\x93NUMPY" + whole[6:], Status.NOT_WEIGHTS),
        (whole[:8] + b"\2" + whole[9:], Status.WEIGHTS_VERSION),
        ((tmp_path / "f.weights").read_bytes(), Status.OTHER_WEIGHTS),
    ]:
        (tmp_path / "given").write_bytes(contents)
        assert library.call("load_weights", Weights(), bytes(tmp_path / "given")) == status
        assert library.call("use_weights", Weights(), contents, len(contents)) == status
    assert library.call("load_weights", Weights(), bytes(tmp_path / "absent")) == Status.SYSTEM_ERROR
    assert library.call("load_weights", Weights(), bytes(tmp_path)) == Status.NOT_WEIGHTS


def test_variables_and_draws_live_in_the_state(tmp_path):
    cache, square = tw.Variable(tw.ones((6, 4))), tw.Variable(tw.reshape(tw.arange(16.0), (4, 4)))

    def step(ids, position):
        written = cache + 0
        written[position] = tw.random.normal(4)
        cache.assign(written)
        square.assign(square.T + 1)
        return cache[ids] @ square

    tw.random.seed(2**40 + 5)
    tw.export_c(step, tmp_path, "f", [np.int64([0, 0, 0]), tw.Dim("position")])
    library = Library(tmp_path)
    state = np.empty(int(re.search(r"F_STATE_BYTES (\d+)", (tmp_path / "f.h").read_text())[1]), np.uint8)
    assert library.call("reset_state", library.weights, state) == Status.OK
    ids, got = np.int64([4, -1, 2]), np.empty((3, 4), np.float32)
    for position in [2, 5, 4]:
        before = state.copy()
        assert library.run([6], ids, got, state=state) == Status.BAD_INDEX
        assert library.run([position], ids + 2, got, state=state) == Status.BAD_INDEX
        np.testing.assert_array_equal(state, before)
        assert library.run([position], ids, got, state=state) == Status.OK
        np.testing.assert_allclose(got, step(ids, position), atol=1e-4)
    assert library.run([0], ids, got) == Status.BAD_ARGUMENT


def test_sizes_that_must_agree_are_checked(tmp_path):
    specs = [tw.Spec(tw.float32, ["a", "b"]), tw.Spec(tw.float32, ["c"])]
    tw.export_c(lambda x, y: x + y, tmp_path, "f", specs)
    library, x = Library(tmp_path), np.ones(6, np.float32)
    assert library.run([2, 3, 3], x, x, x.copy()) == Status.OK
    assert library.run([2, 3, 2], x, x, x.copy()) == Status.BAD_SIZE
    assert library.run([2**40, 2**40, 2**40], x, x, x.copy()) == Status.BAD_SIZE


def test_names_stay_text_and_two_exports_link_into_cpp(tmp_path):
    specs = [tw.Spec(tw.float32, ["*/ x; /*", "x", "\\\n@name@"]), tw.Spec(tw.float32, [""])]
    names = ["class", "../y", "y"]
    tw.export_c(lambda x, y: (x + 1, y, x), tmp_path, "first", specs, output_names=names)
    tw.export_c(lambda: (), tmp_path, "second", thread_pool=False)
    assert "pthread" not in (tmp_path / "second.c").read_text()
    (tmp_path / "main.cpp").write_text("""
        #include "first.h"
        #include "second.h"
        int main() { return first_status_text(TENWELD_OK)[0] != second_status_text(TENWELD_OK)[0]; }""")
    run(CLANG, "-std=c99", *WARNINGS, "-Wpedantic", "-c", "first.c", "second.c", cwd=tmp_path)
    run("g++", *WARNINGS, "-Wpedantic", "main.cpp", "first.o", "second.o", cwd=tmp_path)
    run(tmp_path / "a.out")


@pytest.mark.parametrize("name", ["", "../y", "2x", "a b", "tw_step", "x" * 49])
def test_a_bad_name_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="export_c: got the name"):
        tw.export_c(lambda: (), tmp_path, name)
    assert not os.listdir(tmp_path)


def test_a_bad_target_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r'no target "arm".*x86-64-v4, aarch64'):
        tw.export_c(lambda: (), tmp_path, "f", target="arm")


def test_a_program_needs_its_large_weights_only_for_another_target(tmp_path):
    held, x = [tw.asarray(rng.standard_normal((600, 600), np.float32))], np.ones((9, 600), np.float32)
    program = tw.jit(lambda x: x @ held[0] + np.ones(600, np.float32)).lower(x)
    tw.export_c(program, tmp_path, "f", target="aarch64")
    expected = x @ np.asarray(held.pop()) + 1
    with pytest.raises(ValueError, match="hold on to the Tensors"):
        tw.export_c(program, tmp_path, "f", target="aarch64")
    tw.export_c(program, tmp_path, "f")
    got = np.empty_like(x)
    assert Library(tmp_path).run([], x, got) == Status.OK
    np.testing.assert_allclose(got, expected, atol=1e-3)


def test_a_program_that_shares_its_code_exports_its_own_sizes_and_weights(tmp_path):
    bias = {count: rng.standard_normal(count, np.float32) for count in (5, 9, 14)}
    jitted = tw.jit(lambda x: x * len(x) + bias[len(x)])
    programs = [jitted.lower(each) for each in bias.values()]
    tw.export_c(programs[-1], tmp_path, "f")
    x, got = np.arange(14, dtype=np.float32), np.empty(14, np.float32)
    assert Library(tmp_path).run([], x, got) == Status.OK
    np.testing.assert_array_equal(got, x * 14 + bias[14])


def test_the_example_runs_on_libc_alone(tmp_path):
    printed = run(ROOT / "build/bin/export_classifier", tmp_path)
    source = ROOT / "examples/export/classify.c"
    run(
        "gcc",
        "-std=c23",
        "-O2",
        *WARNINGS,
        "-I.",
        source,
        "classifier.c",
        "-lm",
        "-pthread",
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"]},
    )
    needed = re.findall(r"NEEDED\s+(\S+)", run("objdump", "-p", tmp_path / "a.out"))
    assert "libc.so.6" in needed and set(needed) <= {"libc.so.6", "libm.so.6"}
    assert run("./a.out", "classifier.weights", "hello", cwd=tmp_path, env={}) == printed
    assert sum(map(float, printed.split())) == pytest.approx(1)
