"""The losses that reduce a vector of residuals to the objective."""

import math

from .compiled import Vector, helper, jit

LOSSES = (None, "squares", "huber", "absolute", "max", "max_absolute")
NO_LOSS, SQUARES, HUBER, ABSOLUTE, MAX, MAX_ABSOLUTE = range(len(LOSSES))


@helper
def loss_of(loss: int, residuals: Vector) -> float:
    """Return the loss, or NaN if a residual is NaN.

    Huber's is SciPy's in `least_squares`, without its factor of a half: the square of a residual
    up to 1, and linear beyond.
    """
    total = -math.inf if loss >= MAX else 0.0
    for residual in residuals:
        size = abs(residual)
        if math.isnan(residual):
            return math.nan
        if loss >= MAX:
            total = max(total, residual if loss == MAX else size)
        elif loss == ABSOLUTE:
            total += size
        else:
            total += 2.0 * size - 1.0 if loss == HUBER and size > 1.0 else size * size
    return total


@jit
def apply_loss(loss: int, residuals: Vector) -> float:
    """Call `loss_of` from Python."""
    return loss_of(loss, residuals)
