"""What runs in a worker process.

This module travels by value and imports nothing from the package, so that a worker starts without
importing Numba.
"""

import io
import multiprocessing
import os
import pickle
import random
import sys
import threading
import time
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_SECONDS_BETWEEN_CHECKS = 0.2


class _Unpickler(pickle.Unpickler):
    def __init__(self, packed: bytes, futures: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(packed))
        self._futures = futures

    def persistent_load(self, index: int) -> Any:
        return self._futures[index]


def unpack(packed: bytes, futures: Sequence[Any] = ()) -> Callable[[Any], Any]:
    """Return the task that `packing.pack` packed, given the values of its Dask futures."""
    task, in_script, initialized, seeds, run, caller = _Unpickler(packed, futures).load()
    if caller != os.getpid():
        _keep_own_globals(in_script.__globals__, initialized)
        if _storage().get("run") != run:
            _storage()["run"] = run
            _reseed_modules(seeds)
    return task


def call(packed: bytes, x: Any, *futures: Any) -> Any:
    """Apply a packed task to a point."""
    return unpack(packed, futures)(x)


def _storage() -> dict[str, Any]:
    """Return a dict that outlives a call, as the globals of this module do not."""
    return vars(sys.modules["__main__"]).setdefault("_patternsearch", {})


def _keep_own_globals(received: dict[str, Any], initialized: set[str]) -> None:
    """Prefer this process's globals where the pool's initializer names them or the caller has none.

    All others may have changed in the caller since the pool started.
    """
    own = _script_globals()
    if own.get("__file__") == received.get("__file__"):
        kept = [name for name in own if name in initialized or received.get(name) is None]
        received.update({name: own[name] for name in kept})


def _script_globals() -> dict[str, Any]:
    # In a spawned process, `__main__` is only a copy of the globals that its functions write to.
    main = vars(sys.modules["__main__"])
    spaces = [value.__globals__ for value in list(main.values()) if type(value) is FunctionType]
    return next((one for one in spaces if one.get("__name__") == "__mp_main__"), main)


def seed_of(generator: Any) -> Any:
    """Return what is equal for two copies of a generator: its seed if known, or else its state."""
    if isinstance(generator, random.Random):
        return hash(generator.getstate()[1])
    if isinstance(generator, np.random.RandomState):
        return repr(generator.get_state(legacy=False))
    return repr(generator.bit_generator.seed_seq)


def _reseed_modules(seeds: dict[tuple[str, str], Any]) -> None:
    """Reseed the modules' generators that a fork or an import has made alike in every worker."""
    for (module, name), seed in seeds.items():
        generator = getattr(sys.modules.get(module), name, None)
        if isinstance(generator, GENERATORS) and seed_of(generator) == seed:
            _reseed(generator)


def _reseed(generator: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)().state
    elif isinstance(generator, np.random.RandomState):
        kind = getattr(np.random, generator.get_state(legacy=False)["bit_generator"])
        generator.set_state(kind().state)
    else:
        generator.seed()


def settle(packed: bytes, parent: int) -> None:
    """Start a worker that serves one task, and ends when its parent does."""
    _storage()["packed"] = packed
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def serve(x: Any) -> Any:
    """Apply the task that this worker was started with."""
    storage = _storage()
    # Unpacked here, an error reaches the caller; in `settle` it would only break the pool.
    if "task" not in storage:
        storage["task"] = unpack(storage["packed"])
        del storage["packed"]
    return storage["task"](x)


def _end_with(parent: int) -> None:
    if sys.platform == "win32":
        multiprocessing.parent_process().join()
    else:
        # Here loky gives a worker no handle on its parent, but an orphan is adopted by another.
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_CHECKS)
    os._exit(1)
