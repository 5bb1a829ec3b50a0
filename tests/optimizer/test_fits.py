"""Losses of residuals, their statistics, and the early end of easy runs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import LinearConstraint, NonlinearConstraint, curve_fit, least_squares, rosen

import patternsearch as ps

TIMES = np.linspace(0, 2e-11, 40)
START = [2, 1e-11, 0]


def decay(times, amplitude, lifetime, offset):
    return amplitude * np.exp(-times / lifetime) + offset


def decay_jacobian(times, amplitude, lifetime, offset):
    shape = np.exp(-times / lifetime)
    return np.c_[shape, amplitude * shape * times / lifetime**2, np.ones(len(times))]


def data(seed=0):
    return decay(TIMES, 3, 4e-12, 0.5) + 0.05 * np.random.default_rng(seed).normal(size=40)


def residuals(parameters, measured):
    with np.errstate(all="ignore"):
        return decay(TIMES, *parameters) - measured


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("method", ["model", "adaptive"])
def test_statistics_agree_with_curve_fit(method, seed):
    # SciPy drops small singular values, so it gets the lifetime in picoseconds.
    unit = np.array([1, 1e-12, 1])
    truth, covariance = curve_fit(
        decay, TIMES * 1e12, data(seed), [3, 4, 0.5], jac=decay_jacobian, xtol=1e-14, ftol=1e-14
    )
    result = ps.minimize(residuals, START, data(seed), loss="squares", method=method, rng=seed)
    assert result.success and (method != "model" or result.nfev < 15 * 4)
    assert_allclose(result.x / unit, truth, rtol=1e-5)
    assert_allclose(result.covariance / unit / unit[:, None], covariance, rtol=1e-3)
    assert_allclose(result.stderr / unit, np.sqrt(np.diag(covariance)), rtol=1e-3)
    assert_allclose(result.jac * unit, decay_jacobian(TIMES * 1e12, *truth), atol=1e-4)
    assert_array_equal(result.residuals, residuals(result.x, data(seed)))
    assert result.fun == pytest.approx(result.residuals @ result.residuals)
    assert len(result.undetermined) == len(result.at_bounds) == 0


def test_printed_outputs_still_give_standard_errors():
    def printed(parameters):
        return np.array([float(f"{y:g}") for y in residuals(parameters, 0)]) - data()

    exact = ps.minimize(residuals, START, data(), loss="squares", rng=0)
    result = ps.minimize(printed, START, loss="squares", rng=0)
    assert result.success
    assert_allclose(result.stderr, exact.stderr, rtol=0.02)


def test_run_that_is_cut_short_has_rough_standard_errors():
    exact = ps.minimize(residuals, START, data(), loss="squares", rng=0)
    result = ps.minimize(residuals, START, data(), loss="squares", method="model", max_evals=18)
    assert_allclose(result.stderr, exact.stderr, rtol=0.3)
    assert np.isnan(ps.minimize(residuals, START, data(), loss="squares", max_evals=2).stderr).all()


def test_parameters_that_the_data_do_not_determine_are_named():
    times = np.linspace(0, 1, 20)
    measured = 6 * times + 1 + 0.1 * np.sin(40 * times)
    result = ps.minimize(
        lambda p: p[0] * p[1] * times + p[2] + 0 * p[3] - measured,
        [1, 1, 1, 1],
        loss="squares",
        rng=0,
    )
    assert result.undetermined.tolist() == [0, 1, 3]
    assert np.isinf(result.stderr).tolist() == [True, True, False, True]
    assert "do not determine x0, x1, x3" in result.message


def test_bounds_fixed_variables_and_equalities():
    design = np.random.default_rng(0).normal(size=(30, 5))
    measured = design @ [-1, 2, 0.4, 0.6, 3] + 0.1 * np.cos(np.arange(30))
    result = ps.minimize(
        lambda p: design @ p - measured,
        [1, 2, 0.5, 0.5, 1],
        bounds=[(0, None), (2, 2), *[(None, None)] * 3],
        constraints=LinearConstraint([0, 0, 1, 1, 0], 1, 1),
        loss="squares",
        rng=0,
    )
    reduced = np.c_[design[:, 0], design[:, 2] - design[:, 3], design[:, 4]]
    errors = np.sqrt(np.diag(np.linalg.inv(reduced.T @ reduced)) * result.fun / 27)
    assert_allclose(result.stderr, [errors[0], 0, errors[1], errors[1], errors[2]], rtol=1e-5)
    assert result.at_bounds.tolist() == [0] and "On a bound: x0" in result.message


def test_huber_agrees_with_scipy():
    measured = data() + 8 * (np.arange(40) % 9 == 0)
    result = ps.minimize(residuals, START, measured, loss="huber", rng=0)
    # The loss has several minima, so SciPy starts next to ours.
    unit = np.array([1, 1e-12, 1])
    truth = least_squares(
        lambda p: residuals(p * unit, measured), 1.01 * result.x / unit, loss="huber", ftol=1e-14
    )
    assert result.success
    assert result.fun == pytest.approx(2 * truth.cost, rel=1e-7)


@pytest.mark.parametrize(
    ("loss", "optimum", "value"), [("absolute", 2, 9), ("max_absolute", 5.5, 4.5), ("max", 0, -1)]
)
def test_kinked_losses_of_one_variable(loss, optimum, value):
    result = ps.minimize(lambda x: x - [1, 2, 10], 7, bounds=[(0, 20)], loss=loss, rng=0)
    assert result.success
    assert_allclose([result.x[0], result.fun], [optimum, value], atol=1e-6)


def test_all_interfaces_take_residuals(tmp_path):
    options = {"loss": "squares", "method": "model", "rng": 0, "batch_size": 2}
    expected = ps.minimize(residuals, START, data(), checkpoint=tmp_path / "log", **options)
    solver = ps.Solver(START, **options)
    while not solver.done:
        solver.tell(pd.DataFrame([residuals(x, data()) for x in solver.ask()]))
        solver = pickle.loads(pickle.dumps(solver)) if solver.result.nfev < 12 else solver
    measured = data()
    results = [
        solver.result,
        ps.minimize(
            lambda X: residuals(X.T[..., None], measured), START, vectorized=True, **options
        ),
        ps.minimize(
            njit(lambda p: p[0] * np.exp(-TIMES / p[1]) + p[2] - measured), START, **options
        ),
        ps.minimize(residuals, START, measured, checkpoint=tmp_path / "log", **options),
        ps.minimize(residuals, START, measured, known=ps.read_log(tmp_path / "log"), **options),
    ]
    for result in results:
        assert_allclose([result.x, result.stderr], [expected.x, expected.stderr], rtol=1e-4)
    assert_array_equal(expected.evaluations["r39"][:1], residuals(START, measured)[39])


def test_a_hundred_thousand_residuals():
    times = np.linspace(0, 2e-11, 100_000)
    measured = decay(times, 3, 4e-12, 0.5) + 0.1 * np.random.default_rng(0).normal(size=len(times))
    result = ps.minimize(lambda p: decay(times, *p) - measured, START, loss="squares", rng=0)
    assert result.success
    assert (abs(result.x - [3, 4e-12, 0.5]) < 4 * result.stderr).all()


@pytest.mark.parametrize(
    ("fun", "loss", "named"),
    [
        (lambda x: x, "l2", "loss"),
        (lambda x: np.zeros(100_001), "squares", "100,000"),
        (lambda x: [], "squares", "residuals"),
        (lambda x: x * 1j, "squares", "real"),
        (lambda x: np.ones(2 + (x[0] != 1)), "squares", "different numbers"),
    ],
)
def test_bad_residuals_are_named(fun, loss, named):
    with pytest.raises((TypeError, ValueError), match=named):
        ps.minimize(fun, [1.0], loss=loss)


@pytest.mark.parametrize(
    ("fun", "options", "optimum"),
    [
        (lambda x: 5 + ((x - [1, 2, 3]) ** 2) @ [1, 30, 900], {}, [1, 2, 3]),
        (lambda x: np.cosh(x - [1, 2, 3]).sum(), {"bounds": [(1.5, 9)] * 3}, [1.5, 2, 3]),
        (np.sum, {"constraints": NonlinearConstraint(lambda x: x @ x, 0, 3)}, -1),
    ],
)
def test_easy_run_ends_soon(fun, options, optimum):
    result = ps.minimize(fun, [4, 4, 4], method="model", rng=0, **options)
    assert result.success and result.nfev < 25 * 4
    assert_allclose(result.x, optimum, atol=1e-4)


@pytest.mark.parametrize("slope", [1e-2, 1e-3, 1e-4])
@pytest.mark.parametrize("power", [1, 2])
def test_narrow_valley_gets_no_certificate(slope, power):
    def valley(x):
        return 1 + abs(x[0] - x[1]) ** power + (slope * (x[0] + x[1] - 2e3)) ** 2

    result = ps.minimize(valley, [1, 1], method="model", rng=0)
    assert not result.success or result.fun < 1 + 1e-8


def test_certified_minimum_is_accurate():
    assert_allclose(ps.minimize(rosen, [-1.2, 1], method="model", rng=0).x, 1, atol=1e-7)


def test_fit_with_all_variables_fixed():
    result = ps.minimize(lambda x: x - [1, 5], bounds=[(2, 2)] * 2, loss="squares")
    assert (result.success, result.fun, result.stderr.tolist()) == (True, 10, [0, 0])
