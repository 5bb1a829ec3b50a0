"""Changes to how a problem is stated that leave its solution where it is."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from .problem import Problem

ROUNDINGS = ("6 digits", "float32")
OUTAGES = ("outage", "flaky", "permanent outage")
# A run has at most one disguise from each group.
GROUPS = (
    ("units",),
    ("origin",),
    ("wide box", "wide box, no x0"),
    ("constraint scale",),
    ("objective scale",),
    ROUNDINGS,
    OUTAGES,
)
DISGUISES = tuple(name for group in GROUPS for name in group)


@dataclass(frozen=True)
class Disguise:
    """The solver sees ``units * (x + origin)``, and values that are scaled and then rounded.

    The objective fails at the calls whose numbers, from 0, are in `down`, and at a share
    `flakiness` of the others.
    """

    names: tuple[str, ...]
    units: np.ndarray
    origin: np.ndarray
    widening: float
    objective_scale: float
    linear_scales: np.ndarray
    nonlinear_scales: np.ndarray
    down: range
    flakiness: float

    def stated(self, natural: np.ndarray) -> np.ndarray:
        return self.units * (natural + self.origin)

    def natural(self, stated: np.ndarray) -> np.ndarray:
        return stated / self.units - self.origin

    def rounded(self, value: float) -> float:
        if "6 digits" in self.names:
            return float(f"{value:.6g}")
        return float(np.float32(value) if "float32" in self.names else value)

    def hidden_gap(self, optimum: float) -> float:
        """Return how far above `optimum` a value can lie and still be rounded to the same."""
        size = abs(optimum) * self.objective_scale
        if "6 digits" in self.names and size:
            return 10 ** (np.floor(np.log10(size)) - 5) / self.objective_scale
        if "float32" in self.names:
            return float(np.spacing(np.float32(size))) / self.objective_scale
        return 0.0


def choose_names(rng: np.random.Generator, problem: Problem) -> tuple[str, ...]:
    """Return no disguise, one, or several."""
    unfit = {"wide box, no x0"} if problem.local else set()
    if not (problem.linear or problem.nonlinear):
        unfit.add("constraint scale")
    groups = [names for group in GROUPS if (names := [one for one in group if one not in unfit])]
    count = rng.choice(5, p=[0.05, 0.5, 0.2, 0.15, 0.1])
    chosen = sorted(rng.choice(len(groups), count, replace=False))
    return tuple(str(rng.choice(groups[index])) for index in chosen)


def draw_disguise(rng: np.random.Generator, problem: Problem, names: Collection[str]) -> Disguise:
    """Draw every disguise and keep those in `names`, so that none depends on the others."""

    def factors(name, least, most, count=None):
        return 10 ** (rng.uniform(least, most, count) * any(one.startswith(name) for one in names))

    size = len(problem.solution)
    # At 1e9 lengths from the origin, float64 still resolves about 1e-7 of a length.
    origin = rng.choice([-1, 1, 1], size) * factors("origin", 2, 9, size) * ("origin" in names)
    linear, nonlinear = (len(one.ub) if one else 0 for one in (problem.linear, problem.nonlinear))
    return Disguise(
        names=tuple(names),
        units=np.where(problem.integer, 1.0, factors("units", -18, 12, size)),
        origin=np.where(problem.integer, origin.round(), origin),
        widening=factors("wide box", 1, 12),
        objective_scale=factors("objective scale", -12, 9),
        linear_scales=factors("constraint scale", -9, 9, linear),
        nonlinear_scales=factors("constraint scale", -9, 9, nonlinear),
        down=_draw_outage(rng, size, names),
        flakiness=rng.uniform(0.02, 0.15) * ("flaky" in names),
    )


def _draw_outage(rng: np.random.Generator, size: int, names: Collection[str]) -> range:
    share, length = rng.random(), int(rng.integers(5, 31))
    if "permanent outage" in names:
        # It begins too early for a search to have converged.
        return range(1 + int(share * 5 * (size + 1)), 2**62)
    first = 1 + int(share * 30 * (size + 1))
    return range(first, first + length * ("outage" in names))
