"""A test problem, and the random numbers that make its instances."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

FEASIBILITY_TOLERANCE = 1e-6
LOSSES: dict[str, Callable[[np.ndarray], float]] = {
    "squares": lambda residuals: residuals @ residuals,
    "absolute": lambda residuals: np.abs(residuals).sum(),
    "max_absolute": lambda residuals: np.abs(residuals).max(),
}


@dataclass(frozen=True)
class Problem:
    """One instance: an objective, a start, and the value that counts as optimal."""

    family: str
    seed: int
    fun: Callable[[np.ndarray], float]
    x0: np.ndarray
    optimum: float
    bounds: Bounds | None = None
    linear: tuple[LinearConstraint, ...] = ()
    nonlinear: NonlinearConstraint | None = None
    integrality: np.ndarray | None = None
    noise: float = 0.0
    unit: float | None = None  # replaces the initial gap where that says little
    residuals: Callable[[np.ndarray], np.ndarray] | None = None
    loss: str | None = None  # the entry of `LOSSES` that makes `fun` of the residuals

    @property
    def n(self) -> int:
        return self.x0.size

    @property
    def name(self) -> str:
        return f"{self.family} n={self.n} seed={self.seed}"

    @cached_property
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper bounds, infinite where there are none."""
        bounds = self.bounds or Bounds()
        return np.full(self.n, bounds.lb), np.full(self.n, bounds.ub)

    @cached_property
    def sizes(self) -> np.ndarray:
        """A unit for each variable: its range if that is finite, else the size of its start."""
        widths = self.box[1] - self.box[0]
        return np.where(widths < np.inf, widths, np.where(self.x0 != 0, np.abs(self.x0), 1.0))

    @cached_property
    def initial_gap(self) -> float:
        """The unit of accuracy: a run has reached tau when f <= f* + tau * initial_gap."""
        if self.unit is not None:
            return self.unit
        # An infeasible start may lie below the optimum, or level with it.
        gap = abs(self.fun(self.x0) - self.optimum)
        size = max(1.0, abs(self.optimum))
        constrained = self.linear or self.nonlinear
        return size if constrained and gap < 1e-6 * size else gap

    def in_domain(self, x: np.ndarray) -> bool:
        """Tell whether x is integral where it must be, and within its bounds up to rounding."""
        lower, upper = self.box
        slack = 1e-12 * (1 + np.abs(x))
        inside = np.all((lower - slack <= x) & (x <= upper + slack))
        return bool(inside and (self.integrality is None or not np.any(x[self.integrality] % 1)))

    def violation(self, x: np.ndarray, outputs: np.ndarray | None) -> float:
        """Return the worst violation at x, where the nonlinear constraints gave `outputs`."""
        rows = [(linear.A @ x, linear) for linear in self.linear]
        if self.nonlinear:
            rows.append((outputs, self.nonlinear))
        excess = [np.max(np.maximum(row.lb - values, values - row.ub)) for values, row in rows]
        return float(np.max(excess, initial=0.0))

    def merit(self, x: np.ndarray) -> float:
        """Return f(x) where x is feasible enough to set a reference value, else infinity."""
        outputs = self.nonlinear.fun(x) if self.nonlinear else None
        feasible = self.in_domain(x) and self.violation(x, outputs) <= FEASIBILITY_TOLERANCE / 100
        value = self.fun(x)
        return value if feasible and value < np.inf else np.inf


def random_stream(*labels: object) -> np.random.Generator:
    """Return a generator that depends on the labels alone."""
    return np.random.default_rng(zlib.crc32(repr(labels).encode()))
