"""The quasi-Newton step under bounds and constraints, as a least-distance problem."""

import math

from ...compiled import Matrix, Vector, helper, inlined
from ...least_distance import LeastDistance, solve
from ...merit import follow_multiplier, penalties
from ...outputs import excesses, objective_row
from ...reachable_faces import count_faces, load_faces
from ...state import State
from ...vectors import add, assign, combine, combine_rows, dot, norm
from .stencil import Stencil

# If the linearized constraints conflict, the step removes only a share of the violations.
_SHARES = (1.0, 0.3, 0.05, 0.0)


def workspace(state: State, rank: int) -> LeastDistance:
    """Return room for the nonlinear constraints, the linear ones and the bounds, in that order."""
    return LeastDistance(len(excesses(state.outputs)) + count_faces(state), rank)


@helper
def constrained_step(
    problem: LeastDistance,
    state: State,
    factor: Matrix,
    x: Vector,
    outputs: Vector,
    jacobian: Matrix,
    step: Vector,
    margin: float,
) -> bool:
    """Minimize ``g @ step + |step|^2 / 2`` under the linearized constraints, if possible.

    With ``w = step + g`` that is the shortest feasible `w`. The nonlinear constraints are
    moved inward by `margin`.
    """
    gradient, nonlinear = objective_row(jacobian), len(excesses(outputs))
    # If standing still is feasible, the step is at most twice as long as the gradient.
    radius = math.inf if nonlinear else 2.0 * norm(gradient)
    rows, limits = problem.rows[nonlinear:], problem.limits[nonlinear:]
    count = nonlinear + load_faces(rows, limits, state, factor, x, radius)
    for k in range(nonlinear, count):
        problem.limits[k] += dot(problem.rows[k], gradient)
    for share in _SHARES:
        for k in range(nonlinear):
            row, excess = problem.rows[k], excesses(outputs)[k]
            assign(row, excesses(jacobian)[k])
            # A little room keeps the two sides of an equality from conflicting by rounding.
            room = 1e-12 * (norm(row) * norm(gradient) + abs(excess))
            problem.limits[k] = dot(row, gradient) - min(excess, share * excess) + room
            problem.limits[k] -= margin * norm(row)
        if solve(problem, count):
            combine(step, problem.solution, -1.0, gradient)
            return True
    return False


@inlined
def margin_for(problem: LeastDistance, jacobian: Matrix, step: Vector, curved: bool) -> float:
    """Return how far inside the binding constraints a step should aim, to be sure to fit.

    If they are `curved`, that is a little more than the model's whole curvature would take.
    Otherwise it only has to outweigh rounding, which matters once the step is tiny.
    """
    force, length, normals = 0.0, norm(step), excesses(jacobian)
    for k in range(len(normals)):
        force += problem.multipliers[k] * norm(normals[k])
    if curved and force > 0.0:
        return min(0.6 * length * length / force, 0.3 * length)
    return length if length < 1e-9 * force else 0.0


@inlined
def adjust_penalties(problem: LeastDistance, state: State, jacobian: Matrix) -> None:
    """Tell the merit function the multipliers of the step."""
    normals = excesses(jacobian)
    for k in range(len(normals)):
        length = norm(normals[k])
        slope_ratio = norm(objective_row(jacobian)) / length if length > 0.0 else 0.0
        follow_multiplier(state, k, problem.multipliers[k], slope_ratio)


@inlined
def predicted_change(state: State, outputs: Vector, jacobian: Matrix, step: Vector) -> float:
    """Return the change of the penalized objective by its linear model."""
    change = dot(objective_row(jacobian), step)
    before, normals = excesses(outputs), excesses(jacobian)
    for k in range(len(before)):
        after = before[k] + dot(normals[k], step)
        change += penalties(state)[k] * (max(after, 0.0) - max(before[k], 0.0))
    return change


@inlined
def add_lagrangian(total: Vector, sign: float, multipliers: Vector, jacobian: Matrix) -> None:
    """Add a multiple of the gradient of the Lagrangian."""
    add(total, sign, objective_row(jacobian))
    for k in range(len(multipliers)):
        add(total, sign * multipliers[k], excesses(jacobian)[k])


@helper
def longest_step(state: State, x: Vector, direction: Vector) -> float:
    """Return how far one can go before a bound or linear constraint, and at least 1."""
    longest, length = math.inf, 0.0
    for j in range(len(x)):
        length = max(length, abs(direction[j]) / state.scale[j])
    # A face that the direction follows must not stop it by a rounding error.
    for j in range(len(x)):
        if abs(direction[j]) > 1e-8 * length * state.scale[j]:
            bound = state.upper[j] if direction[j] > 0.0 else state.lower[j]
            longest = min(longest, (bound - x[j]) / direction[j])
    for k in range(len(state.offsets)):
        rate, normal = dot(state.normals[k], direction), state.normals[k]
        if rate > 1e-8 * norm(normal) * norm(direction):
            longest = min(longest, (state.offsets[k] - dot(normal, x)) / rate)
    return max(longest, 1.0)


@helper
def shift_inside(
    problem: LeastDistance, state: State, factor: Matrix, stencil: Stencil, work: Vector
) -> bool:
    """Move the stencil off the nearby faces until all its points are feasible, if it has to.

    Returns whether it has moved. Changing signs would not do: at a corner, a row of the metric
    can point outward both ways.
    """
    widest = 0.0
    for i in range(len(factor)):
        widest = max(widest, stencil.lengths[i])
    count = load_faces(problem.rows, problem.limits, state, factor, stencil.center, 100.0 * widest)
    for k in range(count):
        protrusion = 0.0
        for i in range(len(factor)):
            protrusion = max(protrusion, stencil.lengths[i] * problem.rows[k, i])
        problem.limits[k] -= protrusion
    if not solve(problem, count) or problem.active_count == 0:
        return False
    combine_rows(work, problem.solution, factor)
    add(stencil.center, 1.0, work)
    return True
