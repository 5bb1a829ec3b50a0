"""The first samples: one move of each variable, tried again where its length is far off."""

import math

import numpy as np

from ...compiled import Flags, Matrix, Struct, Vector, helper, inlined
from ...outputs import excesses, objective
from ...state import State
from ...vectors import assign, fill

# A move's first length, in steps. Residuals are nearer to linear over a shorter one.
_FIRST_MOVE = 0.9
_FIRST_RESIDUAL_MOVE = 0.4
# Scales that are still off after this many rounds are left to `Rescale`.
_MAX_ROUNDS = 4
# A move is too long if it fails, or raises an output by this many times both the output's size and
# the least effect of another move.
_TOO_LONG = 1e3
_SHORTER = 0.15
# Its scale is far off if it does so by this factor, or again after that shortening. A failure may
# be chance, and so gets one more try.
_FAR_TOO_LONG = 1e8
# It is too short if it changes each output by less than one of these shares of the largest effect
# of a move, and of the output's size.
_WEAK = 3e-4
_TOO_SHORT = 1e-7
_LONGER = 30.0


class Opening(Struct):
    """The signed length of each variable's move, and its effect on each of ``state.outputs``."""

    moves: Vector
    effects: Matrix  # inf where the move failed
    pending: Flags
    rounds: int
    far_off: bool
    home: Vector  # the incumbent before the first move
    home_outputs: Vector
    first_moves: Vector
    origin_outputs: Vector

    def __init__(self, state: State) -> None:
        size, width = len(state.x), len(state.outputs)
        self.moves, self.first_moves, self.home = np.zeros((3, size))
        self.home_outputs = np.zeros(width)
        self.effects, self.origin_outputs = np.zeros((size, width)), np.zeros(width)
        self.pending = np.zeros(size, dtype=bool)


@inlined
def begin(opening: Opening, state: State, scalar: bool) -> None:
    """Give each variable its first move."""
    steps, opening.rounds = _FIRST_MOVE if scalar else _FIRST_RESIDUAL_MOVE, 0
    opening.far_off = False
    assign(opening.home, state.x)
    assign(opening.home_outputs, state.outputs)
    for j in range(len(state.x)):
        opening.moves[j] = max(steps * state.step * state.scale[j], state.grid[j])
        opening.first_moves[j], opening.pending[j] = opening.moves[j], True


@helper
def write(opening: Opening, state: State, out: Matrix) -> int:
    """Write the next moves, each from the best point so far, and return their number."""
    assign(opening.origin_outputs, state.outputs)
    # The engine weighs the constraints on the first group that spans all variables. The incumbent
    # completes that group, and costs nothing.
    constrained = len(excesses(state.outputs)) > 0
    count, room = 0, len(state.x) if constrained else state.batch_size
    for j in range(len(state.x)):
        if opening.pending[j] and count < room:
            assign(out[count], state.x)
            opening.moves[j] = _inward(state, j, opening.moves[j])
            out[count, j] += opening.moves[j]
            count += 1
    if constrained and count == room:
        assign(out[count], state.x)
        count += 1
    return count


@inlined
def _inward(state: State, j: int, move: float) -> float:
    """Reverse a move that would leave the bounds, if there is more room the other way."""
    above, below = state.upper[j] - state.x[j], state.x[j] - state.lower[j]
    ahead, behind = (above, below) if move > 0.0 else (below, above)
    return -move if ahead < abs(move) and behind > ahead else move


@helper
def take(opening: Opening, state: State, values: Vector) -> None:
    """Record the effects of the moves that were written. After a round's last, plan the next."""
    row, complete = 0, True
    for j in range(len(state.x)):
        if opening.pending[j] and row < len(values):
            for k in range(len(opening.origin_outputs)):
                opening.effects[j, k] = state.trial_outputs[row, k] - opening.origin_outputs[k]
            if values[row] == math.inf:
                fill(opening.effects[j], math.inf)
            opening.pending[j], row = False, row + 1
        complete &= not opening.pending[j]
    opening.rounds += complete
    if complete and opening.rounds < _MAX_ROUNDS and not _shorten(opening, state):
        _lengthen(opening, state)


@inlined
def _shorten(opening: Opening, state: State) -> bool:
    """Turn back and shorten the moves that are too long, and return whether there are any."""
    found = False
    for j in range(len(state.x)):
        if _is_too_long(opening, j, _TOO_LONG):
            failed = objective(opening.effects[j]) == math.inf
            opening.far_off |= (
                opening.rounds > 1 + failed and abs(opening.moves[j]) < opening.first_moves[j]
            )
            opening.far_off |= not failed and _is_too_long(opening, j, _FAR_TOO_LONG)
            length = max(_SHORTER * abs(opening.moves[j]), state.grid[j])
            opening.moves[j] = -math.copysign(length, opening.moves[j])
            opening.pending[j] = found = True
    return found


@helper
def _is_too_long(opening: Opening, j: int, factor: float) -> bool:
    too_long = objective(opening.effects[j]) == math.inf
    for k in range(len(opening.origin_outputs)):
        least = math.inf
        for other in range(len(opening.moves)):
            if other != j and opening.effects[other, k] != 0.0:
                least = min(least, abs(opening.effects[other, k]))
        size = max(abs(opening.origin_outputs[k]), least if least < math.inf else 0.0)
        too_long |= opening.effects[j, k] > factor * size > 0.0
    return too_long


@inlined
def _lengthen(opening: Opening, state: State) -> None:
    """Lengthen the moves that are too short.

    One that does nothing at all may as well be far too long, or its variable may be waiting for
    another, as a rate does for an amplitude of 0. Telling those apart takes `Rescale`.
    """
    for j in range(len(state.x)):
        length = abs(opening.moves[j])
        longer = min(_LONGER * length, 0.5 * (state.upper[j] - state.lower[j]))
        if _is_weak(opening, j, 0.0, 0.0):
            opening.far_off |= state.lower[j] < state.upper[j]
        elif longer > length >= opening.first_moves[j] and _is_weak(opening, j, _WEAK, _TOO_SHORT):
            opening.moves[j] *= longer / length
            opening.pending[j] = True


@helper
def _is_weak(opening: Opening, j: int, share_of_effect: float, share_of_size: float) -> bool:
    weak = True
    for k in range(len(opening.origin_outputs)):
        limit = share_of_size * abs(opening.origin_outputs[k])
        for other in range(len(opening.moves)):
            limit = max(limit, share_of_effect * abs(opening.effects[other, k]))
        weak &= abs(opening.effects[j, k]) <= limit
    return weak
