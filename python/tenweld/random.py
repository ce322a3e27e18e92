"""Random arrays. A value depends only on the seed, the number of the draw, and its position."""

from ._core._random import *
