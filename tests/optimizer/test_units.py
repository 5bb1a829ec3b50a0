"""The answer does not depend on units, origins or the width of the bounds."""

import math

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose
from scipy.optimize import LinearConstraint, NonlinearConstraint, linprog

import patternsearch as ps

seeds = pytest.mark.parametrize("seed", range(5))


def valley(x):
    return abs(x[0] - 1) + 10 * abs(x[1] - x[0] ** 2)


def fit(model, truth, start, seed):
    data = model(truth)

    def misfit(parameters):
        with np.errstate(all="ignore"):
            return ((model(parameters) - data) ** 2).sum()

    result = ps.minimize(misfit, start, rng=seed)
    assert result.success
    assert_allclose(result.x, truth, rtol=1e-5)
    return result


@seeds
@pytest.mark.parametrize("unit", [1e-12, 1e-9, 1e12])
def test_decay_costs_the_same_in_any_unit_of_time(unit, seed):
    def cost(unit):
        times = np.linspace(0, 20 * unit, 30)
        truth, start = [3, 4 * unit, 0.5], [2, 10 * unit, 0]
        return fit(lambda p: p[0] * np.exp(-times / p[1]) + p[2], truth, start, seed).nfev

    assert cost(unit) < 1.5 * cost(1.0)


@seeds
def test_tiny_parameter_among_ordinary_ones(seed):
    times = np.linspace(0, 1, 30)
    truth, start = [300, 900, 6e-19], [350, 800, 3e-19]
    fit(lambda p: p[0] + p[1] * np.exp(-times * p[2] / 2e-19), truth, start, seed)


@seeds
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1, 1e9), (1e-9, -1e-9)])
def test_well_in_a_plateau(unit, origin, seed):
    def well(x):
        return 1 - math.exp(-(((x - origin) / unit - [3, 2]) ** 2).sum() / 8)

    result = ps.minimize(well, [origin + unit] * 2, rng=seed)
    assert result.success
    assert_allclose((result.x - origin) / unit, [3, 2], atol=1e-4)


@pytest.mark.parametrize("method", ["adaptive", "mads"])
@pytest.mark.parametrize("start", [[1e-17, 1], [1e-300, 1e-12], [-1e-9, 1e6]])
def test_start_that_is_tiny_by_accident(start, method):
    options = {"method": method, "search": [ps.search.Rescale(), ...] if method == "mads" else None}
    result = ps.minimize(lambda x: ((x - [2, 3]) ** 2).sum(), start, rng=0, **options)
    assert result.success
    assert_allclose(result.x, [2, 3], atol=1e-5)


@seeds
@pytest.mark.parametrize("order", [2, np.inf])
@pytest.mark.parametrize("start", [None, [5e11] * 4, [0] * 4])
def test_box_that_is_far_too_wide(start, order, seed):
    matrix = np.random.default_rng(seed).normal(size=(12, 4))

    def misfit(x):
        return np.linalg.norm(matrix @ (x - [1, 2, 3, 4]), order) ** min(order, 2) ** (order == 2)

    result = ps.minimize(misfit, start, bounds=[(0, 1e12)] * 4, rng=seed)
    assert result.success
    assert_allclose(result.x, [1, 2, 3, 4], atol=1e-4)


@seeds
def test_far_origin(seed):
    result = ps.minimize(lambda x: valley(x - 1.7e9), np.add([-1.2, 1], 1.7e9), rng=seed)
    assert result.success
    assert result.fun < 1e-3


@pytest.mark.parametrize("seed", range(10))
def test_line_through_unix_times(seed):
    generator = np.random.default_rng(seed)
    offsets = generator.uniform(0, 3600, 40)
    readings = 20 + 2e-3 * offsets + generator.normal(size=40)
    design, identity = np.c_[np.ones(40), offsets], np.eye(40)
    optimum = linprog(
        np.r_[0, 0, np.ones(40)],
        np.block([[design, -identity], [-design, -identity]]),
        np.r_[readings, -readings],
        bounds=(None, None),
    ).fun
    times = 1.7e9 + offsets
    result = ps.minimize(lambda p: abs(p[0] + p[1] * times - readings).sum(), [0, 0], rng=seed)
    assert not result.success or result.fun < optimum * (1 + 1e-4)


def test_given_tolerance_is_in_the_units_of_the_variables(method):
    optimum = np.array([1234.5678, 4321.1234])
    result = scipy.optimize.minimize(
        lambda x: abs(x - optimum).sum(),
        [1200, 4300],
        method=ps.scipy_method,
        tol=1e-3,
        bounds=[(0, 1e6)] * 2,
        options={"method": method, "rng": 0},
    )
    assert_allclose(result.x, optimum, atol=5e-3)


@seeds
@pytest.mark.parametrize("unit", [1e-18, 1e-9, 1, 1e8, 1e15])
@pytest.mark.parametrize("as_dict", [False, True])
def test_equality_in_any_unit(unit, as_dict, seed):
    circle = NonlinearConstraint(lambda x: unit * (x @ x), unit, unit)
    if as_dict:
        circle = {"type": "eq", "fun": lambda x: unit * (x @ x - 1)}
    result = ps.minimize(lambda x: x[0] + 2 * x[1], [1, 1], constraints=circle, rng=seed)
    assert result.success
    assert result.fun == pytest.approx(-math.sqrt(5), rel=1e-5)


def test_given_tolerance_of_a_constraint_is_absolute():
    disk = NonlinearConstraint(lambda x: 1e-9 * (x @ x), 0, 1e-9)
    options = {"constraints": disk, "f_target": -3, "rng": 0}
    assert ps.minimize(np.sum, [-2, -2], constraint_tol=1e-6, **options).fun == -4
    assert ps.minimize(np.sum, [-2, -2], **options).fun == pytest.approx(-math.sqrt(2), rel=1e-5)


@seeds
@pytest.mark.parametrize("size", [10, 20])
def test_constraint_whose_multiplier_exceeds_any_one_slope(size, seed):
    floor = NonlinearConstraint(np.min, -7, np.inf)
    result = ps.minimize(np.sum, np.zeros(size), constraints=floor, rng=seed)
    assert result.success
    assert_allclose(result.x, -7, atol=1e-3)


@seeds
@pytest.mark.parametrize("start", [[0.1, 0.2, 0.3], [0.5, 0.25, 0.25], [1, 1, 1]])
def test_linear_constraint_that_must_hold_after_rounding(method, start, seed):
    def distance(x):
        return ((x - [0.7, 0.5, 0.4]) ** 2).sum() + 0 * math.sqrt(1 - x.sum())

    simplex = LinearConstraint([1, 1, 1], ub=1, keep_feasible=True)
    result = ps.minimize(distance, start, constraints=simplex, method=method, rng=seed)
    assert result.success
    assert_allclose(result.x, [0.5, 0.3, 0.2], atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_integers_under_an_equality_that_is_a_function(seed):
    weight = NonlinearConstraint(lambda x: x @ [7, 12, 17, 23], 151, 151)
    options = {"bounds": [(0, 15)] * 4, "integrality": True, "constraints": weight, "rng": seed}
    result = ps.minimize(lambda x: x @ [5, 8, 11, 14], **options)
    assert (result.success, result.fun) == (True, 94)
