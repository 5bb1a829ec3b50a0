"""Search steps that follow a ray: the Newton step of the last poll, and the pattern move."""

import math

import numpy as np

from ..compiled import Matrix, Vector, helper, inlined, jit
from ..last_poll import bend, largest_bend, slope
from ..state import State
from ..vectors import add, assign, combine, fill
from .base import SearchStep

_MAX_LENGTH = 1e6
# With several workers, these lengths are tried at once, and no others.
_TOGETHER = (1.0, 0.3, 2.0, 4.0, 0.1, 8.0, 16.0, 0.6)


class _Ray(SearchStep):
    """Tries ``origin + length * direction``: longer while that pays, shorter if it never has."""

    poll_number: int
    origin: Vector
    direction: Vector
    record: float
    length: float
    retreats: int

    def start(self, state: State) -> None:
        """Allocate the ray."""
        self.origin, self.direction = np.zeros((2, len(state.x)))
        self.poll_number, self.length = 0, 0.0

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Choose the next length, or end."""
        if len(values) > 1:
            self.length = 0.0
        elif values[0] < self.record:
            self.record, self.retreats = values[0], 0
            self.length = 2.0 * self.length if 1.0 <= self.length < _MAX_LENGTH else 0.0
        else:
            self.length = 0.3 * self.length if self.retreats > 0 else 0.0
            self.retreats -= 1
        return self.length > 0.0


@inlined
def _is_new_poll(ray: _Ray, state: State) -> bool:
    new = ray.poll_number != state.poll.number and state.poll.epoch == state.epoch
    ray.poll_number = state.poll.number
    return new


@inlined
def _next_points(ray: _Ray, state: State, out: Matrix) -> int:
    if ray.length == 0.0:
        return 0
    count = min(state.batch_size, len(_TOGETHER)) if state.batch_size > 2 else 1
    for k in range(count):
        combine(out[k], ray.origin, ray.length * _TOGETHER[k], ray.direction)
    return count


class Newton(_Ray):
    """After each poll, try the minimum of the parabolas through its opposite points.

    It needs no evaluations for its model. It works with any complete poll whose second half
    mirrors its first, and is best with `patternsearch.poll.Curvature`, whose axes are conjugate.
    """

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the next point on the ray."""
        if _is_new_poll(self, state) and _newton_step(state, self.direction):
            assign(self.origin, state.poll.center)
            self.record, self.length, self.retreats = state.poll.center_value, 1.0, 2
        return _next_points(self, state, out)


@helper
def _newton_step(state: State, step: Vector) -> bool:
    poll = state.poll
    # The floor keeps a flat or concave direction from taking over the step.
    floor = 0.03 * largest_bend(poll)
    if not floor > 0.0:
        return False
    fill(step, 0.0)
    for i in range(poll.pairs):
        if math.isfinite(bend(poll, i)):
            add(step, -slope(poll, i) / max(bend(poll, i), floor), poll.directions[i])
    for j in range(len(step)):
        step[j] *= poll.step * state.scale[j]
    return True


class Pattern(_Ray):
    """After a poll that follows progress, go on in the direction of the last several polls' moves.

    This is Hooke and Jeeves' pattern move with a longer memory, which averages out the zigzag
    across a valley.
    """

    centers: Matrix
    stored: int
    epoch: int

    def start(self, state: State) -> None:
        """Allocate the ray and the memory of centers."""
        super().start(state)
        self.centers = np.zeros((max(2, len(state.x) // 2), len(state.x)))
        self.epoch = -1

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the next point on the ray."""
        if _is_new_poll(self, state):
            if self.epoch != state.epoch:
                self.epoch, self.stored = state.epoch, 0
            memory = len(self.centers)
            assign(self.centers[self.stored % memory], state.poll.center)
            self.stored += 1
            if state.value < state.poll.center_value:
                oldest = self.centers[self.stored % memory if self.stored >= memory else 0]
                assign(self.origin, state.x)
                for j in range(len(oldest)):
                    self.direction[j] = 0.5 * (state.x[j] - oldest[j])
                self.record, self.length, self.retreats = state.value, 1.0, 0
        return _next_points(self, state, out)
