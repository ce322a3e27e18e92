"""Leads from a name that another library has to the one that Tenweld has."""

from typing import NoReturn

from . import nn, random

_INSTEAD = {
    "absolute": "abs",
    "arccos": "acos",
    "arcsin": "asin",
    "arctan": "atan",
    "arctan2": "atan2",
    "array": "asarray",
    "cat": "concat",
    "concatenate": "concat",
    "cumprod": "cumulative_prod",
    "cumsum": "cumulative_sum",
    "dot": "matmul",
    "from_numpy": "asarray",
    "ndarray": "Array",
    "power": "pow",
    "rand": "random.uniform",
    "randint": "random.integers",
    "randn": "random.normal",
    "tensor": "asarray",
    "topk": "top_k",
    "unique": "unique_values",
    "unsqueeze": "expand_dims",
}


def refuse_attribute(name: str) -> NoReturn:
    message = f"module 'tenweld' has no attribute {name!r}"
    instead = _INSTEAD.get(name)
    for module in (nn, random):
        if not name.startswith("_") and hasattr(module, name):
            instead = f"{module.__name__.removeprefix('tenweld.')}.{name}"
    raise AttributeError(f"{message}; use tenweld.{instead}" if instead else message)
