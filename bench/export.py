"""Exports a BERT-like ONNX model as C, builds it with each compiler, and compares it with the JIT."""

import argparse
import ctypes
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import tenweld as tw

SIZES = [(1, 16), (1, 128), (8, 128)]
# Built as a library for the warm calls, and as a program for the first result.
CALLER = """
#include <stdlib.h>
#include "model.h"

static tenweld_weights weights;
static tenweld_threads threads;
static tenweld_context context = {.weights = &weights, .threads = &threads};

int start(const char* path, int count) {
  return model_load_weights(&weights, path) || model_start_pool(&threads, count);
}

int call(int batch, int length, const int64_t* ones, float* result) {
  size_t bytes;
  if (model_scratch_bytes(batch, length, threads.count, &bytes)) return 1;
  if (bytes > context.scratch_bytes)
    context.scratch = realloc(context.scratch, context.scratch_bytes = bytes);
  return model_run(&context, batch, length, ones, ones, ones, result);
}

int main(int argc, char** argv) {
  static const int64_t ids[16];
  static float result[16 * 4096];
  return argc != 3 || start(argv[1], atoi(argv[2])) || call(1, 16, ids, result);
}
"""


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def build(folder: Path, compiler: str) -> None:
    for arguments in [
        ["-fPIC", "-c", "model.c", "-o", f"{compiler}.o"],
        ["caller.c", f"{compiler}.o", "-o", f"{compiler}.out", "-lm", "-pthread"],
        ["-fPIC", "-shared", "caller.c", f"{compiler}.o", "-o", f"{compiler}.so", "-lm", "-pthread"],
    ]:
        subprocess.run([compiler, "-O2", *arguments], cwd=folder, check=True)


def time_against_jit(model: tw.onnx.Model, library: ctypes.CDLL, batch: int, length: int) -> float:
    """The median over many short turns, each after the other's pool has gone to sleep."""
    ones = np.ones((batch, length), np.int64)
    feed = {port.name: ones for port in model.inputs}
    expected = np.asarray(model.run(feed)[model.outputs[0].name])
    result = np.empty_like(expected)
    pointers = [ctypes.c_void_p(each.ctypes.data) for each in (ones, result)]
    if library.call(batch, length, *pointers) != 0 or result.tobytes() != expected.tobytes():
        raise SystemExit("the exported model's bits differ from the JIT's")

    def turn(call: Callable[[], object]) -> float:
        time.sleep(0.005)
        return min(seconds_of(call) for _ in range(3))

    ratios, end = [], time.perf_counter() + 4
    while time.perf_counter() < end:
        ratios.append(turn(lambda: library.call(batch, length, *pointers)) / turn(lambda: model.run(feed)))
    return statistics.median(ratios)


def report(model: tw.onnx.Model, folder: Path, compiler: str) -> list[str]:
    weights = bytes(folder / "model.weights")
    command = [f"{folder}/{compiler}.out", f"{folder}/model.weights", str(tw.threads())]
    first = statistics.median(seconds_of(lambda: subprocess.check_call(command)) for _ in range(21))
    library = ctypes.CDLL(str(folder / f"{compiler}.so"))
    if library.start(weights, tw.threads()) != 0:
        raise SystemExit("the exported model did not start")
    ratios = [f"{time_against_jit(model, library, *size):.2f}" for size in SIZES]
    return [compiler, f"{(folder / f'{compiler}.o').stat().st_size / 1e3:.0f}", f"{first * 1e3:.0f}", *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="with three i64 inputs of [batch, length]")
    parser.add_argument("folder", type=Path, help="for the export and what is built from it")
    parser.add_argument("--compilers", nargs="+", default=["clang-22", "gcc"])
    parser.add_argument("--only", choices=["build", "measure"])
    options = parser.parse_args()
    model, folder = tw.onnx.load(options.model), options.folder.resolve()
    if options.only != "measure":
        tw.export_c(model.lower(), folder, "model")
        (folder / "caller.c").write_text(CALLER)
        for compiler in options.compilers:
            build(folder, compiler)
    if options.only != "build":
        titles = [
            "Compiler",
            "Object, KB",
            "First result, ms",
            *(f"{batch} x {length}" for batch, length in SIZES),
        ]
        print("|", " | ".join(titles), "|\n|---|" + "--:|" * (len(titles) - 1))
        for compiler in options.compilers:
            print("|", " | ".join(report(model, folder, compiler)), "|", flush=True)


if __name__ == "__main__":
    main()
