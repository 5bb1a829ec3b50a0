"""Jumps of the value next to the incumbent, such as a yes-or-no constraint makes."""

from ...compiled import Struct, inlined
from ...last_poll import largest_change
from ...state import State

# A jump shows where a poll this many times shorter than another, and below this share of the first
# step, still finds half its change.
_SHRINKAGE, _SHORT_STEP = 30.0, 1e-4


class Cliff(Struct):
    """Whether there is a jump, and the poll that the next much shorter one is compared with."""

    found: bool
    poll_step: float
    poll_change: float


@inlined
def look_for_cliff(cliff: Cliff, state: State, least_jump: float) -> None:
    """Note whether the values around the incumbent stay apart however short the step is."""
    poll = state.poll
    if poll.step > cliff.poll_step or _SHRINKAGE * poll.step < cliff.poll_step:
        change, short = largest_change(poll), poll.step < _SHORT_STEP * state.initial_step
        stays = poll.step < cliff.poll_step and change > max(0.5 * cliff.poll_change, least_jump)
        cliff.found = short and stays
        cliff.poll_step, cliff.poll_change = poll.step, change
