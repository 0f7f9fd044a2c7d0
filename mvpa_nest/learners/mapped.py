"""Learners that first map their input: scaling, feature selection or the removal of confounds, fitted in each fold."""

from copy import copy
from dataclasses import dataclass
from typing import Any

from mvpa_nest.core.component import overrides
from mvpa_nest.core.dataset import Dataset
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import Model, Prediction, Sensitivities, Weights, WrappedModel
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import n_problems, solve_each
from mvpa_nest.learners.base import Learner
from mvpa_nest.learners.matching import confounds_within_reach, fit_beyond_confounds, unconfounded_rows
from mvpa_nest.learners.meta import MetaLearner
from mvpa_nest.learners.stateful import ORDINARY_METHODS as LEARNER_METHODS
from mvpa_nest.learners.stateful import adds_up
from mvpa_nest.mappers.base import Mapper, adopt_transform
from mvpa_nest.mappers.confounds import ConfoundMapper
from mvpa_nest.mappers.scaling import ZScoreMapper
from mvpa_nest.mappers.skl import as_mapper
from mvpa_nest.mappers.transforms import ORDINARY_METHODS, Transform, fit_transform, solves_batch
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.errors import listing


class MappedClassifier(MetaLearner):
    """Train `mapper` on the training samples, then `clf` on its output, so that no test sample shapes the mapping.

    If `mapper` removes confounds that predict the target, and `clf` could still read them from its output, `clf` is
    trained where they do not: on matched samples, or for a regression on adjusted targets. See doc/confounds.md.

    Parameters
    ----------
    clf : learner or scikit-learn estimator
        A classifier or a regression. Through a linear mapper, its weights are mapped back to the input features.
    mapper : mapper or scikit-learn transformer
        It must map each sample without regard to the others.

    Examples
    --------
    >>> ds = normal_feature_dataset(nonbogus_features=[0, 1])
    >>> scaled_svm = MappedClassifier(LinearCSVMC(), ZScoreMapper(chunks_attr=None))
    >>> CrossValidation(scaled_svm)(ds).samples.ravel()
    array([0.15, 0.05, 0.3 , 0.15, 0.2 ])
    """

    mapper: Any

    @property
    def is_probabilistic(self) -> bool:
        return self.inner.is_probabilistic

    @property
    def adds_up_over_features(self) -> bool:  # type: ignore[override]
        mapper = as_mapper(self.mapper)
        if (
            overrides(mapper, ("solve", *ORDINARY_METHODS))
            or mapper.reads(self.targets_attr)
            or not adds_up(self.inner)
        ):
            return False
        if isinstance(mapper, ConfoundMapper):  # a linear learner's guard depends on the region's features
            return bool(confounds_within_reach(mapper, self.inner))
        return isinstance(mapper, ZScoreMapper) and mapper.params is None

    def footprint(self, n_samples: int, width: int, n_columns: int) -> int:
        mapper = as_mapper(self.mapper)
        n_mapped = mapper.output_width(width)
        inner_size = self.inner.footprint(n_samples, n_mapped, n_columns)
        if not mapper.reads(self.targets_attr) and not confounds_within_reach(mapper, self.inner):
            return inner_size

        # Each labeling may get features or samples of its own, and with them its own Gram matrix.
        mapped_size = 2 * n_samples * (n_mapped + n_samples)
        return 3 * n_columns * width + mapped_size + inner_size

    def solve(self, train: Rows, labels: Labels) -> Model:
        mapper = as_mapper(self.mapper)
        if not mapper.maps_samples_alone:
            raise ValueError(
                f"{mapper} combines samples, so a prediction would depend on the other test samples. "
                "Apply it to the dataset beforehand, within each chunk."
            )
        if n_problems(train, labels) > 1 and not solves_batch(mapper, train):
            return solve_each(self.solve, train, labels)

        transform = fit_transform(mapper, train, labels)
        mapped = transform.apply(train)

        model = fit_beyond_confounds(self.inner, mapper, train, mapped, labels)
        return MappedModel(model, transform, mapped.width)

    def train_parts(self) -> None:
        assert isinstance(self.model_, MappedModel)
        if isinstance(self.mapper, Mapper):
            adopt_transform(self.mapper, self.model_.transform, self.trained_on_)
        inner = self.inner.hold(self.model_.model, getattr(self, "classes_", None), self.model_.width)
        inner.trained_on_ = self.trained_on_
        inner.train_parts()


class FeatureSelectionClassifier(MappedClassifier):
    """Select features on the training samples, then train `clf` on them. `best_features` is short for the usual case.

    Parameters
    ----------
    clf : learner or scikit-learn estimator
        Its weights keep the shape of the input, with 0 for the features that were left out.
    mapper : feature selection
        Such as `SensitivityBasedFeatureSelection` or `SplitRFE`.

    Examples
    --------
    >>> ds = normal_feature_dataset(nfeatures=100, nonbogus_features=[3, 7])
    >>> top_two = FixedNElementTailSelector(2, tail="upper", mode="select")
    >>> clf = FeatureSelectionClassifier(LinearCSVMC(), SensitivityBasedFeatureSelection(OneWayAnova(), top_two))
    >>> weights = clf.get_sensitivity_analyzer()(ds)
    >>> np.flatnonzero(weights.samples)
    array([3, 7])
    """

    added_tags = ("does_feature_selection",)


@dataclass(frozen=True, eq=False)
class MappedModel(WrappedModel):
    transform: Transform
    width: int = 0  # of the transform's output

    def predict(self, test: Rows) -> Prediction:
        return self.model.predict(self.transform.apply(test))

    def fill_leads(self, test: Rows, leads: Array) -> None:
        self.model.fill_leads(self.transform.apply(test), leads)  # type: ignore[attr-defined]

    def weights(self) -> Weights | None:
        inner = self.model.weights()
        if inner is None:
            return None
        pulled = self.transform.pull_back(inner.values)
        if pulled is None:
            return None

        values, bias_shifts = pulled
        return Weights(values, inner.biases + bias_shifts, inner.kind)

    def sensitivities(self, classes: Array | None) -> Sensitivities | None:
        inner = self.model.sensitivities(classes)
        if inner is None:
            return None
        pulled = self.transform.pull_back(inner.values)
        if pulled is None:
            return None

        # The sign of a bias is the inner learner's convention, so a bias that the mapper has moved is left out.
        values, bias_shifts = pulled
        sa = dict(inner.sa)
        if "biases" in sa and bias_shifts.any():
            del sa["biases"]
        return Sensitivities(values, sa)


def split_off_selection(learner: Any) -> tuple[Any, Any]:
    """A first step that selects by scores which all regions share, and the learner after it. Or None and `learner`."""
    if isinstance(learner, MappedClassifier) and not overrides(learner, ("solve", *LEARNER_METHODS)):
        mapper = as_mapper(learner.mapper)
        if getattr(mapper, "scores_each_alone", False):
            return mapper, learner.inner
    return None, learner


def featureless_scores(learner: Any, train: Rows, labels: Labels) -> Array | None:
    """Those of a learner that adds up over features, by the samples that matching leaves it. None if too few."""
    if not isinstance(learner, MappedClassifier):
        return learner.featureless_scores(labels)
    if confounds := confounds_within_reach(as_mapper(learner.mapper), learner.inner):
        kept = unconfounded_rows(confounds, train, labels)
        if kept is None:
            return None
        train, labels = train.take(kept), labels.take(kept)
    return featureless_scores(learner.inner, train, labels)


def adjusted_for(ds: Dataset, learner: Learner) -> Learner:
    """The learner itself, or one of the same name that first removes the confounds which it would otherwise leave."""
    declared = ds.declaration.get("confounds", ())
    if not declared:
        return learner
    if missing := [name for name in declared if name not in ds.sa]:
        raise ValueError(
            f"The declared confounds {listing(missing)} are no longer among the sample attributes. Put them back, or "
            "call ds.declare(confounds=...) with those that are left."
        )

    if hasattr(type(learner), "candidates"):  # so that inner folds, too, fit the removal to their own training part
        selector = copy(learner)
        selector.clfs = [adjusted_for(ds, candidate) for candidate in learner.candidates]
        return selector

    removed = {name for part in learner.walk() for name in getattr(part, "confounds", ())}
    left = [name for name in declared if name not in removed and name != learner.targets_attr]
    if not left:
        return learner
    return MappedClassifier(
        learner, ConfoundMapper(left), descr=str(learner), postproc=learner.postproc, pass_attr=learner.pass_attr
    )
