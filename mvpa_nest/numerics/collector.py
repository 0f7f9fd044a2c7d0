"""Keeping the garbage collector from searching objects that are made to last."""

import atexit
import gc
import io
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import ismethoddescriptor
from itertools import compress
from types import GeneratorType
from typing import Any

MANY_OBJECTS = 5000
# Their finalizers only give back memory, pipes and file handles, which the end of the process does anyway.
# HDF5 has an exit handler of its own, which completes its files.
NOTHING_TO_SAVE = frozenset(
    {"_io", "h5py", "joblib", "llvmlite", "mmap", "multiprocessing", "numba", "numpy", "zipfile"}
)
BUFFERING = (io.BufferedWriter, io.BufferedRandom, io.BufferedRWPair, io.TextIOWrapper)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For imports and rows of text. As their objects pile up, it would search all of them again and again."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@contextmanager
def importing() -> Iterator[None]:
    """For imports and compiling, whose objects are made to last: they go straight to the oldest generation."""
    with collector_paused():
        yield
        # If the program has frozen objects of its own, they must stay so.
        if gc.get_count()[0] > MANY_OBJECTS and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()


def _exit_without_searching() -> None:
    """Python's last searches take apart every imported library, which takes a quarter of a short script's time.

    They also run the finalizers of objects in cycles. So they are spared only if no finalizer has work to do.
    """
    objects = gc.get_objects()
    kinds = list(map(type, objects))
    with_finalizer = {kind for kind in set(kinds) if _has_finalizer(kind)}
    if any(map(_has_last_work, compress(objects, map(with_finalizer.__contains__, kinds)))):
        return

    # Python empties the modules that are still alive. That releases what their variables hold, without a search.
    modules: list[Any] = list(sys.modules.values())
    modules.append(modules)
    gc.freeze()


def _has_finalizer(kind: type) -> bool:
    """Compiled types, such as SQLite's connection, may close themselves without having a `__del__`."""
    return hasattr(kind, "__del__") or ismethoddescriptor(getattr(kind, "close", None))


def _has_last_work(finalizable: Any) -> bool:
    kind = type(finalizable)
    if kind in BUFFERING:
        return _may_hold_output(finalizable)

    module = kind.__module__
    if kind is GeneratorType:  # one that is under way may be inside a `with` or a `try`
        if not finalizable.gi_suspended:
            return False
        module = finalizable.gi_frame.f_globals.get("__name__")

    package = str(module).partition(".")[0]
    if package == "filelock":
        return getattr(finalizable, "is_locked", True)
    return package not in NOTHING_TO_SAVE


def _may_hold_output(file: Any) -> bool:
    """Python flushes its own standard streams."""
    if any(file in (stream, getattr(stream, "buffer", None)) for stream in (sys.__stdout__, sys.__stderr__)):
        return False
    try:
        return not file.closed and file.writable()
    except ValueError:  # it was detached from its file
        return False


# Exit handlers may still open files. Python lets go of them once all have run, so the end of this one comes last.
_last_handler = weakref.ref(atexit.register(lambda: None), lambda _: _exit_without_searching())
