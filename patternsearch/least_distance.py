"""The shortest vector that satisfies linear inequalities."""

import math

import numpy as np

from .compiled import Indices, Matrix, Struct, Vector, helper, inlined
from .vectors import add, assign, dot, fill, norm, rescale, rotate

# A row whose part outside the span of the active rows is relatively shorter counts as dependent.
_DEPENDENT = 1e-10
# A multiplier of 0, or at its cap, marks a row as inactive. Active ones stay just inside.
_LEAST_MULTIPLIER, _BELOW_CAP = 1e-300, 1.0 - 1e-15


class LeastDistance(Struct):
    """Workspace for ``min |u|`` subject to ``rows @ u <= limits``.

    The method is Goldfarb and Idnani's dual active set (1983) for an identity Hessian. The
    active rows are kept as ``triangle @ basis``, with `basis` orthonormal and `triangle` lower
    triangular. At the end, ``solution = -multipliers @ rows``.

    A row with a finite entry in `caps` is soft: its multiplier stops there, which charges that
    much against ``|u|^2 / 2`` for each unit by which the row is violated.
    """

    rows: Matrix
    limits: Vector
    caps: Vector
    solution: Vector
    multipliers: Vector
    active: Indices
    active_count: int
    basis: Matrix
    triangle: Matrix
    shifts: Vector

    def __init__(self, row_count: int, size: int) -> None:
        # One more than can be active: the candidate is orthogonalized in place.
        rank = min(row_count, size) + 1
        self.rows = np.zeros((row_count, size))
        self.limits, self.multipliers = np.zeros((2, row_count))
        self.caps = np.full(row_count, np.inf)
        self.solution, self.shifts = np.zeros(size), np.zeros(rank)
        self.active = np.zeros(rank, dtype=np.int64)
        self.basis, self.triangle = np.zeros((rank, size)), np.zeros((rank, rank))


@helper
def solve(problem: LeastDistance, count: int) -> bool:
    """Solve with the first `count` rows, and return whether they can all hold."""
    fill(problem.solution, 0.0)
    fill(problem.multipliers[:count], 0.0)
    problem.active_count = 0
    # Exact arithmetic would end by itself; the cap guards against cycling by rounding.
    for _ in range(20 + count):
        settled = True
        for i in range(count):
            sign = _pull(problem, i)
            if sign != 0.0:
                settled = False
                if not _activate(problem, i, sign):
                    return False
        if settled:
            return True
    return False


@inlined
def _pull(problem: LeastDistance, i: int) -> float:
    """Return 1 if an inactive row's multiplier should rise, -1 if it should fall, or else 0."""
    if 0.0 < problem.multipliers[i] < problem.caps[i]:
        return 0.0
    row, solution = problem.rows[i], problem.solution
    sign = 1.0 if problem.multipliers[i] == 0.0 else -1.0
    excess = sign * (dot(row, solution) - problem.limits[i])
    real = excess > 0.0 and excess * excess > 1e-26 * dot(row, row) * dot(solution, solution)
    return sign if real else 0.0


@inlined
def _activate(problem: LeastDistance, i: int, sign: float) -> bool:
    """Move the multiplier of row `i` until the row binds or the multiplier is at its other end."""
    row, multipliers = problem.rows[i], problem.multipliers
    while True:
        count = problem.active_count
        length = _split(problem, row)
        excess = max(sign * (dot(row, problem.solution) - problem.limits[i]), 0.0)
        full = excess / length**2 if length > 0.0 else math.inf
        own = _room(problem, i, sign)
        partial, blocking = _first_to_block(problem, sign)
        step = min(full, partial, own)
        if not step < math.inf:
            return False
        add(problem.solution, -sign * step * length, problem.basis[count])
        for k in range(count):
            _shift_multiplier(problem, problem.active[k], -sign * step * problem.shifts[k])
        _shift_multiplier(problem, i, sign * step)
        if step == own:
            multipliers[i] = problem.caps[i] if sign > 0.0 else 0.0
            return True
        if step == full:
            problem.active[count] = i
            problem.active_count += 1
            return True
        blocked = problem.active[blocking]
        multipliers[blocked] = (
            0.0 if sign * problem.shifts[blocking] > 0.0 else problem.caps[blocked]
        )
        _deactivate(problem, blocking)


@inlined
def _room(problem: LeastDistance, i: int, direction: float) -> float:
    return problem.caps[i] - problem.multipliers[i] if direction > 0.0 else problem.multipliers[i]


@inlined
def _first_to_block(problem: LeastDistance, sign: float) -> tuple[float, int]:
    """Return the step at which an active row's multiplier reaches an end, and that row's place."""
    step, blocking = math.inf, -1
    for k in range(problem.active_count):
        rate = -sign * problem.shifts[k]
        room = _room(problem, problem.active[k], rate)
        if rate != 0.0 and room < step * abs(rate):
            step, blocking = room / abs(rate), k
    return step, blocking


@inlined
def _shift_multiplier(problem: LeastDistance, i: int, change: float) -> None:
    moved = max(problem.multipliers[i] + change, _LEAST_MULTIPLIER)
    problem.multipliers[i] = min(moved, _BELOW_CAP * problem.caps[i])


@inlined
def _split(problem: LeastDistance, row: Vector) -> float:
    """Write ``row = shifts @ active rows + length * basis[active_count]``, and return `length`."""
    count, triangle, shifts = problem.active_count, problem.triangle, problem.shifts
    rest, coefficients = problem.basis[count], triangle[count]
    assign(rest, row)
    fill(coefficients[:count], 0.0)
    length = whole = norm(row)
    # A second pass restores orthogonality after heavy cancellation.
    for _ in range(2):
        for k in range(count):
            projection = dot(rest, problem.basis[k])
            coefficients[k] += projection
            add(rest, -projection, problem.basis[k])
        length = norm(rest)
        if length > 1e-2 * whole:
            break
    if length <= _DEPENDENT * whole or count == len(row):
        length = 0.0
    else:
        rescale(rest, 1.0 / length)
    coefficients[count] = length
    assign(shifts[:count], coefficients)
    for k in range(count - 1, -1, -1):
        shifts[k] /= triangle[k, k]
        add(shifts[:k], -shifts[k], triangle[k])
    return length


@inlined
def _deactivate(problem: LeastDistance, position: int) -> None:
    """Remove an active row, and restore the triangle by Givens rotations."""
    triangle, basis = problem.triangle, problem.basis
    problem.active_count -= 1
    for k in range(position, problem.active_count):
        problem.active[k] = problem.active[k + 1]
        assign(triangle[k, : k + 2], triangle[k + 1])
    for k in range(position, problem.active_count):
        radius = math.sqrt(triangle[k, k] ** 2 + triangle[k, k + 1] ** 2)
        cosine, sine = triangle[k, k] / radius, triangle[k, k + 1] / radius
        for i in range(k, problem.active_count):
            left, right = triangle[i, k], triangle[i, k + 1]
            triangle[i, k] = cosine * left + sine * right
            triangle[i, k + 1] = cosine * right - sine * left
        rotate(basis[k], basis[k + 1], cosine, sine)
