"""The interface of `onnx.backend.base.Backend`, as `onnx.backend.test.BackendTest` takes it."""

from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._types import ArrayLike
from ._model import Model, ModelProto, UnsupportedError, load

Inputs = Mapping[str, ArrayLike] | Sequence[ArrayLike] | np.ndarray[Any, Any]


class Prepared:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._names = [port.name for port in model.outputs]
        self._outputs: Any = namedtuple("Outputs", self._names, rename=True)  # type: ignore[misc]

    def run(self, inputs: Inputs, **_: object) -> tuple[np.ndarray[Any, Any], ...]:
        """Takes inputs by name or in order, and gives NumPy arrays in order."""
        if not isinstance(inputs, Mapping):
            listed = [inputs] if isinstance(inputs, np.ndarray) else inputs
            if len(listed) != len(self.model.inputs):
                raise ValueError(f"got {len(listed)} inputs; the model takes {self.model.inputs}")
            inputs = {port.name: given for port, given in zip(self.model.inputs, listed, strict=True)}
        results = self.model.run(inputs)
        outputs: tuple[np.ndarray[Any, Any], ...] = self._outputs(
            *(np.array(results[name]) for name in self._names)
        )
        return outputs


def supports_device(device: str) -> bool:
    return device.split(":")[0] == "CPU"


def prepare(model: ModelProto, device: str = "CPU", **_: object) -> Prepared:
    if not supports_device(device):
        raise ValueError(f"got the device {device!r}; Tenweld runs on 'CPU'")
    return Prepared(load(model))


def is_compatible(model: ModelProto, device: str = "CPU", **_: object) -> bool:
    try:
        return supports_device(device) and prepare(model, device) is not None
    except UnsupportedError:
        return False


def run_model(
    model: ModelProto, inputs: Inputs, device: str = "CPU", **_: object
) -> tuple[np.ndarray[Any, Any], ...]:
    return prepare(model, device).run(inputs)


def run_node(
    node: Any,
    inputs: Sequence[ArrayLike],
    device: str = "CPU",
    *_: object,
    opset_version: int = 23,
    **__: object,
) -> tuple[np.ndarray[Any, Any], ...]:
    """Runs an `onnx.NodeProto`, so it needs the `onnx` package."""
    from onnx import helper

    arrays = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in arrays.items()
    ]
    graph = helper.make_graph(
        [node], "node", ports, [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    )
    return run_model(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset_version)]), arrays, device
    )
