"""What poll sets, step rules and search steps have in common."""

import copy

import numpy as np
from numba.extending import is_jitted
from numpy.typing import ArrayLike

from .compiled import Matrix, Struct
from .state import State


class Part(Struct):
    """Base class of the pluggable parts.

    Each method of a part's protocol is plain Python or ``@njit``. A compiled method runs inside
    the compiled loop and sees the part's annotated fields (see `patternsearch.compiled.Struct`).
    A part with a compiled method is copied for each run, so one instance can serve many at once.
    """

    def start(self, state: State) -> None:
        """Allocate arrays and reset counters for a run. This is always plain Python."""

    def widen(self, state: State) -> None:
        """Resize what depends on the number of outputs or residuals, once a reply reveals it."""


def for_one_run(part: Part) -> Part:
    """Copy a compiled part: two runs that shared its arrays could corrupt memory."""
    names = ("propose", "directions", "update", "observe")
    compiled = any(is_jitted(getattr(type(part), name, None)) for name in names)
    return copy.copy(part) if compiled else part


def write_rows(out: Matrix, returned: ArrayLike | None, source: str) -> int:
    """Copy the rows that a user's function returned into `out`, and return their number."""
    rows = np.asarray([] if returned is None else returned, dtype=float)
    if rows.size == 0:
        return 0
    rows = np.atleast_2d(rows)
    if rows.shape[1:] != out.shape[1:] or len(rows) > len(out):
        raise ValueError(
            f"The {source} returned shape {rows.shape}, but it must return at most {len(out)} rows "
            f"of the {out.shape[1]} free variables. For more rows, subclass it and set `capacity`."
        )
    out[: len(rows)] = rows
    return len(rows)
