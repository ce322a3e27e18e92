"""The ONNX examples, and a real model."""

import os
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import pytest
from onnx_support import check, parse

ROOT = Path(__file__).parents[2]


def test_classify_image_standardises_the_centre(tmp_path):
    # A frame of white lies outside the crop. The classes are the mean colours, and then their negatives.
    image = np.full((300, 500, 3), 255, np.uint8)
    image[10:-10, 100:-100] = colour = (30, 200, 90)
    (tmp_path / "image.ppm").write_bytes(b"P6 500 300 255\n" + image.tobytes())
    (tmp_path / "labels").write_text("\r\n".join("abcdef"), "utf-8-sig")
    text = """g (float[n, 3, 224, 224] x) => (float[] y) {
      means = GlobalAveragePool(x)
      negatives = Neg(means)
      y = Concat<axis = 1>(means, negatives)
    }"""
    onnx.save(parse(text), tmp_path / "model.onnx")
    command = [ROOT / "build/bin/classify_image", "model.onnx", "image.ppm", "labels"]
    rows = [line.split() for line in subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()]

    means = (np.array(colour) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    weights = np.exp([*means, *-means])
    best = np.argsort(-weights)[:5]
    assert [row[1:] for row in rows] == [[str(at), "abcdef"[at]] for at in best]
    np.testing.assert_allclose(
        [float(row[0][:-1]) for row in rows], 100 * weights[best] / weights.sum(), atol=0.01
    )


@pytest.mark.models
def test_minilm_matches_onnx_runtime_with_one_compile():
    calls = []
    for shape in [(1, 1), (1, 16), (3, 77)]:
        ids = np.random.default_rng(0).integers(0, 30522, shape)
        mask = np.tril(np.ones_like(ids), shape[1] // 2)
        calls.append({"input_ids": ids, "attention_mask": mask, "token_type_ids": ids % 2})
    path = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    assert check(path, *calls, tolerance=1e-4) == 1


@pytest.mark.models
def test_sentence_search():
    command = [sys.executable, ROOT / "examples/python/sentence_search.py", "a sleepy cat"]
    printed = subprocess.check_output(
        command, env=os.environ | {"PYTHONPATH": str(ROOT / "build/python")}, text=True
    )
    assert "kitten" in printed.splitlines()[0]
