"""A search step for variables on a grid under constraints."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from ..compiled import Indices, Matrix, Vector
from ..epochs import DESCENDING, best_infeasibility, restart
from ..outputs import excesses, objective_row
from ..state import State
from .base import Reviving

# The trust regions, in spacings of the grid.
_RADII = (1, 2, 4, 16, 256)
# A limit on the work that, unlike one on the time, gives the same answer on every run.
_MAX_NODES = 200
# Beyond this many variables on a grid, the programs take longer than most objectives.
_MAX_SIZE = 100


class IntegerProgram(Reviving):
    """After convergence, solve the linearized problem over the variables on a grid.

    Under a tight constraint, an equality above all, the next feasible point may differ in many
    variables at once. The neighbors of the best point give linear models of the objective and the
    constraints, and an integer program finds the best move in each of several trust regions. This
    step is added to every method when there are such variables and constraints.
    """

    def start(self, state: State) -> None:
        """Find the variables on a grid."""
        self.variables = np.flatnonzero(state.grid)
        self.center = np.full(len(state.x), np.nan)
        self.slopes: Matrix | None = None

    def propose(self, state: State, out: Matrix) -> int:
        """Write the neighbors of a new best point, or the moves that their values suggest."""
        if self.slopes is not None:
            moves = [_best_move(state, self.variables, self.slopes, radius) for radius in _RADII]
            steps = np.array([move for move in moves if move is not None])
            self.slopes, self.differencing = None, False
        elif self._is_due(state):
            self.center, self.outputs = state.best_x.copy(), state.best_outputs.copy()
            steps = np.kron(np.eye(len(self.variables)), [[1.0], [-1.0]])
            self.differencing = True
        else:
            return 0
        out[: len(steps)] = self.center
        if len(steps):
            out[: len(steps), self.variables] += steps * state.grid[self.variables]
        return len(steps)

    def _is_due(self, state: State) -> bool:
        usable = state.converged and state.best_value < np.inf and len(self.variables) <= _MAX_SIZE
        return usable and (state.best_x != self.center)[self.variables].any()

    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Take the differences, or start afresh from a better point."""
        if not np.array_equal(state.best_x, self.center):
            restart(state, DESCENDING, state.initial_step)
        elif self.differencing:
            offsets = (points - self.center)[:, self.variables] / state.grid[self.variables]
            changes = state.trial_outputs[: len(values)] - self.outputs
            usable = values < np.inf
            self.slopes = np.linalg.lstsq(offsets[usable], changes[usable])[0].T
        return self.slopes is not None


def _best_move(state: State, variables: Indices, slopes: Matrix, radius: int) -> Vector | None:
    """Return the best move by the models, in spacings, or None if none is feasible and better."""
    x, grid, layout = state.best_x, state.grid[variables], state.layout
    rows = np.vstack([excesses(slopes), state.normals[:, variables] * grid])
    room = np.r_[
        layout.tolerances - excesses(state.best_outputs), state.offsets - state.normals @ x
    ]
    # The solver's tolerances are absolute.
    lengths = np.abs(rows).max(axis=1)
    lengths[lengths == 0] = 1.0
    cost = objective_row(slopes) / (np.abs(objective_row(slopes)).max() or 1.0)
    lowest, highest = np.rint((np.array([state.lower, state.upper]) - x)[:, variables] / grid)
    move = milp(
        cost,
        integrality=1,
        bounds=Bounds(lowest.clip(-radius), highest.clip(None, radius)),
        constraints=LinearConstraint(rows / lengths[:, None], ub=room / lengths),
        options={"node_limit": _MAX_NODES},
    ).x
    if move is None or (cost @ move >= 0.0 and best_infeasibility(state) == 0.0):
        return None
    return np.rint(move)
