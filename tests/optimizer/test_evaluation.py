"""Vectorized objectives, workers and failures."""

import multiprocessing
import os
import random
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import patternsearch as ps

START = np.linspace(-1, 2, 5)
OPTIONS = {"max_evals": 150, "batch_size": 4, "rng": 0}
SPAWN = multiprocessing.get_context("spawn")


def closure(shift=0.3):
    return lambda x: abs(x - shift).max(axis=-1) + 0.1 * (x**2).sum(axis=-1)


def assert_same_run(result, **options):
    expected = ps.minimize(closure(), START, cache=True, **OPTIONS, **options)
    assert result.nfev == 150
    assert_array_equal(result.history.x, expected.history.x)


def test_vectorized_gets_whole_stencils():
    sizes = []

    def fun(points):
        sizes.append(len(points))
        return closure()(points)

    assert_same_run(ps.minimize(fun, START, vectorized=True, **OPTIONS), method="adaptive")
    assert sizes[:3] == [1, 10, 6]


def test_vectorized_with_constraints():
    result = ps.minimize(
        lambda points: (points.sum(axis=1), (points**2).sum(axis=1)),
        [3, 1],
        constraints=[ps.OutputConstraint(ub=2), {"type": "ineq", "fun": lambda x: x[0]}],
        vectorized=True,
        rng=0,
    )
    assert_allclose(result.x, [0, -np.sqrt(2)], atol=1e-5)


def test_vectorized_objective_of_the_wrong_shape():
    with pytest.raises(ValueError, match="rows"):
        ps.minimize(lambda points: points.sum(), START, vectorized=True)


def test_order_of_finishing_does_not_matter():
    def fun(x):
        time.sleep(0.002 * random.random())
        return closure()(x)

    with ThreadPoolExecutor(4) as pool:
        assert_same_run(ps.minimize(fun, START, workers=pool, **OPTIONS))


def test_processes():
    assert_same_run(ps.minimize(closure(), START, workers=2, **OPTIONS))


def test_standard_process_pools_take_closures():
    with ProcessPoolExecutor(2, mp_context=SPAWN) as executor:
        assert_same_run(ps.minimize(closure(), START, workers=executor, **OPTIONS))
    with SPAWN.Pool(2) as pool:
        assert_same_run(ps.minimize(closure(), START, workers=pool.map, **OPTIONS))


def test_dask():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        assert_same_run(ps.minimize(closure(), START, workers=client, **OPTIONS))


def failing(action):
    def fun(x):
        if x[0] > 0.9:
            action()
        return (x[0] - 0.5) ** 2 + x[1] ** 2

    return fun


@pytest.mark.parametrize("workers", [None, map, 2])
def test_exception_is_raised_or_skipped(workers):
    fun, options = failing(lambda: 1 / 0), {"workers": workers, "initial_step": 1, "rng": 0}
    with pytest.raises(ZeroDivisionError) as caught:
        ps.minimize(fun, [0, 1], method="adaptive", **options)
    # Workers finish the batch, and its best point is kept.
    assert caught.value.result.fun == (1.25 if workers is None else 0.25)
    assert_allclose(ps.minimize(fun, [0, 1], on_error="skip", **options).x, [0.5, 0], atol=1e-6)


def test_skipping_every_point_names_the_error():
    result = ps.minimize(lambda x: x.misspelled, [0], on_error="skip")
    assert not result.success
    assert "misspelled" in result.message


def test_worker_that_dies():
    fun = failing(lambda: os._exit(1))
    with pytest.raises(RuntimeError, match="died"):
        ps.minimize(fun, [0, 1], workers=2)
    result = ps.minimize(fun, [0, 1], workers=2, on_error="skip", f_target=1e-8, rng=0)
    assert result.success


def test_broken_executor_ends_the_run_even_when_skipping():
    with ProcessPoolExecutor(1, mp_context=SPAWN) as pool, pytest.raises(BrokenExecutor):
        ps.minimize(failing(lambda: os._exit(1)), [0, 1], workers=pool, on_error="skip")
