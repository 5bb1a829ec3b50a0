"""From a seed to a problem, a start, a disguise and the call that states them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from patternsearch import OutputConstraint

from .constrained import CONSTRAINED
from .disguises import Disguise, choose_names, draw_disguise
from .fits import FITS
from .problem import Problem
from .unconstrained import KINKED, MIXED_INTEGER, SMOOTH

KINDS = {
    "smooth": SMOOTH,
    "kinked": KINKED,
    "curve fit": FITS,
    "constrained": CONSTRAINED,
    "mixed-integer": MIXED_INTEGER,
}
FAMILIES = [(kind, family) for kind, families in KINDS.items() for family in families]
# The accuracy asked for is a share of the initial gap, which must not be small by luck.
LEAST_INITIAL_GAP = 0.5


@dataclass(frozen=True)
class Case:
    """One run. `problem`, `start` and `box` are in natural units.

    With `as_output`, the objective returns the nonlinear constraints' values. With `raises`, a
    call that fails raises an exception instead of returning NaN.
    """

    seed: int
    kind: str
    family: str
    problem: Problem
    start: np.ndarray
    box: tuple[np.ndarray, np.ndarray]
    disguise: Disguise
    as_output: bool
    raises: bool

    def __str__(self) -> str:
        form = " as output" if self.as_output else ""
        disguises = " + ".join(self.disguise.names) or "plain"
        return f"{self.kind}: {self.family}{form} n={len(self.start)} [{disguises}]"

    def arguments(self) -> dict[str, Any]:
        """Return the keywords of `minimize`, with an objective that has not been called yet."""
        problem, stated = self.problem, self.disguise.stated
        arguments = {"fun": self._objective(), "rng": self.seed}
        if "wide box, no x0" not in self.disguise.names:
            arguments["x0"] = stated(self.start)
        if np.isfinite(self.box).any():
            arguments["bounds"] = Bounds(*map(stated, self.box))
        if problem.linear or problem.nonlinear:
            arguments["constraints"] = [self._linear() if problem.linear else self._nonlinear()]
        if np.any(problem.integer):
            arguments["integrality"] = problem.integer
        if self.raises:
            arguments["on_error"] = "skip"
        return arguments

    def _objective(self) -> Callable[[np.ndarray], Any]:
        disguise, calls, luck = self.disguise, count(), np.random.default_rng(self.seed)

        def fun(x):
            if next(calls) in disguise.down or luck.random() < disguise.flakiness:
                if self.raises:
                    raise ConnectionError("The simulator is down.")
                return np.nan
            with np.errstate(all="ignore"):
                value = self.problem.fun(disguise.natural(x))
                value = disguise.rounded(disguise.objective_scale * value)
            return (value, self._constraint_values(x)) if self.as_output else value

        return fun

    def _linear(self) -> LinearConstraint:
        linear, disguise = self.problem.linear, self.disguise
        scales, shift = disguise.linear_scales, linear.A @ disguise.origin
        matrix = scales[:, None] * linear.A / disguise.units
        return LinearConstraint(matrix, scales * (linear.lb + shift), scales * (linear.ub + shift))

    def _nonlinear(self) -> NonlinearConstraint | OutputConstraint:
        # The limits are rounded like the values, so that every feasible point still looks so.
        limits = map(self._reported, (self.problem.nonlinear.lb, self.problem.nonlinear.ub))
        if self.as_output:
            return OutputConstraint(*limits)
        return NonlinearConstraint(self._constraint_values, *limits)

    def _constraint_values(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self._reported(self.problem.nonlinear.fun(self.disguise.natural(x)))

    def _reported(self, values: np.ndarray) -> np.ndarray:
        scaled = self.disguise.nonlinear_scales * values
        return np.array([self.disguise.rounded(value) for value in scaled])


def build_case(seed: int, disguises: Collection[str] | None = None) -> Case:
    """Return a seed's case. `disguises` replaces the names that it draws, and nothing else."""
    rng, choosing, drawing = np.random.default_rng(seed).spawn(3)
    kind, family = FAMILIES[rng.integers(len(FAMILIES))]
    problem = family(rng)
    start = _draw_start(rng, problem)
    names = choose_names(choosing, problem) if disguises is None else disguises
    disguise = draw_disguise(drawing, problem, names)
    box = _draw_box(rng, problem, start, disguise.widening)
    as_output = rng.random() < 0.5 and problem.nonlinear is not None
    raises = rng.random() < 0.5 and bool(disguise.down or disguise.flakiness)
    return Case(seed, kind, family.__name__, problem, start, box, disguise, as_output, raises)


def _draw_start(rng: np.random.Generator, problem: Problem) -> np.ndarray:
    size = len(problem.solution)
    # A shallow problem needs a start farther out.
    for tries in count():
        if problem.local:
            start = problem.solution * 3 ** rng.uniform(-1, 1, size)
        else:
            start = problem.solution + rng.uniform(-3, 3, size) * (1 + tries // 100)
        start = np.where(problem.may_vanish, _with_accidents(rng, start), start)
        start = np.where(problem.integer, start.round(), start).clip(problem.lower, problem.upper)
        if abs(problem.fun(start) - problem.optimum) >= LEAST_INITIAL_GAP:
            return start


def _with_accidents(rng: np.random.Generator, start: np.ndarray) -> np.ndarray:
    """Sometimes make one entry or all of them 0, or one tiny, as rounding error leaves it."""
    one = np.arange(len(start)) == rng.integers(len(start))
    tiny = 10 ** rng.uniform(-16, -6)
    starts = [start, np.zeros(len(start)), np.where(one, 0, start), np.where(one, tiny, start)]
    return rng.choice(starts, p=[0.7, 0.1, 0.1, 0.1])


def _draw_box(
    rng: np.random.Generator, problem: Problem, start: np.ndarray, widening: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return bounds around the start and the solution. Without widening, half are open."""
    below, above = rng.uniform(1, 4, (2, len(start)))
    is_open, one_sided = rng.random(2) < 0.5
    if widening > 1:
        below, above = below * (1 if one_sided else widening), above * widening
    elif is_open:
        below = above = np.inf
    lower = np.floor(np.minimum(start, problem.solution) - below)
    upper = np.ceil(np.maximum(start, problem.solution) + above)
    return np.maximum(lower, problem.lower), np.minimum(upper, problem.upper)
