"""A linear model of the subjects' values at every feature, and the ways in which subjects are rearranged to test it."""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.streams import stream

FEATURES_OF_PRIOR = 4  # a group's variance weighs as much as this many of a subject's own features


@dataclass(frozen=True, eq=False)
class LinearModel:
    """One tested regressor beside any nuisance regressors."""

    basis: Array  # (n_subjects, n_nuisance + 1), orthonormal; the last column is what only the tested one explains
    length: float  # of that part of the tested regressor

    @classmethod
    def of(cls, tested: Array, nuisance: Array | None = None) -> Self:
        """From shapes (n_subjects,) and (n_subjects, n_nuisance), which together must have full rank."""
        regressors = np.column_stack([tested] if nuisance is None else [nuisance, tested])
        basis, triangle = np.linalg.qr(regressors)
        return cls(basis * np.sign(np.diag(triangle)), abs(triangle[-1, -1]))

    @property
    def degrees_of_freedom(self) -> int:
        return self.basis.shape[0] - self.basis.shape[1]

    def coefficients(self, values: Array) -> Array:
        """The tested regressor's, shape (n_features,), for values of shape (n_subjects, n_features)."""
        return self.basis[:, -1] @ values / self.length

    def without_nuisance(self, values: Array, noise_groups: Array | None = None) -> Array:
        """The residuals that Freedman and Lane's method rearranges.

        A plain fit spreads a noisy subject's noise over all residuals, and flips would then understate how unequal
        they are. With `noise_groups`, a code for each subject, the fit weighs subjects by their precision.
        """
        nuisance = self.basis[:, :-1]
        weighted = nuisance.T if noise_groups is None else nuisance.T / self.noise_variances(values, noise_groups)
        return values - nuisance @ np.linalg.solve(weighted @ nuisance, weighted @ values)

    def noise_variances(self, values: Array, groups: Array) -> Array:
        """Each subject's over the map, up to a factor. Where there are few features, their group's counts for more."""
        squares = (values - self.basis @ (self.basis.T @ values)) ** 2
        totals = squares.sum(axis=0)
        varies = totals > 1e-18 * (values**2).sum(axis=0)
        leverages = (self.basis**2).sum(axis=1)
        own = (squares[:, varies] / totals[varies]).sum(axis=1) / np.maximum(1 - leverages, 0.05)

        of_group = (np.bincount(groups, own) / np.bincount(groups))[groups]
        variances = own + of_group * FEATURES_OF_PRIOR / max(varies.sum(), 1)
        return np.maximum(variances, 1e-3 * variances.mean() or 1)

    def t_values(self, residuals: Array, step: float, bases: Array | None = None) -> Array:
        """Shape (n_bases, n_features). Rearranging the basis equals rearranging the residuals, and is far less work.

        Coarse scores can all be equal by luck. An infinite t would hide the rest, so one is taken to differ by `step`.
        """
        bases = self.basis[np.newaxis] if bases is None else bases
        n_bases, n_subjects, n_regressors = bases.shape
        projections = (bases.transpose(0, 2, 1).reshape(-1, n_subjects) @ residuals).reshape(n_bases, n_regressors, -1)

        # In place, since new arrays of this size take longer than the arithmetic.
        variances = np.einsum("brf,brf->bf", projections, projections)
        np.subtract(np.einsum("sf,sf->f", residuals, residuals), variances, out=variances)
        variances /= self.degrees_of_freedom
        np.maximum(variances, step**2 / n_subjects or 1, out=variances)
        return np.divide(projections[:, -1], np.sqrt(variances, out=variances), out=variances)


class Rearrangements(NamedTuple):
    """Those of one null distribution: random ones, or all others if they are no more than were asked for."""

    noun: str
    rows: Array  # (n_rearrangements, n_subjects): signs, or else positions
    is_exact: bool
    noise_groups: Array | None = None  # see `LinearModel.without_nuisance`

    @classmethod
    def flips(cls, n_subjects: int, wanted: int, seed: int, noise_groups: Array | None = None) -> Self:
        """Valid if each subject's noise is symmetric, whatever its variance."""
        is_exact = 2**n_subjects - 1 <= wanted
        if is_exact:
            is_flipped = np.arange(1, 2**n_subjects)[:, np.newaxis] >> np.arange(n_subjects) & 1
        else:
            is_flipped = stream(seed, "sign flips").integers(2, size=(wanted, n_subjects), dtype=np.int8)
        return cls("sign flips", (1 - 2 * is_flipped).astype(np.int8), is_exact, noise_groups)

    @classmethod
    def permutations(cls, regressors: Array, wanted: int, seed: int) -> Self:
        """Valid if all subjects' noise is alike, whatever its shape. Equal rows of regressors count as one."""
        _, kinds, sizes = np.unique(regressors, axis=0, return_inverse=True, return_counts=True)
        n_subjects = len(regressors)
        n_distinct = math.factorial(n_subjects) // math.prod(map(math.factorial, sizes))
        positions = np.arange(n_subjects, dtype=np.min_scalar_type(n_subjects))
        if n_distinct - 1 > wanted:
            orders = np.tile(positions, (wanted, 1))
            return cls("permutations", stream(seed, "subjects").permuted(orders, axis=1, out=orders), False)

        # Each kind of subject in turn takes every choice of the places that are left.
        places: list[tuple[int, ...]] = [()]
        for size in sizes:
            places = [
                (*taken, *chosen)
                for taken in places
                for chosen in itertools.combinations(sorted(set(range(n_subjects)) - set(taken)), size)
            ]
        orders = np.argsort(kinds.ravel(), kind="stable")[np.argsort(places, axis=1)]
        return cls("permutations", orders[(orders != positions).any(axis=1)], True)

    def of_basis(self, basis: Array, numbers: Array) -> Array:
        """Shape (len(numbers), n_subjects, n_regressors)."""
        rows = self.rows[numbers]
        return rows[:, :, np.newaxis] * basis if self.noun == "sign flips" else basis[rows]

    def __str__(self) -> str:
        return f"all {len(self.rows)} other {self.noun}" if self.is_exact else f"{len(self.rows)} {self.noun}"
