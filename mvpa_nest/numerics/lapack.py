"""Calling LAPACK so that other threads go on meanwhile. SciPy's wrappers in `scipy.linalg.lapack` hold the GIL."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

from mvpa_nest.numerics.arrays import Array


def run_lapack(name: str, *arguments: bytes | int | Array) -> int:
    """Run a routine with its arguments but the last, `info`, which is returned.

    Arrays are contiguous float64, and may be overwritten. LAPACK sees a matrix transposed, so its lower is our upper.
    """
    info = ctypes.c_int64()
    _routine(name, len(arguments) + 1)(*map(_pointer, arguments), ctypes.byref(info))
    return info.value


def _pointer(argument: bytes | int | Array) -> Any:
    if isinstance(argument, bytes):
        return argument
    if isinstance(argument, int):  # a build with 32-bit integers reads the first half
        return ctypes.byref(ctypes.c_int64(argument))
    assert argument.dtype == float
    return ctypes.byref(ctypes.c_char.from_buffer(argument.data))  # this refuses a read-only or strided array


@cache
def _routine(name: str, n_arguments: int) -> Callable[..., None]:
    from numba.extending import get_cython_function_address

    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)
    return prototype(get_cython_function_address("scipy.linalg.cython_lapack", name))
