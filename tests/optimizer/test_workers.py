"""What an objective finds on a worker. Scripts run on their own, since `__main__` is special."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import numpy as np
import psutil
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import patternsearch as ps

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(ps.__file__).parent.parent)}
START_METHODS = sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
CLUSTER = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
PREAMBLE = """
import json, multiprocessing, os, random, sys, time
from concurrent.futures import ProcessPoolExecutor
import numpy as np

def values(fun, workers, calls=60):
    import patternsearch as ps
    result = ps.minimize(fun, np.zeros(8), workers=workers, max_evals=calls, rng=0)
    return np.asarray(result.evaluations["fun"]).tolist()
"""


def command(folder, source, *arguments):
    script = folder / "script.py"
    script.write_text(PREAMBLE + dedent(source))
    return [sys.executable, script, *arguments]


def printed_by(folder, source, *arguments):
    output = subprocess.check_output(command(folder, source, *arguments), env=ENVIRONMENT)
    return json.loads(output)


@pytest.mark.parametrize("start_method", START_METHODS)
def test_every_call_draws_new_numbers(tmp_path, start_method):
    (tmp_path / "model.py").write_text(
        "import numpy as np\nrng = np.random.default_rng(1)\ndef noise(x): return rng.random()"
    )
    source = """
        import model
        rng, legacy, plain = np.random.default_rng(), np.random.RandomState(0), random.Random(0)

        def noise(x):
            return rng.random()

        if __name__ == "__main__":
            context = multiprocessing.get_context(sys.argv[1])
            funs = [noise, model.noise, lambda x: legacy.rand(), lambda x: plain.random()]
            funs.append(lambda x: np.random.rand())
            model.noise(None)
            with context.Pool(2) as pool, ProcessPoolExecutor(2, context) as executor:
                runs = [values(fun, workers) for workers in (pool.map, executor) for fun in funs]
            runs += [values(fun, 2) for fun in funs[:2]]
            print(json.dumps([len(set(run)) for run in runs]))
    """
    assert printed_by(tmp_path, source, start_method) == [60] * 12


@pytest.mark.parametrize("start_method", START_METHODS)
def test_initialized_globals_are_kept_and_others_are_current(tmp_path, start_method):
    source = """
        unset, default, table, changed = None, 0, {}, 0

        def fill():
            table["entry"] = 100

        def initialize():
            global unset, default, undeclared
            unset, default, undeclared = 1, 10, 1000
            fill()

        def total(x):
            return unset + default + table["entry"] + undeclared + changed

        if __name__ == "__main__":
            context = multiprocessing.get_context(sys.argv[1])
            pool = context.Pool(1, initialize)
            executor = ProcessPoolExecutor(1, context, initialize)
            with pool, executor:
                changed = 10000
                funs = total, lambda x: total(x)
                runs = [values(fun, one, 1) for one in (pool.map, executor) for fun in funs]
            print(json.dumps(runs))
    """
    assert printed_by(tmp_path, source, start_method) == [[11111]] * 4


def test_workers_do_not_import_numba(tmp_path):
    source = """
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                runs = [values(lambda x: "numba" in sys.modules, one, 1) for one in (2, pool.map)]
            print(json.dumps(runs))
    """
    assert printed_by(tmp_path, source) == [[0], [0]]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_their_parent(tmp_path, name):
    source = """
        def fun(x):
            print("started", flush=True)
            time.sleep(600)

        values(fun, 2)
    """
    arguments = command(tmp_path, source)
    with subprocess.Popen(arguments, env=ENVIRONMENT, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        parent.send_signal(getattr(signal, name))
    deadline = time.monotonic() + 60
    while (survivors := list(filter(is_alive, children))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for survivor in survivors:
        survivor.kill()
    assert len(children) >= 2
    assert not survivors


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **CLUSTER) as cluster, Client(cluster) as client:
        yield client


def test_dask_draws_new_numbers(client):
    rng = np.random.default_rng(0)
    result = ps.minimize(lambda x: rng.random(), np.zeros(8), workers=client, max_evals=60, rng=0)
    assert len(set(result.evaluations["fun"])) == 60


def test_dask_gets_large_arguments_once(client, monkeypatch):
    from distributed.comm.tcp import TCP

    sent, write = [], TCP.write

    async def counted(*arguments, **options):
        sent.append(await write(*arguments, **options))
        return sent[-1]

    # The scheduler is in this process too, so this also counts what it passes on to each worker.
    monkeypatch.setattr(TCP, "write", counted)
    data = np.random.default_rng(0).random(5_000_000)
    result = ps.minimize(
        lambda x, data: (x[0] - data[-1]) ** 2, [3.0], (data,), workers=client, max_evals=20
    )
    assert result.fun == (result.x[0] - data[-1]) ** 2
    assert data.nbytes / 2 < sum(sent) < 4 * data.nbytes


def test_dask_futures_in_arguments_arrive_as_values(client):
    center, weight = client.scatter(np.array([1.0, 2.0])), client.submit(float, 3)
    result = ps.minimize(
        lambda x, center, more: more["weight"] * ((x - center) ** 2).sum(),
        [0.0, 0.0],
        (center, {"weight": weight}),
        workers=client,
        f_target=1e-8,
        rng=0,
    )
    assert_allclose(result.x, [1, 2], atol=1e-4)


def test_the_map_of_a_dask_client_is_accepted(client):
    result = ps.minimize(lambda x: (x[0] - 2) ** 2, [0.0], workers=client.map, f_target=1e-8, rng=0)
    assert_allclose(result.x, [2], atol=1e-4)


def test_dask_workers_do_not_import_numba(client):
    data = np.zeros(1_000_000)
    for fun in (lambda x: "numba" in sys.modules, lambda x: data[0] + ("numba" in sys.modules)):
        assert ps.minimize(fun, [0.0], workers=client, max_evals=1).fun == 0
