"""Squared distances, and the nearest samples."""

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import kernel


@kernel
def distances_from_products(products: Array, row_norms: Array, column_norms: Array) -> Array:
    """Squared distances (region, row, column), from inner products and squared lengths."""
    distances = np.empty(products.shape)
    for region in range(len(products)):
        own, others = row_norms[region % len(row_norms)], column_norms[region % len(column_norms)]
        for row in range(products.shape[1]):
            source, target = products[region, row], distances[region, row]
            for column in range(len(target)):
                distance = -2 * source[column] + own[row] + others[column]
                target[column] = 0.0 if distance < 0 else distance
    return distances


@kernel
def nearest_rows(factor: float, values: Array, row_terms: Array, column_terms: Array, k: int) -> tuple[Array, Array]:
    """Each column's `k` nearest rows and their distances, both (region, k, column). A tie goes to the earlier row.

    A distance is `factor * value + row term + column term`, which spares a second matrix.
    """
    n_regions, n_rows, n_columns = values.shape
    nearest, least = np.zeros((n_regions, k, n_columns), np.intp), np.full((n_regions, k, n_columns), np.inf)
    for region in range(n_regions):
        found, best, bar = nearest[region], least[region], least[region, k - 1]
        own, others = row_terms[region % len(row_terms)], column_terms[region % len(column_terms)]
        for row in range(n_rows):
            term = own[row]
            # Most rows are nobody's neighbour, which a loop without branches finds out several times faster.
            n_nearer = 0
            for column in range(n_columns):
                n_nearer += factor * values[region, row, column] + term + others[column] < bar[column]
            for column in range(n_columns if n_nearer else 0):
                distance = factor * values[region, row, column] + term + others[column]
                if distance < bar[column]:
                    place = min(row, k - 1)
                    while place > 0 and best[place - 1, column] > distance:
                        found[place, column], best[place, column] = found[place - 1, column], best[place - 1, column]
                        place -= 1
                    found[place, column], best[place, column] = row, distance
    return nearest, least
