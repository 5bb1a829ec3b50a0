"""Print the time that the model-based search adds to a cheap Python objective, beside SciPy's."""

import argparse
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy import optimize

import patternsearch as ps

from .blackbox import Finished
from .tables import markdown

TRIALS = 3
EVALUATIONS = 20  # for the time of one, in units of n + 1
ACCURACY = 1e-8  # for the time of a whole run, as a share of the first value


def valley(x: np.ndarray) -> np.ndarray:
    return np.concatenate([10 * (x[1:] - x[:-1] ** 2), 1 - x])


def rosenbrock(x: np.ndarray) -> float:
    residuals = valley(x)
    return residuals @ residuals


def ellipsoid(x: np.ndarray) -> float:
    sums = np.cumsum(x - 1)
    return sums @ sums


def least_time(run: Callable[[], object]) -> float:
    """Return the CPU time of the fastest trial, so that loading compiled code does not count."""
    times = []
    for _ in range(TRIALS):
        started = time.process_time()
        run()
        times.append(time.process_time() - started)
    return min(times)


def per_evaluation(n: int) -> list[str]:
    x0, budget = np.full(n, -0.5), EVALUATIONS * (n + 1)
    runs = [
        lambda: ps.minimize(rosenbrock, x0, method="model", max_evals=budget, rng=0),
        lambda: ps.minimize(valley, x0, method="model", loss="squares", max_evals=3 * n, rng=0),
        lambda: optimize.minimize(rosenbrock, x0, method="COBYQA", options={"maxfev": budget}),
    ]
    return [str(n), *(f"{1000 * least_time(run) / run().nfev:.3f}" for run in runs)]


def nelder_mead(fun: Callable[[np.ndarray], float], x0: np.ndarray, target: float) -> None:
    def stopping(x: np.ndarray) -> float:
        if (value := fun(x)) <= target:
            raise Finished
        return value

    options = {"adaptive": True, "xatol": 0, "fatol": 0, "maxfev": 10**5, "maxiter": 10**5}
    with suppress(Finished):
        optimize.minimize(stopping, x0, method="Nelder-Mead", options=options)
        raise RuntimeError("Nelder-Mead has not reached the target.")


def whole_run(fun: Callable[[np.ndarray], float]) -> list[str]:
    x0 = np.full(10, -0.5)
    result, target = ps.minimize(fun, x0, method="auto", rng=0), ACCURACY * fun(x0)
    runs = [
        lambda: ps.minimize(fun, x0, method="auto", rng=0),
        lambda: nelder_mead(fun, x0, max(result.fun, 1e-12 * target)),
        lambda: ps.minimize(fun, x0, method="auto", f_target=target, rng=0),
        lambda: nelder_mead(fun, x0, target),
    ]
    return [fun.__name__, f"{result.fun:.0e}", *(f"{1000 * least_time(run):.0f}" for run in runs)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.optimizers.own_time", description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[2, 10, 20])
    header = ["n", "model, ms an evaluation", 'With loss="squares"', "COBYQA"]
    print(markdown(header, map(per_evaluation, parser.parse_args().sizes)), end="\n\n")
    header = ["n = 10", "Our final value", "Our whole run, ms", "Nelder-Mead to that value"]
    header += [f"Ours to tau = {ACCURACY:.0e}", "Nelder-Mead"]
    print(markdown(header, map(whole_run, (rosenbrock, ellipsoid))))


if __name__ == "__main__":
    main()
