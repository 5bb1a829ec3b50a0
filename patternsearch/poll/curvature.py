"""A poll set that learns the curvature."""

import math

import numpy as np

from ..compiled import Flags, Indices, Matrix, Vector, inlined, jit
from ..epochs import is_confirming
from ..last_poll import bend, is_at_edge, largest_bend
from ..state import State, below, noise_at, uniform
from ..vectors import dot, fill, isolate, rescale, rotate
from .base import PollSet

# The geometric mean of the axes stays above this share of their root mean square.
_FLATTEST = 1e-6


class Curvature(PollSet):
    """A complete poll along the 2n axes of a metric that it learns from the polls themselves.

    Before each poll the axes are mixed by random rotations, which leave the metric as it is.
    After it, each axis is shortened or lengthened by its second difference, until all bend
    alike; the metric is then a multiple of the inverse Hessian. A variable next to a bound gets
    an axis of its own. Regions where an objective fails often end at a value of one variable, so
    next to one, every second poll follows the variables' own axes.

    Parameters
    ----------
    rate : float, default 0.35
        The share of the unevenness that one poll corrects, from 0 to 1.
    """

    rate: float
    epoch: int
    axes: Matrix
    log_size: float  # the logarithm of the geometric mean of the metric's axes
    settled: Flags
    loose: Indices
    loose_count: int
    mixing: bool
    upright: bool  # this poll follows the variables' own axes
    logs: Vector

    def __init__(self, rate: float = 0.35) -> None:
        super().__init__(complete=True)
        if not 0 <= rate <= 1:
            raise ValueError(f"`rate` must be between 0 and 1, not {rate}.")
        self.rate = rate

    def start(self, state: State) -> None:
        """Allocate the metric."""
        size, self.upright = len(state.x), False
        self.axes, self.loose = np.zeros((size, size)), np.zeros(size, dtype=np.int64)
        self.logs, self.settled, self.epoch = np.zeros(size), np.zeros(size, dtype=bool), -1

    @jit
    def directions(self, state: State, out: Matrix) -> int:
        """Write the axes and their negatives."""
        size = len(state.x)
        if self.epoch != state.epoch or self.log_size < math.log(_FLATTEST):
            self.epoch, self.log_size, self.mixing = state.epoch, 0.0, is_confirming(state)
            for i in range(size):
                fill(self.axes[i], 0.0)
                self.axes[i, i] = 1.0
        _pin_to_faces(self, state)
        # The variables' own axes are often the best ones, so they stay until they fail.
        self.mixing |= state.failures > 0
        for _ in range(2 if self.mixing else 0):
            _mix(self, state)
        self.upright = is_at_edge(state.poll) and not self.upright
        for i in range(size):
            for j in range(size):
                out[i, j] = 1.0 * (i == j) if self.upright else self.axes[i, j]
                out[size + i, j] = -out[i, j]
        return 2 * size

    @jit
    def observe(self, state: State, directions: Matrix, values: Vector) -> None:
        """Even out the second differences."""
        if not self.upright:
            _even_out(self, state)
        total = 0.0
        for axis in self.axes:
            total += dot(axis, axis)
        for i in range(len(self.axes)):
            _stretch(self, i, math.sqrt(len(self.axes) / total))


@inlined
def _stretch(poll: Curvature, i: int, ratio: float) -> None:
    rescale(poll.axes[i], ratio)
    poll.log_size += math.log(ratio) / len(poll.axes)


@inlined
def _pin_to_faces(poll: Curvature, state: State) -> None:
    """Let axis `j` alone move a variable `j` that a step would push out of bounds.

    The same goes for one whose grid has become too coarse for the step. The rest stay loose.
    """
    axes = poll.axes
    poll.loose_count = 0
    for j in range(len(axes)):
        reach = state.step * state.scale[j]
        inside = (
            state.lower[j] < state.x[j] - 0.5 * reach and state.x[j] + 0.5 * reach < state.upper[j]
        )
        if inside and reach >= state.grid[j]:
            poll.loose[poll.loose_count] = j
            poll.loose_count += 1
            continue
        isolate(axes, j, poll.settled, axes[:0])
        length = abs(axes[j, j])
        fill(axes[j], 0.0)
        axes[j, j] = length


@inlined
def _mix(poll: Curvature, state: State) -> None:
    """Rotate random pairs of loose axes, which costs far less than a random orthogonal matrix."""
    count = poll.loose_count
    for first in range(count if count > 1 else 0):
        second = (first + 1 + below(state, count - 1)) % count
        # The rational parametrization of the circle spares two trigonometric calls.
        tangent = 2.0 * uniform(state) - 1.0
        cosine, sine = (1.0 - tangent**2) / (1.0 + tangent**2), 2.0 * tangent / (1.0 + tangent**2)
        rotate(poll.axes[poll.loose[first]], poll.axes[poll.loose[second]], cosine, sine)


@inlined
def _even_out(poll: Curvature, state: State) -> None:
    record, logs = state.poll, poll.logs
    floor = max(1e-2 * largest_bend(record), 2.0 * noise_at(state, record.center_value))
    if not floor > 1e-17 * abs(record.center_value):
        return
    total, count = 0.0, 0
    for i in range(len(logs)):
        logs[i] = math.log(max(bend(record, i), floor))
        if math.isfinite(logs[i]):
            total, count = total + logs[i], count + 1
    for i in range(len(logs)):
        if math.isfinite(logs[i]):
            unevenness = min(max(logs[i] - total / count, -2.0), 2.0)
            _stretch(poll, i, math.exp(-0.5 * poll.rate * unevenness))
