"""The default method against closed forms and linear programming, with caps on evaluations."""

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose
from scipy.optimize import linprog, lsq_linear, rosen

import patternsearch as ps


def regression(seed, size=6):
    generator = np.random.default_rng(seed)
    return generator.normal(size=(4 * size, size)), 3 * generator.normal(size=4 * size)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("limit", [None, 0.2])
def test_minimax_fit_matches_linear_programming(seed, limit):
    matrix, target = regression(seed)
    bounds, ones = [(-limit, limit) if limit else (None, None)] * 6, np.ones((24, 1))
    truth = linprog(
        np.eye(7)[6],
        A_ub=np.block([[matrix, -ones], [-matrix, -ones]]),
        b_ub=np.r_[target, -target],
        bounds=[*bounds, (0, None)],
    ).fun
    result = ps.minimize(
        lambda x: abs(matrix @ x - target).max(), np.zeros(6), bounds=bounds, rng=0
    )
    assert result.success
    assert result.fun == pytest.approx(truth, rel=1e-7)
    assert result.history.nfev[result.history.fun < truth + 1e-6][0] < 150 * 7


@pytest.mark.parametrize("seed", range(5))
def test_bounded_least_squares(seed):
    matrix, target = regression(seed, 12)
    truth = lsq_linear(matrix, target, (0, 0.4), tol=1e-14, method="bvls").x
    result = ps.minimize(
        lambda x: ((matrix @ x - target) ** 2).sum(), bounds=[(0, 0.4)] * 12, rng=0
    )
    assert_allclose(result.x, truth, atol=1e-6)
    assert result.nfev < 70 * 13


@pytest.mark.parametrize("batch_size", [4, 8, 16])
@pytest.mark.parametrize("integrality", [False, [True] + [False] * 4])
def test_wide_batches_with_variables_that_stay_put(batch_size, integrality):
    center = np.array([0, 3, -3, 0.3, 0.6])
    result = ps.minimize(
        lambda x: abs(x - center).sum(),
        bounds=[(-1, 1)] * 5,
        integrality=integrality,
        batch_size=batch_size,
        rng=0,
    )
    assert_allclose(result.x, center.clip(-1, 1), atol=1e-7)


def test_easy_problem_ends_early():
    result = ps.minimize(lambda x: ((x - 0.3) ** 2).sum() + 1, np.arange(10), rng=0)
    assert result.success
    assert result.nfev < 45 * 11


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "fun", [lambda x: (1 - np.cos(x)).sum(), lambda x: abs(np.cumsum(x)).sum()]
)
def test_rounding_is_not_taken_for_noise(fun, seed):
    result = ps.minimize(fun, [0.3, -0.5, 0.7], method="adaptive", rng=seed)
    assert result.success
    assert result.nfev < 250 * 4


def test_rosenbrock():
    result = ps.minimize(rosen, [-1.2, 1], rng=0)
    assert_allclose(result.x, 1, atol=1e-7)
    assert result.nfev < 350


@pytest.mark.parametrize("seed", range(10))
def test_no_success_on_a_ridge(seed):
    def ridge(x):
        return 1000 * abs(np.diff(x)).sum() + abs(x.sum() - 10)

    assert ps.minimize(ridge, np.zeros(5), method="gps").fun == 10
    result = ps.minimize(ridge, np.zeros(5), rng=seed)
    assert result.success
    assert result.fun < 1e-4


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", ["absolute", "relative", "rounded", "float32"])
def test_noise_is_noticed(kind, seed):
    generator = np.random.default_rng(seed)
    matrix = np.eye(5) + 0.4 * generator.normal(size=(5, 5))

    def truth(x):
        return ((matrix @ (x - 0.3)) ** 2).sum()

    fun, reachable = {
        "absolute": (lambda x: truth(x) + 1e-4 * generator.normal(), 1e-3),
        "relative": (lambda x: truth(x) * (1 + 1e-2 * generator.normal()), 1e-10),
        "rounded": (lambda x: round(truth(x), 4), 1e-3),
        "float32": (lambda x: np.float32(truth(x) + 1), 1e-5),
    }[kind]
    assert truth(ps.minimize(fun, np.arange(5), rng=seed).x) < reachable


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("works", "optimum"),
    [(lambda x: x @ x <= 2, 0.5), (lambda x: (x[:4] <= 0).all(), [0] * 4 + [1] * 4)],
)
def test_optimum_on_a_curved_edge_or_a_corner_of_failures(works, optimum, seed):
    result = ps.minimize(
        lambda x: ((x - 1) ** 2).sum() if works(x) else np.nan, np.linspace(-0.4, 0, 8), rng=seed
    )
    assert_allclose(result.x, optimum, atol=1e-3)


@njit
def l1_beyond_a_plane(x, normal):
    return np.abs(x).sum() if normal @ x >= 1 else np.nan


@pytest.mark.parametrize("seed", [40, 46, 160, 206, 294])
def test_no_success_on_a_kink_that_runs_along_an_edge(seed):
    # On these draws, a single run of the evolution strategy stops short of the optimum.
    generator = np.random.default_rng([seed, 20])
    normal = generator.normal(size=(21, 20))[-1]
    normal /= np.linalg.norm(normal)
    start = 3 * normal + generator.normal(size=20) * 0.5 / 20**0.5
    result = ps.minimize(l1_beyond_a_plane, start, (normal,), rng=seed)
    assert not result.success or result.fun < 1 / np.abs(normal).max() + 1e-3


def test_tolerance_follows_a_small_first_step():
    result = ps.minimize(lambda x: rosen(x * 1e9), [-1.2e-9, 1e-9], initial_step=1e-9, rng=0)
    assert_allclose(result.x, 1e-9, rtol=1e-6)


def test_a_thousand_variables():
    weights = np.linspace(1, 10, 1000)
    fun = njit(lambda x, weights: (weights * (x - 1) ** 2).sum())
    result = ps.minimize(fun, np.zeros(1000), (weights,), f_target=1e-6, max_evals=50_000, rng=0)
    assert result.success


@pytest.mark.parametrize("seed", range(3))
def test_restarts_find_the_global_minimum(method, seed):
    def rastrigin(x):
        return ((x - 1.1) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - 1.1))).sum()

    result = ps.minimize(rastrigin, bounds=[(-5, 5)] * 2, restarts=True, method=method, rng=seed)
    assert (result.success, result.nfev) == (True, 6000)
    assert result.fun < 1e-8


def test_restarts_end_in_a_small_discrete_domain():
    result = ps.minimize(np.sum, bounds=[(0, 3)] * 2, integrality=True, restarts=True, rng=0)
    assert (result.success, result.fun) == (True, 0)
    assert result.nfev <= 16
