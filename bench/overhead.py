"""Time per evaluation that a solver adds to the objective: ``python -m bench.overhead``.

Each figure is the least of several interleaved trials. Every solver calls the same cheap function,
and is started again until it has made enough calls. Its set-up is the time of a run of one
evaluation. Its overhead is the rest, less the time of the objective alone.
"""

import argparse
import time
import timeit

import nlopt
import numpy as np
import scipy.optimize
from numba import njit

import patternsearch as ps


@njit(cache=True)
def smooth(x):
    total = 0.0
    for i in range(len(x) - 1):
        total += 100.0 * (x[i + 1] - x[i] ** 2) ** 2 + (1.0 - x[i]) ** 2
    return total


@njit(cache=True)
def nonsmooth(x):
    total = 0.0
    for i in range(len(x) - 1):
        total += 10.0 * abs(x[i + 1] - x[i] ** 2) + abs(1.0 - x[i])
    return total


def as_python(fun):
    return lambda x: fun(x)


def ours(method, wrap=lambda fun: fun, **options):
    def solve(fun, x0, budget):
        return ps.minimize(wrap(fun), x0, method=method, max_evals=budget, rng=0, **options).nfev

    return solve


def ask_tell(fun, x0, budget):
    solver = ps.Solver(x0, method="adaptive", max_evals=budget, rng=0)
    while not solver.done:
        solver.tell([fun(x) for x in solver.ask()])
    return solver.result.nfev


def subplex(fun, x0, budget):
    solver = nlopt.opt(nlopt.LN_SBPLX, len(x0))
    solver.set_min_objective(lambda x, gradient: fun(x))
    solver.set_maxeval(budget)
    solver.set_xtol_rel(1e-10)
    solver.optimize(x0)
    return solver.get_numevals()


def powell(fun, x0, budget):
    options = {"maxfev": budget, "xtol": 1e-10, "ftol": 1e-14}
    return scipy.optimize.minimize(as_python(fun), x0, method="Powell", options=options).nfev


@njit(cache=True)
def _call_compiled(x, count, kinked):
    total = 0.0
    for _ in range(count):
        x[0] += 1e-9
        total += nonsmooth(x) if kinked else smooth(x)
    return total


def compiled_alone(fun, x0, budget):
    _call_compiled(x0.copy(), budget, fun is nonsmooth)
    return budget


def python_alone(fun, x0, budget):
    call = as_python(fun)
    for _ in range(budget):
        call(x0)
    return budget


# Each solver, and the row that times its objective alone. NLopt can reach a compiled function
# only through Python, so that call is not counted against it.
SOLVERS = {
    "compiled alone": (compiled_alone, None),
    "Python alone": (python_alone, None),
    "NLopt Subplex": (subplex, "Python alone"),
    "SciPy Powell": (powell, "Python alone"),
    **{
        f"{method}, {kind}": (ours(method, wrap), alone)
        for method in ("gps", "mads", "adaptive")
        for kind, wrap, alone in (
            ("@njit", lambda fun: fun, "compiled alone"),
            ("Python", as_python, "Python alone"),
        )
    },
    "adaptive, ask/tell": (ask_tell, "Python alone"),
}


def trial(solve, fun, size, calls):
    """Return the seconds of a set-up and of an evaluation, and the runs per evaluation."""
    generator, made, runs = np.random.default_rng(0), 0, 0
    setup = min(timeit.repeat(lambda: solve(fun, np.zeros(size), 1), number=1, repeat=20))
    started = time.perf_counter()
    while made < calls:
        made, runs = made + solve(fun, generator.uniform(-2, 2, size), calls), runs + 1
    return setup, (time.perf_counter() - started) / made, runs / made


def report(fun, size, calls, repeats):
    best = {name: np.full(3, np.inf) for name in SOLVERS}
    for _ in range(repeats):
        for name, (solve, _) in SOLVERS.items():
            best[name] = np.minimum(best[name], trial(solve, fun, size, calls))
    overhead = {
        name: best[name][1] - best[name][0] * best[name][2] - best[alone][1]
        for name, (_, alone) in SOLVERS.items()
        if alone
    }
    print(f"\n{fun.__name__} Rosenbrock, n = {size}\n")
    print(
        "| Solver | Overhead, ns | Of Subplex's | Of Powell's | Set-up, µs | Evaluations a run "
        "| Evaluations/s with set-up, over Subplex's |\n" + "|---" * 7 + "|"
    )
    for name, seconds in overhead.items():
        setup, whole, runs = best[name]
        print(
            f"| {name} | {seconds * 1e9:,.0f} | {seconds / overhead['NLopt Subplex']:.2f} "
            f"| {seconds / overhead['SciPy Powell']:.2f} | {setup * 1e6:,.0f} | {1 / runs:,.0f} "
            f"| {best['NLopt Subplex'][1] / whole:.1f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10])
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for size in options.sizes:
        for fun in (smooth, nonsmooth):
            report(fun, size, options.calls, options.repeats)


if __name__ == "__main__":
    main()
