"""The names that the type stubs use for what functions accept."""

from collections.abc import Sequence
from typing import Any, Protocol, SupportsIndex, TypeAlias

import numpy as np

from ._core import DType


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


ArrayLike: TypeAlias = SupportsArray | float | Sequence["ArrayLike"]
DTypeLike: TypeAlias = DType | np.dtype[Any] | type | str
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
