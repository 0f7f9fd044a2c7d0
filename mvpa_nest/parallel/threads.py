"""Threads of our own, and those of BLAS."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from multiprocessing.pool import ThreadPool
from typing import Any, ClassVar, TypeVar

from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

# Where SLURM, Grid Engine, Torque, PBS Pro and LSF say how many cores a job was given. Not every site enforces it.
ALLOCATIONS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS", "PBS_NUM_PPN", "NCPUS", "LSB_DJOB_NUMPROC")


def count_workers(n_jobs: int | None) -> int:
    """As in joblib, None is what `parallel_config` has set and -1 is all cores, but only those that this job has."""
    if n_jobs is None:
        n_jobs = get_active_backend(prefer=None, require=None)[1] or 1
    backend, _ = get_active_backend(prefer="threads", require="sharedmem")
    if n_jobs >= 0:
        return backend.effective_n_jobs(n_jobs)
    n_cores = _within_allocation(backend.effective_n_jobs(-1))
    return max(n_cores + 1 + n_jobs, 1)


def _within_allocation(n_cores: int) -> int:
    for name in ALLOCATIONS:
        allocated = os.environ.get(name, "")
        if allocated.isdecimal() and int(allocated) > 0:
            return min(n_cores, int(allocated))
    return n_cores


def in_threads(work: Callable[[Job], Result], jobs: Sequence[Job], n_threads: int) -> Iterator[Result]:
    """`map(work, jobs)`. joblib's threads would do, but it polls for their results, which costs 10 ms a call."""
    if min(n_threads, len(jobs)) < 2:
        yield from map(work, jobs)
        return
    with ThreadPool(min(n_threads, len(jobs))) as pool:  # unlike an executor, it lets Ctrl-C end the process at once
        for result, error in pool.imap(partial(_outcome, work), jobs):
            if error is not None:
                raise error
            yield result


def _outcome(work: Callable[[Job], Any], job: Job) -> tuple[Any, BaseException | None]:
    """The pool would wait for ever for a job that ends with `sys.exit` or `KeyboardInterrupt`."""
    try:
        return work(job), None
    except BaseException as error:
        return None, error


class _BlasLimit:
    """The limit holds for the whole process, so the first to enter sets it and the last to leave lifts it."""

    lock = threading.Lock()
    users = 0
    lowered: ClassVar[dict[Any, int]] = {}  # each library's threads beforehand


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently with more threads, and its threads would compete with the workers."""
    with _BlasLimit.lock:
        if _BlasLimit.users == 0:
            _BlasLimit.lowered = {library: n for library in _blas_libraries() if (n := library.num_threads) != 1}
            for library in _BlasLimit.lowered:
                library.set_num_threads(1)
        _BlasLimit.users += 1
    try:
        yield
    finally:
        with _BlasLimit.lock:
            _BlasLimit.users -= 1
            if _BlasLimit.users == 0:
                for library, count in _BlasLimit.lowered.items():
                    library.set_num_threads(count)


def count_blas_threads() -> int:
    return _within_allocation(min((library.num_threads for library in _blas_libraries()), default=1))


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers
