"""The collections that describe a dataset's samples (`sa`), its features (`fa`) and the whole (`a`)."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, Self

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.errors import MissingAttributeError, listing, suggestion
from mvpa_nest.utils.provenance import derived_from, shaped_by
from mvpa_nest.utils.values import as_list, as_values, factorize, matches

HINTS = {"time_coords": " Times need a plausible repetition time, which the image lacked: pass tr=seconds on loading."}


class Attribute:
    """One entry of a collection, as `collection[name]` gives it."""

    def __init__(self, collection: "Collection", name: str) -> None:
        self._collection, self.name, self._value = collection, name, collection.plain[name]

    @property
    def value(self) -> Any:
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        self._collection[self.name] = value
        self._value = self._collection.plain[self.name]

    @property
    def unique(self) -> Array:
        """The sorted distinct values."""
        return factorize(as_values(self.value))[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.value, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, index: Any) -> Any:
        return self.value[index]

    def __eq__(self, other: Any) -> Any:
        return self.value == other

    def __ne__(self, other: Any) -> Any:
        return self.value != other

    def __repr__(self) -> str:
        return f"Attribute({self.name!r}, {self.value!r})"


class Collection(MutableMapping[str, Any]):
    """Named values. `collection.name` is the value itself and `collection["name"]` is its `Attribute`.

    Parameters
    ----------
    kind : {"sa", "fa", "a"}
    length : int, optional
        The number of items that every value must have. Without it, values can be anything.
    """

    kind: str
    length: int | None
    plain: dict[str, Any]

    def __init__(self, kind: str, length: int | None = None, values: Mapping[str, Any] | None = None) -> None:
        # Ordinary assignment would store an entry.
        own = self.__dict__
        own["kind"], own["length"], own["plain"] = kind, length, {}
        if values:
            for name, value in (values.plain if type(values) is Collection else dict(values)).items():
                self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if isinstance(value, Attribute):
            value = value.value
        if self.length is not None:
            # A copy, so that editing one dataset's labels cannot reach another's.
            value = as_values(value).copy()
            if value.ndim == 0 or (len(value) == 1 and self.length != 1):
                value = np.repeat(np.atleast_1d(value), self.length, axis=0)
            if len(value) != self.length:
                item = "sample" if self.kind == "sa" else "feature"
                raise ValueError(
                    f"{self.kind}.{name} needs one value per {item}: "
                    f"the dataset has {self.length} {item}s, but {len(value)} values were given."
                )
        self.plain[name] = value

    def array(self, name: str) -> Any:
        """The value stored under `name`."""
        if name not in self.plain:
            advice = HINTS.get(name) or suggestion(name, self.plain) or f" Set it with ds.{self.kind}[{name!r}] = ..."
            raise MissingAttributeError(
                f"This dataset has no {self.kind}.{name}; its {self.kind} holds {listing(self.plain)}.{advice}"
            )
        return self.plain[name]

    def __getitem__(self, name: str) -> Attribute:
        self.array(name)
        return Attribute(self, name)

    def __getattr__(self, name: str) -> Any:
        if "plain" not in self.__dict__:  # being unpickled
            raise AttributeError(name)
        return self.array(name)

    def __delitem__(self, name: str) -> None:
        self.array(name)
        del self.plain[name]

    __setattr__ = __setitem__
    __delattr__ = __delitem__

    def __contains__(self, name: object) -> bool:
        return name in self.plain

    def __iter__(self) -> Iterator[str]:
        return iter(self.plain)

    def __len__(self) -> int:
        return len(self.plain)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.plain]

    def __repr__(self) -> str:
        return f"<{self.kind}: {','.join(sorted(self.plain))}>"

    def copy(self, names: Iterable[str] | None = None) -> Self:
        """A new collection that shares the values, or the named ones."""
        values = self.plain.copy() if names is None else {name: self.array(name) for name in as_list(names)}
        return self._holding(values, self.length)

    def take(self, index: Array) -> Self:
        """A new collection with the items at these positions."""
        return self._holding({name: value[index] for name, value in self.plain.items()}, len(index))

    def _holding(self, checked_values: dict[str, Any], length: int | None) -> Self:
        collection = object.__new__(type(self))
        collection.__dict__.update(kind=self.kind, length=length, plain=checked_values)
        return collection

    def match(self, wanted: Mapping[str, Any], strict: bool = True) -> Array:
        """Mark the items that have one of the wanted values in every named attribute."""
        chosen = np.ones(self.length or 0, dtype=bool)
        for name, values in wanted.items():
            present = self[name].unique.tolist()
            for value in as_list(values):
                if strict and value not in present:
                    raise ValueError(
                        f"{self.kind}.{name} has no value {listing([value])[1:-1]}; "
                        f"it holds {listing(present)}.{suggestion(value, present)}"
                    )
            chosen = derived_from(chosen & matches(self.plain[name], values), shaped_by(self.plain[name]))
        return chosen
