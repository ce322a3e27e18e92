"""Models in ONNX's format. Nothing here needs the `onnx` package."""

from . import backend as backend
from ._model import Model as Model
from ._model import Port as Port
from ._model import UnsupportedError as UnsupportedError
from ._model import load as load
from ._model import operators as operators
