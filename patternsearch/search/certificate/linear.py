"""What a linear model of the residuals and the constraints can still gain."""

import numpy as np
from scipy.optimize import linprog, lsq_linear
from scipy.sparse import block_array, eye_array

from ...compiled import Matrix, Vector
from ...losses import ABSOLUTE, HUBER, MAX, MAX_ABSOLUTE, NO_LOSS
from ...outputs import excesses
from ...state import State
from .differences import Differences

# Directions whose singular value is below this share of the largest are not determined.
_LEAST_SINGULAR = 1e-7
# Beyond this many residuals, a linear program for a kinked loss takes seconds.
_MOST_PIECES = 5000


def whitening_axes(found: Differences) -> Matrix | None:
    """Return moves that change the residuals orthonormally, or None if some change nothing."""
    slopes = found.slopes[:, : found.terms]
    sizes = np.linalg.norm(slopes, axis=1)
    if not sizes.all() or found.terms < len(sizes):
        return None
    left, singular, _ = np.linalg.svd(slopes / sizes[:, None], full_matrices=False)
    if singular[-1] < _LEAST_SINGULAR * singular[0]:
        return None
    return (left / singular).T / sizes * found.lengths


def _weights(state: State, residuals: Vector) -> Vector:
    """Return the weights under which a smooth loss has the gradient of a sum of squares."""
    return 1.0 / np.maximum(np.abs(residuals), 1.0) if state.layout.loss == HUBER else np.ones(1)


def gauss_newton(state: State, found: Differences, residuals: Vector) -> tuple[Vector, float]:
    """Return the step from the incumbent within the bounds, and the gain that it predicts."""
    root = np.sqrt(_weights(state, residuals))
    basis, triangle = np.linalg.qr(found.jacobian * root[:, None])
    target = -basis.T @ (root * residuals)
    size = np.linalg.norm(target)
    if size == 0.0:
        return np.zeros(len(state.x)), 0.0
    # The solver's tolerances are absolute.
    units = size / np.linalg.norm(triangle, axis=0)
    limits = (state.lower - state.x) / units, (state.upper - state.x) / units
    step = units * lsq_linear(triangle * units / size, target / size, limits, "bvls").x
    change = triangle @ step
    return step, float(change @ (2.0 * target - change))


def relative_descent(state: State, found: Differences, axes: Matrix) -> float:
    """Return the most that a feasible move along the axes gains, over what any move changes.

    It is 0 at a point that satisfies the Karush-Kuhn-Tucker conditions.
    """
    slopes = ((axes / found.lengths) @ found.slopes).T
    pieces, levels, summed = _pieces(state, found.values[: found.terms], slopes[: found.terms])
    size = np.abs(pieces).sum(axis=1).max()
    if len(pieces) > 2 * _MOST_PIECES or size == 0.0:
        return np.inf
    rows, room = _reachable_constraints(state, found, axes, slopes[found.terms :])
    # One more unknown bounds each maximum of pieces from above.
    count = len(pieces) // 2 if summed else 1
    bounding = block_array([[eye_array(count)]] * 2) if summed else np.ones((len(pieces), 1))
    tops = np.tile(np.abs(levels[:count]), 2) if summed else levels.max()
    program = linprog(
        np.r_[np.zeros(len(axes)), np.ones(count)],
        block_array([[pieces / size, -bounding], [rows, None]], format="csr"),
        np.r_[(tops - levels) / size, room],
        bounds=[(-1, 1)] * len(axes) + [(None, None)] * count,
    )
    return -program.fun if program.success else np.inf


def _pieces(state: State, values: Vector, slopes: Matrix) -> tuple[Matrix, Vector, bool]:
    """Write the loss as a maximum of linear pieces, or as a sum of such maxima over pairs."""
    loss = state.layout.loss
    if loss in (ABSOLUTE, MAX_ABSOLUTE):
        return np.vstack([slopes, -slopes]), np.r_[values, -values], loss == ABSOLUTE
    if loss in (NO_LOSS, MAX):
        return slopes, values, False
    return (_weights(state, values) * values @ slopes)[None], np.zeros(1), False


def _reachable_constraints(
    state: State, found: Differences, axes: Matrix, nonlinear: Matrix
) -> tuple[Matrix, Vector]:
    """Return ``rows @ move <= room`` for the constraints and bounds that the axes can reach."""
    x, excess = state.x, excesses(state.outputs)
    rows = np.vstack([nonlinear, state.normals @ axes.T, axes.T, -axes.T])
    # One that holds within its tolerance has nothing more to give.
    slack = np.where(excess < -state.layout.tolerances, -excess, 0.0)
    room = np.r_[slack, state.offsets - state.normals @ x, state.upper - x, x - state.lower]
    reach = np.abs(rows).sum(axis=1)
    near = (room < reach) & (reach > 0.0)
    return rows[near] / reach[near, None], np.maximum(room[near], 0.0) / reach[near]
