"""A quadratic program in the unit ball, as a series of least-distance problems."""

import math

import numpy as np

from ... import least_distance
from ...compiled import Matrix, Struct, Vector, helper, inlined
from ...least_distance import LeastDistance
from ...matrices import add_rows, clear, diagonalize, multiply
from ...vectors import assign, dot, fill, norm, rescale

# A solution this near to the sphere counts as on it. A few shifts usually get there.
_RADIUS_TOLERANCE = 0.03
_MAX_SHIFTS = 24
# The least curvature, as a share of the largest slope. It makes a linear program strictly convex.
_LEAST_CURVATURE = 1e-7
# The level gets the curvature at which it would come to rest after this many times its range.
_LEVEL_RANGES = 100.0
# Room that keeps the two sides of an equality from conflicting by rounding.
_ROOM = 1e-13


class Program(Struct):
    """Minimize ``gradient @ z + z @ hessian @ z / 2 + level`` over ``|z| <= 1`` and the level.

    The first `count` rows demand ``rows @ z - leveled * level <= limits``. They are soft where
    they have a finite cap, as in `LeastDistance`. The level bounds the terms of a maximum.

    Attributes
    ----------
    slope : float
        About how much the whole objective, with its soft rows and its level, varies in the ball.
    """

    gradient: Vector
    hessian: Matrix
    count: int
    rows: Matrix
    limits: Vector
    leveled: Vector
    slope: float
    solution: Vector
    problem: LeastDistance

    # The same in the basis of the Hessian's eigenvectors.
    curvatures: Vector
    basis: Matrix
    turned_gradient: Vector
    turned_rows: Matrix
    turned_solution: Vector
    widths: Vector

    def __init__(self, row_count: int, size: int) -> None:
        self.gradient, self.solution, self.curvatures = np.zeros((3, size))
        self.turned_gradient, self.turned_solution, self.widths = np.zeros((3, size))
        self.hessian, self.basis = np.zeros((2, size, size))
        self.rows, self.turned_rows = np.zeros((2, row_count, size))
        self.limits, self.leveled = np.zeros((2, row_count))
        self.problem = LeastDistance(row_count, size + 1)


@inlined
def empty(program: Program) -> None:
    """Drop the objective and all rows."""
    fill(program.gradient, 0.0)
    clear(program.hessian)
    program.count, program.slope = 0, 0.0


@helper
def add_row(program: Program, sign: float, row: Vector, limit: float, cap: float) -> int:
    """Demand ``sign * row @ z <= limit``, and return the number of that row."""
    i = program.count
    assign(program.rows[i], row)
    rescale(program.rows[i], sign)
    program.limits[i], program.leveled[i], program.problem.caps[i] = limit, 0.0, cap
    program.count += 1
    return i


@helper
def solve(program: Program) -> bool:
    """Find the solution and the multipliers, if possible. The Hessian is overwritten."""
    diagonalize(program.hessian, program.curvatures, program.basis)
    multiply(program.turned_gradient, program.basis, program.gradient)
    for i in range(program.count):
        multiply(program.turned_rows[i], program.basis, program.rows[i])
    lowest, program.slope = 0.0, max(program.slope, norm(program.gradient))
    for curvature in program.curvatures:
        lowest = min(lowest, curvature)
    for j in range(len(program.curvatures)):
        program.curvatures[j] -= lowest
    length = _find_shift(program)
    fill(program.solution, 0.0)
    add_rows(program.solution, program.turned_solution, program.basis)
    rescale(program.solution, 1.0 / max(length, 1.0))
    return length < math.inf


@inlined
def _find_shift(program: Program) -> float:
    """Add to the curvatures until the solution is in the ball, and return its length.

    The reciprocal of the length is nearly linear in the shift (Moré and Sorensen, 1983), which
    suits the secant method. Rows make it level in places, so bisection takes every other turn.
    """
    low, high, shift = 0.0, math.inf, _LEAST_CURVATURE * program.slope
    low_gap = high_gap = length = 0.0
    for turn in range(_MAX_SHIFTS):
        length = _solve_shifted(program, shift)
        gap = 1.0 / length - 1.0
        if abs(gap) <= _RADIUS_TOLERANCE or (turn == 0 and gap > 0.0):
            break
        if gap > 0.0:
            high, high_gap = shift, gap
        else:
            low, low_gap = shift, gap
        if high == math.inf:
            shift = max(4.0 * shift, program.slope)
        elif turn % 2 and high_gap < math.inf:
            shift = low + (high - low) * low_gap / (low_gap - high_gap)
        else:
            shift = math.sqrt(low) * math.sqrt(high)
    return length


@helper
def _solve_shifted(program: Program, shift: float) -> float:
    """Solve without the ball, and return the solution's length, or inf if there is none."""
    problem, widths, solution = program.problem, program.widths, program.turned_solution
    size, level_range = len(widths), _LEVEL_RANGES * program.slope
    for j in range(size):
        widths[j] = 1.0 / math.sqrt(program.curvatures[j] + shift)
        solution[j] = -program.turned_gradient[j] * widths[j] ** 2
    room = _ROOM * norm(solution)
    for i in range(program.count):
        row, leveled = program.turned_rows[i], program.leveled[i]
        for j in range(size):
            problem.rows[i, j] = row[j] * widths[j]
        problem.rows[i, size] = -leveled * math.sqrt(level_range)
        problem.limits[i] = program.limits[i] - dot(row, solution) - leveled * level_range
        problem.limits[i] += room * norm(row)
    if not least_distance.solve(problem, program.count):
        return math.inf
    for j in range(size):
        solution[j] += widths[j] * problem.solution[j]
    length = norm(solution)
    return length if length < math.inf else math.inf
