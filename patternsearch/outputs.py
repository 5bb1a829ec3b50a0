"""The layout of an evaluation's numbers. No other file knows their order.

The *outputs* are the objective, and then the *excess* of each nonlinear constraint over each of its
finite limits, which is positive where it is violated. The *responses* are the numbers behind them:
the residuals under a loss, and then the values of the constraints.
"""

import math
from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from .compiled import Matrix, Struct, Vector, inlined, view

# A vector with an entry for each output, or a matrix with a row for each, such as their Jacobian.
ByOutput = TypeVar("ByOutput", Vector, Matrix)


class Layout(Struct):
    """What the outputs and responses of a run are. Vectors have an entry for each excess.

    Attributes
    ----------
    loss, residuals : int
        The index in `patternsearch.losses.LOSSES`, and how many responses are residuals.
    sizes : ndarray
        About how much a step of the first size changes the excess.
    tolerances : ndarray
        The excess that still counts as feasible.
    steep_from : ndarray
        The excess beyond which its penalty grows as the square.
    """

    loss: int
    residuals: int
    sizes: Vector
    tolerances: Vector
    steep_from: Vector


def join_outputs(value: float, excess: Iterable[float] = ()) -> Vector:
    """Return the outputs with this objective and these excesses."""
    return np.array([value, *excess], dtype=float)


def join_responses(residuals: Vector, constraint_values: Iterable[Vector]) -> Vector:
    """Return the responses with these residuals and these values of each constraint."""
    return np.concatenate([residuals, *constraint_values])


@view
def residuals_in(layout: Layout, responses: ByOutput) -> ByOutput:
    """Return the part that belongs to the residuals."""
    return responses[: layout.residuals]


def constraint_values_in(layout: Layout, responses: ByOutput) -> ByOutput:
    """Return the part that belongs to the constraints."""
    return responses[layout.residuals :]


@inlined
def objective(outputs: Vector) -> float:
    """Return the objective."""
    return outputs[0]


@view
def objective_row(rows: Matrix) -> Vector:
    """Return the objective's row of a matrix with a row for each output."""
    return rows[0]


@view
def excesses(outputs: ByOutput) -> ByOutput:
    """Return the part that belongs to the constraints."""
    return outputs[1:]


@inlined
def has_failed(outputs: Vector) -> bool:
    """Return whether the objective or a constraint has no value."""
    failed = not objective(outputs) < math.inf
    for excess in excesses(outputs):
        failed |= not excess < math.inf
    return failed


@inlined
def violation(outputs: Vector) -> float:
    """Return the largest violation of a nonlinear constraint, in its own units."""
    largest = 0.0
    for excess in excesses(outputs):
        largest = max(largest, float(excess))
    return largest


@inlined
def infeasibility(layout: Layout, outputs: Vector) -> float:
    """Return the largest violation beyond its tolerance, over its constraint's size, or else 0."""
    largest, excess = 0.0, excesses(outputs)
    for k in range(len(excess)):
        if excess[k] > layout.tolerances[k]:
            largest = max(largest, excess[k] / layout.sizes[k])
    return largest
