"""How the trust region's size and shape follow the evaluations."""

from ...compiled import Matrix, helper, inlined
from ...matrices import add_outer, clear
from ...state import State
from ...vectors import assign, fill, norm
from . import region, surrogate
from .subproblem import Subproblem

# Ratios of the actual to the predicted decrease.
_POOR = 0.1
_GOOD = 0.7
_DISASTROUS = 10.0
# A ratio this near to 1 shows that the region is far smaller than it could be.
_EXACT = 0.03
# The next radius, in lengths of the step, after an exact, or a good one. Residuals are
# nearer to linear than their loss, so their region grows faster.
_LEAP = 4.0
_GROWTH = 2.0
_RESIDUAL_GROWTH = 3.0
# And its limits in radii: the least after a step that was not poor, and the most after a poor one.
_KEPT = 0.5
_SHRINKAGE = 0.5
_FASTEST_SHRINKAGE = 0.1
# Poorly placed samples excuse a poor step, but not a failure or a disaster.
_CAUTIOUS_SHRINKAGE = 0.7
# A sample that rises by this many times the modeled variation has hit a wall.
_WALL = 100.0

# The share of the way to an even curvature that the shape goes in n evaluations. It is less where
# the curvature is only part of what limits a step.
_SHAPE_RATE = 1.0
_RESIDUAL_SHAPE_RATE = 0.25
_CONSTRAINED_SHAPE_RATE = 0.5
# A scalar's Hessian says little until there are this many samples for each variable.
_SHAPE_DELAY = 2.0
# The weight of the residuals' own curvature, which is 1 in Newton's Hessian. Without it, an axis
# along which their slopes vanish would grow without end.
_RESIDUAL_CURVATURE = 2.0
# The first shape is only a guess, so the rate starts twice as high, and that fades over so many
# rounds for each variable.
_EARLY_ROUNDS = 2.0
# The share of the way to equal slopes of the residuals along all variables that it starts from.
_EQUILIBRATION = 0.25


@inlined
def is_poor(ratio: float) -> bool:
    """Return whether a step has gained too little of what was predicted."""
    return not ratio >= _POOR


@inlined
def factor_after_step(problem: Subproblem, ratio: float, well_poised: bool) -> float:
    """Return by how much the radius changes after the step that solved a subproblem."""
    length = norm(problem.offset)
    if ratio >= _GOOD:
        growth = _GROWTH if problem.model.scalar else _RESIDUAL_GROWTH
        # The ratio says nothing about the models of constraints that the step has satisfied.
        exact = abs(ratio - 1.0) < _EXACT and len(problem.margins) == 0
        return max(_KEPT, (_LEAP if exact else growth) * length)
    if ratio >= _POOR:
        return max(_KEPT, length)
    if well_poised:
        return max(min(_SHRINKAGE, length), _FASTEST_SHRINKAGE)
    return 1.0 if ratio > -_DISASTROUS else _CAUTIOUS_SHRINKAGE


@inlined
def factor_after_sample(rise: float, variation: float) -> float:
    """Return by how much the radius changes after a point that was to improve the models."""
    return 1.0 if rise <= _WALL * variation else _CAUTIOUS_SHRINKAGE


@inlined
def factor_without_step() -> float:
    """Return by how much the radius changes when good models see no step worth trying."""
    return _FASTEST_SHRINKAGE


@inlined
def equilibrate(problem: Subproblem, state: State, curvature: Matrix) -> None:
    """Even out the first region by the residuals' slopes, as Marquardt's scaling does."""
    model = problem.model
    clear(curvature)
    for k in range(0 if model.scalar else model.terms):
        for j in range(len(curvature)):
            curvature[j, j] += model.gradients[k, j] ** 2
    region.reshape(problem.region, state, curvature, _EQUILIBRATION)


@helper
def reshape(
    problem: Subproblem, state: State, curvature: Matrix, evaluations: int, rounds: int
) -> None:
    """Turn the region toward the Hessian of the Lagrangian, or of the sum of squares."""
    model, size, multipliers = problem.model, len(state.x), problem.changes
    if model.scalar and model.samples.count < _SHAPE_DELAY * size:
        return
    clear(curvature)
    if model.scalar:
        assign(multipliers, problem.multipliers)
        multipliers[0] = 1.0
        rate = _CONSTRAINED_SHAPE_RATE if len(multipliers) > 1 else _SHAPE_RATE
    else:
        fill(multipliers, 0.0)
        for k in range(model.terms):
            add_outer(curvature, 1.0, model.gradients[k])
            multipliers[k] = _RESIDUAL_CURVATURE * model.values[k]
        rate = _RESIDUAL_SHAPE_RATE
    surrogate.add_hessians(model, multipliers, curvature)
    rate *= 1.0 + 1.0 / (1.0 + rounds / (_EARLY_ROUNDS * size)) ** 2
    region.reshape(problem.region, state, curvature, rate * min(evaluations / size, 1.0))
