"""The tolerances on the step and on the constraints, which follow the problem's own sizes."""

import math

from ..compiled import helper, inlined
from ..epochs import best_infeasibility, end_exploration_if_ahead, is_exploring, is_quiet
from ..last_poll import largest_change
from ..merit import penalties, set_penalty
from ..outputs import excesses, objective
from ..state import STEP_TOLERANCE, State
from ..vectors import fill
from .machine import Machine
from .results import rank_again

# A first step can be far too long for the place where the search ends. So the default tolerance
# is lowered until it resolves either the value or every variable, to these shares of themselves.
_VALUE_RESOLUTION, VARIABLE_RESOLUTION = 1e-6, 1e-7
# Without a start, nothing says where a variable's origin is, so all its digits may matter.
FULL_RESOLUTION = 1e-15
# Neither ever happens where both tend to 0. This floor still serves a box 1e14 times too wide.
_FINEST_STEP = 1e-22
# The tolerance keeps just ahead of the polls, or the search steps would follow it down for nothing.
_LARGEST_DROP = 1e-4
# An exploration that has not beaten the best point ends at this share of the first step.
_EXPLORING_TOLERANCE = 1e-2

# The default is this violation, or this share of the size of a constraint that is smaller than 1.
CONSTRAINT_TOLERANCE = 1e-6
# It grows where it would be less than these shares of the size and of the limit.
_ATTAINABLE, _ROUNDING = 1e-9, 1e-15
# Points within these shares of the first step show a constraint's slope rather than its rounding.
_SHORTEST_SURVEY, _LONGEST_SURVEY = 1e-6, 2.5
# A size is revised only by more than this factor, since the whole archive is then ranked again.
_SIZE_SLACK = 4.0
# A violation of so many times the constraint's size, or its first excess, is far outside.
_FAR_OUTSIDE = 3.0
# Once a feasible point is known, a penalty is at most this many times the ratio of the slopes.
# Rounded constraints would otherwise drive it up until it hides the objective.
_STIFFEST, _SOFTENING_STEP = 1e5, 1e-3


@inlined
def update_step_tolerance(machine: Machine) -> None:
    """Set the step below which the search ends now."""
    state = machine.state
    usual = STEP_TOLERANCE * min(state.initial_step, 1.0)
    end_exploration_if_ahead(state)
    if not math.isnan(machine.step_tol):
        state.step_tol = machine.step_tol / _largest_scale(state)
    elif is_quiet(state):
        state.step_tol = usual
    elif state.polled and not state.success and _LARGEST_DROP * state.poll.step < usual:
        state.step_tol = _resolving_step(state, usual)
    else:
        state.step_tol = min(state.step_tol, usual) if state.poll.epoch == state.epoch else usual
    if is_exploring(state):
        state.step_tol = max(state.step_tol, _EXPLORING_TOLERANCE * state.initial_step)


@inlined
def _largest_scale(state: State) -> float:
    """Return what makes a given tolerance hold in the user's units as well as in the scale's."""
    largest = 1.0
    for j in range(len(state.x)):
        largest = max(largest, state.scale[j] if state.grid[j] == 0.0 else 1.0)
    return largest


@helper
def _resolving_step(state: State, usual: float) -> float:
    step = usual
    for j in range(len(state.x)):
        if state.grid[j] == 0.0:
            step = min(step, state.resolution * abs(state.x[j]) / state.scale[j])
    change = largest_change(state.poll) if step < usual else 0.0
    if change == 0.0:
        return usual
    for_value = _VALUE_RESOLUTION * abs(state.value) * state.poll.step / change
    floor = max(_FINEST_STEP * state.initial_step, _LARGEST_DROP * state.poll.step)
    return min(max(step, for_value, floor), usual)


@inlined
def constraint_tolerance(size: float, limit: float) -> float:
    """Return the default tolerance of a constraint."""
    # A constraint that only touches its limit has no slope there, and so no size but the limit's.
    usual = min(max(CONSTRAINT_TOLERANCE * size, _ATTAINABLE * abs(limit)), CONSTRAINT_TOLERANCE)
    return max(usual, _ATTAINABLE * size, _ROUNDING * abs(limit))


@helper
def survey_constraints(machine: Machine) -> None:
    """Measure the constraints' sizes on the group just evaluated, if it is a poll or the first."""
    state, layout = machine.state, machine.state.layout
    first = state.iteration == 0 and machine.size > len(state.x)
    if not (first or state.polled) or is_exploring(state) or state.value == math.inf:
        return
    # Short polls take a jump for a steep slope.
    may_soften = (
        best_infeasibility(state) == 0.0 and state.step >= _SOFTENING_STEP * state.initial_step
    )
    objective_change, revised = _measure_changes(machine), False
    for k in range(len(layout.sizes)):
        size = machine.changes[k]
        if size > 0.0 and not 1.0 / _SIZE_SLACK < size / layout.sizes[k] < _SIZE_SLACK:
            layout.sizes[k], revised = size, True
            if math.isnan(machine.constraint_tol):
                layout.tolerances[k] = constraint_tolerance(size, machine.limits[k])
        if size > 0.0 and (state.iteration == 0 or layout.steep_from[k] == math.inf):
            layout.steep_from[k] = _FAR_OUTSIDE * max(size, abs(excesses(state.outputs)[k]))
        if size > 0.0 and objective_change > 0.0 and state.iteration == 0:
            set_penalty(state, k, objective_change / size)
        elif size > 0.0 and objective_change > 0.0 and may_soften:
            set_penalty(state, k, min(penalties(state)[k], _STIFFEST * objective_change / size))
    if revised:
        rank_again(machine)


@inlined
def _measure_changes(machine: Machine) -> float:
    """Find the constraints' largest changes over a first step, and return the objective's."""
    state, objective_change = machine.state, 0.0
    # A tolerance that had to be lowered shows that the first step is too long for this place.
    unit = state.initial_step
    if math.isnan(machine.step_tol):
        unit = min(unit, state.step_tol / STEP_TOLERANCE * max(unit, 1.0))
    fill(machine.changes, 0.0)
    for row in range(machine.size):
        distance, outputs = 0.0, state.trial_outputs[row]
        for j in range(len(state.x)):
            distance = max(distance, abs(machine.points[row, j] - state.x[j]) / state.scale[j])
        distance /= unit
        if machine.values[row] == math.inf or not _SHORTEST_SURVEY <= distance <= _LONGEST_SURVEY:
            continue
        change = abs(objective(outputs) - objective(state.outputs))
        objective_change = max(objective_change, change / distance)
        for k in range(len(machine.changes)):
            change = abs(excesses(outputs)[k] - excesses(state.outputs)[k])
            machine.changes[k] = max(machine.changes[k], change / distance)
    return objective_change
