"""From what the user's functions return to an evaluation, as the engine stores it."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..compiled import Vector
from ..losses import LOSSES, NO_LOSS, apply_loss
from ..outputs import join_outputs
from .constraints import Nonlinear, as_floats

MAX_RESIDUALS = 100_000
_NONE = np.zeros(0)


class Evaluation(NamedTuple):
    """The outcome at one point, which has all variables. A failed one has only a first output."""

    x: Vector
    outputs: Vector
    residuals: Vector = _NONE
    constraint_values: Sequence[Vector] = ()
    error: str | None = None
    seconds: float = math.nan


def failure(x: Vector, error: Exception | None = None, seconds: float = math.nan) -> Evaluation:
    """Return an evaluation without a value."""
    text = None if error is None else repr(error)
    return Evaluation(x, join_outputs(math.nan), error=text, seconds=seconds)


def as_value(returned: Any) -> float:
    """Return the one real number that an objective gave."""
    if isinstance(returned, float):
        return returned
    if isinstance(returned, tuple) and len(returned) > 1:
        raise ValueError(
            "The objective must return one number, not a tuple. To return constraint values "
            "too, add an `OutputConstraint`; to return residuals, give a `loss`."
        )
    array = np.asanyarray(returned)
    if array.size != 1:
        raise ValueError(
            f"The objective must return one number, not shape {array.shape}. To return "
            "residuals, give a `loss`."
        )
    if np.ma.is_masked(array):
        return math.nan
    value = array.item()
    if not hasattr(value, "__float__") or isinstance(value, complex):
        raise TypeError(f"The objective must return a real number, not {returned!r}.")
    return float(value)


def _as_residuals(returned: Any) -> Vector:
    array = np.asanyarray(returned)
    if array.dtype.kind in "cSU" or returned is None:
        raise TypeError(f"With a `loss`, the objective must return real numbers, not {returned!r}.")
    if not 1 <= array.size <= MAX_RESIDUALS:
        raise ValueError(f"A `loss` takes 1 to {MAX_RESIDUALS:,} residuals, not {array.size:,}.")
    return as_floats(array)


class Reader:
    """Reads the replies of one problem's objective and nonlinear constraints."""

    def __init__(self, constraints: list[Nonlinear], loss: str | None) -> None:
        if loss not in LOSSES:
            raise ValueError(f"`loss` must be one of {LOSSES}, not {loss!r}.")
        self.constraints, self.loss = constraints, LOSSES.index(loss)
        # The place of the constraint whose values the objective returns.
        self.shared = next((k for k, one in enumerate(constraints) if one.function is None), None)

    def read(
        self, x: Vector, returned: Any, others: Sequence[Any], seconds: float = math.nan
    ) -> Evaluation:
        """Combine what the objective returned with what the constraint functions returned."""
        replies, residuals = list(others), _NONE
        if self.shared is not None:
            returned, own = _split_pair(returned)
            replies.insert(self.shared, own)
        if self.loss == NO_LOSS:
            value = as_value(returned)
        else:
            residuals = _as_residuals(returned)
            value = apply_loss(self.loss, residuals)
        if not value < math.inf:
            return Evaluation(x, join_outputs(value), seconds=seconds)
        values = list(map(Nonlinear.read, self.constraints, replies))
        excess = chain.from_iterable(map(Nonlinear.excess, self.constraints, values))
        return Evaluation(x, join_outputs(value, excess), residuals, values, None, seconds)


def _split_pair(returned: Any) -> tuple[Any, Any]:
    if isinstance(returned, tuple | list) and len(returned) == 2:
        return returned[0], returned[1]
    if returned is np.ma.masked or (isinstance(returned, float) and not returned < math.inf):
        return returned, None
    raise TypeError(
        "With an `OutputConstraint`, the objective must return (value, constraint values), or "
        f"NaN if it failed, not {returned!r}."
    )
