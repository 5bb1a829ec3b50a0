"""A search step for where the objective does not change."""

import math

import numpy as np

from ..archive import RECENT, kept, latest
from ..compiled import Matrix, Vector, helper, inlined, jit
from ..epochs import DESCENDING, best_infeasibility, is_exploring, restart
from ..merit import merit
from ..outputs import excesses
from ..state import State, normal, uniform
from ..vectors import assign, fill
from .base import Reviving
from .sampling import box_side, stratify

RESTING, WIDENING, SAMPLING = range(3)
# An edge is located to within this ratio of its distance, and sought up to so many first steps.
_EDGE_RATIO, _FARTHEST = 1.25, 1e4
# A wall that rises by more than this share of the value may have a narrow dip at its foot, as a
# rate has just above 0. That edge is located to within the finest ratio.
_SMALL_RISE, _FINEST_RATIO = 1e-3, 1.0 + 1e-12
# Doubling cannot jump over a dip that is as wide as it is far. Below the first step, where a dip
# would have shown in the polls, the distance grows faster.
_NEAR_GROWTH, _FAR_GROWTH = 30.0, 2.0
# Values this close, relatively, differ by rounding alone.
_ROUNDING = 1e-13
# Nearer than this share of a first step, any smooth minimum is flat by that rounding.
_DISTANT = 1e-5
# Rounds of n + 1 random points: in a box, a quarter of the default budget; without one, a few.
_BOX_ROUNDS, _OPEN_ROUNDS = 500, 30


class Plateau(Reviving):
    """Where steps leave the value as it is, look farther before the search narrows or ends.

    Each way along each axis, it goes out until the value changes, and then finds the edge, where
    a lower step may lie. If there is no edge, or a violated constraint has never changed, it
    samples the box. This step is added to every method.
    """

    on_mesh = False

    phase: int
    poll_number: int
    sampled: int
    sought_feasible: bool
    center: Vector
    level: float  # the value of the last plateau that was searched
    flat_at: Vector  # for each way along each axis, the longest step that changed nothing
    changed_at: Vector  # and the shortest that did
    rises: Vector  # there; 0 once it is small or has been seen twice

    def start(self, state: State) -> None:
        """Allocate the brackets."""
        self.center = np.zeros(len(state.x))
        self.flat_at, self.changed_at, self.rises = np.zeros((3, 2 * len(state.x)))
        self.phase, self.poll_number, self.sought_feasible = RESTING, -1, False
        self.level = math.nan

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the next points along the axes, or a sample."""
        if self.phase == RESTING:
            if state.success or state.value == math.inf or is_exploring(state):
                return 0
            _open_if_due(self, state)
        if self.phase == WIDENING:
            count = _write_axes(self, state, out)
            if count:
                return count
            self.phase = SAMPLING if _has_no_edge(self) else RESTING
        return _write_sample(self, state, out) if self.phase == SAMPLING else 0

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Start afresh from any lower value, or else narrow the brackets."""
        if (
            state.value < self.level
            and not _is_same(state.value, self.level)
            and not _is_blind(self, state)
        ):
            self.phase = RESTING
            restart(
                state,
                DESCENDING,
                min(_distance(state, self.center), _FARTHEST * state.initial_step),
            )
        elif self.phase == WIDENING:
            _narrow(self, state, values)
        return self.phase != RESTING


@helper
def _open_if_due(search: Plateau, state: State) -> None:
    if state.converged and not search.sought_feasible and _is_violation_constant(state):
        search.phase, search.sought_feasible, search.level = SAMPLING, True, math.inf
    elif _is_flat(search, state) and not _is_same(state.value, search.level):
        search.phase, search.level = WIDENING, state.value
        fill(search.flat_at, 0.0)
        fill(search.rises, 0.0)
        fill(search.changed_at, math.inf)
    search.sampled = 0
    assign(search.center, state.x)


@inlined
def _is_same(value: float, other: float) -> bool:
    return abs(value - other) <= _ROUNDING * abs(value)


@inlined
def _is_blind(search: Plateau, state: State) -> bool:
    """Return whether the sample is for a feasible point, and has not yet changed the violation."""
    return search.level == math.inf and _is_violation_constant(state)


@helper
def _is_violation_constant(state: State) -> bool:
    """Return whether the best point violates a constraint that has never had another value."""
    archive, excess = state.archive, excesses(state.best_outputs)
    for k in range(len(excess) if best_infeasibility(state) > 0.0 else 0):
        constant = excess[k] > state.layout.tolerances[k]
        for row in range(kept(archive)):
            constant &= not abs(excesses(archive.outputs[row])[k] - excess[k]) > 0.0
        if constant:
            return True
    return False


@inlined
def _is_flat(search: Plateau, state: State) -> bool:
    """Return whether the first points or a new poll were all flat, or at the end any point is."""
    poll = state.poll
    if state.converged:
        return _has_distant_tie(state)
    if poll.number == 0:
        return _has_flat_start(state)
    flat = poll.number != search.poll_number and poll.step > _DISTANT * state.initial_step
    search.poll_number = poll.number
    if not flat or state.failures == 0:
        return False
    for value in poll.values[: poll.size]:
        flat &= value == poll.center_value or value == math.inf
    return flat and poll.failed == 0


@inlined
def _has_flat_start(state: State) -> bool:
    """Return whether as many points as in a poll have been tried, all with the same value."""
    archive = state.archive
    flat = state.iteration == 0 and kept(archive) > 2 * len(state.x)
    for row in range(kept(archive) if flat else 0):
        flat &= merit(state, archive.outputs[row]) == state.value
    return flat


@inlined
def _has_distant_tie(state: State) -> bool:
    """Return whether a recent point at some distance has the incumbent's value."""
    archive = state.archive
    for age in range(min(kept(archive), RECENT)):
        row = latest(archive, age)
        tie = _is_same(state.value, merit(state, archive.outputs[row]))
        if tie and _distance(state, archive.points[row]) > _DISTANT * state.initial_step:
            return True
    return False


@helper
def _distance(state: State, point: Vector) -> float:
    """Return the largest move of a variable from the incumbent, in the units of `step`."""
    distance = 0.0
    for j in range(len(point)):
        distance = max(distance, abs(point[j] - state.x[j]) / state.scale[j])
    return distance


@inlined
def _next_step(search: Plateau, state: State, way: int) -> float:
    """Return the next step to try one way, in the units of `step`, or 0 if that way is done."""
    j, flat, changed = way // 2, search.flat_at[way], search.changed_at[way]
    cell = state.grid[j] / state.scale[j]
    if changed < math.inf:
        ratio = _FINEST_RATIO if search.rises[way] else _EDGE_RATIO
        settled = flat == 0.0 or changed < ratio * flat or changed - flat < 2.0 * cell
        return 0.0 if settled else math.sqrt(flat * changed)
    room = search.center[j] - state.lower[j] if way % 2 else state.upper[j] - search.center[j]
    # The search may have run far out on the plateau.
    way_back = 2.0 * abs(search.center[j] - state.initial_x[j]) / state.scale[j]
    farthest = min(room / state.scale[j], max(_FARTHEST * state.initial_step, way_back))
    grown = max(_FAR_GROWTH * flat, min(_NEAR_GROWTH * flat, state.initial_step))
    step = max(grown, cell, state.step, _DISTANT * state.initial_step)
    return min(step, farthest) if flat < farthest else 0.0


@inlined
def _write_axes(search: Plateau, state: State, out: Matrix) -> int:
    count = 0
    for way in range(len(search.flat_at)):
        step, j = _next_step(search, state, way), way // 2
        if step > 0.0:
            assign(out[count], search.center)
            out[count, j] += (-step if way % 2 else step) * state.scale[j]
            count += 1
    return count


@inlined
def _narrow(search: Plateau, state: State, values: Vector) -> None:
    row = 0
    for way in range(len(search.flat_at)):
        step = _next_step(search, state, way)
        if step > 0.0:
            if _is_same(search.level, values[row]):
                search.flat_at[way] = step
            else:
                rise = values[row] - search.level
                known = rise == search.rises[way] < math.inf or rise < _SMALL_RISE * abs(
                    search.level
                )
                search.rises[way] = 0.0 if known or search.level == 0.0 else rise
                search.changed_at[way] = step
            row += 1


@inlined
def _has_no_edge(search: Plateau) -> bool:
    edges = 0
    for step in search.changed_at:
        edges += step < math.inf
    return edges == 0


@helper
def _write_sample(search: Plateau, state: State, out: Matrix) -> int:
    """Write points in the box, or around the center where the box is open or far too wide."""
    count, boxed = min(max(len(state.x) + 1, state.batch_size), len(out)), True
    radius = state.initial_step * math.sqrt(_FARTHEST) ** uniform(state)
    for j in range(len(state.x)):
        if state.upper[j] - state.lower[j] < _FARTHEST * state.initial_step * state.scale[j]:
            low, high = box_side(state, j)
            stratify(state, out[:count], j, low, high)
            continue
        boxed = False
        for i in range(count):
            out[i, j] = search.center[j] + radius * state.scale[j] * normal(state)
    search.sampled += count
    if search.sampled > (_BOX_ROUNDS if boxed else _OPEN_ROUNDS) * (len(state.x) + 1):
        search.phase = RESTING
    return count if search.phase == SAMPLING else 0
