"""Arrays in npy and safetensors files."""

import os
from collections.abc import Mapping
from typing import Any

from . import _core
from ._types import ArrayLike


def load(path: str | os.PathLike[str], *, mmap: bool | None = None) -> Any:
    """An npy file's array, or a dict of a safetensors file's. By default only the latter is mapped."""
    return _core._load(os.fsencode(path), mmap)


def save(
    path: str | os.PathLike[str],
    arrays: ArrayLike | Mapping[str, ArrayLike],
    *,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Writes an array as npy, or a dict of them as safetensors."""
    if isinstance(arrays, Mapping):
        _core._save_safetensors(os.fsencode(path), dict(arrays), dict(metadata or {}))
    elif metadata:
        raise ValueError("save: an npy file holds no metadata; save a dict of arrays")
    else:
        _core._save_npy(os.fsencode(path), arrays)
