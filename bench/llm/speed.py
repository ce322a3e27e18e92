"""Times tenweld-llm beside builds of llama-bench, on the same GGUF files, and prints a Markdown table."""

import argparse
import itertools
import json
import os
import subprocess
from pathlib import Path

from random_models import SHAPES, TYPES, model_file

PROGRAMS = Path(__file__).parents[2] / "build/bin"
USUAL_MODELS = [f"smollm2-135m-{weights}" for weights in TYPES] + ["stories15m-f32", "stories15m-q8_0"]
Rates = tuple[float, float]  # of prefill and decode, in tokens a second


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def own_rates(model: Path, settings: argparse.Namespace) -> Rates:
    options = ["--bench", f"{settings.prompt},{settings.new}", "--depth", settings.depth, "--json"]
    rates = json.loads(
        run(PROGRAMS / "tenweld-llm", model, "-j", settings.threads, "--repeats", settings.repeats, *options)
    )
    return rates["prefill_tokens_per_s"], rates["decode_tokens_per_s"]


def peer_rates(program: Path, model: Path, settings: argparse.Namespace) -> Rates:
    """Its best median for each, with and without flash attention and repacked weights."""
    is_fork = "--run-time-repack" in run(program, "--help")
    tests = ["-p", settings.prompt, "-n", settings.new]
    if settings.depth and is_fork:
        # The fork can time only decode after a prompt.
        tests = ["-p", 0, "-n", 0, "-gp", f"{settings.depth},{settings.new}"]
    elif settings.depth:
        tests += ["-d", settings.depth]
    best = [0.0, 0.0]
    for flash, repack in itertools.product([0, 1], [["-rtr", 0], ["-rtr", 1]] if is_fork else [[]]):
        options = ["-t", settings.threads, "-r", settings.repeats, "-o", "json", "-fa", flash, *repack]
        report = run(program, "-m", model, *tests, *options)
        for test in json.loads(report[report.index("[") :]):
            samples = sorted(test["samples_ts"])
            is_decode = test["n_gen"] > 0
            best[is_decode] = max(best[is_decode], samples[len(samples) // 2])
    return best[0], best[1]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "llama_bench", nargs="*", type=Path, help="of ik_llama.cpp or llama.cpp, built natively"
    )
    names = ", ".join(SHAPES)
    parser.add_argument(
        "--models", nargs="+", default=USUAL_MODELS, help=f"GGUF files, or SHAPE-TYPE of {names}"
    )
    parser.add_argument(
        "--folder", type=Path, default=Path("build/models"), help="where random models are kept"
    )
    parser.add_argument("--prompt", type=int, default=512)
    parser.add_argument("--new", type=int, default=64)
    parser.add_argument("--depth", type=int, default=0, help="tokens in the context before each test")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def main() -> None:
    settings = parse_arguments()
    os.environ["TENWELD_THREADS"] = str(settings.threads)
    print("| Model | Prefill | Peers | Ratio | Decode | Peers | Ratio | GB/s | Memory, GB/s |")
    print("|---|" + "--:|" * 8)
    for name in settings.models:
        model = Path(name) if name.endswith(".gguf") else model_file(settings.folder, *name.rsplit("-", 1))
        peers = [peer_rates(program, model, settings) for program in settings.llama_bench]
        own = own_rates(model, settings)
        cells = [model.stem]
        for test in range(2):
            best = max((rates[test] for rates in peers), default=0)
            others = " / ".join(f"{rates[test]:,.0f}" if rates[test] else "-" for rates in peers)
            cells += [f"{own[test]:,.0f}", others, f"{own[test] / best:.2f}x" if best else ""]
        # With a tied output, a step reads the whole file.
        limit = json.loads(run(PROGRAMS / "limits"))["memory_read_gb_per_s"]
        cells += [f"{own[1] * model.stat().st_size / 1e9:.0f}", f"{limit:.0f}"]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
