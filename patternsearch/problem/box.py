"""The start, the bounds and the grids of the user's variables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds

from ..compiled import Flags, Vector

# The parts keep a few dense n x n matrices, about 2 GB in all at this size.
MAX_VARIABLES = 5000


@dataclass
class Box:
    """All variables. One with ``grid[i] > 0`` takes the values ``origin[i] + k * grid[i]``."""

    start: Vector
    lower: Vector
    upper: Vector
    grid: Vector
    origin: Vector


def read_box(
    x0: ArrayLike | None, bounds: Any, integrality: ArrayLike | None, grid: ArrayLike | None
) -> Box:
    """Check the user's arguments, and move the start and the bounds onto the grids."""
    start = None if x0 is None else _read_start(x0)
    lower, upper = _read_bounds(bounds, None if start is None else len(start))
    if start is None:
        if not (np.isfinite(lower).all() and np.isfinite(upper).all()):
            raise ValueError("`x0` can be omitted only when all `bounds` are finite.")
        start = lower / 2 + upper / 2
    size = len(start)
    if size > MAX_VARIABLES:
        raise ValueError(f"{size} variables are more than the limit of {MAX_VARIABLES}.")
    box = Box(np.clip(start, lower, upper), lower, upper, np.zeros(size), np.zeros(size))
    if grid is not None:
        box.grid = per_variable(grid, size, "grid")
        if not (np.isfinite(box.grid).all() and (box.grid >= 0).all()):
            raise ValueError("`grid` must hold positive spacings, and 0 for continuous variables.")
        box.origin = np.where(box.grid > 0, lower if x0 is None else start, 0.0)
    if integrality is not None:
        _make_integer(box, _read_flags(integrality, size))
    if box.grid.any():
        _snap_to_grid(box)
    return box


def per_variable(value: ArrayLike, size: int, name: str) -> Vector:
    """Broadcast an option to one float per variable."""
    array = np.asarray(value, dtype=float)
    if array.shape not in ((), (1,), (size,)):
        raise ValueError(f"`{name}` has shape {array.shape}, but there are {size} variables.")
    return np.full(size, array)


def _read_start(x0: ArrayLike) -> Vector:
    if np.iscomplexobj(x0):
        raise TypeError("`x0` must be real.")
    start = np.array(x0, dtype=float, ndmin=1)
    if start.ndim != 1 or start.size == 0:
        raise ValueError(f"`x0` must be a number or a nonempty vector, not of shape {start.shape}.")
    if not np.isfinite(start).all():
        raise ValueError("`x0` contains NaN or inf.")
    return start


def _read_bounds(bounds: Any, size: int | None) -> tuple[Vector, Vector]:
    if bounds is None:
        return np.full(size or 1, -np.inf), np.full(size or 1, np.inf)
    if isinstance(bounds, Bounds):
        lows, highs = bounds.lb, bounds.ub
    else:
        pairs = np.array(list(bounds) if isinstance(bounds, Iterator) else bounds, object, ndmin=2)
        if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
            raise ValueError("`bounds` must be a `Bounds` or one (lower, upper) pair per variable.")
        lows = [-np.inf if low is None else low for low in pairs[:, 0]]
        highs = [np.inf if high is None else high for high in pairs[:, 1]]
    size = size or len(lows)
    lower, upper = per_variable(lows, size, "bounds"), per_variable(highs, size, "bounds")
    empty = ~(lower <= upper) | (lower == np.inf) | (upper == -np.inf)
    if empty.any():
        i = int(empty.argmax())
        raise ValueError(
            f"`bounds` leave no value for variable {i}: lower is {lower[i]} and upper {upper[i]}."
        )
    return lower, upper


def _read_flags(integrality: ArrayLike, size: int) -> Flags:
    given = np.asarray(integrality)
    flags = per_variable(given, size, "integrality")
    # A lone number in a list reads as the index of a variable just as well as a flag for all.
    lone = given.dtype != bool and given.shape == (1,) and size > 1
    if lone or not np.isin(flags, (0, 1)).all():
        raise ValueError(
            f"`integrality` needs True or False for each of the {size} variables, not indices."
        )
    return flags != 0


def _make_integer(box: Box, integer: Flags) -> None:
    if (box.grid[integer] % 1).any():
        raise ValueError("The `grid` of an integer variable must be a whole number.")
    box.grid[integer] = np.maximum(box.grid[integer], 1.0)
    box.origin[integer] = np.rint(box.origin[integer])


def _snap_to_grid(box: Box) -> None:
    on = box.grid > 0
    origin, grid = box.origin[on], box.grid[on]
    # The slack keeps a bound such as 0.3 on a grid of 0.1, which rounding puts just outside.
    slack = np.where(grid % 1 == 0, 0.0, 1e-9)
    first = np.ceil((box.lower[on] - origin) / grid - slack)
    last = np.floor((box.upper[on] - origin) / grid + slack)
    if (first > last).any():
        i = int(np.flatnonzero(on)[(first > last).argmax()])
        raise ValueError(f"The `bounds` of variable {i} hold no integer or point of its grid.")
    nearest = np.clip(np.rint((box.start[on] - origin) / grid), first, last)
    snapped = np.clip(origin + grid * [first, last, nearest], box.lower[on], box.upper[on])
    box.lower[on], box.upper[on], box.start[on] = snapped
