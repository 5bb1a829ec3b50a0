"""The metric that one search step leaves for another."""

import numpy as np

from ..compiled import Matrix, Struct, helper
from ..state import State, scaled_length
from ..vectors import assign, rescale


class Handover(Struct):
    """Axes along which the objective bends about alike, the longest of them one step long.

    It is empty, and nothing is ever waiting, unless a method has given one to two of its steps.
    """

    axes: Matrix
    waiting: bool

    def __init__(self, size: int = 0) -> None:
        self.axes = np.zeros((size, size))


@helper
def offer(handover: Handover, state: State, axes: Matrix) -> None:
    """Leave a metric for the next step that starts a descent."""
    longest = 0.0
    for i in range(len(handover.axes)):
        longest = max(longest, scaled_length(state, axes[i]))
    for i in range(len(handover.axes)):
        assign(handover.axes[i], axes[i])
        rescale(handover.axes[i], 1.0 / longest)
    handover.waiting = longest > 0.0


@helper
def take_over(handover: Handover, axes: Matrix, length: float) -> None:
    """Replace `axes` by any that are waiting, with the longest of them this many steps long."""
    for i in range(len(axes) if handover.waiting else 0):
        assign(axes[i], handover.axes[i])
        rescale(axes[i], length)
    handover.waiting = False
