"""A problem in natural form, where lengths, values and constraints are all of order 1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint


@dataclass(frozen=True)
class Problem:
    """A problem whose only local minimum is `solution`.

    `lower` and `upper` belong to the problem, so no disguise widens them. With `local`, it is
    easy only from a start of about the right size. Starts have zeros only where `may_vanish`.
    """

    fun: Callable[[np.ndarray], float]
    solution: np.ndarray
    lower: np.ndarray | float = -np.inf
    upper: np.ndarray | float = np.inf
    linear: LinearConstraint | None = None
    nonlinear: NonlinearConstraint | None = None
    integer: np.ndarray | bool = False
    local: bool = False
    may_vanish: np.ndarray | bool = True

    @property
    def optimum(self) -> float:
        return float(self.fun(self.solution))

    def violation(self, x: np.ndarray) -> float:
        excesses = [self.lower - x, x - self.upper, self.integer * abs(x - x.round())]
        if self.linear:
            values = self.linear.A @ x
            excesses += [self.linear.lb - values, values - self.linear.ub]
        if self.nonlinear:
            values = self.nonlinear.fun(x)
            excesses += [self.nonlinear.lb - values, values - self.nonlinear.ub]
        return float(np.concatenate(excesses).max())


def random_point(rng: np.random.Generator, least: int = 1, most: int = 8) -> np.ndarray:
    """Return a point of between `least` and `most` variables."""
    return rng.uniform(-3, 3, rng.integers(least, most + 1))


def random_matrix(rng: np.random.Generator, size: int, condition: float = 10) -> np.ndarray:
    """Return a square matrix that mixes the variables, with singular values around 1."""
    rotation = np.linalg.qr(rng.normal(size=(size, size)))[0]
    return condition ** rng.uniform(-0.5, 0.5, (size, 1)) * rotation


def random_level(rng: np.random.Generator) -> float:
    """Return a least value: 0, which rounding spares, or not."""
    return rng.choice([0.0, rng.uniform(-10, 10)])
