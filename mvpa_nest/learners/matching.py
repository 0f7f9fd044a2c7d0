"""Training a learner where removed confounds do not predict the target.

Subtracting a fit from a discrete or skewed feature writes the confound into it: every 0 becomes minus the fit. A site's
variance survives too. A learner that can read these traces gains nothing by them, if in its training samples the
confounds are unrelated to the target.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mvpa_nest.design.confounds import Confounds
from mvpa_nest.design.evidence import MOST_FEATURES
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import FewerClasses, Model, OnlyClass
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import Solve, fit, n_problems, solve_groups
from mvpa_nest.learners.base import Learner
from mvpa_nest.learners.meta import MetaLearner
from mvpa_nest.learners.skl import SKLLearnerAdapter
from mvpa_nest.mappers.base import Mapper
from mvpa_nest.mappers.chain import ChainMapper
from mvpa_nest.mappers.confounds import ConfoundRemover, for_all_regions, training_covariate
from mvpa_nest.mappers.selection import FeatureSelection, StaticFeatureSelection
from mvpa_nest.mappers.skl import SKLTransformer, as_mapper
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.errors import DegenerateInputError, listing
from mvpa_nest.utils.modules import LazyModule
from mvpa_nest.utils.streams import stream

skl_feature_selection = LazyModule("sklearn.feature_selection")
skl_pipeline = LazyModule("sklearn.pipeline")

FEWEST_PER_CLASS = 2
# scikit-learn's classes, by name, which spares importing them. All of `sklearn.linear_model` counts too.
LINEAR_ESTIMATORS = {"LinearSVC", "LinearSVR", "LinearDiscriminantAnalysis", "PLSRegression"}
KERNEL_ESTIMATORS = {"SVC", "SVR", "NuSVC", "NuSVR", "KernelRidge"}
AFFINE_TRANSFORMERS = {"StandardScaler", "RobustScaler", "MinMaxScaler", "MaxAbsScaler", "PCA", "TruncatedSVD"}


def confounds_within_reach(mapper: Mapper, learner: Learner) -> tuple[str, ...]:
    """The sample attributes that the mapper removes or maps by, if the learner could read them from its output."""
    steps = _steps_of(mapper)
    removers = [step for step in steps if isinstance(step, ConfoundRemover)]
    if not removers:
        return ()

    later_steps = steps[steps.index(removers[0]) :]
    if not (_is_linear(learner) and all(map(_is_affine, later_steps))):
        # ComBat rescales about the fit of the covariates that it keeps, which writes those into the features too.
        return tuple(dict.fromkeys(name for remover in removers for name in remover.covariates))
    if all(remover.decorrelates for remover in removers):
        return ()
    return tuple(dict.fromkeys(name for remover in removers for name in remover.confounds))


def fit_beyond_confounds(learner: Learner, mapper: Mapper, train: Rows, mapped: Rows, labels: Labels) -> Model:
    """Fit the mapper's output, guarding against the confounds wherever the learner could still read them there."""
    if confounds := confounds_within_reach(mapper, learner):
        return fit_unconfounded(learner, mapped, labels, confounds)

    removers = [step for step in _steps_of(mapper) if isinstance(step, ConfoundRemover)]
    confounds = tuple(dict.fromkeys(name for remover in removers for name in remover.confounds))
    if not confounds:
        return fit(learner, mapped, labels)

    # A curved effect outlives the removal of a line, and any learner can read it.
    is_bent = train.memo(("bent", confounds), lambda: _are_bent(confounds, train))
    is_bent = np.broadcast_to(is_bent, n_problems(train, labels))
    groups: list[tuple[Solve, Array]] = [
        (partial(fit, learner), np.flatnonzero(~is_bent)),
        (partial(fit_unconfounded, learner, confounds=confounds), np.flatnonzero(is_bent)),
    ]
    return solve_groups([group for group in groups if len(group[1])], mapped, labels)


def _confounds_of(train: Rows, names: tuple[str, ...]) -> Confounds:
    return for_all_regions(train, names, lambda: Confounds([training_covariate(train, name) for name in names]))


def _are_bent(names: tuple[str, ...], train: Rows) -> Array:
    some = train
    if train.width > MOST_FEATURES:
        some = train.select(np.arange(0, train.width, -(-train.width // MOST_FEATURES))[np.newaxis])
    return _confounds_of(train, names).bend(some.source.data, some.index)


def _are_confounded(names: tuple[str, ...], train: Rows, labels: Labels) -> Array:
    """For each labeling, whether the confounds predict it."""
    return _once("confounded", names, train, labels, lambda confounds: confounds.predict(labels.columns()))


def _matched(names: tuple[str, ...], train: Rows, labels: Labels) -> Array:
    """The positions of the matched samples, for one labeling."""

    def draw(confounds: Confounds) -> Array:
        return confounds.matched_samples(labels.values[0], stream(train.call.seed, "match"))

    return _once("matched", names, train, labels, draw)


def _once(
    what: str, names: tuple[str, ...], train: Rows, labels: Labels, compute: Callable[[Confounds], Array]
) -> Array:
    """The observed labels come back with every block of regions. Permuted ones are too many to keep."""
    remember = partial(for_all_regions, train) if labels.observed else train.memo
    return remember((what, names, labels.key), lambda: compute(_confounds_of(train, names)))


def fit_unconfounded(learner: Learner, train: Rows, labels: Labels, confounds: tuple[str, ...]) -> Model:
    """Fit each labeling that the confounds predict on matched samples, or for a regression on adjusted targets."""
    is_confounded = _are_confounded(confounds, train, labels)
    if not is_confounded.any():
        return fit(learner, train, labels)

    if labels.classes is None:
        values = labels.values.copy()
        for labeling in np.flatnonzero(is_confounded):
            values[labeling] = _confounds_of(train, confounds).adjusted_targets(values[labeling])
        return fit(learner, train, Labels(values, None, labels.observed))

    fit_matched = partial(_fit_matched, learner, confounds)
    if len(labels) == 1:
        return fit_matched(train, labels)
    groups: list[tuple[Solve, Array]] = [(fit_matched, item) for item in np.argwhere(is_confounded)]
    if not is_confounded.all():
        groups.append((partial(fit, learner), np.flatnonzero(~is_confounded)))
    return solve_groups(groups, train, labels)


def unconfounded_rows(confounds: tuple[str, ...], train: Rows, labels: Labels) -> Array | None:
    """The positions that `fit_unconfounded` trains on, for one labeling of classes. None if they are too few."""
    if not _are_confounded(confounds, train, labels)[0]:
        return np.arange(len(train))
    drawn = _matched(confounds, train, labels)
    return drawn if len(drawn) >= FEWEST_PER_CLASS * labels.n_classes else None


def _fit_matched(learner: Learner, confounds: tuple[str, ...], train: Rows, labels: Labels) -> Model:
    drawn = _matched(confounds, train, labels)
    if len(drawn) >= FEWEST_PER_CLASS * labels.n_classes:
        matched = train.memo(drawn.tobytes(), lambda: train.take(drawn))  # candidates share its work
        return fit(learner, matched, labels.take(drawn))

    if not labels.observed:  # one unlucky permutation must not end the test
        return FewerClasses(OnlyClass(train.n_regions), np.array([0]))
    raise DegenerateInputError(
        f"The classes cannot be told apart from the confounds {listing(confounds)}: only {len(drawn)} of {len(train)} "
        "training samples have a match with like confounds in every other class. Compare classes that overlap in them."
    )


def _steps_of(mapper: Any) -> list[Mapper]:
    if isinstance(mapper, ChainMapper):
        return [step for part in mapper.mappers for step in _steps_of(part)]
    return [as_mapper(mapper)]


def _is_linear(learner: Learner) -> bool:
    """Whether it is known to be. In doubt it is not, which costs training samples but cannot create signal."""
    if isinstance(learner, MetaLearner):
        steps = _steps_of(learner.mapper) if hasattr(learner, "mapper") else []
        return _is_linear(learner.inner) and all(map(_is_affine, steps))
    if hasattr(type(learner), "candidates"):
        return all(map(_is_linear, learner.candidates))
    if isinstance(learner, SKLLearnerAdapter) and _is_linear_estimator(learner.skl_learner):
        return True

    # PyMVPA tags forests and naive Bayes as both. Of those, only the linear form has weights.
    tags = learner.own_tags()
    return "linear" in tags and ("non-linear" not in tags or "has_sensitivity" in tags)


def _is_linear_estimator(estimator: Any) -> bool:
    if isinstance(estimator, skl_pipeline.Pipeline):
        *transformers, last = (step for _, step in estimator.steps)
        return _is_linear_estimator(last) and all(map(_is_affine_transformer, transformers))
    if _sklearn_name(estimator) in KERNEL_ESTIMATORS:
        return estimator.kernel == "linear"
    if _sklearn_name(estimator) == "RANSACRegressor":  # it wraps any regression
        return estimator.estimator is None
    is_linear_model = type(estimator).__module__.startswith("sklearn.linear_model")
    return is_linear_model or _sklearn_name(estimator) in LINEAR_ESTIMATORS


def _is_affine(mapper: Mapper) -> bool:
    if isinstance(mapper, SKLTransformer):
        return _is_affine_transformer(mapper.transformer)
    pulls_weights_back = type(mapper).pull_back is not Mapper.pull_back
    return pulls_weights_back or isinstance(mapper, FeatureSelection | StaticFeatureSelection)


def _is_affine_transformer(transformer: Any) -> bool:
    if isinstance(transformer, skl_pipeline.Pipeline):
        return all(_is_affine_transformer(step) for _, step in transformer.steps)
    if transformer in (None, "passthrough"):
        return True
    return (
        isinstance(transformer, skl_feature_selection.SelectorMixin)
        or _sklearn_name(transformer) in AFFINE_TRANSFORMERS
    )


def _sklearn_name(estimator: Any) -> str:
    return type(estimator).__name__ if type(estimator).__module__.startswith("sklearn.") else ""
