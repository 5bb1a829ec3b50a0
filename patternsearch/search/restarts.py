"""Global search by restarts."""

import math

import numpy as np

from ..compiled import Matrix, Vector, helper, inlined, jit
from ..epochs import EXPLORING, restart
from ..state import State, uniform
from ..vectors import assign
from .base import Reviving
from .sampling import box_side, stratify

WHOLE, NEARBY, CONTRACTING, AXES = range(4)
_SCHEDULE = (
    AXES,
    CONTRACTING,
    NEARBY,
    WHOLE,
    NEARBY,
    WHOLE,
    NEARBY,
    WHOLE,
    NEARBY,
    CONTRACTING,
    WHOLE,
    NEARBY,
    WHOLE,
    NEARBY,
    WHOLE,
    NEARBY,
)
_AXIS_STRATA = 64


class Restarts(Reviving):
    """After each convergence, start again from the best of a Latin hypercube sample.

    The samples take turns between four kinds, for four kinds of landscape: over the whole box,
    for unrelated basins; near the best point, for clustered ones; several that contract on their
    best quarter, for a funnel with ripples; and along each axis through the best point, for
    variables that hardly interact. ``minimize(..., restarts=True)`` adds this step.
    """

    count: int
    kind: int
    round: int
    sampling: bool
    size: int
    center: Vector
    radius: Vector
    mean: Vector
    spread: Vector

    def start(self, state: State) -> None:
        """Check that the box is finite."""
        if not (np.isfinite(state.lower).all() and np.isfinite(state.upper).all()):
            raise ValueError("`restarts` needs finite `bounds` on all variables.")
        self.center, self.radius, self.mean, self.spread = np.zeros((4, len(state.x)))
        self.count, self.sampling = 0, False

    def capacity(self, state: State) -> int:
        """Return the size of the largest sample."""
        return max(_AXIS_STRATA, min(5 * (len(state.x) + 1), 1000))

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the next sample."""
        if not self.sampling:
            if not state.converged:
                return 0
            _open(self, state, len(out))
        if self.kind == AXES:
            return _sample_axis(self, state, out)
        for j in range(len(state.x)):
            low, high = box_side(state, j)
            low, high = (
                max(low, self.center[j] - self.radius[j]),
                min(high, self.center[j] + self.radius[j]),
            )
            stratify(state, out[: self.size], j, low, high)
        return self.size

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Decide on the next sample of this restart, if it has several."""
        self.round += 1
        if self.kind == AXES:
            self.sampling = _keep_best_on_axis(self, state, points, values)
        else:
            self.sampling = self.kind == CONTRACTING and _contract(self, state, points, values)
        return self.sampling


@inlined
def _open(restarts: Restarts, state: State, capacity: int) -> None:
    size = len(state.x)
    restarts.kind = _SCHEDULE[restarts.count % len(_SCHEDULE)]
    restarts.count += 1
    restarts.round, restarts.sampling = 0, True
    restarts.size = min((5 if restarts.kind == CONTRACTING else 1) * (size + 1), capacity)
    share = 0.02 * 15.0 ** uniform(state) if restarts.kind == NEARBY else 2.0
    assign(restarts.center, state.best_x)
    for j in range(size):
        restarts.radius[j] = max(share * (state.upper[j] - state.lower[j]), state.grid[j])
    restart(
        state,
        EXPLORING,
        state.initial_step * (min(2.0 * share, 1.0) if restarts.kind < CONTRACTING else 0.1),
    )


@inlined
def _sample_axis(restarts: Restarts, state: State, out: Matrix) -> int:
    """Write a sample along the next axis, and at last the best of all axes put together."""
    j = restarts.round
    if j == len(state.x):
        restart(state, EXPLORING, state.step)
        assign(out[0], restarts.center)
        return 1
    for k in range(_AXIS_STRATA):
        assign(out[k], restarts.center)
    low, high = box_side(state, j)
    stratify(state, out[:_AXIS_STRATA], j, low, high)
    return _AXIS_STRATA


@inlined
def _keep_best_on_axis(restarts: Restarts, state: State, points: Matrix, values: Vector) -> bool:
    if restarts.round > len(state.x):
        return False
    j, best = restarts.round - 1, 0
    for k in range(len(values)):
        if values[k] < values[best]:
            best = k
    restarts.center[j] = points[best, j]
    return True


@helper
def _contract(restarts: Restarts, state: State, points: Matrix, values: Vector) -> bool:
    """Fit the box to the best quarter of the sample, and return whether it is still wide."""
    for j in range(len(state.x)):
        restarts.spread[j] = restarts.mean[j] = 0.0
    count = 0
    for k in range(len(values)):
        rank = 0
        for value in values:
            rank += value < values[k]
        if 4 * rank < len(values):
            count += 1
            for j in range(len(state.x)):
                restarts.mean[j] += points[k, j]
                restarts.spread[j] += (points[k, j] - restarts.center[j]) ** 2
    wide = False
    for j in range(len(state.x)):
        restarts.center[j] = restarts.mean[j] / count
        # A uniform distribution reaches sqrt(3) standard deviations from its mean.
        restarts.radius[j] = min(
            math.sqrt(3.0 * restarts.spread[j] / count),
            0.95 * min(restarts.radius[j], state.upper[j] - state.lower[j]),
        )
        wide |= restarts.radius[j] > 0.01 * (state.upper[j] - state.lower[j])
    return wide
