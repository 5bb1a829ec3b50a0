"""BFGS on finite differences, as a search step."""

import math

import numpy as np

from ...compiled import Matrix, Vector, helper, inlined, jit
from ...epochs import shake
from ...least_distance import LeastDistance
from ...merit import merit
from ...outputs import excesses, infeasibility, objective_row
from ...state import STEP_TOLERANCE, State, noise_at, normal, scaled_length
from ...vectors import assign, combine, combine_rows, dot, fill, norm, rescale
from ..base import SearchStep
from ..handover import Handover, take_over
from . import holds, line_search, metric, stencil, subproblem
from .holds import Holds
from .line_search import LineSearch
from .stencil import Stencil

RESTING, OPENING, DIFFERENCING, SEARCHING = range(4)
# The stencil's length over the step's: short enough that it seldom straddles a kink.
_RELATIVE_STENCIL = 1e-6
# The first update sets the size of the whole metric, and so do all within this share of n updates:
# most directions are still unexplored then, and the first curvature says little about them.
_EARLY_SHARE = 0.05
_MOST_BETS = 2


class QuasiNewton(SearchStep):
    """BFGS with forward differences and a line search, which also works on kinks.

    A descent starts near the incumbent and goes on, over many iterations, until its line search
    fails or its steps vanish. The step then rests, longer each time. Differences are taken along
    the axes of the learned metric, and widen with ``state.noise``. Bounds and constraints make
    it sequential quadratic programming. Variables on a grid are left alone.
    """

    phase: int
    epoch: int
    noise: float
    rests: int
    wake_at: int
    idle: bool
    gridded: bool
    confined: bool
    updates: int
    tiny_steps: int
    creeping_steps: int
    wary: bool  # points just beyond a nonlinear constraint fail
    reach: float  # the length of the latest full step, in the metric
    first_length: float
    rungs: int
    bets: int  # the first rungs come with the start of their stencils

    point: Vector
    outputs: Vector
    factor: Matrix
    jacobian: Matrix
    step: Vector  # in the metric
    direction: Vector  # the same in the user's units
    multipliers: Vector
    change: Vector
    candidate: Vector
    work: Vector
    candidate_outputs: Vector
    stakes: Matrix  # the trials that are bet on, before the engine clips or projects them

    handover: Handover = Handover()
    holds: Holds
    line: LineSearch
    stencil: Stencil
    problem: LeastDistance

    def start(self, state: State) -> None:
        """Allocate the metric and the work arrays."""
        size = len(state.x)
        self.point, self.direction, self.candidate, self.work, self.step, self.change = np.zeros(
            (6, size)
        )
        self.factor, self.idle = np.zeros((size, size)), bool(state.grid.all())
        self.holds, self.line, self.stencil = Holds(size), LineSearch(), Stencil(size)
        self.phase, self.epoch, self.gridded = RESTING, -1, bool(state.grid.any())
        self.wary, self.stakes = False, np.zeros((_MOST_BETS, size))
        self.widen(state)

    def widen(self, state: State) -> None:
        """Allocate what depends on the number of constraints."""
        width, rank = len(state.outputs), len(self.factor)
        self.outputs, self.candidate_outputs = np.zeros((2, width))
        self.jacobian, self.multipliers = (
            np.zeros((width, rank)),
            np.zeros_like(excesses(state.outputs)),
        )
        self.stencil.outputs = np.zeros((rank + 1, width))
        self.problem = subproblem.workspace(state, rank)
        self.confined = len(self.problem.limits) > 0

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the stencil, or the trials of the line search."""
        if (self.phase == RESTING or _is_outdated(self, state)) and not _wake(self, state):
            return 0
        if self.phase == SEARCHING:
            return _propose_trials(self, state, out)
        count = self.stencil.tail - self.stencil.head
        stencil.emit(self.stencil, self.factor, out[:count])
        return count

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Move on, and keep the turn until the iteration succeeds or the descent ends."""
        differences = self.stencil
        if self.phase == SEARCHING:
            usable = _observe_trials(self, state, points, values)
        else:
            usable = stencil.take(differences, values, state.trial_outputs)
        if usable and self.phase != SEARCHING and differences.head == differences.tail:
            usable = _learn(self, state) and _aim(self, state)
        if not usable:
            _rest(self, state)
        return usable and not state.success


@inlined
def _rest(search: QuasiNewton, state: State) -> None:
    """Leave the turn to the polls, for longer where noise favors them."""
    stencils = 30 if noise_at(state, state.value) > 0.0 else 15
    search.wake_at = state.evaluations + stencils * len(search.factor) * 2 ** min(search.rests, 30)
    search.phase, search.rests = RESTING, search.rests + 1


@inlined
def _is_outdated(search: QuasiNewton, state: State) -> bool:
    """Return whether the epoch has changed, or another part has moved a variable on a grid."""
    outdated = search.epoch != state.epoch
    for j in range(len(state.x) if search.gridded else 0):
        outdated |= state.grid[j] > 0.0 and search.point[j] != state.x[j]
    return outdated


@inlined
def _wake(search: QuasiNewton, state: State) -> bool:
    """Open a descent if one is due: in a new epoch, after a rest, or when noise is first seen."""
    fresh, noise = _is_outdated(search, state), noise_at(state, state.value)
    due = fresh or state.evaluations >= search.wake_at or noise > 10.0 * search.noise
    if search.idle or not (due and state.value < math.inf):
        return False
    shaking = shake(state) if search.epoch != state.epoch else 0.0
    if fresh:
        search.epoch, search.rests = state.epoch, 0
    search.phase, search.noise, search.updates, search.first_length = OPENING, noise, 0, 1.0
    # Until a gradient tells better, guess that the objective changes by its own size per step.
    search.reach = math.sqrt(abs(state.value)) if state.value != 0.0 else 1.0
    # Polls that are stuck on a kink leave a step too short to get clear of it.
    floor = 0.0 if fresh or noise > 0.0 else 1e-3 * state.initial_step
    step = max(state.step, floor)
    holds.release(search.holds, state)
    search.tiny_steps = search.creeping_steps = 0
    for j in range(len(state.x)):
        search.point[j] = state.x[j]
        fill(search.factor[j], 0.0)
        if state.grid[j] == 0.0:
            search.factor[j, j] = step * state.scale[j] / search.reach
            # The incumbent may sit right on a kink, where differences mix the slopes.
            jitter = max(shaking, floor, 1e-4 * step)
            moved = state.x[j] + jitter * state.scale[j] * normal(state)
            search.point[j] = min(max(moved, state.lower[j]), state.upper[j])
    if not search.gridded:
        take_over(search.handover, search.factor, step / search.reach)
    _shorten_to_feasible(state, search.point)
    _plan_stencil(search, state, search.point, state.value, True)
    return True


@inlined
def _shorten_to_feasible(state: State, point: Vector) -> None:
    """Pull a point toward the incumbent until it fits the linear constraints."""
    for k in range(len(state.offsets)):
        slack = max(state.offsets[k] - dot(state.normals[k], state.x), 0.0)
        rise = dot(state.normals[k], point) - dot(state.normals[k], state.x)
        for j in range(len(point) if rise > slack else 0):
            point[j] = state.x[j] + slack / rise * (point[j] - state.x[j])


@helper
def _plan_stencil(
    search: QuasiNewton, state: State, center: Vector, value: float, unknown: bool
) -> None:
    # In the metric the curvature is 1, so this length balances truncation against noise.
    noise = max(noise_at(state, value), 1e-16 * abs(value))
    length = max(_RELATIVE_STENCIL * search.reach, 4.0 * math.sqrt(noise))
    stencil.plan(
        search.stencil, state, search.factor, center, length, search.reach, search.holds.skipped
    )
    shifted = search.confined and subproblem.shift_inside(
        search.problem, state, search.factor, search.stencil, search.work
    )
    if shifted or unknown:
        stencil.queue_center(search.stencil)


@inlined
def _learn(search: QuasiNewton, state: State) -> bool:
    """Take the new gradient into the metric. Return whether it is of any use."""
    jacobian = search.jacobian
    fill(search.change, 0.0)
    subproblem.add_lagrangian(search.change, -1.0, search.multipliers, jacobian)
    stencil.differentiate(search.stencil, jacobian)
    if search.phase == OPENING:
        assign(search.point, search.stencil.center)
        assign(search.outputs, search.stencil.outputs[len(search.factor)])
        # Scale the metric so that the first move is one step long.
        slope = norm(objective_row(jacobian))
        if slope > 0.0:
            metric.stretch(search.factor, jacobian, math.sqrt(search.reach / slope))
        return slope < math.inf
    subproblem.add_lagrangian(search.change, 1.0, search.multipliers, jacobian)
    rescale(search.step, search.line.chosen)
    holds.ignore_held(search.holds, search.change)
    if _binds(search) or dot(search.step, search.change) <= 0.0:
        metric.damp(search.step, search.change)
    early = search.updates < _EARLY_SHARE * len(state.x)
    metric.update(search.factor, jacobian, search.step, search.change, search.work, early)
    search.updates += 1
    return True


@inlined
def _binds(search: QuasiNewton) -> bool:
    return norm(search.multipliers) > 0.0


@inlined
def _confine(search: QuasiNewton, state: State) -> bool:
    """Make the step respect the bounds and constraints, and return whether it can."""
    problem, jacobian, step = search.problem, search.jacobian, search.step
    holds.hold(search.holds, state, search.point, search.factor, jacobian)
    model = (problem, state, search.factor, search.point, search.outputs, jacobian, step)
    if not subproblem.constrained_step(*model, 0.0):
        return False
    if search.wary or infeasibility(state.layout, search.outputs) > 0.0:
        margin = subproblem.margin_for(problem, jacobian, step, search.wary)
        # An equality has no inside.
        if margin > 0.0 and not subproblem.constrained_step(*model, margin):
            subproblem.constrained_step(*model, 0.0)
    assign(search.multipliers, problem.multipliers)
    subproblem.adjust_penalties(problem, state, jacobian)
    holds.follow(search.holds, state, step, objective_row(jacobian), search.updates)
    return True


@inlined
def _aim(search: QuasiNewton, state: State) -> bool:
    """Find the step and open its line search. Return False if the descent has ended."""
    jacobian, line = search.jacobian, search.line
    assign(search.step, objective_row(jacobian))
    rescale(search.step, -1.0)
    if search.confined and not _confine(search, state):
        return False
    combine_rows(search.direction, search.step, search.factor)
    value = merit(state, search.outputs)
    slope = subproblem.predicted_change(state, search.outputs, jacobian, search.step)
    length = scaled_length(state, search.direction)
    # A descent that is still behind the incumbent is not worth a finer tolerance than the usual.
    tolerance = max(state.step_tol, STEP_TOLERANCE * state.initial_step * (value > state.value))
    search.tiny_steps = search.tiny_steps + 1 if length <= 0.1 * tolerance else 0
    if not (slope < -1e-15 * abs(value) and search.tiny_steps < 3 and 0.0 < length < math.inf):
        return False
    search.phase, search.reach = SEARCHING, norm(search.step)
    farthest = 100.0 * max(state.step, state.initial_step) / length
    line_search.begin(line, value, slope, min(search.first_length, farthest))
    line.noise = noise_at(state, value)
    line.shortest = max(1e-5 * line.length, -line.noise / slope)
    line.longest = math.inf
    if search.confined:
        longest = subproblem.longest_step(state, search.point, search.direction)
        line.longest = 1.0 if _binds(search) else longest
    return True


@inlined
def _propose_trials(search: QuasiNewton, state: State, out: Matrix) -> int:
    """Write the trials, and after them the early points of each bet. Return their number.

    With several workers, the part of the next stencil that would need a round of its own is sent
    now for each of the first trials, on the bet that one of those is accepted.
    """
    line, workers, early = search.line, state.batch_size, 0
    spare = workers - 2  # Two plain trials remain, to bracket the step if the bets are lost.
    if spare > 0:
        for skipped in search.holds.skipped:
            early = (early + (not skipped)) % workers
    search.bets = min(spare // (early + 1), _MOST_BETS) if early else 0
    search.rungs = min(workers - search.bets * early, len(line_search.LADDER))
    count = search.rungs
    for index in range(search.rungs):
        combine(out[index], search.point, line_search.rung(line, index), search.direction)
        if search.confined:
            _land_on_bounds(state, out[index], search.point)
        if index < search.bets:
            assign(search.stakes[index], out[index])
            _plan_stencil(search, state, out[index], line.value, False)
            stencil.emit(search.stencil, search.factor, out[count : count + early])
            count += early
    return count


@inlined
def _land_on_bounds(state: State, trial: Vector, origin: Vector) -> None:
    """Undo the rounding that leaves a step to a bound just short of it."""
    for j in range(len(trial)):
        for bound in (state.lower[j], state.upper[j]):
            if abs(trial[j] - bound) < 1e-12 * (abs(origin[j]) + state.step * state.scale[j]):
                trial[j] = bound


@inlined
def _creeps(line: LineSearch, state: State) -> bool:
    """Return whether a step was cut short by failures, or is far from catching the incumbent."""
    blocked = line.high < math.inf and line.high_value == math.inf and line.chosen < 0.1
    return blocked or line.value - line.chosen_value <= 1e-3 * (line.chosen_value - state.value)


@inlined
def _observe_trials(search: QuasiNewton, state: State, points: Matrix, values: Vector) -> bool:
    """Judge the trials, and move if one is accepted. Return False if the line search fails."""
    line = search.line
    winner = line_search.judge(line, values[: search.rungs], search.bets)
    if winner >= 0:
        assign(search.candidate, points[winner])
        assign(search.candidate_outputs, state.trial_outputs[winner])
    verdict = line_search.proceed(line)
    search.wary |= values[0] == math.inf and _binds(search)
    if verdict != line_search.ACCEPTED:
        return verdict == line_search.SEARCHING
    short = line.chosen * scaled_length(state, search.direction) < state.step_tol
    search.creeping_steps = search.creeping_steps + 1 if short or _creeps(line, state) else 0
    if search.creeping_steps > 5 + len(state.x):
        return False
    assign(search.point, search.candidate)
    assign(search.outputs, search.candidate_outputs)
    # On a kink the full step is seldom accepted, so the first trial follows recent lengths.
    search.first_length = min(1.0, 1.1 * math.sqrt(search.first_length * line.chosen))
    if not (0 <= winner < search.bets and _collect_bet(search, state, winner, values)):
        _plan_stencil(search, state, search.point, line.chosen_value, False)
    # A shifted stencil overwrites this, since its center is the last point in its queue.
    assign(search.stencil.outputs[len(search.factor)], search.outputs)
    search.phase = DIFFERENCING
    return True


@inlined
def _collect_bet(search: QuasiNewton, state: State, bet: int, values: Vector) -> bool:
    """Lay out the winner's stencil as it was proposed, and take in its early points."""
    early = (len(values) - search.rungs) // search.bets
    first = search.rungs + bet * early
    _plan_stencil(search, state, search.stakes[bet], search.line.value, False)
    return stencil.take(search.stencil, values[first : first + early], state.trial_outputs[first:])
