"""Search steps for integer variables and others on a grid."""

import math

import numpy as np

from ..compiled import Indices, Matrix, Vector, helper, inlined, jit
from ..epochs import EXPLORING, best_infeasibility, is_exploring, restart
from ..state import State
from ..vectors import assign, combine
from .base import Reviving, SearchStep

_MAX_BRANCHES = 16
# After so many gains in a row the other parts get a turn, since their moves can be far longer.
_MAX_STREAK = 16


@helper
def _write_neighbors(state: State, center: Vector, variables: Indices, out: Matrix) -> int:
    for k in range(2 * len(variables)):
        j = variables[k // 2]
        assign(out[k], center)
        out[k, j] += state.grid[j] if k % 2 else -state.grid[j]
    return 2 * len(variables)


class GridMoves(SearchStep):
    """Try the two neighbors of each variable on a grid, and then all good moves together.

    Polls stop moving such variables once the step is below their spacing, so this step is added
    to every method whenever there are some.
    """

    variables: Indices
    center: Vector
    direction: Vector
    length: float
    record: float
    epoch: int
    poll_number: int
    streak: int

    def start(self, state: State) -> None:
        """Find the variables on a grid."""
        self.variables = np.flatnonzero(state.grid)
        self.center, self.direction = np.zeros((2, len(state.x)))
        self.epoch, self.length = -1, 0.0

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the neighbors, or the next point along their combined move."""
        if self.length > 0.0:
            combine(out[0], self.center, self.length, self.direction)
            return 1
        # Between polls the continuous variables are still on their way.
        if self.epoch != state.epoch or self.poll_number != state.poll.number:
            self.streak = 0
        elif not 0 < self.streak < _MAX_STREAK:
            return 0
        self.epoch, self.poll_number, self.record = state.epoch, state.poll.number, state.value
        assign(self.center, state.x)
        return _write_neighbors(state, state.x, self.variables, out)

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Follow the combined move, twice as far each time, while that pays."""
        if self.length > 0.0:
            self.length = (
                2.0 * self.length
                if values[0] <= state.value < self.record
                or (self.length == 1.0 and values[0] == state.value)
                else 0.0
            )
        else:
            self.streak = self.streak + 1 if state.value < self.record else 0
            self.length = 1.0 if self.streak else 0.0
            for k in range(len(self.variables)):
                j, down, up = self.variables[k], values[2 * k], values[2 * k + 1]
                sign = 0.0 if min(down, up) >= self.record else 1.0 if up < down else -1.0
                self.direction[j] = sign * state.grid[j]
        self.record = state.value
        return 0.0 < self.length < 1e15


class Branching(Reviving):
    """After convergence, push one grid variable a step and let all others adapt.

    A neighbor that is worse as it stands may be better once the other variables follow. Up to 16
    of the most promising are tried, each behind a temporary bound that keeps it from stepping
    back. This is the extended poll of Audet and Dennis (2001).
    """

    variables: Indices
    promise: Vector
    tried: int
    best_value: float
    best_infeasibility: float
    ranking: bool
    branch: int
    lower: Vector
    upper: Vector

    def start(self, state: State) -> None:
        """Find the variables on a grid, and keep their true bounds."""
        self.variables = np.flatnonzero(state.grid)
        self.promise = np.zeros(2 * len(self.variables))
        self.lower, self.upper = state.lower.copy(), state.upper.copy()
        self.best_value, self.ranking, self.branch = math.nan, False, -1

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the neighbors of a new best point, or the start of the next branch."""
        if self.branch >= 0 and (state.converged or not is_exploring(state)):
            assign(state.lower, self.lower)
            assign(state.upper, self.upper)
            self.branch = -1
        if not state.converged or state.best_value == math.inf:
            return 0
        self.ranking = _has_new_best(self, state)
        if self.ranking:
            self.best_value, self.best_infeasibility = state.best_value, best_infeasibility(state)
            return _write_neighbors(state, state.best_x, self.variables, out)
        return _open_branch(self, state, out)

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Keep the neighbors' values."""
        if self.ranking:
            self.tried = 0
            for k in range(len(values)):
                j = self.variables[k // 2]
                # One that failed comes last, and one beyond a bound not at all.
                inside = points[k, j] != state.best_x[j]
                self.promise[k] = min(values[k], 1e300) if inside else math.inf
        return self.ranking


@inlined
def _has_new_best(branching: Branching, state: State) -> bool:
    gain = branching.best_value - state.best_value
    return not (
        gain <= 1e-7 * abs(state.best_value) + 1e-12 * abs(state.initial_value - state.best_value)
        and best_infeasibility(state) >= 0.5 * branching.best_infeasibility
    )


@inlined
def _open_branch(branching: Branching, state: State, out: Matrix) -> int:
    chosen = 0
    for k in range(len(branching.promise)):
        if branching.promise[k] < branching.promise[chosen]:
            chosen = k
    if branching.tried == _MAX_BRANCHES or branching.promise[chosen] == math.inf:
        return 0
    branching.tried, branching.branch = branching.tried + 1, chosen
    branching.promise[chosen] = math.inf
    j = branching.variables[chosen // 2]
    assign(out[0], state.best_x)
    # Half a spacing would not be on the grid, so the new bound is the neighbor itself.
    if chosen % 2:
        out[0, j] = state.lower[j] = min(state.best_x[j] + state.grid[j], state.upper[j])
    else:
        out[0, j] = state.upper[j] = max(state.best_x[j] - state.grid[j], state.lower[j])
    restart(state, EXPLORING, 0.1 * state.initial_step)
    return 1
