"""Why a run ended."""

from enum import IntEnum


class Status(IntEnum):
    """The values of ``result.status``."""

    RUNNING = -1
    CONVERGED = 0
    MAX_EVALS = 1
    MAX_ITER = 2
    MAX_TIME = 3
    TARGET_REACHED = 4
    NO_FINITE_VALUE = 5
    UNBOUNDED = 6
    INFEASIBLE = 7
    INTERRUPTED = 8
    RESTARTS_DONE = 9
    OUTAGE = 10
    FLAT = 11
    UNRESOLVED = 12
    CALLBACK = 99  # as in SciPy

    def __str__(self) -> str:
        return self.name

    @property
    def success(self) -> bool:
        """Whether the run ended as asked, at a feasible point."""
        return self in (Status.CONVERGED, Status.TARGET_REACHED, Status.RESTARTS_DONE)

    @property
    def message(self) -> str:
        """The reason in words."""
        return _MESSAGES[self]


_MESSAGES = {
    Status.RUNNING: "The search has not finished.",
    Status.CONVERGED: "Converged: no better point was found down to the smallest step.",
    Status.MAX_EVALS: "The budget of evaluations is spent. Raise `max_evals` to go on.",
    Status.MAX_ITER: "The limit on iterations is reached. Raise `max_iter` to go on.",
    Status.MAX_TIME: "The time limit is reached. Raise `max_time` to go on.",
    Status.TARGET_REACHED: "The objective reached `f_target`.",
    Status.NO_FINITE_VALUE: (
        "No finite value: every point tried gave NaN or inf, or failed. Start where it works."
    ),
    Status.UNBOUNDED: "The objective appears to be unbounded below. Check its sign, or add bounds.",
    Status.INFEASIBLE: (
        "The search converged to a point that violates the constraints. Check that they can "
        "all hold to within `constraint_tol`, or try another start."
    ),
    Status.INTERRUPTED: "The search was interrupted by an exception.",
    Status.RESTARTS_DONE: "The restarts are done, and the search converged at the best point.",
    Status.OUTAGE: (
        "A point that worked before now fails, again and again, so the objective seems to be "
        "down. Mend it, and resume from the `checkpoint` or start from `x`."
    ),
    Status.FLAT: (
        "The objective had the same value wherever it had one, so nothing shows a minimum. Check "
        "that it depends on `x`, and give a start or `bounds` where it varies."
    ),
    Status.UNRESOLVED: (
        "The search ended outside the constraints, so it could not confirm that `x`, its best "
        "feasible point, is a minimum. Start again from `x`, or raise `constraint_tol`."
    ),
    Status.CALLBACK: "`callback` asked to stop.",
}
