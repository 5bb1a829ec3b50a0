"""The optimizer's interfaces, on a nonsmooth Rosenbrock function that costs next to nothing."""

import tempfile
from functools import cache, partial
from pathlib import Path

import cma
import numpy as np
from scipy import optimize

import patternsearch as ps
from bench.breadth.table import Case, Table
from bench.overhead import ask_tell, nonsmooth, subplex


def in_python(x):
    return nonsmooth(x)


def by_rows(points):
    chain = 10 * np.abs(points[:, 1:] - points[:, :-1] ** 2) + np.abs(1 - points[:, :-1])
    return chain.sum(axis=1)


def start(size):
    return np.random.default_rng(0).uniform(-0.5, 0.5, size)


def budget(size):
    return 100 * (size + 1)


def box(size):
    return {"bounds": [(-3, 0.8)] * size}


def integers(size):
    return {"bounds": [(-5, 5)] * size, "integrality": np.arange(size) % 2 == 0}


def linear(size):
    return {"constraints": optimize.LinearConstraint(np.tri(2, size, size // 2 - 1), ub=0.2 * size)}


def nonlinear(size):
    return {"constraints": optimize.NonlinearConstraint(lambda x: x @ x, -np.inf, size / 4)}


def free(size):
    return {}


def solver(solve, problem=free, **options):
    """Prepare ``solve(x0, budget, **options)``, which returns its number of evaluations."""
    return lambda size: partial(solve, start(size), budget(size), **problem(size), **options)


def minimize(x0, limit, fun=in_python, **options):
    return ps.minimize(fun, x0, max_evals=limit, rng=0, **options).nfev


def with_checkpoint(x0, limit):
    with tempfile.TemporaryDirectory() as folder:
        minimize(x0, limit, checkpoint=(path := Path(folder, "run.jsonl")))
        return len(ps.read_log(path)[0])


def scipy_minimize(x0, limit, method, **problem):
    options = {"maxiter": 100} if method == "SLSQP" else {"maxfev": limit}
    options |= {"rng": 0} if method is ps.scipy_method else {}
    return optimize.minimize(in_python, x0, method=method, options=options, **problem).nfev


def evolution(x0, limit, fun=in_python, **options):
    generations, population = limit // (10 * len(x0)), 10 * len(x0)
    result = optimize.differential_evolution(
        fun, maxiter=generations, popsize=10, polish=False, rng=0, updating="deferred", **options
    )
    return (result.nit + 1) * population


def annealing(x0, limit, bounds):
    return optimize.dual_annealing(in_python, bounds, maxfun=limit, rng=0, x0=x0).nfev


def cma_ask_tell(x0, limit):
    strategy = cma.CMAEvolutionStrategy(x0, 1, {"maxfevals": limit, "seed": 1, "verbose": -9})
    while not strategy.stop():
        points = strategy.ask()
        strategy.tell(points, [nonsmooth(x) for x in points])
    return strategy.countevals


@cache
def scipy_peer(method, problem=free):
    return f"SciPy {method}", solver(scipy_minimize, problem, method=method)


def evolution_peer(problem, **options):
    return "SciPy differential evolution", solver(evolution, problem, **options)


SUBPLEX = "NLopt Subplex", solver(partial(subplex, nonsmooth))
METHODS = ("adaptive", "gps", "mads")
CASES = [
    *(Case(f"{m}, @njit", solver(minimize, fun=nonsmooth, method=m), *SUBPLEX) for m in METHODS),
    *(Case(f"{m}, Python", solver(minimize, method=m), *scipy_peer("Powell")) for m in METHODS),
    Case(
        "`scipy_method`",
        solver(scipy_minimize, method=ps.scipy_method),
        *scipy_peer("Nelder-Mead"),
    ),
    Case(
        "adaptive, ask/tell", solver(partial(ask_tell, nonsmooth)), "CMA-ES", solver(cma_ask_tell)
    ),
    Case(
        "vectorized",
        solver(minimize, box, fun=by_rows, vectorized=True),
        *evolution_peer(box, fun=lambda columns: by_rows(columns.T), vectorized=True),
    ),
    Case("`workers=map`", solver(minimize, box, workers=map), *evolution_peer(box, workers=map)),
    Case("bounds", solver(minimize, box), *scipy_peer("Powell", box)),
    Case("linear constraints", solver(minimize, linear), *scipy_peer("SLSQP", linear)),
    Case("nonlinear constraint", solver(minimize, nonlinear), *scipy_peer("SLSQP", nonlinear)),
    Case("integers", solver(minimize, integers), *evolution_peer(integers)),
    Case(
        "restarts",
        solver(minimize, box, restarts=True),
        "SciPy dual annealing",
        solver(annealing, box),
    ),
    Case("checkpoint, `read_log`", solver(with_checkpoint), *scipy_peer("Powell")),
]
TABLES = [Table("optimizer", "2 / 10 / 100 variables", (2, 10, 100), CASES, per_evaluation=True)]
