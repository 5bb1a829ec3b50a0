"""Resuming a search from its log, and checking that the log is of the same functions."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ..compiled import Vector
from ..losses import LOSSES
from ..outputs import excesses, has_failed, join_responses
from ..problem.replies import Evaluation
from ..problem.statement import Problem
from ..state import noise_at
from ..status import Status
from .batches import constraint_values
from .ledger import Ledger
from .log import Log, another_problem, successes

# Three calls show whether values are random. Their spread can be small by chance, so a log is
# refused only after more.
_REPEATS, _MOST_REPEATS = 3, 8
# The best logged value is a lucky draw, some 3 to 4 deviations low. The range of three draws is
# about 1.7 deviations, and that of eight about 2.8.
_RANGES = 4.0
# Another build of a library may round differently.
_ROUNDING = 1e-9


class Checkpoint:
    """The log of one run.

    ``start(seed, known, expected)`` runs a search until it needs a new evaluation. `evaluate` calls
    the user's functions outside the budget, and is None where only the user can.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        problem: Problem,
        start: Callable[[int, list[Evaluation], list[Evaluation]], Ledger],
        evaluate: Callable[[Vector], Evaluation] | None,
    ) -> None:
        self.problem, self.start, self.evaluate = problem, start, evaluate
        self.log = Log(path, _describe(problem), problem.reader.shared)
        self.unconfirmed = {
            one.x.tobytes(): one for one in successes(self.log.contents.evaluations)
        }

    def close(self) -> None:
        """Let another run have the log."""
        self.log.close()

    def resume(self, seed: int, seeded: bool) -> Ledger:
        """Return the search where the log leaves it, or refuse a log of other functions."""
        try:
            ledger = self._replay(seed, seeded)
            if not self.confirm_best(ledger):
                return ledger
            if self._should_retry(ledger):
                self.log.open_leg(seed=seed, retry=True)
                ledger = self.start(seed, successes(self.log.contents.evaluations), [])
        except BaseException:
            self.close()
            raise
        ledger.log = self.log
        return ledger

    def _replay(self, seed: int, seeded: bool) -> Ledger:
        """Replay the log's last leg, or else open a new one that knows all of its points.

        The search is deterministic, so given the logged values it comes to the very state in
        which it was stopped. It does not if the algorithm, an option or the seed has changed.
        """
        contents = self.log.contents
        logged, split = contents.evaluations, contents.leg_start
        if contents.seed is not None and (seed == contents.seed or not seeded):
            ledger = self.start(contents.seed, logged[:split], logged[split:])
            if not ledger.has_diverged():
                return ledger
        self.log.open_leg(seed=seed)
        return self.start(seed, logged, [])

    def _should_retry(self, ledger: Ledger) -> bool:
        """Return whether the logged failures may be those of an objective that is now mended."""
        failed = [one for one in self.log.contents.evaluations if has_failed(one.outputs)]
        result = ledger.driver.result(tables=False)
        if not failed or not result.fun < np.inf or result.status == Status.OUTAGE:
            return bool(failed)
        # A minimum on the edge of a failing region stands only as long as that region does.
        converged = result.success and result.status != Status.TARGET_REACHED
        if not converged or self.evaluate is None:
            return False
        try:
            return not has_failed(self.evaluate(failed[-1].x).outputs)
        except Exception:  # it fails still, now without `on_error="skip"`
            return False

    def confirm_best(self, ledger: Ledger) -> bool:
        """Check the best point if only the log vouches for it. Return False if it now fails."""
        driver = ledger.driver
        logged = self.unconfirmed.pop(driver.result(tables=False).x.tobytes(), None)
        if logged is None:
            return True
        if self.evaluate is None:
            self._check_constraints(logged)
            return True
        state = driver.machine.state
        fresh = self._reproduce(logged, noise_at(state, state.best_value))
        if fresh is None:
            driver.machine.status, driver.pending = Status.OUTAGE, 0
        elif len(fresh.constraint_values) > len(logged.constraint_values):  # a log of format 1
            driver.fit(fresh)
            driver.machine.best_responses = join_responses(fresh.residuals, fresh.constraint_values)
        return fresh is not None

    def _reproduce(self, logged: Evaluation, noise: float) -> Evaluation | None:
        """Return a new evaluation that agrees with a logged one, or None if all fail."""
        assert self.evaluate is not None
        repeats: list[Vector] = []
        for calls in range(1, _MOST_REPEATS + 1):
            fresh = self.evaluate(logged.x)
            if not has_failed(fresh.outputs):
                repeats.append(fresh.outputs)
                if _agree(logged.outputs, repeats):
                    return fresh
            is_random = noise > 0.0 or len({one.tobytes() for one in repeats}) > 1
            if calls >= _REPEATS and not is_random:
                break
        if repeats:
            raise another_problem(self.log.path, "the functions now differ at its best point")
        return None

    def _check_constraints(self, logged: Evaluation) -> None:
        """Refuse the log if the constraint functions give other values."""
        reader, repeats = self.problem.reader, []
        if all(one.function is None for one in reader.constraints):
            return
        own = next(outputs for one, outputs in self.log.contents.written if one is logged)
        for _ in range(_MOST_REPEATS):
            others = constraint_values(reader.constraints, logged.x)
            reply = 0.0 if reader.shared is None else (0.0, own)
            repeats.append(excesses(reader.read(logged.x, reply, others).outputs))
            if _agree(excesses(logged.outputs), repeats):
                return
        raise another_problem(self.log.path, "the constraints now differ at its best point")


def _agree(logged: Vector, repeats: list[Vector]) -> bool:
    """Return whether repeats give the logged outputs, up to rounding and their own spread."""
    if any(one.shape != logged.shape for one in repeats):
        return False
    with np.errstate(invalid="ignore"):
        spread = np.nan_to_num(np.ptp(repeats, axis=0)) if len(repeats) >= _REPEATS else 0.0
    return np.allclose(np.mean(repeats, axis=0), logged, rtol=_ROUNDING, atol=_RANGES * spread)


def _describe(problem: Problem) -> dict[str, Any]:
    """Return what a log must agree on with a problem, as JSON data."""
    box, constraints = problem.box, problem.constraints
    return {
        "lower": box.lower.tolist(),
        "upper": box.upper.tolist(),
        "grid": box.grid.tolist(),
        "linear": np.c_[constraints.matrix, constraints.lower, constraints.upper].tolist(),
        "nonlinear": [[one.lower.tolist(), one.upper.tolist()] for one in constraints.nonlinear],
        "loss": LOSSES[problem.reader.loss],
    }
