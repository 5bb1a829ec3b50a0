"""The bounds and linear constraints near a point, in the coordinates of a metric."""

import math

import numpy as np

from .compiled import Matrix, Vector, helper
from .state import State
from .vectors import dot, norm


def count_faces(state: State) -> int:
    """Return how many rows `load_faces` may write."""
    # `Branching` may bound a variable on a grid later.
    bounded = np.isfinite([state.lower, state.upper]) | (state.grid > 0)
    return len(state.offsets) + int(bounded.sum())


@helper
def load_faces(
    rows: Matrix, limits: Vector, state: State, axes: Matrix, x: Vector, radius: float
) -> int:
    """Write ``rows @ u <= limits`` for the faces that ``x + u @ axes`` can reach within `radius`.

    Returns the number of rows.
    """
    count = 0
    for k in range(len(state.offsets)):
        for i in range(len(axes)):
            rows[count, i] = dot(state.normals[k], axes[i])
        limits[count] = max(state.offsets[k] - dot(state.normals[k], x), 0.0)
        count += limits[count] < radius * norm(rows[count])
    for j in range(len(x)):
        square = 0.0
        for i in range(len(axes)):
            square += axes[i, j] ** 2
        for sign, slack in ((1.0, state.upper[j] - x[j]), (-1.0, x[j] - state.lower[j])):
            if slack < radius * math.sqrt(square):
                for i in range(len(axes)):
                    rows[count, i] = sign * axes[i, j]
                limits[count] = max(slack, 0.0)
                count += 1
    return count
