"""Inner products of rows, in float64 whatever the stored type, and without a copy of the data."""

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import kernel
from mvpa_nest.numerics.tiles import DEPTH, SIDE, Triangles, add_panel, aligned, count_strips


def row_products(data: Array, start: int, stop: int) -> Triangles:
    """The Gram matrices of `data` (region, row, feature), over the features from `start` to `stop`."""
    products = Triangles.empty(*data.shape[:2])
    _fill(data, start, stop, products.values)
    return products


@kernel
def _fill(data: Array, start: int, stop: int, products: Array) -> None:
    n_rows, n_strips = data.shape[1], count_strips(data.shape[1])
    panel, so_far = aligned(n_strips * DEPTH * SIDE), np.empty(1, np.intp)
    panel[-DEPTH * SIDE :] = 0.0
    for region in range(len(data)):
        so_far[0] = region * products.shape[1]
        for first in range(start, stop, DEPTH):
            depth = min(DEPTH, stop - first)
            for row in range(n_rows):
                at = row // SIDE * DEPTH * SIDE + row % SIDE
                for feature in range(depth):
                    panel[np.uint64(at + feature * SIDE)] = data[region, row, np.uint64(first + feature)]
            add_panel(products, so_far[0], products, so_far[: int(first > start)], panel, n_strips, depth)
