"""Constraints and integers, against closed forms and SciPy's solvers."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import LinearConstraint, NonlinearConstraint, linprog, minimize

import patternsearch as ps


def square(x):
    return x @ x


@pytest.mark.parametrize("seed", range(4))
def test_linear_program_with_every_evaluation_feasible(method, recorded, seed):
    generator = np.random.default_rng(seed)
    cost, rows = generator.normal(size=5), generator.normal(size=(6, 5))
    fun = recorded(lambda x: cost @ x)
    constraints = [
        LinearConstraint(rows, ub=1 + rows.sum(axis=1) / 5),
        LinearConstraint(np.ones(5), 1, 1),
    ]
    options = {"bounds": [(-2, 2)] * 5, "method": method, "rng": 0}
    result = ps.minimize(fun, np.full(5, 9), constraints=constraints, **options)
    truth = linprog(cost, rows, constraints[0].ub, np.ones((1, 5)), 1, bounds=(-2, 2))
    assert result.success
    assert result.fun == pytest.approx(truth.fun, abs=1e-6)
    assert (fun.calls @ rows.T <= constraints[0].ub + 1e-11).all()
    assert (abs(fun.calls) <= 2).all()
    assert_allclose(fun.calls.sum(axis=1), 1, atol=1e-11)


def test_redundant_equalities_and_a_fixed_variable():
    constraint = LinearConstraint([[1, 1, 1], [2, 2, 2]], [3, 6], [3, 6])
    bounds = [(None, None), (None, None), (2, 2)]
    result = ps.minimize(square, [9, 0, 2], bounds=bounds, constraints=constraint, rng=0)
    assert_allclose(result.x, [0.5, 0.5, 2], atol=1e-6)


def test_equality_written_as_two_inequalities():
    constraint = LinearConstraint([[1, 2, 3], [-1, -2, -3]], ub=[14, -14])
    assert_allclose(
        ps.minimize(square, [0, 0, 0], constraints=constraint, rng=0).x, [1, 2, 3], atol=1e-5
    )


def test_inconsistent_linear_constraints_are_refused():
    with pytest.raises(ValueError, match="No point"):
        ps.minimize(square, [0, 0], bounds=[(0, 1)] * 2, constraints=LinearConstraint([1, 1], 3))


@pytest.mark.parametrize(
    "constraint",
    [
        NonlinearConstraint(square, -np.inf, 2),
        NonlinearConstraint(square, 2, 2),
        {"type": "ineq", "fun": lambda x, radius: radius - x @ x, "args": (2,)},
        {"type": "eq", "fun": lambda x: x @ x - 2},
    ],
)
@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
def test_disk_from_an_infeasible_start(constraint, scale):
    result = ps.minimize(lambda x: scale * x.sum(), [3, 1], constraints=constraint, rng=0)
    assert result.success
    assert result.maxcv <= 1e-6
    assert_allclose(result.x, -1, atol=2e-3)
    assert result.fun == pytest.approx(-2 * scale, rel=1e-6)


def test_hock_schittkowski_71():
    def fun(x):
        return x[0] * x[3] * x[:3].sum() + x[2]

    constraints = [NonlinearConstraint(np.prod, 25, np.inf), NonlinearConstraint(square, 40, 40)]
    options = {"bounds": [(1, 5)] * 4, "constraints": constraints}
    truth = minimize(fun, [1, 5, 5, 1], method="SLSQP", tol=1e-12, **options)
    result = ps.minimize(fun, [1, 5, 5, 1], rng=0, **options)
    assert result.success
    assert result.fun == pytest.approx(truth.fun, abs=1e-5)


def test_infeasible_end_is_no_success(method):
    constraint = NonlinearConstraint(lambda x: x @ x + 1, -np.inf, 0)
    result = ps.minimize(np.sum, [1, 2], constraints=constraint, method=method, f_target=9, rng=0)
    assert not result.success
    assert result.maxcv == pytest.approx(1, abs=1e-3)


def test_keep_feasible(recorded):
    fun, disk = recorded(np.sum), NonlinearConstraint(square, -np.inf, 2, keep_feasible=True)
    result = ps.minimize(fun, [0.5, 0], constraints=disk, rng=0)
    assert result.fun == pytest.approx(-2, abs=1e-6)
    assert result.nfev == len(fun.calls)
    assert max(map(square, fun.calls)) <= 2
    assert result.history.nfev[result.history.fun < -2 + 1e-6][0] < 100
    with pytest.raises(ValueError, match="keep_feasible"):
        ps.minimize(fun, [5, 0], constraints=disk)


def test_no_success_in_a_narrow_corner_of_what_must_hold():
    diamond = NonlinearConstraint(lambda x: abs(x).sum(), 0, 1, keep_feasible=True)
    center = np.array([3, 2.5, *np.linspace(-1, 1, 8)])
    result = ps.minimize(lambda x: square(x - center), np.zeros(10), constraints=diamond, rng=0)
    # The first poll lands on the vertex (1, 0, ...), which is 0.125 above the optimum.
    excess = result.fun - square(np.array([0.75, 0.25] + [0] * 8) - center)
    assert excess < (1e-5 if result.success else 1e-2)


@pytest.mark.parametrize("seed", range(10))
def test_constraint_in_large_units(seed):
    disk = NonlinearConstraint(lambda x: 1e9 * square(x), 0, 1e9)
    result = ps.minimize(lambda x: square(x - 1), [3, 3], constraints=disk, rng=seed)
    assert result.success
    assert result.fun == pytest.approx((2**0.5 - 1) ** 2, rel=1e-7)


def test_one_run_gives_objective_and_constraints(recorded):
    together = recorded(lambda x: (x.sum(), [x @ x]) if x[0] < 2.5 else np.nan)
    asked = recorded(together.fun)
    options = {"constraints": ps.OutputConstraint(ub=2), "rng": 0}
    result = ps.minimize(together, [3, 1], **options)
    solver = ps.Solver([3, 1], **options)
    while not solver.done:
        solver.tell([asked(x) for x in solver.ask()])
    assert result.fun == pytest.approx(-2, abs=1e-5)
    assert_array_equal(together.calls, asked.calls)


def test_integer_move_that_needs_the_continuous_variable_to_follow():
    result = ps.minimize(
        lambda x: 100 * (x[1] - x[0]) ** 2 + (x[0] - 7.2) ** 2, [0, 0], integrality=[1, 0], rng=0
    )
    assert result.success
    assert_allclose(result.x, 7, atol=1e-5)


def test_integers_under_linear_constraints_match_enumeration(recorded):
    fun = recorded(lambda x: ((x - [4.4, 1.2, 3.3, 0.4]) ** 2).sum())
    constraints = [LinearConstraint([1, 1, 1, 1], 7, 7), LinearConstraint([2, 0, 1, 0], ub=8)]
    result = ps.minimize(fun, bounds=[(0, 6)] * 4, integrality=True, constraints=constraints, rng=0)
    domain = np.array(list(itertools.product(range(7), repeat=4)))
    domain = domain[(domain.sum(axis=1) == 7) & (domain @ [2, 0, 1, 0] <= 8)]
    assert result.fun == min(map(fun.fun, domain))
    assert set(map(tuple, fun.calls)) <= set(map(tuple, domain))
    assert len(np.unique(fun.calls, axis=0)) == result.nfev


@given(
    size=st.integers(1, 5),
    seed=st.integers(0, 2**32),
    budget=st.integers(1, 400),
    method=st.sampled_from(["model", "adaptive", "gps", "mads"]),
    batch_size=st.sampled_from([1, 3, 8]),
    features=st.sets(
        st.sampled_from(
            [
                "integers",
                "linear",
                "equality",
                "nonlinear",
                "restarts",
                "failures",
                "fixed",
                "search",
                "noise",
            ]
        )
    ),
)
def test_invariants_under_any_options(recorded, size, seed, budget, method, batch_size, features):
    generator = np.random.default_rng(seed)
    inside, center, row = generator.integers(-2, 3, size), *generator.normal(size=(2, size))
    lower, upper = inside - 3 * generator.random(size), inside + 3 * generator.random(size)
    if "fixed" in features:
        lower[0] = upper[0] = inside[0]
    integer = (generator.random(size) < 0.5) & ("integers" in features)
    constraints = {
        "linear": LinearConstraint(row, ub=row @ inside + 0.1),
        "equality": LinearConstraint(np.ones(size), inside.sum(), inside.sum()),
        "nonlinear": NonlinearConstraint(square, 1, 4),
    }

    def objective(x):
        if "failures" in features and np.sin(40 * x.sum()) > 0.7:
            return np.nan
        return abs(x - center).max() + 1e-3 * generator.normal() * ("noise" in features)

    fun = recorded(objective)
    result = ps.minimize(
        fun,
        5 * generator.normal(size=size),
        method=method,
        search=[ps.search.Genetic(5), ps.search.Random(3)] if "search" in features else None,
        bounds=np.c_[lower, upper],
        constraints=[one for name, one in constraints.items() if name in features],
        constraint_tol=1e-6,
        integrality=integer,
        restarts="restarts" in features,
        max_evals=budget,
        batch_size=batch_size,
        rng=seed,
    )
    calls, values = fun.calls, np.array(fun.values)
    assert 1 <= result.nfev == len(calls) <= budget
    assert ((lower <= calls) & (calls <= upper)).all()
    assert not (calls[:, integer] % 1).any()
    for name in features & {"linear", "equality"}:
        assert all(np.min(constraints[name].residual(x)) > -1e-9 for x in calls)
    squares = (calls**2).sum(axis=1)
    feasible = ((squares >= 1 - 1e-6) & (squares <= 4 + 1e-6)) | ("nonlinear" not in features)
    feasible &= np.isfinite(values)
    if feasible.any():
        assert result.fun == values[feasible].min()
        assert (calls[values == result.fun] == result.x).all(axis=1).any()
    else:
        assert not result.success
