"""What the steps of all variables should have in common."""

import math

from ...compiled import Vector, helper, inlined
from ...epochs import is_confirming
from ...last_poll import largest_change
from ...merit import penalties
from ...outputs import objective
from ...state import State, noise_at
from .probes import SLOPE_SHARE, Probes, effect, is_straight

# A step is too long if its effect is more than this many times the value itself.
_LARGEST_EFFECT = 2.0
# The same for a constraint, and the change within its radius of curvature.
_LARGEST_BEND = 10.0
# Below this share of the value, an effect may be the rounding of a printed number.
_SMALLEST_EFFECT = 1e-4
# A step must stand out from known noise by this factor.
_ABOVE_NOISE = 100.0
# The first probes are cautious, and the search does best with steps some three times as long.
_BOLDNESS = 10.0
# A value that the last poll changed by more than this share of itself may be on its way to 0.
_UNSETTLED = 1e-3
# Scales that shrink by less than this are as good as they were.
_LEAST_ZOOM = 0.3
# Scales within this factor of most others may well be of variables in the same unit.
SAME_UNIT = 10.0


@helper
def target_effect(probes: Probes, state: State, opening: bool) -> float:
    """Return the effect that each step should have. `opening` marks the run's first probes."""
    target = median_effect(probes) * (_BOLDNESS if opening else 1.0)
    size = abs(objective(probes.center_outputs))
    # At a minimum the value may be next to 0, and then says nothing of the distances around it.
    if size > 0.0 and not (is_confirming(state) and _is_unsettled(state)):
        target = min(target, _LARGEST_EFFECT * size) or size
    target = max(target, _SMALLEST_EFFECT * size, _ABOVE_NOISE * noise_at(state, size))
    for gain in probes.gains:
        target = max(target, SLOPE_SHARE * gain)
    for k in range(len(probes.reaches)):
        if probes.reaches[k] > 0.0:
            target = min(target, _LARGEST_BEND * penalties(state)[k] * probes.reaches[k])
    return target


@inlined
def _is_unsettled(state: State) -> bool:
    return largest_change(state.poll) > _UNSETTLED * abs(state.value)


@inlined
def median_effect(probes: Probes) -> float:
    """Return the lower median of the finite effects, of bent steps if there are any, or 0."""
    return _median_among(probes, False) or _median_among(probes, True)


@helper
def _median_among(probes: Probes, straight: bool) -> float:
    size, count, median = len(probes.center), 0, math.inf
    for j in range(size):
        count += 0.0 < effect(probes, j) < math.inf and is_straight(probes, j) == straight
    for i in range(size if count else 0):
        rank, candidate = 0, effect(probes, i)
        for j in range(size if candidate < median else 0):
            rank += 0.0 < effect(probes, j) <= candidate and is_straight(probes, j) == straight
        if 2 * rank >= count:
            median = candidate
    return median if count else 0.0


@inlined
def common_scale(scales: Vector) -> float:
    """Return a scale that is near most of these, or 0. Those that are NaN do not count.

    Three values measure a scale only roughly, above all on a kink. Variables often share their
    unit, and then one scale for all is the better estimate.
    """
    most, count, center = 0, 0, 0.0
    for scale in scales:
        near, low, high = 0, scale / SAME_UNIT, scale * SAME_UNIT
        for other in scales:
            near += low < other < high
        count += scale > 0.0
        if near > most:
            most, center = near, scale
    logs = 0.0
    for scale in scales:
        logs += math.log(scale / center) if center / SAME_UNIT < scale < center * SAME_UNIT else 0.0
    return center * math.exp(logs / most) if 2 * most > count else 0.0


@inlined
def zoom(state: State) -> float:
    """Return the factor by which all scales should shrink, now that the search has converged.

    A step should change the value by about its size, or, where the value tends to 0, at least one
    variable by about its size.
    """
    change, size = largest_change(state.poll), abs(state.value)
    step = _LARGEST_EFFECT * size * state.poll.step / change
    for j in range(len(state.x) if _is_unsettled(state) else 0):
        if state.grid[j] == 0.0:
            step = max(step, abs(state.x[j]) / state.scale[j])
    factor = step / state.initial_step
    return factor if 0.0 < factor < _LEAST_ZOOM and size > 0.0 else 1.0
