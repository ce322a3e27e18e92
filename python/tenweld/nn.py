"""Neural-network functions, layers and optimisers, with PyTorch's names and layouts."""

from ._core._nn import *
from ._modules import value_and_grad as value_and_grad
