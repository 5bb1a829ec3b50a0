"""Judge a result by the true problem at the point that it returns."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import OptimizeResult

from .cases import Case

GAP_TOLERANCE = 1e-4
VIOLATION_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Verdict:
    """`gap` is a share of the natural start's gap, and `violation` is in natural units.

    A run is not `solvable` if its objective goes down for good.
    """

    solvable: bool
    solved: bool
    false_success: bool
    gap: float
    violation: float
    nfev: int
    status: str

    @property
    def unsolved(self) -> bool:
        return self.solvable and not self.solved


def judge(case: Case, result: OptimizeResult) -> Verdict:
    """Return whether `result` solves the case, and whether it wrongly says so."""
    problem, disguise = case.problem, case.disguise
    initial_gap = abs(problem.fun(case.start) - problem.optimum)
    with np.errstate(all="ignore"):
        x = disguise.natural(result.x)
        gap, violation = problem.fun(x) - problem.optimum, problem.violation(x)
    allowed_gap = GAP_TOLERANCE * initial_gap + disguise.hidden_gap(problem.optimum)
    solved = bool(gap <= allowed_gap and violation <= VIOLATION_TOLERANCE)
    solvable = "permanent outage" not in disguise.names
    cut_off = not solvable and result.nfev > disguise.down.start
    return Verdict(
        solvable=solvable,
        solved=solved,
        false_success=bool(result.success and (cut_off or not solved)),
        gap=float(gap / initial_gap),
        violation=violation,
        nfev=result.nfev,
        status=getattr(result.status, "name", str(result.status)),
    )
