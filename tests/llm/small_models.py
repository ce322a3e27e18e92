"""Small random models, a plain float64 transformer to check them by, and a writer for each kind of file."""

import json
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import gguf
import numpy as np
import safetensors.numpy

PROGRAM = Path(__file__).parents[2] / "build/bin/tenweld-llm"
Type = gguf.GGMLQuantizationType


def run(*arguments, stdin=b""):
    return subprocess.run([PROGRAM, *map(str, arguments)], input=stdin, capture_output=True, timeout=300)


def output(*arguments, stdin=b""):
    done = run(*arguments, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def error(*arguments, stdin=b""):
    done = run(*arguments, stdin=stdin)
    assert done.returncode in (1, 2), done
    return done.stderr.decode()


def logits(path, tokens, *options, folder=None):
    saved = (folder or path.parent) / "logits.npy"
    output(path, "--token-ids", ",".join(map(str, tokens)), "--logits", saved, *options)
    return np.load(saved)


def token_ids(*arguments):
    return [int(token) for token in output(*arguments, "--tokenize").strip().split(",") if token]


@dataclass
class Model:
    """Tensors have GGUF's names. Rotary pairs are half a head apart."""

    architecture: str = "llama"
    vocabulary: int = 300
    width: int = 64
    hidden: int = 96
    layers: int = 2
    heads: int = 4
    kv_heads: int = 2
    head_width: int = 16
    context: int = 600
    tied: bool = True
    base: float = 10000.0
    slowing: float | np.ndarray = 1.0  # of each pair's rotation
    magnitude: float = 1.0
    tensors: dict = field(default_factory=dict)

    def __post_init__(self):
        random = np.random.default_rng(0)
        is_gpt2 = self.architecture == "gpt2"

        def add(name, *shape, bias=is_gpt2):
            values = random.normal(size=shape)
            scaled = 1 + values / 4 if len(shape) == 1 else values / np.sqrt(shape[1])
            self.tensors[f"{name}.weight"] = scaled.astype(np.float32)
            if bias:
                self.tensors[f"{name}.bias"] = random.normal(size=shape[0]).astype(np.float32) / 4

        add("token_embd", self.vocabulary, self.width, bias=False)
        add("output_norm", self.width)
        if is_gpt2:
            add("position_embd", self.context, self.width, bias=False)
        if not self.tied:
            add("output", self.vocabulary, self.width, bias=False)
        for block in (f"blk.{layer}." for layer in range(self.layers)):
            add(block + "attn_norm", self.width)
            add(block + "ffn_norm", self.width)
            add(block + "attn_output", self.width, self.heads * self.head_width)
            add(block + "ffn_up", self.hidden, self.width)
            add(block + "ffn_down", self.width, self.hidden)
            if is_gpt2:
                add(block + "attn_qkv", 3 * self.width, self.width)
                continue
            add(block + "ffn_gate", self.hidden, self.width)
            for name, heads in ("attn_q", self.heads), ("attn_k", self.kv_heads), ("attn_v", self.kv_heads):
                add(block + name, heads * self.head_width, self.width, bias=self.architecture == "qwen2")
            if self.architecture == "qwen3":
                add(block + "attn_q_norm", self.head_width)
                add(block + "attn_k_norm", self.head_width)

    def frequencies(self):
        return self.base ** -(np.arange(0, self.head_width, 2) / self.head_width)

    def logits(self, tokens):
        tensors = {name: values.astype(float) for name, values in self.tensors.items()}
        is_gpt2 = self.architecture == "gpt2"
        count = len(tokens)

        def linear(name, x):
            return x @ tensors[f"{name}.weight"].T + tensors.get(f"{name}.bias", 0)

        def norm(name, x):
            x = x - x.mean(-1, keepdims=True) * is_gpt2
            x = x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5)
            return x * tensors[f"{name}.weight"] + tensors.get(f"{name}.bias", 0)

        def rotate(x):
            turns = np.exp(1j * np.outer(np.arange(count), self.frequencies() / self.slowing))
            real, imaginary = np.split(x, 2, -1)
            turned = (real + 1j * imaginary) * turns * self.magnitude
            return np.concatenate([turned.real, turned.imag], -1)

        def attention(block, x):
            if is_gpt2:
                parts = np.split(linear(block + "attn_qkv", x), 3, -1)
            else:
                parts = [linear(f"{block}attn_{part}", x) for part in "qkv"]
            q, k, v = (part.reshape(count, -1, self.head_width).swapaxes(0, 1) for part in parts)
            if self.architecture == "qwen3":
                q, k = norm(block + "attn_q_norm", q), norm(block + "attn_k_norm", k)
            if not is_gpt2:
                q, k = rotate(q), rotate(k)
            k, v = (np.repeat(part, self.heads // self.kv_heads, 0) for part in (k, v))
            weights = np.tril(np.exp(q @ k.mT / np.sqrt(self.head_width)))
            mixed = weights / weights.sum(-1, keepdims=True) @ v
            return linear(block + "attn_output", mixed.swapaxes(0, 1).reshape(count, -1))

        def feed_forward(block, x):
            up = linear(block + "ffn_up", x)
            if is_gpt2:
                hidden = up / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (up + 0.044715 * up**3)))
            else:
                gate = linear(block + "ffn_gate", x)
                hidden = up * gate / (1 + np.exp(-gate))
            return linear(block + "ffn_down", hidden)

        x = tensors["token_embd.weight"][tokens] + (tensors["position_embd.weight"][:count] if is_gpt2 else 0)
        for block in (f"blk.{layer}." for layer in range(self.layers)):
            x = x + attention(block, norm(block + "attn_norm", x))
            x = x + feed_forward(block, norm(block + "ffn_norm", x))
        return linear("token_embd" if self.tied else "output", norm("output_norm", x))

    def interleaved(self):
        """The tensors, with each rotary pair's rows side by side."""
        half = self.head_width // 2
        return {
            name: values.reshape(-1, 2, half, self.width).swapaxes(1, 2).reshape(values.shape)
            if name.endswith(("attn_q.weight", "attn_k.weight"))
            else values
            for name, values in self.tensors.items()
        }


LLAMA_NAMES = {
    "token_embd": "model.embed_tokens",
    "output_norm": "model.norm",
    "output": "lm_head",
    "blk": "model.layers",
    "attn_norm": "input_layernorm",
    "ffn_norm": "post_attention_layernorm",
    "attn_output": "self_attn.o_proj",
    **{f"attn_{part}": f"self_attn.{part}_proj" for part in "qkv"},
    **{f"attn_{part}_norm": f"self_attn.{part}_norm" for part in "qk"},
    **{f"ffn_{part}": f"mlp.{part}_proj" for part in ("gate", "up", "down")},
}
GPT2_NAMES = {
    "token_embd": "transformer.wte",
    "position_embd": "transformer.wpe",
    "output_norm": "transformer.ln_f",
    "blk": "transformer.h",
    "attn_norm": "ln_1",
    "ffn_norm": "ln_2",
    "attn_qkv": "attn.c_attn",
    "attn_output": "attn.c_proj",
    "ffn_up": "mlp.c_fc",
    "ffn_down": "mlp.c_proj",
}


def write_folder(model, folder, shards=1, **settings):
    is_gpt2 = model.architecture == "gpt2"
    names = GPT2_NAMES if is_gpt2 else LLAMA_NAMES
    tensors = {
        ".".join(names.get(word, word) for word in name.split(".")): np.ascontiguousarray(
            values.T if is_gpt2 and name.startswith("blk") else values
        )
        for name, values in model.tensors.items()
    }
    config = {"model_type": model.architecture, "vocab_size": model.vocabulary}
    if is_gpt2:
        config |= {"n_embd": model.width, "n_inner": model.hidden, "n_layer": model.layers}
        config |= {"n_head": model.heads, "n_positions": model.context}
    else:
        config |= {
            "hidden_size": model.width,
            "intermediate_size": model.hidden,
            "num_hidden_layers": model.layers,
            "num_attention_heads": model.heads,
            "num_key_value_heads": model.kv_heads,
            "head_dim": model.head_width,
            "max_position_embeddings": model.context,
            "rms_norm_eps": 1e-5,
            "rope_theta": model.base,
            "tie_word_embeddings": model.tied,
        }
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config | settings, indent=1))
    if shards == 1:
        safetensors.numpy.save_file(tensors, folder / "model.safetensors")
        return folder
    places = {name: f"part-{at % shards}.safetensors" for at, name in enumerate(tensors)}
    for shard in set(places.values()):
        safetensors.numpy.save_file({n: v for n, v in tensors.items() if places[n] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return folder


def write_raw_gguf(path, architecture, metadata, tensors):
    """A tensor is an array, or its bytes and their type."""
    writer = gguf.GGUFWriter(path, architecture)
    for key, value in metadata.items():
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for name, tensor in tensors.items():
        values, stored_as = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, values, raw_dtype=stored_as)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def write_gguf(model, path, settings=None, tensors=None, tokenizer=None):
    epsilon = "layer_norm_epsilon" if model.architecture == "gpt2" else "layer_norm_rms_epsilon"
    settings = {
        "context_length": model.context,
        "embedding_length": model.width,
        "feed_forward_length": model.hidden,
        "block_count": model.layers,
        "attention.head_count": model.heads,
        "attention.head_count_kv": model.kv_heads,
        "attention.key_length": model.head_width,
        f"attention.{epsilon}": 1e-5,
        "rope.freq_base": model.base,
    } | (settings or {})
    metadata = {f"{model.architecture}.{key}": value for key, value in settings.items()} | (tokenizer or {})
    plain = model.interleaved() if model.architecture == "llama" else model.tensors
    return write_raw_gguf(path, model.architecture, metadata, plain | (tensors or {}))


def write_llama2c(model, path):
    tensors = model.interleaved()
    kinds = "attn_norm attn_q attn_k attn_v attn_output ffn_norm ffn_gate ffn_down ffn_up".split()  # noqa: SIM905
    parts = [
        tensors["token_embd.weight"],
        *(tensors[f"blk.{layer}.{kind}.weight"] for kind in kinds for layer in range(model.layers)),
        tensors["output_norm.weight"],
        np.zeros((model.context, model.head_width), np.float32),
        *([] if model.tied else [tensors["output.weight"]]),
    ]
    vocabulary = model.vocabulary if model.tied else -model.vocabulary
    sizes = model.width, model.hidden, model.layers, model.heads, model.kv_heads, vocabulary, model.context
    path.write_bytes(struct.pack("<7i", *sizes) + b"".join(part.tobytes() for part in parts))
    return path
