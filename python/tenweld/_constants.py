"""The dtypes and the constants. `bool` hides the builtin, so they have a module of their own."""

import math as _math

from ._core import _dtype_in

bool = _dtype_in("bool")
int8 = _dtype_in("int8")
int16 = _dtype_in("int16")
int32 = _dtype_in("int32")
int64 = _dtype_in("int64")
uint8 = _dtype_in("uint8")
uint16 = _dtype_in("uint16")
uint32 = _dtype_in("uint32")
uint64 = _dtype_in("uint64")
float16 = _dtype_in("float16")
bfloat16 = _dtype_in("bfloat16")
float32 = _dtype_in("float32")
float64 = _dtype_in("float64")

e = _math.e
inf = _math.inf
nan = _math.nan
pi = _math.pi
newaxis = None
