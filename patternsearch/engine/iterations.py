"""What happens between iterations: the history, the penalties and the stopping tests."""

import math

from ..compiled import helper, inlined
from ..epochs import best_infeasibility, is_certified, is_exploring, move_to
from ..merit import merit, raise_penalties, worth_of_tolerances
from ..outputs import infeasibility
from ..state import State, step_vanishes
from ..status import Status
from ..vectors import assign, combine
from .machine import HISTORY_COLUMNS, Machine
from .tolerances import update_step_tolerance

_COLUMN_COUNT = len(HISTORY_COLUMNS)
# With a cache, restarts in a small discrete domain soon find nothing left to evaluate.
_MAX_IDLE_RESTARTS = 100
# Where even a poll below this share of the first step fails, penalties are far too small.
_STUCK_STEP, _STUCK_RAISE = 1e-5, 8.0


@inlined
def open_iteration(machine: Machine) -> None:
    """Remember where the iteration starts."""
    state = machine.state
    assign(state.previous_x, state.x)
    state.previous_value = state.value
    if state.initial_value == math.inf:
        state.initial_value = state.value
        assign(state.initial_x, state.x)
    state.success = state.polled = False
    if machine.epoch != state.epoch:
        machine.epoch = state.epoch
        update_step_tolerance(machine)
    machine.previous_infeasibility = infeasibility(state.layout, state.outputs)
    if machine.history_size == 0:
        _record(machine)


@helper
def close_iteration(machine: Machine, step: float) -> None:
    """Take the new step size, record the iteration, and decide whether to stop."""
    state = machine.state
    if not step >= 0.0:
        raise ValueError("The step rule gave a step that is negative or NaN.")
    state.step = 0.5 * state.step_tol if is_certified(state) else min(step, 1e150)
    state.iteration += 1
    state.failures = 0 if state.success else state.failures + 1
    if state.success:
        combine(state.last_move, state.x, -1.0, state.previous_x)
    if (
        state.polled
        and infeasibility(state.layout, state.outputs) >= machine.previous_infeasibility > 0.0
    ):
        _press_constraints(state)
    if state.iteration % machine.history_stride == 0:
        _record(machine)
    machine.status = _status(machine)


@helper
def _press_constraints(state: State) -> None:
    """Raise the penalties, since a poll has not reduced the violation."""
    stuck = state.poll.step < _STUCK_STEP * state.initial_step and not state.success
    raise_penalties(state, _STUCK_RAISE if stuck else 2.0)
    if not is_exploring(state) and merit(state, state.best_outputs) < state.value:
        move_to(state, state.best_x, state.best_outputs)


@helper
def _record(machine: Machine) -> None:
    """Add a row to the history. When it is full, keep every second row."""
    state, history = machine.state, machine.history
    row = history[machine.history_size]
    row[0], row[1], row[2] = state.iteration, state.evaluations, state.best_value
    row[3], row[4] = state.best_violation, state.step
    assign(row[_COLUMN_COUNT:], state.best_x)
    machine.history_size += 1
    if machine.history_size == len(history):
        machine.history_size = (len(history) + 1) // 2
        machine.history_stride *= 2
        for i in range(machine.history_size):
            assign(history[i], history[2 * i])


@inlined
def _status(machine: Machine) -> Status:
    state = machine.state
    escaped = False
    for j in range(len(state.x)):
        if not 0.0 < state.scale[j] < math.inf:
            raise ValueError("A part has made `state.scale` zero, negative or not finite.")
        escaped |= abs(state.x[j]) > machine.horizon[j]
    if escaped:
        return Status.UNBOUNDED
    state.converged = step_vanishes(state, state.step)
    if state.converged:
        machine.best_converged |= _ends_feasible(state)
        if len(state.x) == 0 or _restarts_exhausted(machine):
            return converged_status(machine)
    return Status.MAX_ITER if state.iteration >= machine.max_iter else Status.RUNNING


@inlined
def _ends_feasible(state: State) -> bool:
    """Return whether the incumbent is feasible, or else the best point is and is as good."""
    as_good = state.best_value <= state.value + 1e-8 * abs(state.value) + worth_of_tolerances(state)
    return infeasibility(state.layout, state.best_outputs if as_good else state.outputs) == 0.0


@inlined
def converged_status(machine: Machine) -> Status:
    """Return the status of a search that has converged for good."""
    if best_infeasibility(machine.state) > 0.0:
        return Status.INFEASIBLE
    return Status.CONVERGED if machine.best_converged else Status.UNRESOLVED


@inlined
def _restarts_exhausted(machine: Machine) -> bool:
    state = machine.state
    idle = state.evaluations == machine.evaluations_at_restart
    machine.idle_restarts = machine.idle_restarts + 1 if idle else 0
    machine.evaluations_at_restart = state.evaluations
    return machine.idle_restarts >= _MAX_IDLE_RESTARTS
