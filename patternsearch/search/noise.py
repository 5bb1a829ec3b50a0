"""A search step that measures the noise in the objective."""

import math

import numpy as np

from ..compiled import Matrix, Vector, helper, jit
from ..outputs import objective
from ..state import State, noise_at, normal, scaled_length
from ..vectors import combine
from .base import SearchStep

_POINTS = 7
_FIRST_SPACING, _LAST_SPACING = 1e-7, 1e-2
# Below this share of the value, noise is the rounding that every objective has.
_ROUNDING = 1e-14


class NoiseProbe(SearchStep):
    """Estimate ``state.noise`` from a few values on a short line.

    Third differences remove a smooth trend and leave the noise (More and Wild, 2011). If values
    repeat, as rounded ones do, the line is lengthened until they differ. Kinks that cross the
    line look like noise, but fade on a much shorter one, so that is tried too. The probe runs at
    its first turn, and again whenever the objective has changed thirtyfold in size, which tells
    whether the noise is relative or absolute.
    """

    origin: Vector
    direction: Vector
    differences: Vector
    spacing: float
    level: float
    suspected: float  # the noise on the first line, while a shorter one is tried

    def start(self, state: State) -> None:
        """Allocate the line."""
        self.origin, self.direction = np.zeros((2, len(state.x)))
        self.differences = np.zeros(_POINTS)
        self.spacing, self.level, self.suspected = 0.0, math.nan, 0.0

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the points of the line."""
        if self.spacing == 0.0:
            size = abs(state.value)
            if size == math.inf or self.level / 30.0 <= size <= 30.0 * self.level:
                return 0
            self.level, self.spacing = size, _FIRST_SPACING * state.initial_step
            for j in range(len(state.x)):
                inward = 1.0 if state.upper[j] - state.x[j] > state.x[j] - state.lower[j] else -1.0
                self.origin[j] = state.x[j]
                self.direction[j] = (
                    inward * abs(normal(state)) * state.scale[j] * (not state.grid[j])
                )
        for k in range(_POINTS):
            # The incumbent stays out: a kink passes through it, or luck has lowered its value.
            combine(out[k], self.origin, (k + 1) * self.spacing, self.direction)
        return _POINTS

    @jit
    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Lengthen the line, or set the estimate."""
        repeats = 0
        for k in range(_POINTS):
            self.differences[k] = (
                objective(state.trial_outputs[k]) if values[k] < math.inf else math.nan
            )
            repeats += k > 0 and self.differences[k] == self.differences[k - 1]
        rise = abs(self.differences[0] - self.differences[-1])
        noise, first = _noise_in(self.differences), _FIRST_SPACING * state.initial_step
        # The rounding of the points themselves shows in the values, in proportion to the slope.
        magnitude = max(scaled_length(state, self.origin), state.initial_step)
        if noise < _ROUNDING * magnitude * rise / self.spacing:
            noise = 0.0
        if self.suspected:
            real = repeats > 1 or max(noise, rise) > 0.1 * self.suspected
            noise, self.suspected = self.suspected if real else 0.0, 0.0
        elif repeats > 1 and self.spacing < _LAST_SPACING * state.initial_step:
            self.spacing *= 20.0
            return True
        elif self.spacing == first and noise > _ROUNDING * self.level >= noise_at(
            state, self.level
        ):
            self.suspected, self.spacing = noise, 1e-4 * first
            return True
        self.spacing = 0.0
        _revise(state, noise, self.level)
        return False


@helper
def _noise_in(values: Vector) -> float:
    """Return the standard deviation that the third differences show, or 0 if they show none."""
    for order in range(1, 4):
        for k in range(_POINTS - order):
            values[k] = values[k + 1] - values[k]
    squares, least, turns = 0.0, math.inf, 0
    for k in range(_POINTS - 3):
        squares += values[k] ** 2
        least = min(least, abs(values[k]))
        turns += k > 0 and values[k] * values[k - 1] < 0.0
    # A smooth trend keeps its sign, and one kink leaves a difference untouched.
    if turns == 0 or not least > 1e-4 * math.sqrt(squares):
        return 0.0
    return math.sqrt(squares / (_POINTS - 3) / 20.0)


@helper
def _revise(state: State, noise: float, level: float) -> None:
    """Take noise to be relative until it fails to shrink with the objective."""
    if not noise > _ROUNDING * level:
        return
    expected = state.relative_noise * level
    if level > 0.0 and state.noise == 0.0 and (expected == 0.0 or noise < 4.0 * expected):
        state.relative_noise = (math.sqrt(noise * expected) if expected else noise) / level
    else:
        state.noise, state.relative_noise = noise, 0.0
