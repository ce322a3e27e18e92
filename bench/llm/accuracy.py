"""Compares tenweld-llm with transformers on a model's folder, and with llama.cpp on its GGUF files.

It needs the packages torch, transformers and, for GGUF files, llama-cpp-python.
"""

import argparse
import importlib
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

PROGRAM = Path(__file__).parents[2] / "build/bin/tenweld-llm"
Logits = NDArray[np.float32]


def own_logits(model: Path, tokens: list[int]) -> Logits:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "logits.npy")
        ids = ",".join(map(str, tokens))
        subprocess.run([PROGRAM, model, "--token-ids", ids, "--logits", saved], check=True)
        return np.asarray(np.load(saved))


def llama_cpp_logits(model: Path, tokens: list[int]) -> Logits:
    count = len(tokens)
    # A build with BLAS gives it batches of 32 or more, in f32. Smaller ones take llama.cpp's own kernels.
    options = {"n_ctx": count, "n_batch": 16, "logits_all": True, "verbose": False}
    peer = importlib.import_module("llama_cpp").Llama(str(model), **options)
    peer.eval(tokens)
    return np.asarray(peer.scores[:count])


def log_probabilities(logits: Logits) -> NDArray[np.float64]:
    shifted = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


def divergence(exact: Logits, found: Logits) -> float:
    """KL divergence in nats, averaged over the positions."""
    p, q = log_probabilities(exact), log_probabilities(found)
    return float((np.exp(p) * (p - q)).sum(-1).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("gguf", nargs="*", type=Path, help="converted from the folder")
    parser.add_argument("--text", type=Path, default=Path("/usr/share/common-licenses/GPL-3"))
    parser.add_argument("--passages", type=int, default=8)
    parser.add_argument("--tokens", type=int, default=256, help="in each passage")
    arguments = parser.parse_args()

    torch, transformers = importlib.import_module("torch"), importlib.import_module("transformers")
    torch.set_grad_enabled(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(arguments.folder, dtype=torch.float32)
    text = tokenizer.encode(" ".join(arguments.text.read_text().split()))
    passages = [text[at : at + arguments.tokens] for at in range(0, len(text), arguments.tokens)]
    passages = passages[: arguments.passages]

    def reference(tokens: list[int]) -> Logits:
        return np.asarray(model(torch.tensor([tokens])).logits[0])

    exact = [reference(tokens) for tokens in passages]
    prompt = "The history of weaving begins"
    written = model.generate(torch.tensor([tokenizer.encode(prompt)]), do_sample=False, max_new_tokens=64)[0]
    expected = tokenizer.decode(written, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    command = [str(PROGRAM), arguments.folder, "-i", prompt, "-t", "0", "-n", "64"]
    print("The same greedy text:", subprocess.check_output(command, text=True) == expected + "\n")

    difference = abs(own_logits(arguments.folder, passages[0]) - exact[0]).max()
    print(f"Largest difference in the first passage's f32 logits: {difference:.1e}")
    model.double()
    print(f"The same between transformers in f32 and f64: {abs(reference(passages[0]) - exact[0]).max():.1e}")

    print("| File | KL from f32 | llama.cpp | Ratio | By passage |\n|---|--:|--:|--:|--:|")
    for file in arguments.gguf:
        own, peer = (
            np.array([divergence(p, logits(file, tokens)) for p, tokens in zip(exact, passages, strict=True)])
            for logits in (own_logits, llama_cpp_logits)
        )
        means = f"{own.mean():.2e} | {peer.mean():.2e} | {own.mean() / peer.mean():.2f}"
        print(f"| {file.stem} | {means} | {min(own / peer):.2f} to {max(own / peer):.2f} |", flush=True)


if __name__ == "__main__":
    main()
