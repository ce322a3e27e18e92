"""A tensor JIT compiler for CPUs. This module is an array API namespace."""

import typing as _typing

from . import _hints
from . import nn as nn
from . import onnx as onnx
from . import random as random
from ._constants import *
from ._core import *
from ._core import _version
from ._dtypes import __array_namespace_info__ as __array_namespace_info__
from ._dtypes import finfo as finfo
from ._dtypes import iinfo as iinfo
from ._dtypes import isdtype as isdtype
from ._export import Spec as Spec
from ._export import export_c as export_c
from ._files import load as load
from ._files import save as save
from ._grad import grad as grad
from ._grad import value_and_grad as value_and_grad
from ._grad import vjp as vjp
from ._jit import Jitted as Jitted
from ._jit import configure as configure
from ._jit import eval as eval
from ._jit import jit as jit
from ._unique import unique_all as unique_all
from ._unique import unique_counts as unique_counts
from ._unique import unique_inverse as unique_inverse

__array_api_version__ = "2025.12"
__version__ = _version

# A type checker would take it to mean that every name exists.
if not _typing.TYPE_CHECKING:
    __getattr__ = _hints.refuse_attribute
