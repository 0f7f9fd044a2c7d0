"""What class weights, large tables, text files and scorers cost, each beside its requirement.

    python -m tests.benchmarks.cliffs_tables [boosting] [csv] [scorers] [selection] [forest]

All times are on one core. `selection` takes two minutes, `forest` and `csv` one, and the others under half a minute.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from csv import QUOTE_NONNUMERIC
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

import mvpa_nest as mv
from mvpa_nest.warehouse.defaults import default_candidates
from tests.benchmarks.survey import cost_of
from tests.benchmarks.timing import timed

OF_CLASSES = ["f1", "f1_macro", "matthews_corrcoef", "neg_log_loss", "average_precision"]
OF_VALUES = ["neg_mean_squared_error", "neg_mean_absolute_error", "neg_root_mean_squared_error", "explained_variance"]


def show(job, figure, most=None, least=None):
    holds = figure <= most if least is None else figure >= least
    bound = f"at most {most}" if least is None else f"at least {least}"
    print(f"{job:74} {figure:7.2f}  {bound:14} {'' if holds else 'MISSED'}", flush=True)


def table(n_rows, n_columns, regression, is_linear=False):
    """Noisy targets that depend on six columns in a nonlinear way, or on a tenth of them linearly. Classes are 7:3."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, n_columns))
    if is_linear:
        signal = x[:, ::10].sum(axis=1) / np.sqrt(n_columns / 10)
    else:
        signal = x[:, 0] * x[:, 1] + np.abs(x[:, 2]) + np.sin(2 * x[:, 3]) + (x[:, 4] > 0.5) + x[:, 5] / 2
    y = signal + rng.normal(size=n_rows) / 2
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y if regression else y > np.quantile(y, 0.7))
    return mv.table_dataset(frame, "y")


def boosting():
    for shape in [(600, 30), (12_000, 400)]:
        ds = table(*shape, regression=False)
        weighted = default_candidates(ds, regression=False)[-1]
        plain = weighted.clone().set_params(n_levels=None, skl_learner__class_weight=None)
        plain.train(ds[:100])  # compiles
        seconds = [timed(partial(learner.train, ds), patience=1)[0] for learner in (weighted, plain)]
        show(f"Boosting on {shape}: time with class weights over time without", seconds[0] / seconds[1], most=1.5)


def selection():
    for regression in (False, True):
        ds = table(20_000, 400, regression)
        seconds, result = timed(partial(mv.nested_cv, ds, n_jobs=1))
        show(f"Default selection on {ds.shape}, {result.metric} {result.error:.3f}: seconds", seconds, most=180)


def forest():
    """The scores on one split, beside those of a forest whose trees see all rows."""
    for regression, is_linear in [(False, False), (False, True), (True, False), (True, True)]:
        ds = table(20_000, 400, regression, is_linear)
        candidates = default_candidates(ds, regression)
        # Those of a regression take a second for each tree.
        whole = candidates[-2].clone().set_params(skl_learner__max_samples=None, descr="Forest on all rows")
        whole.set_params(skl_learner__min_samples_leaf=1 if regression else 2)
        whole.set_params(skl_learner__n_estimators=20 if regression else 50)

        score = metrics.r2_score if regression else metrics.balanced_accuracy_score
        train, test = ds[:12_000], ds[12_000:]
        scores = {}
        for learner in [*candidates[-3:], whole]:
            learner.train(train)
            scores[str(learner)] = round(score(test.targets, learner.predict(test)), 3)
        print(f"{score.__name__}, {'linear' if is_linear else 'nonlinear'}: {scores}", flush=True)


def csv_files():
    """A name, a frame whose targets are `y`, and how it is written."""
    rng = np.random.default_rng(0)

    def labelled(samples):
        return pd.DataFrame(samples).add_prefix("x").assign(y=rng.integers(2, size=len(samples)))

    for shape in [(20_000, 400), (200_000, 10), (200, 20_000)]:
        yield "decimals", labelled(rng.normal(size=shape).round(6)), {}
    yield "integers", labelled(rng.integers(100, size=(20_000, 400))), {}

    frame = labelled(rng.normal(size=(40_000, 50)).round(6))
    yield "continuous targets", frame.assign(y=rng.normal(size=len(frame)).round(6)), {}
    yield "text labels", frame.assign(y=np.where(frame.y, "patient", "control")), {}
    yield "an ID column", frame.assign(id=frame.index.map("sub-{:06}".format)), {}
    yield "numbered rows", frame, {"index": True}
    yield "decimal commas", frame, {"sep": ";", "decimal": ","}
    yield "missing cells", frame.mask(rng.random(frame.shape) < 0.05).assign(y=frame.y), {}
    yield "quoted text", frame.assign(y=np.where(frame.y, "a", "b")), {"quoting": QUOTE_NONNUMERIC}
    yield "Windows' line ends", frame, {"lineterminator": "\r\n"}


def csv():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, frame, style in csv_files():
            frame.to_csv(path, **{"index": False} | style)
            read = partial(mv.table_dataset, path, "y")
            peer = partial(pd.read_csv, path, sep=style.get("sep", ","), decimal=style.get("decimal", "."))

            job = f"Reading {len(frame):,} x {frame.filter(like='x').shape[1]:,}, {name}"
            if frame.shape[1] > len(frame):
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # this process has freed memory to reuse
                    added_bytes = fresh.submit(cost_of, read, 60).result().added_bytes
                show(f"{job}: added memory over the samples'", added_bytes / (8 * frame.size), most=3)
            speed = timed(peer, patience=1.5)[0] / timed(read, patience=1.5)[0]
            show(f"{job}: speed over that of pandas", speed, least=0.7)


def scorers():
    def permute(learner, ds, errorfx):
        mv.permutation_test(learner, ds, mv.NFoldPartitioner(), errorfx, n_permutations=1000, n_jobs=1)

    def search(learner, ds, errorfx):
        mv.sphere_searchlight(mv.CrossValidation(learner, mv.NFoldPartitioner(), errorfx), radius=2, nproc=1)(ds)

    def accuracy(predicted, target):
        return np.mean(predicted == target)

    rng = np.random.default_rng(0)
    samples = rng.normal(size=(216, 2000))
    voxels = {"voxel_indices": np.argwhere(np.ones((20, 10, 10)))}
    studies = [
        (mv.LDA(shrinkage=0.5), np.arange(216) % 2, mv.mean_mismatch_error, [*OF_CLASSES, accuracy]),
        (mv.LDA(shrinkage=0.5), np.arange(216) % 6, mv.mean_mismatch_error, [*OF_CLASSES[1:], accuracy]),
        (mv.RidgeReg(1.0), rng.normal(size=216), mv.rms_error, OF_VALUES),
    ]
    for learner, targets, plain, others in studies:
        ds = mv.Dataset(samples, sa={"targets": targets, "chunks": np.arange(216) // 18}, fa=voxels)
        kind = "regression" if learner.is_regression else f"{len(set(targets))} classes"
        for name, job in [
            ("Permutations", partial(permute, learner, ds[:, :100])),
            ("Searchlight", partial(search, learner, ds)),
        ]:
            job(plain)
            plain_seconds = timed(partial(job, plain), patience=0.3)[0]
            for errorfx in others:
                seconds = timed(partial(job, errorfx), patience=0.3)[0]
                scorer = errorfx if isinstance(errorfx, str) else "a user's function"
                show(f"{name}, {kind}, {scorer}: time over the plain job's", seconds / plain_seconds, most=3)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (boosting, csv, scorers, selection, forest)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
