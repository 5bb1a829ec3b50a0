"""All the Numba glue, so that the algorithms can read as plain mathematics."""

from .decorators import helper, inlined, jit, view
from .structs import Flags, Indices, Matrix, Struct, Vector

__all__ = ["Flags", "Indices", "Matrix", "Struct", "Vector", "helper", "inlined", "jit", "view"]
