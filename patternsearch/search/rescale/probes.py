"""Two points along each variable's axis, and the parabola through them and their center."""

import math

import numpy as np

from ...compiled import Flags, Matrix, Struct, Vector, helper, inlined
from ...merit import merit, penalties
from ...outputs import excesses, has_failed, objective
from ...state import State, noise_at
from ...vectors import assign

# A side with less room than this share of the other is replaced by a point halfway along that.
_CRAMPED = 0.1
# Points closer than this share of their distance give no parabola.
_BLOCKED = 1e-3
# A slack below this share of its terms is what a projection leaves.
_ON_FACE = 1e-12
# A change below this share of the value is rounding.
_ROUNDING = 1e-14
# A constraint that a probe changes by this share of its slack is about to matter, like a bend.
_NEARING = 0.1
# Two changes that differ by less than this share are level.
_LEVEL = 1e-2


class Probes(Struct):
    """For each variable, the first and second difference of the outputs over a first step.

    The constraints count with their penalties, whether they are violated or not, since a variable
    may act on them alone.
    """

    center: Vector
    center_outputs: Vector
    slopes: Vector
    bends: Vector  # NaN if one side failed, and inf if the other did too
    reaches: Vector  # the change of each constraint within its radius of curvature
    gains: Vector  # of the better point over the center
    level: Flags  # both points have about the same value, which is not the center's
    failing: Vector  # the sign of the side on which a point has failed, or 0

    def __init__(self, size: int) -> None:
        self.center, self.slopes, self.bends, self.gains, self.failing = np.zeros((5, size))
        self.level = np.zeros(size, dtype=bool)


@helper
def place(probes: Probes, state: State, j: int, out: Matrix) -> None:
    """Write the two points of a variable, which respect the bounds and linear constraints."""
    length = state.initial_step * state.scale[j]
    up = 0.0 if probes.failing[j] > 0.0 else min(length, _room(probes.center, state, j, 1.0))
    down = 0.0 if probes.failing[j] < 0.0 else min(length, _room(probes.center, state, j, -1.0))
    if max(up, down) == 0.0 and len(state.offsets) and probes.failing[j] == 0.0:
        # At a corner, the engine's projection moves other variables to make room.
        up = min(length, state.upper[j] - probes.center[j])
        down = min(length, probes.center[j] - state.lower[j])
    assign(out[0], probes.center)
    assign(out[1], probes.center)
    out[0, j] += up if up >= _CRAMPED * down else -0.5 * down
    out[1, j] -= down if down >= _CRAMPED * up else -0.5 * up


@inlined
def _room(x: Vector, state: State, j: int, sign: float) -> float:
    room = state.upper[j] - x[j] if sign > 0.0 else x[j] - state.lower[j]
    for k in range(len(state.offsets)):
        if sign * state.normals[k, j] > 0.0:
            room = min(room, _slack(x, state, k) / abs(state.normals[k, j]))
    return room


@inlined
def _slack(x: Vector, state: State, k: int) -> float:
    slack, terms = state.offsets[k], 0.0
    for j in range(len(x)):
        slack, terms = slack - state.normals[k, j] * x[j], terms + abs(state.normals[k, j] * x[j])
    return slack if slack > _ON_FACE * terms else 0.0


@helper
def measure(probes: Probes, state: State, j: int, points: Matrix, row: int, values: Vector) -> None:
    """Fit the parabola of a variable whose points are in `row` and the next."""
    length, center = state.initial_step * state.scale[j], probes.center_outputs
    first = (points[row, j] - probes.center[j]) / length
    second = (points[row + 1, j] - probes.center[j]) / length
    one, other = state.trial_outputs[row], state.trial_outputs[row + 1]
    probes.slopes[j] = probes.bends[j] = probes.gains[j] = 0.0
    probes.level[j] = False
    if values[row] == math.inf or values[row + 1] == math.inf:
        probes.bends[j] = math.inf
        if first * second < 0.0 and min(values[row], values[row + 1]) < math.inf:
            probes.failing[j] = math.copysign(1.0, first if values[row] == math.inf else second)
            probes.bends[j] = math.nan
        return
    if min(abs(first), abs(second), abs(first - second)) <= _BLOCKED * max(abs(first), abs(second)):
        # The projection has undone the move, which was long beside those of the others.
        probes.bends[j] = (
            math.inf
            if len(state.offsets)
            and min(abs(first), abs(second)) < _BLOCKED
            and probes.center[j] + _BLOCKED * length != probes.center[j]
            else 0.0
        )
        return
    value = objective(center)
    changes = objective(one) - value, objective(other) - value
    if max(abs(changes[0]), abs(changes[1])) > _ROUNDING * abs(value) + 3.0 * noise_at(
        state, value
    ):
        probes.slopes[j], probes.bends[j] = _differences(first, second, changes[0], changes[1])
        probes.level[j] = abs(changes[0] - changes[1]) < _LEVEL * abs(changes[0])
    probes.gains[j] = max(merit(state, center) - min(values[row], values[row + 1]), 0.0)
    for k in range(len(penalties(state))):
        excess = excesses(center)[k]
        changes = excesses(one)[k] - excess, excesses(other)[k] - excess
        slope, bend = _differences(first, second, changes[0], changes[1])
        if slope + bend > _ROUNDING * abs(excess):
            probes.reaches[k] = max(probes.reaches[k], abs(excess) + slope * slope / bend)
            probes.slopes[j] += penalties(state)[k] * slope
            probes.bends[j] += penalties(state)[k] * (
                bend + slope * (slope > _NEARING * abs(excess))
            )


@inlined
def _differences(first: float, second: float, one: float, other: float) -> tuple[float, float]:
    """Return the sizes of both derivatives at 0 of the parabola through 0 and two points."""
    quadratic = (one / first - other / second) / (first - second)
    return abs(one / first - quadratic * first), 2.0 * abs(quadratic)
