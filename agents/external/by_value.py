"""Copying and pickling an agent that holds someone else's code."""

import copyreg
import io
import pickle
from typing import Any, Self

import cloudpickle


class PicklesByValue:
    """Copies as a function does, and pickles by value, lambdas and closures included."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        data = io.BytesIO()
        _Pickler(data).dump(self)
        return pickle.loads, (data.getvalue(),)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Not by `__reduce__` again: a closure may hold an env whose opponent is this very agent.
        if isinstance(value, PicklesByValue):
            return copyreg.__newobj__, (type(value),), vars(value)  # type: ignore[attr-defined]
        return super().reducer_override(value)
