"""Where the samples leave the gradient uncertain, and the points that would mend that."""

import math

import numpy as np

from ...compiled import Matrix, Struct, Vector, helper, inlined
from ...matrices import add_outer, diagonalize
from ...regression import trend_precision
from ...state import State, normal
from ...vectors import add, assign, dot, norm, rescale
from . import program, subproblem
from .subproblem import Subproblem

# The samples are well poised if the gradient's posterior precision is at least this in every
# direction. One sample on the region's boundary gives about 1 in its own.
_WELL_POISED = 0.05
# In radii: nearer samples tell the gradient better, and are less often wasted on a wall.
_SAMPLE_DISTANCE = 0.7
# A direction counts as blocked if the domain leaves less than this share of it.
_BLOCKED = 0.5


class Geometry(Struct):
    """The eigenvectors of the gradient's posterior precision, and their eigenvalues."""

    matrix: Matrix
    directions: Matrix
    precisions: Vector
    work: Vector
    streak: int  # how many rounds in a row have only sampled

    def __init__(self, size: int) -> None:
        self.matrix, self.directions = np.zeros((2, size, size))
        self.precisions, self.work = np.zeros((2, size))


@helper
def assess(geometry: Geometry, problem: Subproblem) -> bool:
    """Find the directions, and return whether the samples are as well poised as they will be.

    More than a round for each direction would not help: the samples are then being discounted as
    wild, or rounded to a grid, or blocked in a corner.
    """
    trend_precision(problem.model.regression, geometry.matrix)
    across = geometry.work
    # The slope along a pinned variable is of no use, and no sample in the region could tell it.
    for j in range(len(across)):
        if problem.pins[j] == 0.0:
            for i in range(len(across)):
                across[i] = problem.region.axes[i, j]
            add_outer(geometry.matrix, 1.0 / dot(across, across), across)
    diagonalize(geometry.matrix, geometry.precisions, geometry.directions)
    return geometry.precisions[_least_known(geometry)] >= _WELL_POISED or geometry.streak > len(
        across
    )


@inlined
def _least_known(geometry: Geometry) -> int:
    least = 0
    for i in range(len(geometry.precisions)):
        least = i if geometry.precisions[i] < geometry.precisions[least] else least
    return least


@helper
def next_offset(geometry: Geometry, problem: Subproblem, state: State, offset: Vector) -> None:
    """Write an offset along the least known direction not yet taken, or else along a random one.

    Of its two ends, this takes the one with the lower modeled merit, unless faces block it.
    """
    least = _least_known(geometry)
    direction = geometry.directions[least]
    if geometry.precisions[least] == math.inf:
        for j in range(len(direction)):
            direction[j] = normal(state)
        rescale(direction, 1.0 / norm(direction))
    geometry.precisions[least] = math.inf
    ahead = subproblem.decrease_at(problem, state, direction)
    rescale(direction, -1.0)
    if subproblem.decrease_at(problem, state, direction) < ahead:
        rescale(direction, -1.0)
    progress = _project(problem, state, direction)
    assign(offset, problem.program.solution)
    rescale(direction, -1.0)
    if progress < _BLOCKED and _project(problem, state, direction) > progress:
        assign(offset, problem.program.solution)
    rescale(offset, _SAMPLE_DISTANCE)


@helper
def _project(problem: Subproblem, state: State, direction: Vector) -> float:
    """Find the offset in the domain that goes farthest in a direction, and return how far."""
    quadratic = problem.program
    program.empty(quadratic)
    add(quadratic.gradient, -1.0, direction)
    subproblem.add_domain(problem, state)
    if not program.solve(quadratic):
        assign(quadratic.solution, direction)
        return 0.0
    return dot(quadratic.solution, direction)
