"""The penalties under which the subproblem is solved, and the margins that aim it inside."""

import math

from ...compiled import Vector, helper, inlined
from ...losses import ABSOLUTE, NO_LOSS
from ...merit import follow_multiplier, penalties, set_penalty
from ...state import State
from ...vectors import dot, fill, norm
from . import subproblem, surrogate
from .subproblem import Subproblem
from .surrogate import Surrogate

# In the ratio of the slopes, which is the multiplier of a constraint that binds alone.
_FIRST_PENALTY = 2.0
# A penalty rises by this factor, at most so often in one step, while the step neither satisfies
# the constraint nor gains this share of what a step straight toward it would.
_PENALTY_FACTOR = 4.0
_MAX_RAISES = 3
_FAIR_PROGRESS = 0.3
# Where constraints conflict that would never end, so it stops at this many ratios of the slopes.
_MAX_PENALTY_RATIO = 1e3
# A margin is this many posterior deviations, unless all would cost more than a share of the gain.
_MARGIN_DEVIATIONS = 1.0
_MARGIN_COST = 0.3
# Two excesses whose changes cancel to this share are the two sides of one constraint.
_OPPOSITE = 1e-9


@helper
def solve_with_penalties(problem: Subproblem, state: State) -> None:
    """Solve the subproblem, and steer the penalties as Byrd, Nocedal and Waltz (2008) do."""
    slope = _objective_slope(problem.model, state)
    fill(problem.margins, 0.0)
    subproblem.solve(problem, state)
    if len(problem.margins) == 0:
        return
    for _ in range(_MAX_RAISES):
        if not _raise_penalties(problem, state, slope):
            break
        subproblem.solve(problem, state)
    _aim_inside(problem, state)


@helper
def set_first_penalties(model: Surrogate, state: State) -> None:
    """Weigh each constraint by the slopes, which frees the search from the constraints' units."""
    slope = _objective_slope(model, state)
    for k in range(len(penalties(state))):
        if 0.0 < slope / _slope(model, k) < math.inf:
            set_penalty(state, k, _FIRST_PENALTY * slope / _slope(model, k))


@helper
def follow_multipliers(problem: Subproblem, state: State) -> None:
    """Bring the penalties of the constraints that the step satisfies near their multipliers."""
    model, slope = problem.model, _objective_slope(problem.model, state)
    for k in range(len(problem.margins)):
        multiplier, length = problem.multipliers[model.terms + k], _slope(model, k)
        if multiplier < penalties(state)[k] and length > 0.0:
            follow_multiplier(state, k, multiplier, slope / length)


@inlined
def _slope(model: Surrogate, k: int) -> float:
    return norm(model.gradients[model.terms + k])


@helper
def _objective_slope(model: Surrogate, state: State) -> float:
    """Return about how much the objective varies in the region."""
    total, loss = 0.0, state.layout.loss
    for k in range(model.terms):
        slope = norm(model.gradients[k])
        slope *= 2.0 * abs(model.values[k]) + slope if NO_LOSS < loss < ABSOLUTE else 1.0
        total = max(total, slope) if loss > ABSOLUTE else total + slope
    return total + (model.amplitudes[0] if model.scalar else 0.0)


@inlined
def _raise_penalties(problem: Subproblem, state: State, slope: float) -> bool:
    model, raised = problem.model, False
    surrogate.predict(model, problem.offset, problem.changes)
    for k in range(len(problem.margins)):
        change, penalty = problem.changes[model.terms + k], penalties(state)[k]
        saturated = problem.multipliers[model.terms + k] >= penalty
        neglected = saturated and -change < _FAIR_PROGRESS * _slope(model, k)
        if neglected and 0.0 < penalty * _slope(model, k) < _MAX_PENALTY_RATIO * slope:
            set_penalty(state, k, _PENALTY_FACTOR * penalty)
            raised = True
    return raised


@inlined
def _aim_inside(problem: Subproblem, state: State) -> None:
    """Back off from the binding constraints by the error that their models may have."""
    model, margins, cost = problem.model, problem.margins, 0.0
    deviation = _MARGIN_DEVIATIONS * surrogate.deviation(model, problem.offset)
    for k in range(len(margins)):
        multiplier = problem.multipliers[model.terms + k]
        if 0.0 < multiplier < penalties(state)[k]:
            margins[k] = min(deviation * model.amplitudes[model.terms + k], _half_width(model, k))
            cost += multiplier * margins[k]
    if not (cost > 0.0 and problem.decrease > 0.0):
        return
    for k in range(len(margins)):
        margins[k] *= min(_MARGIN_COST * problem.decrease / cost, 1.0)
    subproblem.refine(problem, state)
    fill(margins, 0.0)
    problem.decrease = subproblem.decrease_at(problem, state, problem.offset)


@inlined
def _half_width(model: Surrogate, k: int) -> float:
    """Return half the distance to a constraint's other limit: 0 for an equality, or inf."""
    own = model.terms + k
    for other in range(model.terms, len(model.values)):
        if _cancel(model.gradients[own], model.gradients[other]):
            return max(-0.5 * (model.values[own] + model.values[other]), 0.0)
    return math.inf


@inlined
def _cancel(first: Vector, second: Vector) -> bool:
    total = 0.0
    for j in range(len(first)):
        total += (first[j] + second[j]) ** 2
    return total <= _OPPOSITE**2 * dot(first, first)
