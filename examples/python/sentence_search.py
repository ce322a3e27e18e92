"""Finds the sentences nearest in meaning to a query, with MiniLM.

Needs huggingface_hub, and tokenizers 1.0 or later.
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import CompiledTokenizer, Padding, Tokenizer, Truncation

import tenweld as tw

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
LONGEST = 256  # tokens; the model was trained on no more
BATCH = 32
SENTENCES = [
    "The bread needs another ten minutes in the oven.",
    "A compiler turns source code into machine instructions.",
    "Heavy rain is expected along the coast tonight.",
    "The kitten fell asleep on the windowsill.",
    "Shares fell sharply after the bank raised interest rates.",
    "The striker scored twice in the second half.",
]


@tw.jit
def pool(states: tw.Array, mask: tw.Array) -> tw.Array:
    """The mean of each sentence's token states, at unit length."""
    total = tw.sum(states * mask[:, :, None], axis=1)
    return total / tw.sqrt(tw.sum(total * total, axis=1, keepdims=True))


def embed(model: tw.onnx.Model, tokenizer: CompiledTokenizer, sentences: list[str]) -> tw.Array:
    rows = []
    for start in range(0, len(sentences), BATCH):
        encodings = tokenizer.encode_batch(sentences[start : start + BATCH])
        ids = np.array([each.ids for each in encodings])
        mask = np.array([each.attention_mask for each in encodings])
        # One compile serves every batch size and length.
        outputs = model.run({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
        rows.append(pool(outputs["last_hidden_state"], mask))
    return tw.concat(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", nargs="?", default="Will I need an umbrella?")
    parser.add_argument("--file", type=Path, help="the sentences to search, one a line")
    arguments = parser.parse_args()
    lines = arguments.file.read_text("utf-8-sig").splitlines() if arguments.file else SENTENCES
    sentences = [line for line in lines if line.strip()]
    if not sentences:
        parser.error(f"{arguments.file} holds no sentence")

    model = tw.onnx.load(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    settings = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    settings.padding, settings.truncation = Padding(), Truncation(LONGEST)
    tokenizer = settings.compile()

    cosines = np.asarray(embed(model, tokenizer, sentences) @ embed(model, tokenizer, [arguments.query])[0])
    for best in np.argsort(-cosines)[:3]:
        print(f"{cosines[best]:.3f}  {sentences[best]}")


if __name__ == "__main__":
    main()
