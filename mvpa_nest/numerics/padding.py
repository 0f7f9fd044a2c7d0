"""Matrices that kernels can read in whole vectors."""

from typing import Any

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.lanes import LANES
from mvpa_nest.numerics.tiles import aligned


def padded_matrix(n_rows: int, n_columns: int, dtype: Any, multiple: int = LANES) -> Array:
    """Room for a matrix, followed in each row by zeros up to a `multiple` of columns."""
    width = n_columns + -n_columns % multiple
    matrix = aligned(n_rows * width, dtype).reshape(n_rows, width)
    matrix[:, n_columns:] = 0
    return matrix
