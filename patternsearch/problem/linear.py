"""Linear constraints: a feasible start, and the removal of equalities."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import block_array, eye_array

from ..compiled import Flags, Indices, Matrix, Vector
from .box import Box
from .constraints import Constraints
from .embedding import Embedding

# A sum below this share of its terms has cancelled.
_NEGLIGIBLE = 1e-11
# The linear programming solver ignores costs that are much smaller than others.
_COST_RANGE = 1e6


def holds(constraints: Constraints, x: Vector) -> bool:
    """Return whether `x` satisfies the linear constraints up to rounding."""
    values = constraints.matrix @ x
    slack = 1e-12 * (np.abs(constraints.matrix) @ np.abs(x))
    return bool(
        ((constraints.lower - slack <= values) & (values <= constraints.upper + slack)).all()
    )


def feasible_start(box: Box, constraints: Constraints, scale: Vector) -> Vector:
    """Return the feasible point nearest the start in the scaled 1-norm."""
    if holds(constraints, box.start):
        return box.start
    # The unknowns are the move, in these units, and a bound on its absolute value.
    size = len(box.start)
    unit = np.where(box.grid > 0, box.grid, _repairing_moves(box.start, constraints, scale))
    cost = unit / scale
    rows, values = constraints.matrix * unit, constraints.matrix @ box.start
    lengths = np.abs(rows).max(axis=1)
    lengths[lengths == 0] = 1.0
    identity, zeros, endless = eye_array(size), np.zeros(size), np.full(size, np.inf)
    program = milp(
        np.r_[zeros, np.minimum(cost / cost.min(), _COST_RANGE)],
        integrality=np.r_[box.grid > 0, zeros],
        bounds=Bounds(
            np.r_[(box.lower - box.start) / unit, zeros],
            np.r_[(box.upper - box.start) / unit, endless],
        ),
        constraints=LinearConstraint(
            block_array(
                [[rows / lengths[:, None], None], [identity, identity], [-identity, identity]]
            ),
            np.r_[(constraints.lower - values) / lengths, zeros, zeros],
            np.r_[(constraints.upper - values) / lengths, endless, endless],
        ),
    )
    if program.x is None:
        raise ValueError("No point satisfies the linear constraints, bounds and grids together.")
    move = np.where(box.grid > 0, np.rint(program.x[:size]), program.x[:size])
    return np.clip(box.start + unit * move, box.lower, box.upper)


def _repairing_moves(x: Vector, constraints: Constraints, scale: Vector) -> Vector:
    """Return how far each variable alone would have to move to make up for the worst violation.

    The solver's tolerances are absolute, so it needs the program in these units. The scales
    would not do, since they are guesses that can be off by many orders of magnitude.
    """
    values, sizes = constraints.matrix @ x, np.abs(constraints.matrix)
    lengths = (sizes * scale).max(axis=1, keepdims=True)
    lengths[lengths == 0] = np.inf
    worst = (np.maximum(constraints.lower - values, values - constraints.upper) / lengths.T).max()
    effects = (sizes / lengths).max(axis=0)
    return np.divide(worst, effects, out=scale.copy(), where=(effects > 0) & (worst > 0))


def embedding_for(box: Box, constraints: Constraints, scale: Vector) -> Embedding:
    """Leave out the fixed variables, and one more variable for each independent equality."""
    embedding = Embedding()
    embedding.lower, embedding.upper = box.lower, box.upper
    embedding.grid, embedding.origin = box.grid, box.origin
    movable, template = box.lower < box.upper, box.start.copy()
    equal = constraints.lower == constraints.upper
    if equal.any():
        rows = constraints.matrix[equal]
        sides = constraints.upper[equal] - rows[:, ~movable] @ template[~movable]
        system = np.c_[rows * scale * movable, sides]
        system, dependent = _eliminate(system, box.grid > 0)
        movable[dependent] = False
        template[dependent] = system[:, -1] * scale[dependent]
        embedding.slopes = -(system[:, :-1] / scale)[:, movable] * scale[dependent, None]
        embedding.dependent = dependent
    embedding.free, embedding.template = np.flatnonzero(movable), template
    return embedding


def _eliminate(system: Matrix, on_grid: Flags) -> tuple[Matrix, Indices]:
    """Reduce ``[A | b]`` by Gauss-Jordan steps, and return its independent rows and their pivots.

    Solving for some variables, rather than rotating into the null space, lets the others keep
    their bounds and grids.
    """
    lengths = np.abs(system[:, :-1]).max(axis=1, keepdims=True)
    system = system / np.where(lengths > 0, lengths, 1.0)
    terms = np.abs(system)
    pivots: list[int] = []
    for done in range(len(system)):
        rest = system[done:, :-1]
        rest[np.abs(rest) < _NEGLIGIBLE * terms[done:, :-1]] = 0.0
        if not rest.any():
            break
        merit = np.abs(rest) * ~on_grid
        if not merit.any():
            # The smallest coefficient is the likeliest to divide the others.
            merit = np.divide(1.0, np.abs(rest), out=np.zeros_like(rest), where=rest != 0)
        row, column = np.unravel_index(merit.argmax(), merit.shape)
        pivot_row = system[done + row] / system[done + row, column]
        pivot_terms = terms[done + row] / abs(system[done + row, column])
        system[done + row], terms[done + row] = system[done], terms[done]
        terms += np.outer(np.abs(system[:, column]), pivot_terms)
        system -= np.outer(system[:, column], pivot_row)
        system[done] = pivot_row
        pivots.append(int(column))
    return system[: len(pivots)], np.array(pivots, dtype=np.int64)


def inequalities(constraints: Constraints, embedding: Embedding) -> tuple[Matrix, Vector, Flags]:
    """Return ``normals @ point <= offsets`` on the free variables, with dependent ones' bounds.

    The flags mark the rows of constraints that have `keep_feasible`.
    """
    free, dependent = embedding.free, embedding.dependent
    unequal = constraints.lower < constraints.upper
    rows = np.vstack([constraints.matrix[unequal], np.eye(len(embedding.template))[dependent]])
    lower = np.r_[constraints.lower[unequal], embedding.lower[dependent]]
    upper = np.r_[constraints.upper[unequal], embedding.upper[dependent]]
    at_zero = embedding.template.copy()
    at_zero[free] = 0.0
    reduced = rows[:, free]
    if len(dependent):
        terms = np.abs(reduced) + np.abs(rows[:, dependent]) @ np.abs(embedding.slopes)
        reduced = reduced + rows[:, dependent] @ embedding.slopes
        reduced[np.abs(reduced) < _NEGLIGIBLE * terms] = 0.0
    normals = np.vstack([reduced, -reduced])
    offsets = np.r_[upper - rows @ at_zero, rows @ at_zero - lower]
    binding = np.isfinite(offsets) & normals.any(axis=1)
    strict = np.r_[constraints.keep_feasible[unequal], np.zeros(len(dependent), dtype=bool)]
    return normals[binding], offsets[binding], np.tile(strict, 2)[binding]
