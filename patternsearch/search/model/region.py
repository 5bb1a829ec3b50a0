"""The trust region: an ellipsoid whose shape follows the curvature."""

import math

import numpy as np

from ...compiled import Matrix, Struct, Vector, helper, inlined
from ...matrices import add_rows, clear, diagonalize, multiply
from ...state import State, scaled_length
from ...vectors import assign, combine, fill, rescale

# One update treats curvatures as if they differed by no more than this factor.
_CURVATURE_SPREAD = 1e3
# Axes that differ by more than this factor, in the variables' scales, would lose the short one.
_MAX_ELONGATION = 1e9
# An axis stops growing at this many widths of the box.
_MAX_WIDTHS = 1.0


class Region(Struct):
    """The points ``center + offset @ axes`` with ``|offset| <= 1``.

    Attributes
    ----------
    duals : ndarray
        The inverse: ``offset = duals @ (x - center)``.
    radius : float
        The geometric mean of the axes' lengths, over its first value.
    """

    center: Vector
    axes: Matrix
    duals: Matrix
    radius: float
    move: Vector
    factors: Vector
    turn: Matrix
    work: Matrix

    def __init__(self, size: int) -> None:
        self.center, self.move, self.factors = np.zeros((3, size))
        self.axes, self.duals, self.turn, self.work = np.zeros((4, size, size))


@helper
def reset(region: Region, lengths: Vector) -> None:
    """Lay the axes along the variables."""
    clear(region.axes)
    clear(region.duals)
    for j in range(len(lengths)):
        region.axes[j, j], region.duals[j, j] = lengths[j], 1.0 / lengths[j]
    region.radius = 1.0


@helper
def locate(region: Region, point: Vector, offset: Vector) -> None:
    """Write the offset of a point."""
    combine(region.move, point, -1.0, region.center)
    multiply(offset, region.duals, region.move)


@helper
def place(region: Region, offset: Vector, point: Vector) -> None:
    """Write the point at an offset."""
    fill(region.move, 0.0)
    add_rows(region.move, offset, region.axes)
    combine(point, region.center, 1.0, region.move)


@inlined
def reach(region: Region, j: int) -> float:
    """Return how far variable `j` can move."""
    total = 0.0
    for i in range(len(region.axes)):
        total += region.axes[i, j] ** 2
    return math.sqrt(total)


@helper
def longest_axis(region: Region, state: State) -> float:
    """Return the length of the longest axis, in the units of ``state.step``."""
    longest = 0.0
    for i in range(len(region.axes)):
        longest = max(longest, scaled_length(state, region.axes[i]))
    return longest


@helper
def resize(region: Region, factor: float) -> None:
    """Multiply the radius."""
    region.radius *= factor
    for i in range(len(region.axes)):
        rescale(region.axes[i], factor)
        rescale(region.duals[i], 1.0 / factor)


@helper
def reshape(region: Region, state: State, curvature: Matrix, rate: float) -> None:
    """Go a share of the way to the shape in which `curvature` is even, at the same volume.

    The matrix is overwritten.
    """
    factors, turn = region.factors, region.turn
    diagonalize(curvature, factors, turn)
    largest = 0.0
    for value in factors:
        largest = max(largest, abs(value))
    if not 0.0 < largest < math.inf:
        return
    _transform(region.axes, turn, region.work)
    _transform(region.duals, turn, region.work)
    _choose_factors(region, state, largest, rate)
    for i in range(len(factors)):
        rescale(region.axes[i], factors[i])
        rescale(region.duals[i], 1.0 / factors[i])


@inlined
def _choose_factors(region: Region, state: State, largest: float, rate: float) -> None:
    """Replace each eigenvalue by the factor for its axis."""
    factors, mean, shortest = region.factors, 0.0, math.inf
    for i in range(len(factors)):
        factors[i] = math.log(max(abs(factors[i]) / largest, 1.0 / _CURVATURE_SPREAD))
        mean += factors[i] / len(factors)
        shortest = min(shortest, scaled_length(state, region.axes[i]))
    for i in range(len(factors)):
        factors[i] = math.exp(0.5 * rate * (mean - factors[i]))
        overlong = scaled_length(state, region.axes[i]) > _MAX_ELONGATION * shortest
        for j in range(len(factors)):
            overlong |= abs(region.axes[i, j]) > _MAX_WIDTHS * (state.upper[j] - state.lower[j])
        if overlong:
            factors[i] = min(factors[i], 1.0)


@helper
def _transform(rows: Matrix, turn: Matrix, work: Matrix) -> None:
    """Set ``rows = turn @ rows``."""
    clear(work)
    for i in range(len(rows)):
        add_rows(work[i], turn[i], rows)
    for i in range(len(rows)):
        assign(rows[i], work[i])
