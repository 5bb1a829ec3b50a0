"""A trust-region method on models of all outputs, as a search step."""

import math

import numpy as np

from ...compiled import Matrix, Vector, helper, inlined, jit
from ...epochs import is_confirming, report_stationary
from ...matrices import add_outer, clear
from ...merit import merit
from ...state import State, step_vanishes
from ...vectors import assign, combine, fill, norm, rescale
from ..base import SearchStep
from ..handover import Handover, offer
from . import (
    constraints,
    geometry,
    grids,
    opening,
    progress,
    region,
    samples,
    surrogate,
)
from .geometry import Geometry
from .opening import Opening
from .progress import Progress
from .region import Region
from .samples import Samples
from .subproblem import Subproblem
from .surrogate import Surrogate

RESTING, OPENING, STEPPING, SAMPLING = range(4)

_SAMPLES_PER_VARIABLE = 7.0
_RESIDUAL_SAMPLES = 6.0
_SPARE = 2.0
_FIRST_RADIUS = 2.0
_FIRST_RESIDUAL_RADIUS = 1.0
_POOR = 0.1
_GOOD = 0.7
_GROWTH = 2.0
_RESIDUAL_GROWTH = 3.0
_SHRINKAGE = 0.5
_KEPT = 0.5
_FAIR = 1.0
_FASTEST_SHRINKAGE = 0.1
_CAUTIOUS_SHRINKAGE = 0.7
_DISASTROUS = 10.0
_SHAPE_RATE = 1.0
_RESIDUAL_SHAPE_RATE = 0.3
_CONSTRAINED_SHAPE_RATE = 0.3
_SHAPE_DELAY = 2.0
_SHORT_STEP = 1e-3
_RESOLUTION = 1e-12
_SAMPLING_RADIUS = 1.0
_QUIET_FITS = 2
_MIX = 2.0
_FOLLOW = 0.0
_KNOWN_RADII = 3.0
_BATCH_RADIUS = 0.5
_RESCALED = 10.0
_HANDSTEP = 1e-3
_HAND = 0.0


class Model(SearchStep):
    """A trust-region method on quadratic models of the objective or residuals, and constraints."""

    phase: int
    epoch: int
    doubting: bool
    center_value: float
    converged: bool
    quiet_fits: int
    scale: Vector
    curvature: Matrix
    offset: Vector

    opening: Opening
    region: Region
    samples: Samples
    surrogate: Surrogate
    problem: Subproblem
    geometry: Geometry
    progress: Progress
    handover: Handover = Handover()

    def start(self, state: State) -> None:
        """Allocate the trust region."""
        size = len(state.x)
        self.region, self.geometry, self.progress = Region(size), Geometry(size), Progress()
        self.curvature = np.zeros((size, size))
        self.offset, self.scale = np.zeros((2, size))
        self.widen(state)

    def widen(self, state: State) -> None:
        """Allocate the models, and start afresh."""
        size = len(state.x)
        per = _RESIDUAL_SAMPLES if state.layout.loss else _SAMPLES_PER_VARIABLE
        capacity = int(min((size + 1) * (size + 2) // 2 + _SPARE * size, per * size + 2))
        self.opening, self.samples = Opening(state), Samples(capacity, size)
        self.surrogate = Surrogate(state, self.samples)
        self.problem = Subproblem(state, self.surrogate, self.region)
        self.phase, self.epoch = RESTING, -1

    def capacity(self, state: State) -> int:
        """Leave room for the opening, and for a batch."""
        return max(len(state.x) + 1, state.batch_size)

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the opening's moves, or the models' minimizer, or points that improve them."""
        if state.value < math.inf and _is_due(self, state):
            _wake(self, state)
        if self.phase == OPENING:
            count = opening.write(self.opening, state, out)
            if count:
                return count
            _open_region(self, state)
        while self.phase != RESTING:
            if _plan(self, state):
                return _write_batch(self, state, out)
        return 0

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Adapt the trust region, and keep the turn until the iteration succeeds."""
        if self.phase == OPENING:
            opening.judge(self.opening, state, values)
            return not state.success
        if self.phase == STEPPING:
            _judge_step(self, state, values[0])
        elif values[0] == math.inf:
            region.resize(self.region, _CAUTIOUS_SHRINKAGE)
        _reshape(self, state, len(values))
        progress.note_round(self.progress, len(state.x), state.value < self.center_value)
        constraints.follow_multipliers(self.problem, state)
        return not state.success


@inlined
def _is_due(search: Model, state: State) -> bool:
    """Return whether to start a descent: in a new epoch, or where things have changed since."""
    if search.epoch != state.epoch:
        search.epoch, search.phase = state.epoch, RESTING
        return not is_confirming(state)
    if search.phase != RESTING or is_confirming(state):
        return False
    rescaled = False
    for j in range(len(state.x)):
        rescaled |= not 1.0 / _RESCALED < state.scale[j] / search.scale[j] < _RESCALED
    return rescaled and not search.converged and not search.progress.rough


@inlined
def _wake(search: Model, state: State) -> None:
    """Start with the opening, unless the archive already has enough points nearby."""
    search.doubting = search.converged = False
    search.quiet_fits = 0
    assign(search.scale, state.scale)
    progress.begin(search.progress)
    opening.begin(search.opening, state, search.surrogate.scalar)
    _open_region(search, state)
    near, size = search.samples, len(state.x)
    search.doubting = near.count >= size and near.distances[size - 1] <= _KNOWN_RADII
    search.phase = STEPPING if search.doubting else OPENING


@helper
def _open_region(search: Model, state: State) -> None:
    region.reset(search.region, search.opening.moves)
    region.resize(
        search.region, _FIRST_RADIUS if search.surrogate.scalar else _FIRST_RESIDUAL_RADIUS
    )
    samples.forget(search.samples)
    search.phase = STEPPING
    if samples.gather(search.samples, state, search.region) and len(search.problem.margins):
        surrogate.fit(search.surrogate, state)
        constraints.set_first_penalties(search.surrogate, state)


@inlined
def _rest(search: Model, state: State) -> bool:
    search.phase = RESTING
    if _HAND:
        offer(search.handover, state, search.region.axes)
        search.handover.step = _HANDSTEP * state.initial_step
    return False


@inlined
def _plan(search: Model, state: State) -> bool:
    """Decide on a step or on sampling. If neither is worthwhile, shrink the region or rest."""
    problem, trust, model = search.problem, search.region, search.surrogate
    if step_vanishes(state, region.longest_axis(trust, state)) or progress.has_stalled(
        search.progress, len(state.x)
    ):
        return _rest(search, state)
    if not (grids.pin_coarse(problem, state) and samples.gather(search.samples, state, trust)):
        return _rest(search, state)
    surrogate.fit(model, state)
    if search.samples.count > 2 * len(state.x):
        progress.note_fit(search.progress, trust.radius, model.misfit)
    search.center_value = merit(state, state.archive.outputs[search.samples.center])
    search.phase, doubting, search.doubting = SAMPLING, search.doubting, False
    if doubting and state.batch_size == 1 and not geometry.assess(search.geometry, problem):
        return True
    constraints.solve_with_penalties(problem, state)
    grids.round_step(problem, state, search.offset)
    search.center_value = merit(state, state.archive.outputs[search.samples.center])
    promising = problem.decrease > _RESOLUTION * abs(search.center_value)
    short = norm(problem.offset) < _SHORT_STEP
    if (short or not promising) and not geometry.assess(search.geometry, problem):
        return True
    tiny = step_vanishes(state, norm(problem.offset) * region.longest_axis(trust, state))
    if tiny or not promising:
        search.quiet_fits += 1
        if search.quiet_fits >= _QUIET_FITS:
            search.converged = True
            report_stationary(state, region.longest_axis(trust, state))
            return _rest(search, state)
        region.resize(trust, _FASTEST_SHRINKAGE)
        return False
    search.phase, search.quiet_fits = STEPPING, 0
    return True


@inlined
def _write_batch(search: Model, state: State, out: Matrix) -> int:
    """Write the step, and for any other workers, samples around it that the next step will need."""
    problem, offset, stepping = search.problem, search.offset, search.phase == STEPPING
    count = min(state.batch_size, len(search.samples.distances))
    if stepping:
        region.place(search.region, problem.offset, out[0])
        if count > 1:
            geometry.assess(search.geometry, problem)
    for i in range(int(stepping), count):
        geometry.next_offset(search.geometry, problem, state, offset)
        rescale(offset, _SAMPLING_RADIUS)
        if stepping:
            combine(offset, problem.offset, _BATCH_RADIUS * norm(problem.offset), offset)
        region.place(search.region, offset, out[i])
    return count


@inlined
def _judge_step(search: Model, state: State, value: float) -> None:
    ratio = (search.center_value - value) / search.problem.decrease
    length, factor = norm(search.problem.offset), 1.0
    search.doubting = not ratio >= _POOR
    if ratio >= _GOOD:
        factor = max(_KEPT, (_GROWTH if search.surrogate.scalar else _RESIDUAL_GROWTH) * length)
    elif ratio >= _POOR:
        factor = max(_KEPT, _FAIR * length)
    elif geometry.assess(search.geometry, search.problem):
        factor = max(_SHRINKAGE * min(1.0, 2.0 * length), _FASTEST_SHRINKAGE)
    elif not ratio > -_DISASTROUS:
        factor = _CAUTIOUS_SHRINKAGE
    region.resize(search.region, factor)
    search.surrogate.length /= factor**_FOLLOW


@inlined
def _reshape(search: Model, state: State, count: int) -> None:
    model, size, multipliers = search.surrogate, len(state.x), search.problem.changes
    clear(search.curvature)
    assign(multipliers, search.problem.multipliers)
    if model.scalar:
        if search.samples.count < _SHAPE_DELAY * size:
            return
        multipliers[0] = 1.0
        rate = _CONSTRAINED_SHAPE_RATE if len(model.values) > 1 else _SHAPE_RATE
    else:
        fill(multipliers, 0.0)
        for k in range(model.terms):
            add_outer(search.curvature, 1.0, model.gradients[k])
            multipliers[k] = _MIX * model.values[k]
        rate = _RESIDUAL_SHAPE_RATE
    surrogate.add_hessians(model, multipliers, search.curvature)
    region.reshape(search.region, state, search.curvature, rate * min(count / size, 1.0))
