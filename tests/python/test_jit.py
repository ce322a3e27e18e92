import collections
import dataclasses
import gc
import math
import os
import pickle
import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from checks import assert_close, assert_same, floats

import tenweld as tw

Pair = collections.namedtuple("Pair", "first second")
X = floats(4)


def counted(function, **options):
    """The function under jit, and the list of the arguments that it was traced with."""
    traces = []

    def recorded(*args, **kwargs):
        traces.append(args)
        return function(*args, **kwargs)

    return tw.jit(recorded, **options), traces


@tw.jit
def scale(x, factor=2.0):
    """Multiplies."""
    return x * factor


def test_it_traces_once_for_each_shape_and_dtype():
    f, traces = counted(lambda x: x + 1)
    for x in [X, tw.asarray(X), X[::-1], X[:2], X.astype(np.float64), X]:
        assert_same(f(x), np.asarray(x) + 1)
    assert len(traces) == 3
    f.clear_cache()
    f(X)
    assert len(traces) == 4


def test_nested_containers_go_in_and_out():
    @tw.jit
    def f(tree, *, extra):
        pair = tree["pair"]
        return {"sum": [pair.first + pair.second[0]], 3: Pair(extra["b"], (None, "text", len(tree), 0.5))}

    for value in [1, 2]:
        extra = collections.defaultdict(list, b=X * value)
        result = f({"pair": Pair(X, [X * value]), "nothing": None}, extra=extra)
        assert list(result) == ["sum", 3] and type(result["sum"]) is list
        assert_same(result["sum"][0], X + X * value)
        assert_same(result[3].first, X * value)
        assert result[3].second == (None, "text", 2, 0.5)


def test_names_and_order_tell_arguments_apart():
    by_keyword = tw.jit(lambda a, b: a - b)
    assert by_keyword(a=3.0, b=1.0).item() == 2 and by_keyword(b=3.0, a=1.0).item() == -2
    first_value = tw.jit(lambda tree: next(iter(tree.values())))
    assert first_value({"a": 1.0, "b": 2.0}).item() == 1 and first_value({"b": 2.0, "a": 1.0}).item() == 2
    count = tw.jit(lambda *args, **kwargs: len(args))
    assert (count("a", 1), count(a=1)) == (2, 0)


def test_floats_are_traced_and_keep_their_precision():
    def formula(x, rate):
        before = rate
        rate *= 3
        return x * (1 - rate**2) - before

    f, traces = counted(formula)
    x = X.astype(np.float64)
    f(x, 0.5)
    compiled = tw.statistics().programs_compiled
    for rate in [0.1, 0.7, 1e-9]:
        assert_close(f(x, rate), formula(x, rate), 1e-15)
    assert len(traces) == 1 and tw.statistics().programs_compiled == compiled
    assert f(X.astype(np.float16), 0.5).dtype == tw.float16


def test_nn_settings_may_be_traced_floats():
    @tw.jit
    def f(x, value):
        return tw.nn.rms_norm(x, eps=value), tw.nn.elu(-x, value), tw.nn.dropout(x, value)

    x = np.full(1000, 2, np.float32)
    for value in (0.5, 0.75):
        normed, bent, dropped = map(np.asarray, f(x, value))
        np.testing.assert_allclose(normed, 2 / np.sqrt(4 + value), rtol=1e-6)
        np.testing.assert_allclose(bent, value * np.expm1(-2), rtol=1e-6)
        assert set(dropped) == {0, 2 / (1 - value)}


def test_other_arguments_are_static():
    f, traces = counted(repr)
    values = [1, True, -1, -2, 2**70, "1", None, tw.float32, len, (1,), [1]]
    assert [f(value) for value in values * 2] == [repr(value) for value in values * 2]
    assert len(traces) == len(values)


def test_static_floats():
    f = tw.jit(lambda x, tilt: x * math.copysign(2, tilt), static_argnames="tilt")
    assert_same(f(X, 0.0), X * 2)
    assert_same(f(X, -0.0), X * -2)
    assert_same(f(X, tilt=np.float64(-3)), X * -2)
    with pytest.raises(ValueError, match="'slope'"):
        tw.jit(lambda x: x, static_argnames="slope")


def test_a_hundred_batch_sizes_compile_at_most_three_times():
    weights = floats(8, 5)
    f = tw.jit(lambda x: tw.sum(tw.nn.relu(x @ weights), axis=0) / len(x) + math.sqrt(x.shape[0]))
    before = tw.statistics().programs_compiled
    for rows in range(1, 101):
        x = floats(rows, 8, seed=rows)
        assert_close(f(x), np.maximum(x @ weights, 0).mean(0) + math.sqrt(rows))
    assert tw.statistics().programs_compiled - before <= 3


def test_code_that_branches_on_a_size_stays_right():
    def formula(x):
        return x[: len(x) // 2] * len(x) if len(x) % 3 else x[::-1] - 1

    f = tw.jit(formula)
    for size in [*range(12), 40, 1, 0]:
        assert_same(f(floats(size)), formula(floats(size)))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, s: x if x.sum() > 0 else -x, "branch.*tenweld.where"),
        (lambda x, s: x * math.exp(s), "static_argnames"),
        (lambda x, s: tw.linspace(0, s, 3), "static_argnames"),
        (lambda x, s: np.exp(x), "NumPy needs a value"),
        (lambda x, s: x[: x.argmax()], "slice's bound"),
        (lambda x, s: x[x > 0], "trace|compile"),
        (lambda x, s: object(), "returned this object"),
    ],
)
def test_what_needs_a_value_is_a_clear_error(function, message):
    with pytest.raises(TypeError, match=message):
        tw.jit(function)(X, 1.0)


def test_bad_arguments():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="hold themselves"):
        scale(endless)
    with pytest.raises(TypeError, match=r"Settings.*hashable"):
        scale(dataclasses.make_dataclass("Settings", [])())
    with pytest.raises(TypeError, match="'threads'"):
        tw.jit(abs, threads=2)


def test_errors_arrive_as_they_were_raised_and_leave_it_usable():
    @tw.jit
    def lookup(table, ids, fail=False):
        if fail:
            raise KeyError("mine")
        return tw.nn.embedding(table, ids)

    table = floats(3, 2)
    with pytest.raises(KeyError, match="mine"):
        lookup(table, np.array([0]), True)
    with pytest.raises(IndexError):
        lookup(table, np.array([3]))
    with pytest.raises(tw.ShapeError, match="multiply"):
        scale(table, X)
    assert_same(lookup(table, np.array([2])), table[[2]])


def test_assignment_stays_inside_the_function():
    def mark(x):
        x[0] = 9
        return x

    inner, x = tw.jit(mark), tw.asarray(X)
    marked, doubled = tw.jit(lambda x: (inner(x), mark(scale(x))))(x)
    assert_same(x, X)
    assert marked.tolist() == [9, *X[1:]] and doubled.tolist() == [9, *2 * X[1:]]
    with pytest.raises(TypeError, match="Variable"):
        tw.jit(lambda y: x.__iadd__(y))(X)
    assert_same(x, X)


def test_methods_and_variables():
    class Counter:
        def __init__(self):
            self.total = tw.Variable(tw.zeros(4))

        @tw.jit
        def add(self, x):
            self.total += x
            return self.total

    one, other = Counter(), Counter()
    results = [one.add(X), one.add(X), other.add(X)]
    for result, times in zip(results, [1, 2, 1], strict=True):
        assert_same(result, times * X)
    clear = tw.jit(lambda variable: variable.assign(0))
    clear(one.total)
    assert_same(other.total, X)
    clear(other.total)
    assert one.total.tolist() == other.total.tolist() == [0] * 4


def test_draws_are_fresh_at_each_call():
    draw = tw.jit(lambda: tw.random.uniform(4))
    tw.random.seed(5)
    first, second = draw().tolist(), draw().tolist()
    tw.random.seed(5)
    assert first != second and tw.random.uniform(4).tolist() == first


def test_lower_and_options():
    def chain(x):
        return tw.exp(x) * 2 + 1

    x = floats(300, 4)
    program = tw.jit(chain, disabled_passes=[]).lower(x)
    (kernel,) = program.kernels
    assert [(each.role, each.shape) for each in kernel.arrays] == [("input", x.shape), ("output", x.shape)]
    assert kernel.name in program.source and kernel.name in program.explain()
    unfused = tw.jit(chain, disabled_passes=["multi_expr", "post_multi_expr"])
    assert len(unfused.lower(x).kernels) == len(unfused.profile(x)) > 1
    assert (scale.__name__, scale.__doc__) == ("scale", "Multiplies.")


def test_pickled_copies_share_machine_code():
    for size in [4, 3]:
        assert_same(pickle.loads(pickle.dumps(scale))(X[:size]), 2 * X[:size])
    before = tw.statistics().programs_compiled
    assert_same(pickle.loads(pickle.dumps(scale))(X[:3]), 2 * X[:3])
    assert tw.statistics().programs_compiled == before


def test_threads_share_a_function():
    f = tw.jit(lambda x, s: tw.sum(x * s))
    inputs = [(floats(1 + at % 3, seed=at), float(at)) for at in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for (x, s), result in zip(inputs, pool.map(lambda given: f(*given), inputs), strict=True):
            assert_close(result, np.sum(x * s), 1e-4)


def test_other_threads_run_during_a_call():
    # With so long an interval, a thread gets the GIL only when its holder lets go.
    f, x = tw.jit(lambda x: x @ x), floats(256, 256)
    f(x)
    go, ran = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        assert any(f(x) is not None and ran.is_set() for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_call():
    x = floats(100_000)
    scale(x)
    if (child := os.fork()) == 0:
        os._exit(0 if np.array_equal(scale(x), 2 * x) else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_function_in_a_cycle_is_collected():
    class Model:
        def __init__(self):
            self.run = tw.jit(lambda model, x: x + len(vars(self)))

    model = Model()
    model.run(model, X)
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_calls_leak_no_python_objects():
    f, x, name = tw.jit(lambda tree, name: {name: tree[0] * tree[1]}), X.copy(), "y" * 50

    def calls():
        for _ in range(2000):
            np.asarray(f([x, 2.0], name=name)[name])

    calls()
    counts = sys.getrefcount(x), sys.getrefcount(name)
    tracemalloc.start()
    calls()
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (sys.getrefcount(x), sys.getrefcount(name)) == counts and grown < 16_000
