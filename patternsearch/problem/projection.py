"""Projection of trial points onto the linear constraints and bounds."""

import numpy as np

from ..compiled import Flags, Matrix, Struct, Vector, inlined, jit
from ..least_distance import LeastDistance, solve
from ..state import State


class Projection(Struct):
    """``normals @ x <= offsets``, bounds included, and the workspace to project onto it."""

    normals: Matrix
    offsets: Vector
    strict: Flags  # the rows that must hold even after rounding
    scale: Vector  # the one that the workspace's rows are in
    problem: LeastDistance

    def __init__(self, state: State, strict: Flags) -> None:
        self.normals, self.offsets = faces(state)
        self.scale, self.problem = np.zeros(len(state.x)), LeastDistance(*self.normals.shape)
        self.strict = np.r_[strict, np.zeros(len(self.offsets) - len(strict), dtype=bool)]


def faces(state: State) -> tuple[Matrix, Vector]:
    """Return the linear constraints and the finite bounds as one system of inequalities."""
    identity = np.eye(len(state.x))
    normals = np.vstack([state.normals, identity, -identity])
    offsets = np.r_[state.offsets, state.upper, -state.lower]
    return normals[offsets < np.inf], offsets[offsets < np.inf]


@jit
def project(projection: Projection, state: State, point: Vector) -> bool:
    """Move `point` to the nearest feasible point, and return whether there is one."""
    problem = projection.problem
    # From far away, one projection leaves a rounding error that a second one removes.
    for _ in range(3):
        if _measure_slack(projection, state, point):
            return True
        _follow_scale(projection, state)
        if not solve(problem, len(problem.limits)):
            return False
        for j in range(len(point)):
            point[j] += projection.scale[j] * problem.solution[j]
    return False


@inlined
def _follow_scale(projection: Projection, state: State) -> None:
    for j in range(len(state.x)):
        # Variables on a grid stay where they are.
        if state.grid[j] == 0.0 and projection.scale[j] != state.scale[j]:
            projection.scale[j] = state.scale[j]
            for i in range(len(projection.offsets)):
                projection.problem.rows[i, j] = projection.normals[i, j] * state.scale[j]


@inlined
def _measure_slack(projection: Projection, state: State, point: Vector) -> bool:
    """Set the limits of the move, and return whether the point is feasible up to rounding."""
    feasible, reach = True, 1e-2 * min(state.step, state.initial_step)
    for i in range(len(projection.offsets)):
        slack, magnitude = projection.offsets[i], 0.0
        for j in range(len(point)):
            slack -= projection.normals[i, j] * point[j]
            magnitude += abs(projection.normals[i, j]) * (abs(point[j]) + reach * state.scale[j])
        rounding = 1e-14 * magnitude
        if projection.strict[i]:
            # Twice the rounding of the test, and as much for the user's own sum.
            slack -= 3.0 * rounding + 1e-14 * abs(projection.offsets[i])
        feasible &= slack >= -rounding
        # A little room keeps opposite faces that meet from looking inconsistent.
        projection.problem.limits[i] = slack + 0.1 * rounding
    return feasible
