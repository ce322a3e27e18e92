"""Each architecture, kind of file and precision, against a float64 transformer."""

import json

import gguf
import ml_dtypes
import numpy as np
import pytest
from small_models import Model, Type, logits, output, write_folder, write_gguf, write_llama2c

TOKENS = np.random.default_rng(1).integers(0, 300, 530)
FEW = TOKENS[:37]
# A prompt is fed 512 tokens at a time, so the last of these goes alone, as in generation.
MANY = TOKENS[:513]


def check(path, model, *options, tokens=FEW):
    np.testing.assert_allclose(logits(path, tokens, *options), model.logits(tokens), rtol=0, atol=2e-4)


def check_reduced(path, model):
    """Each matmul's int8 input is off by about 0.6%, and five lie in a row."""
    expected = model.logits(MANY)
    errors = np.linalg.norm(logits(path, MANY) - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert 1e-4 < errors.mean() < 0.02
    assert errors.max() < 0.05


@pytest.mark.parametrize("count", [1, 37, 530])
def test_any_prompt_length(tmp_path, count):
    check(write_folder(Model(), tmp_path / "model"), Model(), tokens=TOKENS[:count])


@pytest.mark.parametrize(
    "model",
    [
        Model("qwen2", tied=False, layers=1),
        Model("qwen3", head_width=24, kv_heads=1, layers=1, base=1e6),
        Model("gpt2", kv_heads=4, layers=1),
    ],
    ids=lambda model: model.architecture,
)
def test_architectures(tmp_path, model):
    check(write_folder(model, tmp_path / "model", shards=3), model)
    check(write_gguf(model, tmp_path / "model.gguf"), model)


@pytest.mark.parametrize("tied", [True, False])
def test_files_with_interleaved_pairs(tmp_path, tied):
    model = Model(tied=tied)
    check(write_gguf(model, tmp_path / "model.gguf"), model)
    check(write_llama2c(model, tmp_path / "model.bin"), model)


def test_a_config_saved_on_windows(tmp_path):
    config = write_folder(Model(), tmp_path / "model") / "config.json"
    config.write_text(config.read_text(), encoding="utf-8-sig", newline="\r\n")
    check(config.parent, Model())


def test_linear_rope_scaling(tmp_path):
    model = Model(slowing=4)
    check(write_folder(model, tmp_path / "model", rope_scaling={"type": "linear", "factor": 4}), model)
    check(write_gguf(model, tmp_path / "model.gguf", {"rope.scaling.factor": 4.0}), model)


def test_llama3_rope_scaling(tmp_path):
    turns = Model().frequencies() * 64 / (2 * np.pi)
    model = Model(slowing=1 / np.interp(turns, [1, 4], [1 / 8, 1]))
    scaling = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    scaling |= {"original_max_position_embeddings": 64, "rope_theta": 10000}
    check(write_folder(model, tmp_path / "model", rope_theta=None, rope_parameters=scaling), model)
    divisors = {"rope_freqs.weight": model.slowing.astype(np.float32)}
    check(write_gguf(model, tmp_path / "model.gguf", tensors=divisors), model)


def test_yarn_rope_scaling(tmp_path):
    # In 150 positions, pair 0 turns fewer than 32 times, and pair 3 is the first to turn less than once.
    model = Model(slowing=1 / np.interp(np.arange(8), [0, 3], [1, 1 / 4]), magnitude=1 + 0.1 * np.log(4))
    scaling = {"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 150}
    check(write_folder(model, tmp_path / "model", rope_scaling=scaling), model)
    keys = {"type": "yarn", "factor": 4.0, "original_context_length": 150}
    settings = {f"rope.scaling.{key}": value for key, value in keys.items()}
    check(write_gguf(model, tmp_path / "model.gguf", settings), model)


def round_matrices(model, type_of):
    """Rounds the model's matrices, and gives them as a file holds them."""
    stored = {}
    for name, values in model.tensors.items():
        if values.ndim == 2:
            stored[name] = gguf.quantize(values, type_of(name)), type_of(name)
            model.tensors[name] = gguf.dequantize(*stored[name])
    return stored


def test_narrow_floats_in_a_folder_are_computed_in_f32(tmp_path):
    model = Model(layers=1)
    model.tensors = {name: values.astype(ml_dtypes.bfloat16) for name, values in model.tensors.items()}
    check(write_folder(model, tmp_path / "model"), model)


@pytest.mark.parametrize("architecture", ["qwen2", "gpt2"])
def test_a_file_that_mixes_types(tmp_path, architecture):
    model = Model(architecture, layers=1, kv_heads=4, tied=False)
    types = {"token_embd": Type.Q5_0, "attn_q": Type.Q4_1, "attn_k": Type.Q5_1, "attn_v": Type.F16}
    types |= {"attn_qkv": Type.Q4_0, "ffn_up": Type.Q4_0, "ffn_down": Type.BF16}
    stored = round_matrices(model, lambda name: types.get(name.split(".")[-2], Type.Q8_0))
    path = write_gguf(model, tmp_path / "model.gguf", tensors=stored)
    check(path, model, "--precision", "full", tokens=MANY)
    check_reduced(path, model)


def test_k_quants(tmp_path):
    model = Model("qwen2", width=256, hidden=256, head_width=64, layers=1)
    random = np.random.default_rng(2)
    stored = {}
    matrices = [name for name, values in model.tensors.items() if values.ndim == 2]
    # The gguf package can't quantise to these, so the blocks are random bytes around sane scales.
    for at, name in enumerate(matrices):
        stored_as = [Type.Q6_K, Type.Q4_K, Type.Q5_K][at % 3]
        blocks = random.integers(
            0, 256, (len(model.tensors[name]), gguf.GGML_QUANT_SIZES[stored_as][1]), np.uint8
        )
        if stored_as == Type.Q6_K:
            blocks.view(np.float16)[:, -1] = 5e-5
        else:
            blocks.view(np.float16)[:, :2] = 1e-4, 7.5e-4 if stored_as == Type.Q4_K else 1.55e-3
        stored[name] = blocks, stored_as
        model.tensors[name] = gguf.dequantize(blocks, stored_as)
    path = write_gguf(model, tmp_path / "model.gguf", tensors=stored)
    check_reduced(path, model)


@pytest.mark.parametrize("stored_as", [Type.Q8_0, Type.Q4_0], ids=lambda stored_as: stored_as.name)
def test_quantising_at_load(tmp_path, stored_as):
    model = Model(layers=1)
    folder = write_folder(model, tmp_path / "model")
    round_matrices(model, lambda name: Type.Q8_0 if name.startswith("token_embd") else stored_as)
    check(folder, model, "--quantize", stored_as.name.lower(), "--precision", "full")


def test_threads_change_no_bit(tmp_path):
    folder = write_folder(Model(), tmp_path / "model")
    np.testing.assert_array_equal(logits(folder, TOKENS, "-j", 1), logits(folder, TOKENS, "-j", 3))


def test_the_benchmark_needs_no_tokenizer(tmp_path):
    rates = json.loads(output(write_folder(Model(), tmp_path / "model"), "--bench", "20,4", "--json"))
    assert rates.keys() == {"prefill_tokens_per_s", "decode_tokens_per_s"}
    assert min(rates.values()) > 0
