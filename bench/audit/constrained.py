"""Constrained problems, built around a point that meets the Karush-Kuhn-Tucker conditions."""

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint

from .problem import Problem, random_level, random_matrix, random_point


def _pressing(rng: np.random.Generator, solution: np.ndarray, normals: np.ndarray, curved=True):
    """Return a convex objective that presses `solution` against these outward normals."""
    gradient = -rng.uniform(0.5, 2, len(normals)) @ normals
    matrix, level = curved * random_matrix(rng, len(solution), condition=4), random_level(rng)

    def fun(x):
        offset = x - solution
        mixed = matrix @ offset
        return level + gradient @ offset + mixed @ mixed

    return fun


def active_bounds(rng: np.random.Generator) -> Problem:
    solution = random_point(rng)
    sides = rng.choice([-1, 0, 1], len(solution))
    sides[0] = -1
    # Bounds at 0 are the commonest.
    solution[(sides < 0) & (rng.random(len(sides)) < 0.5)] = 0
    lower, upper = np.where(sides < 0, solution, -np.inf), np.where(sides > 0, solution, np.inf)
    return Problem(_pressing(rng, solution, np.diag(sides)), solution, lower, upper)


def _planes(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return a point, and fewer independent normals than it has variables."""
    solution = random_point(rng, 2)
    count = rng.integers(1, min(len(solution), 4))
    return solution, random_matrix(rng, len(solution), condition=2)[:count]


def linear_inequalities(rng: np.random.Generator) -> Problem:
    solution, normals = _planes(rng)
    rows = np.vstack([normals, rng.normal(size=(2, len(solution)))])
    slacks = np.r_[np.zeros(len(normals)), rng.uniform(1, 3, 2)]
    linear = LinearConstraint(rows, ub=rows @ solution + slacks)
    return Problem(_pressing(rng, solution, normals), solution, linear=linear)


def linear_equalities(rng: np.random.Generator) -> Problem:
    solution, normals = _planes(rng)
    linear = LinearConstraint(normals, normals @ solution, normals @ solution)
    return Problem(_pressing(rng, solution, normals), solution, linear=linear)


def _on_balls(rng: np.random.Generator, count: int, lower: float, curved: bool) -> Problem:
    """Return a problem whose solution lies on the surface of each of `count` balls."""
    solution = random_point(rng, 2, 6)
    normals = random_matrix(rng, len(solution), condition=1)[:count]
    radii = rng.uniform(1.5, 3, count)
    centers = solution - radii[:, None] * normals
    nonlinear = NonlinearConstraint(
        lambda x: ((x - centers) ** 2).sum(axis=1) / radii**2, np.full(count, lower), np.ones(count)
    )
    return Problem(_pressing(rng, solution, normals, curved), solution, nonlinear=nonlinear)


def plane_in_ball(rng: np.random.Generator) -> Problem:
    return _on_balls(rng, 1, -np.inf, curved=False)


def quadratic_in_two_balls(rng: np.random.Generator) -> Problem:
    return _on_balls(rng, 2, -np.inf, curved=True)


def plane_on_sphere(rng: np.random.Generator) -> Problem:
    return _on_balls(rng, 1, 1.0, curved=False)


CONSTRAINED = (
    active_bounds,
    linear_inequalities,
    linear_equalities,
    plane_in_ball,
    quadratic_in_two_balls,
    plane_on_sphere,
)
