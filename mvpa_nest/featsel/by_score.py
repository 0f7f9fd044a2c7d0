"""Selecting features by one round of scores."""

from typing import Any, ClassVar

import numpy as np

from mvpa_nest.core.component import overrides
from mvpa_nest.core.dataset import Dataset
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.measure import Measure, score_features
from mvpa_nest.engine.rows import Rows
from mvpa_nest.featsel.selectors import FractionTailSelector, TailSelector, kept_columns, selects_in_batch
from mvpa_nest.learners.base import Learner
from mvpa_nest.mappers.selection import FeatureSelection
from mvpa_nest.mappers.transforms import ORDINARY_METHODS, Selection
from mvpa_nest.measures.anova import OneWayAnova
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.errors import DegenerateInputError, MissingAttributeError
from mvpa_nest.utils.streams import stream


class SensitivityBasedFeatureSelection(FeatureSelection):
    """Score the features on the training samples, and keep those that the selector picks.

    Parameters
    ----------
    sensitivity_analyzer : measure
        Such as `OneWayAnova()`, or a learner's `get_sensitivity_analyzer(postproc=maxofabs_sample())`.
    feature_selector : default=FractionTailSelector(0.05)
        The default discards the lowest 5%.
    """

    sensitivity_analyzer: Any
    feature_selector: Any = None

    byproducts: ClassVar = {"sensitivity": False, "selected_ids": True}

    def takes_batch(self, train: Rows) -> bool:
        return selects_in_batch(self._selector)

    @property
    def scores_each_alone(self) -> bool:
        # Then overlapping regions can share one round of scores, and `kept_by` takes the place of `solve`.
        measure = self.sensitivity_analyzer
        if type(measure) is not OneWayAnova or measure.postproc is not None:  # either may compare features
            return False
        return selects_in_batch(self._selector) and not overrides(self, ("solve", "takes_batch", *ORDINARY_METHODS))

    @property
    def _selector(self) -> Any:
        return self.feature_selector or FractionTailSelector(0.05)

    def output_width(self, width: int) -> int:
        selector = self.feature_selector
        return (
            min(selector.size(width), width)
            if isinstance(selector, TailSelector) and selector.mode == "select"
            else width
        )

    def _is_blind(self, ds: Dataset, selection: Selection) -> bool:
        # A score such as the variance is the same for unlabelled samples. They are shuffled too, because a function
        # may hold labels of its own.
        assert selection.byproducts is not None
        if any(isinstance(part, Learner) for part in self.walk()):  # it may have been trained beforehand
            return False
        bare = ds.copy(deep=False, sa=["chunks"] if "chunks" in ds.sa else [])
        bare = bare[stream(0, "blindness").permutation(len(ds))]
        measure = self.sensitivity_analyzer
        try:
            if isinstance(measure, Measure):
                measure = measure.clone()
                measure.train(bare)
            scores = np.ravel(measure(bare))
        except MissingAttributeError:
            return False
        labelled = selection.byproducts["sensitivity"]
        return scores.shape == labelled.shape and np.allclose(scores, labelled, rtol=1e-4, atol=0, equal_nan=True)

    def solve(self, train: Rows, labels: Labels) -> Selection:
        scores = score_features(self.sensitivity_analyzer, train, labels)
        columns = self.kept_by(scores)
        return Selection(columns, train.width, {"sensitivity": scores[0].copy(), "selected_ids": columns[0]})

    def kept_by(self, scores: Array) -> Array:
        # From (problem, feature) to the positions (problem, k).
        columns = kept_columns(self._selector, scores)
        if not columns.size:
            raise DegenerateInputError(f"{self} kept none of the {scores.shape[1]} features.")
        return columns
