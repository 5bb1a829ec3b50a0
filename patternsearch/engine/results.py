"""From the results of a batch to the archive, the incumbent and the best point."""

import math

from ..archive import kept, latest
from ..compiled import Vector, helper, inlined, jit
from ..epochs import best_infeasibility, move_to
from ..merit import merit
from ..outputs import has_failed, infeasibility, objective, violation
from ..status import Status
from ..vectors import assign
from . import outages
from .machine import Machine


@inlined
def collect(machine: Machine) -> None:
    """Take in the first `told` results. The rest of the batch stays pending."""
    state, told = machine.state, machine.told
    for i in range(told):
        row, outputs = machine.rows[i], machine.results[i]
        assign(state.trial_outputs[row], outputs)
        value = machine.values[row] = _move_if_better(machine, machine.points[row], outputs)
        if value == math.inf and machine.part == machine.poll_part and not machine.rechecking:
            state.poll.failed += 1
        if not machine.repeated[i]:
            state.evaluations += 1
            _keep(machine, machine.points[row], i, value)
            outages.note(machine, value)
    machine.pending -= told
    machine.told = 0
    for i in range(machine.pending):
        machine.rows[i] = machine.rows[told + i]
        assign(machine.trials[i], machine.trials[told + i])


@jit
def offer(machine: Machine, point: Vector, slot: int) -> None:
    """Take in a point that the loop has not asked for, whose results are in a row of the batch."""
    _keep(machine, point, slot, _move_if_better(machine, point, machine.results[slot]))


@inlined
def _move_if_better(machine: Machine, point: Vector, outputs: Vector) -> float:
    """Make a point the incumbent if it has a lower value, and return that value."""
    state = machine.state
    value = merit(state, outputs)
    if value < state.value:
        move_to(state, point, outputs)
    return value


@inlined
def _keep(machine: Machine, point: Vector, slot: int, value: float) -> None:
    """Add an evaluation in a row of the batch to the archive. This is the only place that does."""
    state, archive, outputs = machine.state, machine.state.archive, machine.results[slot]
    row = archive.next_row if archive.next_row < len(archive.points) else 0
    assign(archive.points[row], point)
    assign(archive.outputs[row], outputs)
    if archive.responses.shape[1]:
        assign(archive.responses[row], machine.responses[slot])
    archive.seconds[row], archive.lost[row] = machine.seconds[slot], False
    archive.count, archive.next_row = archive.count + 1, row + 1
    if value == math.inf and has_failed(outputs):
        machine.failed += 1
        return
    if not machine.varied:
        machine.varied = objective(outputs) != state.best_value < math.inf
    if _is_best(machine, outputs):
        _make_best(machine, row, archive.count - 1)


@inlined
def _is_best(machine: Machine, outputs: Vector) -> bool:
    """Rank points by their infeasibility, and then by their objective."""
    state = machine.state
    if state.best_violation == 0.0 and objective(outputs) >= state.best_value:
        return False
    ours, theirs = infeasibility(state.layout, outputs), best_infeasibility(state)
    return ours < theirs or (ours == theirs and objective(outputs) < state.best_value)


@inlined
def _make_best(machine: Machine, row: int, index: int) -> None:
    state, archive = machine.state, machine.state.archive
    outputs = archive.outputs[row]
    assign(state.best_x, archive.points[row])
    assign(state.best_outputs, outputs)
    assign(machine.best_responses, archive.responses[row])
    state.best_value, state.best_violation = objective(outputs), violation(outputs)
    machine.best_index, machine.best_converged = index, False
    _check_target(machine)


@inlined
def _check_target(machine: Machine) -> None:
    value = machine.state.best_value
    if value <= machine.f_target and best_infeasibility(machine.state) == 0.0:
        machine.status = Status.TARGET_REACHED if value > -math.inf else Status.UNBOUNDED


@helper
def rank_again(machine: Machine) -> None:
    """Find the best point under new tolerances of the constraints."""
    archive = machine.state.archive
    for age in range(kept(archive) - 1, -1, -1):
        row = latest(archive, age)
        if not has_failed(archive.outputs[row]) and _is_best(machine, archive.outputs[row]):
            _make_best(machine, row, archive.count - 1 - age)
    _check_target(machine)
