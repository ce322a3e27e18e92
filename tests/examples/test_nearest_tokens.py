import re
import subprocess
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

PROGRAM = Path(__file__).parents[2] / "build/bin/nearest_tokens"


def run(*arguments):
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False)


def check_against_numpy(model, table, ids, tmp_path):
    result = run(model, *ids, "--save-queries", tmp_path / "queries.npy")
    assert result.returncode == 0, result.stderr
    found = np.array(re.findall(r"(\d+) \((\S+)\)", result.stdout), float).reshape(len(ids), 5, 2)
    queries = np.load(tmp_path / "queries.npy").astype(float)
    table = table.astype(float)

    noise = (queries - table[ids]) / table[ids].std(axis=1, keepdims=True)
    assert noise.std() == pytest.approx(0.5, rel=0.1)
    lengths = np.outer(np.linalg.norm(queries, axis=1), np.linalg.norm(table, axis=1))
    cosines = queries @ table.T / np.maximum(lengths, 1e-12)
    nearest = np.argsort(-cosines, axis=1)[:, :5]
    np.testing.assert_array_equal(nearest[:, 0], ids)
    np.testing.assert_array_equal(found[..., 0], nearest)
    np.testing.assert_allclose(found[..., 1], np.take_along_axis(cosines, nearest, 1), atol=1e-5)


@pytest.fixture
def small_model(tmp_path):
    table = np.random.default_rng(0).normal(size=(300, 200)).astype(np.float16)
    table[0] = 0
    safetensors.numpy.save_file({"positions": table[:20], "tokens": table}, tmp_path / "small.safetensors")
    return tmp_path / "small.safetensors", table


def test_small_table(small_model, tmp_path):
    check_against_numpy(*small_model, [1, 299, 42], tmp_path)


@pytest.mark.parametrize("token", ["300", "-2", "cat"])
def test_a_bad_id_is_named(small_model, token):
    result = run(small_model[0], token)
    assert result.returncode == 1
    assert token in result.stderr


@pytest.mark.models
def test_distilgpt2(tmp_path):
    model = huggingface_hub.hf_hub_download("distilbert/distilgpt2", "model.safetensors")
    with safetensors.safe_open(model, "numpy") as file:
        table = file.get_tensor("transformer.wte.weight")
    check_against_numpy(model, table, [262, 3797, 5822, 6342, 50256], tmp_path)
