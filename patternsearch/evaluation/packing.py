"""Pickling a task for other processes, where `remote` unpacks it."""

import io
import os
import random
import sys
from collections.abc import Callable
from functools import cached_property, partial
from types import FunctionType
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np

from . import remote

cloudpickle.register_pickle_by_value(remote)


class _Pickler(cloudpickle.Pickler):
    """Sends each random generator as a new one: copies would all repeat the same draws."""

    def reducer_override(self, value: Any) -> Any:
        # A `Generator` has no state but that of its bit generator.
        is_legacy = type(value) in (np.random.RandomState, random.Random)
        if is_legacy or isinstance(value, np.random.BitGenerator):
            return type(value), ()
        return super().reducer_override(value)


class _DaskPickler(_Pickler):
    """Leaves Dask's futures out and lists them, since only Dask can look up their values."""

    def __init__(self, file: io.BytesIO, futures: list[Any]) -> None:
        from distributed import Future

        super().__init__(file)
        self._futures, self._future_type = futures, Future

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, self._future_type):
            return None
        self._futures.append(value)
        return len(self._futures) - 1


def pack(task: Any, initializer: Any = None, futures: list[Any] | None = None) -> bytes:
    """Pickle a task for a pool with this `initializer`. Dask's futures are moved to `futures`."""
    script = vars(sys.modules["__main__"])
    # Functions that are pickled together share their globals, so this one leads to the task's.
    in_script = FunctionType((lambda: None).__code__, script)
    initialized = _names_in(initializer, script, set())
    file = io.BytesIO()
    pickler = _Pickler(file) if futures is None else _DaskPickler(file, futures)
    pickler.dump((task, in_script, initialized, _module_seeds(), uuid4().int, os.getpid()))
    return file.getvalue()


def _names_in(function: Any, script: dict[str, Any], found: set[str]) -> set[str]:
    """Add the names that a function of the script uses, itself or through those that it calls."""
    if isinstance(function, partial):
        return _names_in(function.func, script, found)
    if isinstance(function, FunctionType) and function.__globals__ is script:
        for name in set(function.__code__.co_names) - found:
            found.add(name)
            _names_in(script.get(name), script, found)
    return found


def _module_seeds() -> dict[tuple[str, str], Any]:
    """Return the seeds of the modules' global generators, which a worker has without pickling."""
    return {
        (module_name, name): remote.seed_of(value)
        for module_name, module in list(sys.modules.items())
        if type(module) is type(sys)  # Looking into a lazy module would load it.
        for name, value in list(vars(module).items())
        if type(value) in remote.GENERATORS
    }


class Portable:
    """A task that any pool can pickle. Threads call it as it is, and nothing is packed for them."""

    def __init__(self, task: Callable[[Any], Any], workers: Any) -> None:
        self._task = task
        method = workers.func if isinstance(workers, partial) else workers
        # The pools of the standard library and of loky have no public name for it.
        self._initializer = getattr(getattr(method, "__self__", method), "_initializer", None)

    def __call__(self, x: Any) -> Any:
        """Apply the task in this process."""
        return self._task(x)

    @cached_property
    def _pickled(self) -> bytes:
        return cloudpickle.dumps(partial(remote.call, pack(self._task, self._initializer)))

    def __reduce__(self) -> tuple[Any, ...]:
        return cloudpickle.loads, (self._pickled,)
