"""A search step that corrects the scales of the variables."""

import math

import numpy as np

from ..compiled import Flags, Matrix, Vector, helper, inlined, jit
from ..epochs import is_confirming
from ..state import State
from ..vectors import assign
from .base import SearchStep

_MAX_ROUNDS = 8
# Variables whose effects on the objective are within this factor of each other are left alone.
_TOLERATED = 1e3


class Rescale(SearchStep):
    """At the start, step each variable both ways, and change ``state.scale`` where it is far off.

    A scale shrinks if both steps are far worse than those of the other variables, or fail. It
    grows if the objective barely changes, and along a straight line. Such a slope may show only
    once the other variables have settled, so each confirmation of convergence looks for it again.
    """

    rounds: int
    epoch: int
    may_shrink: bool  # at a true minimum every step is uphill, which tells nothing
    center: Vector
    center_value: float
    effects: Vector
    above: Vector
    below: Vector
    doubtful: Flags
    small: Flags

    def start(self, state: State) -> None:
        """Allocate the record of the steps."""
        self.center, self.effects, self.above, self.below = np.zeros((4, len(state.x)))
        self.small = np.zeros(len(state.x), dtype=bool)
        self.doubtful, self.rounds, self.epoch = state.grid == 0, 0, 0
        self.may_shrink = True

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write two points for each variable whose scale is in doubt."""
        if self.epoch != state.epoch and is_confirming(state):
            self.epoch, self.rounds, self.may_shrink = state.epoch, 0, False
            for j in range(len(state.x)):
                self.doubtful[j] = state.grid[j] == 0.0
        if self.rounds == _MAX_ROUNDS or state.value == math.inf:
            return 0
        if self.rounds == 0:
            assign(self.center, state.x)
            self.center_value = state.value
        count = 0
        for j in range(len(state.x)):
            for sign in (1.0, -1.0):
                if self.doubtful[j]:
                    assign(out[count], self.center)
                    out[count, j] += sign * state.step * state.scale[j]
                    count += 1
        return count

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Change the scales that are far off, and try those again."""
        row = 0
        for j in range(len(state.x)):
            if self.doubtful[j]:
                self.above[j] = values[row] - self.center_value
                self.below[j] = values[row + 1] - self.center_value
                self.effects[j] = min(abs(self.above[j]), abs(self.below[j])) or max(
                    abs(self.above[j]), abs(self.below[j])
                )
                self.small[j] = 0.0 < abs(self.center[j]) < 1e-2 * state.step * state.scale[j]
                row += 2
        typical, largest = _typical_effect(self), 0.0
        for j in range(len(state.x)):
            if self.effects[j] < math.inf and not _is_too_large(self, j, typical):
                largest = max(largest, self.effects[j])
        again = False
        for j in range(len(state.x)):
            factor = _correction(self, state, j, typical, largest)
            state.scale[j] *= factor
            self.doubtful[j] = factor != 1.0
            again |= self.doubtful[j]
        self.may_shrink |= again
        self.rounds = self.rounds + 1 if again else _MAX_ROUNDS
        return self.rounds < _MAX_ROUNDS


@helper
def _typical_effect(search: Rescale) -> float:
    """Return the lower median of the effects, but not far more than the size of the objective."""
    effects, count, median = search.effects, 0, math.inf
    for effect in effects:
        count += effect > 0.0
    for effect in effects:
        rank = 0
        for other in effects:
            rank += 0.0 < other <= effect
        if 2 * rank >= count > 0:
            median = min(median, effect)
    return min(median, 10.0 * abs(search.center_value)) if search.center_value else median


@inlined
def _is_too_large(search: Rescale, j: int, typical: float) -> bool:
    uphill = search.above[j] >= 0.0 and search.below[j] >= 0.0
    return uphill and (
        search.effects[j] >= _TOLERATED * typical
        or (search.small[j] and max(search.above[j], search.below[j]) >= 10.0 * typical)
    )


@inlined
def _correction(search: Rescale, state: State, j: int, typical: float, largest: float) -> float:
    above, below, effect = search.above[j], search.below[j], search.effects[j]
    if _is_too_large(search, j, typical) and search.may_shrink:
        return (
            0.1 if effect == math.inf else min(max(math.sqrt(10.0 * typical / effect), 1e-3), 0.1)
        )
    straight = abs(above + below) < 0.01 * abs(above - below)
    room = 0.25 * (state.upper[j] - state.lower[j]) / (state.step * state.scale[j])
    weak = _TOLERATED * effect < max(largest, 1e-3 * abs(search.center_value))
    return min(30.0, room) if straight and weak and room > 2.0 else 1.0
