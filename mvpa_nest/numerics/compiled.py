"""How kernels are compiled: serial, without the GIL, and cached on disk. numba is imported when the first one runs.

numba's cache does not notice changes in other files, so a kernel only calls code in its own file and in `SHARED`.
Compiling is what a new user waits for, so a Python function makes the arrays, and its kernel only loops over them.
With NUMBA_DISABLE_JIT=1, kernels run as plain Python, for a debugger or for coverage.
"""

import os
import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import binding

from mvpa_nest.numerics.collector import importing

_HOST_FEATURES = "" if os.environ.get("NUMBA_CPU_NAME") == "generic" else binding.get_host_cpu_features().flatten()
HAS_AVX512 = "+avx512f" in os.environ.get("NUMBA_CPU_FEATURES", _HOST_FEATURES)

SHARED = ("compiled.py", "lanes.py", "tiles.py")
_SHARED_VERSION = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in SHARED), HAS_AVX512)

Function = TypeVar("Function", bound=Callable[..., Any])

_waiting: list[Callable[[], None]] = []
_registering = threading.RLock()


def kernel(function: Function) -> Function:
    """Compile with exact IEEE arithmetic."""
    return _compile_on_first_call(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """Compile with sums in any order, which lets them use vector instructions. NaN still spreads."""
    return _compile_on_first_call(function, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """Compile into each kernel that calls it."""
    with_numba(partial(_allow_in_kernels, function, function, forceinline=True))
    return function


def spliced(function: Function) -> Function:
    """Compile only as a part of its caller. For a step that few places in its own file call: it saves compiling."""
    with_numba(partial(_splice, function))
    return function


def with_numba(register: Callable[[], None]) -> None:
    """Put off what needs numba until a kernel is about to run."""
    _waiting.append(register)


def _allow_in_kernels(name: Any, body: Any, **options: Any) -> None:
    """Such code gets no entry for Python and no cache of its own."""
    from numba.extending import overload

    options["error_model"] = "numpy"
    overload(name, jit_options=options, strict=False)(lambda *kinds, **named: body)


def _splice(function: Any) -> None:
    import numba

    # numba splices only what it finds as its own object under the name that the caller uses.
    function.__globals__[function.__name__] = numba.njit(function, inline="always")


def _compile_on_first_call(function: Function, **options: Any) -> Function:
    compiled = None

    @wraps(function)
    def run(*arguments: Any, **named: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            with _registering:
                compiled = compiled or _compile(function, **options)
        return compiled(*arguments, **named)

    function.__qualname__ += f"_{_SHARED_VERSION:x}"  # the cache goes by this name
    with_numba(partial(_allow_in_kernels, run, function, **options))
    return cast(Function, run)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    with importing():
        import numba

    while _waiting:
        _waiting[0]()
        del _waiting[0]  # only now, so that an interrupted one is tried again

    if numba.config.DISABLE_JIT:  # compiled code overflows and divides by zero without a warning
        return np.errstate(all="ignore")(function)

    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        dispatcher = numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the package's folder nor the user's cache folder can be written
        return numba.njit(function, **options)
    dispatcher.compile = partial(_compile_despite_cache, dispatcher, dispatcher.compile)
    return dispatcher


@importing()  # numba loads most of itself only now, and compiling makes objects by the million
def _compile_despite_cache(dispatcher: Any, compile_and_cache: Callable[[Any], Any], signature: Any) -> Any:
    """numba keeps the code in memory before it writes the cache, so on a full disk a second call finds it there."""
    try:
        return compile_and_cache(signature)
    except OSError:
        # The index is written first, and may now point to a file of older code.
        for index in Path(dispatcher.stats.cache_path).glob(f"*.{dispatcher.py_func.__qualname__}-*.nbi"):
            with suppress(OSError):
                index.unlink()
        return compile_and_cache(signature)


@with_numba
def _announce_compiling() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        """Explains the pause when a kernel is not in the cache."""

        announced = False

        def on_start(self, started: Any) -> None:
            if not self.announced and str(started.data["dispatcher"].py_func.__module__).startswith(__package__):
                self.announced = True
                print("mvpa_nest is compiling numerical code. This takes seconds, on first use only.", file=sys.stderr)

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
