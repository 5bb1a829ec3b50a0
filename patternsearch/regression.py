"""Gaussian-process regression with a trend, also called universal kriging.

It knows no kernel: the caller writes the covariances and the trend's functions at the samples.
One factorization then serves any number of outputs, each with an amplitude of its own.
"""

import math

import numpy as np

from .compiled import Matrix, Struct, Vector, helper, inlined
from .matrices import add_rows, cholesky, multiply, solve_lower, solve_transposed
from .vectors import add, dot, fill, norm, rescale

# Beside the unit diagonal, a smaller pivot is rounding.
_LEAST_PIVOT = 1e-13
# The trend's prior is flat but for this weight, which settles what the samples leave open.
_RIDGE = 1e-7


class Regression(Struct):
    """Values at the samples are modeled as ``coefficients @ trend + weights @ covariance``.

    Attributes
    ----------
    count : int
        How many samples there are.
    covariance : ndarray
        In its lower triangle, the kernel between the samples plus any nugget.
    trend : ndarray
        A row for each function of the trend, with its values at the samples.
    triangle : ndarray
        After `factorize`, ``triangle @ triangle.T`` is the precision of the trend's coefficients.
    """

    count: int
    covariance: Matrix
    trend: Matrix
    triangle: Matrix
    scales: Vector
    log_determinant: float

    def __init__(self, capacity: int, functions: int) -> None:
        self.covariance, self.scales = np.zeros((capacity, capacity)), np.zeros(capacity)
        self.trend = np.zeros((functions, capacity + functions))
        self.triangle = np.zeros((functions, functions))


@helper
def factorize(regression: Regression) -> None:
    """Overwrite the covariance by its Cholesky factor, and the trend by an orthonormal basis."""
    count, covariance, scales = regression.count, regression.covariance, regression.scales
    # Near and far samples can differ in variance by many orders of magnitude.
    for i in range(count):
        scales[i] = 1.0 / math.sqrt(covariance[i, i])
        for j in range(i + 1):
            covariance[i, j] *= scales[i] * scales[j]
        covariance[i, i] += _LEAST_PIVOT
    cholesky(covariance, count, _LEAST_PIVOT)
    regression.log_determinant = 0.0
    for i in range(count):
        regression.log_determinant += 2.0 * math.log(covariance[i, i] / scales[i])
    for i in range(len(regression.trend)):
        _whiten(regression, regression.trend[i, :count])
        _orthonormalize(regression, i)
        regression.log_determinant += 2.0 * math.log(regression.triangle[i, i])


@inlined
def _whiten(regression: Regression, values: Vector) -> None:
    for i in range(len(values)):
        values[i] *= regression.scales[i]
    solve_lower(regression.covariance, values)


@inlined
def _orthonormalize(regression: Regression, i: int) -> None:
    """Take one step of modified Gram-Schmidt, with the ridge as further samples of value 0."""
    count, trend, triangle = regression.count, regression.trend, regression.triangle
    row = trend[i, : count + len(trend)]
    fill(row[count:], 0.0)
    row[count + i] = _RIDGE
    for k in range(i):
        triangle[i, k] = dot(row, trend[k])
        add(row, -triangle[i, k], trend[k])
    triangle[i, i] = norm(row)
    rescale(row, 1.0 / triangle[i, i])


@helper
def misfit(regression: Regression, values: Vector, projections: Vector) -> float:
    """Return the whitened sum of squares that the trend leaves. Both vectors are overwritten."""
    _whiten(regression, values)
    multiply(projections, regression.trend, values)
    rescale(projections, -1.0)
    add_rows(values, projections, regression.trend)
    rescale(projections, -1.0)
    return dot(values, values)


@helper
def fit(regression: Regression, values: Vector, coefficients: Vector) -> float:
    """Replace one output's values by its weights, and return the estimate of its amplitude."""
    squares = misfit(regression, values, coefficients)
    solve_transposed(regression.triangle, coefficients)
    solve_transposed(regression.covariance, values)
    for i in range(len(values)):
        values[i] *= regression.scales[i]
    return amplitude(regression, squares)


@inlined
def amplitude(regression: Regression, squares: float) -> float:
    """Return the likeliest factor of the prior's deviations, given a `misfit`."""
    return math.sqrt(squares / max(degrees_of_freedom(regression), 1))


@inlined
def degrees_of_freedom(regression: Regression) -> int:
    """Return how many samples there are beyond those that the trend needs."""
    return regression.count - len(regression.trend)


@inlined
def deviance(regression: Regression, squares: float) -> float:
    """Return -2 log of the restricted likelihood of a `misfit`, up to a constant."""
    return degrees_of_freedom(regression) * math.log(squares) + regression.log_determinant


@helper
def variance(regression: Regression, prior: float, covariances: Vector, trend: Vector) -> float:
    """Return the posterior variance at a point, for an amplitude of 1.

    The point is given by its `prior` variance, its `covariances` with the samples and its `trend`.
    Both vectors are overwritten.
    """
    _whiten(regression, covariances)
    solve_lower(regression.triangle, trend)
    total = max(prior - dot(covariances, covariances), 0.0)
    for i in range(len(trend)):
        total += (trend[i] - dot(covariances, regression.trend[i])) ** 2
    return total


@helper
def trend_precision(regression: Regression, out: Matrix) -> None:
    """Write the inverse of the posterior covariance of the trend's coefficients."""
    for i in range(len(out)):
        multiply(out[i], regression.triangle, regression.triangle[i])
