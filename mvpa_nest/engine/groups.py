"""Groups of rows, such as chunks, whose sums serve every training set that holds them whole."""

from typing import NamedTuple

import numpy as np

from mvpa_nest.numerics.arrays import Array


class Groups(NamedTuple):
    codes: Array  # (row,): numbers from 0
    sizes: Array  # (group,)

    @classmethod
    def of(cls, names: Array) -> "Groups":
        return cls(*np.unique(names, return_inverse=True, return_counts=True)[1:])

    def joined(self, least_rows: int) -> "Groups":
        """Each group takes in the next ones until it has this many rows."""
        joined_codes, code, n_rows = [], 0, 0
        for size in self.sizes.tolist():
            joined_codes.append(code)
            code, n_rows = (code + 1, 0) if n_rows + size >= least_rows else (code, n_rows + size)
        return Groups.of(np.array(joined_codes)[self.codes])

    def covered_by(self, rows: Array) -> tuple[Array, Array]:
        """Mark the groups that have each of their rows once among `rows`, and return the rows that are left."""
        codes = self.codes[rows]
        is_whole = np.bincount(codes, minlength=len(self.sizes)) == self.sizes
        is_whole[self.codes[np.bincount(rows, minlength=len(self.codes)) > 1]] = False
        return is_whole, rows[~is_whole[codes]]
