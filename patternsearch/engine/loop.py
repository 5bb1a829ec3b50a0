"""The one search loop. It stops whenever it needs something, and resumes when it has it."""

import math

from numba import types

from ..compiled import inlined, jit
from ..compiled.pointers import call
from ..status import Status
from ..vectors import fill
from . import outages, tolerances
from .batches import close_poll, fill_batch, open_poll
from .iterations import close_iteration, converged_status, open_iteration
from .machine import (
    ABSENT,
    BEGIN,
    CALL_PART,
    DISPATCH,
    FINISHED,
    GROW,
    IN_PYTHON,
    OBSERVE,
    OBSERVED,
    PAUSE,
    PROPOSE,
    PROPOSED,
    REPORT,
    STEPPED,
    UPDATE,
    Machine,
    answered,
)
from .results import collect


# Giving up the GIL would cost more than a step of the loop.
@jit(nogil=False)
def advance(machine: Machine, told: int) -> int:
    """Take in `told` results, and run until something is needed from the caller.

    Returns the number of points to evaluate, or one of the other requests in `machine`.
    """
    machine.told = told
    if told:
        collect(machine)
    # The cap gives Ctrl-C its turn even if the parts go on without any evaluation.
    for _ in range(10_000):
        phase = machine.phase
        if machine.status != Status.RUNNING:
            return FINISHED
        if machine.pending:
            return GROW if _is_short_of_room(machine) else machine.pending
        if phase == DISPATCH:
            _dispatch(machine)
        elif phase >= PROPOSE:
            if not _call_part(machine):
                return CALL_PART
        elif phase == STEPPED:
            close_iteration(machine, machine.reply)
            machine.phase = BEGIN
            if machine.report:
                return REPORT
        else:
            _move_on(machine)
    return PAUSE


@inlined
def _is_short_of_room(machine: Machine) -> bool:
    archive = machine.state.archive
    return len(archive.points) < min(archive.count + machine.pending, machine.archive_limit)


@inlined
def _dispatch(machine: Machine) -> None:
    state = machine.state
    if machine.repeat_group:
        _open_group(machine, machine.part == machine.poll_part)
    opportunistic = machine.part == machine.poll_part and not machine.complete
    # A batch is filled up first, so that the points do not depend on the budget.
    cut_short = opportunistic and state.success and machine.vacancies == 0
    ended = cut_short or machine.dispatched == machine.size
    if ended and not outages.is_suspected(machine):
        machine.cycle_start += machine.dispatched if cut_short else 0
        _close_group(machine)
    elif state.evaluations >= machine.max_evals:
        machine.status = Status.MAX_EVALS
    elif ended:
        outages.recheck(machine)
    else:
        fill_batch(machine)


@inlined
def _close_group(machine: Machine) -> None:
    if machine.part == machine.poll_part:
        close_poll(machine)
    if len(machine.limits):
        tolerances.survey_constraints(machine)
    machine.phase = OBSERVE if machine.part >= 0 else BEGIN


@inlined
def _move_on(machine: Machine) -> None:
    """Pass the turn: each search step until one succeeds, else the poll, then the step rule."""
    state = machine.state
    polling = machine.part == machine.poll_part
    if machine.phase == BEGIN:
        open_iteration(machine)
        _pass_turn(machine, 0)
        if len(state.x) == 0:
            machine.reply, machine.phase = 0.0, STEPPED
    elif machine.phase == PROPOSED and (polling or machine.reply != 0):
        _open_group(machine, polling)
        machine.phase = DISPATCH
    elif machine.phase == OBSERVED and machine.reply != 0 and not polling:
        machine.phase = PROPOSE
    elif polling or (state.success and not state.converged):
        tolerances.update_step_tolerance(machine)
        machine.part, machine.phase = machine.poll_part + 1, UPDATE
    else:
        _pass_turn(machine, machine.part + 1)


@inlined
def _pass_turn(machine: Machine, part: int) -> None:
    """Give a part its turn. After convergence, only the search steps that can restart have one."""
    while machine.state.converged and part < machine.poll_part and not machine.reviving[part]:
        part += 1
    machine.part, machine.phase = part, PROPOSE
    if machine.state.converged and part == machine.poll_part:
        machine.status = converged_status(machine)


@inlined
def _open_group(machine: Machine, polling: bool) -> None:
    capacity = len(machine.state.poll.directions) if polling else len(machine.points) - 1
    if not 1 <= machine.reply <= capacity:
        raise ValueError(
            "A poll set or search step must return how many rows it wrote: no more than its "
            "capacity, and for a poll set at least one."
        )
    machine.size, machine.dispatched, machine.repeat_group = int(machine.reply), 0, False
    fill(machine.values[: machine.size], math.inf)
    if polling:
        open_poll(machine)


@inlined
def _call_part(machine: Machine) -> bool:
    """Call the method whose turn it is, unless it is plain Python."""
    state, part, size = machine.state, machine.part, machine.size
    rows = state.poll.directions if part == machine.poll_part else machine.points[:-1]
    address = machine.observers[part] if machine.phase == OBSERVE else machine.proposers[part]
    instance = machine.instances[part]
    if address == IN_PYTHON:
        return False
    if address == ABSENT:
        machine.reply = 0.0
    elif machine.phase == PROPOSE:
        machine.reply = call(types.int64, address, (instance, state, rows))
    elif machine.phase == UPDATE:
        machine.reply = call(types.float64, address, (instance, state))
    elif part == machine.poll_part:
        call(None, address, (instance, state, rows[:size], machine.values[:size]))
    else:
        arguments = (instance, state, rows[:size], machine.values[:size])
        machine.reply = call(types.boolean, address, arguments)
    machine.phase = answered(machine.phase)
    return True
