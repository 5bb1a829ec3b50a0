"""A search step for where the objective does not change."""

import math

import numpy as np

from ..archive import kept, latest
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
# Below the first step the distance grows faster, since nothing there can be absurd.
_NEAR_GROWTH, _FAR_GROWTH = 30.0, 4.0
# Values this close, relatively, differ by rounding alone.
_ROUNDING = 1e-14
# Rounds of n + 1 random points: in a box, a quarter of the default budget; without one, a few.
_BOX_ROUNDS, _OPEN_ROUNDS = 500, 30


class Plateau(Reviving):
    """Where steps leave the value as it is, look farther before the search narrows or ends.

    Each way along each axis, it goes out until the value changes, and then finds the edge, where
    a lower step may lie. If there is no edge, or a violated constraint has never changed, it
    samples the box. This step is added to every method.
    """

    phase: int
    poll_number: int
    sampled: int
    sought_feasible: bool
    center: Vector
    level: float  # the value of the last plateau that was searched
    flat_at: Vector  # for each way along each axis, the longest step that changed nothing
    changed_at: Vector  # and the shortest that did
    # The least rise of the last poll that rose all around, over the square of its step.
    curvature: float
    curvature_level: float

    def start(self, state: State) -> None:
        """Allocate the brackets."""
        self.center = np.zeros(len(state.x))
        self.flat_at, self.changed_at = np.zeros((2, 2 * len(state.x)))
        self.phase, self.poll_number, self.sought_feasible = RESTING, -1, False
        self.level = self.curvature_level = math.nan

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
        if state.value < self.level and not _is_blind(self, state):
            distance = 0.0
            for j in range(len(state.x)):
                distance = max(distance, abs(state.x[j] - self.center[j]) / state.scale[j])
            self.phase = RESTING
            restart(state, DESCENDING, min(distance, _FARTHEST * state.initial_step))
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
    """Return whether a new poll was flat all around, or the last one of the search anywhere."""
    poll = state.poll
    if poll.number == 0:
        return _has_flat_start(state)
    if poll.number == search.poll_number and not state.converged:
        return False
    search.poll_number, flat, tried, least_rise = poll.number, 0, 0, math.inf
    for value in poll.values[: poll.size]:
        flat, tried = flat + (value == poll.center_value), tried + (value < math.inf)
        least_rise = min(least_rise, value - poll.center_value)
    if least_rise > 0.0:
        search.curvature, search.curvature_level = least_rise / poll.step**2, poll.center_value
    # Around any smooth minimum, the last polls are flat by the rounding of floating point.
    rounding = _ROUNDING * abs(state.value)
    explained = search.curvature * poll.step**2 <= rounding and (
        search.curvature_level - state.value <= math.sqrt(_ROUNDING) * abs(state.value)
    )
    return flat > 0 and (flat == tried or state.converged) and least_rise == 0.0 and not explained


@inlined
def _has_flat_start(state: State) -> bool:
    """Return whether as many points as in a poll have been tried, all with the same value."""
    archive, count = state.archive, 2 * len(state.x) + 1
    flat = state.iteration == 0 and kept(archive) >= count
    for age in range(kept(archive) if flat else 0):
        flat &= merit(state, archive.outputs[latest(archive, age)]) == state.value
    return flat


@inlined
def _next_step(search: Plateau, state: State, way: int) -> float:
    """Return the next step to try one way, in the units of `step`, or 0 if that way is done."""
    j, flat, changed = way // 2, search.flat_at[way], search.changed_at[way]
    cell = state.grid[j] / state.scale[j]
    if changed < math.inf:
        settled = flat == 0.0 or changed < _EDGE_RATIO * flat or changed - flat < 2.0 * cell
        return 0.0 if settled else math.sqrt(flat * changed)
    room = search.center[j] - state.lower[j] if way % 2 else state.upper[j] - search.center[j]
    farthest = min(room / state.scale[j], _FARTHEST * state.initial_step)
    grown = max(_FAR_GROWTH * flat, min(_NEAR_GROWTH * flat, state.initial_step))
    step = max(grown, cell, state.poll.step if state.poll.number else state.step)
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
            if values[row] == search.level:
                search.flat_at[way] = step
            else:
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
