"""The survey's jobs around the learners: mappers, files, figures, commands, folds, groups and alignment.

A job takes a dataset, and returns our work and the peer's, which is None if there is no peer.
"""

import tempfile
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import h5py
import nibabel as nib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from nilearn import masking, plotting, signal
from nilearn.glm.first_level import make_first_level_design_matrix, run_glm
from nilearn.maskers import NiftiMasker
from nilearn.mass_univariate import permuted_ols
from scipy import linalg, stats
from scipy.spatial.distance import pdist
from sklearn import decomposition, feature_selection, model_selection, preprocessing

import mvpa_nest as mv
from mvpa_nest.cli.main import main

SCRATCH = tempfile.TemporaryDirectory()
MOST_CELLS = 500_000  # of a text file


def file(name):
    return Path(SCRATCH.name, name)


def mapping(mapper, ds):
    return lambda: mapper.clone().set_params(auto_train=True)(ds)


def as_volumes(ds):
    """A series, and a mask whose voxels are the features."""
    side = int(np.cbrt(2 * ds.nfeatures)) + 1
    distances = np.linalg.norm(np.indices((side,) * 3) - side / 2, axis=0)
    inside = distances.ravel().argsort().argsort().reshape(distances.shape) < ds.nfeatures
    volumes = np.zeros((*inside.shape, len(ds)), ds.samples.dtype, order="F")
    volumes[inside] = ds.samples.T
    return nib.Nifti1Image(volumes, np.eye(4)), nib.Nifti1Image(np.uint8(inside), np.eye(4))


def in_brain(ds):
    series, mask = as_volumes(ds)
    return mv.fmri_dataset(series, ds.targets, ds.chunks, mask, tr=2), mask


# Mappers


def zscore(ds):
    def peer():
        scaled = np.empty(ds.shape, np.float64 if ds.samples.dtype.kind == "i" else ds.samples.dtype)
        for chunk in np.unique(ds.chunks):
            scaled[ds.chunks == chunk] = preprocessing.StandardScaler().fit_transform(ds.samples[ds.chunks == chunk])

    return lambda: mv.zscore(ds.copy(deep=False)), peer


def detrend(ds, **confounds):
    mapper = mv.PolyDetrendMapper(chunks_attr="chunks", opt_regs=list(confounds))
    peer = partial(signal.clean, ds.samples, runs=ds.chunks, standardize=None, filter=False, **confounds)
    return mapping(mapper, mv.Dataset(ds.samples, sa={"chunks": ds.chunks, **confounds})), peer


def motion(ds):
    return np.random.default_rng(0).standard_normal((len(ds), 6))


def detrend_with_motion(ds):
    return detrend(ds, confounds=motion(ds))


def confounds(ds):
    ds = mv.Dataset(ds.samples, sa={"motion": motion(ds)})
    peer = partial(signal.clean, ds.samples, confounds=ds.sa.motion, detrend=False, standardize=None, filter=False)
    return mapping(mv.ConfoundMapper("motion"), ds), peer


def average(ds):
    mapper = mv.mean_group_sample(["targets", "chunks"])
    return mapping(mapper, ds), lambda: pd.DataFrame(ds.samples, copy=False).groupby([ds.targets, ds.chunks]).mean()


def average_features(ds):
    ds = mv.Dataset(ds.samples, fa={"parcel": np.arange(ds.nfeatures) % (ds.nfeatures // 5 + 1) % 400})
    mapper = mv.mean_group_feature(["parcel"])
    return mapping(mapper, ds), lambda: pd.DataFrame(ds.samples.T, copy=False).groupby(ds.fa.parcel).mean()


def norm_samples(ds):
    return mapping(mv.FxMapper("features", mv.l2_normed), ds), partial(preprocessing.normalize, ds.samples)


def svd(ds):
    return mapping(mv.SVDMapper(), ds), partial(decomposition.PCA().fit_transform, ds.samples.astype(float))


def drop_invariant(ds):
    peer = partial(feature_selection.VarianceThreshold().fit_transform, ds.samples)
    return partial(mv.remove_invariant_features, ds), peer


def anova(ds):
    return partial(mv.OneWayAnova(), ds), partial(feature_selection.f_classif, ds.samples, ds.targets)


def events_of(ds):
    onsets = range(0, len(ds) - 6, 4)
    return [{"onset": 2.0 * onset, "duration": 6.0, "targets": ds.targets[onset // 4]} for onset in onsets]


def timed(ds):
    return mv.Dataset(ds.samples, sa={"seconds": 2.0 * np.arange(len(ds))})


def boxcars(ds):
    return partial(mv.extract_boxcar_event_samples, timed(ds), events_of(ds), "seconds"), None


def event_labels(ds):
    return partial(mv.events2sample_attr, events_of(ds), timed(ds).sa.seconds, condition_attr="targets"), None


def hrf(ds):
    ds = ds[:1000]
    events = pd.DataFrame(events_of(ds)).rename(columns={"targets": "trial_type"})

    def peer():
        return run_glm(ds.samples, make_first_level_design_matrix(timed(ds).sa.seconds, events).to_numpy())

    return partial(mv.fit_event_hrf_model, timed(ds), events_of(ds), "seconds"), peer


# Files


def load_nifti(ds, name="bold.nii"):
    series, mask = as_volumes(ds)
    series.to_filename(file(name))
    return partial(mv.fmri_dataset, file(name), mask=mask), partial(masking.apply_mask, file(name), mask)


def load_gzipped(ds):
    return load_nifti(ds, "bold.nii.gz")


def to_nifti(ds):
    ds, mask = in_brain(ds)
    return partial(mv.map2nifti, ds), partial(masking.unmask, ds.samples.astype("f4"), mask)


def load_bids(ds):
    runs = [ds[rows] for rows in np.array_split(np.arange(len(ds)), 3)]
    (func := file("bids/sub-01/func")).mkdir(parents=True, exist_ok=True)
    for number, run in enumerate(runs):
        series, mask = as_volumes(run)
        series.to_filename(func / f"sub-01_task-a_run-{number}_bold.nii")
        events = pd.DataFrame(events_of(run)).rename(columns={"targets": "trial_type"})
        events.to_csv(func / f"sub-01_task-a_run-{number}_events.tsv", sep="\t", index=False)
    masker = NiftiMasker(mask, detrend=True, standardize="zscore_sample", reports=False)
    return (
        partial(mv.bids_dataset, file("bids"), mask=mask, tr=2, lag=0),
        lambda: [masker.fit_transform(path) for path in func.glob("*.nii")],
    )


def load_gifti(ds):
    mv.map2gifti(ds[:500], file("bold.func.gii"))
    return partial(mv.gifti_dataset, file("bold.func.gii")), lambda: np.array(
        nib.load(file("bold.func.gii")).agg_data()
    )


def load_cifti(ds):
    axes = (
        nib.cifti2.SeriesAxis(0, 2, len(ds)),
        nib.cifti2.BrainModelAxis.from_mask(np.ones(ds.nfeatures), "CortexLeft"),
    )
    nib.Cifti2Image(ds.samples, axes).to_filename(path := file("bold.dtseries.nii"))
    return partial(mv.cifti_dataset, path), lambda: (
        np.array((image := nib.load(path)).dataobj),
        image.header.get_axis(1),
    )


def as_frame(ds):
    frame = pd.DataFrame(ds.samples[:, : MOST_CELLS // len(ds)]).round(4).add_prefix("x")
    return frame.assign(label=[f"class {target}" for target in ds.targets], site=ds.chunks)


def load_table(ds):
    as_frame(ds).to_csv(file("table.csv"), index=False)
    return partial(mv.table_dataset, file("table.csv"), "label", "site"), partial(pd.read_csv, file("table.csv"))


def from_frame(ds):
    return partial(mv.table_dataset, as_frame(ds), "label", "site"), None


def load_attributes(ds):
    file("labels.txt").write_text("".join(map("class{} {}\n".format, ds.targets, ds.chunks)))
    return partial(mv.SampleAttributes, file("labels.txt")), partial(pd.read_csv, file("labels.txt"), sep=" ")


def load_events(ds):
    pd.DataFrame(events_of(ds)).to_csv(file("events.tsv"), sep="\t", index=False)
    return partial(mv.load_events, file("events.tsv")), lambda: pd.read_table(file("events.tsv")).to_dict("records")


def save_and_load(ds):
    def peer():
        with h5py.File(file("peer.h5"), "w") as opened:
            opened.update(samples=ds.samples, targets=ds.targets, chunks=ds.chunks)
        with h5py.File(file("peer.h5")) as opened:
            return [stored[...] for stored in opened.values()]

    return lambda: (mv.h5save(file("ds.h5"), ds), mv.h5load(file("ds.h5"))), peer


# Results and commands


def result_of(ds):
    return mv.nested_cv(in_brain(ds)[0], [mv.RidgeClf(), mv.GNB()], None, mv.HalfPartitioner(), n_jobs=1)


def save_result(ds):
    result = result_of(ds)
    return lambda: (result.save(file("result.h5")), mv.h5load(file("result.h5"))), None


def report(ds):
    return partial(result_of(ds).report, file("report.html")), None


def plot_map(ds):
    ds, mask = in_brain(ds[:1])

    def ours():
        mv.plot_map(ds, ax=Figure().add_subplot()).figure.savefig(file("map.png"))

    def peer():
        options = {"display_mode": "z", "cut_coords": 6, "output_file": file("map.png")}
        plotting.plot_stat_map(masking.unmask(ds.samples[0], mask), mask, **options)

    return ours, peer


def command(*words):
    with redirect_stdout(None), redirect_stderr(None):
        main(list(map(str, words)), standalone_mode=False)


def describe(ds):
    mv.h5save(file("ds.h5"), ds)
    return partial(command, "describe", file("ds.h5")), None


def decode_and_predict(ds):
    mv.h5save(file("ds.h5"), ds)
    out = ("--overwrite", "--out")
    decode = ("decode", file("ds.h5"), "--candidates", "gnb", "--jobs", 1, *out, file("out"))
    return lambda: (command(*decode), command("predict", file("out"), file("ds.h5"), *out, file("new.tsv"))), None


def searchlight_and_report(ds):
    mv.h5save(file("ds.h5"), in_brain(ds[:, :300])[0])
    out = ("--overwrite", "--out")
    search = ("searchlight", file("ds.h5"), "--folds", 3, "--jobs", 1, *out, file("maps"))
    return lambda: (command(*search), command("report", file("maps"), *out, file("maps.html"))), None


# Folds, groups and alignment


def partition(ds):
    splits = partial(model_selection.LeaveOneGroupOut().split, ds.samples, ds.targets, ds.chunks)
    return lambda: list(mv.NFoldPartitioner().split(ds.samples, ds.targets, ds.chunks)), lambda: list(splits())


def stratify(ds):
    ours, peer = mv.KFoldPartitioner(5, True, True), model_selection.StratifiedKFold(5, shuffle=True)
    return lambda: list(ours.split(ds.samples, ds.targets)), lambda: list(peer.split(ds.samples, ds.targets))


def t_test(ds):
    return partial(mv.ttest_1samp, ds.samples, 0), partial(stats.ttest_1samp, ds.samples, 0)


def flip_signs(ds, correction="max"):
    maps, options = in_brain(ds[:20])[0], {"model_intercept": False, "two_sided_test": False, "n_perm": 200}
    ours = partial(mv.sign_flip_test, maps, 0, "greater", correction, 200, n_jobs=1)
    return ours, partial(permuted_ols, np.ones((20, 1)), maps.samples, **options) if correction == "max" else None


def flip_with_tfce(ds):
    return flip_signs(ds, "tfce")


def null_groups(ds):
    null = in_brain(ds[:100])[0]
    null.sa["chunks"] = np.arange(len(null)) % 8

    def work():
        clusters = mv.GroupClusterThreshold(1000, 0.01, n_proc=1, alternative="greater")
        clusters.train(null)
        return clusters(null[:8]), mv.prevalence_test(null[:8], null, "greater", 1000, n_jobs=1)

    return work, None


def procrustes(ds):
    source = ds.samples[:, :600].astype(float)
    work = mapping(mv.ProcrusteanMapper(), mv.Dataset(source, sa={"targets": source[::-1]}))
    return work, lambda: source @ linalg.orthogonal_procrustes(source, source[::-1])[0]


def hyperalign(ds):
    subjects = [mv.Dataset(np.roll(ds.samples[:, :600], shift, axis=1)) for shift in range(4)]
    return partial(mv.Hyperalignment(nproc=1), subjects), None


def dissimilarities(ds):
    return partial(mv.PDist(), ds[:1000]), partial(pdist, ds.samples[:1000], "correlation")


# fmt: off
JOBS = (
    zscore, detrend, detrend_with_motion, confounds, average, average_features, norm_samples, svd, drop_invariant,
    anova, boxcars, event_labels, hrf, load_nifti, load_gzipped, to_nifti, load_bids, load_gifti, load_cifti,
    load_table, from_frame, load_attributes, load_events, save_and_load, save_result, report, plot_map, describe,
    decode_and_predict, partition, stratify, t_test, flip_signs, flip_with_tfce, null_groups, procrustes, hyperalign,
    dissimilarities, searchlight_and_report,
)
# fmt: on
