"""The loss and the penalties of linearized outputs, as the objective and rows of a `Program`."""

import math

import numpy as np

from ...compiled import Indices, Matrix, Struct, Vector, helper, inlined
from ...losses import ABSOLUTE, HUBER, MAX, MAX_ABSOLUTE, NO_LOSS
from ...matrices import add_outer
from ...merit import penalties
from ...state import State
from ...vectors import add, dot, fill, norm
from .program import Program, add_row

# A row that a step of this many radii cannot reach is left out.
REACH = 1.1
# With more kinks of the absolute loss within reach, their program would take long, and their sum is
# nearly smooth. Each is then rounded off over a width that is the smaller of these shares of the
# mean residual and of the mean slope. A small region at the end has few kinks, and is exact again.
_MOST_KINKS = 1000
_WIDTH_IN_RESIDUALS = 0.1
_WIDTH_IN_SLOPES = 0.3


class Linearization(Struct):
    """The outputs as ``intercepts + jacobian @ z``, with the terms first.

    Attributes
    ----------
    multipliers : ndarray
        The derivative of the merit by each output, at the program's solution.
    width : float
        Over which the kinks have been rounded off, or 0.
    sources, signs : ndarray
        The output behind each of the program's first `row_count` rows, and its sign there.
    """

    terms: int
    intercepts: Vector
    jacobian: Matrix
    multipliers: Vector
    width: float
    row_count: int
    sources: Indices
    signs: Vector

    def __init__(self, state: State, terms: int, size: int) -> None:
        self.terms, outputs = terms, terms + len(penalties(state))
        self.intercepts, self.multipliers = np.zeros((2, outputs))
        self.jacobian = np.zeros((outputs, size))
        rows_per_term = {ABSOLUTE: 1, MAX: 1, MAX_ABSOLUTE: 2}.get(state.layout.loss, 0)
        self.signs = np.zeros(rows_per_term * terms + len(penalties(state)))
        self.sources = np.zeros(len(self.signs), dtype=np.int64)


@helper
def pose(linear: Linearization, state: State, program: Program, offset: Vector) -> None:
    """Add the loss and the penalties to a program without rows. `offset` is the latest iterate."""
    loss = state.layout.loss
    fill(linear.multipliers, 0.0)
    if loss == NO_LOSS:
        _add_slope(linear, program, 0, 1.0)
    elif loss == ABSOLUTE:
        linear.width = _rounding_width(linear, offset)
        if linear.width > 0.0:
            _pose_rounded(linear, program, offset, linear.width)
        else:
            _pose_absolute(linear, program)
    elif loss >= MAX:
        _pose_maximum(linear, program, loss == MAX_ABSOLUTE)
    else:
        _pose_squares(linear, program, offset, loss == HUBER)
    for k in range(linear.terms, len(linear.intercepts)):
        penalty = penalties(state)[k - linear.terms]
        if linear.intercepts[k] + REACH * norm(linear.jacobian[k]) > 0.0:
            _add_kink(linear, program, k, 1.0, 0.0, penalty)
    linear.row_count = program.count


@inlined
def _add_slope(linear: Linearization, program: Program, k: int, slope: float) -> None:
    add(program.gradient, slope, linear.jacobian[k])
    linear.multipliers[k] = slope


@inlined
def _add_square(linear: Linearization, program: Program, k: int, curvature: float) -> None:
    add(program.gradient, curvature * linear.intercepts[k], linear.jacobian[k])
    add_outer(program.hessian, curvature, linear.jacobian[k])


@helper
def _add_kink(
    linear: Linearization, program: Program, k: int, sign: float, level: float, cap: float
) -> int:
    """Charge `cap` for each unit by which `sign` times an output is above `level`."""
    i = add_row(program, sign, linear.jacobian[k], level - sign * linear.intercepts[k], cap)
    linear.sources[i], linear.signs[i] = k, sign
    program.slope = max(program.slope, (cap if cap < math.inf else 1.0) * norm(linear.jacobian[k]))
    return i


@inlined
def _pose_squares(linear: Linearization, program: Program, offset: Vector, huber: bool) -> None:
    """Pose the Gauss-Newton model, which Huber's loss reweights."""
    for k in range(linear.terms):
        weight = 2.0 / max(abs(_output(linear, k, offset)), 1.0) if huber else 2.0
        _add_square(linear, program, k, weight)


@inlined
def _pose_absolute(linear: Linearization, program: Program) -> None:
    """Write ``|r|`` as ``s r + 2 max(-s r, 0)``, with the sign `s` that it has at the center."""
    for k in range(linear.terms):
        sign = math.copysign(1.0, linear.intercepts[k])
        _add_slope(linear, program, k, sign)
        if abs(linear.intercepts[k]) < REACH * norm(linear.jacobian[k]):
            _add_kink(linear, program, k, -sign, 0.0, 2.0)


@inlined
def _rounding_width(linear: Linearization, offset: Vector) -> float:
    """Return the width over which to round off the kinks, or 0 if they are few."""
    kinks, residuals, slopes = 0, 0.0, 0.0
    for k in range(linear.terms if linear.terms > _MOST_KINKS else 0):
        slope = norm(linear.jacobian[k])
        kinks += abs(linear.intercepts[k]) < REACH * slope
        residuals, slopes = residuals + abs(_output(linear, k, offset)), slopes + slope
    width = min(_WIDTH_IN_RESIDUALS * residuals, _WIDTH_IN_SLOPES * slopes) / linear.terms
    return width if kinks > _MOST_KINKS else 0.0


@inlined
def _pose_rounded(linear: Linearization, program: Program, offset: Vector, width: float) -> None:
    """Pose Newton's model of a loss that is a parabola within `width` of each kink."""
    for k in range(linear.terms):
        residual = _output(linear, k, offset)
        if abs(residual) < width:
            _add_square(linear, program, k, 1.0 / width)
        else:
            _add_slope(linear, program, k, math.copysign(1.0, residual))


@inlined
def _pose_maximum(linear: Linearization, program: Program, absolute: bool) -> None:
    """Put the level above each term that can be the largest somewhere in the ball."""
    top = floor = -math.inf
    for k in range(linear.terms):
        value = abs(linear.intercepts[k]) if absolute else linear.intercepts[k]
        top, floor = max(top, value), max(floor, value - REACH * norm(linear.jacobian[k]))
    for k in range(linear.terms):
        for side in range(1 + absolute):
            sign = 1.0 - 2.0 * side
            if sign * linear.intercepts[k] + REACH * norm(linear.jacobian[k]) >= floor:
                program.leveled[_add_kink(linear, program, k, sign, top, math.inf)] = 1.0


@inlined
def _output(linear: Linearization, k: int, offset: Vector) -> float:
    return linear.intercepts[k] + dot(offset, linear.jacobian[k])


@helper
def read_multipliers(linear: Linearization, state: State, program: Program) -> None:
    """Complete the multipliers from a program that has been solved."""
    loss = state.layout.loss
    for k in range(linear.terms if NO_LOSS < loss < ABSOLUTE else 0):
        residual = _output(linear, k, program.solution)
        linear.multipliers[k] = 2.0 * (min(max(residual, -1.0), 1.0) if loss == HUBER else residual)
    for i in range(linear.row_count):
        linear.multipliers[linear.sources[i]] += linear.signs[i] * program.problem.multipliers[i]
