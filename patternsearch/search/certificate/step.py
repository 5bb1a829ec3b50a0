"""A search step that confirms a smooth minimum in a few evaluations."""

from collections.abc import Generator
from contextlib import suppress
from typing import Any

import numpy as np

from ...compiled import Matrix, Vector
from ...epochs import best_infeasibility, certify, is_exploring, stationary_reports
from ...losses import HUBER, NO_LOSS, SQUARES
from ...merit import penalties
from ...outputs import excesses, infeasibility
from ...state import STEP_TOLERANCE, State
from ..base import Reviving
from ..model.step import RESTING, Model
from . import checks
from .differences import Differences, Observed

# Gauss-Newton steps go on, with so many new Jacobians, while each gains this share of the value,
# or less than this share of the gain before, which shows that they converge fast.
_MAX_JACOBIANS, _WORTHWHILE, _CONVERGING = 20, 0.01, 0.1
# A model that rests with less than this share of the value left to gain is worth a check too.
_SPENT = 1e-10
# In first steps: a linear constraint that is farther away does not touch the differences.
_NEARBY = 1e-3
# A `step_tol` below this share of the default asks for more than a certificate shows.
_DEMANDING = 1e-2
# Violations may be worth this share of the value.
_HARMLESS = 1e-5


class Certificate(Reviving):
    """Test a model's claim of a minimum by central differences, and end the search if it holds.

    The differences must show that every variable has an effect, and that the objective, or its
    residuals, and the constraints are smooth. Then a Newton, Gauss-Newton or linear programming
    step must have nothing to gain. Where any of that fails, the search goes on to its polls and
    their confirmation, which need no smoothness and take many times as long.

    For ``loss="squares"`` the differences also give the Jacobian, so they are taken at any
    convergence. This step is added where there is a `Model` step or that loss.

    Parameters
    ----------
    model : Model, optional
        The run's step whose claims to test.
    """

    on_mesh = False

    def __init__(self, model: Model | None = None) -> None:
        self.model = model
        self.differences: Differences | None = None

    def start(self, state: State) -> None:
        """Forget the last run."""
        self.reports, self.resting, self.differences = 0, False, None
        self.coroutine: Generator[Matrix, Observed, None] | None = None
        self.points: Matrix | None = None

    def jacobian_at(self, x: Vector) -> Matrix | None:
        """Return the Jacobian of the residuals, if it has been measured next to a point."""
        found = self.differences
        if found is None or (np.abs(x - found.center) > found.lengths).any():
            return None
        # A slope that is lost in its misfit may as well be 0.
        return found.jacobian * (found.roughness() < 1.0)

    def propose(self, state: State, out: Matrix) -> int:
        """Write the next points of a check."""
        if self.points is None and self._has_new_claim(state):
            self._begin(self._confirm(state))
        elif self.points is None and state.converged and state.layout.loss == SQUARES:
            self._begin(self._measure_jacobian(state))
        if self.points is None:
            return 0
        out[: len(self.points)] = self.points
        return len(self.points)

    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Go on with the check."""
        self.points = None
        if self.coroutine is not None:
            with suppress(StopIteration):
                self.points = self.coroutine.send((points, values))
        return self.points is not None

    def __getstate__(self) -> dict[str, Any]:
        """Leave out a check under way, which cannot be pickled. The copy begins it again."""
        unfinished = self.points is not None
        return super().__getstate__() | {"coroutine": None, "reports": self.reports - unfinished}

    def _has_new_claim(self, state: State) -> bool:
        """Return whether the model has found a minimum, or has left off near one."""
        resting = self.model is not None and self.model.phase == RESTING
        left_off = resting and not self.resting and self._looks_finished(state)
        claimed = stationary_reports(state) != self.reports
        self.reports, self.resting = stationary_reports(state), resting
        return (claimed or left_off) and state.value < np.inf

    def _looks_finished(self, state: State) -> bool:
        assert self.model is not None
        spent = self.model.problem.decrease < _SPENT * abs(state.value)
        return spent or state.layout.loss in (SQUARES, HUBER)

    def _begin(self, coroutine: Generator[Matrix, Observed, None]) -> None:
        self.coroutine, self.points = coroutine, next(coroutine, None)

    def _measure_jacobian(self, state: State) -> Generator[Matrix, Observed, None]:
        due = state.best_value < np.inf and not is_exploring(state)
        if due and self.jacobian_at(state.best_x) is None:
            self.differences = yield from checks.smooth_differences(state, state.best_x.copy())

    def _confirm(self, state: State) -> Generator[Matrix, Observed, None]:
        if self.model is not None and _may_end_early(state):
            passed = yield from self._check(state, self.model.region.axes.copy())
            if passed and _is_inside(state):
                certify(state)

    def _check(self, state: State, axes: Matrix) -> checks.Check:
        loss, constrained = state.layout.loss, _is_constrained(state)
        if loss == NO_LOSS and not constrained:
            return (yield from checks.smooth_minimum(state, axes))
        if loss in (SQUARES, HUBER) and not constrained:
            return (yield from self._check_fit(state, axes))
        found = self.differences = yield from checks.smooth_differences(state, state.x.copy())
        return (
            found is not None and checks.is_smooth(found) and checks.stationary(state, found, axes)
        )

    def _check_fit(self, state: State, axes: Matrix) -> checks.Check:
        gain = np.inf
        for _ in range(_MAX_JACOBIANS):
            before = state.value
            found = self.differences = yield from checks.smooth_differences(state, state.x.copy())
            if (
                found is not None
                and checks.is_smooth(found)
                and (yield from checks.least_squares(state, found))
            ):
                return True
            previous, gain = gain, before - state.value
            if not (gain > _WORTHWHILE * before or 0.0 < gain < _CONVERGING * previous):
                break
        # Large residuals can curve so much that their Jacobian says little of the minimum.
        return (yield from checks.smooth_minimum(state, axes))


def _is_inside(state: State) -> bool:
    """Return whether neither the incumbent nor the best point owes its value to a violation.

    The tolerances may stem from a first step that was far too long, and only polls revise them.
    """
    excess = np.maximum(excesses(state.outputs), excesses(state.best_outputs)).clip(0.0)
    harmless = penalties(state) @ excess <= _HARMLESS * abs(state.value)
    return harmless and infeasibility(state.layout, state.outputs) == 0.0


def _may_end_early(state: State) -> bool:
    """Return whether a smooth minimum is all that the run looks for."""
    usual = state.step_tol >= _DEMANDING * STEP_TOLERANCE * min(state.initial_step, 1.0)
    return (
        usual and best_infeasibility(state) == 0.0 and not (state.grid.any() or is_exploring(state))
    )


def _is_constrained(state: State) -> bool:
    """Return whether there is a nonlinear constraint, or a linear one nearby."""
    reach = np.abs(state.normals) @ (_NEARBY * state.initial_step * state.scale)
    return bool(
        len(excesses(state.outputs)) or (state.offsets - state.normals @ state.x < reach).any()
    )
