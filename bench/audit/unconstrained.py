"""Smooth, kinked and mixed-integer problems."""

import numpy as np
from scipy.optimize import linprog

from .problem import Problem, random_level, random_matrix, random_point


def _bowl(rng: np.random.Generator, shape, least: int = 1, most: int = 8) -> Problem:
    """Apply a convex `shape`, which is least at 0, to mixed variables."""
    solution, level = random_point(rng, least, most), random_level(rng)
    matrix = random_matrix(rng, len(solution))
    return Problem(lambda x: level + shape(matrix @ (x - solution)), solution)


def sphere(rng: np.random.Generator) -> Problem:
    solution, level = random_point(rng), random_level(rng)
    return Problem(lambda x: level + (x - solution) @ (x - solution), solution)


def quadratic(rng: np.random.Generator) -> Problem:
    return _bowl(rng, lambda z: z @ z, least=2)


def log_cosh(rng: np.random.Generator) -> Problem:
    return _bowl(rng, lambda z: (np.logaddexp(z, -z) - np.log(2)).sum())


def rosenbrock(rng: np.random.Generator) -> Problem:
    level = random_level(rng)
    return Problem(
        lambda x: level + 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2, np.ones(2), local=True
    )


def absolute_sum(rng: np.random.Generator) -> Problem:
    solution, level = random_point(rng), random_level(rng)
    weights = rng.uniform(0.5, 2, len(solution))
    return Problem(lambda x: level + weights @ abs(x - solution), solution)


def valley(rng: np.random.Generator) -> Problem:
    """Return sharp valleys that follow no axis."""
    return _bowl(rng, lambda z: abs(z).sum(), least=2, most=5)


def cone(rng: np.random.Generator) -> Problem:
    return _bowl(rng, lambda z: np.sqrt(z @ z), least=2)


def _regression(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    truth = random_point(rng, 2, 6)
    design = rng.normal(size=(20, len(truth))) @ random_matrix(rng, len(truth), condition=4)
    design[:, 0] = 1
    return design, design @ truth + rng.normal(0, 0.3, len(design))


def _least_slack(design: np.ndarray, data: np.ndarray, slacks: np.ndarray) -> np.ndarray:
    """Minimize the sum of s, subject to ``abs(design @ x - data) <= slacks @ s``."""
    size = design.shape[1]
    cost = np.r_[np.zeros(size), np.ones(slacks.shape[1])]
    rows = np.block([[design, -slacks], [-design, -slacks]])
    return linprog(cost, rows, np.r_[data, -data], bounds=(None, None)).x[:size]


def l1_fit(rng: np.random.Generator) -> Problem:
    design, data = _regression(rng)
    solution = _least_slack(design, data, np.eye(len(data)))
    return Problem(lambda x: abs(design @ x - data).sum(), solution)


def minimax_fit(rng: np.random.Generator) -> Problem:
    design, data = _regression(rng)
    solution = _least_slack(design, data, np.ones((len(data), 1)))
    return Problem(lambda x: abs(design @ x - data).max(), solution)


def _mixed(rng: np.random.Generator, shape) -> Problem:
    """Return a problem whose best real variables move with the integer ones.

    A unit step of an integer toward the solution gains at least 0.4 and costs at most 0.3 in the
    real variables, so there is no other local minimum.
    """
    whole, real = random_point(rng, 1, 4).round(), random_point(rng, 1, 4)
    count = len(whole)
    center, weights = whole + rng.uniform(-0.3, 0.3, count), rng.uniform(1, 3, count)
    coupling = rng.uniform(-0.3, 0.3, (len(real), count)) / len(real)

    def fun(x):
        offset = x[count:] - real - coupling @ (x[:count] - whole)
        return weights @ shape(x[:count] - center) + shape(offset).sum()

    return Problem(fun, np.r_[whole, real], integer=np.arange(count + len(real)) < count)


def mixed_squares(rng: np.random.Generator) -> Problem:
    return _mixed(rng, np.square)


def mixed_absolute(rng: np.random.Generator) -> Problem:
    return _mixed(rng, np.abs)


SMOOTH = (sphere, quadratic, log_cosh, rosenbrock)
KINKED = (absolute_sum, valley, cone, l1_fit, minimax_fit)
MIXED_INTEGER = (mixed_squares, mixed_absolute)
