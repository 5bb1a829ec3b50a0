"""What a solver sees of a problem: it counts the evaluations, scores them and ends the run."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint

from .problem import FEASIBILITY_TOLERANCE, LOSSES, Problem, random_stream

# Repeated points are free in a constrained run, so a solver that only repeats needs a limit.
CALLS_PER_EVALUATION = 20


class Finished(Exception):
    """Raised through the solver when the problem is solved or the budget is spent."""


@dataclass
class Trace:
    """The best-so-far curve of a run, reduced to the evaluations that gained a digit."""

    hits: list[int] = field(default_factory=list)  # hits[k] first reached tau = 10 ** -(k + 1)
    gap: float = math.inf  # the least (f - f*) / initial gap at an admissible point
    evaluations: int = 0
    seconds: float = 0.0  # CPU time, less that of the objective where the suite measures it
    ending: str = "killed"  # or "solved", "budget", "stopped", or the solver's exception

    def cost(self, digits: int) -> float:
        """Return the evaluations spent to reach tau = 10 ** -digits; infinite if never."""
        return self.hits[digits - 1] if len(self.hits) >= digits else math.inf


class Blackbox:
    """One run's objective and constraints.

    `report` is given the trace at each new digit and at the end, so that the progress of a
    solver that crashes or hangs is not lost.
    """

    def __init__(
        self,
        problem: Problem,
        budget: int,
        digits: int,
        report: Callable[[Trace], None] = lambda trace: None,
    ) -> None:
        self.problem = problem
        self.budget = budget
        self.trace = Trace()
        self._digits = digits
        self._report = report
        self._noise = random_stream("noise", problem.name)
        self._seen: dict[bytes, tuple[float, np.ndarray]] = {}
        self._calls = 0
        self._started = time.process_time()

    @property
    def constraints(self) -> list[LinearConstraint | NonlinearConstraint]:
        linear, nonlinear = self.problem.linear, self.problem.nonlinear
        if not nonlinear:
            return [*linear]
        counted = NonlinearConstraint(lambda x: self._shared(x)[1], nonlinear.lb, nonlinear.ub)
        return [*linear, counted]

    def fun(self, x: np.ndarray) -> float:
        problem = self.problem
        if problem.nonlinear:
            return self._shared(x)[0]
        value = self._charge(x, problem.fun(x), None)
        return value * (1 + problem.noise * self._noise.normal()) if problem.noise else value

    def residuals(self, x: np.ndarray) -> np.ndarray:
        """Return the vector whose loss is the objective, at the cost of one evaluation."""
        residuals = self.problem.residuals(x)
        self._charge(x, LOSSES[self.problem.loss](residuals), None)
        return residuals

    def close(self, ending: str) -> None:
        """Record why the run ended, unless that is known already."""
        if self.trace.ending == "killed":
            self.trace.ending = ending
            self._publish()

    def _shared(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the objective and the constraints, charging once for each point."""
        self._calls += 1
        if self._calls > CALLS_PER_EVALUATION * self.budget:
            self._finish("stopped")
        key = x.tobytes()
        if key not in self._seen:
            outputs = self.problem.nonlinear.fun(x)
            self._seen[key] = self._charge(x, self.problem.fun(x), outputs), outputs
        value, outputs = self._seen[key]
        return value, outputs.copy()

    def _charge(self, x: np.ndarray, value: float, outputs: np.ndarray | None) -> float:
        problem, trace = self.problem, self.trace
        if trace.ending != "killed":  # the solver swallowed the first exception
            raise Finished
        trace.evaluations += 1
        value = float(value)
        gap = (value - problem.optimum) / problem.initial_gap
        if gap < trace.gap and self._admits(x, outputs):
            self._improve(gap)
        if trace.evaluations >= self.budget:
            self._finish("budget")
        return value

    def _admits(self, x: np.ndarray, outputs: np.ndarray | None) -> bool:
        problem = self.problem
        if problem.bounds is not None and not problem.in_domain(x):
            return False
        unconstrained = not (problem.linear or problem.nonlinear)
        return unconstrained or problem.violation(x, outputs) <= FEASIBILITY_TOLERANCE

    def _improve(self, gap: float) -> None:
        trace = self.trace
        trace.gap = gap
        while gap <= 10.0 ** -(len(trace.hits) + 1):
            trace.hits.append(trace.evaluations)
            if len(trace.hits) == self._digits:
                self._finish("solved")
            self._publish()

    def _finish(self, ending: str) -> None:
        self.close(ending)
        raise Finished

    def _publish(self) -> None:
        self.trace.seconds = time.process_time() - self._started
        self._report(self.trace)


class TimedBlackbox(Blackbox):
    """A black box whose own CPU time is not charged to the solver."""

    def fun(self, x: np.ndarray) -> float:
        entered = time.process_time()
        value = super().fun(x)
        self._started += time.process_time() - entered
        return value
