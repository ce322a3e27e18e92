"""Neural-network functions, with PyTorch's names and layouts."""

from ._core._nn import *
