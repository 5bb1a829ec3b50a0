"""Runs that stop, crash and resume."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import LinearConstraint, NonlinearConstraint, rosen

import patternsearch as ps

START = [-1.2, 1.0, 0.5]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "run.jsonl"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 4},
        {"integrality": [1, 0, 0], "bounds": [(-3, 3)] * 3, "restarts": True},
        {"constraints": [NonlinearConstraint(np.prod, 1.5, 2), LinearConstraint([1, 1, 1], ub=9)]},
    ],
)
def test_forty_and_sixty_calls_are_one_run_of_a_hundred(method, recorded, log, options):
    whole, parts, options = recorded(rosen), recorded(rosen), {"method": method, **options}
    expected = ps.minimize(whole, START, max_evals=100, rng=3, cache=True, **options)
    first = ps.minimize(parts, START, max_evals=40, rng=3, checkpoint=log, **options)
    result = ps.minimize(parts, START, max_evals=100, rng=None, checkpoint=log, **options)
    assert_array_equal(np.delete(parts.calls, 40, axis=0), whole.calls)
    assert_array_equal(parts.calls[40], first.x)
    assert (result.nfev, result.fun) == (expected.nfev, expected.fun)
    assert_array_equal(ps.read_log(log)[0], whole.calls)


@pytest.mark.parametrize("budget", range(10, 40))
def test_budget_that_splits_a_batch_with_repeats(log, budget):
    options = {"method": "gps", "batch_size": 4, "rng": 0}
    ps.minimize(rosen, START, max_evals=budget, checkpoint=log, **options)
    resumed = ps.minimize(rosen, START, max_evals=60, checkpoint=log, **options)
    assert_array_equal(resumed.x, ps.minimize(rosen, START, max_evals=60, cache=True, **options).x)
    assert log.read_text().count('"seed"') == 1


def test_finished_run_is_only_read(recorded, log):
    fun = recorded(rosen)
    first = ps.minimize(fun, START, checkpoint=log)
    data = log.read_bytes()
    for budget in (None, 10):
        again = ps.minimize(fun, START, checkpoint=log, max_evals=budget)
        assert (again.fun, again.nfev, log.read_bytes()) == (first.fun, first.nfev, data)
    assert_array_equal(fun.calls[first.nfev :], [first.x] * 2)


def test_points_outlive_a_change_of_algorithm(recorded, log):
    fun = recorded(rosen)
    for method, budget in (("gps", 50), ("adaptive", 90), ("adaptive", 130)):
        result = ps.minimize(fun, START, method=method, max_evals=budget, checkpoint=log)
        assert result.nfev == len(np.unique(fun.calls, axis=0)) == budget
        assert result.fun == min(fun.values)
    assert len(fun.calls) == 130 + 2  # each resume confirms the best point
    assert log.read_text().count('"seed"') == 2


def test_log_cut_anywhere_resumes(log):
    expected = ps.minimize(rosen, START, max_evals=12, rng=0, checkpoint=log)
    data = log.read_bytes()
    for size in range(0, len(data), 23):
        log.write_bytes(data[:size])
        assert ps.minimize(rosen, START, max_evals=12, rng=0, checkpoint=log).fun == expected.fun
        assert_array_equal(ps.read_log(log)[1].min(), expected.fun)
        assert len(ps.read_log(log)[1]) == 12


def test_gaps_left_by_workers_are_filled(recorded, log):
    with ThreadPoolExecutor(3) as pool:
        options = {"max_evals": 60, "rng": 0, "checkpoint": log, "workers": pool}
        options["method"] = "adaptive"  # whose second batch has the lines that are cut
        fun = recorded(rosen)
        expected = ps.minimize(fun, START, **options)
        lines = log.read_text().splitlines(keepends=True)
        log.write_text("".join(lines[:4] + lines[6:9]))
        assert_array_equal(ps.minimize(fun, START, **options).x, expected.x)
    assert len(fun.calls) == 60 + 1 + 55


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_kill_loses_only_the_evaluation_in_flight(log):
    script = (
        "import os, sys, patternsearch, scipy.optimize\n"
        "calls = []\n"
        "def fun(x):\n"
        "    calls.append(x)\n"
        "    if len(calls) == int(sys.argv[2]): os.kill(os.getpid(), 9)\n"
        "    return scipy.optimize.rosen(x)\n"
        "patternsearch.minimize(fun, [-1.2, 1], checkpoint=sys.argv[1], max_evals=50)\n"
        "print(len(calls))\n"
    )
    command = [sys.executable, "-c", script, log]
    assert subprocess.run([*command, "31"], check=False).returncode == -signal.SIGKILL
    assert subprocess.check_output([*command, "0"]).split() == [b"21"]


@pytest.mark.parametrize(
    "change",
    [
        {"x0": [0, 0]},
        {"bounds": [(-9, 9)] * 3},
        {"integrality": True},
        {"args": (2.0,)},
        {"fun": lambda x, scale: rosen(x) + scale},
        {"constraints": NonlinearConstraint(np.sum, 0, 1)},
    ],
)
def test_log_of_another_problem_is_refused_and_untouched(log, change):
    call = {
        "fun": lambda x, scale: scale * rosen(x),
        "x0": START,
        "args": (1.0,),
        "checkpoint": log,
    }
    ps.minimize(**call, max_evals=10)
    data = log.read_bytes()
    with pytest.raises(ValueError, match="another problem"):
        ps.minimize(**call | change)
    assert log.read_bytes() == data
    assert ps.minimize(**call, max_evals=20).nfev == 20


def shifted(settings):
    return lambda x: rosen([entry - np.ravel(settings["shift"])[0] for entry in x])


@pytest.mark.parametrize("wrap", [int, lambda shift: [shift], pd.Series])
def test_change_in_the_data_of_a_closure_is_noticed(log, wrap):
    ps.minimize(shifted({"shift": wrap(1)}), START, max_evals=10, checkpoint=log)
    with pytest.raises(ValueError, match="another problem"):
        ps.minimize(shifted({"shift": wrap(2)}), START, checkpoint=log)


def test_noisy_function_resumes_after_an_edit(log):
    noise = np.random.default_rng(0).normal
    ps.minimize(lambda x: rosen(x) + noise(), START, max_evals=10, checkpoint=log, rng=0)
    result = ps.minimize(lambda x: noise() + rosen(x), START, max_evals=20, checkpoint=log)
    assert result.nfev == 20


@pytest.mark.parametrize("limit", [-1.0, -9.0])
def test_failures_are_tried_again_once_the_function_is_mended(recorded, log, limit):
    options = {"checkpoint": log, "on_error": "skip", "rng": 0}
    ps.minimize(lambda x: float(rosen(x)) / int(x[0] < limit), START, max_evals=200, **options)
    mended = recorded(rosen)
    ps.minimize(mended, START, max_evals=250, **options)
    assert_allclose(ps.minimize(mended, START, **options).x, 1, atol=1e-6)
    # Only the checks of a resume repeat a point.
    assert len(np.unique(mended.calls, axis=0)) >= len(mended.calls) - 2


def test_outputs_of_a_simulator_carry_over_to_other_limits(log):
    def simulate(x):
        return x.sum(), [x @ x]

    first = ps.minimize(simulate, START, constraints=ps.OutputConstraint(ub=3), checkpoint=log)
    points, _, outputs = known = ps.read_log(log)
    assert_array_equal(outputs, [[x @ x] for x in points])
    limits = ps.OutputConstraint(ub=12)
    result = ps.minimize(simulate, START, constraints=limits, known=known, rng=0)
    assert_allclose([first.fun, result.fun], [-3, -6], atol=1e-5)


def test_edited_function_with_the_same_values_resumes(log):
    ps.minimize(rosen, START, max_evals=10, checkpoint=log)
    assert ps.minimize(lambda x: rosen(x) + 0, START, max_evals=20, checkpoint=log).nfev == 20


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"my thesis", "not a patternsearch log"),
        (b'{"a": 1}\n', "not a patternsearch log"),
        (b"\xff\xfe\x00\n", "not a patternsearch log"),
        (b'{"format": "patternsearch-log", "version": 99}\n', "Upgrade"),
        (b'{"format": "patternsearch-log", oops\n', "Line 1"),
    ],
)
def test_other_files_are_refused_and_untouched(log, content, named):
    log.write_bytes(content)
    with pytest.raises(ValueError, match=named):
        ps.minimize(rosen, START, checkpoint=log)
    assert (log.read_bytes(), list(log.parent.iterdir())) == (content, [log])


def test_log_that_another_run_holds_is_refused(log):
    with ps.Solver(START, checkpoint=log) as solver:
        solver.tell([rosen(x) for x in solver.ask()])
        with pytest.raises(RuntimeError, match="Another run"):
            ps.Solver(START, checkpoint=log)
    with ps.Solver(START, checkpoint=log) as solver:
        assert solver.result.nfev == 1


def test_skipped_failures_are_logged(log):
    ps.minimize(lambda x: 1 / int(x[0] == -0.5), -0.5, on_error="skip", checkpoint=log, max_evals=2)
    assert "ZeroDivisionError" in json.loads(log.read_text().splitlines()[-1])["error"]


def test_known_points_are_used_and_not_repeated(recorded):
    points = np.array([START, [0.9, 0.8, 0.7], [1, 1, 5]])
    fun, bounds = recorded(rosen), [(-2, 2)] * 3
    known = points, [*map(rosen, points[:2]), -1.0]  # the last is out of bounds
    result = ps.minimize(fun, START, bounds=bounds, known=known, rng=0)
    assert_array_equal(result.history.x[0], points[1])
    assert_allclose(result.x, 1, atol=1e-6)
    assert result.nfev == len(fun.calls)
    assert not (fun.calls[:, None] == points).all(axis=2).any()


def test_stored_log_of_version_1_resumes(log):
    log.write_bytes((Path(__file__).parent / "log-version-1.jsonl").read_bytes())
    values = ps.read_log(log)[1]
    result = ps.minimize(rosen, START, bounds=[(-2, None)] * 3, max_evals=12, checkpoint=log)
    assert (len(values), result.nfev, result.fun) == (12, 12, values.min())


def test_change_that_no_digest_could_see_is_refused(log, tmp_path):
    settings = tmp_path / "optimum.txt"

    def simulate(x):
        return ((x - float(settings.read_text())) ** 2).sum()

    settings.write_text("1")
    assert ps.minimize(simulate, [0, 0], checkpoint=log).success
    settings.write_text("5")
    with pytest.raises(ValueError, match="another problem"):
        ps.minimize(simulate, [0, 0], checkpoint=log)


def test_change_at_the_best_point_alone_is_refused(log):
    best = ps.minimize(rosen, START, max_evals=60, checkpoint=log, rng=0).x
    with pytest.raises(ValueError, match="another problem"):
        ps.minimize(lambda x: rosen(x) + 50 * (x == best).all(), START, checkpoint=log)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("method", ["adaptive", "gps"])
def test_noisy_run_resumes_in_about_three_calls_unless_it_has_changed(recorded, log, method, seed):
    noise, options = np.random.default_rng(seed).normal, {"checkpoint": log, "method": method}
    fun = recorded(lambda x: x @ x + 0.1 * noise())
    spent = ps.minimize(fun, START, max_evals=150, rng=seed, **options).nfev
    ps.minimize(fun, START, max_evals=150, **options)
    assert 3 <= len(fun.calls) - spent <= 8
    with pytest.raises(ValueError, match="another problem"):
        ps.minimize(lambda x: fun(x) + 5, START, **options)


def test_solver_checks_the_constraints_that_it_calls(log):
    def solve(limit):
        ring = {"type": "ineq", "fun": lambda x: limit - x @ x}
        with ps.Solver(START, constraints=ring, checkpoint=log, rng=0) as solver:
            while not solver.done:
                solver.tell(solver.ask().sum(axis=1))
        return solver.result

    assert solve(3).nfev == solve(3).nfev
    with pytest.raises(ValueError, match="constraints now differ"):
        solve(1)


@pytest.mark.parametrize("budget", [20, 35, None])
def test_outage_is_tried_again_once_the_function_is_back(recorded, log, budget):
    fun = recorded(lambda x: rosen(x) if len(fun.points) < 12 else np.nan)
    assert not ps.minimize(fun, START, checkpoint=log, max_evals=budget).success
    data = log.read_bytes()
    assert ps.minimize(fun, START, checkpoint=log).status == ps.Status.OUTAGE
    assert log.read_bytes() == data
    result = ps.minimize(rosen, START, checkpoint=log)
    assert result.success
    assert_allclose(result.x, 1, atol=1e-5)


def test_edge_of_a_region_that_no_longer_fails_is_no_minimum(log):
    def fun(x, limit):
        return (x[0] - 3) ** 2 if x[0] < limit else np.nan

    assert ps.minimize(fun, 0, 1, checkpoint=log, rng=0).x == pytest.approx(1)
    assert ps.minimize(fun, 0, 9, checkpoint=log, rng=0).x == pytest.approx(3)


@pytest.mark.parametrize(
    "edit",
    [lambda data: data + b"\n \n", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")],
)
def test_log_that_an_editor_has_saved_resumes(log, edit):
    ps.minimize(rosen, START, max_evals=10, checkpoint=log)
    log.write_bytes(edit(log.read_bytes()))
    assert ps.minimize(rosen, START, max_evals=20, checkpoint=log).nfev == 20
    assert len(ps.read_log(log)[1]) == 20


@pytest.mark.parametrize("lost_lines", [0, 3])
def test_log_that_is_replaced_during_the_run(recorded, log, lost_lines):
    def fun(x):
        if len(counted.points) == 20:
            lines = log.read_bytes().splitlines(keepends=True)
            log.with_suffix(".copy").write_bytes(b"".join(lines[: len(lines) - lost_lines]))
            log.with_suffix(".copy").replace(log)
        return rosen(x)

    counted = recorded(fun)
    if lost_lines:
        with pytest.raises(OSError, match="changed the checkpoint") as caught:
            ps.minimize(counted, START, max_evals=50, checkpoint=log)
        assert caught.value.result.nfev == 20
    else:
        ps.minimize(counted, START, max_evals=50, checkpoint=log)
        assert_array_equal(ps.read_log(log)[0], counted.calls)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_run_resumes_in_the_same_process_after_a_full_disk(log):
    import resource

    ps.minimize(rosen, START, max_evals=5, checkpoint=log)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as caught:
            ps.minimize(rosen, START, max_evals=60, checkpoint=log)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.result.nfev > 5
    assert ps.minimize(rosen, START, max_evals=60, checkpoint=log).nfev == 60
    assert len(ps.read_log(log)[1]) == 60


def test_stored_log_of_version_1_with_constraints_resumes(log):
    log.write_bytes((Path(__file__).parent / "log-version-1-constrained.jsonl").read_bytes())
    logged = ps.read_log(log)
    constraints = [NonlinearConstraint(lambda x: x, -1, 5), ps.OutputConstraint(ub=2)]
    options = {"constraints": constraints, "checkpoint": log, "rng": 0}
    stopped = ps.minimize(lambda x: (x.sum(), [x @ x]), [0.5, 0], max_evals=15, **options)
    assert (stopped.nfev, len(logged[1]), logged[2].shape) == (15, 15, (15, 1))
    assert_array_equal(np.concatenate(stopped.constr), [*stopped.x, stopped.x @ stopped.x])
    assert_allclose(ps.minimize(lambda x: (x.sum(), [x @ x]), [0.5, 0], **options).x, -1, atol=1e-3)
    assert_array_equal(ps.read_log(log)[2][:15], logged[2])
