"""A search step that corrects the scales of the variables."""

import math

import numpy as np

from ...compiled import Flags, Matrix, Vector, helper, inlined, jit
from ...epochs import is_confirming, is_exploring, move_to
from ...state import State
from ...vectors import assign, fill
from ..base import SearchStep
from . import brackets, probes, targets
from .brackets import Brackets
from .probes import Probes

# Enough for a scale that is off by sixty orders of magnitude, with some failures on the way.
_MAX_ROUNDS = 24
# The second look at idle variables is from this share of a step aside, which is seldom a special
# value such as 0.
_ASIDE = 0.4


class Rescale(SearchStep):
    """Step each variable both ways, and change ``state.scale`` until all steps have a like effect.

    The start and the bounds only hint at a variable's scale. A scale grows while its steps do
    nothing, or go downhill along a straight line. It shrinks while they fail, land on a plateau
    or change the value by far more than its size. The probes are made at the start, and again at
    each confirmation of convergence, since scales that suit the start may not suit the end.
    """

    on_mesh = False

    epoch: int
    rounds: int
    looked_again: bool  # at the variables that did nothing
    doubtful: Flags
    wanted: Vector  # scales, NaN where a variable has none
    moving_aside: bool  # for that second look
    opening_scale: Vector  # as it was before the first confirmation, or 0
    home: Vector  # the incumbent when the probes began
    home_outputs: Vector
    probes: Probes
    brackets: Brackets

    def start(self, state: State) -> None:
        """Allocate the record of the probes."""
        size = len(state.x)
        self.doubtful = np.zeros(size, dtype=bool)
        self.wanted, self.home, self.opening_scale = np.zeros((3, size))
        self.probes, self.brackets = Probes(size), Brackets(size)
        self.rounds, self.epoch, self.moving_aside = _MAX_ROUNDS, -1, False
        self.widen(state)

    def widen(self, state: State) -> None:
        """Allocate what depends on the number of constraints."""
        self.probes.center_outputs, self.home_outputs = np.zeros((2, len(state.outputs)))
        self.probes.reaches = np.zeros(len(state.layout.sizes))

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write two points for each variable whose scale is in doubt."""
        due = self.epoch < 0 or (self.epoch != state.epoch and is_confirming(state))
        if due and state.value < math.inf:
            _open(self, state)
        elif self.epoch < state.epoch and is_exploring(state) and self.opening_scale[0] > 0.0:
            # The scales that suit one minimum are too fine for finding others.
            self.epoch = state.epoch
            assign(state.scale, self.opening_scale)
        if self.moving_aside:
            _write_aside(self, state, out[0])
            return 1
        count = 0
        for j in range(len(state.x) if self.rounds < _MAX_ROUNDS else 0):
            if self.doubtful[j]:
                probes.place(self.probes, state, j, out[count:])
                count += 2
        return count

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Correct the scales, and try those again that were far off."""
        if self.moving_aside:
            self.moving_aside = False
            if values[0] < math.inf:
                _center_on(self, state, points[0], state.trial_outputs[0])
            return True
        row = 0
        fill(self.probes.reaches, 0.0)
        for j in range(len(state.x)):
            if self.doubtful[j]:
                probes.measure(self.probes, state, j, points, row, values)
                row += 2
        _find_wanted_scales(self, state)
        again = _correct_scales(self, state) or _mark_idle(self, state)
        # The constraints' weights change with the scales, so all variables are measured anew.
        for j in range(len(state.x) if again and len(self.probes.reaches) else 0):
            self.doubtful[j] = state.grid[j] == 0.0
        self.rounds = self.rounds + 1 if again else _MAX_ROUNDS
        return self.rounds < _MAX_ROUNDS


@inlined
def _open(search: Rescale, state: State) -> None:
    if is_confirming(state) and search.opening_scale[0] == 0.0:
        assign(search.opening_scale, state.scale)
    zoom = targets.zoom(state) if is_confirming(state) else 1.0
    search.epoch, search.rounds, search.looked_again = state.epoch, 0, False
    for j in range(len(state.x)):
        search.doubtful[j] = state.grid[j] == 0.0
        state.scale[j] *= zoom if search.doubtful[j] else 1.0
    assign(search.home, state.x)
    assign(search.home_outputs, state.outputs)
    _center_on(search, state, state.x, state.outputs)


@helper
def _center_on(search: Rescale, state: State, point: Vector, outputs: Vector) -> None:
    assign(search.probes.center, point)
    assign(search.probes.center_outputs, outputs)
    for j in range(len(state.x)):
        brackets.forget(search.brackets, state, j)
        search.probes.failing[j] = search.probes.gains[j] = search.probes.failures[j] = 0


@inlined
def _find_wanted_scales(search: Rescale, state: State) -> None:
    found, first_look = search.probes, not (is_confirming(state) or search.looked_again)
    target, most_gain = targets.target_effect(found, state, first_look and search.rounds == 0), 0.0
    # A variable that does nothing may be waiting for another, as a rate does for an amplitude of
    # 0, and absurd values of it could break the objective.
    cautious = first_look and targets.median_effect(found) > 0.0
    for gain in found.gains:
        most_gain = max(most_gain, gain)
    for j in range(len(state.x)):
        effect, search.wanted[j] = probes.effect(found, j), math.nan
        if state.grid[j] == 0.0 and not math.isnan(effect):
            leads = found.gains[j] == most_gain > 0.0
            factor = brackets.wanted_factor(search.brackets, found, state, j, target, leads)
            if effect == 0.0:
                factor = min(factor, brackets.widest_idle(search.brackets, state, j, cautious))
            search.wanted[j] = factor * state.scale[j]


@inlined
def _correct_scales(search: Rescale, state: State) -> bool:
    """Move the scales toward the wanted ones, and return whether any is still in doubt."""
    found, common, again = search.probes, targets.common_scale(search.wanted), False
    for j in range(len(state.x)):
        wanted, before = search.wanted[j], state.scale[j]
        if not math.isnan(wanted):
            near = common / targets.SAME_UNIT < wanted < common * targets.SAME_UNIT
            shared = near and brackets.may_share(search.brackets, j)
            factor, tolerated = (
                (common / before, 1.0) if shared else (wanted / before, brackets.TOLERATED)
            )
            search.doubtful[j] = brackets.correct(
                search.brackets, found, state, j, factor, tolerated
            )
        again |= search.doubtful[j]
        overshot = search.doubtful[j] and state.scale[j] < before and state.x[j] != search.home[j]
        if overshot and not is_confirming(state):
            # A step that was far too long may have led to a plateau with no way back.
            move_to(state, search.home, search.home_outputs)
    return again


@inlined
def _mark_idle(search: Rescale, state: State) -> bool:
    """Mark the variables that did nothing, and return whether to look at them from elsewhere."""
    idle = active = False
    for j in range(len(state.x)):
        search.doubtful[j] = probes.effect(search.probes, j) == 0.0 and state.grid[j] == 0.0
        idle, active = idle or search.doubtful[j], active or not search.doubtful[j]
    search.moving_aside = idle and active and not search.looked_again
    search.looked_again |= search.moving_aside
    return search.moving_aside


@inlined
def _write_aside(search: Rescale, state: State, point: Vector) -> None:
    """Write a point at which all the variables that did something have moved."""
    for j in range(len(state.x)):
        move = _ASIDE * state.initial_step * state.scale[j] * search.probes.downhill[j]
        point[j] = search.home[j] + (0.0 if search.doubtful[j] else move)
