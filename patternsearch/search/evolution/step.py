"""An evolution strategy, for where differences and polls mislead."""

import math

from ...compiled import Matrix, Vector, inlined, jit
from ...epochs import is_confirming, is_exploring
from ...last_poll import is_at_edge, largest_bend
from ...state import State, noise_at, scaled_length
from ...vectors import assign, combine, fill, norm
from ..base import SearchStep
from .cliffs import Cliff, look_for_cliff
from .distribution import Distribution, adapt, rank_points, retreat, sample, stretch

# Beyond this many variables, a covariance takes too long to learn for anything but an edge.
_MAX_SIZE = 100
# A flat generation counts as so many without progress, and the next is wider, to find the edge.
_FLAT_WEIGHT, _FLAT_GROWTH = 4, 1.5
# Once the scales have shrunk by this factor, the last run has ended too coarsely.
_FINER = 4.0
# Polls finish a descent far more cheaply, so each repeat waits for a few.
_POLLS_BETWEEN = 3
# A poll that fails at this share of the first step is on an edge, and not just too long.
_EDGE_STEP = 0.03
# A repeat confirms the incumbent if it ends within so many of its own widths of it. There may be
# other minima, so only a few may end elsewhere.
_RETURNED, _MAX_STRAYS = 1000.0, 3
# In units of the first step: where a repeat starts, and where it ends if it gains nothing.
_REPEAT_FROM, _REPEAT_TO = 0.3, 1e-5


class Evolution(SearchStep):
    """An evolution strategy with active covariance adaptation (Hansen's CMA-ES, in factored form).

    Its mean is an average, so it is neither pressed against the edge of a region where the
    objective fails nor held by a value that noise has flattered. It is slow, and so waits for
    those two cases: a short poll that meets failures or a jump, or one that noise nearly drowns. It
    runs again only after another part has improved on it. Under noise or with variables on a
    grid, which it can move several at a time, one wide run also tests a convergence.

    Where a kink runs along an edge, the distribution can shrink to nothing on the way down. So a
    run at an edge or in a confirmation is repeated, wide and in the shape that it has learned,
    until it gains nothing.

    Parameters
    ----------
    always : bool, default False
        Run at the first turn, without waiting.
    """

    always: bool
    running: bool
    tested: bool
    gridded: bool
    coarse: bool  # this run ends early, since the other parts finish faster
    thorough: bool  # this run is repeated until it gains nothing
    size: int
    value_to_beat: float  # by another part, before the next run
    scale: float  # the length of `state.scale` in that run
    goal: float  # what a repeat must beat; inf on a first run
    record: float  # the least median of a generation
    stalled: int
    resume_at: int  # the number of the poll after which a repeat begins
    strays: int  # repeats in a row that have gained nothing
    cliff: Cliff
    distribution: Distribution

    def __init__(self, always: bool = False) -> None:
        self.always = always

    def start(self, state: State) -> None:
        """Allocate the distribution and a generation."""
        count, workers = len(state.x), state.batch_size
        self.size = workers * math.ceil((8 + 6 * math.log(count)) / workers)
        self.distribution, self.cliff = Distribution(count, self.size), Cliff()
        self.running, self.tested, self.value_to_beat = False, False, math.inf
        self.scale, self.resume_at = 0.0, 0
        self.gridded = bool(state.grid.any())

    def capacity(self, state: State) -> int:
        """Return the size of a generation."""
        return self.size

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write a generation."""
        if not self.running:
            width = _width_if_due(self, state)
            if width == 0.0:
                return 0
            _open(self, state, width, math.inf)
        if state.poll.number < self.resume_at:
            return 0
        if self.record == math.inf > self.goal:
            self.goal = min(self.goal, state.value - 3.0 * _gain_needed(state, state.value))
        sample(self.distribution, state, out)
        return self.size

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Move the distribution, and keep the turn until the iteration succeeds or it ends."""
        finite = rank_points(self.distribution, values)
        flat = _note_progress(self, state, values, finite)
        growth = adapt(self.distribution, points, finite) if finite > 1 else 0.95
        growth *= _FLAT_GROWTH if flat else 1.0
        if self.record == math.inf:
            growth = 0.7
            retreat(self.distribution, state, points)
        _go_on_or_end(self, state, stretch(self.distribution, state, growth))
        return self.running and not state.success and state.poll.number >= self.resume_at


@inlined
def _go_on_or_end(search: Evolution, state: State, extent: float) -> None:
    gained = state.value < search.goal
    finest = 0.01 * state.initial_step if search.coarse else 10.0 * state.step_tol
    if not gained:
        finest = max(finest, _REPEAT_TO * state.initial_step)
    search.running = extent > finest and search.stalled < 20 + 3 * len(state.x)
    if gained and not search.coarse:
        search.value_to_beat = state.value - _resolution(search, state)
    if search.thorough and not search.running:
        _repeat_if_due(search, state, extent, gained)


@inlined
def _repeat_if_due(search: Evolution, state: State, extent: float, gained: bool) -> None:
    """Run again after a gain, or after a run that ended elsewhere and so has confirmed nothing."""
    offset, width = search.distribution.work, max(extent, _REPEAT_TO * state.initial_step)
    combine(offset, search.distribution.mean, -1.0, state.x)
    returned = scaled_length(state, offset) < _RETURNED * width
    # A confirmation could end before the repeat had its turn.
    search.resume_at = 0 if is_confirming(state) else state.poll.number + _POLLS_BETWEEN
    search.strays = 0 if gained else search.strays + 1
    if gained:
        _begin(search, state, search.value_to_beat - 3.0 * _gain_needed(state, state.value))
        stretch(search.distribution, state, _REPEAT_FROM * state.initial_step / max(extent, 1e-300))
    elif not returned and search.strays < _MAX_STRAYS:
        # The shape that it has learned may be what misled it.
        _open(search, state, _REPEAT_FROM * state.initial_step, search.goal)


@inlined
def _gain_needed(state: State, value: float) -> float:
    return noise_at(state, value) + 1e-10 * abs(value)


@inlined
def _resolution(search: Evolution, state: State) -> float:
    """Return the gain that this run could have missed by ending where it did."""
    return max(search.record - state.value, 0.0) if search.record < math.inf else 0.0


@inlined
def _width_if_due(search: Evolution, state: State) -> float:
    """Return the step with which a run should start now, or 0."""
    poll, noise = state.poll, noise_at(state, state.value)
    # Noise that is this small beside the progress is the rounding of terms that cancel.
    negligible = 1e-12 * abs(state.initial_value - state.value)
    noisy = noise > negligible or state.relative_noise > 1e-12
    look_for_cliff(search.cliff, state, max(30.0 * noise, negligible, 1e-12 * abs(state.value)))
    small = len(state.x) <= _MAX_SIZE
    search.coarse = search.thorough = False
    if is_exploring(state) or state.value == math.inf:
        return 0.0
    if small and (noisy or search.gridded) and is_confirming(state) and not search.tested:
        search.tested, search.coarse, search.thorough = True, not noisy, noisy
        return state.initial_step
    at_edge = search.cliff.found or (
        is_at_edge(poll) and poll.step < _EDGE_STEP * state.initial_step
    )
    beaten = state.value + 3.0 * _gain_needed(state, state.value) < search.value_to_beat
    if not (beaten or _FINER * norm(state.scale) < search.scale):
        return 0.0
    search.thorough = at_edge or is_confirming(state)
    if search.always or at_edge:
        return max(state.step, 0.05 * state.initial_step)
    drowned = small and noisy and poll.number > 3 and largest_bend(poll) < 30.0 * noise
    return state.step if drowned else 0.0


@inlined
def _begin(search: Evolution, state: State, goal: float) -> None:
    search.running, search.goal, search.record, search.stalled = True, goal, math.inf, 0
    assign(search.distribution.mean, state.x)
    fill(search.distribution.path, 0.0)


@inlined
def _open(search: Evolution, state: State, width: float, goal: float) -> None:
    _begin(search, state, goal)
    search.scale = norm(state.scale)
    for j in range(len(state.x)):
        fill(search.distribution.factor[j], 0.0)
        search.distribution.factor[j, j] = width * state.scale[j]


@inlined
def _note_progress(search: Evolution, state: State, values: Vector, finite: int) -> bool:
    """Count the generations without progress, and return whether this one is mostly flat."""
    median = values[search.distribution.ranks[finite // 2]]
    flat = finite > 1 and median == values[search.distribution.ranks[0]]
    search.stalled += _FLAT_WEIGHT if flat or finite <= 1 else 1
    if median + _gain_needed(state, median) < search.record:
        search.record, search.stalled = median, 0
    return flat
