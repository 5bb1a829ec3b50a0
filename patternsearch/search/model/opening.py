"""The first samples: one move of each variable, tried again where its length is far off."""

import math

import numpy as np

from ...compiled import Indices, Matrix, Struct, Vector, helper, inlined
from ...outputs import excesses, objective
from ...state import State
from ...vectors import assign

# A move's first length, in steps.
_FIRST_MOVE = 0.8
_FIRST_RESIDUAL_MOVE = 0.4
_MAX_TRIES = 4
# A move is too long if it fails, or raises the value by this many times its size. It is too short
# if no output changes by this share of itself.
_TOO_LONG = 1e3
_TOO_SHORT = 1e-9
_SHORTER = 0.2
_LONGER = 100.0


class Opening(Struct):
    """The signed length of each variable's move, and how many more tries it has."""

    moves: Vector
    tries: Indices
    origin: Vector
    origin_outputs: Vector

    def __init__(self, state: State) -> None:
        self.moves, self.origin = np.zeros((2, len(state.x)))
        self.tries = np.zeros(len(state.x), dtype=np.int64)
        self.origin_outputs = np.zeros(len(state.outputs))


@inlined
def begin(opening: Opening, state: State, scalar: bool) -> None:
    """Give each variable its first move."""
    steps = _FIRST_MOVE if scalar else _FIRST_RESIDUAL_MOVE
    for j in range(len(state.x)):
        opening.moves[j] = max(steps * state.step * state.scale[j], state.grid[j])
        opening.tries[j] = _MAX_TRIES


@helper
def write(opening: Opening, state: State, out: Matrix) -> int:
    """Write the next moves, each from the best point so far, and return their number."""
    assign(opening.origin, state.x)
    assign(opening.origin_outputs, state.outputs)
    # The engine weighs the constraints on the first group that spans all variables. The incumbent
    # completes that group, and costs nothing.
    constrained = len(excesses(state.outputs)) > 0
    count, room = 0, len(state.x) if constrained else state.batch_size
    for j in range(len(state.x)):
        if opening.tries[j] > 0 and count < room:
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
def judge(opening: Opening, state: State, values: Vector) -> None:
    """Settle each move that was written, or change it for another try."""
    row = 0
    for j in range(len(state.x)):
        if opening.tries[j] > 0 and row < len(values):
            factor = _correction(opening, state.trial_outputs[row], values[row])
            longest = 0.5 * (state.upper[j] - state.lower[j])
            length = max(min(abs(factor * opening.moves[j]), longest), state.grid[j])
            again = factor < 0.0 or (factor > 1.0 and length > abs(opening.moves[j]))
            opening.tries[j] = opening.tries[j] - 1 if again else 0
            if opening.tries[j] > 0:
                opening.moves[j] = math.copysign(length, factor * opening.moves[j])
            row += 1


@inlined
def _correction(opening: Opening, outputs: Vector, value: float) -> float:
    before = opening.origin_outputs
    rise, size = objective(outputs) - objective(before), abs(objective(before))
    if value == math.inf or rise > _TOO_LONG * size > 0.0:
        return -_SHORTER
    for k in range(len(outputs)):
        if abs(outputs[k] - before[k]) > _TOO_SHORT * abs(before[k]):
            return 1.0
    return _LONGER
