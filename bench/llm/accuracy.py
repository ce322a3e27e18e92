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
        subprocess.run(
            [PROGRAM, model, "--token-ids", ",".join(map(str, tokens)), "--logits", saved], check=True
        )
        return np.asarray(np.load(saved))


def llama_cpp_logits(model: Path, tokens: list[int]) -> Logits:
    count = len(tokens)
    peer = importlib.import_module("llama_cpp").Llama(str(model), n_ctx=count, logits_all=True, verbose=False)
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
    parser.add_argument("--tokens", type=int, default=1024)
    arguments = parser.parse_args()

    torch, transformers = importlib.import_module("torch"), importlib.import_module("transformers")
    torch.set_grad_enabled(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(arguments.folder, dtype=torch.float32)
    tokens = tokenizer.encode(" ".join(arguments.text.read_text().split()))[: arguments.tokens]
    exact = model(torch.tensor([tokens])).logits[0].numpy()
    differences = abs(own_logits(arguments.folder, tokens) - exact).max(-1)
    print(
        f"Largest difference in f32 logits: {differences.max():.1e}; in the first 64: {differences[:64].max():.1e}"
    )

    prompt = "The history of weaving begins"
    written = model.generate(torch.tensor([tokenizer.encode(prompt)]), do_sample=False, max_new_tokens=64)[0]
    expected = tokenizer.decode(written, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    command = [str(PROGRAM), arguments.folder, "-i", prompt, "-t", "0", "-n", "64"]
    print("The same greedy text:", subprocess.check_output(command, text=True) == expected + "\n")

    rounding = abs(model.double()(torch.tensor([tokens])).logits[0].numpy() - exact).max()
    print(f"Largest difference between transformers' own f32 and f64 logits: {rounding:.1e}")

    print("| File | KL from f32 | llama.cpp | Ratio |\n|---|--:|--:|--:|")
    for file in arguments.gguf:
        own, peer = (divergence(exact, logits(file, tokens)) for logits in (own_logits, llama_cpp_logits))
        print(f"| {file.stem} | {own:.2e} | {peer:.2e} | {own / peer:.2f} |", flush=True)


if __name__ == "__main__":
    main()
