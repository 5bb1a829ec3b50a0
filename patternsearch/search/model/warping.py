"""A logarithmic warp of the objective, which makes steep walls look more like a quadratic.

A change y from the center becomes ``scale * log(1 + y / scale)``. That keeps the gradient and the
order of the values, and an infinite scale changes nothing.
"""

import math

from ... import regression
from ...compiled import Vector, helper, inlined
from ...regression import Regression
from ...vectors import quantile

# The finite scales that are tried: the first, in median changes, their ratio, and their number.
_MILDEST = 5.0
_RATIO = 0.2
_SCALES = 3
# With fewer degrees of freedom than this, the likelihood cannot tell the scales apart.
_LEAST_FREEDOM = 3


@inlined
def warp(change: float, scale: float) -> float:
    """Return the warped change, which is -inf for a fall by the scale or more."""
    return change if scale == math.inf else scale * math.log1p(max(change / scale, -1.0))


@helper
def likeliest_scale(fitter: Regression, changes: Vector, values: Vector, work: Vector) -> float:
    """Return the scale under which the changes are likeliest. The last two vectors are scratch."""
    if regression.degrees_of_freedom(fitter) < _LEAST_FREEDOM:
        return math.inf
    median, least = quantile(changes, 0.5), math.inf
    scale = best = math.inf
    for trial in range(1 + _SCALES if median > 0.0 else 0):
        # The warp's Jacobian makes the likelihoods of different scales comparable.
        flattening = 0.0
        for i in range(len(changes)):
            values[i] = warp(changes[i], scale)
            flattening += values[i] / scale / len(changes)
        deviance = math.log(regression.misfit(fitter, values, work)) + 2.0 * flattening
        if deviance < least:
            least, best = deviance, scale
        scale = _MILDEST * _RATIO**trial * median
    return best
