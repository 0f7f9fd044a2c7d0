"""An error function as model selection uses it: over many folds and labelings, and with a known direction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mvpa_nest.metrics import error_functions as fx
from mvpa_nest.metrics.by_counts import ScoresByCounts
from mvpa_nest.metrics.scorers import Scorer, as_errorfx, asks_for, grades_of, with_grades
from mvpa_nest.numerics.arrays import Array, class_counts
from mvpa_nest.numerics.lazy import cached_property
from mvpa_nest.utils.errors import listing

NAMES: dict[Callable[..., Any], str] = {
    fx.mean_fnr: "balanced error",
    fx.mean_tpr: "balanced accuracy",
    fx.mean_mismatch_error: "error",
    fx.mean_match_accuracy: "accuracy",
    fx.rms_error: "RMS error",
    fx.mean_abs_error: "mean absolute error",
    fx.r_squared: "R squared",
}
BALANCED = (fx.mean_fnr, fx.mean_tpr)
FEWEST_FOR_SPREAD = 3
GUESSED_SAMPLES = 200


@dataclass(frozen=True, eq=False)
class Metric:
    """An error function with its classes and its direction.

    Predictions and `y_true` are class codes or numbers, of shape (n_labelings, n_samples). If it `asks_for` decision
    values or probabilities, the predictions carry those too: see `scorers.with_grades`.
    """

    errorfx: Callable[..., Any]
    classes: Array | None
    greater_is_better: bool

    @classmethod
    def of(cls, errorfx: Callable[..., Any] | str | None, classes: Array | None, truth: Array) -> "Metric":
        """Without `errorfx`, the balanced error or the RMS error. `truth` (sample,) serves to find the direction."""
        if errorfx is None:
            return cls(fx.rms_error if classes is None else fx.mean_fnr, classes, greater_is_better=False)
        errorfx = as_errorfx(errorfx)
        check_suits(errorfx, classes)

        # Trying it on right and on wrong answers also works for `lambda p, t: np.mean(p == t)`.
        wrong = _wrong_predictions(truth, classes)
        trial = cls(errorfx, classes, greater_is_better=False)
        try:
            best, worse = trial.of_fold(np.stack([truth, wrong]), truth[np.newaxis])
        except ValueError as error:
            if not isinstance(errorfx, Scorer):
                raise
            targets = "a regression" if classes is None else f"the classes {listing(classes)}"
            raise ValueError(
                f"{trial.name} cannot score {targets}: {str(error).rstrip('.')}. Choose another scorer, or set its "
                "options, as in make_scorer(f1_score, pos_label='patient')."
            ) from error

        if not (best > worse or best < worse):
            raise ValueError(
                f"errorfx must tell right predictions from wrong ones, but {errorfx!r} gives {best} and {worse}."
            )
        return cls(errorfx, classes, bool(best > worse))

    @property
    def name(self) -> str:
        if isinstance(self.errorfx, Scorer):
            return self.errorfx.name
        return NAMES.get(self.errorfx) or getattr(self.errorfx, "__name__", "score").replace("<lambda>", "score")

    @property
    def asks_for(self) -> str | None:
        return asks_for(self.errorfx)

    @property
    def is_bounded(self) -> bool:
        """Whether answers that are all wrong mark the end of its scale."""
        return self.classes is not None and not any(name in self.name for name in ("log_loss", "hinge_loss"))

    @property
    def counts_hits(self) -> bool:
        """Whether it is a proportion of right or wrong answers, overall or by class."""
        return self.classes is not None and (self.errorfx in BALANCED or self._adds_up)

    @cached_property
    def _adds_up(self) -> bool:
        """Whether it is a sum, mean or root mean square of a term for each sample."""
        if self.asks_for or self.errorfx in BALANCED:
            return False
        if self.errorfx in fx.OF_CLASSES:
            return True

        # Score two made-up folds of unequal size, apart and together.
        values = np.arange(1.0, 5) if self.classes is None else np.arange(len(self.classes))
        truths = [np.r_[values, values[[0, 0]]], np.r_[values, values, values[[-1] * 5]]]
        predictions = [np.roll(truths[0], 1), np.roll(truths[1], 2)]

        def score(predicted: Array, truth: Array) -> float:
            return self.of_fold(predicted[np.newaxis], truth[np.newaxis])[0]

        fold_scores = np.array(list(map(score, predictions, truths)))
        pooled_score = score(np.concatenate(predictions), np.concatenate(truths))

        weights = np.array([len(truth) for truth in truths]) / sum(map(len, truths))
        root_mean_square = np.copysign(np.sqrt(weights @ np.square(fold_scores)), pooled_score)
        combined = [fold_scores.sum(), weights @ fold_scores, root_mean_square]
        return bool(np.isclose(combined, pooled_score, rtol=1e-9, atol=0).any())

    @cached_property
    def _by_counts(self) -> ScoresByCounts | None:
        return None if self.classes is None else ScoresByCounts(self.errorfx, self.classes)

    def cannot_score(self, truth: Array) -> Array:
        """Tell for each labeling whether a fold's targets vary too little, as one patient's do for R squared."""
        if self.asks_for and self.classes is not None:
            return class_counts(truth, len(self.classes)).min(axis=1) == 0
        if self.errorfx in fx.OF_CLASSES or self.errorfx in (fx.rms_error, fx.mean_abs_error):
            return np.zeros(len(truth), dtype=bool)
        is_flat = (truth == truth[:, :1]).all(axis=1) | (truth.shape[1] < FEWEST_FOR_SPREAD)
        return is_flat & (is_flat.any() and not self._adds_up)

    def of_fold(self, predicted: Array, truth: Array) -> Array:
        """Return one fold's score for each labeling, shape (n_labelings,)."""
        if isinstance(self.errorfx, Scorer) and self.asks_for and self.classes is not None:
            scores = self.errorfx.of_grades(grades_of(predicted, len(self.classes)), truth, self.classes)
        elif self.errorfx in (fx.OF_NUMBERS if self.classes is None else fx.OF_CLASSES):
            scores = np.asarray(self.errorfx(predicted, truth), dtype=np.float64)
        elif isinstance(self.errorfx, Scorer) and (formula := self.errorfx.formula(self.classes)):
            scores = formula(predicted, truth)
        elif self._by_counts and self._by_counts.suits(predicted, truth):
            scores = self._by_counts.of_fold(predicted, truth)
        else:
            if self.classes is not None:
                predicted, truth = self.classes[predicted], self.classes[truth]
            pairs = zip(predicted, np.broadcast_to(truth, predicted.shape), strict=True)
            scores = np.array([self.errorfx(*pair) for pair in pairs], dtype=np.float64)
        return scores.reshape(len(predicted), -1).mean(axis=1)

    def over_folds(self, predictions: Sequence[Array], truths: Sequence[Array]) -> Array:
        """Return the mean score over folds, shape (n_labelings,).

        A balanced score averages each class over the folds that test it. That is the plain mean when every fold has
        every class, and it stays balanced when a fold is one patient. If another score `cannot_score` some fold, all
        folds are scored together.
        """
        if self.errorfx in BALANCED:
            assert self.classes is not None
            accuracy = _balanced_accuracy(predictions, truths, len(self.classes))
            return accuracy if self.errorfx is fx.mean_tpr else 1 - accuracy

        is_pooled = np.any([self.cannot_score(truth) for truth in truths], axis=0)
        if self.errorfx is fx.rms_error or isinstance(self.errorfx, Scorer):  # the root of one square is no RMS
            is_pooled |= min(truth.shape[1] for truth in truths) < FEWEST_FOR_SPREAD
        if is_pooled.all():
            return self.of_fold(np.concatenate(predictions, axis=1), np.concatenate(truths, axis=1))
        if not is_pooled.any():
            return np.mean([self.of_fold(*fold) for fold in zip(predictions, truths, strict=True)], axis=0)

        scores = np.empty(len(is_pooled))
        for labelings in (is_pooled, ~is_pooled):  # each labeling is scored as it would be alone
            their_predictions = [predicted[labelings] for predicted in predictions]
            their_truths = [truth[labelings] for truth in truths]
            scores[labelings] = self.over_folds(their_predictions, their_truths)
        return scores

    def chance(self, targets: Array, truths: Sequence[Array]) -> float:
        """The score of a guess that ignores the features. `targets` is (sample,)."""
        if self.classes is None or self.asks_for or self.errorfx in BALANCED or self._adds_up:
            return float(self.over_folds(self.guesses(targets, truths), truths)[0])

        # F1 and its like punish a constant guess, so noise would beat that. Here every guess meets every truth.
        counts = np.bincount(targets)
        counts = np.ceil(counts * min(1, GUESSED_SAMPLES / len(targets))).astype(int)
        codes = np.repeat(np.arange(len(counts)), counts)
        guessed = np.tile(codes, len(codes))
        truth = np.repeat(codes, len(codes))
        return float(self.of_fold(guessed[np.newaxis], truth[np.newaxis])[0])

    def guesses(self, targets: Array, truths: Sequence[Array]) -> list[Array]:
        """Always the largest class of `targets` (sample,), graded by the classes' shares; or always their mean."""
        guess = targets.mean() if self.classes is None else np.bincount(targets).argmax()
        guesses = [np.full(truth.shape, guess) for truth in truths]
        if not self.asks_for:
            return guesses
        proportions = np.bincount(targets) / len(targets)
        return [with_grades(guessed, proportions) for guessed in guesses]

    def losses(self, scores: Any) -> Array:
        """Scores turned so that lower is better, and rounded so that ties are exact. NaN is worst."""
        losses = rounded(scores) * (-1 if self.greater_is_better else 1)
        return np.where(np.isnan(losses), np.inf, losses)


def _balanced_accuracy(predictions: Sequence[Array], truths: Sequence[Array], n_classes: int) -> Array:
    """Average each class's recall over the folds that test it, and then over the classes: (n_labelings,)."""
    recalls = np.array([fx.recalls(*fold, n_classes) for fold in zip(predictions, truths, strict=True)])
    is_tested = ~np.isnan(recalls)  # (fold, labeling, class)

    n_folds = is_tested.sum(axis=0)
    class_recalls = recalls.sum(axis=0, where=is_tested) / np.maximum(n_folds, 1)
    return class_recalls.sum(axis=1) / (n_folds > 0).sum(axis=1)


def _wrong_predictions(truth: Array, classes: Array | None) -> Array:
    """Return the next class for each sample, or the target that lies a third of the ranks away."""
    if classes is not None:
        return (truth + 1) % len(classes)
    order = np.argsort(truth, kind="stable")
    shifted = truth[np.roll(order, len(order) // 3)]
    return shifted[order.argsort()]


def rounded(scores: Any) -> Array:
    """To nine significant digits, which serves house prices and error rates alike."""
    mantissas, exponents = np.frexp(np.asarray(scores, dtype=np.float64))
    return np.ldexp(np.round(mantissas * 2.0**30) / 2.0**30, exponents)


def check_suits(errorfx: Any, classes: Array | None) -> None:
    """Refuse an error function that would give a meaningless number for this kind of learner."""
    errorfx = as_errorfx(errorfx)
    if classes is None and asks_for(errorfx):
        raise ValueError(f"{errorfx.name} grades classes, which a regression has not. Pass errorfx=rms_error.")
    if classes is None and errorfx in fx.OF_CLASSES:
        raise ValueError(
            f"{errorfx.__name__} counts exact matches, which a regression never makes. "
            "Pass errorfx=rms_error or errorfx=corr_error."
        )
    if classes is not None and classes.dtype.kind not in "biuf" and errorfx in {*fx.OF_NUMBERS, fx.auc_error}:
        raise ValueError(f"{errorfx.__name__} needs numeric targets, but these are text. Pass errorfx=mean_fnr.")
    if classes is not None and errorfx is fx.auc_error and len(classes) > 2 and len(set(classes > 0)) == 1:
        raise ValueError(
            f"auc_error needs positives and negatives, but the classes are {listing(classes)}. "
            "Select two of them, or pass errorfx='roc_auc_ovr'."
        )
