"""The one way into a learner's `solve`, and the loop for learners that take a problem at a time."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, Protocol

import numpy as np

from mvpa_nest.engine.encoding import EncodedModel, Encoder, holds_cells
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import Assembled, FewerClasses, Model, OnlyClass
from mvpa_nest.engine.rows import Rows
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.errors import DegenerateInputError, listing

Solve = Callable[[Rows, Labels], Model]


class Solver(Protocol):
    def solve(self, train: Rows, labels: Labels) -> Model:
        """Fit every problem. This changes nothing, and may count on two or more classes, all of them present."""

    def fingerprint(self) -> Hashable: ...


def n_problems(rows: Rows, labels: Labels) -> int:
    return max(rows.n_regions, len(labels))


def solver_for(learner: Any) -> Solver:
    """The learner itself, unless its `solve` would pass over methods that a user has overridden."""
    return learner._solver() if hasattr(learner, "_solver") else learner


def fit(solver: Solver, train: Rows, labels: Labels) -> Model:
    """Solve, unless an equal solver has already done so on these rows."""
    return fit_as_given(solver_for(solver), train, labels)


def fit_as_given(solver: Solver, train: Rows, labels: Labels) -> Model:
    """`fit` with the solver's own `solve`, which is where a learner's overrides lead in the end."""
    # One that only passes the labels on to others leaves absent classes to them.
    solve = solver.solve if getattr(solver, "only_delegates", False) else partial(with_present_classes, solver.solve)
    # One that has folds or an encoding of its own gets a table as it is.
    if holds_cells(train) and not getattr(solver, "takes_cells", getattr(solver, "only_delegates", False)):
        solve = partial(_solve_encoded, solver)
    return train.memo((train.call.fingerprint(solver), labels.key), lambda: solve(train, labels))


def _solve_encoded(solver: Solver, train: Rows, labels: Labels) -> Model:
    if train.n_regions > 1:  # each has its own columns, and so its own number of categories
        return solve_each(partial(_solve_encoded, solver), train, labels)
    encoder = Encoder.of(train)
    if hasattr(solver, "check_encoding"):
        solver.check_encoding(encoder)
    return EncodedModel(fit_as_given(solver, encoder.apply(train), labels), encoder)


def with_present_classes(solve: Solve, train: Rows, labels: Labels) -> Model:
    if labels.classes is None or (labels.n_classes > 1 and labels.counts.all()):
        return solve(train, labels)
    occurs = labels.counts > 0
    if (occurs != occurs[0]).any():
        return solve_each(lambda rows, one: with_present_classes(solve, rows, one), train, labels)
    present = np.flatnonzero(occurs[0])
    if len(present) > 1:
        codes = (np.cumsum(occurs[0]) - 1)[labels.values]
        return FewerClasses(solve(train, Labels(codes, labels.classes[present], labels.observed)), present)
    if labels.observed:
        raise one_class_error(labels.classes[present], "training samples")
    return FewerClasses(OnlyClass(n_problems(train, labels)), present)


def one_class_error(classes: Array, what: str) -> DegenerateInputError:
    return DegenerateInputError(
        f"Telling classes apart needs two or more, but the {what} have only one class: {listing(classes)}. "
        "Check the spelling and letter case of the labels that you selected."
    )


def solve_each(solve: Solve, train: Rows, labels: Labels) -> Model:
    """Call `solve` on one region and one labeling at a time."""
    count = n_problems(train, labels)
    return solve_groups(((solve, np.array([problem])) for problem in range(count)), train, labels)


def solve_groups(groups: Iterable[tuple[Solve, Array]], train: Rows, labels: Labels) -> Model:
    """Solve each group of problems in its own way."""
    listed = list(groups)
    if len(listed) == 1:
        return listed[0][0](train, labels)
    models = [solve(train.problems(group), labels.problems(group)) for solve, group in listed]
    return Assembled(models, [group for _, group in listed])
