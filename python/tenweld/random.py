"""Random arrays. A value depends only on the seed, the number of the draw, and its position."""

import os as _os

from ._core._random import *
from ._core._random import seed as seed

# As in NumPy, so that the workers of a cluster don't all draw the same numbers.
seed(int.from_bytes(_os.urandom(8)))
