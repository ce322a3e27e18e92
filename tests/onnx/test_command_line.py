"""The `tenweld` program, and the page that explains a program."""

import json
import os
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_support import normal, parse

import tenweld as tw

PROGRAM = Path(__file__).parents[2] / "build/bin/tenweld"
WEIGHT = normal(64, 48)
MARKUP = '</pre></title><script>alert("x")</script><b>&amp;'


@pytest.fixture
def tenweld(tmp_path):
    """Runs the program in a folder with model.onnx and x.npy."""
    text = "g (float[batch, 64] x) => (float[] y, float[] z) { p = MatMul(x, w)\n y = Relu(p)\n z = Neg(x) }"
    onnx.save(parse(text, w=WEIGHT), tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", normal(5, 64))

    def run(*arguments, code=0, **variables):
        done = subprocess.run(
            [PROGRAM, *arguments], cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        assert code != 0 or not done.stderr
        return done.stdout if code == 0 else done.stderr

    return run


def rename(path, names):
    model = onnx.load(path)
    for port in [*model.graph.input, *model.graph.output]:
        port.name = names.get(port.name, port.name)
        for size in port.type.tensor_type.shape.dim:
            if size.dim_param in names:
                size.dim_param = names[size.dim_param]
    for node in model.graph.node:
        node.input[:], node.output[:] = (
            [names.get(name, name) for name in each] for each in (node.input, node.output)
        )
    onnx.save(model, path)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.ids, self.links, self.text = set(), set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids |= {"#" + value for name, value in attributes if name == "id"}
        self.links |= {value for name, value in attributes if name in ("href", "src")}

    def handle_data(self, data):
        self.text += data


def test_run_writes_each_output_inside_the_folder(tenweld, tmp_path):
    rename(tmp_path / "model.onnx", {"x": "a=b", "z": "../z"})
    tenweld("run", "--input", "a=b=x.npy", "model.onnx", "--output-dir", "new/out")
    out = tmp_path / "new/out"
    assert sorted((tmp_path / "new").rglob("*.npy")) == [out / "..%2Fz.npy", out / "y.npy"]
    np.testing.assert_allclose(np.load(out / "y.npy"), np.maximum(normal(5, 64) @ WEIGHT, 0), atol=1e-4)
    np.testing.assert_array_equal(np.load(out / "..%2Fz.npy"), -normal(5, 64))


def test_bench_counts_the_work_at_the_given_sizes(tenweld):
    report = json.loads(tenweld("bench", "model.onnx", "--dim", "batch=100", "--seconds", "0", "--json"))
    assert report["inputs"] == {"x": [100, 64]}
    assert 0 < report["least_latency_ms"] <= report["latency_ms"]
    flops = sum(kernel["gflop_per_s"] * kernel["ms"] * 1e6 for kernel in report["kernels"])
    assert flops == pytest.approx(2 * 100 * 64 * 48, rel=0.05)


def test_explain_has_three_forms_of_text(tenweld):
    assert "f32[batch, 48]" in tenweld("explain", "model.onnx")
    assert "f32[7, 48]" in tenweld("explain", "model.onnx", "--dim", "batch=7")
    assert tenweld("explain", "model.onnx", "--dot").startswith("digraph")
    source = tenweld("explain", "model.onnx", "--source")
    subprocess.run(["cc", "-march=native", "-fsyntax-only", "-xc", "-"], input=source, text=True, check=True)


def test_markup_in_names_stays_text_in_the_page(tenweld, tmp_path):
    rename(tmp_path / "model.onnx", {"x": MARKUP, "batch": MARKUP})
    tenweld("explain", "model.onnx", "--html", "page.html")
    page = Page((tmp_path / "page.html").read_text())
    assert "script" not in page.tags
    assert f"f32[{MARKUP}, 48]" in page.text
    assert page.links <= page.ids


def test_the_page_of_a_jitted_function_holds_each_kernel():
    program = tw.jit(lambda x, w: tw.sort(x @ w)).lower(normal(5, 64), WEIGHT)
    page = Page(program.explain_html(MARKUP))
    assert MARKUP in page.text
    for number, kernel in enumerate(program.kernels):
        assert f"#k{number}" in page.ids
        assert all(text in page.text for text in [kernel.source[-300:], *kernel.notes])


def test_export_writes_c_that_compiles(tenweld, tmp_path):
    tenweld("export", "model.onnx", "--output-dir", "c", "--name", "net", "--target", "x86-64")
    subprocess.run(["cc", "-fsyntax-only", tmp_path / "c/net.c"], check=True)
    assert "batch" in (tmp_path / "c/net.h").read_text()


def test_the_cache_fills_and_clears(tenweld, tmp_path):
    folder = {"TENWELD_CACHE_DIR": str(tmp_path / "cache")}
    tenweld("explain", "model.onnx", **folder)
    entries = len(list((tmp_path / "cache").iterdir()))
    assert entries > 0 and f"entries: {entries}\n" in tenweld("cache", "info", **folder)
    (tmp_path / "cache/notes").touch()
    tenweld("cache", "clear", **folder)
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["notes"]


def test_help_and_version(tenweld):
    assert tenweld("--version") == f"tenweld {tw.__version__}\n"
    assert "Examples:" in tenweld("--help")
    assert "tenweld bench model.onnx" in tenweld("bench", "--help")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("", 2, "Subcommands"),
        ("walk", 2, "walk"),
        ("run model.onnx", 2, "--output-dir"),
        ("run model.onnx --input x.npy --output-dir out", 2, "NAME=FILE"),
        ("bench model.onnx --dim batch=many", 2, "batch=many"),
        ("bench model.onnx --dim bach=2", 1, "[batch, 64]"),
        ("run model.onnx --output-dir out", 1, 'the input "x" is missing'),
        ("explain none.onnx", 1, "none.onnx: No such file"),
        ("explain x.npy", 1, "x.npy: it is"),
        ("explain model.onnx --html none/page.html", 1, "none/page.html"),
        ("explain det.onnx", 3, "Det (opset 18)"),
    ],
)
def test_a_failure_has_its_code_and_cause(tenweld, tmp_path, arguments, code, message):
    onnx.save(parse("g (float[2, 2] x) => (float y) { y = Det(x) }"), tmp_path / "det.onnx")
    assert message in tenweld(*arguments.split(), code=code)
