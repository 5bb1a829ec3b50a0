"""Success needs a neighborhood that was seen: plateaus, rounded values and outages."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import NonlinearConstraint, linprog, rosen

import patternsearch as ps
from patternsearch import Status

seeds = pytest.mark.parametrize("seed", range(5))


def down(fun, calls, raising=False):
    """Return a function that fails at the calls with these numbers."""
    counter = itertools.count(1)

    def simulator(x):
        if next(counter) not in calls:
            return fun(x)
        if raising:
            raise ConnectionError("No license.")
        return math.nan

    return simulator


@pytest.mark.parametrize("raising", [False, True])
@pytest.mark.parametrize("options", [{}, {"cache": True}, {"batch_size": 4}])
def test_outage_soon_ends_the_run(method, raising, options):
    fun = down(rosen, range(12, 10**9), raising)
    result = ps.minimize(fun, [-1.2, 1], method=method, on_error="skip", rng=0, **options)
    assert (result.success, result.status) == (False, Status.OUTAGE)
    assert result.nfev == result.nfail + 11 < 70
    assert result.fun == rosen(result.x)
    assert ("No license" in result.message) == raising


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize("first", [2, 12, 40, 90])
def test_run_outlasts_a_short_outage(first, cache):
    result = ps.minimize(down(rosen, range(first, first + 25)), [-1.2, 1], cache=cache, rng=0)
    assert (result.success, result.nfail) == (True, 25)
    assert_allclose(result.x, 1, atol=1e-5)


def test_first_error_is_shown_at_once():
    with pytest.warns(RuntimeWarning, match="NameError") as caught:
        solver = ps.minimize(lambda x: eval("misspelled"), [0], on_error="skip", max_evals=1)
    assert (len(caught), caught[0].filename, solver.nfail) == (1, __file__, 1)


@seeds
def test_staircase(method, seed):
    def stairs(x):
        return np.floor(abs(x - [37, -22, 15]) / 5).sum()

    result = ps.minimize(stairs, [0, 0, 0], method=method, rng=seed)
    assert (result.success, result.fun) == (True, 0)


@pytest.mark.parametrize("seed", range(10))
def test_valley_of_rounded_values(seed):
    result = ps.minimize(lambda x: round(rosen(x), 2), [-1.2, 1], rng=seed)
    assert (result.success, result.fun) == (True, 0)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("degree", [3, 5])
def test_printed_minimax_fit_with_correlated_columns(degree, seed):
    times = np.linspace(0, 1, 30)
    design, ones = np.vander(times, degree + 1), np.ones((30, 1))
    target = np.exp(2 * times) + 0.02 * np.random.default_rng(seed).normal(size=30)
    optimum = linprog(
        np.eye(degree + 2)[-1],
        np.block([[design, -ones], [-design, -ones]]),
        np.r_[target, -target],
        bounds=(None, None),
    ).fun
    result = ps.minimize(
        lambda x: float(f"{abs(design @ x - target).max():g}"), np.zeros(degree + 1), rng=seed
    )
    assert not result.success or result.fun < optimum * (1 + 1e-4)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("size", [2, 3])
def test_plateau_is_left_on_a_small_budget(size, seed):
    options = {"bounds": [(0, 1)] * size, "restarts": True, "max_evals": 100, "rng": seed}
    result = ps.minimize(lambda x: min(1, 12 * ((x - 0.8) ** 2).sum()), [0.1] * size, **options)
    assert result.fun < 1


@seeds
def test_growth_curve_does_not_end_as_a_flat_line(seed):
    times = np.arange(1, 15)

    def curve(p):
        return p[0] * (1 - np.exp(-p[1] * (times - p[2])))

    truth = [950, 0.18, -0.6]
    with np.errstate(all="ignore"):
        result = ps.minimize(
            lambda p: np.square(curve(p) - curve(truth)).sum(), [1, 1, 0], rng=seed
        )
    assert result.success
    assert_allclose(result.x, truth, rtol=1e-4)


@seeds
def test_yes_or_no_constraint_is_sought_through_the_box(seed):
    inside = NonlinearConstraint(lambda x: np.linalg.norm(x - 0.7) <= 0.2, 1, 1)
    result = ps.minimize(np.sum, [0.1] * 3, bounds=[(0, 1)] * 3, constraints=inside, rng=seed)
    assert result.maxcv == 0
    assert result.fun == pytest.approx(2.1 - 0.2 * math.sqrt(3), abs=1e-3)


@pytest.mark.parametrize("bounds", [None, [(0, 3)] * 2])
def test_constant_function_is_no_success(method, bounds):
    result = ps.minimize(lambda x: 7, [1, 2], bounds=bounds, method=method, rng=0)
    assert (result.success, result.status, str(result.status)) == (False, Status.FLAT, "FLAT")


def test_variable_that_does_nothing_is_no_obstacle(method):
    result = ps.minimize(lambda x: (x[0] - 2) ** 2, [1, 5], method=method, rng=0)
    assert result.success
    assert result.x[0] == pytest.approx(2) and abs(result.x[1]) < 100


def test_search_for_any_feasible_point_succeeds():
    ring = NonlinearConstraint(lambda x: x @ x, 4, 5)
    result = ps.minimize(lambda x: 0, [0.1, 0.2], constraints=ring, rng=0)
    assert result.success
    assert 4 - 1e-6 <= result.constr[0][0] == result.x @ result.x <= 5 + 1e-6
