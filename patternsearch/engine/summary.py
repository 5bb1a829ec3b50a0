"""The result of a run, read off the loop's data."""

import math
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from ..archive import kept
from ..compiled import Vector
from ..epochs import best_infeasibility
from ..evaluations import Evaluations, Result
from ..history import History
from ..losses import SQUARES
from ..outputs import constraint_values_in, objective_row, residuals_in
from ..problem.statement import Problem
from ..search import Certificate
from ..status import Status
from .machine import HISTORY_COLUMNS, Machine
from .statistics import add_statistics
from .storage import Storage

_OUT_OF_BUDGET = (Status.MAX_EVALS, Status.MAX_ITER, Status.MAX_TIME)
# Beyond this many residuals, a column for each would make the table unwieldy.
_MAX_RESIDUAL_COLUMNS = 1000


def summarize(storage: Storage, problem: Problem, parts: list[Any], tables: bool) -> OptimizeResult:
    """Return the best point and the state of the run, and on request its history and table."""
    machine, state = storage.machine, storage.machine.state
    status, found = _status(machine, problem), state.best_value < math.inf
    x = problem.embed(state.best_x[None])[0].copy()
    maxcv = max(state.best_violation if found else 0.0, problem.constraints.linear_violation(x))
    result = Result(
        x=x,
        fun=state.best_value if found else math.nan,
        nfev=state.evaluations,
        nfail=machine.failed - storage.known_failures,
        nit=state.iteration,
        success=status.success,
        status=status,
        message=_message(storage, status),
        maxcv=maxcv if found or not problem.constraints.nonlinear else math.nan,
        constr=problem.constraints.values(x, _constraint_values(storage)),
        step=state.step,
    )
    if state.layout.loss:
        result.residuals = residuals_in(state.layout, machine.best_responses).copy()
    if tables:
        result.history = _history(machine, problem, result)
        result.evaluations = _evaluations(storage, problem)
    if tables and state.layout.loss == SQUARES and found:
        measured = [one.jacobian_at(state.best_x) for one in parts if isinstance(one, Certificate)]
        add_statistics(result, state, problem, next(iter(measured), None))
    return result


def _status(machine: Machine, problem: Problem) -> Status:
    status, state = Status(machine.status), machine.state
    if status in (Status.RUNNING, Status.INTERRUPTED, Status.CALLBACK):
        return status
    if state.best_value == math.inf:
        return Status.NO_FINITE_VALUE
    if status in _OUT_OF_BUDGET and machine.failed_rechecks:
        return Status.OUTAGE
    if status in _OUT_OF_BUDGET and machine.restarts and machine.best_converged:
        status = Status.RESTARTS_DONE
    if status.success and best_infeasibility(state) > 0.0:
        return Status.INFEASIBLE
    # An objective of 0 under constraints is the usual way to ask for any feasible point.
    needs_evidence = len(state.x) and not (problem.constraints.given and state.best_value == 0.0)
    if status in (Status.CONVERGED, Status.RESTARTS_DONE) and needs_evidence and not machine.varied:
        return Status.FLAT
    return status


def _message(storage: Storage, status: Status) -> str:
    message = status.message
    if status != Status.INFEASIBLE and 0.0 < best_infeasibility(storage.machine.state) < math.inf:
        message += " No feasible point has been found."
    if status in (Status.NO_FINITE_VALUE, Status.OUTAGE) and storage.errors:
        message += f" The last error was {next(reversed(storage.errors.values()))}."
    return message


def _constraint_values(storage: Storage) -> list[Vector]:
    """Return the values of each nonlinear constraint at the best point, NaN if there are none."""
    if not storage.counts:
        return [np.full(one.lower.shape, np.nan) for one in storage.constraints]
    values = constraint_values_in(storage.machine.state.layout, storage.machine.best_responses)
    return np.split(values.copy(), np.cumsum(storage.counts[:-1]))


def _evaluations(storage: Storage, problem: Problem) -> Evaluations:
    """Return the archive as a table, oldest first."""
    archive, layout = storage.machine.state.archive, storage.machine.state.layout
    count, split = kept(archive), archive.next_row
    first = archive.count - count

    def rows(array: Any) -> Any:
        # A finished run writes no more, so its rows need no copy.
        ended = storage.machine.status != Status.RUNNING and split == count
        return array[:count] if ended else np.concatenate([array[split:count], array[:split]])

    table = Evaluations(_named("x", problem.embed(rows(archive.points)).T))
    table["fun"] = objective_row(rows(archive.outputs).T)
    if 0 < layout.residuals <= _MAX_RESIDUAL_COLUMNS:
        table |= _named("r", rows(residuals_in(layout, archive.responses.T).T).T)
    if storage.counts:
        table |= _named("c", rows(constraint_values_in(layout, archive.responses.T).T).T)
    table["error"], table["seconds"] = np.empty(count, object), rows(archive.seconds)
    for index, error in storage.errors.items():
        if first <= index < archive.count:
            table["error"][index - first] = error
    if storage.known:
        table["known"] = np.arange(first, archive.count) < storage.known
    return table


def _named(prefix: str, columns: Any) -> dict[str, Vector]:
    return {f"{prefix}{i}": column for i, column in enumerate(columns)}


def _history(machine: Machine, problem: Problem, result: OptimizeResult) -> History:
    """Return the recorded rows, and the end of the run as the last."""
    count = machine.history_size
    if count and tuple(machine.history[count - 1, :2]) == (result.nit, result.nfev):
        count -= 1
    rows = np.empty((count + 1, machine.history.shape[1]))
    rows[:-1] = machine.history[:count]
    figures, points = rows[:, : len(HISTORY_COLUMNS)], rows[:, len(HISTORY_COLUMNS) :]
    figures[-1], points[-1] = [result[name] for name in HISTORY_COLUMNS], machine.state.best_x
    nit, nfev, fun, maxcv, step = figures.T
    return History(nit.astype(int), nfev.astype(int), fun, maxcv, step, problem.embed(points))
