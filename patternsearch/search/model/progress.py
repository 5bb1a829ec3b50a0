"""Whether the models still earn their evaluations."""

import math

from ...compiled import Struct, inlined
from ...state import State

# In a shrinking region, a smooth function's nonlinearity falls as the square of the radius, a
# kink's as the radius, and noise's not at all. The objective is rough if it has fallen more slowly
# than this power, while the radius fell by this factor. Residuals get more benefit of the doubt,
# since no other part can use them.
_ROUGH_POWER = 1.6
_RESIDUAL_ROUGH_POWER = 1.4
_ROUGH_SHRINKAGE = 15.0
# How many rounds of evaluations in a row may gain nothing, in units of n + 1.
_PATIENCE = 5.0
# A descent gets so many rounds, and so many more in units of n + 1. After that a quasi-Newton step,
# whose gradients are exact, gains faster. It sees no residuals, so a loss gets far more.
_BASE_ALLOWANCE = 80.0
_ALLOWANCE = 10.0
_RESIDUAL_ALLOWANCE = 60.0
# It may go on while it converges so fast that the end is near: the gain of a window of so many
# n + 1 rounds is at most this share of the previous window's.
_WINDOW = 3
_FAST = 0.05


class Progress(Struct):
    """The record of one descent.

    Attributes
    ----------
    rounds, setbacks : int
        How many groups of points were evaluated, and how many in a row have gained nothing.
    radius, nonlinearity : float
        The last fit that looked smooth.
    window_value, window_gain : float
        The value at the end of the last window of rounds, and what that window gained.
    """

    rounds: int
    setbacks: int
    radius: float
    nonlinearity: float
    rough: bool
    window_value: float
    window_gain: float
    converging: bool


@inlined
def begin(progress: Progress) -> None:
    """Clear the record."""
    progress.rounds = progress.setbacks = 0
    progress.radius, progress.rough = 0.0, False
    progress.window_value = progress.window_gain = math.inf


@inlined
def note_fit(progress: Progress, radius: float, nonlinearity: float, scalar: bool) -> None:
    """Look for kinks and noise."""
    shrinkage, power = radius / progress.radius, _ROUGH_POWER if scalar else _RESIDUAL_ROUGH_POWER
    if shrinkage > 1.0 or nonlinearity <= progress.nonlinearity * shrinkage**power:
        progress.radius, progress.nonlinearity = radius, nonlinearity
    progress.rough = radius * _ROUGH_SHRINKAGE < progress.radius


@inlined
def note_round(progress: Progress, state: State, improved: bool) -> None:
    """Count a round of evaluations."""
    if progress.rounds % (_WINDOW * (len(state.x) + 1)) == 0:
        gain = progress.window_value - state.value
        progress.converging = 0.0 < gain <= _FAST * progress.window_gain
        progress.window_value, progress.window_gain = state.value, gain
    progress.rounds += 1
    progress.setbacks = 0 if improved else progress.setbacks + 1


@inlined
def is_stuck(progress: Progress, size: int) -> bool:
    """Return whether the models have ceased to describe the objective."""
    return progress.rough or progress.setbacks > _PATIENCE * (size + 1)


@inlined
def is_spent(progress: Progress, size: int, scalar: bool) -> bool:
    """Return whether the descent has had its share of the evaluations."""
    allowance = _ALLOWANCE if scalar else _RESIDUAL_ALLOWANCE
    return progress.rounds > _BASE_ALLOWANCE + allowance * (size + 1) and not progress.converging
