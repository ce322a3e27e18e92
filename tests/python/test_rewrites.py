"""The compiler's faster forms of an operation give what the plain one must."""

import numpy as np
import pytest
from checks import assert_close, assert_same, floats

import tenweld as tw

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -1.0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("exponent", [5, -7, 12, 60, -360, 1023])
def test_a_whole_power_is_within_four_ulp_from_underflow_to_overflow(dtype, exponent):
    limits, random = np.finfo(dtype), np.random.default_rng(0)
    logs = random.uniform(-1.3, 1.3, 20_000) * limits.maxexp / exponent
    x = np.concatenate([SPECIAL, [limits.max, limits.smallest_subnormal], 2**logs, -(2**logs)]).astype(dtype)
    found = np.asarray(tw.asarray(x) ** exponent)
    with np.errstate(all="ignore"):
        expected = (x.astype(np.longdouble) ** np.longdouble(exponent)).astype(dtype)
    is_number = ~np.isnan(x)
    assert np.isnan(found[~is_number]).all()
    np.testing.assert_array_equal(np.signbit(found[is_number]), np.signbit(expected[is_number]))
    np.testing.assert_array_max_ulp(found[is_number], expected[is_number], 4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dividing_rows_by_a_scalar_rounds_correctly(dtype):
    limits, random = np.finfo(dtype), np.random.default_rng(0)
    scales = 2.0 ** random.integers(limits.minexp - 20, limits.maxexp - 3, (2, 3000, 1))
    scales[:, :1000] = 1
    a = (floats(3000, 261, dtype=np.float64) * scales[0]).astype(dtype)
    b = (floats(3000, 1, seed=1, dtype=np.float64) * scales[1]).astype(dtype)
    a[::9, 100:107], b[:7, 0] = SPECIAL, SPECIAL
    b[7:100, 0] = 2 - limits.eps * np.arange(1, 94)  # the hardest reciprocals
    with np.errstate(all="ignore"):
        expected = a / b
    found = tw.jit(lambda a, b: a / b)(a, b)
    assert_same(found, expected)
    np.testing.assert_array_equal(np.signbit(found)[expected == 0], np.signbit(expected)[expected == 0])


@pytest.mark.parametrize("shape", [(100_003,), (3, 77), (50, 16)])
def test_a_scan_along_contiguous_rows(shape):
    x = floats(*shape)
    whole = (x * 100).astype(np.int16)
    assert_close(tw.cumulative_sum(tw.asarray(x), axis=-1), np.cumsum(x, -1, np.float64), 1e-6)
    assert_same(tw.cumulative_sum(tw.asarray(whole), axis=-1), np.cumsum(whole, -1))
    x[..., -5] = np.nan
    assert_same(tw.cumulative_max(tw.asarray(x), axis=-1), np.maximum.accumulate(x, -1))


@pytest.mark.parametrize(("terms", "rows", "columns"), [(5001, 50, 37), (3333, 130, 300)])
def test_a_long_contraction_with_few_outputs(terms, rows, columns):
    a, b = floats(terms, rows), floats(terms, columns, seed=1)
    product = tw.jit(lambda a, b: a.T @ b)
    assert_close(product(a, b), a.T.astype(np.float64) @ b, 2e-4)


@pytest.mark.parametrize("size", [5, 16, 1000])
def test_choosing_between_a_mix_of_bits_and_one_of_its_sources(size):
    def mixes(xp, x, y, a, b):
        both = a & 0x5A5A33CC | b & ~0x5A5A33CC
        signed = xp.copysign(x, y)
        return [
            *(xp.where(x > -1, both, kept) for kept in (a, b)),
            *(xp.where(x > 1, kept, both) for kept in (a, b)),
            *(xp.where(a > -999, signed, kept) for kept in (x, y)),
            (x // x) % -1.5,
        ]

    x, y = floats(size), floats(size, seed=1)
    given = x, y, x.view(np.int32), y.view(np.int32)
    for at, expected in enumerate(mixes(np, *given)):
        assert_same(tw.jit(lambda *arrays, at=at: mixes(tw, *arrays)[at])(*given), expected)


def test_slices_and_padding_keep_the_order_of_a_transposed_argument():
    def changes(xp, x):
        return xp.pad(xp.diff(xp.roll(x, 3, axis=1), axis=0), ((1, 2), (0, 1)))

    x = floats(37, 50).T
    found = tw.jit(lambda x: changes(tw, x))(x)
    assert_same(found, changes(np, x))
    assert np.asarray(found).flags.f_contiguous


def test_a_sum_over_several_run_time_sizes_stays_accurate():
    total = tw.jit(lambda x: tw.sum(x, axis=(1, 2)))
    for rows, columns in [(3, 4), (5, 6), (7, 9), (300, 900)]:
        x = np.broadcast_to(np.float32(0.1), (70, rows, columns)).copy()
        assert_close(total(x), np.full(70, rows * columns * np.float64(x.flat[0])), 1e-6)


@pytest.mark.parametrize("length", [4095, 4096, 70_001, 1_000_003])
def test_any_and_all_find_a_lone_element_wherever_it_lies(length):
    search = tw.jit(lambda x: (tw.any(x, axis=1), tw.all(~x, axis=1), tw.any(x[0] * 1.0 > 0)))
    for position in [None, 0, 127, 128, length // 2, length - 1]:
        x = np.zeros((5, length), bool)
        if position is not None:
            x[[0, 3], position] = True
        for result, expected in zip(search(x), (x.any(1), (~x).all(1), x[0].any()), strict=True):
            np.testing.assert_array_equal(result, expected)


def test_any_reports_a_bad_index_after_its_answer():
    ids = np.zeros(50_000, np.int64)
    ids[-200] = 1
    with pytest.raises(IndexError):
        tw.jit(lambda table, ids: tw.any(tw.take(table, ids * 9)))(np.ones(4, bool), ids)


@pytest.mark.parametrize("rows", [1, 3, 50])
@pytest.mark.parametrize(("terms", "columns"), [(6, 4001), (333, 257), (1500, 16)])
def test_weights_are_fetched_ahead_in_a_program_that_outgrows_the_cache(rows, terms, columns):
    random = np.random.default_rng(0)
    x, w = (random.integers(-3, 4, shape).astype(np.float32) for shape in [(rows, terms), (terms, columns)])
    weight, table = tw.asarray(w), tw.asarray(np.ones((9000, 1000), np.float32))
    layer = tw.jit(lambda x, ids: x @ weight + tw.take(table, ids, axis=0)[:, :1])
    np.testing.assert_array_equal(layer(x, np.arange(rows)), x @ w + 1)
    if (rows, columns) == (50, 257):
        assert "prefetch" in layer.lower(x, np.arange(rows)).source


@pytest.mark.parametrize("count", [20, 129, 1500])
def test_a_stack_of_many_numbers_makes_short_scalar_kernels(count):
    x = np.random.default_rng(0).integers(-9, 9, count).astype(np.float32)
    order = [at * 7 % count for at in range(count)]
    gathered = tw.jit(lambda x: tw.stack([x[at] for at in order]))
    np.testing.assert_array_equal(gathered(x), x[order])
    kernels = gathered.lower(x).kernels
    assert any(note.endswith(": scalar") for note in kernels[0].notes)
    assert max(kernel.source.count("\n") for kernel in kernels) < 7000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(400, 97), (701, 333), (9001, 80), (3, 450, 75)])
def test_a_product_with_its_own_transpose_computes_one_triangle(dtype, shape):
    x = np.random.default_rng(0).integers(-3, 4, shape).astype(dtype)
    for operand in (x, np.ascontiguousarray(x.mT).mT):
        gram = tw.jit(lambda x: (x + 1).mT @ (x + 1) * 2)
        assert_same(gram(operand), (x + 1).mT @ (x + 1) * 2)
    assert any("mirror" in kernel.ops for kernel in gram.lower(x).kernels)
    assert_same(tw.jit(lambda x: (x + 1).mT @ x)(x), (x + 1).mT @ x)


@pytest.mark.parametrize("offset", [-70, 0, 13])
@pytest.mark.parametrize("terms", [50, 1300])
def test_a_masked_product_fills_the_tiles_that_it_skips(offset, terms):
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 4, shape).astype(np.float32) for shape in [(131, terms), (terms, 205)])
    assert_same(tw.jit(lambda a, b: tw.tril(a @ b, k=offset))(a, b), np.tril(a @ b, offset))
    assert_same(tw.jit(lambda a, b: tw.triu(a @ b, k=offset))(a, b), np.triu(a @ b, offset))


@pytest.mark.parametrize("codes", [np.uint8, np.uint16])
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64])
def test_small_codes_are_looked_up_and_checked(codes, dtype):
    image = np.random.default_rng(0).integers(0, 200, (37, 1001)).astype(codes)
    table = (np.arange(200) * 7 % 101).astype(dtype)
    look_up = tw.jit(lambda table, image: tw.take(table, image))
    assert_same(look_up(table, image), table[image])
    image[20, 500] = 200
    with pytest.raises(IndexError, match="200"):
        look_up(table, image)


def test_a_stencil_along_long_rows_keeps_its_tiles_in_their_order():
    def energy(xp, leads):
        centred = leads - xp.mean(leads, axis=0)
        return centred[:, 1:-1] ** 2 - centred[:, :-2] * centred[:, 2:]

    x = np.random.default_rng(0).integers(-9, 9, (12, 150_001)) * 12.0
    compiled = tw.jit(lambda x: energy(tw, x))
    assert_same(compiled(x), energy(np, x))
    (kernel,) = compiled.lower(x).kernels
    assert not any("transposes" in note for note in kernel.notes)
