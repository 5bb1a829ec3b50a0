"""The orthogonal poll directions of OrthoMADS."""

import math

import numpy as np

from ..compiled import Matrix, Vector, helper, jit
from ..state import State, normal, step_vanishes
from ..vectors import dot, norm
from .base import PollSet


class OrthoMADS(PollSet):
    """2n orthogonal directions on the mesh, drawn anew for each poll.

    They are the columns of the Householder matrix ``|q|^2 I - 2 q q'`` of an integer vector `q`,
    and their negatives (Abramson, Audet, Dennis and Le Digabel, 2009). `q` follows a random
    direction, and grows as the mesh gets finer than the step, so that the directions become
    dense. Without a mesh, `q` is not rounded. The last poll before convergence follows the axes.

    Parameters
    ----------
    complete, order
        See `PollSet`. The default order is "success".
    """

    axis: Vector
    rounded: Vector

    def __init__(self, *, complete: bool = False, order: str = "success") -> None:
        super().__init__(complete=complete, order=order)

    def start(self, state: State) -> None:
        """Allocate the work vectors."""
        self.axis, self.rounded = np.zeros((2, len(state.x)))

    @jit
    def directions(self, state: State, out: Matrix) -> int:
        """Write the directions."""
        # Random directions can miss a narrow cone of descent many times in a row.
        size, last = len(state.x), step_vanishes(state, 0.5 * state.step)
        for i in range(size):
            # A variable next to a bound keeps its own axis, so that the poll follows the face.
            reach = state.step * state.scale[i]
            inside = state.lower[i] + reach < state.x[i] < state.upper[i] - reach
            self.axis[i] = normal(state) if inside and not last else 0.0
        q, cells = self.axis, dot(self.axis, self.axis)
        if state.mesh > 0.0:
            q, cells = self.rounded, state.step / state.mesh
            _round_within(q, self.axis, cells)
        square = dot(q, q)
        if square == 0.0:
            square = cells = 1.0
        for i in range(size):
            for j in range(size):
                out[i, j] = ((square if i == j else 0.0) - 2.0 * q[i] * q[j]) / cells
                out[size + i, j] = -out[i, j]
        return 2 * size


@helper
def _round_within(rounded: Vector, axis: Vector, limit: float) -> None:
    """Round a multiple of `axis` to integers whose squares sum to at most `limit`, or nearly it."""
    radius = math.sqrt(limit) + 0.5 * math.sqrt(len(axis))
    length = max(norm(axis), 1e-300)
    while True:
        for i in range(len(axis)):
            rounded[i] = np.rint(axis[i] / length * radius)
        if dot(rounded, rounded) <= limit:
            return
        radius *= 0.9
