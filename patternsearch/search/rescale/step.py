"""A search step that corrects the scales of the variables."""

import math

import numpy as np

from ...compiled import Flags, Matrix, Vector, helper, inlined, jit
from ...epochs import is_confirming, move_to
from ...last_poll import largest_change
from ...merit import penalties
from ...outputs import excesses, objective
from ...state import State
from ...vectors import assign, fill
from ..base import SearchStep
from . import probes
from .probes import Probes

_MAX_ROUNDS = 16
# The effect of a step is its bend and this share of its slope, which tells less: it depends on
# where the start happens to be.
_SLOPE_SHARE = 0.1
# A step is too long if its effect is more than this many times the value itself.
_LARGEST_EFFECT = 10.0
# Below this share of the value, an effect may be the rounding of a printed number.
_SMALLEST_EFFECT = 1e-4
# A value that the last poll changed by more than this share of itself may be on its way to 0.
_UNSETTLED = 1e-3
# With a slope of so many bends, the minimum along an axis is as many steps away.
_STRAIGHT = 30.0
# Corrections below the first factor are left to the other parts; those above the second are
# measured again.
_TOLERATED, _TRUSTED = 3.0, 10.0
# Where a probe shows only which way to go, the factor starts here, and is squared up to here.
_FIRST_STRIDE, _LONGEST_STRIDE = 10.0, 1e8
# A variable that does nothing within this factor of its scale, or of 1, keeps its scale.
_WIDEST = 1e16


class Rescale(SearchStep):
    """Step each variable both ways, and change ``state.scale`` until all steps have a like effect.

    The start and the bounds only hint at a variable's scale. A scale grows while its steps do
    nothing, or go downhill along a straight line. It shrinks while they fail, land on a plateau
    or change the value by far more than its size. The probes are made at the start, and again at
    each confirmation of convergence, since scales that suit the start may not suit the end.
    """

    rounds: int
    looked_again: bool
    epoch: int
    first_scale: Vector
    factors: Vector  # of the last correction
    limits: Vector  # on the next, which narrow each time that it turns back
    ceilings: Vector  # the shortest steps that failed or landed on a plateau
    effects: Vector
    previous_effects: Vector  # as measured in the round before, or NaN
    doubtful: Flags
    active: Flags
    probes: Probes
    tolerated: float
    trusted: float
    straight: float
    share: float
    quantile: float

    def start(self, state: State) -> None:
        """Allocate the record of the probes."""
        size = len(state.x)
        self.first_scale, self.factors, self.limits, self.effects = np.zeros((4, size))
        self.ceilings, self.previous_effects = np.zeros((2, size))
        self.doubtful, self.active = np.zeros((2, size), dtype=bool)
        self.probes = Probes(size)
        self.rounds, self.epoch = _MAX_ROUNDS, -1
        self.widen(state)
        import os

        self.tolerated, self.trusted, self.straight, self.share, self.quantile = eval(
            os.environ.get("RS", "3,10,30,.1,.5")
        )

    def widen(self, state: State) -> None:
        """Allocate what depends on the number of constraints."""
        self.probes.center_outputs = np.zeros(len(state.outputs))
        self.probes.reaches = np.zeros_like(state.layout.sizes)

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write two points for each variable whose scale is in doubt."""
        due = self.epoch < 0 or (self.epoch != state.epoch and is_confirming(state))
        if due and state.value < math.inf:
            _open(self, state)
        count = 0
        for j in range(len(state.x) if self.rounds < _MAX_ROUNDS else 0):
            if self.doubtful[j]:
                probes.place(self.probes, state, j, out[count:])
                count += 2
        return count

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Correct the scales, and try those again that were far off."""
        row, found = 0, self.probes
        fill(found.reaches, 0.0)
        for j in range(len(state.x)):
            if self.doubtful[j]:
                probes.measure(found, state, j, points, row, values)
                self.effects[j] = found.bends[j] + self.share * found.slopes[j]
                row += 2
        target, leader, again = _target(self, state), _leader(found), False
        for j in range(len(state.x)):
            if math.isnan(self.effects[j]):
                again = True
            elif state.grid[j] == 0.0:
                factor = _wanted(self, state, j, target, j == leader)
                self.doubtful[j] = _correct(self, state, j, factor)
                again |= self.doubtful[j]
        # The constraints' weights change with the scales, so all variables are measured anew.
        for j in range(len(state.x) if again and len(excesses(state.outputs)) else 0):
            self.doubtful[j] = state.grid[j] == 0.0
        again = again or _look_again_at_idle(self, state)
        self.rounds = self.rounds + 1 if again else _MAX_ROUNDS
        return self.rounds < _MAX_ROUNDS


@inlined
def _open(search: Rescale, state: State) -> None:
    zoom = _zoom(state) if search.epoch >= 0 else 1.0
    search.epoch, search.rounds, search.looked_again = state.epoch, 0, False
    for j in range(len(state.x)):
        search.doubtful[j] = state.grid[j] == 0.0
        state.scale[j] *= zoom if search.doubtful[j] else 1.0
    _center(search, state)


@helper
def _center(search: Rescale, state: State) -> None:
    """Probe around the incumbent from now on, and forget the brackets."""
    assign(search.probes.center, state.x)
    assign(search.probes.center_outputs, state.outputs)
    for j in range(len(state.x)):
        search.first_scale[j], search.factors[j], search.active[j] = state.scale[j], 1.0, False
        search.limits[j] = search.ceilings[j] = math.inf
        search.previous_effects[j], search.probes.failing[j] = math.nan, 0.0
        search.probes.gains[j] = 0.0


@inlined
def _look_again_at_idle(search: Rescale, state: State) -> bool:
    """Probe the variables that did nothing once more, if another one has moved since."""
    moved = idle = False
    for j in range(len(state.x)):
        moved |= state.x[j] != search.probes.center[j]
        idle |= search.effects[j] == 0.0 and state.grid[j] == 0.0
    if search.looked_again or not (moved and idle):
        return False
    _center(search, state)
    search.looked_again = True
    for j in range(len(state.x)):
        search.doubtful[j] = search.effects[j] == 0.0 and state.grid[j] == 0.0
    return True


@inlined
def _zoom(state: State) -> float:
    """Return by how much all scales should shrink, now that the search has converged once.

    A step should change the value by about its size, or, where the value tends to 0, at least one
    variable by about its size.
    """
    change, size = largest_change(state.poll), abs(state.value)
    zoom = _LARGEST_EFFECT * size * state.poll.step / change
    for j in range(len(state.x) if change > _UNSETTLED * size else 0):
        if state.grid[j] == 0.0:
            zoom = max(zoom, abs(state.x[j]) / state.scale[j])
    zoom /= state.initial_step
    return zoom if 0.0 < zoom < 1.0 / _TRUSTED and size > 0.0 else 1.0


@inlined
def _is_straight(search: Rescale, j: int) -> bool:
    return search.probes.slopes[j] > search.straight * search.probes.bends[j]


@inlined
def _leader(found: Probes) -> int:
    """Return the variable that has gained most, or -1."""
    leader = -1
    for j in range(len(found.gains)):
        if found.gains[j] > (found.gains[leader] if leader >= 0 else 0.0):
            leader = j
    return leader


@helper
def _target(search: Rescale, state: State) -> float:
    """Return the effect that each step should have."""
    target = _median_effect(search, False) or _median_effect(search, True)
    size = abs(objective(search.probes.center_outputs))
    # At a minimum the value may be next to 0, and then says nothing of the distances around it.
    if size > 0.0 and not is_confirming(state):
        target = min(target, _LARGEST_EFFECT * size) or size
    target = max(target, _SMALLEST_EFFECT * size)
    for gain in search.probes.gains:
        target = max(target, search.share * gain)
    for k in range(len(search.probes.reaches)):
        if search.probes.reaches[k] > 0.0:
            target = min(target, _LARGEST_EFFECT * penalties(state)[k] * search.probes.reaches[k])
    return target


@inlined
def _median_effect(search: Rescale, straight: bool) -> float:
    """Return the lower median of the finite effects of straight or of bent steps, or 0."""
    effects, count, median = search.effects, 0, math.inf
    for j in range(len(effects)):
        count += 0.0 < effects[j] < math.inf and _is_straight(search, j) == straight
    for effect in effects:
        rank = 0
        for j in range(len(effects)):
            rank += 0.0 < effects[j] <= effect and _is_straight(search, j) == straight
        if rank >= search.quantile * count > 0:
            median = min(median, effect)
    return median if count else 0.0


@inlined
def _wanted(search: Rescale, state: State, j: int, target: float, leads: bool) -> float:
    """Return the factor by which a variable's scale should change."""
    found, last, effect = search.probes, search.factors[j], search.effects[j]
    slope, bend = search.share * found.slopes[j], found.bends[j]
    longer = min(max(last * last, _FIRST_STRIDE), _LONGEST_STRIDE)
    shorter = max(min(last * last, 1.0 / _FIRST_STRIDE), 1.0 / _LONGEST_STRIDE)
    before = search.previous_effects[j]
    if effect == 0.0:
        return min(longer, _widest(search, state, j, target) / state.scale[j])
    # Level points lie on a plateau, or around a minimum; only a shorter step tells which.
    on_plateau = found.level[j] and last < 1.0 and effect > 0.5 * before
    if on_plateau or not bend < math.inf:
        search.ceilings[j] = min(search.ceilings[j], state.scale[j])
        return shorter
    if leads and _is_straight(search, j):
        return min(found.slopes[j] / bend, longer)
    # The positive root of bend r^2 + slope r = target.
    root = 2.0 * target / (slope + math.hypot(slope, 2.0 * math.sqrt(bend) * math.sqrt(target)))
    suspect = found.level[j] and math.isnan(before) and not is_confirming(state)
    return min(root, 0.5 * shorter) if suspect else root


@inlined
def _widest(search: Rescale, state: State, j: int, target: float) -> float:
    """Return up to which scale a variable that does nothing is tried.

    At the start it may only be waiting for another, as a rate does for an amplitude of 0, and
    absurd values could break the objective.
    """
    ordinary = max(_FIRST_STRIDE * search.first_scale[j], 1.0 / state.initial_step)
    waiting = (
        not (is_confirming(state) or search.looked_again)
        and _median_effect(search, False) + _median_effect(search, True) > 0.0
    )
    return ordinary if waiting else _WIDEST * ordinary


@inlined
def _correct(search: Rescale, state: State, j: int, factor: float) -> bool:
    """Change a scale by about a factor, and return whether to measure it again."""
    found, last, effect = search.probes, search.factors[j], search.effects[j]
    if (factor - 1.0) * (last - 1.0) < 0.0:
        search.limits[j] = min(search.limits[j], max(last, 1.0 / last)) ** 0.75
    limit = min(search.limits[j], _LONGEST_STRIDE)
    widest = min(
        0.25 * (state.upper[j] - state.lower[j]) / state.initial_step, 0.1 * search.ceilings[j]
    )
    factor = min(max(factor, 1.0 / limit), limit, max(widest / state.scale[j], 1.0))
    settled = not (factor > search.tolerated or factor < 1.0 / search.tolerated)
    idle = (effect == 0.0 and settled) or effect == math.inf
    if idle and search.previous_effects[j] == 0.0 and last > 1.0 and not search.active[j]:
        state.scale[j], search.limits[j], search.effects[j] = search.first_scale[j], 1.0, 0.0
        return False
    if settled:
        return False
    search.active[j] |= effect > 0.0
    state.scale[j] *= factor
    search.factors[j], search.previous_effects[j] = factor, effect
    found.slopes[j], found.bends[j] = factor * found.slopes[j], factor**2 * found.bends[j]
    search.effects[j], found.level[j] = found.bends[j] + search.share * found.slopes[j], False
    found.gains[j] *= min(factor, 1.0)
    doubtful = effect == 0.0 or not 1.001 / search.trusted < factor < 0.999 * search.trusted
    if doubtful and factor < 1.0 and state.x[j] != found.center[j] and not is_confirming(state):
        # The step was far too long, so it may have led to a plateau with no way back.
        move_to(state, found.center, found.center_outputs)
    return doubtful
