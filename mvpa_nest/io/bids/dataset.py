"""`bids_dataset`."""

import math
from collections.abc import Mapping
from typing import Any

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.io.bids.account import (
    describe_glm,
    describe_omitted,
    describe_registration,
    describe_remarks,
    describe_runs,
    describe_shift,
    describe_volumes,
)
from mvpa_nest.io.bids.assembly import joined, require_events
from mvpa_nest.io.bids.betas import HRF_MODELS, METHODS, NOISE_MODELS, Glm, run_betas
from mvpa_nest.io.bids.blocks import block_means, cleaned, find_blocking, labelled_volumes
from mvpa_nest.io.bids.confounds import AROMA, needs_aroma, nilearn_options
from mvpa_nest.io.bids.events import add_events
from mvpa_nest.io.bids.layout import find_runs, find_study, omitted_runs
from mvpa_nest.io.bids.onset_fit import fit_by_shift, pooled_fit
from mvpa_nest.io.bids.places import Masking, find_places
from mvpa_nest.io.bids.run import Run, Samples, open_run
from mvpa_nest.io.repetition_time import require_plausible_tr
from mvpa_nest.io.series import files_behind
from mvpa_nest.numerics.collector import collector_paused
from mvpa_nest.utils.errors import require_among
from mvpa_nest.utils.values import as_list

DEFAULT_LAG = 5.0
LONGEST_LAG = 30.0
LONGEST_SHIFT = 120.0


@collector_paused()
def bids_dataset(
    root: Any,
    subject: Any = None,
    task: Any = None,
    mask: Any = None,
    samples: str = "blocks",
    *,
    session: Any = None,
    run: Any = None,
    space: str | None = None,
    entities: Mapping[str, Any] | None = None,
    derivatives: Any = None,
    targets: str | None = None,
    conditions: Any = None,
    split_by: Any = (),
    confounds: Any = None,
    lag: float | None = None,
    onset_shift: float = 0.0,
    detrend: bool = True,
    zscore: bool = True,
    rest: str | None = None,
    betas: str = "run",
    hrf_model: str = "glover",
    noise_model: str = "ols",
    high_pass: float | str | None = "auto",
    center: bool | None = None,
    signal_scaling: bool = True,
    tr: float | None = None,
    add_fa: Mapping[str, Any] | None = None,
    mask_threshold: float | None = None,
    mask_labels: Any = None,
    resample: bool = False,
) -> Dataset:
    """Load one subject of a BIDS study as labelled samples, with a chunk for each run.

    `a.preprocessing` lists what was done, in sentences, and `a.sources` the files that were read.
    `a.onset_fit` lets `audit` check the onsets, and for betas `a.glm` holds the settings that the design led to.

    Parameters
    ----------
    root : path
        A raw study or fMRIPrep's output.
    subject, task : str, optional
        Needed if there are several. Tasks without events do not count, and `task` may be a list.
    mask : path, image or array, optional
        By default the voxels in all of fMRIPrep's brain masks, or else all. For GIFTI, a list or a pattern gives a
        file for each hemisphere.
    samples : {"blocks", "volumes", "betas"}, default="blocks"
        The mean of each block of events, its single volumes, or estimates from a general linear model. In a rapid
        design each trial is a block. If the classes' blocks differ in length, means are of equally long pieces.
    session, run : label or list of labels, optional
        By default, all.
    space : str, optional
        Needed if fMRIPrep wrote volumes in several. "none" names files without one. "fsaverage5" or "fsLR" reads
        surface data: CIFTI if there is any, and else GIFTI with the hemispheres joined.
    entities : dict, optional
        Further parts of the file names to choose by, such as `{"res": 2}` or `{"echo": 1}`.
    derivatives : path or False, optional
        The folder of preprocessed images, or False for the raw ones. By default fMRIPrep's, if the study holds it.
    targets : str, optional
        The events' column with the labels. By default `trial_type`.
    conditions : list of str, optional
        The labels to keep. By default, all.
    split_by : str or list of str, optional
        Columns of the events, such as "phase". Events that differ in one never share a block or a beta.
    confounds : str, list of str or dict, optional
        One of nilearn's strategies ("simple", "scrubbing", "compcor"), families such as `["motion", "wm_csf"]`,
        columns of fMRIPrep's table, or the arguments of nilearn's `load_confounds`. "ica_aroma" reads the images that
        ICA-AROMA has denoised. Volumes before the steady state are left out in any case.
    lag : float, default=5.0
        For volumes and blocks: the seconds by which the response follows the events.
    onset_shift : float, default=0.0
        Seconds to add to every onset, as when the first volumes were cut from the runs but not from the events' clock.
    detrend : bool, default=True
        For volumes and blocks: remove each run's linear trend.
    zscore : bool, default=True
        Scale each run. Centred betas are divided by their standard errors, and others by the residuals' deviation.
    rest : str, optional
        For volumes: keep those outside all events, with this label.
    betas : {"run", "lsa", "lss"}, default="run"
        A beta for each condition and run; or for each trial, from one model (least-squares all) or from a model each
        (least-squares separate).
    hrf_model, noise_model, signal_scaling
        For betas, as in nilearn's `FirstLevelModel`. The noise is "ols" or "ar1". `signal_scaling` shows only with
        `zscore=False`. `noise_model="ar1", high_pass=0.01, zscore=False` gives the betas of nilearn's defaults.
    high_pass : float, "auto" or None, default="auto"
        For betas: drifts up to this frequency in Hz are modelled. "auto" takes a period of twice the longest time for
        which a typical condition is absent from a run, and at least 100 s.
    center : bool, optional
        For betas: subtract each run's mean beta. By default this goes with `zscore`, if every run has at least two
        conditions and more than half of all.
    tr, add_fa, mask_threshold, mask_labels, resample
        As in `fmri_dataset`.
    """
    glm = Glm(betas, hrf_model, noise_model, high_pass, signal_scaling, zscore, center)
    _check(samples, glm, lag, onset_shift, rest)
    require_plausible_tr(tr)
    delay = DEFAULT_LAG if lag is None else lag
    study = find_study(root, derivatives)
    wanted = {"ses": session, "task": task, "run": run, "space": space, **(entities or {})}
    if needs_aroma(nilearn_options(confounds)):
        wanted.setdefault("desc", AROMA)
    labels = None if conditions is None else [str(label) for label in as_list(conditions)]
    files = find_runs(study, subject, {key: value for key, value in wanted.items() if value is not None})

    # All but the voxels is read first, so that a fault in the last run shows at once.
    runs = [open_run(study, own, confounds, tr) for own in files]
    add_events(study, runs, targets, labels, as_list(split_by))
    require_events(runs, labels)
    for one in runs:
        one.shift_onsets(onset_shift)
    blocking = find_blocking(runs, delay)
    glm = glm.fitted_to(runs) if samples == "betas" else glm
    onset_fits = []

    places = find_places(study, files, Masking(mask, mask_threshold, mask_labels, resample, add_fa or {}))

    def samples_of(one: Run) -> Samples:
        series = places.series(one.files)
        onset_fits.append(fit_by_shift(one, series, 0 if samples == "betas" else delay - DEFAULT_LAG))
        if samples == "betas":
            return run_betas(one, series, glm)
        series = cleaned(one, series, detrend, zscore)
        if samples == "blocks":
            return block_means(one, series, blocking)
        return labelled_volumes(one, series, blocking, rest)

    ds = joined(runs, [samples_of(one) for one in runs])
    ds = places.placed(ds)
    averaged = samples == "blocks"
    if samples == "betas":
        steps = describe_glm(glm, any(event.variant for one in runs for event in one.events))
    else:
        steps = describe_volumes(averaged, detrend, zscore, blocking)
    features = f"{ds.nfeatures} {ds.feature_space.plural}"
    reading = describe_runs(runs, places.which, features, confounds) + describe_registration(study, runs)
    reading += describe_omitted(omitted_runs(study, [one.bold for one in runs], wanted))
    ds.a["preprocessing"] = reading + describe_shift(onset_shift) + steps + describe_remarks(runs)
    ds.a.update(pooled_fit(onset_fits, onset_shift))
    ds.a.update({"glm": glm.settings} if samples == "betas" else {})
    ds.a.update({"targets_column": targets} if targets else {})
    ds.a["subject"] = ds.sa.subject[0]
    ds.declare(row="volume" if samples == "volumes" else "estimate", subject="subject")
    read = [path for one in runs for path in (*one.files, one.events_file, *one.sidecars, *one.confounds.files)]
    ds.a["sources"] = files_behind([*read, *places.sources])
    return ds


def _check(samples: str, glm: Glm, lag: float | None, onset_shift: float, rest: str | None) -> None:
    require_among("samples", samples, ("blocks", "volumes", "betas"))
    require_among("betas", glm.method, METHODS)
    require_among("hrf_model", glm.hrf_model, HRF_MODELS)
    require_among("noise_model", glm.noise_model, NOISE_MODELS)
    if lag is not None and not math.fabs(lag) <= LONGEST_LAG:
        raise ValueError(f"lag is in seconds, up to {LONGEST_LAG:g}, but got {lag}.")
    if not math.fabs(onset_shift) <= LONGEST_SHIFT:
        raise ValueError(f"onset_shift is in seconds, up to {LONGEST_SHIFT:g}, but got {onset_shift}.")
    if glm.high_pass not in (None, "auto") and (isinstance(glm.high_pass, str) or not 0 <= glm.high_pass < 1):
        raise ValueError(f"high_pass is in Hz, such as 1 / 128 for a period of 128 s, but got {glm.high_pass!r}.")
    if lag and samples == "betas":
        raise ValueError(
            "Betas take no lag, because the haemodynamic response is part of their model. "
            "To move the events, use onset_shift=."
        )
    if glm.method != "run" and samples != "betas":
        raise ValueError(f"betas={glm.method!r} needs samples='betas', but samples is {samples!r}.")
    if rest is not None and samples != "volumes":
        raise ValueError(f"rest={rest!r} needs samples='volumes', but samples is {samples!r}.")
