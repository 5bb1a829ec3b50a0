"""The tests of a minimum. Each yields points, and returns whether the incumbent has passed."""

from collections.abc import Generator

import numpy as np

from ...compiled import Flags, Matrix, Vector
from ...state import State
from . import linear
from .differences import Differences, Observed, columns_at, difference, stencil

Check = Generator[Matrix, Observed, bool]

# The differences' length in first steps: for slopes, and for second differences.
SLOPE_LENGTH, _BEND_LENGTH = 2e-5, 2e-4
# A linear model is good if it misses by less than this share of the slopes.
_SMOOTH = 1e-2
# Where it is not, rounding may be the cause, and these multiples of the length are tried.
_LONGER = (1.0, 30.0, 1000.0)
# A gain below this share of the value is none: for a value, and for a sum of squares, whose
# parameters are then off by a thousandth of their standard errors at the most.
_NO_GAIN, _NO_GAIN_IN_SQUARES = 1e-11, 1e-10
# Where the value tends to 0, so is one below this share of all gains so far.
_RESOLVED_GAIN = 1e-14
# A second difference below this share of the value may be rounding.
_ROUNDING = 1e-13
# At a smooth minimum, each parabola has its vertex within this share of the points' distance.
_CENTERED = 0.02
# Second differences over this share of the distance must be its square, to within a fifth.
_SHORTER, _QUADRATIC = 0.3, 0.2
# No move may gain more than this share of what moves change.
_STATIONARY = 1e-5
# Differences that change the value by more than this share of it may have stepped over a minimum.
_LOCAL = 1e-2
_MAX_NEWTON_STEPS = 4


def smooth_differences(
    state: State, center: Vector
) -> Generator[Matrix, Observed, Differences | None]:
    """Return the smoothest differences among a few lengths."""
    first = np.maximum(
        SLOPE_LENGTH * state.initial_step * state.scale, 1e3 * np.spacing(abs(center))
    )
    widest = (state.upper - state.lower) / 4
    lengths, best = first, None
    for factor in _LONGER:
        if best is not None:
            lengths = np.where(best.roughness() < _SMOOTH, best.lengths, factor * first)
        found = yield from difference(
            state, center, np.maximum(np.minimum(lengths, widest), state.grid)
        )
        if found is None or (best and not (found.roughness() < 0.5 * best.roughness()).any()):
            break
        best = found
        if is_smooth(best):
            break
    return best


def is_smooth(found: Differences | None) -> bool:
    """Return whether every variable has an effect, and a linear one."""
    return found is not None and bool(found.roughness().max() < _SMOOTH)


def least_squares(state: State, found: Differences) -> Check:
    """Take Gauss-Newton steps until they predict no gain, or rounding keeps them from it."""
    if linear.whitening_axes(found) is None:
        return False
    noise = np.sqrt(np.mean(found.misfits**2))
    for _ in range(_MAX_NEWTON_STEPS):
        columns = columns_at(state, state.x[None])
        if columns is None:
            return False
        before, (step, gain) = state.value, linear.gauss_newton(state, found, columns[0])
        nearby = (np.abs(state.x + step - found.center) < found.lengths).all()
        if gain > 0.0:
            yield state.x[None] + step
        if gain <= _NO_GAIN_IN_SQUARES * before or not nearby:
            return gain <= _NO_GAIN_IN_SQUARES * before
        if not state.value < before:
            return bool(gain < 2.0 * np.sqrt(before) * noise or _is_resolved(state, step, gain))
    return _is_resolved(state, step, gain)


def stationary(state: State, found: Differences, axes: Matrix) -> bool:
    """Return whether the linearized problem has no descent within the differences' reach."""
    slopes = found.slopes[:, : found.terms]
    if np.abs(slopes).max() > _LOCAL * np.abs(found.values[: found.terms]).max():
        return False
    # Descent can hide in a direction that one set of axes makes short. The trust region's follow
    # the curvature, and the others the slopes.
    whitened = linear.whitening_axes(found) if state.layout.loss else None
    shapes = [axes, np.diag(found.lengths / found.effects())] if whitened is None else [whitened]
    return all(
        linear.relative_descent(state, found, one / np.abs(one / found.lengths).max(axis=1).min())
        < _STATIONARY
        for one in shapes
    )


def smooth_minimum(state: State, axes: Matrix) -> Check:
    """Test for a minimum of a scalar, whose only constraints are bounds.

    Parabolas along the variables show that each has an effect. Those along the conjugate `axes`
    show what a Newton step can gain, even in a narrow valley.
    """
    center, value = state.x.copy(), state.value
    lengths = _BEND_LENGTH * state.initial_step * state.scale
    _, values = yield stencil(state, center, lengths)
    rises = values - value
    free = (state.lower + lengths <= center) & (center <= state.upper - lengths)
    on_bound = (center == state.lower) | (center == state.upper)
    if not (
        _ROUNDING * abs(value) < rises.min() <= rises.max() < np.inf and (free | on_bound).all()
    ):
        return False
    if rises.reshape(-1, 2)[~free].max(initial=0.0) > _LOCAL * abs(value):
        return False
    if not free.any():
        return True
    directions = _conjugate_on_face(axes / lengths, free) * lengths
    return (yield from _newton_step_vanishes(state, directions))


def _conjugate_on_face(axes: Matrix, free: Flags) -> Matrix:
    """Return the combinations of conjugate axes that move only free variables, the longest by 1."""
    if not free.all():
        axes = np.linalg.svd(axes[:, ~free])[0][:, np.count_nonzero(~free) :].T @ axes * free
    # Short axes are lengthened halfway, to keep their second differences above the rounding.
    sizes = np.abs(axes).max(axis=1, keepdims=True)
    return axes / np.sqrt(sizes * sizes.max())


def _newton_step_vanishes(state: State, directions: Matrix) -> Check:
    center, value = state.x.copy(), state.value
    moves = np.vstack([directions, _SHORTER * directions[:1]])
    _, values = yield center + np.vstack([moves, -moves])
    if values.max() == np.inf:
        return False
    above, below = values.reshape(2, -1) - value
    bends, slopes = above + below, 0.5 * (above - below)[:-1]
    # On a kink, second differences shrink only as the distance does.
    quadratic = abs(bends[-1] - _SHORTER**2 * bends[0]) < _QUADRATIC * _SHORTER**2 * bends[0]
    bends = bends[:-1]
    if not (
        quadratic and (np.maximum(abs(slopes) / _CENTERED, _ROUNDING * abs(value)) < bends).all()
    ):
        return False
    step = -(slopes / bends) @ directions
    yield center[None] + step
    gain = 0.5 * slopes @ (slopes / bends)
    return gain <= _NO_GAIN * abs(value) or _is_resolved(state, step, gain)


def _is_resolved(state: State, step: Vector, gain: float) -> bool:
    """Return whether a step is nothing beside each variable, and beside the way that it came."""
    limits = np.maximum(state.resolution * np.abs(state.x), 4.0 * np.spacing(np.abs(state.x)))
    way = state.initial_value - state.value
    return bool((np.abs(step) <= limits).all() and gain <= _RESOLVED_GAIN * way)
