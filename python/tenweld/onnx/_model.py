"""Loading and running a model."""

import os
from collections.abc import Mapping
from typing import NamedTuple, Protocol, Unpack

from .. import _core
from .._jit import Options, _resolve
from .._types import ArrayLike

UnsupportedError = _core.UnsupportedError


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


class Port(NamedTuple):
    """An input or an output. A size that may change is a name; a shape of any rank is None."""

    name: str
    dtype: _core.DType
    shape: tuple[int | str, ...] | None


def _port(port: _core._OnnxPort) -> Port:
    return Port(port.name, port.dtype, None if port.shape is None else tuple(port.shape))


def _named(inputs: Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
    if not isinstance(inputs, Mapping):
        raise TypeError(f"got a {type(inputs).__name__}; the inputs must be a dict of arrays by name")
    return dict(inputs)


class Model:
    """A compiled model; see `load`. Any number of threads may run it at once."""

    def __init__(self, model: _core._OnnxModel) -> None:
        self._model = model
        self.inputs = [_port(port) for port in model.inputs]
        self.outputs = [_port(port) for port in model.outputs]
        self.metadata = model.metadata

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, _core.Array]:
        """Gives every output by name, in the model's order. Arrays are read where they lie."""
        results = self._model.run(_named(inputs))
        return {port.name: results[port.name] for port in self.outputs}

    def lower(self, inputs: Mapping[str, ArrayLike] | None = None) -> _core.Program:
        """The program that serves every size, or the one that these inputs run."""
        return self._model.program() if inputs is None else self._model.program(_named(inputs))

    def __repr__(self) -> str:
        inputs, outputs = ([port.name for port in ports] for ports in (self.inputs, self.outputs))
        return f"<tenweld.onnx.Model from {inputs} to {outputs}>"


def load(
    model: str | os.PathLike[str] | bytes | ModelProto,
    *,
    fixed: Mapping[str, int] | None = None,
    typical: Mapping[str, int] | None = None,
    **options: Unpack[Options],
) -> Model:
    """Reads and compiles a model from a path, a file's contents or an `onnx.ModelProto`.

    Named sizes are symbolic. `fixed` gives those that will never change, and `typical` the values of the
    others that the schedule should suit best. The options are those of `jit`.
    """
    if isinstance(model, str | os.PathLike):
        source, is_path = os.fsencode(model), True
    else:
        source, is_path = model if isinstance(model, bytes) else model.SerializeToString(), False
    return Model(_core._load_onnx(source, is_path, dict(fixed or {}), dict(typical or {}), _resolve(options)))


def operators() -> list[str]:
    """The names of the supported operators."""
    return _core._onnx_operators()
