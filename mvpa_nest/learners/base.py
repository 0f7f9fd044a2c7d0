"""The base of all learners: PyMVPA's and scikit-learn's interfaces around one pure method, `solve`."""

import os
import time
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self, cast

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import NotFittedError
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from mvpa_nest.core.columns import Columns, is_table
from mvpa_nest.core.component import assignable, overrides
from mvpa_nest.core.dataset import Dataset
from mvpa_nest.core.node import Trainable
from mvpa_nest.core.stacking import with_columns
from mvpa_nest.engine.encoding import EncodedModel, Encoder, columns_of, holds_cells
from mvpa_nest.engine.folds import Fold
from mvpa_nest.engine.guards import checked_labels
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import FewerClasses, Model
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import Solver, fit_as_given
from mvpa_nest.engine.units import has_drowned_features, has_unusual_scale, warn_if_units_decide
from mvpa_nest.io.table import table_like
from mvpa_nest.learners.sensitivity import Sensitivity
from mvpa_nest.learners.stateful import (
    ORDINARY_METHODS,
    PUBLIC_METHODS,
    ByOrdinaryCalls,
    OverridingCopy,
    TrainedCopy,
    checked_predictions,
    passing_on,
    seed_of_analysis,
    solve_stateful,
    take_back_training,
)
from mvpa_nest.mappers.confounds import ConfoundRemover
from mvpa_nest.mappers.selection import StaticFeatureSelection
from mvpa_nest.metrics.confusion import ConfusionMatrix, PredictionSets
from mvpa_nest.metrics.regression_stats import RegressionStatistics
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.lazy import Deferred
from mvpa_nest.spaces import FeatureSpace, Plain, UnlikeFeaturesError
from mvpa_nest.utils.errors import FailedToPredictError, listing
from mvpa_nest.utils.modules import LazyModule

skl_metrics = LazyModule("sklearn.metrics")

FLOATS = [np.float64, np.float32]


class NotTrainedError(FailedToPredictError, NotFittedError):
    """A learner was asked to predict before it was trained."""


class _FromWeights:
    """An attribute that is read from the model's weights. Unlike a property, it lets a subclass store its own."""

    def __init__(self, field: str) -> None:
        self.field = field

    def __get__(self, learner: Any, owner: type | None = None) -> Any:
        if learner is None:
            return self
        weights = learner.model_.weights() if learner.trained else None
        if weights is None:
            raise AttributeError(
                f"Only a trained linear learner has coef_ and intercept_, and this {type(learner).__name__} is not one."
            )

        by_function = getattr(weights, self.field)[0].copy()
        if weights.kind == "value":
            return by_function[0]
        if weights.kind == "pairs" and len(by_function) > 1:  # LIBSVM's are positive for a pair's first class
            return -by_function
        if weights.kind == "classes" and len(by_function) == 2:
            return learner._binary_scale * (by_function[1:] - by_function[:1])
        return by_function


class Learner(Trainable):
    """A classifier or regression. A subclass declares its parameters and `tags`, and implements `solve`."""

    _: KW_ONLY
    space: str = "targets"

    byproducts: ClassVar = {
        "predictions": True,
        "estimates": True,
        "trained_targets": True,
        "trained_nsamples": True,
        "training_stats": False,
        "trained_features": True,
    }
    _standard_byproducts = Trainable._standard_byproducts | {"predicting_time": True}
    tags = cast(Any, ())  # not annotated, so that a subclass may make it a parameter
    # Whether the model's evidence is a log probability, up to a constant per sample.
    is_probabilistic: ClassVar[Any] = False
    # Whether it fails by design on some easy problems, which scikit-learn's checks must know.
    is_weak: ClassVar[bool] = False
    # Whether each feature adds a term of its own to the evidence, which lets overlapping regions share one fit.
    # Such a learner has `featureless_scores`, and its model has `fill_leads`.
    adds_up_over_features: ClassVar[bool] = False

    def solve(self, train: Rows, labels: Labels) -> Model:
        """Fit every problem. This changes nothing, and may count on two or more classes, all of them present."""
        return solve_stateful(self, train, labels)

    def _solver(self) -> Solver:
        """What analyses fit in place of calling `train` and `predict`."""
        # Without a `solve` of its own, a learner's `_train` and `_predict` are what `solve` runs.
        methods = ORDINARY_METHODS if self._has_own_solve else PUBLIC_METHODS
        return ByOrdinaryCalls(self) if overrides(self, methods) else self

    @property
    def _has_own_solve(self) -> bool:
        return type(self).solve is not Learner.solve

    def footprint(self, n_samples: int, width: int, n_columns: int) -> int:
        """Roughly how many values `solve` holds for each labeling, which decides how many it gets at once."""
        return 6 * n_columns * (n_samples + width)

    @property
    def __tags__(self) -> list[str]:
        """What warehouse queries go by."""
        if "_given_tags" not in vars(self):
            self._given_tags = self.own_tags()
        return self._given_tags

    @__tags__.setter
    def __tags__(self, tags: Sequence[str]) -> None:
        self._given_tags = list(tags)

    def own_tags(self) -> list[str]:
        return list(self.tags)

    @property
    def is_regression(self) -> bool:
        return False

    @property
    def targets_attr(self) -> str:
        """The sample attribute to learn."""
        return self.space

    # PyMVPA's interface

    @property
    def trained(self) -> bool:
        return hasattr(self, "model_")

    @assignable
    def is_trained(self) -> bool:
        return self.trained

    def train(self, ds: Dataset, seed: int | None = None) -> None:
        """Learn `sa[space]` from the dataset. `seed` stands in for the number last given to the function `seed`."""
        self.untrain()
        with self._training(ds):
            if self._has_own_solve and overrides(self, ("_train",)):
                self._train_by_override(ds, seed)
            else:
                self._learn(ds, seed)
                self.train_parts()

    def _train(self, ds: Dataset) -> None:
        """What a subclass's `_train` reaches through `super()`."""
        if self._has_own_solve:
            self._learn(ds)
            self.train_parts()

    def _train_by_override(self, ds: Dataset, seed: int | None = None) -> None:
        with passing_on(seed):
            self._train(ds)
        if self.trained:
            return

        if not overrides(self, ("_predict",)):
            raise TypeError(
                f"{type(self).__name__}._train left nothing to predict with. "
                "Call super()._train(ds) in it, or write _predict(ds) too."
            )
        labels = checked_labels(ds, self.targets_attr, self.is_regression)
        self.hold(Model(), labels.classes, ds.nfeatures)
        self.trained_on_ = ds.identities

    def untrain(self) -> None:
        take_back_training(self)
        self._untrain()
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            if name not in self._keywords:
                delattr(self, name)
        self.ca.reset()

    def predict(self, X: Any) -> Array:
        """One label or value for each sample of a dataset or array.

        A dataset's voxels, vertices or regions are matched with the trained ones by place or name, and none of those
        may be lacking. Arrays are taken by position.

        After training on a table, `X` may also be a pandas frame or a file, whose columns are matched by name.
        Confounds that the learner removes are read from the columns of their names.
        """
        started = time.perf_counter()
        if overrides(self, ("_prepredict", "_postpredict")):  # they expect a dataset
            X = self._test_dataset(X)
        self._prepredict(X)

        if self._has_own_solve and overrides(self, ("_predict",)):
            ds = self._test_dataset(X)
            predictions = checked_predictions(self, self._predict(ds), len(ds))
            self.ca.keep(predictions=predictions)
        else:
            predictions = Learner._predict(self, X)

        self._postpredict(X, predictions)
        self._seconds["predicting_time"] = time.perf_counter() - started
        return predictions

    def _prepredict(self, ds: Dataset) -> None:
        pass

    def _postpredict(self, ds: Dataset, predictions: Array) -> None:
        pass

    def _predict(self, ds: Any) -> Array:
        with self._test_rows(ds) as rows:
            test = self._encoded_rows(rows)
            values, scores = self.model_.predict(test)
            predictions = values[0] if self.is_regression else self.classes_[values[0]]
            self.record_predictions(predictions, scores, test)
        return predictions

    def _call(self, ds: Dataset) -> Dataset:
        return Dataset(
            self.predict(ds),
            sa={self.targets_attr: ds.sa.array(self.targets_attr)} if self.targets_attr in ds.sa else None,
        )

    def get_sensitivity_analyzer(self, **options: Any) -> Sensitivity:
        """A measure that trains this learner and returns its weights."""
        return Sensitivity(self, space=self.targets_attr, **options)

    def summary(self) -> str:
        """The settings, what it was trained on, and `ca.training_stats` if those were kept."""
        if not self.trained:
            return f"{self!r}\n not yet trained"
        classes = "" if self.is_regression else f", to tell apart {listing(self.classes_)}"
        stats = f"\n{self.ca.training_stats}" if self.ca.is_set("training_stats") else ""
        return f"{self!r}\n trained on {self.n_features_in_} features{classes}{stats}"

    def new_stats(self) -> PredictionSets:
        return RegressionStatistics() if self.is_regression else ConfusionMatrix()

    # Tables

    def encoded(self, ds: Dataset) -> Dataset:
        """The features that the weights belong to: a table imputed, scaled and encoded, any other dataset as it is."""
        return self.encoder_.forward(self._in_layout(ds)) if hasattr(self, "encoder_") else ds

    def check_encoding(self, encoder: Encoder) -> None:
        if encoder.indicators and any(isinstance(part, StaticFeatureSelection) for part in self.walk()):
            raise ValueError(
                "StaticFeatureSelection picks by position, but a table's columns move when its categories are encoded. "
                "Select them beforehand, as in ds[:, {'column': ['age', 'sex']}]."
            )

    def _encoded_rows(self, rows: Rows) -> Rows:
        return self.encoder_.apply(rows) if hasattr(self, "encoder_") else rows

    def _in_layout(self, data: Any) -> Dataset:
        """New rows with the columns and the category codes of the table that this learner was trained on."""
        covariates = self._covariates()
        if isinstance(data, Dataset) and is_table(data):
            lacking = [name for name in covariates if name not in data.sa]
            if Columns.of(data) == self.columns_ and not lacking:
                return data
            frame = data.to_frame()
            frame = frame.loc[:, ~frame.columns.duplicated()]  # a column may be both a feature and an attribute
            return _with_attributes(table_like(frame, self.columns_, lacking), data, covariates)
        if isinstance(data, str | os.PathLike) or hasattr(data, "columns"):
            return table_like(data, self.columns_, covariates)
        samples = np.asarray(data)
        if samples.dtype.kind not in "biuf" or samples.shape[1:] != (self.n_features_in_,):
            raise ValueError(
                f"{self} was trained on a table with the columns {listing(self.columns_.names)}. "
                "Give it a pandas frame or a file that has them."
            )
        ds = Dataset(samples, fa=self.columns_.fa)
        return _with_attributes(ds, data, covariates) if isinstance(data, Dataset) else ds

    def _covariates(self) -> list[str]:
        """The sample attributes that new rows may have to bring, for confounds to be removed from them."""
        names: list[str] = []
        for part in self.walk():
            if isinstance(part, ConfoundRemover):
                names += part.covariates
            elif hasattr(type(part), "candidates"):  # they may be in a warehouse, which `walk` does not enter
                names += [name for candidate in part.candidates for name in candidate._covariates()]
        return list(dict.fromkeys(names))

    # Holding a model

    def _learn(self, ds: Dataset, seed: int | None = None) -> None:
        labels = checked_labels(ds, self.targets_attr, self.is_regression)
        if seed is None:
            seed = seed_of_analysis.get()
        with Rows.of(ds, self.targets_attr, seed, getattr(self, "n_jobs", 1)) as train:
            model = fit_as_given(self, train, labels)
            if self._solver() is self and (has_unusual_scale(train, labels) or has_drowned_features(train)):
                warn_if_units_decide(self, train, labels)
            self._adopt_unwrapped(model, train, labels)

    def _adopt_unwrapped(self, model: Model, train: Rows, labels: Labels) -> None:
        """`adopt`, which subclasses extend, sees the learner's own model and the rows that it was solved on."""
        if isinstance(model, EncodedModel):
            self.adopt(model.model, model.encoder.apply(train), labels)
            self.encoder_, self.columns_, self.n_features_in_ = model.encoder, model.encoder.columns, train.width
        else:
            self.adopt(model, train, labels)

    def adopt(self, model: Model, train: Rows, labels: Labels) -> None:
        """Become trained with a model of the first problem."""
        ca = self.ca
        ca.reset()
        if ca.is_enabled("training_stats"):
            ca.keep(training_stats=self.stats_of(model, train, labels))
        self.hold(model.detached(), labels.classes, train.width, columns_of(train) if holds_cells(train) else None)
        ca.keep(trained_nsamples=len(train))
        self.trained_on_ = train.call.dataset.identities[train.sample_numbers]
        if train.source.features is not None:
            self.remember_features(train.call.dataset.feature_space, train.source.features[0])
        ca.keep(trained_targets=Deferred(np.unique, labels.values[0]) if self.is_regression else self.classes_)

    def remember_features(self, space: FeatureSpace, columns: Array) -> None:
        """Keep the places or names of the trained features, by which those of new data are matched."""
        if not (isinstance(space, Plain) or space.has_cells):
            self.ca.keep(trained_features=Deferred(_without_samples, space, columns))

    def take_over(self, model: Model, fold: Fold, predictions: Array, scores: Any) -> None:
        """Become as if trained and tested on this fold, where the model gave these predictions and scores."""
        self.untrain()
        if self._solver() is not self:
            self.hold(model, fold.labels.classes, fold.train.width)
            if self.trained:
                self.train_parts()
            self.ca.keep(predictions=predictions, estimates=Deferred(model.estimates, scores, fold.labels.classes))
            return

        with fold.train.fresh() as train, fold.test.fresh() as test:
            self._adopt_unwrapped(model, train, fold.labels)
            self.train_parts()
            self.record_predictions(predictions, scores, self._encoded_rows(test))

    def hold(self, model: Model, classes: Array | None, width: int, columns: Columns | None = None) -> Self:
        for name in ("columns_", "encoder_"):
            self.__dict__.pop(name, None)
        self._kept.pop("trained_features", None)
        if columns is not None:
            self.columns_ = columns
        if isinstance(model, EncodedModel):
            self.encoder_, self.columns_, model = model.encoder, model.encoder.columns, model.model
        if isinstance(model, FewerClasses):
            assert classes is not None
            classes, model = classes[model.present], model.model
        if isinstance(model, OverridingCopy) and type(model.learner) is type(self):
            model.hand_over(self)
            return self
        if isinstance(model, TrainedCopy) and type(model.learner) is type(self):
            model.show_training(self)
        self.model_, self.n_features_in_ = model, width
        if classes is not None:
            self.classes_ = classes
        return self

    def train_parts(self) -> None:
        """A learner made of others passes its training on to them here, where PyMVPA scripts look for it."""

    def stats_of(self, model: Model, rows: Rows, truth: Labels) -> PredictionSets:
        values, scores = model.predict(rows)
        stats = self.new_stats()
        stats.add(truth.decode(truth.values[0]), truth.decode(values[0]), model.estimates(scores, truth.classes))
        return stats

    def record_predictions(self, predictions: Array, scores: Any, test: Rows) -> None:
        if type(self.model_) is TrainedCopy and type(self.model_.learner) is type(self):
            self.ca.keep(**scores)
        estimates = predictions if self.is_regression else Deferred(self.model_.estimates, scores, self.classes_)
        self.ca.keep(predictions=predictions, estimates=estimates)

    def _test_rows(self, data: Any) -> Rows:
        return Rows.of(self._test_dataset(data), self.targets_attr)

    def _test_dataset(self, data: Any) -> Dataset:
        if not self.trained:
            raise NotTrainedError(f"This {type(self).__name__} is not trained yet. Call train(ds) or fit(X, y) first.")
        if hasattr(self, "columns_"):
            data = self._in_layout(data)
        elif isinstance(data, Dataset) and is_table(data):
            raise ValueError(f"{self} was not trained on a table, so it has no encoding for one. Pass it an array.")
        elif not isinstance(data, Dataset):
            data = Dataset(validate_data(self, data, reset=False, dtype=FLOATS, ensure_all_finite=False))
        elif self.ca.is_set("trained_features"):
            data = self._on_trained_features(data)
        if data.nfeatures != self.n_features_in_:
            raise ValueError(f"{self} was trained on {self.n_features_in_} features, but got {data.nfeatures}.")
        return data

    def _on_trained_features(self, ds: Dataset) -> Dataset:
        space = ds.feature_space
        if isinstance(space, Plain):
            return ds
        try:
            return with_columns(ds, self.ca.trained_features.feature_space.columns_in(space))
        except UnlikeFeaturesError as error:
            raise UnlikeFeaturesError(
                f"The new data do not have the features that {self} was trained on. {error} "
                "To match features by position, pass the array ds.samples."
            ) from None

    # scikit-learn's interface

    __metadata_request__fit: ClassVar = {"groups": True}

    # A linear learner's weights, in the shapes and signs of scikit-learn's linear models and SVMs.
    coef_ = _FromWeights("values")
    intercept_ = _FromWeights("biases")
    # From the difference between two classes' evidence to the one decision value that scikit-learn gives.
    _binary_scale: ClassVar[float] = 1.0

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on arrays; `groups` are the chunks."""
        self.untrain()
        X, y = validate_data(self, X, y, dtype=FLOATS, ensure_all_finite=False, y_numeric=self.is_regression)
        ds = Dataset(X, sa={} if groups is None else {"chunks": groups})
        ds.sa.plain[self.targets_attr] = y  # as it is, so that predictions have its type
        with self._training(ds):
            if self._has_own_solve and overrides(self, ("_train",)):
                self._train_by_override(ds)
            else:
                self._learn(ds)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, or for a regression R squared."""
        metric = skl_metrics.r2_score if self.is_regression else skl_metrics.accuracy_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

    @available_if(lambda self: not self.is_regression)
    def decision_function(self, X: Any) -> Array:
        """Evidence (sample, class); for two classes a vector, positive for the second."""
        evidence = self._evidence(X)
        if evidence.shape[1] != 2:
            return evidence
        return self._binary_scale * (evidence[:, 1] - evidence[:, 0])

    @available_if(lambda self: self.is_probabilistic)
    def predict_proba(self, X: Any) -> Array:
        """(sample, class)"""
        return softmax(self._evidence(X), axis=1)

    def _evidence(self, X: Any) -> Array:
        with self._test_rows(X) as test:
            values, scores = self.model_.predict(self._encoded_rows(test))
            evidence = self.model_.evidence(scores)
        return np.eye(len(self.classes_))[values[0]] if evidence is None else evidence[0]

    def __sklearn_is_fitted__(self) -> bool:
        return self.trained

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self.is_regression:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            is_binary = {"binary", "multiclass"} & set(self.own_tags()) == {"binary"}
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(poor_score=self.is_weak, multi_class=not is_binary)
        return tags


def _without_samples(space: FeatureSpace, columns: Array) -> Dataset:
    """A dataset that describes these features of the space, and can be saved."""
    fa = {name: values[columns] for name, values in space.fa.items()}
    return Dataset(np.empty((0, len(columns))), fa=fa, a=space.a)


def _with_attributes(ds: Dataset, source: Dataset, names: Sequence[str]) -> Dataset:
    ds.sa.update({name: source.sa.array(name) for name in names if name in source.sa})
    return ds


class Classifier(Learner):
    """A learner of class labels."""

    @property
    def is_regression(self) -> bool:
        # PyMVPA has no other base for a regression, which says what it is in its class body.
        tags = type(self).__tags__
        return isinstance(tags, list) and "regression" in tags


class Regression(Learner):
    """A learner of numbers."""

    @property
    def is_regression(self) -> bool:
        return True
