"""The benchmark's figures are only as good as its counting and scoring."""

import os
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, least_squares

from bench.optimizers.blackbox import Blackbox, Finished
from bench.optimizers.problem import Problem
from bench.optimizers.runner import _in_own_process
from bench.optimizers.scaling import Scaled
from bench.optimizers.suites import more_wild
from bench.optimizers.tables import times_fewer

SPHERE = Problem("sphere", 0, lambda x: x @ x, np.array([3.0, 4.0]), optimum=0.0)
ABOVE_ONE = NonlinearConstraint(lambda x: 1 - x[:1], np.array([-np.inf]), np.zeros(1))


def test_digits_are_credited_to_the_evaluation_that_reached_them():
    box = Blackbox(SPHERE, budget=10, digits=3)
    for first in (3.0, 1.0, 2.0):
        box.fun(np.array([first, 0]))
    with pytest.raises(Finished):
        box.fun(np.array([0.1, 0]))
    assert (box.trace.hits, box.trace.ending) == ([2, 4, 4], "solved")


def test_nothing_counts_after_the_budget():
    box = Blackbox(SPHERE, budget=1, digits=3)
    for x in (SPHERE.x0, np.zeros(2)):
        with pytest.raises(Finished):
            box.fun(x)
    assert (box.trace.hits, box.trace.evaluations, box.trace.ending) == ([], 1, "budget")


@pytest.mark.parametrize(
    "limits",
    [
        {"bounds": Bounds(1, 5)},
        {"bounds": Bounds(-5, 5), "integrality": np.array([True, False])},
        {"linear": (LinearConstraint([[1, 1]], 1, 1),)},
        {"nonlinear": ABOVE_ONE},
    ],
)
def test_an_inadmissible_point_is_charged_but_not_credited(limits):
    box = Blackbox(replace(SPHERE, **limits), budget=10, digits=3)
    box.fun(np.array([0.01, 0]))
    assert (box.trace.hits, box.trace.evaluations) == ([], 1)


def test_objective_and_constraints_at_one_point_are_one_evaluation():
    box = Blackbox(replace(SPHERE, nonlinear=ABOVE_ONE), budget=10, digits=3)
    for function in (box.fun, box.constraints[0].fun):
        function(SPHERE.x0)
        function(SPHERE.x0 + 1)
    assert box.trace.evaluations == 2


def test_noise_reaches_the_solver_but_not_the_score():
    box = Blackbox(replace(SPHERE, noise=0.1), budget=10, digits=3)
    assert box.fun(SPHERE.x0) != box.fun(SPHERE.x0)
    assert box.trace.gap == 1


def test_residuals_are_charged_and_scored_by_their_loss():
    problem = replace(SPHERE, residuals=lambda x: x, loss="squares")
    box = Blackbox(problem, budget=10, digits=3)
    assert box.residuals(np.array([1.0, 0])).tolist() == [1, 0]
    assert (box.trace.gap, box.trace.evaluations) == (1 / 25, 1)


def test_a_scaled_solver_sees_the_same_problem():
    plane = LinearConstraint([[1, 1]], 7, 7)
    box = Blackbox(replace(SPHERE, linear=(plane,), nonlinear=ABOVE_ONE), budget=10, digits=3)
    scaled = Scaled(box)
    start, (linear, nonlinear) = scaled.problem.x0, scaled.constraints
    assert start.tolist() == [1, 1]
    assert (scaled.fun(start), linear.A @ start, nonlinear.fun(start)) == (25, 7, -2)


def test_times_fewer_counts_a_late_run_as_missed():
    assert times_fewer([5, 25], [10, 26]) == pytest.approx(2)
    assert times_fewer([np.inf], [30]) == 1


# The minima that Moré, Garbow and Hillstrom list.
@pytest.mark.parametrize(
    ("function", "minimum"),
    [
        (more_wild.linear_full_rank, 45 - 9),
        (more_wild.linear_rank_one, 35 * 34 / (2 * 71)),
        (more_wild.linear_zero_rows, (35**2 + 3 * 35 - 6) / (2 * 67)),
        (more_wild.freudenstein_roth, 48.9842),
        (more_wild.bard, 8.21487e-3),
        (more_wild.kowalik_osborne, 3.07505e-4),
        (more_wild.meyer, 87.9458),
        (more_wild.watson, 2.28767e-3),
        (more_wild.jennrich_sampson, 124.362),
        (more_wild.brown_dennis, 85822.2),
        (more_wild.osborne_1, 5.46489e-5),
        (more_wild.osborne_2, 4.01377e-2),
    ],
)
def test_more_wild_functions_have_their_published_minima(function, minimum):
    start, count, _ = more_wild.CASES[function][0]
    fit = least_squares(function, start, args=(count,), method="lm", ftol=1e-14, xtol=1e-14)
    assert 2 * fit.cost == pytest.approx(minimum, rel=1e-5)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the peers are isolated by forking")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_solver_that_crashes_keeps_its_progress():
    def crash(report):
        Blackbox(SPHERE, budget=10, digits=3, report=report).fun(np.array([1.0, 0]))
        os._exit(1)

    trace = _in_own_process(crash)
    assert (trace.hits, trace.ending) == ([1], "killed")
