"""Whole programs, each in its own process: the examples, the code in the docs, and how a process ends."""

import re
from pathlib import Path

import pytest

import tenweld as tw

ROOT = Path(__file__).parents[2]
PAGES = [page for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")] if "```python" in page.read_text()]


@pytest.mark.parametrize(
    ("name", "size"), [("monte_carlo", 200_000), ("nbody", 100), ("kmeans", 1000), ("stencil", 50)]
)
def test_example(run_python, name, size):
    printed = run_python(ROOT / f"examples/python/{name}.py", "--size", size)
    assert re.search(r"NumPy .* ms\nTenweld .* ms", printed)


def test_dask_workers_agree_and_take_one_thread_each(run_python):
    example = ROOT / "examples/python/dask_cluster.py"
    printed = run_python(example, "--size", 803, TENWELD_THREADS=None, OMP_NUM_THREADS=None)
    assert "each worker: [1, 1]" in printed and "803 rows agree" in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_a_page_runs(run_python, page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    run_python("-c", "\n".join(blocks))


def test_a_script_exits_cleanly_while_a_daemon_thread_computes(run_python):
    script = """
import threading, numpy as np, tenweld as tw
f, shared, started = tw.jit(lambda x: x + 1), tw.from_dlpack(np.ones(3)), threading.Event()
def work():
    while f(shared) is not None: started.set()
threading.Thread(target=work, daemon=True).start()
print(started.wait())
"""
    assert run_python("-c", script) == "True\n"


@pytest.mark.parametrize("modules", ["tenweld, onnx, onnxruntime", "onnxruntime, onnx, tenweld"])
def test_it_works_beside_libraries_with_a_protobuf_of_their_own(run_python, modules):
    script = f"""
import {modules}
print(onnx.helper.make_node("Relu", ["x"], ["y"]).op_type, tenweld.sum(tenweld.arange(2000)).item())
"""
    assert run_python("-c", script) == "Relu 1999000\n"


def test_processes_draw_alike_only_when_seeded(run_python):
    script = """
import tenweld as tw
print(tw.random.uniform(4))
tw.random.seed(1)
print(tw.random.uniform(4))
"""
    one, other = (run_python("-c", script).splitlines() for _ in range(2))
    assert one[0] != other[0] and one[1] == other[1]


def test_a_bad_variable_is_named(run_python):
    script = """
import tenweld as tw
try: (tw.ones(2) + 1).tolist()
except Exception as error: print(error)
"""
    assert "TENWELD_THREADS" in run_python("-c", script, TENWELD_THREADS="many")


def test_the_stubs_name_everything():
    package = Path(tw.__file__).parent
    assert (package / "py.typed").exists()
    for module, file in [(tw._core, "__init__.pyi"), (tw._core._nn, "_nn.pyi"), (tw.random, "_random.pyi")]:
        words = set(re.findall(r"\w+", (package / "_core" / file).read_text()))
        assert {name for name in dir(module) if not name.startswith("_")} <= words
