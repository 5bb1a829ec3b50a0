"""A search step for variables that tend to zero."""

from ..compiled import Matrix, jit
from ..state import State
from .base import SearchStep

# A variable below this share of its first move may be exactly zero at the minimum.
_NEGLIGIBLE = 1e-7


class Zeros(SearchStep):
    """After a poll, try exactly 0 for the variables that have all but vanished.

    Convergence is judged against each variable's own size, so one that tends to 0 would
    otherwise be followed for many more digits.
    """

    poll_number: int

    def start(self, state: State) -> None:
        """Reset the count."""
        self.poll_number = 0

    @jit
    def propose(self, state: State, out: Matrix) -> int:
        """Write the point. The engine skips it if it is the incumbent."""
        if self.poll_number == state.poll.number:
            return 0
        self.poll_number = state.poll.number
        for j in range(len(state.x)):
            vanished = abs(state.x[j]) < _NEGLIGIBLE * state.initial_step * state.scale[j]
            out[0, j] = 0.0 if vanished else state.x[j]
        return 1
