"""Least absolute deviations in hundreds of variables."""

import numpy as np
from scipy.optimize import linprog

from ..problem import Problem, random_stream
from ..store import remember

DIMENSIONS = (100, 300)
ROWS_PER_VARIABLE = 3


def _least_deviation(design: np.ndarray, response: np.ndarray) -> float:
    """Solve the dual linear program, which has the same optimal value."""
    return -linprog(-response, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=(-1, 1)).fun


def _instance(n: int, correlated: bool) -> Problem:
    family = "l1-correlated" if correlated else "l1-independent"
    rng, rows = random_stream(family, n), ROWS_PER_VARIABLE * n
    design = rng.normal(size=(rows, n)) + correlated * rng.normal(size=(rows, 1))
    response = design @ rng.normal(size=n) + rng.laplace(size=rows)
    key = f"{family} {n} {response.sum():.8g}"
    optimum = remember("optima/regression", key, lambda: _least_deviation(design, response))
    return Problem(family, 0, lambda x: np.abs(design @ x - response).sum(), np.zeros(n), optimum)


def problems(held_out: bool) -> list[Problem]:
    """Hold out the designs whose columns are correlated."""
    return [_instance(n, correlated=held_out) for n in DIMENSIONS]
