"""Neural-network functions, with PyTorch's names and layouts."""

from ._core.nn import *
