"""Constraints as SciPy writes them, sorted into linear and nonlinear ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import LinearConstraint, NonlinearConstraint
from scipy.sparse import issparse

from ..compiled import Flags, Indices, Matrix, Vector


@dataclass
class OutputConstraint:
    """Bounds ``lb <= c <= ub`` on values that the objective computes anyway.

    With this among the constraints, the objective returns ``(value, c)``, so that one run of a
    simulator gives both.

    Parameters
    ----------
    lb, ub : array_like
        One bound for all of `c`, or one for each entry. Equal bounds make an equality.
    """

    lb: ArrayLike = -np.inf
    ub: ArrayLike = np.inf


@dataclass
class Nonlinear:
    """``lower <= function(x, *args) <= upper``; without a function, the objective gives it."""

    function: Callable[..., Any] | None
    args: tuple[Any, ...]
    lower: Vector
    upper: Vector
    keep_feasible: Flags
    from_dict: bool = False
    _sides: dict[int, tuple[Indices, Vector, Vector]] = field(default_factory=dict)

    def excess(self, values: Vector) -> list[float]:
        """Return how far the values pass each finite bound: positive where it is violated."""
        entries, signs, limits = self.sides(len(values))
        return (signs * values[entries] - limits).tolist()

    def is_kept(self, x: Vector) -> bool:
        """Return whether `x` satisfies the components marked `keep_feasible`."""
        if self.function is None or not self.keep_feasible.any():
            return True
        values = self.read(self.function(x.copy(), *self.args))
        # As in SciPy, the flag has no effect on equalities.
        free = ~self.keep_feasible | (self.lower == self.upper)
        return bool((free | ((self.lower <= values) & (values <= self.upper))).all())

    def sides(self, count: int) -> tuple[Indices, Vector, Vector]:
        """Write the finite bounds as ``signs * values[entries] <= limits``, upper ones first."""
        if count not in self._sides:
            limits = np.r_[np.full(count, self.upper), np.full(count, -self.lower)]
            finite = np.flatnonzero(limits < np.inf)
            self._sides[count] = finite % count, np.where(finite < count, 1.0, -1.0), limits[finite]
        return self._sides[count]

    def read(self, returned: Any) -> Vector:
        """Return the values that the constraint gave, as a new vector."""
        if returned is None:
            raise TypeError("A constraint function returned None instead of numbers.")
        array = np.asanyarray(returned)
        if array.dtype == bool and array.size and not self._tells_truth_values_apart():
            raise TypeError(
                "A constraint returned True or False. Return a number instead, such as "
                '`limit - value`: "ineq" holds where it is at least 0, and "eq" where it is 0.'
            )
        values = as_floats(array)
        if self.lower.size not in (1, values.size):
            raise ValueError(
                f"A constraint gave {values.size} values, but has {self.lower.size} bounds."
            )
        return values

    def _tells_truth_values_apart(self) -> bool:
        allows_false, allows_true = ((self.lower <= i) & (i <= self.upper) for i in (0, 1))
        return not self.from_dict and bool((allows_false != allows_true).all())


def as_floats(returned: Any) -> Vector:
    """Return numbers as a new vector, with NaN for masked ones."""
    if isinstance(returned, np.ma.MaskedArray):
        return np.ma.filled(returned.astype(float), np.nan).ravel()
    return np.array(returned, dtype=float).ravel()


@dataclass
class Constraints:
    """``lower <= matrix @ x <= upper``, and the nonlinear constraints."""

    matrix: Matrix
    lower: Vector
    upper: Vector
    keep_feasible: Flags
    nonlinear: list[Nonlinear] = field(default_factory=list)
    given: list[Matrix | Nonlinear] = field(default_factory=list)  # in the user's order

    def values(self, x: Vector, nonlinear: list[Vector]) -> list[Vector]:
        """Return the values of each constraint, given those of the nonlinear ones."""
        remaining = iter(nonlinear)
        return [next(remaining) if isinstance(one, Nonlinear) else one @ x for one in self.given]

    def linear_violation(self, x: Vector) -> float:
        """Return the largest violation of a linear constraint."""
        if not len(self.matrix):
            return 0.0
        values = self.matrix @ x
        return float(max(0.0, (self.lower - values).max(), (values - self.upper).max()))


def read_constraints(given: Any, size: int) -> Constraints:
    """Check one constraint or an iterable of them."""
    constraints = Constraints(np.zeros((0, size)), np.zeros(0), np.zeros(0), np.zeros(0, bool))
    several = isinstance(given, Iterable) and not isinstance(given, dict)
    for one in () if given is None else given if several else [given]:
        if isinstance(one, LinearConstraint):
            _add_linear(constraints, one)
        else:
            constraints.nonlinear.append(_read_nonlinear(one))
            constraints.given.append(constraints.nonlinear[-1])
    if sum(one.function is None for one in constraints.nonlinear) > 1:
        raise ValueError("Give one `OutputConstraint`, with bounds for all of the outputs.")
    return constraints


def _add_linear(constraints: Constraints, given: LinearConstraint) -> None:
    matrix = np.asarray(given.A.toarray() if issparse(given.A) else given.A, dtype=float)
    size = constraints.matrix.shape[1]
    if matrix.shape[1] != size or not np.isfinite(matrix).all():
        raise ValueError(f"A `LinearConstraint` needs a finite matrix with {size} columns.")
    lower, upper = _read_limits(given.lb, given.ub)
    constraints.matrix = np.vstack([constraints.matrix, matrix])
    constraints.lower = np.append(constraints.lower, np.full(len(matrix), lower))
    constraints.upper = np.append(constraints.upper, np.full(len(matrix), upper))
    kept = np.full(len(matrix), given.keep_feasible)
    constraints.keep_feasible = np.append(constraints.keep_feasible, kept)
    constraints.given.append(matrix)


def _read_nonlinear(given: Any) -> Nonlinear:
    never = np.zeros(1, dtype=bool)
    if isinstance(given, OutputConstraint):
        return Nonlinear(None, (), *_read_limits(given.lb, given.ub), never)
    if isinstance(given, NonlinearConstraint) and callable(given.fun):
        keep_feasible = np.array(given.keep_feasible, dtype=bool, ndmin=1)
        return Nonlinear(given.fun, (), *_read_limits(given.lb, given.ub), keep_feasible)
    if isinstance(given, dict):
        kind = str(given.get("type")).lower()
        if kind not in ("eq", "ineq") or not callable(given.get("fun")):
            raise ValueError(
                'A constraint dict needs "type", "eq" or "ineq", and a callable "fun".'
            )
        limits = _read_limits(0.0, 0.0 if kind == "eq" else np.inf)
        return Nonlinear(given["fun"], tuple(given.get("args", ())), *limits, never, True)
    raise TypeError(
        "A constraint must be a `LinearConstraint`, a `NonlinearConstraint` with a function, an "
        f"`OutputConstraint` or a dict, not {given!r}."
    )


def _read_limits(lb: ArrayLike, ub: ArrayLike) -> tuple[Vector, Vector]:
    lower, upper = np.broadcast_arrays(np.ravel(lb).astype(float), np.ravel(ub).astype(float))
    if not ((lower <= upper) & (lower < np.inf) & (upper > -np.inf)).all():
        raise ValueError(f"A constraint's bounds leave no value: lb is {lb!r}, ub is {ub!r}.")
    return lower, upper
