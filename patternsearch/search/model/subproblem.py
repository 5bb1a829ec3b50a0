"""The least modeled merit in the trust region, by sequential quadratic programming."""

import math

import numpy as np

from ...compiled import Matrix, Struct, Vector, helper, inlined
from ...losses import ABSOLUTE, loss_of
from ...matrices import add_outer, clear, multiply
from ...merit import penalties
from ...reachable_faces import count_faces, load_faces
from ...state import State
from ...vectors import add, assign, combine, dot, fill, norm, rescale
from . import linearization, program, surrogate
from .linearization import REACH, Linearization
from .program import Program
from .region import Region
from .surrogate import Surrogate

# The iterations end after so many, or with one that gains less than a share of the decrease so far.
_MAX_ITERATIONS = 5
_SETTLED = 1e-3
# How often, and by what factor, a step that raises the modeled merit is shortened.
_BACKTRACKS = 4
_BACKTRACK_FACTOR = 0.4
# The curvature added across the binding rows, relative to the Hessian's norm.
_AUGMENTATION = 10.0


class Subproblem(Struct):
    """The best offset so far, and the workspace of the iterations.

    Attributes
    ----------
    offset, decrease : ndarray, float
        The solution, and by how much the models say that it lowers the merit.
    multipliers : ndarray
        The derivative of the merit by each output there.
    margins : ndarray
        How far inside its limit each constraint is to stay.
    pins : ndarray
        The move that each variable must make, or NaN where it is free.
    """

    model: Surrogate
    region: Region
    linear: Linearization
    program: Program
    offset: Vector
    decrease: float
    multipliers: Vector
    margins: Vector
    pins: Vector
    iterate: Vector
    retreat: Vector
    fallback: Vector
    changes: Vector
    binding: Matrix
    work: Vector

    def __init__(self, state: State, model: Surrogate, region: Region) -> None:
        size = len(state.x)
        self.model, self.region = model, region
        self.linear = Linearization(state, model.terms, size)
        rows = len(self.linear.signs) + count_faces(state) + 2 * int(np.count_nonzero(state.grid))
        self.program, self.binding = Program(rows, size), np.zeros((size, size))
        self.offset, self.iterate, self.retreat, self.fallback, self.work = np.zeros((5, size))
        self.multipliers, self.changes = np.zeros((2, len(model.values)))
        self.margins, self.pins = np.zeros(len(penalties(state))), np.full(size, np.nan)


@helper
def solve(problem: Subproblem, state: State) -> None:
    """Minimize from the center."""
    fill(problem.offset, 0.0)
    fill(problem.multipliers[: problem.model.terms], 1.0 if problem.model.scalar else 0.0)
    clear(problem.binding)
    refine(problem, state)


@helper
def refine(problem: Subproblem, state: State) -> None:
    """Minimize from `offset`.

    A full step along a curved kink or boundary can raise the merit although the next step would
    mend that (the Maratos effect). So only the second poor step in a row leads to backtracking.
    """
    assign(problem.iterate, problem.offset)
    best = decrease_at(problem, state, problem.offset)
    patient, relaxed = len(problem.margins) > 0 or state.layout.loss >= ABSOLUTE, False
    for _ in range(_MAX_ITERATIONS):
        if not _iterate(problem, state):
            break
        decrease = decrease_at(problem, state, problem.iterate)
        if not relaxed:
            assign(problem.retreat, problem.iterate)
        relaxed = patient and not relaxed and not decrease > best
        if relaxed:
            continue
        if not decrease > best:
            decrease = _backtrack(problem, state, best)
        gain, best = decrease - best, max(best, decrease)
        if gain > 0.0:
            assign(problem.offset, problem.iterate)
        exact = problem.model.scalar and problem.program.count == 0 and not patient
        if exact or not gain > _SETTLED * abs(best):
            break
    problem.decrease = best


@inlined
def _backtrack(problem: Subproblem, state: State, best: float) -> float:
    """Move the iterate from the first poor one toward `offset`, and return its decrease."""
    combine(problem.work, problem.retreat, -1.0, problem.offset)
    decrease = -math.inf
    for _ in range(_BACKTRACKS):
        rescale(problem.work, _BACKTRACK_FACTOR)
        combine(problem.iterate, problem.offset, 1.0, problem.work)
        decrease = decrease_at(problem, state, problem.iterate)
        if decrease > best:
            break
    return decrease if decrease > best else best


@helper
def decrease_at(problem: Subproblem, state: State, offset: Vector) -> float:
    """Return by how much the models' merit, with the margins, is lower than the center's."""
    model, changes, terms = problem.model, problem.changes, problem.model.terms
    surrogate.predict(model, offset, changes)
    decrease = -changes[0]
    add(changes, 1.0, model.values)
    if not model.scalar:
        loss = state.layout.loss
        decrease = loss_of(loss, model.values[:terms]) - loss_of(loss, changes[:terms])
    for k in range(len(problem.margins)):
        before, after = model.values[terms + k], changes[terms + k] + problem.margins[k]
        decrease += penalties(state)[k] * (max(before, 0.0) - max(after, 0.0))
    return decrease


@inlined
def _iterate(problem: Subproblem, state: State) -> bool:
    """Move the iterate to the solution of the quadratic program around it."""
    quadratic, linear, iterate = problem.program, problem.linear, problem.iterate
    _linearize(problem)
    program.empty(quadratic)
    surrogate.add_hessians(problem.model, problem.multipliers, quadratic.hessian)
    _augment(problem)
    multiply(quadratic.gradient, quadratic.hessian, iterate)
    rescale(quadratic.gradient, -1.0)
    linearization.pose(linear, state, quadratic, iterate)
    add_domain(problem, state)
    if not program.solve(quadratic):
        return False
    linearization.read_multipliers(linear, state, quadratic)
    assign(problem.multipliers, linear.multipliers)
    assign(iterate, quadratic.solution)
    _note_binding_rows(problem)
    return True


@inlined
def _linearize(problem: Subproblem) -> None:
    model, linear = problem.model, problem.linear
    surrogate.predict(model, problem.iterate, linear.intercepts)
    surrogate.differentiate(model, problem.iterate, linear.jacobian)
    for k in range(len(linear.intercepts)):
        linear.intercepts[k] += model.values[k] - dot(problem.iterate, linear.jacobian[k])
    add(linear.intercepts[model.terms :], 1.0, problem.margins)


@inlined
def _note_binding_rows(problem: Subproblem) -> None:
    """Sum the outer products of the normals of the rows that bind."""
    quadratic, active, first_leveled = problem.program, problem.program.problem.active, -1
    clear(problem.binding)
    for i in active[: quadratic.problem.active_count]:
        assign(problem.work, quadratic.rows[i])
        # The terms of a maximum are tied to each other, and not to any value.
        if quadratic.leveled[i]:
            first_leveled = i if first_leveled < 0 else first_leveled
            add(problem.work, -1.0, quadratic.rows[first_leveled])
        if norm(problem.work) > 0.0:
            add_outer(problem.binding, 1.0 / dot(problem.work, problem.work), problem.work)


@inlined
def _augment(problem: Subproblem) -> None:
    """Add curvature across the binding rows, where a negative one would damp the whole step."""
    hessian, square = problem.program.hessian, 0.0
    for j in range(len(hessian)):
        square += dot(hessian[j], hessian[j])
    for j in range(len(hessian)):
        add(hessian[j], _AUGMENTATION * math.sqrt(square), problem.binding[j])


@helper
def add_domain(problem: Subproblem, state: State) -> None:
    """Add the bounds, the linear constraints and the pins to the program."""
    quadratic, region, first = problem.program, problem.region, problem.program.count
    rows, limits = quadratic.rows[first:], quadratic.limits[first:]
    quadratic.count += load_faces(rows, limits, state, region.axes, region.center, REACH)
    fill(quadratic.leveled[first : quadratic.count], 0.0)
    fill(quadratic.problem.caps[first : quadratic.count], math.inf)
    for j in range(len(problem.pins)):
        if not math.isnan(problem.pins[j]):
            for i in range(len(problem.work)):
                problem.work[i] = region.axes[i, j]
            program.add_row(quadratic, 1.0, problem.work, problem.pins[j], math.inf)
            program.add_row(quadratic, -1.0, problem.work, -problem.pins[j], math.inf)
