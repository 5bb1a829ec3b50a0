"""Algorithm 1 of Shabanzadeh, Abu Hassan and Leong, for any number of classes.

The paper, "A Derivative-Free Optimization Method for Solving Classification Problem", leaves the
starts and the step sizes open. docs/papers.md lists the choices made here.
"""

from collections.abc import Callable

import numpy as np

import patternsearch

from .costs import plain_cost
from .distances import nearest_two
from .margin import Sample
from .placement import best_start

_N_STARTS = 200
_STEP_TOL = 1e-6  # Relative to the first step.


class _Class:
    """The rows of one class, and its centers so far."""

    def __init__(self, sample: Sample, q: float, max_iter: int) -> None:
        self.X, self.weights, self.q, self.max_iter = sample.X, sample.weights, q, max_iter
        mean = np.average(self.X, axis=0, weights=self.weights)
        self.step = np.average(np.abs(self.X - mean).mean(axis=1), weights=self.weights) or 1.0
        center, self.cost = self._search(mean, np.full(len(self.X), np.inf))  # step 1
        self.centers, self.first_cost = center[None], self.cost

    def _search(
        self, start: np.ndarray, caps: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, float]:
        """Run the paper's Algorithm 2 on the sum of the capped distances from ``rows``."""
        result = patternsearch.minimize(
            plain_cost,
            start,
            args=(self.X[rows], self.weights[rows], caps[rows], self.q),
            method="gps",
            initial_step=self.step,
            step_tol=_STEP_TOL * self.step,
            max_iter=self.max_iter,
            max_evals=1 + 2 * start.size * self.max_iter,
            rng=0,
        )
        return result.x, result.fun

    def _distances(self, centers: np.ndarray) -> np.ndarray:
        return nearest_two(self.X, centers, self.q)[1]

    def improve_newest(self, rivals: np.ndarray) -> None:
        """Refit the newest center to those of its rows that are classified right (steps 2 to 4)."""
        newest, older = self._distances(self.centers[-1:]), self._distances(self.centers[:-1])
        kept = (newest <= older) & (newest < self._distances(rivals))
        if kept.any():
            self.centers[-1] = self._search(self.centers[-1], np.full_like(older, np.inf), kept)[0]

    def add_center(self) -> float:
        """Find the next center, and return the relative change of the cost (steps 5 to 7)."""
        caps = self._distances(self.centers)
        candidates = np.linspace(0, len(caps) - 1, min(len(caps), _N_STARTS)).astype(np.intp)
        start = best_start(self.X, self.weights, caps, self.q, candidates)
        center, cost = self._search(start, caps)
        change, self.cost = abs(cost - self.cost), cost
        self.centers = np.concatenate([self.centers, center[None]])
        return change / self.first_cost if self.first_cost > 0 else 0.0


def grow_as_published(
    sample: Sample,
    q: float,
    *,
    n_centers: int | None,
    tol: float,
    max_iter: int,
    advance: Callable[[], object],
) -> list[np.ndarray]:
    """Return each class's centers: ``n_centers`` of them, or as many as the stopping rule gives."""
    sizes = np.bincount(sample.y)
    classes = [_Class(sample.take(sample.y == c), q, max_iter) for c in range(len(sizes))]
    for _ in range((n_centers or sizes.max() + 1) - 1):
        # Copied now, since step 2 judges every class by the centers from before step 4.
        rivals = [
            np.concatenate([other.centers for other in classes if other is not one])
            for one in classes
        ]
        for one, others in zip(classes, rivals, strict=True):
            one.improve_newest(others)
        change = max([one.add_center() for one in classes])
        advance()
        if n_centers is None and change < tol:
            break
    return [one.centers for one in classes]
