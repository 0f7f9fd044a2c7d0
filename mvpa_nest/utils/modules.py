"""Stand-ins for modules that are slow to import, and for those that PyMVPA scripts use as prefixes."""

import importlib
import sys
import threading
from types import ModuleType
from typing import Any

from mvpa_nest.numerics.collector import importing
from mvpa_nest.utils.absent import refuse_name

# scikit-learn's packages import each other in circles, which two threads must not enter at once.
_one_at_a_time = threading.RLock()


class LazyModule(ModuleType):
    """A module that is slow to import, and so is imported on first use."""

    def __getattr__(self, name: str) -> Any:
        # Tools such as `inspect` ask every module that they meet for such names.
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        with _one_at_a_time:
            if self.__name__ not in sys.modules:
                with importing():
                    importlib.import_module(self.__name__)
            return getattr(importlib.import_module(self.__name__), name)

    def __dir__(self) -> list[str]:
        return dir(importlib.import_module(self.__name__))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.__name__,)


def prefix_module(name: str, **members: Any) -> ModuleType:
    """Make the module `mvpa_nest.suite.<name>`, with advice for the members that it lacks."""
    module = ModuleType(f"mvpa_nest.suite.{name}")
    vars(module).update(members, __getattr__=lambda member: refuse_name(module.__name__, member, f"{name}."))
    sys.modules[module.__name__] = module
    return module
