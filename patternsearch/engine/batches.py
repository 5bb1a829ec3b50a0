"""From a part's proposals to a batch of admissible points."""

import math

from numba import types

from ..compiled import Vector, helper, inlined
from ..compiled.pointers import call
from ..last_poll import count_pairs
from ..problem.embedding import embed, snap
from ..state import State
from ..vectors import assign, dot, norm
from .machine import CYCLE_ORDER, SUCCESS_ORDER, Machine


@helper
def open_poll(machine: Machine) -> None:
    """Record the frame of the poll that is about to be made."""
    state, poll = machine.state, machine.state.poll
    state.polled, machine.vacancies = True, 0
    poll.number, poll.epoch, poll.failed = poll.number + 1, state.epoch, 0
    poll.size, poll.step, poll.center_value = machine.size, state.step, state.value
    assign(poll.center, state.x)
    if machine.order == SUCCESS_ORDER:
        move = machine.points[0]
        for j in range(len(move)):
            move[j] = state.last_move[j] / state.scale[j]
        for i in range(poll.size):
            alignment = dot(move, poll.directions[i]) / norm(poll.directions[i])
            machine.priority[i] = alignment if math.isfinite(alignment) else 0.0


@helper
def close_poll(machine: Machine) -> None:
    """Record the values of the poll."""
    poll = machine.state.poll
    assign(poll.values[: poll.size], machine.values)
    poll.pairs = count_pairs(poll) if machine.dispatched == poll.size else 0


@inlined
def _next_direction(machine: Machine) -> int:
    if machine.order == CYCLE_ORDER:
        return (machine.cycle_start + machine.dispatched) % machine.size
    if machine.order != SUCCESS_ORDER:
        return machine.dispatched
    # An opportunistic poll seldom needs the whole order, so select rather than sort.
    chosen = 0
    for i in range(machine.size):
        if machine.priority[i] > machine.priority[chosen]:
            chosen = i
    machine.priority[chosen] = -math.inf
    return chosen


@inlined
def _place_poll_point(state: State, point: Vector, direction: Vector) -> None:
    center, step, scale = state.poll.center, state.poll.step, state.scale
    for j in range(len(point)):
        point[j] = center[j] + step * scale[j] * direction[j]


@helper
def _round_to_mesh(state: State, point: Vector) -> None:
    for j in range(len(point)):
        point[j] = snap(point[j], state.x[j], state.mesh * state.scale[j])


@helper
def _round_to_grid(machine: Machine, point: Vector) -> None:
    state, embedding = machine.state, machine.embedding
    for j in range(len(point)):
        if state.grid[j] > 0.0:
            inside = min(max(point[j], state.lower[j]), state.upper[j])
            point[j] = snap(inside, embedding.origin[embedding.free[j]], state.grid[j])


@inlined
def _admit(machine: Machine, point: Vector, center: Vector) -> float:
    """Move a point into the domain. Return its distance from `center`, or NaN on failure."""
    state = machine.state
    if machine.has_grid:
        _round_to_grid(machine, point)
    if machine.projector and not call(
        types.boolean, machine.projector, (machine.projection, state, point)
    ):
        return math.nan
    lower, upper = state.lower, state.upper
    distance, trial = 0.0, machine.trials[machine.pending]
    for j in range(len(point)):
        # Written so that NaN stays NaN.
        entry = lower[j] if point[j] < lower[j] else point[j]
        point[j] = trial[j] = entry = upper[j] if entry > upper[j] else entry
        distance += abs(entry - center[j])
    fits = distance < math.inf and (
        len(point) == len(trial) or embed(machine.embedding, point, trial)
    )
    return distance if fits else math.nan


@inlined
def fill_batch(machine: Machine) -> None:
    """Put the next points of the group into the batch, as far as the budget allows."""
    state = machine.state
    polling = machine.part == machine.poll_part
    room = machine.max_evals - state.evaluations
    if polling and not machine.complete:
        machine.vacancies = machine.vacancies or state.batch_size
        room = min(room, machine.vacancies)
    while machine.dispatched < machine.size and machine.pending < room:
        row = _next_direction(machine) if polling else machine.dispatched
        machine.dispatched += 1
        point = machine.points[row]
        if polling:
            _place_poll_point(state, point, state.poll.directions[row])
        elif state.mesh > 0.0 and machine.part >= 0 and machine.on_mesh[machine.part]:
            _round_to_mesh(state, point)
        distance = _admit(machine, point, state.poll.center if polling else state.x)
        if distance > 0.0 or (distance == 0.0 and not polling and state.value == math.inf):
            machine.rows[machine.pending] = row
            machine.pending += 1
        elif polling:
            if not 0.0 < norm(state.poll.directions[row]) < math.inf:
                raise ValueError("The poll set gave a direction that is zero or not finite.")
        elif distance == 0.0:
            machine.values[row] = state.value
            assign(state.trial_outputs[row], state.outputs)
    machine.vacancies = (
        machine.vacancies - machine.pending if machine.dispatched < machine.size else 0
    )
