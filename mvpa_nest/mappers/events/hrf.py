"""A sample for each condition, estimated by a general linear model."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.design.design import summarized
from mvpa_nest.mappers.events.timing import Event, inherit_provenance, rising_times, start_of, stop_of, usable_events
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.glm import Design, fit_designs
from mvpa_nest.utils.errors import listing
from mvpa_nest.utils.values import as_list

# PyMVPA's scripts speak NiPy, from which nilearn's design matrices descend.
NIPY_NAMES = {
    "canonical": "glover",
    "canonical with derivative": "glover + derivative",
    "spm_time": "spm + derivative",
    "spm_time_dispersion": "spm + derivative + dispersion",
    "blank": None,
}
CUTOFF_SECONDS = 128


def fit_event_hrf_model(
    ds: Dataset,
    events: Iterable[Mapping[str, Any]],
    time_attr: str,
    condition_attr: str | Sequence[str] = "targets",
    design_kwargs: Mapping[str, Any] | None = None,
    glmfit_kwargs: Mapping[str, Any] | None = None,
    regr_attrs: Sequence[str] | None = None,
    return_model: bool = False,
) -> Dataset:
    """Fit the haemodynamic response to each condition, and return the betas as samples, in the units of `ds`.

    Parameters
    ----------
    ds : Dataset of shape (n_volumes, n_features)
    events : list of dict
        With `onset` and `duration` in seconds, the condition, and optionally `amplitude`.
    time_attr : str
        The sample attribute with the times in seconds.
    condition_attr : str or list of str, default="targets"
        The events' keys that make a condition. `("targets", "chunks")` gives a beta for each class in each run.
    design_kwargs : dict, optional
        For nilearn's `make_first_level_design_matrix`. NiPy's `hfcut` and its names of models are understood.
    glmfit_kwargs : dict, optional
        `{"model": "ols"}` for white noise. The default is "ar1".
    regr_attrs : list of str, optional
        Sample attributes, such as motion, that join the design.
    return_model : bool, default=False
        Keep the design as `a.model`: a dict with `design`, of shape (n_volumes, n_regressors), and `names`.

    Returns
    -------
    betas : Dataset of shape (n_conditions, n_features)
        In sorted order; a finite impulse response has a row per condition and delay. `sa.regressors` holds each beta's
        regressor, and `a.add_regs` is a dataset with the betas of all other regressors.

    Examples
    --------
    >>> run = Dataset(np.random.randn(40, 5), sa={"time_coords": 2.0 * np.arange(40)})
    >>> events = [{"onset": 4, "duration": 10, "targets": "house"}, {"onset": 40, "duration": 10, "targets": "face"}]
    >>> betas = fit_event_hrf_model(run, events, time_attr="time_coords")
    >>> print(betas.shape, betas.targets)
    (2, 5) ['face' 'house']
    """
    noise = dict(glmfit_kwargs or {"model": "ar1"})
    if noise not in ({"model": "ar1"}, {"model": "ols"}):
        raise ValueError(f"glmfit_kwargs must be {{'model': 'ar1'}} or {{'model': 'ols'}}, but got {noise}.")

    keys = as_list(condition_attr)
    times = rising_times(ds.sa.array(time_attr), f"sa.{time_attr}")
    grouped: dict[tuple[Any, ...], list[Event]] = {}
    for event in usable_events(events, times, keys, stacklevel=3).values():
        grouped.setdefault(tuple(event[key] for key in keys), []).append(event)
    if not grouped:
        raise ValueError("There are no events to model.")
    conditions = sorted(grouped)

    matrix, names = _design_matrix(ds, times, [grouped[key] for key in conditions], design_kwargs, regr_attrs)
    # A condition's columns are named by its number; a finite impulse response has one for each delay.
    condition_of = {column: conditions[_number_in(name)] for column, name in enumerate(names) if _is_response(name)}
    design = Design(matrix, range(len(names)))
    unclear = [condition for column, condition in condition_of.items() if not design.is_estimable[column]]
    if unclear:
        raise ValueError(
            f"The conditions {listing(unclear)} cannot be estimated: their response lies outside the samples, or other "
            "regressors duplicate it. Leave these events out, or merge conditions that always coincide."
        )

    betas, _ = fit_designs(ds.samples, [design], noise["model"] == "ar1")
    betas[names.index("constant")] += ds.samples.mean(axis=0, dtype=np.float64)
    names = [_readable(name, conditions) for name in names]

    def rows(columns: list[int]) -> Dataset:
        sa = {"regressors": matrix[:, columns].T, "regressor_names": [names[column] for column in columns]}
        return Dataset(betas[columns], sa=sa, fa=ds.fa)

    result = rows(list(condition_of))
    for position, key in enumerate(keys):
        result.sa[key] = [condition[position] for condition in condition_of.values()]
    nuisance_columns = [column for column in range(len(names)) if column not in condition_of]
    result.a.update(ds.a, add_regs=rows(nuisance_columns))
    result.a["design"] = summarized(ds.declaration)
    if return_model:
        result.a["model"] = {"design": matrix, "names": names}
    inherit_provenance(result, ds, [_covered(times, grouped[condition]) for condition in condition_of.values()])
    return result


def _is_response(name: str) -> bool:
    return name.startswith("#") and not name.endswith(("_derivative", "_dispersion"))


def _number_in(name: str) -> int:
    """Return the condition's number in a column's name, such as 2 in "#000002_delay_1"."""
    return int(name.split("_")[0].removeprefix("#"))


def _readable(name: str, conditions: list[tuple[Any, ...]]) -> str:
    if not name.startswith("#"):
        return name
    _, underscore, suffix = name.partition("_")
    return "+".join(map(str, conditions[_number_in(name)])) + underscore + suffix


def _covered(times: Array, events: list[Event]) -> Array:
    starts = [max(start_of(times, event["onset"], "prev"), 0) for event in events]
    stops = [stop_of(times, event["onset"] + event["duration"]) for event in events]
    return np.concatenate([np.arange(start, max(start + 1, stop)) for start, stop in zip(starts, stops, strict=True)])


def _design_matrix(
    ds: Dataset, times: Array, conditions: list[list[Event]], design_kwargs: Any, regr_attrs: Sequence[str] | None
) -> tuple[Array, list[str]]:
    import pandas as pd
    from nilearn.glm.first_level import make_first_level_design_matrix

    options = dict(design_kwargs or {})
    options.setdefault("high_pass", 1 / options.pop("hfcut", CUTOFF_SECONDS))
    for key in ("hrf_model", "drift_model"):
        if isinstance(options.get(key), str):
            options[key] = NIPY_NAMES.get(options[key].lower(), options[key])

    extra = pd.DataFrame(options.pop("add_regs", None), columns=options.pop("add_reg_names", None))
    parts = [extra.reset_index(drop=True).rename(columns=str)] if extra.size else []
    for name in as_list(regr_attrs or []):
        columns = pd.DataFrame(ds.sa.array(name))
        if columns.shape[1] > 1:
            parts.append(columns.add_prefix(f"{name}."))
        else:
            parts.append(columns.set_axis([name], axis=1))

    trials = []
    for number, events in enumerate(conditions):
        for event in events:
            amplitude = event.get("amplitude", event.get("modulation", 1.0))
            trials.append((f"#{number:06}", event["onset"], event["duration"], amplitude))
    table = pd.DataFrame(trials, columns=["trial_type", "onset", "duration", "modulation"])

    with warnings.catch_warnings(), redirect_stdout(None):  # nilearn announces the modulation column
        # Instantaneous events are fine, and the caller names the conditions that make a design singular.
        warnings.filterwarnings("ignore", "(?s).*(null duration|singular at working precision|divide by zero)")
        design = make_first_level_design_matrix(
            times, table, add_regs=pd.concat(parts, axis=1) if parts else None, **options
        )
    return design.to_numpy(), list(design.columns)
