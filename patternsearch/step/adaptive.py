"""The step rule of the adaptive method, and its test of convergence."""

import math

import numpy as np

from ..compiled import Vector, helper, inlined, jit
from ..epochs import CONFIRMING, best_infeasibility, is_certified, is_exploring, restart
from ..last_poll import bend, largest_bend, slope
from ..merit import worth_of_tolerances
from ..outputs import infeasibility
from ..state import STEP_TOLERANCE, State, noise_at, scaled_length, step_vanishes
from ..vectors import assign, combine
from .base import StepRule

# In units of the first step: where a confirmation starts, near and far, and the least step to
# which search steps alone bring the poll.
_NEAR, _FAR, _POLL_FLOOR = 1e-3, 1.0, 1e-4


class Adaptive(StepRule):
    """A sufficient-decrease rule that follows the search's moves and confirms convergence.

    The step tracks the length of successful moves, and contracts ever faster while polls fail.
    An iteration succeeds only if it gains more than the noise and a share of the last poll's
    variation that vanishes with the step.

    A poll can fail at every scale on a ridge. So when the step vanishes, the rule opens a new
    epoch, in which the parts start afresh from a shaken point. It reports convergence only when
    an epoch has found nothing better; on a kink or a boundary, when two in a row have.
    """

    quiet_epochs: int
    epoch_x: Vector
    epoch_value: float
    epoch_infeasibility: float
    first_bend: float
    first_poll_step: float
    rough: bool
    lost_polls: int
    poll_iteration: int
    work: Vector

    def start(self, state: State) -> None:
        """Allocate the record of the last epoch."""
        self.epoch_x, self.work = np.zeros((2, len(state.x)))
        self.epoch_value = self.epoch_infeasibility = math.inf
        self.quiet_epochs = self.lost_polls = 0
        self.first_poll_step, self.rough, self.poll_iteration = 0.0, False, -3

    @jit
    def update(self, state: State) -> float:
        """Return the next step size, and set the decrease that it needs."""
        if state.value == math.inf:
            return _look_around(self, state)
        if is_certified(state):
            self.epoch_value = self.epoch_infeasibility = math.inf
            return 0.0
        if state.polled:
            self.poll_iteration = state.iteration
            _note_roughness(self, state)
        step = _after_poll(state) if state.polled else _after_search(self, state)
        if step_vanishes(state, step):
            step = _confirm(self, state, step)
        forcing = 1e-3 * largest_bend(state.poll) * min(step / state.initial_step, 1.0)
        fresh = state.poll.epoch != state.epoch or not state.polled
        state.required_decrease = (
            noise_at(state, state.value) + 1e-15 * abs(state.value) + (0.0 if fresh else forcing)
        )
        return step


@inlined
def _look_around(rule: Adaptive, state: State) -> float:
    """With no finite value yet, poll at ever more different scales, and then give up."""
    rule.lost_polls += 1
    exponent = (rule.lost_polls + 1) // 2 * (1 if rule.lost_polls % 2 else -1)
    return state.initial_step * 1.5**exponent if rule.lost_polls < 60 else 0.0


@inlined
def _after_search(rule: Adaptive, state: State) -> float:
    combine(rule.work, state.x, -1.0, state.previous_x)
    ratio = math.sqrt(scaled_length(state, rule.work) / state.step)
    floor = min(state.step, _POLL_FLOOR * state.initial_step)
    # Moves that the last poll suggested are short because that poll was useful.
    least = 1.0 if state.iteration <= rule.poll_iteration + 2 else 0.7
    return max(state.step * min(max(ratio, least), 2.0), floor)


@inlined
def _after_poll(state: State) -> float:
    poll = state.poll
    if state.success:
        return state.step * 1.2
    if (
        noise_at(state, state.value) > 0
        and largest_bend(poll) > 3.0 * noise_at(state, state.value)
        and not is_exploring(state)
    ):
        return state.step * 0.7
    # The farthest minimum of the parabolas through opposite points, in steps.
    vertex = 0.0
    for i in range(poll.pairs):
        if 0.0 < bend(poll, i) < math.inf:
            vertex = max(vertex, abs(slope(poll, i)) / bend(poll, i))
    return state.step * min(0.5 ** (1 + min(state.failures, 9)), max(10.0 * vertex, 1e-3))


@inlined
def _note_roughness(rule: Adaptive, state: State) -> None:
    """Second differences shrink as the square of the step, and at a kink only as the step."""
    excess = largest_bend(state.poll) - 1e-13 * abs(state.value)
    if rule.first_poll_step == 0.0:
        rule.first_poll_step, rule.first_bend = state.step, excess
    shrinkage = state.step / rule.first_poll_step
    rule.rough = state.poll.failed > 0 or excess > max(rule.first_bend, 0.0) * shrinkage**1.5


@helper
def _confirm(rule: Adaptive, state: State, step: float) -> float:
    """Return the vanished step if convergence is confirmed, or else open a new epoch."""
    rule.quiet_epochs = 0 if _has_progressed(rule, state) else rule.quiet_epochs + 1
    needed = 2 if rule.rough else 1
    if infeasibility(state.layout, state.outputs) > 0.0:
        needed = 4
    assign(rule.epoch_x, state.best_x)
    rule.epoch_value, rule.epoch_infeasibility = state.best_value, best_infeasibility(state)
    rule.first_poll_step = 0.0
    if rule.quiet_epochs >= needed or is_exploring(state):
        rule.epoch_value = rule.epoch_infeasibility = math.inf
        return step
    step = max((_FAR if rule.quiet_epochs else _NEAR) * state.initial_step, 100.0 * state.step_tol)
    while step_vanishes(state, 0.01 * step):
        step *= 10.0
    restart(state, CONFIRMING, step)
    return step


@inlined
def _has_progressed(rule: Adaptive, state: State) -> bool:
    if rule.epoch_infeasibility > 0.0:
        return best_infeasibility(state) < 0.99 * rule.epoch_infeasibility
    # What the tolerance on the constraints is worth is no progress either.
    insignificant = 3.0 * noise_at(state, state.best_value) + 1e-10 * abs(state.best_value)
    insignificant += worth_of_tolerances(state)
    combine(rule.work, state.best_x, -1.0, rule.epoch_x)
    moved = scaled_length(state, rule.work) > 10.0 * max(
        state.step_tol, STEP_TOLERANCE * state.initial_step
    )
    return moved and state.best_value < rule.epoch_value - insignificant
