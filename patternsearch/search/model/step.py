"""A trust-region method on models of all outputs, as a search step."""

import math

import numpy as np

from ...compiled import Matrix, Vector, helper, inlined, jit
from ...epochs import is_confirming, move_to, report_stationary
from ...merit import merit
from ...state import State, step_vanishes
from ...vectors import assign, combine, norm
from ..base import SearchStep
from ..handover import Handover, offer
from . import (
    adaptation,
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
from .warping import warp

RESTING, OPENING, STEPPING, SAMPLING, WAITING, IDLE = range(6)

# Beyond this, a step would take seconds.
_MOST_VARIABLES = 200
# The first radius, in moves of the opening.
_FIRST_RADIUS = 2.0
# With n evaluations within this many radii, there is no need for an opening.
_KNOWN_RADII = 3.0
# In radii: a step that is shorter is tried only on well-poised samples.
_SHORT_STEP = 1e-3
# A predicted decrease below this share of the value is not worth an evaluation. The incumbent is
# stationary when so many fits in a row, each in a smaller region, predict no more.
_RESOLUTION = 1e-12
_QUIET_FITS = 2
# The rest of a batch samples around the end of its step, in a region of this share of its length.
_BATCH_SPREAD = 0.7
# A scale that another part changes by this factor may have been what stopped the last descent.
_RESCALED = 10.0


class Model(SearchStep):
    """A trust-region method on quadratic models of the objective or residuals, and constraints.

    After one move of each variable, every evaluation is the minimizer of models that are fitted
    to the nearest points of the archive, or a point that those models need. Steps keep a margin
    from the nonlinear constraints, as wide as their models are uncertain.

    The step rests once it has converged, or meets kinks or noise, or is slow. It starts again in
    a new epoch, and when `Rescale` finds that a scale was far off. An evaluation costs it about
    0.1 ms at 10 variables, and grows with their cube; beyond 200 it stays idle.
    """

    phase: int
    epoch: int
    doubting: bool  # the last step was poor, which may be the samples' fault
    has_waited: bool
    quiet_fits: int
    center_value: float
    scale: Vector  # at the start of the last descent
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
        self.phase = RESTING if 0 < size <= _MOST_VARIABLES else IDLE
        if self.phase == IDLE:
            return
        self.region, self.geometry, self.progress = Region(size), Geometry(size), Progress()
        self.curvature = np.zeros((size, size))
        self.offset, self.scale = np.zeros((2, size))
        self.widen(state)

    def widen(self, state: State) -> None:
        """Allocate the models, and start afresh."""
        if self.phase == IDLE:
            return
        self.opening = Opening(state)
        self.samples = Samples(len(state.x), surrogate.count_outputs(state))
        self.surrogate = Surrogate(state, self.samples)
        self.problem = Subproblem(state, self.surrogate, self.region)
        self.phase, self.epoch, self.has_waited = RESTING, -1, False

    def capacity(self, state: State) -> int:
        """Leave room for the opening, and for a batch."""
        return max(len(state.x) + 1, state.batch_size)

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the opening's moves, or the models' minimizer, or points that improve them."""
        if self.phase == IDLE:
            return 0
        if state.value < math.inf and _is_due(self, state):
            _wake(self, state)
        if self.phase == OPENING and self.opening.far_off and not self.has_waited:
            # Models on such scales wander off, and may have already. `Rescale` is next in turn.
            move_to(state, self.opening.home, self.opening.home_outputs)
            self.phase, self.has_waited = WAITING, True
            return 0
        if self.phase == OPENING:
            count = opening.write(self.opening, state, out)
            if count:
                return count
            _open_region(self, state)
        while self.phase != RESTING:
            if _refit(self, state) and _plan(self, state):
                return _write_batch(self, state, out)
        return 0

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Adapt the trust region, and keep the turn until the iteration succeeds."""
        if self.phase == OPENING:
            opening.take(self.opening, state, values)
            return not state.success
        region.resize(self.region, _radius_factor(self, state, values[0] - self.center_value))
        adaptation.reshape(self.problem, state, self.curvature, len(values), self.progress.rounds)
        progress.note_round(self.progress, state, state.value < self.center_value)
        constraints.follow_multipliers(self.problem, state)
        return not state.success


@inlined
def _is_due(search: Model, state: State) -> bool:
    """Return whether to start a descent."""
    if search.epoch != state.epoch:
        search.epoch, search.phase = state.epoch, RESTING
        return not is_confirming(state)
    if search.phase == WAITING:
        return True
    if search.phase != RESTING or search.progress.rough or is_confirming(state):
        return False
    rescaled = False
    for j in range(len(state.x)):
        rescaled |= not 1.0 / _RESCALED < state.scale[j] / search.scale[j] < _RESCALED
    return rescaled and search.quiet_fits < _QUIET_FITS


@inlined
def _wake(search: Model, state: State) -> None:
    """Start with the opening, unless the archive already has enough points nearby."""
    assign(search.scale, state.scale)
    progress.begin(search.progress)
    opening.begin(search.opening, state, search.surrogate.scalar)
    _open_region(search, state)
    near, size = search.samples, len(state.x)
    search.doubting = near.count >= size and near.distances[size - 1] <= _KNOWN_RADII
    search.phase, search.quiet_fits = STEPPING if search.doubting else OPENING, 0


@helper
def _open_region(search: Model, state: State) -> None:
    model, trust = search.surrogate, search.region
    region.reset(trust, search.opening.moves)
    region.resize(trust, _FIRST_RADIUS)
    samples.forget(search.samples)
    search.phase, model.first_value = STEPPING, -math.inf
    if samples.gather(search.samples, state, trust) and search.samples.count >= len(state.x):
        surrogate.fit(model, state, trust.axes)
        constraints.set_first_penalties(model, state)
        adaptation.equilibrate(search.problem, state, search.curvature)


@inlined
def _refit(search: Model, state: State) -> bool:
    """Fit the models around the incumbent, or else rest and return False."""
    record, trust, size = search.progress, search.region, len(state.x)
    spent = progress.is_spent(record, size, search.surrogate.scalar)
    # On a kink the shape is an accident, which would only mislead the next part.
    if spent and not progress.is_stuck(record, size):
        offer(search.handover, state, trust.axes)
    if (
        spent
        or progress.is_stuck(record, size)
        or step_vanishes(state, region.longest_axis(trust, state))
        or not grids.pin_coarse(search.problem, state)
        or not samples.gather(search.samples, state, trust)
    ):
        search.phase = RESTING
        return False
    if record.rounds == 0:
        search.surrogate.first_value = merit(state, state.archive.outputs[search.samples.center])
    surrogate.fit(search.surrogate, state, trust.axes)
    if search.samples.count > 2 * size:
        progress.note_fit(
            record, trust.radius, search.surrogate.nonlinearity, search.surrogate.scalar
        )
    return True


@inlined
def _plan(search: Model, state: State) -> bool:
    """Decide on a step or on sampling, and return False if neither is worthwhile."""
    problem, outputs = search.problem, state.archive.outputs[search.samples.center]
    # A larger batch samples anyway, beside its step.
    doubting, search.doubting = search.doubting and state.batch_size == 1, False
    search.phase, search.center_value = SAMPLING, merit(state, outputs)
    if doubting and not geometry.assess(search.geometry, problem):
        return True
    constraints.solve_with_penalties(problem, state)
    grids.round_step(problem, state, search.offset)
    search.center_value, length = merit(state, outputs), norm(problem.offset)
    promising = problem.decrease > _RESOLUTION * abs(search.center_value) and not step_vanishes(
        state, length * region.longest_axis(search.region, state)
    )
    if not (promising and length > _SHORT_STEP) and not geometry.assess(search.geometry, problem):
        return True
    exact = problem.linear.width == 0.0
    search.phase, search.quiet_fits = STEPPING, 0 if promising else search.quiet_fits + exact
    if search.quiet_fits >= _QUIET_FITS:
        report_stationary(state, region.longest_axis(search.region, state))
        search.phase = RESTING
    elif not promising:
        region.resize(search.region, adaptation.factor_without_step())
    return promising


@inlined
def _write_batch(search: Model, state: State, out: Matrix) -> int:
    """Write any step, and for the other workers, samples that the next step will need."""
    problem, offset, stepping = search.problem, search.offset, search.phase == STEPPING
    search.geometry.streak = 0 if stepping else search.geometry.streak + 1
    count = min(state.batch_size, len(search.samples.distances))
    if stepping:
        region.place(search.region, problem.offset, out[0])
    if stepping and count > 1:
        geometry.assess(search.geometry, problem)
    for i in range(int(stepping), count):
        geometry.next_offset(search.geometry, problem, state, offset)
        if stepping:
            combine(offset, problem.offset, _BATCH_SPREAD * norm(problem.offset), offset)
        region.place(search.region, offset, out[i])
    return count


@inlined
def _radius_factor(search: Model, state: State, rise: float) -> float:
    """Judge the first point of the batch, whose value was above the center's by `rise`."""
    model, problem = search.surrogate, search.problem
    if search.phase == SAMPLING:
        return adaptation.factor_after_sample(rise, surrogate.variation(model, state))
    ratio = -warp(rise, model.warp_scale) / problem.decrease
    search.doubting = adaptation.is_poor(ratio)
    well_poised = search.doubting and geometry.assess(search.geometry, problem)
    return adaptation.factor_after_step(problem, ratio, well_poised)
