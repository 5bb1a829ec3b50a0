"""Forward differences along the rows of the metric."""

import math

import numpy as np

from ...compiled import Flags, Indices, Matrix, Struct, Vector, helper, inlined
from ...state import State
from ...vectors import assign, combine

# The shortest move, relative to the size of x, that rounding leaves accurate enough.
_RESOLUTION = 1e-11
# Where steps are themselves that short, a move of some fifty roundings has to do.
_EPSILON, _COARSEST = 2e-16, 1e-14


class Stencil(Struct):
    """The points ``center + lengths[i] * factor[i]``, and the queue of those still to evaluate.

    In the queue, the index after the last row stands for the center itself.
    """

    center: Vector
    lengths: Vector
    outputs: Matrix
    queue: Indices
    head: int
    tail: int
    weights: Vector

    def __init__(self, size: int) -> None:
        self.center, self.weights, self.lengths = np.zeros((3, size))
        self.queue = np.zeros(2 * size + 1, dtype=np.int64)


@helper
def plan(
    stencil: Stencil,
    state: State,
    factor: Matrix,
    center: Vector,
    length: float,
    reach: float,
    skipped: Flags,
) -> None:
    """Lay the stencil around `center`, with the given length unless rounding needs more."""
    weights, size = stencil.weights, 1e-3 * state.initial_step
    for j in range(len(center)):
        stencil.center[j], weights[j] = center[j], 1.0 / state.scale[j]
        if state.grid[j] == 0.0:
            size = max(size, abs(center[j]) * weights[j])
    stencil.head = stencil.tail = 0
    for i in range(len(factor)):
        stencil.lengths[i] = 0.0
        if not skipped[i]:
            row_length = _weighted_norm(factor[i], weights)
            stencil.lengths[i] = max(length, _resolved(size, reach * row_length) / row_length)
            _enqueue(stencil, i)


@inlined
def _resolved(size: float, step: float) -> float:
    """Return the shortest move from a point of this size, when steps are so long.

    Near the limit of rounding, it is a compromise between an exact move and a short one.
    """
    return min(max(math.sqrt(_EPSILON * size * step), _COARSEST * size), _RESOLUTION * size)


@inlined
def _weighted_norm(row: Vector, weights: Vector) -> float:
    total = 0.0
    for j in range(len(row)):
        total += (row[j] * weights[j]) ** 2
    return math.sqrt(total)


@inlined
def queue_center(stencil: Stencil) -> None:
    """Have the center evaluated too."""
    _enqueue(stencil, len(stencil.lengths))


@inlined
def _enqueue(stencil: Stencil, index: int) -> None:
    stencil.queue[stencil.tail] = index
    stencil.tail += 1


@inlined
def emit(stencil: Stencil, factor: Matrix, out: Matrix) -> None:
    """Fill `out` with the points at the head of the queue."""
    for k in range(len(out)):
        i = stencil.queue[stencil.head + k]
        if i == len(factor):
            assign(out[k], stencil.center)
        else:
            combine(out[k], stencil.center, stencil.lengths[i], factor[i])


@inlined
def take(stencil: Stencil, values: Vector, outputs: Matrix) -> bool:
    """Keep the results of the emitted points. Return False if there can be no gradient.

    A point that failed is queued again on the other side of the center.
    """
    rank = len(stencil.lengths)
    for k in range(len(values)):
        i = stencil.queue[stencil.head + k]
        if values[k] < math.inf:
            assign(stencil.outputs[i], outputs[k])
        elif i == rank or stencil.lengths[i] < 0.0:
            return False
        else:
            stencil.lengths[i] *= -1.0
            _enqueue(stencil, i)
    stencil.head += len(values)
    return True


@inlined
def differentiate(stencil: Stencil, jacobian: Matrix) -> None:
    """Write the derivative of each output along each row that was not skipped."""
    rank = len(stencil.lengths)
    for output in range(len(jacobian)):
        for i in range(rank):
            if stencil.lengths[i] != 0.0:
                difference = stencil.outputs[i, output] - stencil.outputs[rank, output]
                jacobian[output, i] = difference / stencil.lengths[i]
