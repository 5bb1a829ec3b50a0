"""Problems that give a vector of residuals, under each loss, and their reference optima."""

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from scipy.optimize import Bounds, least_squares

from ..problem import LOSSES, Problem
from ..store import remember
from .pieces import Piecewise, absolute_max, absolute_sum

Residuals = Callable[[np.ndarray], np.ndarray]
PIECES = {"absolute": absolute_sum, "max_absolute": absolute_max}


def fit(
    family: str,
    seed: int,
    residuals: Residuals,
    x0: np.ndarray,
    loss: str,
    hints: Iterable[np.ndarray] = (),
) -> Problem:
    """Return the problem of minimizing a loss. Its reference solves also start from the `hints`."""
    reduce = LOSSES[loss]
    problem = Problem(
        family, seed, lambda x: reduce(residuals(x)), x0, math.nan, residuals=residuals, loss=loss
    )
    key = f"{problem.name} {problem.fun(x0):.8g}"
    return replace(
        problem, optimum=remember(f"optima/{loss}", key, lambda: _optimum(problem, [x0, *hints]))
    )


def _optimum(problem: Problem, starts: list[np.ndarray]) -> float:
    with warnings.catch_warnings(action="ignore"):
        ends = [_least_squares(problem, x, scale) for x in starts for scale in ("jac", 1.0)]
        if problem.loss != "squares":
            ends = [_descend(problem, x) for x in [*starts, *ends]]
            ends.append(_descend(problem, min(ends, key=problem.merit)))
        return float(min(map(problem.merit, ends)))


def _least_squares(problem: Problem, x: np.ndarray, scale: str | float) -> np.ndarray:
    sizes, limits = problem.sizes, {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15, "max_nfev": 2000}
    result = least_squares(
        lambda z: problem.residuals(sizes * z), x / sizes, "3-point", x_scale=scale, **limits
    )
    return sizes * result.x


def _descend(problem: Problem, x: np.ndarray) -> np.ndarray:
    """Solve the smooth form of a nonsmooth loss, with variables and residuals of size 1."""
    sizes, unit = problem.sizes, np.abs(problem.residuals(x)).max() or 1.0
    pieces = PIECES[problem.loss]
    objective = Piecewise(lambda z: pieces(problem.residuals(sizes * z) / unit), x / sizes)
    free = np.full(problem.n, np.inf)
    return sizes * objective.descend(x / sizes, Bounds(-free, free))
