"""The record of the latest poll, and the differences that parts read off it."""

import math

from .compiled import Matrix, Struct, Vector, helper, inlined


class Poll(Struct):
    """The latest poll, which tried ``center + step * scale * directions[i]`` for ``i < size``.

    Attributes
    ----------
    number, epoch : int
        How many polls have been made, and the epoch of this one.
    values : ndarray
        Infinite where a point failed, was not tried, or equals the center.
    center_value : float
        The value at `center`.
    failed : int
        How many of the points were evaluated and gave no value.
    pairs : int
        Half of `size` if the poll tried all directions and its second half mirrors its first,
        and otherwise 0.
    """

    number: int
    epoch: int
    size: int
    step: float
    center: Vector
    center_value: float
    failed: int
    pairs: int
    directions: Matrix
    values: Vector


@helper
def count_pairs(poll: Poll) -> int:
    """Return how many directions the second half mirrors: all of the first half, or none."""
    half = poll.size // 2
    mirrored = poll.size == 2 * half
    for i in range(half):
        first, second = poll.directions[i], poll.directions[half + i]
        for j in range(len(first)):
            mirrored &= first[j] == -second[j]
    return half if mirrored else 0


@inlined
def bend(poll: Poll, i: int) -> float:
    """Return the second difference along direction ``i < poll.pairs``."""
    return poll.values[i] + poll.values[poll.pairs + i] - 2.0 * poll.center_value


@inlined
def slope(poll: Poll, i: int) -> float:
    """Return the central difference along direction ``i < poll.pairs``."""
    return 0.5 * (poll.values[i] - poll.values[poll.pairs + i])


@helper
def largest_bend(poll: Poll) -> float:
    """Return the largest finite second difference, or 0."""
    largest = 0.0
    for i in range(poll.pairs):
        if math.isfinite(bend(poll, i)):
            largest = max(largest, bend(poll, i))
    return largest


@helper
def largest_change(poll: Poll) -> float:
    """Return the largest finite change from the value at the center, or 0."""
    largest = 0.0
    for value in poll.values[: poll.size]:
        if value < math.inf:
            largest = max(largest, abs(value - poll.center_value))
    return largest


@inlined
def is_at_edge(poll: Poll) -> bool:
    """Return whether a quarter of the points have failed."""
    return 4 * poll.failed >= poll.size > 0
