"""The whole problem, checked and reduced to its free variables."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..compiled import Matrix, Vector
from ..compiled.pointers import specialize_for
from .box import Box, per_variable, read_box
from .constraints import read_constraints
from .embedding import embed_rows
from .linear import embedding_for, feasible_start, holds, inequalities
from .replies import Reader

# The first move of a variable without a telling range: 1; a quarter of its start; or the larger of
# the two, where nothing would correct a start that is tiny by accident.
FirstMove = Literal["unit", "relative", "larger"]


class Problem:
    """The domain of a search, with the scale of each variable and the first step."""

    def __init__(
        self,
        x0: ArrayLike | None,
        *,
        bounds: Any,
        constraints: Any,
        integrality: ArrayLike | None,
        grid: ArrayLike | None,
        initial_step: ArrayLike | None,
        first_move: FirstMove,
        loss: str | None,
    ) -> None:
        self.box = box = read_box(x0, bounds, integrality, grid)
        self.has_start = x0 is not None
        self.constraints = read_constraints(constraints, len(box.start))
        self.reader = Reader(self.constraints.nonlinear, loss)
        if initial_step is None:
            self.step, self.scale = 1.0, _default_scale(box, first_move)
        else:
            steps = per_variable(initial_step, len(box.start), "initial_step")
            if not (np.isfinite(steps).all() and (steps > 0).all()):
                raise ValueError(f"`initial_step` must be positive and finite, not {initial_step}.")
            self.step, self.scale = float(steps.max()), steps / steps.max()
        linear = len(self.constraints.matrix) > 0
        if linear:
            box.start = feasible_start(box, self.constraints, self.scale)
        self.embedding = embedding_for(box, self.constraints, self.scale)
        self.normals, self.offsets = np.zeros((0, len(self.embedding.free))), np.zeros(0)
        self.strict = np.zeros(0, dtype=bool)
        if linear:
            self.normals, self.offsets, self.strict = inequalities(self.constraints, self.embedding)

    def embed(self, points: Matrix) -> Matrix:
        """Return points of the free variables with all variables."""
        if points.shape[1] == len(self.box.start):
            return points
        arguments = self.embedding, np.array(points), np.empty((len(points), len(self.box.start)))
        specialize_for(embed_rows, *arguments).entry_point(*arguments)
        return arguments[2]

    def contains(self, x: Vector) -> bool:
        """Return whether `x` fits the bounds, grids and linear constraints."""
        box, on = self.box, self.box.grid > 0
        cells = (x[on] - box.origin[on]) / box.grid[on]
        inside = ((box.lower <= x) & (x <= box.upper)).all()
        return bool(inside and (abs(cells - np.rint(cells)) < 1e-9).all()) and holds(
            self.constraints, x
        )

    def keeps_feasible(self, x: Vector) -> bool:
        """Return whether the objective may be called at `x`."""
        return all(constraint.is_kept(x) for constraint in self.constraints.nonlinear)


def _default_scale(box: Box, first_move: FirstMove) -> Vector:
    """Guess the size of a sensible first move of each variable.

    It is a quarter of the range, but a range far wider than the start is only a safety net.
    """
    quarter, size = box.upper / 4 - box.lower / 4, np.abs(box.start)
    if first_move == "relative":
        # Without a size, the range is the only hint there is. No unit is as small as this.
        sized = size > 1e-60
        guess, widest = np.where(sized, size / 4, 1.0), np.where(sized, 100 * size, 1e300)
    else:
        guess = np.ones(len(size)) if first_move == "unit" else np.maximum(size / 4, 1.0)
        widest = 100 * np.maximum(size, 1.0)
    return np.maximum(np.where((quarter > 0) & (quarter <= widest), quarter, guess), box.grid)
