"""What a benchmark row is. Its function is written once, against `xp`, and every contender runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any  # of whichever library is running
Namespace = Any
Data = NDArray[Any]


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    dtype: str = "float32"
    bounds: tuple[float, float] | None = None  # uniform between these; else normal
    scale: float = 1.0
    constant: bool = False  # a weight, which a contender may pack ahead of the calls

    def make(self, generator: np.random.Generator) -> Data:
        if self.bounds is None:
            return (generator.standard_normal(self.shape) * self.scale).astype(self.dtype)
        return generator.uniform(*self.bounds, self.shape).astype(self.dtype)


def normal(*shape: int, dtype: str = "float32", scale: float = 1.0) -> Input:
    return Input(shape, dtype, scale=scale)


def uniform(low: float, high: float, *shape: int, dtype: str = "float32") -> Input:
    return Input(shape, dtype, (low, high))


def weight(*shape: int, scale: float = 0.05) -> Input:
    return Input(shape, scale=scale, constant=True)


@dataclass(frozen=True)
class Workload:
    name: str
    function: Callable[..., Any]
    inputs: tuple[Input, ...]
    target: float | None = None  # against the best peer
    flops: float = 0  # set where the FMA limit is the bound
    random: bool = False  # checked by its moments

    def data(self) -> list[Data]:
        generator = np.random.default_rng(0)
        return [each.make(generator) for each in self.inputs]


class Suite(list[Workload]):
    def add(
        self, *inputs: Input, target: float | None = None, flops: float = 0, random: bool = False
    ) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        def register(function: Callable[..., Any]) -> Callable[..., Any]:
            self.append(Workload(function.__name__, function, inputs, target, flops, random))
            return function

        return register
