"""The small numerics under the models, against their definitions in NumPy and SciPy."""

import numpy as np
import pytest
from numba import njit

from patternsearch import least_distance, matrices, regression

factorize, fit, variance = map(njit, (regression.factorize, regression.fit, regression.variance))
solve = njit(least_distance.solve)


def kernel(first, second):
    return np.exp(-np.square(first[:, None] - second).sum(axis=2))


@pytest.mark.parametrize("seed", range(3))
def test_regression_solves_the_kriging_equations(seed):
    generator = np.random.default_rng(seed)
    points, values, new = (generator.normal(size=size) for size in [(12, 3), 12, (1, 3)])
    covariance = kernel(points, points) + np.diag(10 ** generator.uniform(-3, 6, 12))
    system = np.block([[covariance, points], [points.T, np.zeros((3, 3))]])
    fitter = regression.Regression(capacity=15, functions=3)
    fitter.count, fitter.covariance[:12, :12], fitter.trend[:, :12] = 12, covariance, points.T
    factorize(fitter)

    weights, coefficients, precision = values.copy(), np.zeros(3), np.zeros((3, 3))
    amplitude = fit(fitter, weights, coefficients)
    truth = np.linalg.solve(system, np.r_[values, np.zeros(3)])
    assert np.r_[weights, coefficients] == pytest.approx(truth)
    assert amplitude**2 == pytest.approx(values @ truth[:12] / 9)

    regression.trend_precision(fitter, precision)
    assert precision == pytest.approx(points.T @ np.linalg.solve(covariance, points))
    logarithm = np.linalg.slogdet(system).logabsdet
    assert regression.deviance(fitter, 1.0) == pytest.approx(logarithm)

    links = np.r_[kernel(new, points)[0], new[0]]
    expected = 1 - links @ np.linalg.solve(system, links)
    assert variance(fitter, 1.0, links[:12], links[12:]) == pytest.approx(expected)


@pytest.mark.parametrize("rank", [0, 2, 6])
def test_eigenvalues_and_eigenvectors(rank):
    factor = np.random.default_rng(rank).normal(size=(6, rank))
    matrix = factor * np.resize([1.0, -1e3], rank) @ factor.T
    values, vectors = np.zeros(6), np.zeros((6, 6))
    matrices.diagonalize(matrix.copy(), values, vectors)
    assert np.sort(values) == pytest.approx(np.linalg.eigvalsh(matrix), abs=1e-9)
    assert vectors.T * values @ vectors == pytest.approx(matrix, abs=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_soft_rows_minimize_the_penalized_distance(seed):
    generator, problem = np.random.default_rng(seed), least_distance.LeastDistance(12, 4)
    rows, caps = generator.normal(size=(12, 4)), generator.uniform(0.1, 2, 12)
    problem.rows, problem.limits, problem.caps = rows, generator.normal(size=12), caps
    assert solve(problem, 12)
    # Multipliers within their caps that close the duality gap prove the solution.
    solution, multipliers = problem.solution, problem.multipliers
    primal = solution @ solution / 2 + caps @ np.maximum(rows @ solution - problem.limits, 0)
    dual = -np.sum((multipliers @ rows) ** 2) / 2 - multipliers @ problem.limits
    assert ((multipliers >= 0) & (multipliers <= caps)).all()
    assert primal == pytest.approx(dual)
