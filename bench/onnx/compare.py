"""Times ONNX models under Tenweld and its peers, each in its own process, in turn.

python bench/onnx/compare.py minilm.onnx:batch_size=1,sequence_length=128 resnet50.onnx
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Inputs = dict[str, Any]
Loader = Callable[[str], Callable[[Inputs], Any]]  # the loaded function gives the first output


def tenweld(threads: int, bf16: bool) -> Loader:
    import tenweld as tw

    def load(path: str) -> Callable[[Inputs], Any]:
        model = tw.onnx.load(path, bf16_matmul=bf16)
        return lambda inputs: model.run(inputs)[model.outputs[0].name]

    tw.set_threads(threads)
    return load


def onnxruntime(threads: int, bf16: bool) -> Loader:
    import onnxruntime as ort

    def load(path: str) -> Callable[[Inputs], Any]:
        session = ort.InferenceSession(path, options)
        return lambda inputs: session.run(None, inputs)[0]

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return load


def openvino(threads: int, bf16: bool) -> Loader:
    import openvino as ov

    def load(path: str) -> Callable[[Inputs], Any]:
        request = ov.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True)[0]

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32"}
    return load


CONTENDERS = {
    "onnxruntime": (onnxruntime, False),
    "tenweld": (tenweld, False),
    "openvino": (openvino, False),
    "tenweld-bf16": (tenweld, True),
    "openvino-bf16": (openvino, True),
}


def make_inputs(path: str, sizes: dict[str, int]) -> Inputs:
    """A size that is not given is 1. Integers are ones, but for token ids."""
    import onnx

    rng = np.random.default_rng(0)
    inputs = {}
    for port in onnx.load(path, load_external_data=False).graph.input:
        shape = [size.dim_value or sizes.get(size.dim_param, 1) for size in port.type.tensor_type.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        values = rng.integers(5, 1000, shape) if port.name == "input_ids" else np.ones(shape)
        inputs[port.name] = (rng.standard_normal(shape) if dtype.kind == "f" else values).astype(dtype)
    return inputs


def private_bytes() -> int:
    return 1024 * int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(contender: str, path: str, folder: str, threads: int, seconds: float) -> dict[str, float]:
    make_loader, bf16 = CONTENDERS[contender]
    inputs = dict(np.load(f"{folder}/inputs.npz"))
    load = make_loader(threads, bf16)
    start = time.perf_counter()
    run = load(path)
    result = np.asarray(run(inputs))
    first = time.perf_counter() - start
    np.save(f"{folder}/{contender}.npy", result)
    del result
    samples: list[float] = []
    while len(samples) < 3 or sum(samples) < seconds:
        start = time.perf_counter()
        run(inputs)
        samples.append(time.perf_counter() - start)
    return {"first": first, "latency": statistics.median(samples), "private": private_bytes()}


def compare(case: str, arguments: argparse.Namespace, folder: str) -> None:
    path, _, listed = case.partition(":")
    sizes = {name: int(size) for name, size in (pair.split("=") for pair in listed.split(",") if pair)}
    np.savez(f"{folder}/inputs.npz", **make_inputs(path, sizes))

    def in_new_process(contender: str) -> Any:
        request = json.dumps([contender, path, folder, arguments.threads, arguments.seconds])
        environment = os.environ | {"TENWELD_CACHE_DIR": f"{folder}/{contender}-cache"}
        return json.loads(
            subprocess.check_output([sys.executable, __file__, "--measure", request], env=environment)
        )

    names = list(dict.fromkeys(["onnxruntime", *arguments.contenders]))
    rounds = [{name: in_new_process(name) for name in names} for _ in range(2)]
    latency = {name: min(each[name]["latency"] for each in rounds) for name in names}
    expected = np.load(f"{folder}/onnxruntime.npy")
    for name in names:
        error = np.abs(np.load(f"{folder}/{name}.npy") - expected).max() / np.abs(expected).max()
        print(
            f"| {Path(path).stem} {listed} | {name} | {latency[name] * 1e3:.2f} "
            f"| {latency['onnxruntime'] / latency[name]:.2f} | {rounds[0][name]['first'] * 1e3:.0f} "
            f"| {rounds[1][name]['first'] * 1e3:.0f} | {rounds[1][name]['private'] / 1e6:.0f} "
            f"| {error:.0e} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="MODEL[:NAME=N,...]")
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=["tenweld"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=1, help="of timing, in each of two rounds")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(*json.loads(arguments.measure))))
        return
    print("| Model | Runtime | ms | Speed | First result, ms | Again, ms | Private MB | Error |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as folder:
            compare(case, arguments, folder)


if __name__ == "__main__":
    main()
