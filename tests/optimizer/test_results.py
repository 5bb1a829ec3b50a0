"""What a result reports, and input that could be misread."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import LinearConstraint, NonlinearConstraint, rosen

import patternsearch as ps
from patternsearch.archive import RECENT, latest
from patternsearch.engine import storage

START = [-1.2, 1.0, 0.5]


@pytest.mark.parametrize("options", [{}, {"cache": True}, {"workers": map}, {"max_evals": 7}])
def test_table_has_every_evaluation(method, recorded, options):
    fun = recorded(lambda x: rosen(x) if x[0] < 0.3 else np.nan)
    options = {"max_evals": 1500, "bounds": [(-2, 2), (1, 1), (-2, 2)]} | options
    result = ps.minimize(fun, START, method=method, rng=0, **options)
    table = pd.DataFrame(result.evaluations)
    assert list(table) == ["x0", "x1", "x2", "fun", "error", "seconds"]
    assert_array_equal(table[["x0", "x1", "x2"]], fun.calls)
    assert_array_equal(table.fun, fun.values)
    assert (table.seconds > 0).all() and table.error.isna().all()
    assert result.nfail == np.isnan(fun.values).sum()


def test_table_has_constraints_errors_and_resumed_rows(tmp_path):
    def simulate(x):
        if x[0] < -0.9:
            raise RuntimeError('"Tangled"\n')
        return x.sum(), [x @ x, 7]

    constraints = [
        LinearConstraint([1, 2], ub=9),
        ps.OutputConstraint(ub=[2, np.inf]),
        NonlinearConstraint(np.prod, -5, 5),
    ]
    options = {"constraints": constraints, "on_error": "skip", "checkpoint": tmp_path / "log"}
    first = ps.minimize(simulate, [0.5, 0], max_evals=40, rng=0, **options)
    result = ps.minimize(simulate, [0.5, 0], max_evals=80, **options)
    table = pd.DataFrame(result.evaluations)
    assert len(table) == 80 and table[:40].equals(pd.DataFrame(first.evaluations))
    failed, good = table[table.error.notna()], table.dropna(subset="fun")
    assert len(failed) == result.nfail == 80 - len(good) > 0
    assert set(failed.error) == {repr(RuntimeError('"Tangled"\n'))} and failed.c0.isna().all()
    assert_allclose(
        good[["c0", "c1", "c2"]].T, [good.x0**2 + good.x1**2, [7] * len(good), good.x0 * good.x1]
    )
    x = result.x
    assert [one.tolist() for one in result.constr] == [[x[0] + 2 * x[1]], [x @ x, 7], [x.prod()]]


def test_known_points_are_marked_and_parts_read_them():
    seen = []

    def spy(state):
        seen.append(state.archive.outputs[latest(state.archive, state.archive.count - 1), 0])

    known = [[1, 2, 3], [0, 0, 1]], [201.0, np.nan]
    result = ps.minimize(rosen, START, known=known, search=spy, max_evals=9)
    assert_array_equal(result.evaluations["known"], [True] * 2 + [False] * 9)
    assert (seen[0], result.nfail) == (201, 0)


@pytest.mark.parametrize(("wrap", "rows"), [(njit, RECENT), (lambda fun: fun, 200_000 // 25)])
def test_long_run_keeps_its_latest_evaluations(monkeypatch, wrap, rows):
    monkeypatch.setattr(storage, "ARCHIVE_BYTES", 10**6 if wrap is njit else 200_000)
    result = ps.minimize(wrap(lambda x: -x[0]), 0, method="gps", max_evals=10_000)
    assert_array_equal(result.evaluations["x0"], np.arange(10_000 - rows, 10_000))


def test_result_prints_its_status_by_name_and_no_columns():
    text = repr(pickle.loads(pickle.dumps(ps.minimize(np.sum, np.ones(50), max_evals=3))))
    assert "status: MAX_EVALS" in text and "3 rows" in text and "x17" not in text


def test_result_stored_by_the_first_release_loads():
    result = pickle.loads((Path(__file__).parent / "saved/result.pickle").read_bytes())
    assert (result.status, result.history.nfev[-1]) == (ps.Status.CONVERGED, result.nfev)
    assert result.fun == rosen(result.x)


@pytest.mark.parametrize("values", [{0: 3.0}, {3.0}])
def test_tell_refuses_values_without_an_order(values):
    solver = ps.Solver(START)
    solver.ask()
    with pytest.raises(TypeError, match="order of the points"):
        solver.tell(values)
    solver.tell(pd.DataFrame([3.0]))
    assert solver.result.fun == 3


@pytest.mark.parametrize("vectorized", [False, True])
def test_masked_value_is_a_failure(vectorized):
    def fun(x):
        return np.ma.masked_greater(x, 1).sum(axis=-1) ** 2 + 5 - 4 * x[..., 0]

    result = ps.minimize(fun, [0.0], vectorized=vectorized, rng=0)
    assert result.nfail > 0
    assert result.fun == pytest.approx(2)


@pytest.mark.parametrize(
    "constraint",
    [
        {"type": "ineq", "fun": lambda x: x[0] > 1},
        {"type": "eq", "fun": lambda x: x == 1},
        NonlinearConstraint(lambda x: bool(x[0] > 1), 0, np.inf),
    ],
)
def test_truth_value_that_would_be_misread_is_refused(constraint):
    with pytest.raises(TypeError, match="Return a number"):
        ps.minimize(rosen, START, constraints=constraint, on_error="skip")


@pytest.mark.parametrize("indices", [[2], [1], [0], [0, 1, 2]])
def test_indices_are_not_taken_for_flags(indices):
    with pytest.raises(ValueError, match="not indices"):
        ps.minimize(rosen, START, integrality=indices)


@pytest.mark.parametrize("wrap", [iter, np.array, lambda all: dict(enumerate(all)).values()])
def test_constraints_in_any_iterable(wrap):
    constraints = [{"type": "ineq", "fun": lambda x, j=j: x[j] - j} for j in range(2)]
    result = ps.minimize(np.sum, [5, 5], constraints=wrap(constraints), rng=0)
    assert_allclose(result.x, [0, 1], atol=1e-5)


@pytest.mark.parametrize(
    "callback",
    [
        lambda x, state: state.nit == 3 and x is state.x,
        lambda intermediate_result: np.int64(intermediate_result.nit) == 3,
    ],
)
def test_callback_that_returns_true_stops_the_run(callback):
    result = ps.minimize(rosen, START, callback=callback, rng=0)
    assert (result.nit, result.status) == (3, ps.Status.CALLBACK)
