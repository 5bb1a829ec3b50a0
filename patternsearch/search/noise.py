"""A search step that measures the noise in the objective and the constraints."""

import math

import numpy as np

from ..compiled import Matrix, Vector, helper, inlined, jit
from ..epochs import is_confirming
from ..merit import penalties
from ..outputs import excesses, objective
from ..state import State, noise_at, normal, scaled_length
from ..vectors import combine
from .base import SearchStep

# The places on the line, in spacings. At even ones, rounded values can lie exactly on a parabola.
_PLACES = (1.0, 2.2361, 3.1416, 3.8730, 5.1962, 6.0828, 6.9282)
_POINTS = len(_PLACES)
# In first steps, and the factors by which the line is lengthened and shortened.
_FIRST_SPACING, _LAST_SPACING = 1e-7, 1e-1
_LONGER, _SHORTER = 20.0, 1e-4
# Below this share of the value, noise is the rounding that every objective has.
_ROUNDING = 1e-14
# The probe is repeated when the value has changed by this factor.
_NEW_LEVEL = 30.0
# From this many first steps away from the origin, the rounding of the points counts as noise.
_FAR_ORIGIN = 1e4
# Rounding to so many digits varies tenfold relative to the value, and its estimate a little more.
_STILL_RELATIVE = 15.0
# So many lines on which a point has failed are tried again at the next turn.
_RETRIES = 8


class NoiseProbe(SearchStep):
    """Estimate ``state.noise`` from a few values on a short line.

    Third differences remove a smooth trend and leave the noise (More and Wild, 2011). If values
    repeat, as rounded ones do, the line is lengthened until they differ. Kinks that cross the
    line look like noise, but fade on a much shorter one, so that is tried too. The probe runs at
    its first turn, and again whenever the objective has changed thirtyfold in size, which tells
    whether the noise is relative or absolute. Nearby constraints count with their penalties.
    """

    origin: Vector
    direction: Vector
    series: Vector
    spacing: float
    level: float
    suspected: float  # the noise on the first line, while a shorter one is tried
    # What the last line showed.
    noise: float
    rise: float
    spread: float  # the largest difference of neighbors
    quantum: float  # the least one that is not 0, also on the shorter lines
    repeats: int
    retries: int
    epoch: int

    def start(self, state: State) -> None:
        """Allocate the line."""
        self.origin, self.direction = np.zeros((2, len(state.x)))
        self.series, self.retries, self.epoch = np.zeros(_POINTS), 0, 0
        self.spacing, self.level, self.suspected = 0.0, math.nan, 0.0

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the points of the line."""
        if self.spacing == 0.0:
            size = abs(state.value)
            if size == math.inf or not _is_due(self, state, size):
                return 0
            self.level, self.epoch, self.quantum = size, state.epoch, math.inf
            self.spacing = _FIRST_SPACING * state.initial_step
            for j in range(len(state.x)):
                inward = 1.0 if state.upper[j] - state.x[j] > state.x[j] - state.lower[j] else -1.0
                self.origin[j] = state.x[j]
                self.direction[j] = (
                    inward * abs(normal(state)) * state.scale[j] * (not state.grid[j])
                )
        for k in range(_POINTS):
            # The incumbent stays out: a kink passes through it, or luck has lowered its value.
            combine(out[k], self.origin, _PLACES[k] * self.spacing, self.direction)
        return _POINTS

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Lengthen the line, or set the estimate."""
        _read_line(self, state, values)
        if math.isnan(self.noise) and self.retries < _RETRIES:
            self.retries += 1
            self.spacing, self.level, self.suspected = 0.0, math.nan, 0.0
            return False
        noise, first = self.noise, _FIRST_SPACING * state.initial_step
        # The rounding of the points themselves shows in the values, in proportion to the slope.
        magnitude = min(
            max(scaled_length(state, self.origin) / state.initial_step, 1.0), _FAR_ORIGIN
        )
        if noise < _ROUNDING * magnitude * state.initial_step * self.rise / self.spacing:
            noise = 0.0
        if self.suspected:
            real = self.repeats > 1 or max(noise, self.rise) > 0.1 * self.suspected
            noise, self.suspected = self.suspected if real else 0.0, 0.0
        elif self.repeats > 1 and self.spacing < _LAST_SPACING * state.initial_step:
            self.spacing *= _LONGER
            return True
        elif self.spacing == first and noise > _ROUNDING * self.level >= noise_at(
            state, self.level
        ):
            self.suspected, self.spacing = noise, _SHORTER * first
            return True
        if noise == 0.0 and self.spacing > first and self.quantum < math.inf:
            # Coarse rounding needs so long a line that the trend hides it.
            noise = self.quantum / math.sqrt(12.0)
        self.spacing = 0.0
        if noise_at(state, self.level) > _NEW_LEVEL * self.spread and self.repeats == 0:
            state.noise = state.relative_noise = 0.0
        _revise(state, noise, self.level)
        return False


@inlined
def _is_due(probe: NoiseProbe, state: State, size: float) -> bool:
    """Return whether the value has a new size, or a first check of convergence has begun."""
    checking = is_confirming(state) and probe.epoch == 0
    return checking or not probe.level / _NEW_LEVEL <= size <= _NEW_LEVEL * probe.level


@inlined
def _read_line(probe: NoiseProbe, state: State, values: Vector) -> None:
    probe.noise, probe.rise, probe.spread, probe.repeats = 0.0, 0.0, 0.0, 0
    for i in range(_POINTS):
        probe.series[i] = objective(state.trial_outputs[i]) if values[i] < math.inf else math.nan
    _add_series(probe, 1.0)
    for k in range(len(penalties(state))):
        # One that is cut off at its limit has no digits to show.
        if 0.0 < abs(excesses(state.trial_outputs[0])[k]) < state.layout.sizes[k]:
            for i in range(_POINTS):
                probe.series[i] = excesses(state.trial_outputs[i])[k]
            _add_series(probe, penalties(state)[k])


@helper
def _add_series(probe: NoiseProbe, weight: float) -> None:
    series, repeats = probe.series, 0
    for i in range(1, _POINTS):
        repeats += series[i] == series[i - 1]
        difference = weight * abs(series[i] - series[i - 1])
        probe.spread = max(probe.spread, difference)
        probe.quantum = min(probe.quantum, difference or math.inf)
    probe.repeats = max(probe.repeats, repeats)
    probe.rise += weight * abs(series[0] - series[-1])
    probe.noise = math.hypot(probe.noise, weight * _noise_in(series))


@inlined
def _noise_in(values: Vector) -> float:
    """Return the standard deviation that the third differences show, 0 if none, or NaN."""
    squares, least, turns, previous = 0.0, math.inf, 0, 0.0
    for first in range(_POINTS - 3):
        difference = _third_difference(values, first)
        squares += difference**2
        least = min(least, abs(difference))
        turns += difference * previous < 0.0
        previous = difference
    # A smooth trend keeps its sign, and one kink leaves a difference untouched.
    if squares >= 0.0 and (turns == 0 or least <= 1e-4 * math.sqrt(squares)):
        return 0.0
    return math.sqrt(squares / (_POINTS - 3))


@inlined
def _third_difference(values: Vector, first: int) -> float:
    """Return the divided difference of four values, scaled to have the variance of one."""
    total = squares = 0.0
    for i in range(first, first + 4):
        weight = 1.0
        for other in range(first, first + 4):
            weight /= _PLACES[i] - _PLACES[other] if other != i else 1.0
        total, squares = total + weight * (values[i] - values[first]), squares + weight**2
    return total / math.sqrt(squares)


@helper
def _revise(state: State, noise: float, level: float) -> None:
    """Take noise to be relative until it fails to shrink with the objective."""
    if not noise > _ROUNDING * level:
        return
    expected = state.relative_noise * level
    if (
        level > 0.0
        and state.noise == 0.0
        and (expected == 0.0 or noise < _STILL_RELATIVE * expected)
    ):
        state.relative_noise = (math.sqrt(noise * expected) if expected else noise) / level
    else:
        state.noise, state.relative_noise = noise, 0.0
