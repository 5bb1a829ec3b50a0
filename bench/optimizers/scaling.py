"""A black box in variables of size 1, as a careful user would hand it to a peer."""

from dataclasses import replace

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from .blackbox import Blackbox


class Scaled:
    """Shows a solver the variables ``x / problem.sizes``, and scores it on `x`."""

    def __init__(self, box: Blackbox) -> None:
        problem = box.problem
        self._box, self._sizes, self.budget = box, problem.sizes, box.budget
        bounds = problem.bounds and Bounds(*(side / self._sizes for side in problem.box))
        self.problem = replace(problem, x0=problem.x0 / self._sizes, bounds=bounds)
        self.constraints = [self._restate(row) for row in box.constraints]

    def fun(self, z: np.ndarray) -> float:
        return self._box.fun(self._sizes * z)

    def residuals(self, z: np.ndarray) -> np.ndarray:
        return self._box.residuals(self._sizes * z)

    def _restate(
        self, row: LinearConstraint | NonlinearConstraint
    ) -> LinearConstraint | NonlinearConstraint:
        if isinstance(row, LinearConstraint):
            return LinearConstraint(row.A * self._sizes, row.lb, row.ub)
        return NonlinearConstraint(lambda z: row.fun(self._sizes * z), row.lb, row.ub)
