"""The evaluations of the archive that are nearest to the trust region's center."""

import math

import numpy as np

from ...archive import kept, latest
from ...compiled import Indices, Matrix, Struct, Vector, helper, inlined
from ...epochs import is_exploring
from ...merit import merit
from ...outputs import excesses, has_failed
from ...state import State
from ...vectors import assign, norm
from .region import Region, locate

# In radii. A nearer point differs from the center by little but rounding, and the kernel of a
# farther one would overflow.
_NEAREST, _FARTHEST = 1e-7, 1e12
# For each variable: how many samples help beyond those that fix a quadratic, and how many at most.
_SPARE_PER_VARIABLE = 2.0
_MOST_PER_VARIABLE = 7.0
# A fit costs the cube of the samples, and their square for each output. These bound both, as far as
# two samples for each variable allow.
_MOST_SAMPLES = 200
_MOST_WORK = 3e7


class Samples(Struct):
    """The nearest evaluations, in the order of their distance.

    Only they and the evaluations since are ever compared, so the archive's length costs nothing.

    Attributes
    ----------
    rows, offsets, distances : ndarray
        The first `count` hold the samples' rows in the archive, and where they are in the region.
    center : int
        The center's row, or -1.
    seen : int
        How many evaluations of the archive have been considered.
    """

    count: int
    rows: Indices
    offsets: Matrix
    distances: Vector
    center: int
    seen: int
    candidates: Indices
    offset: Vector

    def __init__(self, size: int, outputs: int) -> None:
        capacity = _capacity(size, outputs)
        self.rows, self.candidates = np.zeros((2, capacity + 1), dtype=np.int64)
        self.offsets, self.distances = np.zeros((capacity, size)), np.zeros(capacity)
        self.offset = np.zeros(size)


def _capacity(size: int, outputs: int) -> int:
    coefficients = (size + 1) * (size + 2) // 2
    useful = min(coefficients + _SPARE_PER_VARIABLE * size, _MOST_PER_VARIABLE * size + 2)
    affordable = min(_MOST_SAMPLES, math.sqrt(_MOST_WORK / max(outputs, 1)))
    return int(min(useful, max(affordable, 2 * size + 1)))


@inlined
def forget(samples: Samples) -> None:
    """Have the next `gather` go through the whole archive."""
    samples.count, samples.center, samples.seen = 0, -1, 0


@helper
def gather(samples: Samples, state: State, region: Region) -> bool:
    """Center the region, and find its samples. Return False if the archive has lost the center."""
    archive, old = state.archive, samples.count
    for i in range(old):
        samples.candidates[i] = samples.rows[i]
    if samples.center >= 0:
        samples.candidates[old] = samples.center
        old += 1
    new = min(archive.count - samples.seen, kept(archive))
    samples.center = _find_center(samples, state, old)
    if samples.center < 0:
        return False
    assign(region.center, archive.points[samples.center])
    samples.count, samples.seen = 0, archive.count
    for age in range(new):
        _consider(samples, state, region, latest(archive, age))
    for row in samples.candidates[:old]:
        overwritten = (latest(archive, 0) - row) % len(archive.points) < new
        if not overwritten:
            _consider(samples, state, region, row)
    return True


@inlined
def _find_center(samples: Samples, state: State, old: int) -> int:
    """Return the incumbent's row, or that of a sample which new penalties have put ahead of it."""
    archive, center, least = state.archive, -1, state.value
    for age in range(kept(archive)):
        row = latest(archive, age)
        if _are_equal(archive.points[row], state.x) and not has_failed(archive.outputs[row]):
            center = row
            break
    # An exploration has left better points behind on purpose.
    penalized = len(excesses(state.outputs)) > 0 and not is_exploring(state)
    for row in samples.candidates[: old if penalized else 0]:
        value = merit(state, archive.outputs[row])
        if value < least:
            center, least = row, value
    return center


@inlined
def _are_equal(first: Vector, second: Vector) -> bool:
    equal = True
    for j in range(len(first)):
        equal &= first[j] == second[j]
    return equal


@helper
def _consider(samples: Samples, state: State, region: Region, row: int) -> None:
    """Insert an evaluation in its place, if it is near enough."""
    if not abs(merit(state, state.archive.outputs[row])) < math.inf:
        return
    locate(region, state.archive.points[row], samples.offset)
    distance, place = norm(samples.offset), samples.count
    while place > 0 and samples.distances[place - 1] > distance:
        place -= 1
    if place == len(samples.distances) or not _NEAREST < distance < _FARTHEST:
        return
    samples.count = min(samples.count + 1, len(samples.distances))
    for i in range(samples.count - 1, place, -1):
        samples.rows[i], samples.distances[i] = samples.rows[i - 1], samples.distances[i - 1]
        assign(samples.offsets[i], samples.offsets[i - 1])
    samples.rows[place], samples.distances[place] = row, distance
    assign(samples.offsets[place], samples.offset)
