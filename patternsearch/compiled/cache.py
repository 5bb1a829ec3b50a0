"""Numba's disk cache, made to notice an edit anywhere in the package."""

import hashlib
from collections.abc import Callable
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


def _digest(folder: Traversable) -> bytes:
    digest = hashlib.sha256()
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            digest.update(entry.read_bytes())
        elif entry.name.isidentifier() and entry.name != "__pycache__" and entry.is_dir():
            digest.update(_digest(entry))
    return digest.digest()


_SOURCES = _digest(files("patternsearch"))


class PackageCache(FunctionCache):
    """A cache that is valid for one state of all the sources.

    Numba's own checks only the file of the cached function, whose machine code also holds its
    callees and constants from other files.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), _SOURCES
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)
