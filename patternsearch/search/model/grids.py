"""Variables on a grid: the models treat them as continuous, and a step is rounded."""

import math

import numpy as np

from ...compiled import Vector, helper
from ...state import State
from . import region, subproblem
from .subproblem import Subproblem

# A variable that can move less than this share of its spacing would be rounded back.
_LEAST_REACH = 0.7


@helper
def pin_coarse(problem: Subproblem, state: State) -> bool:
    """Hold the variables whose grid is too coarse for the region. Return whether any is free."""
    free = False
    for j in range(len(state.x)):
        coarse = (
            state.grid[j] > 0.0 and region.reach(problem.region, j) < _LEAST_REACH * state.grid[j]
        )
        coarse |= state.lower[j] == state.upper[j]
        problem.pins[j] = 0.0 if coarse else math.nan
        free |= not coarse
    return free


@helper
def round_step(problem: Subproblem, state: State, point: Vector) -> None:
    """Round the solution, and let the continuous variables make up for it. `point` is scratch."""
    region.place(problem.region, problem.offset, point)
    center, rounded = problem.region.center, False
    for j in range(len(point)):
        if state.grid[j] > 0.0 and math.isnan(problem.pins[j]):
            problem.pins[j] = state.grid[j] * np.rint((point[j] - center[j]) / state.grid[j])
            point[j], rounded = center[j] + problem.pins[j], True
    if rounded:
        region.locate(problem.region, point, problem.offset)
        subproblem.refine(problem, state)
        pin_coarse(problem, state)
