"""Keep what a function computed from an object for as long as that object lives."""

from collections.abc import Callable
from typing import Self, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Memoized:
    """An unchanging object that remembers the results of functions of itself."""

    def cached(self, compute: Callable[[Self, *Arguments], T], *arguments: *Arguments) -> T:
        """Return `compute(self, *arguments)`, and call it only the first time."""
        results: dict[object, T] = vars(self).setdefault("_results", {})
        key = (compute, *arguments)
        if key not in results:
            results[key] = compute(self, *arguments)
        return results[key]

    def clear_cached(self) -> None:
        """Forget those results. They may refer back to the object, and so delay its collection."""
        vars(self).pop("_results", None)
