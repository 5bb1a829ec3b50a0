"""The protocol of search steps."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from ..compiled import Matrix, Vector
from ..part import Part, write_rows
from ..state import State


class SearchStep(Part):
    """Base class of search steps: any points worth trying before the poll.

    Each iteration runs the search steps in order, and ends after the first that succeeds. If
    none does, it polls. A step that measures rather than searches sets `on_mesh` to False, so that
    its points are not rounded to a mesh.
    """

    on_mesh = True

    def capacity(self, state: State) -> int:
        """Return the most points that one call of `propose` can write."""
        return 2 * len(state.x) + 16

    def propose(self, state: State, out: Matrix) -> int:
        """Write points into the first rows of `out`, and return their number, or 0 to pass."""
        raise NotImplementedError

    def observe(self, state: State, points: Matrix, values: Vector) -> bool:
        """Learn from the proposed points, and return whether to propose again at once.

        The points are as evaluated: inside the bounds, and on any mesh or grid. A value is inf
        where there is none. ``state.x`` has already moved to any better point.
        """
        return False


class Reviving(SearchStep):
    """A search step that also gets a turn after convergence, with ``state.converged`` set.

    It can then start the search again with `patternsearch.epochs.restart`.
    """


class SearchFunction(SearchStep):
    """A search step given as ``function(state) -> points``, or None to pass."""

    def __init__(self, function: Callable[[State], ArrayLike | None]) -> None:
        self.function = function

    def capacity(self, state: State) -> int:
        """Leave room for any reasonable number of points."""
        return 4 * len(state.x) + 1024

    def propose(self, state: State, out: Matrix) -> int:
        """Call the function."""
        return write_rows(out, self.function(state), "search step")
