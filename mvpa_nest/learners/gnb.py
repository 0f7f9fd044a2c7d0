"""Gaussian naive Bayes."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy.special import log_softmax

from mvpa_nest.core.component import assignable
from mvpa_nest.engine.geometry import of_samples
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import Model, Prediction, Weights
from mvpa_nest.engine.rows import Rows
from mvpa_nest.learners.base import Classifier
from mvpa_nest.learners.class_weights import log_priors
from mvpa_nest.numerics.arrays import Array, frozen, ratio
from mvpa_nest.numerics.gather import best_classes
from mvpa_nest.numerics.gaussian import class_precisions, feature_leads, log_densities


class GNB(Classifier):
    """Gaussian naive Bayes: within a class, each feature is normal and independent of the others.

    It needs only means and variances, which makes it a fast choice for searchlights. Constant features are
    ignored. `ca.estimates` has the shape (n_samples, n_classes).

    Parameters
    ----------
    common_variance : bool, default=False
        Pool each feature's variance over the classes, which makes the model linear and gives it weights.
    prior : {"laplacian_smoothing", "ratio", "uniform"}, default="laplacian_smoothing"
        In proportion to each class's number of training samples plus 1, to that number, or the same for all.
    logprob : bool, default=True
        Give the estimates as logarithms.
    normalize : bool, default=False
        Give posteriors as estimates, in place of prior times density.

    Examples
    --------
    >>> clf = GNB().fit([[0], [2], [4], [6]], ["face", "face", "house", "house"])
    >>> clf.predict([[1], [5]]).tolist()
    ['face', 'house']
    >>> clf.predict_proba([[3]])
    array([[0.5, 0.5]])
    """

    common_variance: bool = False
    prior: str = "laplacian_smoothing"
    logprob: bool = True
    normalize: bool = False

    is_probabilistic = True
    adds_up_over_features = True

    def own_tags(self) -> list[str]:
        linear = ["has_sensitivity"] if self.common_variance else []
        return ["binary", "multiclass", "oneclass", "gnb", "linear", "non-linear", *linear]

    # A subclass may store its own under these names.

    @assignable
    def ulabels(self) -> Array:
        """The sorted classes."""
        return self.classes_

    @assignable
    def means(self) -> Array:
        """The fitted means, shape (n_classes, n_features)."""
        return cast(_Gaussians, self.model_).means[0].copy()

    @assignable
    def variances(self) -> Array:
        """The fitted variances, shape (n_classes, n_features)."""
        return ratio(1.0, cast(_Gaussians, self.model_).precisions[0])

    def footprint(self, n_samples: int, width: int, n_columns: int) -> int:
        return 4 * n_columns * (n_samples + width)

    def featureless_scores(self, labels: Labels) -> Array:
        """(labeling, class). Each feature adds a term of its own to these, so overlapping regions share their work."""
        return log_priors(self, labels.counts, self.prior)

    def solve(self, train: Rows, labels: Labels) -> Model:
        moments = train.moments(labels)
        precisions, constants = class_precisions(*moments, bool(self.common_variance))
        constants += self.featureless_scores(labels)
        return _Gaussians(moments.means, precisions, constants, self.common_variance, self.normalize, self.logprob)


@dataclass(frozen=True, eq=False)
class _Gaussians(Model):
    means: Array  # (batch, class, feature)
    precisions: Array
    constants: Array  # (batch, class)
    is_linear: bool
    normalize: bool
    logprob: bool

    def predict(self, test: Rows) -> Prediction:
        gaussians = list(map(frozen, (self.means, self.precisions, self.constants)))
        scores = of_samples(lambda samples: log_densities(samples, *gaussians), test)
        return Prediction(best_classes(frozen(scores)), scores)

    def fill_leads(self, test: Rows, leads: Array) -> None:
        """(feature, class - 1, sample): each feature's part in the first problem's scores, less class 0's."""
        feature_leads(test.samples[0], frozen(self.means[0]), frozen(self.precisions[0]), leads)

    def estimates(self, scores: Any, classes: Array | None) -> Array:
        logs = log_softmax(scores[0].T, axis=1) if self.normalize else scores[0].T
        return logs if self.logprob else np.exp(logs)

    def weights(self) -> Weights | None:
        if not self.is_linear:
            return None

        centre = self.means.mean(axis=1, keepdims=True)
        slopes = (self.means - centre) * self.precisions
        biases = self.constants - 0.5 * (slopes * (self.means + centre)).sum(axis=-1)
        return Weights(slopes, biases, "classes")
