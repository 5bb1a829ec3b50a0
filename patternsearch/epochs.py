"""The one way to start a search afresh, and what parts may ask about the current start."""

import math

from .compiled import Vector, helper, inlined
from .merit import merit
from .outputs import infeasibility, objective
from .state import State
from .vectors import assign

# An epoch descends from the incumbent; or checks a convergence from a shaken point; or explores
# another place, and ends early unless it beats the best point.
DESCENDING, CONFIRMING, EXPLORING = range(3)
# A relative gain below this is the same minimum found again.
_SAME_MINIMUM = 1e-7


@helper
def restart(state: State, purpose: int, step: float) -> None:
    """Open a new epoch. One that explores goes on from the best of the next points."""
    epoch = state._epoch
    epoch.purpose, epoch.first_step, epoch.certified = purpose, step, False
    epoch.value_to_beat = state.best_value
    epoch.infeasibility_to_beat = best_infeasibility(state)
    state.epoch += 1
    state.step, state.failures, state.converged = step, 0, False
    if purpose == EXPLORING:
        state.value = state.previous_value = math.inf
    elif merit(state, state.best_outputs) < state.value:
        move_to(state, state.best_x, state.best_outputs)


@inlined
def move_to(state: State, point: Vector, outputs: Vector) -> None:
    """Make an evaluated point the incumbent."""
    assign(state.x, point)
    assign(state.outputs, outputs)
    state.value = merit(state, outputs)
    state.success = state.value < state.previous_value - state.required_decrease


@inlined
def end_exploration_if_ahead(state: State) -> None:
    """Turn an exploration that has found a better point into a full descent."""
    epoch, value = state._epoch, objective(state.best_outputs)
    if epoch.purpose == EXPLORING and (
        value < epoch.value_to_beat - _SAME_MINIMUM * abs(value)
        or best_infeasibility(state) < (1.0 - _SAME_MINIMUM) * epoch.infeasibility_to_beat
    ):
        epoch.purpose = DESCENDING


@inlined
def best_infeasibility(state: State) -> float:
    """Return the `infeasibility` of the best point, or inf if there is none."""
    if state.best_value == math.inf:
        return math.inf
    return infeasibility(state.layout, state.best_outputs)


@inlined
def is_exploring(state: State) -> bool:
    """Return whether this epoch is a restart elsewhere that has not beaten the best point."""
    return state._epoch.purpose == EXPLORING


@inlined
def is_confirming(state: State) -> bool:
    """Return whether this epoch checks a convergence."""
    return state._epoch.purpose == CONFIRMING


@inlined
def is_quiet(state: State) -> bool:
    """Return whether this epoch checks a convergence, and has found nothing better so far."""
    return is_confirming(state) and state.best_value == state._epoch.value_to_beat


@inlined
def shake(state: State) -> float:
    """Return how far from the incumbent, in the units of `step`, a descent should start."""
    return state._epoch.first_step if is_confirming(state) else 0.0


@inlined
def report_stationary(state: State, length: float) -> None:
    """Say that a model, good for steps of about `length`, has its minimum at the incumbent."""
    epoch = state._epoch
    epoch.stationary_reports += 1
    epoch.stationary_length = length


def stationary_reports(state: State) -> int:
    """Return how often a model has said so."""
    return state._epoch.stationary_reports


def certify(state: State) -> None:
    """End this epoch as converged, since the incumbent has been shown to be a minimum."""
    state._epoch.certified = state.success = True


@inlined
def is_certified(state: State) -> bool:
    """Return whether this epoch needs no further check of its convergence."""
    return state._epoch.certified
