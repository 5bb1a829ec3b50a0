"""The normal distribution of an evolution strategy, and its active covariance adaptation."""

import math

import numpy as np

from ...compiled import Indices, Matrix, Struct, Vector, helper, inlined
from ...state import State, normal, scaled_length
from ...vectors import add, combine, combine_rows, dot, fill, norm, rescale

# How strongly the distribution withdraws from a point that failed.
_REPULSION = 1.5


class Distribution(Struct):
    """The points ``mean + draw @ factor``, and the latest generation of them."""

    mean: Vector
    factor: Matrix
    path: Vector
    work: Vector
    draws: Matrix
    weights: Vector
    ranks: Indices

    def __init__(self, size: int, generation: int) -> None:
        self.mean, self.path, self.work = np.zeros((3, size))
        self.factor, self.draws = np.zeros((size, size)), np.zeros((generation, size))
        self.weights, self.ranks = np.zeros(generation), np.zeros(generation, dtype=np.int64)


@inlined
def sample(distribution: Distribution, state: State, out: Matrix) -> None:
    """Write a generation."""
    for k in range(len(distribution.draws)):
        for j in range(len(state.x)):
            distribution.draws[k, j] = normal(state)
        combine_rows(out[k], distribution.draws[k], distribution.factor)
        add(out[k], 1.0, distribution.mean)


@helper
def stretch(distribution: Distribution, state: State, ratio: float) -> float:
    """Widen the distribution, and return its longest axis in the units of `step`."""
    extent = 0.0
    for i in range(len(distribution.factor)):
        rescale(distribution.factor[i], ratio)
        extent = max(extent, scaled_length(state, distribution.factor[i]))
    return extent


@inlined
def rank_points(distribution: Distribution, values: Vector) -> int:
    """Order the points from best to worst, and return how many have a value."""
    finite = 0
    for k in range(len(values)):
        rank = 0
        for other in range(len(values)):
            rank += values[other] < values[k] or (values[other] == values[k] and other < k)
        distribution.ranks[rank] = k
        finite += values[k] < math.inf
    return finite


@inlined
def retreat(distribution: Distribution, state: State, points: Matrix) -> None:
    """While all points fail, move toward the start.

    In the tip of a narrow corner no size is small enough, but the start is likely to have room.
    """
    combine(distribution.work, points[0], -1.0, distribution.mean)
    spread = scaled_length(state, distribution.work)
    combine(distribution.work, state.initial_x, -1.0, distribution.mean)
    add(
        distribution.mean,
        spread / max(scaled_length(state, distribution.work), 3.0 * spread, 1e-300),
        distribution.work,
    )


@inlined
def _weigh(weights: Vector) -> float:
    """Give the better half weights that sum to 1, and return their effective number."""
    total = 0.0
    for rank in range(len(weights)):
        weights[rank] = max(math.log(0.5 * (len(weights) + 1) / (rank + 1)), 0.0)
        total += weights[rank]
    rescale(weights, 1.0 / total)
    return 1.0 / dot(weights, weights)


@inlined
def adapt(distribution: Distribution, points: Matrix, finite: int) -> float:
    """Update the mean and the shape, and return the factor by which the size should change."""
    count, weights = len(distribution.mean), distribution.weights[:finite]
    parents = _weigh(weights)
    fading = (parents + 2.0) / (count + parents + 5.0)
    rescale(distribution.path, 1.0 - fading)
    fill(distribution.mean, 0.0)
    rate = min(2.0 * (parents + 1.0 / parents) / ((count + 2.0) ** 2 + parents), 0.5)
    repulsion = _REPULSION / (count * (count + 2.0))
    for rank in range(len(distribution.draws)):
        draw = distribution.draws[distribution.ranks[rank]]
        if rank < finite:
            # The points as evaluated, which keeps the mean inside bounds and linear constraints.
            add(distribution.mean, weights[rank], points[distribution.ranks[rank]])
            add(
                distribution.path,
                weights[rank] * math.sqrt(fading * (2.0 - fading) * parents),
                draw,
            )
        share = rate * (weights[rank] - weights[finite - 1 - rank]) if rank < finite else -repulsion
        _stretch_along(distribution, draw, share)
    # A path longer than a random walk's means that the steps are too short.
    excess = norm(distribution.path) / (math.sqrt(count) * (1.0 - 0.25 / count)) - 1.0
    return math.exp(
        fading / (1.0 + fading) * excess + 0.5 * repulsion * (len(distribution.draws) - finite)
    )


@helper
def _stretch_along(distribution: Distribution, draw: Vector, share: float) -> None:
    """Add a share of the draw's outer product to the covariance, which stays positive."""
    square = dot(draw, draw)
    gain = math.expm1(0.5 * share * (square if share > 0.0 else len(draw))) / square
    combine_rows(distribution.work, draw, distribution.factor)
    for i in range(len(draw)):
        add(distribution.factor[i], gain * draw[i], distribution.work)
