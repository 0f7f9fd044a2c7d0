"""A node's by-products, which PyMVPA calls conditional attributes."""

from collections.abc import Sequence
from typing import Any

from mvpa_nest.numerics.lazy import Deferred
from mvpa_nest.utils.absent import lack_of
from mvpa_nest.utils.errors import MissingAttributeError, listing, suggestion
from mvpa_nest.utils.values import as_list

# PyMVPA lets any node enable any name, and scripts pass these to nodes that lack them. Other names are misspellings.
OFTEN_MISPLACED = {
    *("probabilities", "estimates", "predictions", "raw_estimates", "raw_predictions", "distances", "values"),
    *("sensitivity", "sensitivities", "selected_ids", "feature_ids", "null_prob", "null_t", "roi_sizes"),
    *("stats", "training_stats", "confusion", "training_confusion", "repetition_results", "datasets"),
    *("training_time", "predicting_time", "trained_targets", "trained_dataset", "trained_nsamples"),
}


class ConditionalAttribute:
    """Declare a by-product in the body of a node's class. It is written and read as `self.ca.name`.

    Parameters
    ----------
    enabled : bool, default=True
        Keep it without being asked by `enable_ca`.
    doc : str, optional

    Examples
    --------
    >>> class Peak(Measure):
    ...     position = ConditionalAttribute(enabled=False)
    ...
    ...     def _call(self, ds):
    ...         self.ca.position = int(ds.samples.argmax())
    ...         return ds.samples.max()
    >>> peak = Peak(enable_ca=["position"])
    >>> peak(Dataset([1, 7, 2])).item(), peak.ca.position
    (7, 1)
    """

    def __init__(self, enabled: bool = True, doc: str | None = None) -> None:
        self.enabled = enabled
        self.__doc__ = doc


class ConditionalAttributes:
    """A node's by-products, read as `node.ca.name`."""

    _node: Any

    def __init__(self, node: Any) -> None:
        self.__dict__["_node"] = node  # without the detour through __setattr__

    @property
    def _offered(self) -> dict[str, bool]:
        return {**self._node.byproducts, **self._node._standard_byproducts}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if self.is_set(name):
            value = {**self._node._kept, **self._node._seconds}[name]
            return value.result if isinstance(value, Deferred) else value
        owner = type(self._node).__name__
        if name not in self._offered:
            raise MissingAttributeError(self._unknown(name))
        remedy = "Run it first." if self.is_enabled(name) else f"Pass enable_ca=[{name!r}] and run it."
        raise MissingAttributeError(f"This {owner} has not recorded ca.{name}. {remedy}")

    def __setattr__(self, name: str, value: Any) -> None:
        """Record a by-product, as in `self.ca.estimates = ...`."""
        if name.startswith("_"):
            super().__setattr__(name, value)
        elif name in self._offered:
            self.keep(**{name: value})
        else:
            raise ValueError(self._unknown(name))

    def keys(self) -> list[str]:
        return list(self._offered)

    def is_set(self, name: str) -> bool:
        return name in self._node._kept or (name in self._node._seconds and self.is_enabled(name))

    def is_enabled(self, name: str) -> bool:
        node = self._node
        if node.disable_ca and name in self._listed(node.disable_ca):
            return False
        if node.enable_ca and name in self._listed(node.enable_ca):
            return True
        return node.byproducts.get(name) or node._standard_byproducts.get(name, False)

    def enable(self, names: str | Sequence[str]) -> None:
        wanted = self._listed(names)
        self._node.enable_ca = sorted({*self._listed(self._node.enable_ca), *wanted})
        self._node.disable_ca = sorted({*self._listed(self._node.disable_ca)} - {*wanted})

    def disable(self, names: str | Sequence[str]) -> None:
        self._node.disable_ca = sorted({*self._listed(self._node.disable_ca), *self._listed(names)})

    def keep(self, **values: Any) -> None:
        """Record those of the values that are enabled."""
        for name, value in values.items():
            if self.is_enabled(name):
                self._node._kept[name] = value

    def reset(self) -> None:
        self._node._kept = {}
        self._node._seconds.clear()

    def require_known(self, names: Sequence[str]) -> None:
        for name in names:
            if name != "all" and name not in OFTEN_MISPLACED and name not in self._offered:
                raise ValueError(self._unknown(name))

    def _listed(self, names: str | Sequence[str] | None) -> Sequence[str]:
        if not names:
            return ()
        self.require_known(listed := as_list(names))
        return list(self._offered) if "all" in listed else listed

    def _unknown(self, name: str) -> str:
        if advice := lack_of(type(self._node), f"ca.{name}"):
            return advice
        known = self._offered
        return f"{type(self._node).__name__} has no ca.{name}; it offers {listing(known)}.{suggestion(name, known)}"
