"""Two points along each variable's axis, and the parabola through them and their center."""

import math

import numpy as np

from ...compiled import Flags, Indices, Matrix, Struct, Vector, helper, inlined
from ...merit import merit, penalties
from ...outputs import excesses, objective
from ...state import State, noise_at
from ...vectors import assign

# A side with less room than this share of the other is replaced by a point halfway along that.
_CRAMPED = 0.1
# Points closer to each other than this share of their distance give no parabola.
_COINCIDENT = 1e-3
# A change below this share of the value is rounding, and so is a slack below this of its terms.
_ROUNDING, _ON_FACE = 1e-14, 1e-12
# A constraint that a probe changes by this share of its slack is about to matter, like a bend.
_NEARING = 0.1
# Two changes that differ by less than this share are level.
_LEVEL = 1e-2
# So many failed points show that a step is too long.
_FAILED_POINTS = 3
# The effect of a step is its bend and this share of its slope, which tells less: it depends on
# where the start happens to be.
SLOPE_SHARE = 0.1
# With a slope of so many bends, the minimum along an axis is as many steps away.
_STRAIGHT = 30.0


class Probes(Struct):
    """For each variable, the first and second difference of the outputs over a first step.

    The constraints count with their penalties, whether they are violated or not, since a variable
    may act on them alone.
    """

    center: Vector
    center_outputs: Vector
    slopes: Vector
    bends: Vector  # NaN if a point has failed, and inf if several in a row have
    gains: Vector  # of the better point over the center
    downhill: Vector  # the sign of the way to the better point
    level: Flags  # both points have about the same value, which is not the center's
    failing: Vector  # the sign of the side on which a point has failed, or 0
    failures: Indices  # of points, since both last worked
    reaches: Vector  # by constraint, its excess and its change within its radius of curvature

    def __init__(self, size: int) -> None:
        self.center, self.slopes, self.bends, self.gains, self.failing = np.zeros((5, size))
        self.downhill = np.zeros(size)
        self.level, self.failures = np.zeros(size, dtype=bool), np.zeros(size, dtype=np.int64)


@inlined
def effect(probes: Probes, j: int) -> float:
    """Return how much a step of a variable does."""
    return probes.bends[j] + SLOPE_SHARE * probes.slopes[j]


@inlined
def is_straight(probes: Probes, j: int) -> bool:
    """Return whether the three values of a variable lie nearly on a line."""
    return probes.slopes[j] > _STRAIGHT * probes.bends[j]


@inlined
def extrapolate(probes: Probes, j: int, factor: float) -> None:
    """Replace a variable's differences by those that its parabola has for another step."""
    probes.slopes[j], probes.bends[j] = factor * probes.slopes[j], factor**2 * probes.bends[j]
    probes.gains[j], probes.level[j] = min(factor, 1.0) * probes.gains[j], False


@helper
def place(probes: Probes, state: State, j: int, out: Matrix) -> None:
    """Write the two points of a variable, within the bounds and away from a side that failed."""
    x, length = probes.center, state.initial_step * state.scale[j]
    up = 0.0 if probes.failing[j] > 0.0 else min(length, state.upper[j] - x[j])
    down = 0.0 if probes.failing[j] < 0.0 else min(length, x[j] - state.lower[j])
    inside = min(up, _room(x, state, j, 1.0)), min(down, _room(x, state, j, -1.0))
    # At a corner, it is left to the engine's projection to move other variables out of the way.
    if max(inside[0], inside[1]) > 0.0:
        up, down = inside
    assign(out[0], x)
    assign(out[1], x)
    out[0, j] += up if up >= _CRAMPED * down else -0.5 * down
    out[1, j] -= down if down >= _CRAMPED * up else -0.5 * up


@helper
def _room(x: Vector, state: State, j: int, sign: float) -> float:
    """Return how far a variable can move one way before it meets a linear constraint."""
    room = math.inf
    for k in range(len(state.offsets)):
        normal, slack, terms = state.normals[k], state.offsets[k], 0.0
        if sign * normal[j] > 0.0:
            for i in range(len(x)):
                slack, terms = slack - normal[i] * x[i], terms + abs(normal[i] * x[i])
            room = min(room, slack / abs(normal[j]) if slack > _ON_FACE * terms else 0.0)
    return room


@inlined
def measure(probes: Probes, state: State, j: int, points: Matrix, row: int, values: Vector) -> None:
    """Fit the parabola of a variable whose points are in `row` and the next."""
    origin, length = probes.center[j], state.initial_step * state.scale[j]
    first, second = (points[row, j] - origin) / length, (points[row + 1, j] - origin) / length
    # A move that the projection has undone is of no more use than one that fails.
    least = _COINCIDENT * max(abs(first), abs(second))
    first_works = values[row] < math.inf and abs(first) > least
    second_works = values[row + 1] < math.inf and min(abs(second), abs(first - second)) > least
    probes.slopes[j] = probes.bends[j] = probes.gains[j] = 0.0
    probes.level[j] = False
    if first_works and second_works:
        lower = min(values[row], values[row + 1])
        probes.gains[j] = max(merit(state, probes.center_outputs) - lower, 0.0)
        probes.failures[j] = 0
        probes.downhill[j] = np.sign(first if values[row] == lower else second)
        _fit(probes, state, j, first, second, row)
    else:
        _note_failure(probes, j, first if first_works else second if second_works else 0.0)


@inlined
def _note_failure(probes: Probes, j: int, working: float) -> None:
    """Turn to the side that works, if any. Failures can be chance, so only several count."""
    probes.failures[j] += 1 if working else 2
    probes.failing[j] = -np.sign(working)
    probes.bends[j] = math.inf if probes.failures[j] >= _FAILED_POINTS else math.nan


@inlined
def _fit(probes: Probes, state: State, j: int, first: float, second: float, row: int) -> None:
    center, one, other = (
        probes.center_outputs,
        state.trial_outputs[row],
        state.trial_outputs[row + 1],
    )
    value = objective(center)
    a, b = objective(one) - value, objective(other) - value
    if max(abs(a), abs(b)) > _ROUNDING * abs(value) + 3.0 * noise_at(state, value):
        probes.slopes[j], probes.bends[j] = _differences(first, second, a, b)
        probes.level[j] = abs(a - b) < _LEVEL * abs(a)
    for k in range(len(probes.reaches)):
        excess, weight = excesses(center)[k], penalties(state)[k]
        a, b = excesses(one)[k] - excess, excesses(other)[k] - excess
        slope, bend = _differences(first, second, a, b)
        if slope + bend > _ROUNDING * abs(excess):
            probes.reaches[k] = max(probes.reaches[k], abs(excess) + slope * slope / bend)
            probes.slopes[j] += weight * slope
            probes.bends[j] += weight * (bend + slope if slope > _NEARING * abs(excess) else bend)


@inlined
def _differences(first: float, second: float, a: float, b: float) -> tuple[float, float]:
    """Return the sizes of both derivatives at 0 of the parabola through 0 and two points."""
    quadratic = (a / first - b / second) / (first - second)
    return abs(a / first - quadratic * first), 2.0 * abs(quadratic)
