"""The penalties under which the subproblem is solved, and the margins that aim it inside."""

import math

from ...compiled import Vector, helper, inlined
from ...epochs import best_infeasibility
from ...merit import follow_multiplier, penalties, set_penalty
from ...state import State
from ...vectors import assign, dot, fill, norm, rescale
from . import subproblem, surrogate
from .subproblem import Subproblem
from .surrogate import Surrogate

# In the ratio of the slopes, which is the multiplier of a constraint that binds alone.
_FIRST_PENALTY = 1.5
# A penalty rises by this factor, at most so often in one step, while the step neither satisfies
# the constraint nor gains this share of what a step straight toward it would.
_PENALTY_FACTOR = 4.0
_MAX_RAISES = 3
_FAIR_PROGRESS = 0.3
# Where constraints conflict that would never end, so it stops at this many ratios of the slopes.
_MAX_PENALTY_RATIO = 1e3
# A margin is this many posterior deviations, unless all would cost more than a share of the gain.
_MARGIN_DEVIATIONS = 1.5
_MARGIN_COST = 0.3
# A run's result is its best feasible point. When that lags behind the incumbent, catching up counts
# as gain, and margins widen by this much for each predicted decrease of lag, up to a limit.
_LAG_WIDENING = 0.5
_MAX_WIDENING = 4.0
# Margins that leave less than this share of the decrease are dropped.
_LEAST_REMAINING = 0.1
# Two excesses whose changes cancel to this share are the two sides of one constraint.
_OPPOSITE = 1e-9


@helper
def solve_with_penalties(problem: Subproblem, state: State) -> None:
    """Solve the subproblem, and steer the penalties as Byrd, Nocedal and Waltz (2008) do."""
    slope = surrogate.variation(problem.model, state)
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
    slope = surrogate.variation(model, state)
    for k in range(len(penalties(state))):
        if 0.0 < slope / _slope(model, k) < math.inf:
            set_penalty(state, k, _FIRST_PENALTY * slope / _slope(model, k))


@helper
def follow_multipliers(problem: Subproblem, state: State) -> None:
    """Bring the penalties of the constraints that the step satisfies near their multipliers."""
    model, slope = problem.model, surrogate.variation(problem.model, state)
    for k in range(len(problem.margins)):
        multiplier, length = problem.multipliers[model.terms + k], _slope(model, k)
        if multiplier < penalties(state)[k] and length > 0.0:
            follow_multiplier(state, k, multiplier, slope / length)


@inlined
def _slope(model: Surrogate, k: int) -> float:
    return norm(model.gradients[model.terms + k])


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
    """Solve again with margins, unless they leave too little of the decrease."""
    decrease = problem.decrease
    if decrease > 0.0 and _set_margins(problem, state):
        assign(problem.fallback, problem.offset)
        subproblem.refine(problem, state)
        fill(problem.margins, 0.0)
        problem.decrease = subproblem.decrease_at(problem, state, problem.offset)
        if not problem.decrease > _LEAST_REMAINING * decrease:
            assign(problem.offset, problem.fallback)
            problem.decrease = decrease


@inlined
def _set_margins(problem: Subproblem, state: State) -> bool:
    """Give near constraints margins as wide as their models' errors. Return whether any has one."""
    model, margins, cost = problem.model, problem.margins, 0.0
    lag = max(state.best_value - state.value, 0.0) if best_infeasibility(state) == 0.0 else 0.0
    widening = min(1.0 + _LAG_WIDENING * lag / problem.decrease, _MAX_WIDENING)
    deviation = widening * _MARGIN_DEVIATIONS * surrogate.deviation(model, problem.offset)
    surrogate.predict(model, problem.offset, problem.changes)
    for k in range(len(margins)):
        own = model.terms + k
        margin, multiplier = deviation * model.amplitudes[own], problem.multipliers[own]
        near = model.values[own] + problem.changes[own] + margin > 0.0
        if near and multiplier < penalties(state)[k]:
            margins[k] = min(margin, _half_width(model, k))
            cost += multiplier * margins[k]
    rescale(margins, min(_MARGIN_COST * (problem.decrease + lag) / cost, 1.0))
    return norm(margins) > 0.0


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
