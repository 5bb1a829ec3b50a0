"""Central differences of all that the user's functions return."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from ...archive import RECENT, kept
from ...compiled import Matrix, Vector
from ...outputs import excesses, objective_row, residuals_in
from ...state import State

# A check yields points, and is sent them back as evaluated, with their values.
Observed = tuple[Matrix, Vector]


@dataclass
class Differences:
    """A linear model around `center`, fitted to two points for each variable.

    It has a column for each residual, or else one for the objective, and then one for each excess
    of a constraint.

    Attributes
    ----------
    lengths : ndarray
        How far each variable was moved.
    slopes : ndarray
        The change of each column over such a move, with a row for each variable.
    misfits : ndarray
        What the model leaves unexplained at each point: curvature, kinks and noise.
    """

    center: Vector
    lengths: Vector
    terms: int  # how many columns make up the objective
    values: Vector
    slopes: Matrix
    misfits: Matrix

    @property
    def jacobian(self) -> Matrix:
        """The derivatives of the residuals, with a row for each."""
        return (self.slopes[:, : self.terms] / self.lengths[:, None]).T

    def effects(self) -> Vector:
        """Return the size of each variable's slopes, with the columns weighed alike."""
        return np.linalg.norm(self.slopes * self._weights(), axis=1)

    def roughness(self) -> Vector:
        """Return each variable's misfit over its effect, which is inf if it has none."""
        effects = self.effects()
        misfits = np.linalg.norm((self.misfits * self._weights()).reshape(len(effects), -1), axis=1)
        return np.divide(misfits, effects, out=np.full_like(effects, np.inf), where=effects > 0)

    def _weights(self) -> Vector:
        sizes = np.abs(self.slopes).max(axis=0)
        # Residuals share a unit, so one that hardly changes need not be smooth.
        sizes[: self.terms] = sizes[: self.terms].max()
        return np.divide(1.0, sizes, out=np.zeros_like(sizes), where=sizes > 0)


def columns_at(state: State, points: Matrix) -> Matrix | None:
    """Look up the columns at points that were evaluated lately. Return None if one was not."""
    archive = state.archive
    rows = np.arange(archive.count - min(kept(archive), RECENT), archive.count) % len(
        archive.points
    )
    index = dict(zip(map(bytes, archive.points[rows] + 0.0), rows, strict=True))
    found = np.array([index.get(bytes(point + 0.0), -1) for point in points])
    if found.min() < 0:
        return None
    outputs, responses = archive.outputs[found].T, archive.responses[found].T
    terms = residuals_in(state.layout, responses) if state.layout.loss else objective_row(outputs)
    return np.vstack([terms, excesses(outputs)]).T


def stencil(state: State, center: Vector, lengths: Vector) -> Matrix:
    """Return points that move each variable both ways, or at a bound twice inward."""
    above, below = state.upper - center >= lengths, center - state.lower >= lengths
    first, second = np.where(above, 1.0, -0.5), np.where(below, -1.0, 0.5)
    moves = np.stack([np.diag(first * lengths), np.diag(second * lengths)], axis=1)
    return center + moves.reshape(-1, len(center))


def difference(
    state: State, center: Vector, lengths: Vector
) -> Generator[Matrix, Observed, Differences | None]:
    """Fit the model on a stencil. Return None if a point fails."""
    points, values = yield stencil(state, center, lengths)
    columns = columns_at(state, np.vstack([center, points])) if values.max() < np.inf else None
    if columns is None or not np.isfinite(columns).all():
        return None
    # As evaluated, since rounding and linear constraints move the points.
    offsets, changes = (points - center) / lengths, columns[1:] - columns[0]
    slopes = np.linalg.lstsq(offsets, changes)[0]
    terms = max(state.layout.residuals, 1)
    return Differences(center, lengths, terms, columns[0], slopes, changes - offsets @ slopes)
