"""A function as plain C, which builds and runs without Tenweld."""

import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _core
from ._types import DTypeLike


class Spec(NamedTuple):
    """The type of an array argument. A string in the shape names a size that each call gives."""

    dtype: DTypeLike
    shape: Sequence[int | str | _core.Dim]


def _parameter_names(function: Callable[..., object], count: int) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # a built-in function
        return [""] * count
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return (names + [""] * count)[:count]


def _specs(inputs: Sequence[Any], names: Sequence[str]) -> list[_core._Spec]:
    dims = {
        repr(size): size
        for given in inputs
        for size in (given.shape if isinstance(given, Spec) else [given])
        if isinstance(size, _core.Dim)
    }

    def spec_of(given: Any, name: str) -> _core._Spec:
        if isinstance(given, _core.Dim):
            return _core._Spec.integer(given)
        if given is float or type(given) is float:
            return _core._Spec.real(name)
        if isinstance(given, Spec):
            shape: list[Any] = [
                dims.setdefault(size, _core.Dim(size)) if isinstance(size, str) else size
                for size in given.shape
            ]
            return _core._Spec.tensor(given.dtype, shape, name)
        if not hasattr(given, "shape"):
            raise TypeError(f"export_c: an input is a Spec, an array, a float or a Dim, but got {given!r}")
        example = _core.asarray(given)
        return _core._Spec.tensor(example.dtype, example.shape, name)

    return list(map(spec_of, inputs, names))


def export_c(
    function: Callable[..., object] | _core.Program,
    directory: str | os.PathLike[str],
    name: str,
    inputs: Sequence[object] = (),
    *,
    target: str | None = None,
    thread_pool: bool = True,
    output_names: Sequence[str] = (),
) -> None:
    """Writes NAME.c, NAME.h and NAME.weights.

    Each input is a Spec, an example array, a float, or a Dim for an integer. What `lower` gave needs none.
    The arrays that the function returns, which may lie in lists, tuples and dicts, are the outputs in order.
    """
    path = os.fsencode(directory)
    target = target or getattr(function, "_options", {}).get("target", "")
    options = _core._ExportOptions(target or "", thread_pool, output_names)
    if isinstance(function, _core.Program):
        if len(inputs) != 0:
            raise TypeError("export_c: a Program has its inputs already; pass the function, or no inputs")
        return _core._export_program(function, path, name, options)
    if isinstance(inputs, Spec) or not isinstance(inputs, Sequence):
        inputs = [inputs]

    def flat(traced: list[_core.Array]) -> list[_core.Array]:
        arguments = [
            given if isinstance(given, _core.Dim) else value
            for given, value in zip(inputs, traced, strict=True)
        ]
        return [_core.asarray(leaf) for leaf in _core._flatten(function(*arguments), True)[0]]

    _core._export_function(flat, _specs(inputs, _parameter_names(function, len(inputs))), path, name, options)
