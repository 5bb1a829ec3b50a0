"""The search for the scale of each variable, over several rounds of probes."""

import math

import numpy as np

from ...compiled import Flags, Struct, Vector, helper, inlined
from ...state import State
from .probes import SLOPE_SHARE, Probes, effect, extrapolate, is_straight

# Corrections below the first factor are left to the other parts; those above the second are
# measured again.
TOLERATED, _TRUSTED = 2.0, 30.0
# So is growth by more than this, once the scale is far above its hint.
_TRUSTED_AFAR = 4.0
# Where a probe shows only which way to go, the factor starts here, and is squared up to here.
_FIRST_STRIDE, _LONGEST_STRIDE = 10.0, 1e8
# When a scale turns back, the limit on its factor becomes this power of the last one.
_DAMPING = 0.75
# An effect this many times what a parabola would have after growing is an explosion.
_STEEPEST = 1e4
# A variable that does nothing within this factor of its scale, or of 1, keeps its scale.
_WIDEST = 1e16
# A first step is at least this share of the variable, which leaves it some thousand roundings.
_RESOLUTION = 1e-13
# A scale that the bounds give stays unless it is too large by this factor.
_BOX_TOLERATED = 10.0


class Brackets(Struct):
    """What the rounds so far have shown of each variable's scale."""

    first_scale: Vector
    factors: Vector  # of the last correction
    limits: Vector  # on the next
    ceilings: Vector  # the least scale whose points landed on a plateau
    previous_effects: Vector  # as measured in the round before, or NaN
    active: Flags  # it has had an effect in some round
    guessed: Flags  # the wanted factor does not come from a parabola

    def __init__(self, size: int) -> None:
        self.first_scale, self.factors, self.limits = np.zeros((3, size))
        self.ceilings, self.previous_effects = np.zeros((2, size))
        self.active, self.guessed = np.zeros((2, size), dtype=bool)


@inlined
def forget(brackets: Brackets, state: State, j: int) -> None:
    """Start from a variable's present scale."""
    brackets.first_scale[j], brackets.factors[j], brackets.active[j] = state.scale[j], 1.0, False
    brackets.limits[j], brackets.ceilings[j] = _LONGEST_STRIDE, math.inf
    brackets.previous_effects[j] = math.nan


@inlined
def widest_idle(brackets: Brackets, state: State, j: int, cautious: bool) -> float:
    """Return up to which factor a variable that does nothing is tried."""
    ordinary = max(_FIRST_STRIDE * brackets.first_scale[j], 1.0 / state.initial_step)
    return (ordinary if cautious else _WIDEST * ordinary) / state.scale[j]


@inlined
def may_share(brackets: Brackets, j: int) -> bool:
    """Return whether nothing is known of a scale beyond what its parabolas suggest."""
    return brackets.limits[j] == _LONGEST_STRIDE and not brackets.guessed[j]


@helper
def wanted_factor(
    brackets: Brackets, probes: Probes, state: State, j: int, target: float, leads: bool
) -> float:
    """Return the factor by which a scale should change. The variable that `leads` gained most."""
    stride, before = brackets.factors[j] ** 2, brackets.previous_effects[j]
    if brackets.guessed[j] and stride < 1.0 and before < math.inf == brackets.ceilings[j]:
        # The shorter step was only a test for a plateau, so going back is no turn.
        brackets.factors[j] = 1.0
    longer, shorter = max(stride, _FIRST_STRIDE), min(stride, 1.0 / _FIRST_STRIDE)
    slope, bend, brackets.guessed[j] = SLOPE_SHARE * probes.slopes[j], probes.bends[j], True
    if effect(probes, j) == 0.0:
        return longer
    # Level points lie on a plateau, or around a minimum; only a shorter step tells which.
    on_plateau = probes.level[j] and stride < 1.0 and effect(probes, j) > 0.5 * before
    if on_plateau:
        brackets.ceilings[j] = min(brackets.ceilings[j], state.scale[j])
    if on_plateau or bend == math.inf:
        return shorter
    if brackets.factors[j] >= _FIRST_STRIDE and before > 0.0:
        spent = effect(probes, j) < 2.0 * before
        if spent or effect(probes, j) > _STEEPEST * max(target, stride * before):
            # No parabola acts so; an exponential does, and the longer step left its useful range.
            state.scale[j] /= brackets.factors[j]
            brackets.limits[j] = brackets.factors[j] = 1.0
            extrapolate(probes, j, 0.0)
            probes.bends[j] = before
            return 1.0
    if leads and is_straight(probes, j):
        return min(probes.slopes[j] / bend, longer)
    # The positive root of bend r^2 + slope r = target.
    root = 2.0 * target / (slope + math.hypot(slope, 2.0 * math.sqrt(bend) * math.sqrt(target)))
    brackets.guessed[j] = probes.level[j] and math.isnan(before) and state.iteration == 0
    return min(root, shorter) if brackets.guessed[j] else root


@helper
def correct(
    brackets: Brackets, probes: Probes, state: State, j: int, factor: float, tolerated: float
) -> bool:
    """Change a scale by about a factor, and return whether to measure it again."""
    measured, factor = effect(probes, j), _within_brackets(brackets, state, j, factor)
    if state.scale[j] >= _quarter_range(state, j):
        tolerated = tolerated if brackets.guessed[j] else _BOX_TOLERATED
    settled = not (factor > tolerated or factor < 1.0 / tolerated)
    never_active = brackets.previous_effects[j] == 0.0 and not brackets.active[j]
    idle = measured == 0.0 and settled and state.scale[j] > brackets.first_scale[j]
    if idle or (measured == math.inf and never_active):
        state.scale[j], brackets.limits[j], probes.bends[j] = brackets.first_scale[j], 1.0, 0.0
        return False
    if settled:
        return False
    state.scale[j] *= factor
    longest = _TRUSTED if state.scale[j] < _TRUSTED * brackets.first_scale[j] else _TRUSTED_AFAR
    brackets.factors[j], brackets.previous_effects[j] = factor, measured
    brackets.active[j] |= measured > 0.0
    extrapolate(probes, j, factor)
    return brackets.guessed[j] or not 1.0 / _TRUSTED < factor < longest


@inlined
def _quarter_range(state: State, j: int) -> float:
    return (state.upper[j] / 4 - state.lower[j] / 4) / state.initial_step


@inlined
def _within_brackets(brackets: Brackets, state: State, j: int, factor: float) -> float:
    last = brackets.factors[j]
    if (factor - 1.0) * (last - 1.0) < 0.0:
        brackets.limits[j] = min(brackets.limits[j], max(last, 1.0 / last)) ** _DAMPING
    widest = min(_quarter_range(state, j), brackets.ceilings[j] / _FIRST_STRIDE) / state.scale[j]
    finest = _RESOLUTION * abs(state.x[j]) / (state.initial_step * state.scale[j])
    return min(max(factor, 1.0 / brackets.limits[j], finest), brackets.limits[j], max(widest, 1.0))
