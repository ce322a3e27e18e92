"""Reverse-mode differentiation of Python functions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from . import _core


class _Gradient:
    """A class, where a closure would not pickle."""

    def __init__(
        self, function: Callable[..., Any], argnums: int | Sequence[int], has_aux: bool, with_value: bool
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._argnums = argnums
        self._has_aux = has_aux
        self._with_value = with_value

    def _positions(self, count: int) -> list[int]:
        listed = [self._argnums] if isinstance(self._argnums, int) else self._argnums
        if not all(-count <= position < count for position in listed):
            raise TypeError(
                f"grad: argnums is {self._argnums}, but the call has {count} positional arguments"
            )
        positions = [position % count for position in listed]
        if len(set(positions)) < len(positions):
            raise ValueError(f"grad: argnums is {self._argnums}, which names an argument twice")
        return positions

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        positions = self._positions(len(args))
        leaves, tree = _core._flatten([args[position] for position in positions], everything=True)
        aux = None

        def loss(inputs: list[_core.Array]) -> Any:
            nonlocal aux
            replaced = dict(zip(positions, tree.rebuild(inputs), strict=True))
            result = self._function(*(replaced.get(at, each) for at, each in enumerate(args)), **kwargs)
            if not self._has_aux:
                return result
            if not isinstance(result, tuple | list) or len(result) != 2:
                raise TypeError("grad: with has_aux, the function must return a pair")
            result, aux = result
            return result

        value, *flat = _core._value_and_grad(loss, leaves)
        each = tree.rebuild(flat)
        gradients = each[0] if isinstance(self._argnums, int) else tuple(each)
        if self._with_value:
            return ((value, aux) if self._has_aux else value), gradients
        return (gradients, aux) if self._has_aux else gradients


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """The gradient of a function that gives a float with no axes, in the form of the chosen arguments.

    With `has_aux`, the function gives `(value, aux)` and the result is `(gradient, aux)`.
    """
    return _Gradient(function, argnums, has_aux, with_value=False)


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """As `grad`, but the result is `(what the function gives, gradient)`."""
    return _Gradient(function, argnums, has_aux, with_value=True)


def vjp(function: Callable[..., Any], *inputs: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """What the function gives, and a pullback from cotangents in that form to one gradient for each input."""
    leaves, input_tree = _core._flatten(inputs, everything=True)
    output_trees = []

    def flat(own: list[_core.Array]) -> list[_core.Array]:
        outputs, tree = _core._flatten(function(*input_tree.rebuild(own)), everything=True)
        output_trees.append(tree)
        return [_core.asarray(each) for each in outputs]

    recorded = _core._Vjp(flat, leaves)

    def pullback(cotangents: Any) -> tuple[Any, ...]:
        return tuple(input_tree.rebuild(recorded.pullback(_core._flatten(cotangents, everything=True)[0])))

    return output_trees[0].rebuild(recorded.outputs), pullback
