"""Running independent jobs on several cores or machines. Results never depend on how many."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from functools import partial
from typing import Any, Literal, TypeVar

import joblib
import sklearn
from joblib.parallel import LokyBackend, MultiprocessingBackend, SequentialBackend, ThreadingBackend, get_active_backend

from mvpa_nest.parallel.checkpoint import Checkpoint
from mvpa_nest.parallel.progress import progress
from mvpa_nest.parallel.threads import count_workers, in_threads, one_blas_thread
from mvpa_nest.utils.process import guards_are_on
from mvpa_nest.utils.streams import root_seed, seed

Job = TypeVar("Job")
Result = TypeVar("Result")

# Where jobs run. "threads" and "processes" give way to a joblib backend that the user has configured, such as Dask.
Place = Literal["threads", "processes", "this process"]

# Starting threads costs about a millisecond, and they slow each other down on jobs that are mostly Python.
SECONDS_WORTH_THREADS = 0.02
SECONDS_WORTH_A_JOB = 0.002
# A new process has to import everything.
SECONDS_WORTH_PROCESSES = 6
TRIES_AFTER_LOST_DATA = 3
LOCAL_BACKENDS = {
    LokyBackend: "loky",
    MultiprocessingBackend: "multiprocessing",
    SequentialBackend: "sequential",
    ThreadingBackend: "threading",
}

_thread = threading.local()


def run_jobs(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    n_jobs: int | None,
    title: str,
    heavy: bool = False,
    *,
    place: Place = "threads",
    checkpoint: Checkpoint | None = None,
) -> list[Result]:
    """Return `[work(job) for job in jobs]`. Unless they are known to be `heavy`, workers start once time shows it.

    `work` holds the data, and travels to each worker once.
    """
    return list(job_results(work, jobs, n_jobs, title, heavy, place=place, checkpoint=checkpoint))


def job_results(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    n_jobs: int | None,
    title: str,
    heavy: bool = False,
    *,
    place: Place = "threads",
    checkpoint: Checkpoint | None = None,
) -> Iterator[Result]:
    """`run_jobs`, yielding the results in order as they come."""
    is_saved = [checkpoint is not None and job in checkpoint for job in jobs]
    missing = [job for job, saved in zip(jobs, is_saved, strict=True) if not saved]
    computing = closing(_results(work, missing, n_jobs, heavy, place))
    shown = 0 if getattr(_thread, "is_worker", False) else len(missing)  # a worker's steps are part of its caller's
    with one_blas_thread(), progress(title, shown) as advance, computing as results:
        for job, saved in zip(jobs, is_saved, strict=True):
            result: Any = checkpoint.load(job) if saved and checkpoint else None
            if result is None:
                result = work(job) if saved else next(results)
                if checkpoint:
                    checkpoint.save(job, result)
                advance(not saved)
            yield result
        next(results, None)  # lets joblib finish in good order


def _results(work: Callable[[Job], Any], jobs: Sequence[Job], n_jobs: int | None, heavy: bool, place: Place) -> Any:
    if getattr(_thread, "is_worker", False) or n_jobs == 1:
        yield from map(work, jobs)
        return
    is_configured = place != "this process" and not getattr(get_active_backend(prefer="threads")[0], "uses_threads", 0)
    done, started = 0, time.perf_counter()
    while done < len(jobs) and not is_configured:
        spent, left = time.perf_counter() - started, len(jobs) - done
        is_slow = spent > max(SECONDS_WORTH_THREADS, SECONDS_WORTH_A_JOB * done)
        if place == "processes":
            is_slow = is_slow and done > 0 and spent / done * left > SECONDS_WORTH_PROCESSES
        if left > 1 and (heavy or is_slow) and count_workers(n_jobs) > 1:
            break
        yield work(jobs[done])
        done += 1
    if done < len(jobs) and not is_configured and place != "processes":
        work_in_thread = partial(_as_thread, _joblib_settings(), _Parcel(work))
        yield from in_threads(work_in_thread, jobs[done:], count_workers(n_jobs))
        return
    for tries_left in reversed(range(TRIES_AFTER_LOST_DATA * (done < len(jobs)))):
        parallel, parcel = _pool(n_jobs), _Parcel(work)
        try:
            for result in parallel(joblib.delayed(_as_worker)(parcel, job) for job in jobs[done:]):
                done += 1
                yield result
            return
        except CancelledError:  # a Dask worker died with the only copy of the parcel
            if not tries_left:
                raise


def _pool(n_jobs: int | None) -> joblib.Parallel:
    """Processes, or the backend that the user has configured."""
    backend, _ = get_active_backend(prefer=None)
    if type(backend) in LOCAL_BACKENDS:  # a cluster has cores of its own
        n_jobs = count_workers(n_jobs)
    if isinstance(backend, MultiprocessingBackend):  # it can neither send lambdas nor hand over results as they come
        return joblib.Parallel(n_jobs, backend="loky", return_as="generator", batch_size=1)
    return_as = "generator" if backend.supports_return_generator else "list"
    return joblib.Parallel(n_jobs, return_as=return_as, batch_size=1, prefer=None)


def _joblib_settings() -> dict[str, Any]:
    """Those of this thread, for estimators that use joblib themselves. As in joblib's own workers, without `n_jobs`."""
    with joblib.parallel_config() as configured:
        settings = {name: value for name, value in configured.items() if name not in ("backend", "n_jobs")}
        if name := LOCAL_BACKENDS.get(type(configured["backend"])):  # threads cannot share the object
            settings["backend"] = name
    return settings


def _as_thread(joblib_settings: dict[str, Any], parcel: "_Parcel", job: Any) -> Any:
    with joblib.parallel_config(**joblib_settings):
        return _as_worker(parcel, job)


class _Parcel:
    """The work, with the settings that a worker would not inherit."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.work, self.seed, self.guarded = work, root_seed(), guards_are_on.get()
        self.sklearn_settings = sklearn.get_config()

    def __sizeof__(self) -> int:
        return 2**20  # joblib sends Dask a large argument once, and a small one with every task


def _as_worker(parcel: _Parcel, job: Any) -> Any:
    if root_seed() != parcel.seed:
        seed(parcel.seed)
    _thread.is_worker, token = True, guards_are_on.set(parcel.guarded)
    try:
        with one_blas_thread(), sklearn.config_context(**parcel.sklearn_settings):
            return parcel.work(job)
    finally:
        _thread.is_worker = False
        guards_are_on.reset(token)
