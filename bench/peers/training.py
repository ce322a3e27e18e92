"""Times a training step beside PyTorch and JAX, checks the losses, and prints a table in Markdown."""

import argparse
import json
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np
from measure import median_seconds
from run import environment_for, short
from trainers import TRAINERS
from training_models import MODELS

CHECKED_STEPS = 20
PEERS = [name for name in TRAINERS if name != "tenweld"]


def measure(contender: str, model: str, seconds: float) -> dict[str, Any]:
    """The figures of the contender's fastest form."""
    forms: list[dict[str, Any]] = []
    for trainer in TRAINERS[contender](MODELS[model]):
        losses = [float(trainer.step()) for _ in range(CHECKED_STEPS)]
        forms.append(
            {
                "losses": losses,
                "seconds": median_seconds(trainer.step, seconds),
                "bytes": trainer.peak_bytes(),
            }
        )
    return min(forms, key=lambda form: form["seconds"]) | {"bytes": min(form["bytes"] for form in forms)}


def in_own_process(contender: str, model: str, seconds: float, cache: str) -> dict[str, Any]:
    print(f"{model}: {contender}", file=sys.stderr)
    command = [sys.executable, __file__, model, "--contender", contender, "--seconds", str(seconds)]
    printed = subprocess.check_output(command, env=environment_for(contender, cache), text=True)
    return dict(json.loads(printed.splitlines()[-1]))


def compare(model: str, seconds: float, rounds: int, cache: str) -> list[str]:
    runs = [{name: in_own_process(name, model, seconds, cache) for name in TRAINERS} for _ in range(rounds)]
    best = {name: min(each[name]["seconds"] for each in runs) for name in TRAINERS}
    first = runs[0]
    gaps = {
        name: np.abs(np.subtract(first[name]["losses"], first["eager"]["losses"])).max() for name in TRAINERS
    }
    if not all(gap < 0.01 * first["eager"]["losses"][0] for gap in gaps.values()):
        raise SystemExit(f"{model}: the losses differ from PyTorch's by {gaps}")
    return [
        model,
        *(short(each, 1e-3) for each in best.values()),
        f"{min(best[name] for name in PEERS) / best['tenweld']:.2f}",
        short(MODELS[model].target, 1),
        *(short(first[name]["bytes"], 1e6) for name in ("tenweld", "eager")),
        f"{gaps['tenweld']:.0e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", choices=MODELS)
    parser.add_argument("--seconds", type=float, default=1, help="how long to time each, in each round")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--contender", choices=TRAINERS, help="measure it in this process, and print JSON")
    options = parser.parse_args()
    if options.contender:
        print(json.dumps(measure(options.contender, options.model or "mlp", options.seconds)))
        return
    titles = ["Model", *TRAINERS, "Ratio", "Target", "Peak MB", "PyTorch's", "Largest gap in loss"]
    print("|", " | ".join(titles), "|\n|---|" + "--:|" * (len(titles) - 1))
    with tempfile.TemporaryDirectory() as cache:
        for model in [options.model] if options.model else MODELS:
            print("|", " | ".join(compare(model, options.seconds, options.rounds, cache)), "|", flush=True)


if __name__ == "__main__":
    main()
