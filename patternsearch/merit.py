"""The value by which the search compares points, and the only code that sets its penalties."""

import math

from .compiled import Vector, helper, inlined, view
from .outputs import excesses, objective
from .state import State

# In the units of the objective over those of a constraint, both of which may be extreme.
_MAX_PENALTY = 1e100


@inlined
def merit(state: State, outputs: Vector) -> float:
    """Return the objective plus the penalties. This is the one place where NaN becomes inf."""
    value, excess, penalty = objective(outputs), excesses(outputs), penalties(state)
    for k in range(len(excess)):
        if not excess[k] <= 0.0:
            # A weight that is still too small must not let the search run off to infinity.
            value += penalty[k] * excess[k] * max(excess[k] / state.layout.steep_from[k], 1.0)
    return math.inf if math.isnan(value) else value


@view
def penalties(state: State) -> Vector:
    """Return the weight of each excess."""
    return excesses(state.penalty)


@inlined
def worth_of_tolerances(state: State) -> float:
    """Return how much the value can gain from the tolerances of the constraints that bind."""
    worth, excess, tolerances = 0.0, excesses(state.outputs), state.layout.tolerances
    for k in range(len(excess)):
        if excess[k] > -tolerances[k]:
            worth += penalties(state)[k] * tolerances[k]
    return worth


@helper
def set_penalty(state: State, k: int, weight: float) -> None:
    """Set a weight, and bring the values up to date, keeping the decrease so far."""
    penalties(state)[k] = min(weight, _MAX_PENALTY)
    value = merit(state, state.outputs)
    if math.isfinite(state.value):
        state.previous_value += value - state.value
        state.value = value


@inlined
def raise_penalties(state: State, factor: float) -> None:
    """Weigh the constraints that the incumbent violates more."""
    excess = excesses(state.outputs)
    for k in range(len(excess)):
        if excess[k] > state.layout.tolerances[k]:
            set_penalty(state, k, factor * penalties(state)[k])


@inlined
def follow_multiplier(state: State, k: int, multiplier: float, slope_ratio: float) -> None:
    """Keep a penalty above its Lagrange multiplier, which makes an SQP step a descent direction.

    A constraint that does not bind keeps `slope_ratio`, the length of the objective's gradient
    over that of its own, which is the multiplier that it would need.
    """
    penalty = penalties(state)[k]
    wanted = max(2.0 * multiplier, min(slope_ratio, penalty))
    if wanted > 0.0:
        set_penalty(state, k, max(wanted, 0.5 * (penalty + wanted)))
