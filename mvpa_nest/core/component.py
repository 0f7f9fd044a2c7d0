"""Objects that are defined by their parameters."""

import dataclasses
import inspect
from collections.abc import Hashable, Iterator
from copy import deepcopy
from operator import attrgetter
from typing import Any, ClassVar, Self, dataclass_transform

from sklearn.base import BaseEstimator

PLAIN = frozenset({type(None), bool, int, float, str})


@dataclass_transform(eq_default=False)
class Component(BaseEstimator):
    """A dataclass over scikit-learn's `BaseEstimator`: annotated class attributes become the parameters."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    # Parameters that have no bearing on what is computed.
    _cosmetic: ClassVar[tuple[str, ...]] = ()
    _parameters: ClassVar[dict[str, Any]] = {}
    _declared: ClassVar[bool] = True
    _read_settings: ClassVar[Any] = attrgetter("_declared", "_declared")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._declared = cls._declared and "__init__" not in vars(cls)
        if inspect.get_annotations(cls):
            dataclasses.dataclass(cls, init=cls._declared, eq=False, repr=False)
            fields = sorted(dataclasses.fields(cls), key=lambda field: bool(field.kw_only))
            cls._parameters = {field.name: field.default for field in fields}
        # The first two names make it return a tuple, however few settings there are.
        settings = (name for name in cls._parameters if name not in cls._cosmetic)
        cls._read_settings = attrgetter("_declared", "_declared", *settings)

    def fingerprint(self) -> Hashable:
        """Equal for components that compute the same thing, which lets candidates share a step."""
        if not self._declared:  # a hand-written constructor may keep settings that we cannot see
            return id(self)
        values = self._read_settings(self)
        kinds = tuple(map(type, values))
        key: Any = type(self), kinds, values if PLAIN.issuperset(kinds) else tuple(map(_fingerprint, values))
        return key

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Three times as fast as the default, which matters since a warehouse query copies every member."""
        twin = memo[id(self)] = object.__new__(type(self))
        state: Any = self.__getstate__()
        twin.__setstate__({name: one if type(one) in PLAIN else deepcopy(one, memo) for name, one in state.items()})
        return twin

    def walk(self) -> Iterator[Any]:
        """This component and all values among its parameters, at any depth."""
        yield self
        for name in self._parameters:
            value = getattr(self, name)
            for item in value if isinstance(value, (list, tuple)) else (value,):
                if isinstance(item, Component):
                    yield from item.walk()
                else:
                    yield item

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        shown = []
        for name, default in self._parameters.items():
            value = getattr(self, name, default)
            text = getattr(value, "__name__", None) or " ".join(repr(value).split())
            if default is dataclasses.MISSING:
                shown.append(text)
            elif name not in self._cosmetic and value is not default and repr(value) != repr(default):
                shown.append(f"{name}={text}")
        return f"{type(self).__name__}({', '.join(shown)})"


def _fingerprint(value: Any) -> Hashable:
    if value is None or isinstance(value, (str, int, float)):
        return type(value).__name__, value
    if isinstance(value, Component):
        return value.fingerprint()
    if isinstance(value, (list, tuple)):
        return tuple(map(_fingerprint, value))
    return id(value)
