"""Writes GGUF files with random weights in the shapes of well-known models."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np


@dataclass(frozen=True)
class Shape:
    vocabulary: int
    width: int
    hidden_width: int
    layers: int
    heads: int
    kv_heads: int


SHAPES = {
    "smollm2-135m": Shape(49152, 576, 1536, 30, 9, 3),
    "stories15m": Shape(32000, 288, 768, 6, 6, 6),
    "qwen2.5-0.5b": Shape(151936, 896, 4864, 24, 14, 2),
    "llama3.2-1b": Shape(128256, 2048, 8192, 16, 32, 8),
}
TYPES = ["f32", "bf16", "q8_0", "q4_0"]


def add_vocabulary(writer: gguf.GGUFWriter, size: int) -> None:
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    types = [gguf.TokenType.UNKNOWN, *[gguf.TokenType.CONTROL] * 2, *[gguf.TokenType.BYTE] * 256]
    words = size - len(tokens)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens + [f"\u2581{number}" for number in range(words)])
    writer.add_token_types(types + [gguf.TokenType.NORMAL] * words)
    writer.add_token_scores([0.0] * size)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)


def write_model(path: Path, shape: Shape, weight_type: str) -> None:
    head_width = shape.width // shape.heads
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(8192)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.hidden_width)
    writer.add_block_count(shape.layers)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_rope_dimension_count(head_width)
    writer.add_layer_norm_rms_eps(1e-5)
    add_vocabulary(writer, shape.vocabulary)
    random = np.random.default_rng(0)

    def add_matrix(name: str, rows: int, columns: int, type_name: str = weight_type) -> None:
        stored_as = gguf.GGMLQuantizationType[type_name.upper()]
        values = random.standard_normal((rows, columns), np.float32) * np.float32(0.02)
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, stored_as), raw_dtype=stored_as)

    def add_norm(name: str) -> None:
        writer.add_tensor(f"{name}.weight", np.ones(shape.width, np.float32))

    # As in published Q4_0 files, the embedding, which is also the output, keeps more bits.
    add_matrix("token_embd", shape.vocabulary, shape.width, weight_type.replace("q4_0", "q8_0"))
    add_norm("output_norm")
    for layer in range(shape.layers):
        add_norm(f"blk.{layer}.attn_norm")
        add_matrix(f"blk.{layer}.attn_q", shape.width, shape.width)
        add_matrix(f"blk.{layer}.attn_k", shape.kv_heads * head_width, shape.width)
        add_matrix(f"blk.{layer}.attn_v", shape.kv_heads * head_width, shape.width)
        add_matrix(f"blk.{layer}.attn_output", shape.width, shape.width)
        add_norm(f"blk.{layer}.ffn_norm")
        add_matrix(f"blk.{layer}.ffn_gate", shape.hidden_width, shape.width)
        add_matrix(f"blk.{layer}.ffn_up", shape.hidden_width, shape.width)
        add_matrix(f"blk.{layer}.ffn_down", shape.width, shape.hidden_width)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def model_file(folder: Path, shape_name: str, weight_type: str) -> Path:
    """The file's path, after writing it if it is not there."""
    path = folder / f"{shape_name}-{weight_type}.gguf"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        write_model(draft, SHAPES[shape_name], weight_type)
        draft.rename(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["smollm2-135m", "stories15m"])
    parser.add_argument("--types", nargs="+", choices=TYPES, default=TYPES)
    arguments = parser.parse_args()
    for shape_name in arguments.shapes:
        for weight_type in arguments.types:
            print(model_file(arguments.folder, shape_name, weight_type))


if __name__ == "__main__":
    main()
