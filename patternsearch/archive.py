"""The evaluations of a run, as parts read them."""

import numpy as np

from .compiled import Flags, Matrix, Struct, Vector, inlined

# A compiled objective keeps only so many evaluations, which stay in the processor's cache. A part
# that reads no further back proposes the same points however the objective is called.
RECENT = 4096


class Archive(Struct):
    """The latest evaluations, known and resumed ones included, in the order of their acceptance.

    Evaluation ``i`` is in row ``i % len(points)``, for the last ``len(points)`` of the `count`
    so far. Only the engine writes here. It may replace the arrays between two calls of a part.

    Attributes
    ----------
    count : int
        How many evaluations there have been.
    points : ndarray
        The free variables.
    outputs : ndarray
        The objective and the constraints, laid out as ``state.outputs``. The objective is NaN or
        inf where the evaluation failed.
    responses : ndarray
        What the user's functions returned besides: any residuals, then the constraints' values.
    seconds : ndarray
        The duration, or NaN where it was not measured.
    lost : ndarray of bool
        The evaluation failed during an outage, so it says nothing about its point.
    """

    count: int
    next_row: int
    points: Matrix
    outputs: Matrix
    responses: Matrix
    seconds: Vector
    lost: Flags

    def __init__(self, rows: int, size: int) -> None:
        self.points, self.outputs = np.empty((rows, size)), np.empty((rows, 1))
        self.responses, self.seconds = np.empty((rows, 0)), np.empty(rows)
        self.lost = np.zeros(rows, dtype=bool)


@inlined
def kept(archive: Archive) -> int:
    """Return how many rows hold an evaluation. They are the first ones."""
    return min(archive.count, len(archive.points))


@inlined
def latest(archive: Archive, age: int) -> int:
    """Return the row of the evaluation that has `age` later ones, for ``age < kept(archive)``."""
    row = archive.next_row - 1 - age
    return row + len(archive.points) if row < 0 else row
