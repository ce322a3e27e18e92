"""Published models, against the tokenizers library and a float64 transformer."""

import json
from pathlib import Path

import huggingface_hub
import ml_dtypes  # noqa: F401  It teaches NumPy bf16.
import numpy as np
import pytest
import safetensors.numpy
from sample_text import PROSE, varied_text
from small_models import GPT2_NAMES, LLAMA_NAMES, Model, logits, output, token_ids
from tokenizers import Tokenizer

pytestmark = pytest.mark.models
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZES = {
    SMOLLM2: ("llama", 49152, 576, 1536, 30, 9, 3, 64, 8192),
    "openai-community/gpt2": ("gpt2", 50257, 768, 3072, 12, 12, 12, 64, 1024),
}


def download(name):
    for file in ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]:
        path = huggingface_hub.hf_hub_download(name, file)
    return Path(path).parent


def reference(name, folder):
    model = Model(*SIZES[name], base=json.loads((folder / "config.json").read_text()).get("rope_theta", 0))
    is_gpt2 = model.architecture == "gpt2"
    stored = safetensors.numpy.load_file(folder / "model.safetensors")
    for own in model.tensors:
        words = ((GPT2_NAMES if is_gpt2 else LLAMA_NAMES).get(word, word) for word in own.split("."))
        values = stored[".".join(words).removeprefix("transformer.")]
        model.tensors[own] = values.T if is_gpt2 and own.startswith("blk") else values
    return model


@pytest.mark.parametrize("name", SIZES)
def test_tokens_and_logits(tmp_path, name):
    folder = download(name)
    library = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    text = varied_text()
    assert token_ids(folder, "-i", text) == library.encode(text).ids
    tokens = library.encode(PROSE).ids[:100]
    expected = reference(name, folder).logits(tokens)
    np.testing.assert_allclose(logits(folder, tokens, folder=tmp_path), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("options", [[], ["--quantize", "q8_0"]])
def test_chat(options):
    questions = b"What is the capital of France?\nWhich river runs through that city?\n"
    replies = output(download(SMOLLM2), "--chat", "-t", 0, "-n", 60, *options, stdin=questions).splitlines()
    assert "Paris" in replies[0]
    assert "Seine" in replies[-1]
