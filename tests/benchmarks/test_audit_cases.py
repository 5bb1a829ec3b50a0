"""The audit's counts are only as good as its optima, its disguises and its judge."""

from dataclasses import replace
from itertools import count, islice, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import Bounds, OptimizeResult, minimize

from bench.audit import build_case, judge
from bench.audit.cases import FAMILIES
from bench.audit.unconstrained import KINKED

NAMES = [family.__name__ for _, family in FAMILIES]
KINKED_NAMES = [family.__name__ for family in KINKED] + ["mixed_absolute"]


def cases_of(family, disguises=(), number=4):
    cases = (build_case(seed, disguises) for seed in count())
    return list(islice((case for case in cases if case.family == family), number))


def claim(case, natural, success=True, nfev=1000):
    return OptimizeResult(x=case.disguise.stated(natural), success=success, nfev=nfev, status=0)


@pytest.mark.parametrize("family", sorted(set(NAMES) - {*KINKED_NAMES, "mixed_squares"}))
def test_a_gradient_method_finds_the_stated_optimum(family):
    for case in cases_of(family):
        problem = case.problem
        result = minimize(
            problem.fun,
            case.start,
            method="SLSQP",
            jac="3-point",
            bounds=Bounds(*case.box),
            constraints=problem.linear or problem.nonlinear or (),
            options={"ftol": 1e-12, "maxiter": 500},
        )
        assert result.fun == pytest.approx(problem.optimum, abs=1e-6)
        assert problem.violation(problem.solution) < 1e-12


@pytest.mark.parametrize("family", [*KINKED_NAMES, "mixed_squares"])
def test_no_point_around_the_stated_solution_is_better(family):
    rng = np.random.default_rng(0)
    for case in cases_of(family):
        problem = case.problem
        moves = rng.normal(size=(1000, len(case.start))) * 10 ** rng.uniform(-6, 1, (1000, 1))
        points = problem.solution + np.where(problem.integer, moves.round(), moves)
        assert min(map(problem.fun, points)) >= problem.optimum - 1e-12


@pytest.mark.parametrize("family", ["mixed_squares", "mixed_absolute"])
def test_a_unit_step_improves_every_wrong_integer(family):
    rng = np.random.default_rng(0)
    for case in cases_of(family):
        problem, axes = case.problem, np.eye(len(case.start))
        for move, index in product(rng.normal(size=(50, len(axes))), problem.integer.nonzero()[0]):
            x = problem.solution + np.where(problem.integer, move.round(), 0.1 * move)
            if toward := np.sign(problem.solution[index] - x[index]):
                assert problem.fun(x + toward * axes[index]) < problem.fun(x)


@pytest.mark.parametrize("family", NAMES)
def test_disguises_keep_the_solution(family):
    names = ["units", "origin", "wide box", "constraint scale", "objective scale", "6 digits"]
    for case in cases_of(family, names):
        problem, disguise = case.problem, case.disguise
        arguments, x = replace(case, as_output=False).arguments(), disguise.stated(problem.solution)
        value = arguments["fun"](x) / disguise.objective_scale
        assert value == pytest.approx(problem.optimum, rel=1e-5, abs=1e-5)
        assert np.min(arguments["bounds"].residual(x)) >= 0
        for one in arguments.get("constraints", ()):
            values = one.A @ x if problem.linear else one.fun(x)
            scales = disguise.linear_scales if problem.linear else disguise.nonlinear_scales
            assert (np.maximum(one.lb - values, values - one.ub) / scales).max() < 2e-5
        assert judge(case, claim(case, problem.solution)).solved
        assert judge(case, claim(case, case.start)).false_success
        assert not judge(case, claim(case, case.start, success=False)).false_success


def test_paired_cases_differ_in_units_only():
    for seed in range(30):
        plain, other = build_case(seed, ()), build_case(seed, ["units"])
        assert_array_equal(plain.box, other.box)
        assert_allclose(other.arguments()["x0"], other.disguise.units * plain.arguments()["x0"])
        assert plain.problem.fun(plain.start) == other.problem.fun(other.start)


def test_a_low_value_outside_the_constraints_is_not_solved():
    for case in cases_of("plane_in_ball"):
        problem = case.problem
        gradient = [problem.fun(problem.solution + axis) for axis in np.eye(len(case.start))]
        outside = problem.solution - 0.01 * (np.array(gradient) - problem.optimum)
        verdict = judge(case, claim(case, outside))
        assert verdict.gap < 0
        assert verdict.false_success


def test_an_outage_ends_and_each_run_meets_it_afresh():
    (case,) = cases_of("sphere", ["outage"], number=1)
    for _ in range(2):
        fun = replace(case, raises=False).arguments()["fun"]
        failed = np.flatnonzero(np.isnan([fun(case.start) for _ in range(400)]))
        assert 5 <= len(failed) == np.ptp(failed) + 1 <= 30


def test_no_success_is_right_after_a_permanent_outage():
    (case,) = cases_of("sphere", ["permanent outage"], number=1)
    assert judge(case, claim(case, case.problem.solution)).false_success
    assert not judge(case, claim(case, case.start, success=False)).unsolved
