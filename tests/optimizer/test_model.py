"""The model-based search step, against optima known in closed form or from other solvers.

Most budgets here are too small for the other parts, so a test fails if the models stop working.
"""

import numpy as np
import pytest
from scipy.optimize import (
    LinearConstraint,
    NonlinearConstraint,
    least_squares,
    linprog,
    lsq_linear,
    rosen,
)

import patternsearch as ps
from patternsearch.search import Model

TIMES = np.linspace(0, 5, 30)
DECAY = np.array([3.0, 0.7, 0.5])
DATA = 3 * np.exp(-0.7 * TIMES) + 0.5 + 0.02 * np.random.default_rng(0).standard_t(2, TIMES.size)
START = np.array([2.0, 1.0, 0.8])


def minimize(fun, x0, **options):
    return ps.minimize(fun, x0, **{"method": "model", "rng": 0} | options)


def decay_residuals(p):
    return p[0] * np.exp(-p[1] * TIMES) + p[2] - DATA


def bowl(x):
    return (x[0] - 1) ** 2 + 5 * (x[1] - x[0] - 1) ** 2 + 2 * (x[2] - x[1] - 1) ** 2


def linear_fit(seed, rows=25, size=4):
    generator = np.random.default_rng(seed)
    design = generator.normal(size=(rows, size))
    return design, design @ np.arange(1.0, size + 1) + generator.laplace(size=rows)


def test_a_valley_takes_few_evaluations():
    assert minimize(rosen, [-1.2, 1], max_evals=130).x == pytest.approx([1, 1], abs=1e-3)


def test_a_quadratic_takes_little_more_than_its_coefficients():
    assert minimize(bowl, [3.0, 4.0, 5.0], max_evals=25).x == pytest.approx([1, 2, 3], abs=1e-3)


@pytest.mark.parametrize(("loss", "scipy_loss"), [("squares", "linear"), ("huber", "huber")])
def test_smooth_losses_agree_with_scipy(loss, scipy_loss):
    def residuals(p):
        return 50 * decay_residuals(p)

    truth = least_squares(residuals, DECAY, loss=scipy_loss, xtol=1e-14, ftol=1e-14)
    result = minimize(residuals, START, loss=loss, max_evals=30)
    assert result.fun == pytest.approx(2 * truth.cost, rel=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", ["absolute", "max", "max_absolute"])
def test_polyhedral_losses_agree_with_linear_programming(loss, seed):
    design, response = linear_fit(seed)
    levels = np.eye(len(design)) if loss == "absolute" else np.ones((len(design), 1))
    sides = [1] if loss == "max" else [1, -1]
    truth = linprog(
        np.r_[np.zeros(4), np.ones(levels.shape[1])],
        np.vstack([np.c_[side * design, -levels] for side in sides]),
        np.concatenate([side * response for side in sides]),
        bounds=[(-5, 3)] * 4 + [(None, None)] * levels.shape[1],
    )
    options = {"loss": loss, "bounds": [(-5, 3)] * 4, "max_evals": 15}
    result = minimize(lambda x: design @ x - response, np.ones(4), **options)
    assert result.fun == pytest.approx(truth.fun, rel=1e-6)


def test_many_residuals_in_a_box():
    design, response = linear_fit(0, rows=100_000)
    options = {"loss": "squares", "bounds": [(0, 2.5)] * 4, "max_evals": 12}
    result = minimize(lambda x: design @ x - response, np.ones(4), **options)
    assert result.x == pytest.approx(lsq_linear(design, response, (0, 2.5)).x, abs=1e-5)


def test_many_absolute_residuals():
    design, response = linear_fit(0, rows=5000)
    truth = -linprog(-response, A_eq=design.T, b_eq=np.zeros(4), bounds=(-1, 1)).fun
    result = minimize(lambda x: design @ x - response, np.ones(4), loss="absolute", max_evals=25)
    assert result.fun == pytest.approx(truth, rel=1e-7)


def test_linear_constraints_hold_at_every_evaluation(recorded):
    fun, plane = recorded(lambda x: np.sum((x - [3, 2, 1]) ** 2)), LinearConstraint([1, 1, 1], ub=3)
    result = minimize(fun, [0.5, 0.5, 0.5], constraints=plane, max_evals=25)
    assert result.x == pytest.approx([2, 1, 0], abs=1e-3)
    assert fun.calls.sum(axis=1).max() <= 3 + 1e-12


@pytest.mark.parametrize("lower", [-np.inf, 1.0])
def test_a_linear_objective_on_a_disk_or_a_circle(lower):
    circle = NonlinearConstraint(lambda x: x @ x, lower, 1)
    result = minimize(lambda x: x[0] + 2 * x[1], [1.0, -1.0], constraints=circle, max_evals=30)
    assert result.maxcv <= 1e-6
    assert result.fun == pytest.approx(-np.sqrt(5), abs=1e-4)


def test_a_loss_under_a_nonlinear_constraint():
    disk = NonlinearConstraint(lambda x: x @ x, -np.inf, 1)
    options = {"loss": "squares", "constraints": disk, "max_evals": 25}
    result = minimize(lambda x: x - [3, 4], [0.2, -0.3], **options)
    assert result.x == pytest.approx([0.6, 0.8], abs=1e-3)


NODES = 360.0 * np.array([[2, 1], [2, 0], [1, 1], [1, 0], [0, 1], [0, 0]])
BARS = [(4, 2), (2, 0), (5, 3), (3, 1), (2, 3), (0, 1), (4, 3), (5, 2), (2, 1), (3, 0)]
# The best published weight of the ten-bar truss with limits on stress and displacement.
LIGHTEST_TRUSS = 5060.85


def truss(areas):
    """Return the weight, and the stresses and displacements over their limits."""
    ends = np.zeros((10, 6))
    for bar, (first, second) in enumerate(BARS):
        ends[bar, [first, second]] = -1, 1
    spans = ends @ NODES
    lengths = np.hypot(*spans.T)
    strains = (ends[:, :4, None] * spans[:, None]).reshape(10, 8) / lengths[:, None] ** 2
    stiffness = 1e4 * strains.T @ (strains * (areas * lengths)[:, None])
    displacements = np.linalg.solve(stiffness, [0, 0, 0, -100, 0, 0, 0, -100])
    return 0.1 * areas @ lengths, np.r_[1e4 * strains @ displacements / 25, displacements / 2]


@pytest.mark.parametrize(("calls", "excess"), [(80, 0.2), (150, 0.05)])
@pytest.mark.parametrize("area", [25.0, 30.0, 35.0])
def test_a_run_cut_short_has_a_good_feasible_point(area, calls, excess):
    options = {"bounds": [(0.1, 40)] * 10, "constraints": ps.OutputConstraint(-1, 1)}
    result = minimize(truss, np.full(10, area), max_evals=calls, **options)
    assert np.abs(truss(result.x)[1]).max() <= 1 + 1e-6
    assert LIGHTEST_TRUSS - 0.1 < result.fun < LIGHTEST_TRUSS * (1 + excess)


@pytest.mark.parametrize("loss", [None, "squares", "absolute"])
def test_the_points_do_not_depend_on_units(recorded, loss):
    def calls(units, value_unit, constraint_unit):
        def objective(x):
            residuals = value_unit * decay_residuals(x / units)
            return residuals if loss else residuals @ residuals

        limit = NonlinearConstraint(
            lambda x: constraint_unit * (np.prod(x / units) - 1), -np.inf, 0
        )
        fun = recorded(objective)
        minimize(fun, START * units, loss=loss, constraints=limit, max_evals=12)
        return fun.calls / units

    usual = calls(np.ones(3), 1.0, 1.0)
    assert calls(np.array([1e-9, 1.0, 1e7]), 1e-8, 1e6) == pytest.approx(usual, rel=1e-4)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e10, 1e300])
def test_failed_and_wild_values_next_to_the_path(bad):
    def walled(x):
        return bad if x[0] > 3.3 or x[2] < 2.5 else bowl(x)

    assert minimize(walled, [3.0, 4.0, 5.0], max_evals=70).fun < 1e-5


def test_chance_failures():
    generator = np.random.default_rng(1)

    def unreliable(p):
        return decay_residuals(p) + (np.nan if generator.random() < 0.2 else 0.0)

    truth = 2 * least_squares(decay_residuals, DECAY).cost
    assert minimize(unreliable, START, loss="squares", max_evals=45).fun < 1.001 * truth


@pytest.mark.parametrize("integrality", [[1, 0, 1], [1, 1, 1]])
def test_integers(recorded, integrality):
    fun = recorded(lambda x: bowl(x / 100))
    result = minimize(fun, [300, 400, 500], integrality=integrality, max_evals=60)
    assert result.x == pytest.approx([100, 200, 300], abs=1e-2)
    assert not (fun.calls[:, [0, 2]] % 1).any()


def test_unbounded_integers_to_the_end():
    result = minimize(lambda x: bowl(x + 0.3), [3, 4, 5], integrality=[1, 1, 0])
    assert result.success
    assert result.x == pytest.approx([1, 2, 3], abs=1e-5)


@pytest.mark.parametrize(("batch_size", "rounds"), [(2, 20), (4, 13), (50, 10)])
def test_batches_save_rounds(batch_size, rounds):
    solver = ps.Solver([3.0, 4.0, 5.0], method="model", batch_size=batch_size, rng=0)
    for _ in range(rounds):
        if not solver.done:
            solver.tell([bowl(x) for x in solver.ask()])
    assert solver.result.fun < 1e-5


def test_known_points_replace_the_opening():
    points = np.random.default_rng(0).normal([1.5, 2.5, 3.5], 0.4, size=(20, 3))
    known = points, [bowl(x) for x in points]
    assert minimize(bowl, points[0], known=known, max_evals=4).fun < 1e-4


def test_kinks_are_left_to_the_other_parts():
    design, response = linear_fit(0)
    truth = -linprog(-response, A_eq=design.T, b_eq=np.zeros(4), bounds=(-1, 1)).fun
    result = minimize(lambda x: np.abs(design @ x - response).sum(), np.ones(4), max_evals=500)
    assert result.fun == pytest.approx(truth, rel=1e-5)


def test_the_models_come_back_once_a_scale_is_mended():
    def far_off(p):
        return decay_residuals(p * [1, 1e-30, 1] + [0, 1, 0])

    result = minimize(far_off, [2.0, 0.0, 0.8], loss="squares", max_evals=150)
    assert result.fun == pytest.approx(2 * least_squares(decay_residuals, DECAY).cost)


def test_a_far_origin_waits_for_the_scales():
    origin = np.array([1e7, 0, 0])
    result = minimize(lambda x: bowl(x - origin), START + origin, max_evals=80)
    assert result.fun < 1e-6


def test_one_instance_serves_two_runs_alike(recorded):
    step, runs = Model(), [recorded(rosen), recorded(rosen)]
    for fun in runs:
        minimize(fun, [-1.2, 1, 1], method="gps", search=step, batch_size=12, max_evals=100)
    assert np.array_equal(runs[0].calls, runs[1].calls)


@pytest.mark.parametrize(("size", "chosen"), [(3, "model"), (60, "adaptive")])
def test_auto_chooses_by_the_number_of_variables(recorded, size, chosen):
    runs = {method: recorded(rosen) for method in ("auto", chosen)}
    for method, fun in runs.items():
        minimize(fun, np.full(size, 0.5), method=method, max_evals=80)
    assert np.array_equal(runs["auto"].calls, runs[chosen].calls)
