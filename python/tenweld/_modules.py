"""Gradients with respect to the parameters of a module."""

from collections.abc import Callable
from typing import Any

from . import _core


def value_and_grad(
    module: _core._nn.Module, function: Callable[..., Any]
) -> Callable[..., tuple[_core.Array, list[_core.Array]]]:
    """A function that gives the loss, and one gradient for each of `module.parameters()`."""

    def both(*args: Any, **kwargs: Any) -> tuple[_core.Array, list[_core.Array]]:
        return _core._value_and_grad_of_variables(lambda _: function(*args, **kwargs), module.parameters())

    return both
