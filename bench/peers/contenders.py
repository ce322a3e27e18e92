"""Each contender turns a workload into a call without arguments, at its best settings."""

import io
import os
from collections.abc import Callable, Iterator
from typing import Any

import namespaces
from workload import Data, Workload

Call = Callable[[], Any]
# A contender may offer several forms of a workload; the fastest counts.
Contender = Callable[[Workload, list[Data]], Iterator[Call]]

THREADS = len(os.sched_getaffinity(0))


def bind(workload: Workload, xp: Any, values: list[Any]) -> tuple[Callable[..., Any], list[Any]]:
    """The function with its constants captured, and its other arguments."""

    def function(*arguments: Any) -> Any:
        given = iter(arguments)
        pairs = zip(workload.inputs, values, strict=True)
        return workload.function(xp, *[value if each.constant else next(given) for each, value in pairs])

    return function, [value for each, value in zip(workload.inputs, values, strict=True) if not each.constant]


def tenweld(workload: Workload, data: list[Data]) -> Iterator[Call]:
    import tenweld as tw

    arrays = [tw.asarray(each) for each in data]
    tw.eval(arrays)
    function, arguments = bind(workload, namespaces.for_tenweld(), arrays)
    compiled = tw.jit(function)
    yield lambda: compiled(*arguments)


def torch_module(workload: Workload, data: list[Data]) -> tuple[Any, list[Any]]:
    import torch

    torch.set_grad_enabled(False)
    torch.set_num_threads(THREADS)
    xp = namespaces.for_torch()
    tensors = [torch.from_numpy(each).clone() for each in data]
    is_constant = [each.constant for each in workload.inputs]

    class Module(torch.nn.Module):  # type: ignore[misc, unused-ignore]
        def __init__(self) -> None:
            super().__init__()
            self.weights = torch.nn.ParameterList(
                torch.nn.Parameter(each, False)
                for each, fixed in zip(tensors, is_constant, strict=True)
                if fixed
            )

        def forward(self, *arguments: Any) -> Any:
            weights, given = list(self.weights), list(arguments)
            return workload.function(xp, *[(weights if fixed else given).pop(0) for fixed in is_constant])

    return Module().eval(), [each for each, fixed in zip(tensors, is_constant, strict=True) if not fixed]


def eager(workload: Workload, data: list[Data]) -> Iterator[Call]:
    import torch

    torch.set_grad_enabled(False)
    torch.set_num_threads(THREADS)
    xp, function = namespaces.for_torch(), workload.function
    tensors = [torch.from_numpy(each).clone() for each in data]
    yield lambda: function(xp, *tensors)


def inductor(workload: Workload, data: list[Data]) -> Iterator[Call]:
    import torch
    from torch._inductor import config, cpu_vec_isa

    if not cpu_vec_isa.pick_vec_isa():
        raise SystemExit("torch.compile found no vector instructions; is libsleef preloaded?")
    for tuned in [False, True] if workload.flops else [False]:
        torch._dynamo.reset()
        config.freezing = True
        module, arguments = torch_module(workload, data)
        compiled = torch.compile(module, dynamic=False, mode="max-autotune" if tuned else "default")
        yield lambda: compiled(*arguments)  # noqa: B023


def jax(workload: Workload, data: list[Data]) -> Iterator[Call]:
    import jax

    jax.config.update("jax_enable_x64", any(each.dtype.itemsize == 8 for each in data))
    xp = namespaces.for_jax()
    arrays = [jax.device_put(each) for each in data]
    if workload.random:

        def draw(key: Any) -> Any:
            xp.randn = lambda shape: jax.random.normal(key, shape)
            return workload.function(xp, *arrays)

        forms = [(draw, [jax.random.key(0)])]
    else:
        forms = [(lambda *given: workload.function(xp, *given), arrays)]
        if any(each.constant for each in workload.inputs):
            forms.append(bind(workload, xp, arrays))
    for function, arguments in forms:
        compiled = jax.jit(function)
        yield lambda: jax.block_until_ready(compiled(*arguments))  # noqa: B023


def ort(workload: Workload, data: list[Data]) -> Iterator[Call]:
    import onnxruntime
    import torch

    module, arguments = torch_module(workload, data)
    model = io.BytesIO()
    names = [f"input{number}" for number in range(len(arguments))]
    torch.onnx.export(module, tuple(arguments), model, input_names=names, opset_version=18, dynamo=False)  # type: ignore[arg-type, unused-ignore]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.getvalue(), options)
    used = {each.name for each in session.get_inputs()}
    feed = {name: each.numpy() for name, each in zip(names, arguments, strict=True) if name in used}
    yield lambda: session.run(None, feed)


def tinygrad(workload: Workload, data: list[Data]) -> Iterator[Call]:
    from tinygrad import Tensor, TinyJit

    xp, tensors = namespaces.for_tinygrad(), [Tensor(each).realize() for each in data]
    compiled = TinyJit(lambda *given: workload.function(xp, *given).realize())
    for _ in range(2):  # it records its kernels at the second call
        compiled(*tensors)
    yield lambda: compiled(*tensors).numpy()


CONTENDERS: dict[str, Contender] = {
    "tenweld": tenweld,
    "eager": eager,
    "inductor": inductor,
    "jax": jax,
    "ort": ort,
    "tinygrad": tinygrad,
}
