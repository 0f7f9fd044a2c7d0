"""Many jobs on shapes that nothing was tuned to, each beside its peer: python -m tests.benchmarks.survey

A job runs in a forked process with a limit on its CPU time, so this needs Linux. "+" marks a job that was stopped.
"""

import argparse
import multiprocessing
import re
import signal
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

import mvpa_nest as mv
from mvpa_nest.engine.caching import BUDGET
from tests.benchmarks import scripts, survey_jobs
from tests.benchmarks.options import cross
from tests.benchmarks.pymvpa_peer import pymvpa_job
from tests.benchmarks.survey_jobs import SHAPES, Shape

SECONDS_FOR_THREE_RUNS, SECONDS_FOR_MORE = 0.3, 0.03


class Cost(NamedTuple):
    seconds: float
    added_bytes: float = float("nan")
    note: str = ""

    def __str__(self):
        return f"{self.seconds:8.4f}{'+' if self.note == 'stopped' else ' '}"


def _resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _measure(work, limit, pipe):
    signal.setitimer(signal.ITIMER_PROF, limit)  # ends the process, even inside compiled code
    Path("/proc/self/clear_refs").write_text("5")
    before, times, note = _resident("VmRSS"), [], ""
    while not note and sum(times) < (SECONDS_FOR_THREE_RUNS if len(times) < 3 else SECONDS_FOR_MORE):
        started = time.thread_time()  # under a timer, the process clock only moves in ticks
        try:
            work()
        except (mv.LearnerError, ValueError) as error:
            note = " ".join(str(error).split())[:70]
        times.append(time.thread_time() - started)
    pipe.send(Cost(min(times), _resident("VmHWM") - before, note))


def cost_of(work, limit):
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_measure, args=(work, limit, sender))
    child.start()
    child.join()
    stopped = child.exitcode == -signal.SIGPROF
    return receiver.recv() if receiver.poll() else Cost(limit, note="stopped" if stopped else "crashed")


def warm_up(make_job, shape):
    """Compile, and load what is compiled, before forking."""
    for small in (shape._replace(rows=48, width=width, classes=3, chunks=4) for width in (6, 120)):
        for work in make_job(small.dataset()):
            try:
                work and work()
            except (mv.LearnerError, ValueError):
                continue


def share_of_allowance(cost, ds):
    """Of three times the samples, which count once themselves, plus the cache budget."""
    return (ds.samples.nbytes + cost.added_bytes) / (3 * ds.samples.nbytes + BUDGET)


def compare(pattern, limit):
    print(f"{'':58}{'ours, s':>9} {'peer, s':>9} {'speed-up':>8} {'MiB':>6}")
    speedups, memories, warm = {}, {}, set()
    for shape_name, shape in SHAPES.items():
        named = {f"{shape_name}: {name}": job for name, job in survey_jobs.jobs(shape_name).items()}
        wanted = {name: job for name, job in named.items() if re.search(pattern, name)}
        ds = shape.dataset() if wanted else None
        for name, make_job in wanted.items():
            if (kind := (name.split(": ", 1)[1], shape.dtype == "float64")) not in warm:
                warm.add(kind)
                warm_up(make_job, shape)
            work, peer_work = make_job(ds)
            ours = cost_of(work, limit)
            # A peer that has taken twice as long has lost.
            peer = peer_work and not ours.note and cost_of(peer_work, min(max(2 * ours.seconds, 0.2), 1.5 * limit))
            memories[name] = share_of_allowance(ours, ds)
            if peer and peer.note in ("", "stopped"):
                speedups[name] = peer.seconds / ours.seconds
            speedup = f"{speedups[name]:.2f}" if name in speedups else ""
            print(f"{name[:57]:58}{ours} {peer or ''!s:9} {speedup:>8} {ours.added_bytes / 2**20:6.0f}", end=" ")
            print(ours.note, flush=True)
    show_worst("Least speed-up over the peer", sorted(speedups.items(), key=lambda pair: pair[1]))
    known = [pair for pair in memories.items() if pair[1] > 0]
    show_worst("Largest share of the memory allowance", sorted(known, key=lambda pair: -pair[1]))


def compare_with_pymvpa(python):
    """Every member of both warehouses, on shapes that PyMVPA finishes."""
    speedups, unreached = {}, {clf.descr for clf in (*mv.clfswh[:], *mv.regrswh[:])} - set(survey_jobs.learner_names())
    for shape_name, shape in survey_jobs.PYMVPA_SHAPES.items():
        theirs = pymvpa_job(python, scripts.seconds_of_each, shape.dataset())()[1]
        ours = scripts.seconds_of_each(mv, shape.dataset())
        speedups |= {f"{shape_name}: {name}": theirs[name] / ours[name] for name in ours if name in theirs}
        unreached -= set(ours) & set(theirs)
    print("Members that neither this nor a fit job compares:", ", ".join(sorted(unreached)) or "none")
    show_worst(f"Least of {len(speedups)} speed-ups over PyMVPA", sorted(speedups.items(), key=lambda pair: pair[1]))


def show_worst(title, ranked):
    print(f"\n{title}", *(f"{value:8.2f}  {name}" for name, value in ranked[:12]), sep="\n")


def grow(pattern, limit):
    print(
        f"\n{'Ten times the':40}{'before, s':>9} {'after, s':>9} {'factor':>7} {'MiB':>6} {'MiB':>6} {'allowance':>9}"
    )
    for name, (job, shape, count, what) in survey_jobs.GROWTH.items():
        if re.search(pattern, f"growth: {name}"):
            warm_up(lambda ds, job=job: [partial(job, ds, 2)], shape)
            larger = shape._replace(**{what: 10 * getattr(shape, what)}) if what in Shape._fields else shape
            small = cost_of(partial(job, shape.dataset(), count), limit)
            large = cost_of(partial(job, ds := larger.dataset(), count if larger != shape else 10 * count), 10 * limit)
            sizes = f"{small.added_bytes / 2**20:6.0f} {large.added_bytes / 2**20:6.0f}"
            print(f"{name:40}{small} {large} {large.seconds / small.seconds:7.1f} {sizes}", end="")
            print(f" {share_of_allowance(large, ds):9.2f} {large.note}", flush=True)


def run_large(pattern):
    print(f"\n{'':58}{'CPU, s':>9} {'MiB':>6} {'allowance':>9}")
    for name, (job, shape) in survey_jobs.LARGE.items():
        if re.search(pattern, name):
            warm_up(lambda ds, job=job: [partial(job, ds)], shape)
            cost = cost_of(partial(job, ds := shape.dataset()), 3600)
            print(f"{name:58}{cost} {cost.added_bytes / 2**20:6.0f} {share_of_allowance(cost, ds):9.2f}", end=" ")
            print(cost.note, flush=True)


def cost_options(pattern, size):
    print(f"\nOptions beside the plain job, {size}")
    show_worst("Largest cost of an option", sorted(cross(pattern, size).items(), key=lambda pair: -pair[1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the jobs' names")
    parser.add_argument("--limit", type=float, default=2, help="seconds of CPU time for a job")
    parser.add_argument("--large", action="store_true", help="run the jobs that take minutes and gigabytes instead")
    parser.add_argument("--pymvpa", metavar="PYTHON", help="compare with PyMVPA in this interpreter instead")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for dtype in ("float32", "float64"):  # large enough for the folds to share their chunks' sums
            survey_jobs.search(Shape(900, 300, 3, 5, dtype).dataset())
        if options.large:
            run_large(options.pattern)
            cost_options(options.pattern, "wide")
            cost_options(options.pattern, "tall")
        elif options.pymvpa:
            compare_with_pymvpa(options.pymvpa)
        else:
            compare(options.pattern, options.limit)
            grow(options.pattern, options.limit)
            cost_options(options.pattern, "small")


if __name__ == "__main__":
    main()
