"""Runs Tenweld and its peers side by side, checks every result, and prints a table in Markdown."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from measure import find_workloads
from workload import Workload

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build"
PEERS = ["eager", "inductor", "jax", "ort"]
# The rows where the peers are furthest from the machine; the mean is also given without them.
FAR_AHEAD = {"randn", "n_body", "k_means"}

Figures = dict[str, dict[str, Any]]  # by contender


def environment_for(contender: str, cache: str) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    environment["PYTHONWARNINGS"] = "ignore"
    if contender == "tenweld":
        return environment | {"PYTHONPATH": str(BUILD / "python"), "TENWELD_CACHE_DIR": cache}
    # Page faults would otherwise slow the peers.
    environment |= dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], str(1 << 32))
    if contender == "inductor":
        environment["LD_PRELOAD"] = ":".join(map(str, Path(sys.prefix, "lib").glob("libsleef.so")))
    return environment


def run_contender(contender: str, cache: str, arguments: list[str]) -> list[dict[str, Any]]:
    command = [sys.executable, str(HERE / "measure.py"), contender, *arguments]
    done = subprocess.run(
        command, env=environment_for(contender, cache), stdout=subprocess.PIPE, text=True, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def collect(contenders: list[str], arguments: list[str], rounds: int) -> dict[str, Figures]:
    """Takes each contender's best round. Only the first round checks results, and has cold caches."""
    results: dict[str, Figures] = defaultdict(dict)
    with tempfile.TemporaryDirectory() as cache:
        for turn in range(rounds):
            for contender in contenders:
                print(f"round {turn + 1}: {contender}", file=sys.stderr)
                for row in run_contender(contender, cache, arguments + ["--unchecked"] * (turn > 0)):
                    kept = results[row["workload"]].setdefault(contender, row)
                    if "error" in kept:
                        print(f"  {row['workload']}: {kept['error']}", file=sys.stderr)
                    elif turn > 0 and "seconds" in row:
                        kept["seconds"] = min(kept["seconds"], row["seconds"])
                        kept["loading"] = max(row["first_call"] - row["seconds"], 0)
    return results


def ratio(figures: Figures) -> float:
    return float(
        min(figures[peer].get("seconds", float("inf")) for peer in PEERS) / figures["tenweld"]["seconds"]
    )


def short(value: float | None, unit: float) -> str:
    return "-" if value is None else f"{float(f'{value / unit:.3g}'):,g}"


def print_table(workloads: list[Workload], results: dict[str, Figures], fma_flops: float) -> None:
    contenders = list(results[workloads[0].name])
    titles = [
        "Workload",
        *contenders,
        "Ratio",
        "Target",
        "FMA limit",
        "First call",
        "From disk",
        "JAX's first",
        "Peak MB",
    ]
    print("|", " | ".join(titles), "|\n|---|" + "--:|" * (len(titles) - 1))
    for workload in workloads:
        figures = results[workload.name]
        ours = figures["tenweld"]
        cells = [
            workload.name,
            *(short(figures[name].get("seconds"), 1e-6) for name in contenders),
            f"{ratio(figures):.2f}",
            short(workload.target, 1),
        ]
        cells.append(f"{workload.flops / ours['seconds'] / fma_flops:.0%}" if workload.flops else "-")
        cells += [
            short(each, 1e-3)
            for each in (ours["first_call"], ours.get("loading"), figures["jax"].get("first_call"))
        ]
        print("|", " | ".join([*cells, f"{ours['peak_bytes'] / 1e6:.1f}"]), "|")

    ratios = {each.name: ratio(results[each.name]) for each in workloads}
    print(f"\nGeometric mean {statistics.geometric_mean(ratios.values()):.2f}x", end="")
    if others := [value for name, value in ratios.items() if name not in FAR_AHEAD]:
        print(
            f" ({statistics.geometric_mean(others):.2f}x without {', '.join(sorted(FAR_AHEAD))})"
            * (len(others) < len(ratios)),
            end="",
        )
    print(f", median {statistics.median(ratios.values()):.2f}x, lowest {min(ratios.values()):.2f}x.")
    firsts = [
        each["tenweld"]["first_call"] / each["jax"]["first_call"]
        for each in results.values()
        if "first_call" in each["jax"]
    ]
    print(
        f"First calls take {statistics.geometric_mean(firsts):.2f} of JAX's time. "
        f"The FMA limit was {fma_flops / 1e9:.0f} GFLOP/s."
    )


def draw_chart(results: dict[str, Figures], path: Path) -> None:
    from matplotlib import pyplot

    ratios = sorted((ratio(figures), name) for name, figures in results.items())
    figure, axes = pyplot.subplots(figsize=(7, 0.8 + len(ratios) / 4), layout="constrained")
    bars = axes.barh([name for _, name in ratios], [value - 1 for value, _ in ratios], left=1)
    axes.bar_label(bars, [f"{value:.2f}" for value, _ in ratios], padding=3)
    axes.set(xscale="log", xlim=(0.8, 2 * ratios[-1][0]), xlabel="Speed against the best peer of each row")
    axes.xaxis.set_major_formatter("{x:g}x")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suite",
        nargs="?",
        default="kernels",
        choices=[each.stem for each in sorted((HERE / "suites").glob("[a-z]*.py"))],
    )
    parser.add_argument("--only", default="", help="a pattern for the workloads' names")
    parser.add_argument("--seconds", default="0.3", help="how long to time each, in each round")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    parser.add_argument("--tinygrad", action="store_true", help="time it too, for reference; kernels only")
    options = parser.parse_args()

    contenders = ["tenweld", *PEERS] + ["tinygrad"] * options.tinygrad
    results = collect(
        contenders, [options.suite, "--only", options.only, "--seconds", options.seconds], options.rounds
    )
    if failed := [name for name, figures in results.items() if "error" in figures["tenweld"]]:
        raise SystemExit(f"Tenweld failed on {', '.join(failed)}")
    limits = json.loads(subprocess.check_output(BUILD / "bin" / "limits"))
    print_table(find_workloads(options.suite, options.only), results, limits["fma_gflops"] * 1e9)
    if options.chart:
        draw_chart(results, options.chart)


if __name__ == "__main__":
    main()
