"""The Jacobian, the covariance and the standard errors of a least-squares fit."""

import numpy as np
from scipy.optimize import OptimizeResult

from ..archive import kept
from ..compiled import Flags, Matrix
from ..outputs import objective_row, residuals_in
from ..problem.statement import Problem
from ..state import State

# With the columns scaled alike, a singular value below this share of the largest is within the
# error of the differences.
_LEAST_SINGULAR = 1e-6
# A parameter is not determined if it has this share in a direction that changes nothing.
_INVOLVED = 1e-3
# Without differences, so many of the nearest points for each variable give the Jacobian. Those
# nearer than this many first steps differ by little but rounding.
_NEIGHBORS, _NEAREST = 3, 1e-7


def add_statistics(
    result: OptimizeResult, state: State, problem: Problem, jacobian: Matrix | None
) -> None:
    """Add the statistics of the best point, given the Jacobian if it has been measured there."""
    embedding, size = problem.embedding, len(result.x)
    jacobian = _regressed_jacobian(state) if jacobian is None else jacobian
    covariance, undetermined = _covariance(jacobian, result.fun)
    # How all variables follow the free ones.
    follow = np.zeros((size, len(state.x)))
    follow[embedding.free] = np.eye(len(state.x))
    if len(embedding.dependent):
        follow[embedding.dependent] = embedding.slopes
    result.jac = np.full((len(jacobian), size), np.nan)
    result.jac[:, embedding.free] = jacobian
    result.covariance = follow @ covariance @ follow.T
    unknown = (follow != 0) @ undetermined
    spare = len(jacobian) - len(state.x)
    endless = unknown if spare > 0 else follow.any(axis=1)
    result.covariance[endless] = result.covariance[:, endless] = np.inf
    result.stderr = np.sqrt(np.diag(result.covariance))
    box = problem.box
    on_bound = ((result.x == box.lower) | (result.x == box.upper)) & (box.lower < box.upper)
    result.undetermined, result.at_bounds = np.flatnonzero(unknown), np.flatnonzero(on_bound)
    for text, marked in ("The data do not determine", unknown), ("On a bound:", on_bound):
        if marked.any():
            result.message += f" {text} {', '.join(f'x{j}' for j in np.flatnonzero(marked))}."


def _covariance(jacobian: Matrix, squares: float) -> tuple[Matrix, Flags]:
    """Return the covariance as `curve_fit` defines it, and which variables it leaves open."""
    count, size = jacobian.shape
    if size == 0 or not np.isfinite(jacobian).all():
        return np.full((size, size), np.nan), np.zeros(size, dtype=bool)
    lengths = np.linalg.norm(jacobian, axis=0)
    lengths[lengths == 0] = 1.0
    _, singular, axes = np.linalg.svd(np.linalg.qr(jacobian / lengths, mode="r"))
    rank = np.count_nonzero(singular > _LEAST_SINGULAR * singular[0])
    root = axes[:rank] / singular[:rank, None] / lengths
    undetermined = np.linalg.norm(axes[rank:], axis=0) > _INVOLVED
    return root.T @ root * squares / max(count - size, 1), undetermined


def _regressed_jacobian(state: State) -> Matrix:
    """Estimate the Jacobian from the nearest evaluations, or give NaN if they do not span it."""
    archive, size, units = state.archive, len(state.x), state.initial_step * state.scale
    unknown = np.full((state.layout.residuals, size), np.nan)
    offsets = (archive.points[: kept(archive)] - state.best_x) / units
    values = objective_row(archive.outputs[: kept(archive)].T)
    distances = np.where(np.isfinite(values), np.linalg.norm(offsets, axis=1), np.inf)
    usable = np.flatnonzero((distances > _NEAREST) & (distances < np.inf))
    if size == 0 or len(usable) < size or distances.min() > 0.0:
        return unknown
    order = usable[np.argsort(distances[usable])]
    # A line search leaves many points in a row, so more are taken until they span the space.
    count = _NEIGHBORS * size
    while (
        np.linalg.matrix_rank(offsets[order[:count]] / distances[order[:count], None], 1e-2) < size
    ):
        if count >= len(order):
            return unknown
        count *= 2
    rows = order[:count]
    residuals = residuals_in(state.layout, archive.responses[[distances.argmin(), *rows]].T).T
    # The error of a linear model grows as the square of the distance.
    weights = (distances[rows[0]] / distances[rows, None]) ** 2
    slopes = np.linalg.lstsq(
        weights * offsets[rows], weights * (residuals[1:] - residuals[0]), 0.0
    )[0]
    return slopes.T / units
