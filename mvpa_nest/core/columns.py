"""Datasets that are tables: `fa.column` names the features, NaN is a missing cell, and text is stored as codes.

`fa.categories` holds, for each column, the texts that its codes 0, 1, ... stand for; for a numeric column it is empty.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.spaces.named import Named
from mvpa_nest.utils.values import object_vector

# The code after a column's last category stands for any text that the table did not have.
NEW = "(new)"


def is_table(ds: Any) -> bool:
    """Whether the samples are a table's cells."""
    return bool(ds.fa.plain) and ds.feature_space.has_cells


@dataclass(frozen=True)
class Columns:
    """A table's layout, which new rows must be brought into.

    Parameters
    ----------
    names : list of str
    categories : list of list of str
    missing : list of str
        What the user declared to mean a missing cell.
    """

    names: list[str]
    categories: list[list[str]]
    missing: list[str] = field(compare=False)

    @classmethod
    def of(cls, ds: Any) -> "Columns":
        space = ds.feature_space
        names = space.names() if isinstance(space, Named) else range(ds.nfeatures)
        categories = ds.fa.categories if space.has_cells else [()] * ds.nfeatures
        return cls(list(map(str, names)), list(map(list, categories)), list(ds.a.plain.get("missing_cells", ())))

    @property
    def fa(self) -> dict[str, Array]:
        return {"column": object_vector(self.names), "categories": object_vector(list(map(tuple, self.categories)))}

    def frame(self, samples: Array) -> Any:
        """A pandas frame of these samples, with text in place of the codes."""
        import pandas as pd

        frame = pd.DataFrame(np.array(samples))
        for position, (name, categories) in enumerate(zip(self.names, self.categories, strict=True)):
            if categories:
                codes = checked_codes(samples[:, position], len(categories), name)
                frame[position] = object_vector([*categories, NEW, np.nan])[codes]
        return frame.set_axis(self.names, axis=1)


def checked_codes(values: Array, n_categories: int, name: str) -> Array:
    """A text column's codes as integers, with `n_categories` for a new category and one more for a missing cell."""
    codes = np.where(np.isnan(values), n_categories + 1, values)
    if ((codes != np.floor(codes)) | (codes < 0) | (values > n_categories)).any():
        raise ValueError(
            f"The column {name!r} holds categories, but arithmetic such as zscore has changed their codes. Leave that "
            "step out: a table is scaled inside each training fold, and a mapper can go into a MappedClassifier."
        )
    return codes.astype(np.intp)


def column_as_attribute(ds: Any, name: str) -> Array:
    """A predictor's numbers, or its texts."""
    position = ds.fa.column.tolist().index(name)
    values, categories = np.array(ds.samples[:, position]), ds.fa.categories[position]
    if not categories:
        return values
    return object_vector([*categories, NEW, None])[checked_codes(values, len(categories), name)]


def dataset_frame(ds: Any) -> Any:
    """See `Dataset.to_frame`."""
    import pandas as pd

    features = Columns.of(ds).frame(np.asarray(ds).reshape(len(ds), -1))
    headings = {name: ds.a.plain.get(f"{name}_column", name) for name in ("targets", "chunks")}
    attributes = {
        headings.get(name, name): list(values) if values.ndim > 1 else np.array(values)
        for name, values in ds.sa.plain.items()
    }
    return pd.concat([features, pd.DataFrame(attributes, index=features.index)], axis=1)
