"""What the array API standard lets a program ask about dtypes and the namespace."""

from typing import NamedTuple, TypeAlias

from . import _constants, _core
from ._core import DType
from ._types import ArrayLike, DTypeLike

Kind: TypeAlias = DType | str | tuple[DType | str, ...]

_SIGNED = (_constants.int8, _constants.int16, _constants.int32, _constants.int64)
_UNSIGNED = (_constants.uint8, _constants.uint16, _constants.uint32, _constants.uint64)
_STANDARD_FLOATS = (_constants.float32, _constants.float64)
_FLOATS = (_constants.float16, _constants.bfloat16, *_STANDARD_FLOATS)
_KINDS: dict[str, tuple[DType, ...]] = {
    "bool": (_constants.bool,),
    "signed integer": _SIGNED,
    "unsigned integer": _UNSIGNED,
    "integral": _SIGNED + _UNSIGNED,
    "real floating": _FLOATS,
    "complex floating": (),
    "numeric": _SIGNED + _UNSIGNED + _FLOATS,
}


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DTypeLike | ArrayLike, /) -> FloatInfo:
    dtype = _core._dtype_in(type)
    limits = _core._finfo(dtype)
    return FloatInfo(limits.bits, limits.eps, limits.max, limits.min, limits.smallest_normal, dtype)


def iinfo(type: DTypeLike | ArrayLike, /) -> IntegerInfo:
    dtype = _core._dtype_in(type)
    limits = _core._iinfo(dtype)
    return IntegerInfo(limits.bits, limits.max, limits.min, dtype)


def isdtype(dtype: DTypeLike, kind: Kind) -> bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return _core._dtype_in(dtype) == kind
    if kind not in _KINDS:
        raise ValueError(f"isdtype: the kind is {kind!r}, which is none of {list(_KINDS)}")
    return dtype in _KINDS[kind]


class NamespaceInfo:
    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": _core._max_rank}

    def default_device(self) -> str:
        return "cpu"

    def devices(self) -> tuple[str, ...]:
        return (self.default_device(),)

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType | None]:
        integer = _core.result_type(0)
        return {
            "real floating": _core.result_type(0.0),
            "complex floating": None,
            "integral": integer,
            "indexing": integer,
        }

    def dtypes(self, *, device: str | None = None, kind: Kind | None = None) -> dict[str, DType]:
        """Only the standard's own, so neither float16 nor bfloat16."""
        standard = (_constants.bool, *_SIGNED, *_UNSIGNED, *_STANDARD_FLOATS)
        return {dtype.name: dtype for dtype in standard if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    return NamespaceInfo()
