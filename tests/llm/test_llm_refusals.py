"""A model that can't be run right is refused, and the message names the cause."""

import json

import numpy as np
import pytest
from small_models import Model, error, write_folder, write_gguf, write_llama2c


def refusal(path):
    message = error(path, "--bench", "1,1")
    assert str(path) in message
    return message


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model_type": "gemma2"}, '"gemma2" is not supported'),
        ({"hidden_act": "relu"}, '"hidden_act": "relu"'),
        ({"quantization_config": {"quant_method": "gptq"}}, "quantization_config"),
        ({"rope_scaling": {"rope_type": "longrope"}}, "longrope"),
        ({"rope_scaling": {"rope_type": "linear", "factor": 0}}, "scaling factor is 0"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"tie_word_embeddings": False}, "lm_head.weight"),
        ({"num_hidden_layers": 3}, "layers.2.input_layernorm.weight"),
        ({"num_hidden_layers": 1}, "layers.1."),
        ({"num_hidden_layers": 10**12}, "layer count is 1000000000000"),
        ({"num_attention_heads": 0}, "head count is 0"),
        ({"num_key_value_heads": 3}, "don't divide"),
        ({"intermediate_size": 95}, "is [96, 64], but the model's sizes make it [95, 64]"),
        ({"hidden_size": "64"}, '"hidden_size" holds the wrong type'),
        ({"vocab_size": None}, 'lacks "vocab_size"'),
    ],
)
def test_configs(tmp_path, settings, cause):
    assert cause in refusal(write_folder(Model(), tmp_path / "model", **settings))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"settings": {"expert_count": 8}}, "mixture of experts"),
        ({"settings": {"rope.dimension_count": 8}}, "part of a head"),
        ({"settings": {"block_count": "two"}}, "llama.block_count holds the wrong type"),
        ({"tensors": {"blk.0.attn_sinks.weight": np.ones(4, np.float32)}}, "blk.0.attn_sinks.weight"),
        ({"tensors": {"output_norm.weight": np.ones(64, np.int32)}}, "is i32"),
        ({"tokenizer": {"split.count": 2}}, "split over several"),
    ],
)
def test_gguf_files(tmp_path, changes, cause):
    assert cause in refusal(write_gguf(Model(), tmp_path / "model.gguf", **changes))


def test_another_architecture(tmp_path):
    assert '"mamba" is not supported' in refusal(write_gguf(Model("mamba"), tmp_path / "model.gguf"))


@pytest.mark.parametrize("write", [write_gguf, write_llama2c])
def test_a_file_that_is_cut_short(tmp_path, write):
    path = write(Model(), tmp_path / "model")
    path.write_bytes(path.read_bytes()[:100_000])
    assert "cut short" in refusal(path)


def test_files_that_are_no_model(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    assert "config.json" in refusal(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": ')
    assert "parse error at line 1" in refusal(tmp_path)
    for text, cause in [
        ("", "not a Hugging Face folder"),
        ("version https://git-lfs.github.com", "git lfs pull"),
    ]:
        (tmp_path / "model.bin").write_text(text)
        assert cause in refusal(tmp_path / "model.bin")


def test_a_shard_outside_the_folder(tmp_path):
    folder = write_folder(Model(), tmp_path / "model", shards=2)
    (folder / "model.safetensors.index.json").write_text(
        json.dumps({"weight_map": {"a": "../a.safetensors"}})
    )
    assert "not in the model's folder" in refusal(folder)


def test_a_sliding_window_limits_the_context(tmp_path):
    folder = write_folder(Model(), tmp_path / "model", model_type="mistral", sliding_window=32)
    assert "33 tokens is more than this model's 32" in error(folder, "--bench", "33,1")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--token-ids", "1,300", "--logits", "unwritten.npy"], "300 is not from 0 to 299"),
        (["--bench", "512"], "two counts"),
        (["--bench", "9,1", "-c", "8"], "9 tokens don't fit"),
        (["-t", "nan"], "--temperature"),
        (["-p", "1.5"], "--top-p"),
        (["--quantize", "q2_k"], "q2_k"),
        ([], "tokenizer.json"),
    ],
)
def test_arguments(tmp_path, arguments, cause):
    assert cause in error(write_folder(Model(), tmp_path / "model"), *arguments)
