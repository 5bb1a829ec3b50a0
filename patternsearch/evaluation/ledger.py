"""An index into the archive, and which of the pending points still need evaluating."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable

import numpy as np

from ..compiled import Matrix, Vector
from ..engine.driver import Driver
from ..problem.replies import Evaluation
from .log import Log


def _key(x: Vector) -> bytes:
    return (x + 0.0).tobytes()  # adding zero turns -0.0 into 0.0


class Ledger:
    """Stands between the driver and whoever evaluates points.

    Results may be recorded in any order, and reach the driver in the order of its batch. With a
    cache, a point that the archive has is not asked for again, and costs nothing from the budget.
    """

    def __init__(self, driver: Driver) -> None:
        self.driver, self.cache = driver, driver.storage.keeps_all
        self.screening = any(c.keep_feasible.any() for c in driver.problem.constraints.nonlinear)
        self.log: Log | None = None
        # With a cache, the archive's row for each point.
        self.index: dict[Hashable, int] = {}
        # Evaluations that have been paid for, but that the driver has not yet taken in.
        self.waiting: dict[Hashable, deque[Evaluation]] = defaultdict(deque)
        # The pending points, those of them that `keep_feasible` rules out, and the rows to ask for.
        self.keys: list[Hashable] = []
        self.barred: set[Hashable] = set()
        self.open: list[int] = []

    def know(self, given: Iterable[Evaluation], logged: list[Evaluation]) -> None:
        """Take in points that the search should start from. Only logged ones count as its own."""
        problem, storage, machine = self.driver.problem, self.driver.storage, self.driver.machine
        for evaluation in given:
            if problem.contains(evaluation.x) and problem.keeps_feasible(evaluation.x):
                self._offer(evaluation)
        storage.known, storage.known_failures = machine.state.archive.count, machine.failed
        for evaluation in logged:
            self._offer(evaluation)
        machine.state.evaluations += len(logged)

    def _offer(self, evaluation: Evaluation) -> None:
        if self.cache:
            self.index[_key(evaluation.x)] = self.driver.machine.state.archive.count
        self.driver.offer(evaluation)

    def expect(self, evaluations: Iterable[Evaluation]) -> None:
        """Take in points that the search is about to ask for again."""
        for evaluation in evaluations:
            self.driver.fit(evaluation)
            self.waiting[_key(evaluation.x)].append(evaluation)

    def has_diverged(self) -> bool:
        """Return whether the search has left expected points aside."""
        return bool(self.waiting.keys() - self.keys)

    def points(self) -> Matrix:
        """Return the points that need evaluating."""
        return self.driver.machine.trials.take(self.open, axis=0)

    def record(self, row: int, evaluation: Evaluation) -> None:
        """Keep and log the evaluation of a row of the batch."""
        self.driver.fit(evaluation)
        self.waiting[self.keys[row]].append(evaluation)
        if self.log is not None:
            self.log.append(evaluation)

    def pass_on(self, values: list[float]) -> None:
        """Record and settle a whole batch at once, where there is no cache and one output."""
        driver = self.driver
        self.keys = []
        driver.machine.results[: len(values), 0] = values
        driver.resume(len(values))
        driver.tick()
        self.keys, self.open = list(range(driver.pending)), list(range(driver.pending))

    def settle(self) -> None:
        """Pass on what is known, until a point needs evaluating or the run has ended."""
        driver = self.driver
        while True:
            told = self._write_known_rows()
            del self.keys[:told]
            driver.resume(told)
            driver.tick()
            if not driver.pending:
                self.open = []
                return
            if not self.keys:
                self._open_batch()
            if self._is_open(self.keys[0]):
                break
        first_rows: dict[Hashable, int] = {}
        for row, key in enumerate(self.keys):
            if self._is_open(key):
                first_rows.setdefault(key, row)
        self.open = list(first_rows.values())

    def _open_batch(self) -> None:
        problem, points = self.driver.problem, self.driver.machine.trials[: self.driver.pending]
        self.keys = list(map(_key, points)) if self.cache else list(range(len(points)))
        if self.screening:
            rows = zip(self.keys, points, strict=True)
            self.barred = {key for key, x in rows if not problem.keeps_feasible(x)}

    def _is_open(self, key: Hashable) -> bool:
        return not (key in self.waiting or key in self.barred or self._is_archived(key))

    def _is_archived(self, key: Hashable) -> bool:
        """Return whether the archive answers for a point."""
        if key not in self.index:
            return False
        machine, row = self.driver.machine, self.index[key]
        archive = machine.state.archive
        return not (machine.rechecking or (row < archive.count and archive.lost[row]))

    def _write_known_rows(self) -> int:
        """Write the results at the head of the batch, and return their number."""
        driver, machine = self.driver, self.driver.machine
        archive = machine.state.archive
        index = archived = archive.count
        for slot, key in enumerate(self.keys):
            # A point that is twice in the batch waits until the archive has the first.
            if self._is_open(key) or self.index.get(key, -1) >= archived:
                return slot
            fresh = key in self.waiting and not self._is_archived(key)
            machine.repeated[slot] = not fresh
            if fresh:
                driver.storage.write(slot, self._take(key), index)
                if self.cache:
                    self.index[key] = index
                index += 1
            else:
                machine.results[slot] = (
                    np.nan if key in self.barred else archive.outputs[self.index[key]]
                )
        return len(self.keys)

    def _take(self, key: Hashable) -> Evaluation:
        evaluation = self.waiting[key].popleft()
        if not self.waiting[key]:
            del self.waiting[key]
        return evaluation

    def salvage(self) -> None:
        """Count the evaluations that an unfinished batch has left, and keep the best of them."""
        for key in self.keys:
            if key in self.waiting:
                self.driver.machine.state.evaluations += 1
                self._offer(self._take(key))
        self.keys, self.open = [], []
