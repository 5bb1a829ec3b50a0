"""The ask/tell interface."""

import os
from collections.abc import Callable, Iterable, Mapping, Set
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from .compiled import Matrix, Vector
from .engine.assembly import Settings
from .engine.driver import Driver
from .engine.monitor import Monitor
from .evaluation.batches import constraint_values
from .evaluation.checkpoint import Checkpoint
from .evaluation.known import read_known
from .evaluation.ledger import Ledger
from .methods import add_for_problem, compose
from .problem.replies import Evaluation, as_value
from .problem.statement import Problem
from .status import Status


class Solver:
    """A search that hands out points and takes their values, for when you run the evaluations.

    With the same options and seed, it asks for the same points as `minimize`.

    Parameters
    ----------
    x0, method, loss, poll, step, search, bounds, constraints, integrality, grid, restarts
        See `minimize`.
    initial_step, step_tol, constraint_tol, max_evals, max_iter, max_time, f_target
        See `minimize`.
    batch_size : int, default 1
        How many points you can evaluate at once. It sizes the batches of opportunistic polls and
        line searches. A complete poll or a difference stencil always comes whole.
    checkpoint, known, cache, callback, progress, rng
        See `minimize`.

    Examples
    --------
    >>> solver = Solver([1.0, 2.0], rng=0)
    >>> while not solver.done:
    ...     solver.tell([abs(x).sum() for x in solver.ask()])
    >>> bool(solver.result.fun < 1e-6)
    True
    """

    # How to evaluate a logged point again, which only a subclass with the objective can.
    _evaluate_again: Callable[[Vector], Evaluation] | None = None

    def __init__(
        self,
        x0: ArrayLike | None = None,
        *,
        method: str = "auto",
        loss: str | None = None,
        poll: Any = None,
        step: Any = None,
        search: Any = None,
        bounds: Any = None,
        constraints: Any = (),
        integrality: ArrayLike | None = None,
        grid: ArrayLike | None = None,
        restarts: bool = False,
        initial_step: ArrayLike | None = None,
        step_tol: float | None = None,
        constraint_tol: float | None = None,
        max_evals: float | None = None,
        max_iter: float | None = None,
        max_time: float | None = None,
        f_target: float | None = None,
        batch_size: int = 1,
        checkpoint: str | os.PathLike[str] | None = None,
        known: tuple[ArrayLike, ...] | None = None,
        cache: bool = False,
        callback: Callable[..., Any] | None = None,
        progress: bool = False,
        rng: Any = None,
    ) -> None:
        self._method = compose(method, poll, step, search)
        self._settings = Settings(
            step_tol, constraint_tol, max_evals, max_iter, max_time, f_target, batch_size, restarts
        )
        self._problem = problem = Problem(
            x0,
            bounds=bounds,
            constraints=constraints,
            integrality=integrality,
            grid=grid,
            initial_step=initial_step,
            first_move=self._method.first_move,
            loss=loss,
        )
        add_for_problem(self._method, problem, restarts)
        if not problem.keeps_feasible(problem.box.start):
            raise ValueError("`x0` violates a nonlinear constraint that has `keep_feasible=True`.")
        self._known = [] if known is None else read_known(problem, self._evaluation, *known)
        # Rounding to a grid brings the search back to the same points again and again.
        self._settings.cache = bool(cache or checkpoint or self._known or problem.box.grid.any())
        self._plain = not (self._settings.cache or problem.constraints.nonlinear or loss)
        seed = int(np.random.default_rng(rng).integers(2**63))
        if checkpoint is None:
            self._checkpoint, self._ledger = None, self._start(seed, [], [])
        else:
            self._checkpoint = Checkpoint(checkpoint, problem, self._start, self._evaluate_again)
            self._ledger = self._checkpoint.resume(seed, seeded=rng is not None)
        self._driver = driver = self._ledger.driver
        self._asked = False
        driver.watch(Monitor(callback, progress, max_time, driver.machine.max_evals))
        if self.done:
            self.close()

    @property
    def done(self) -> bool:
        """Whether the search has ended."""
        return not self._driver.pending

    @property
    def result(self) -> OptimizeResult:
        """The result so far, as `minimize` returns it."""
        return self._driver.result()

    def ask(self) -> Matrix:
        """Return the points to evaluate next. Until `tell`, they stay the same.

        Returns
        -------
        ndarray of shape (k, n)
        """
        if self.done:
            raise RuntimeError(f"The search has ended. {self.result.message}")
        self._asked = True
        return self._ledger.points()

    def tell(self, values: Iterable[Any]) -> None:
        """Give the objective at the points of the last `ask`.

        Parameters
        ----------
        values : iterable
            What the objective returns, for each point in order; NaN where it failed. The solver
            calls any constraint functions itself.
        """
        if not self._asked:
            raise RuntimeError("Call `ask` before each `tell`.")
        ledger = self._ledger
        values = _as_list(values)
        if len(values) != len(ledger.open):
            raise ValueError(f"`tell` got {len(values)} values for {len(ledger.open)} points.")
        # All values are checked before any is kept, so that a refused `tell` can be repeated.
        if self._plain:
            commit = partial(ledger.pass_on, list(map(as_value, values)))
        else:
            commit = partial(self._record, list(map(self._evaluation, ledger.points(), values)))
        self._asked = False
        try:
            commit()
        except BaseException:
            self.close()
            raise
        if self.done:
            self.close()

    def close(self) -> None:
        """End the search now and free its checkpoint. Leaving a ``with`` block does the same."""
        self._ledger.salvage()
        self._driver.stop(Status.INTERRUPTED)
        self._driver.monitor.close(self._driver.machine.state)
        if self._checkpoint is not None:
            self._checkpoint.close()
        self._checkpoint = self._ledger.log = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _record(self, evaluations: list[Evaluation]) -> None:
        for row, evaluation in zip(self._ledger.open, evaluations, strict=True):
            self._ledger.record(row, evaluation)
        self._ledger.settle()

    def _evaluation(self, x: Vector, returned: Any) -> Evaluation:
        others = constraint_values(self._problem.constraints.nonlinear, x)
        return self._problem.reader.read(x, returned, others)

    def _start(self, seed: int, logged: list[Evaluation], expected: list[Evaluation]) -> Ledger:
        ledger = Ledger(Driver(self._problem, self._method, self._settings, seed))
        ledger.know(self._known, logged)
        ledger.expect(expected)
        ledger.settle()
        return ledger


def _as_list(values: Any) -> list[Any]:
    if isinstance(values, Mapping | Set):
        raise TypeError(
            f"`tell` takes the values in the order of the points, not a {type(values).__name__}."
        )
    if hasattr(values, "columns"):  # a data frame iterates over the names of its columns
        values = np.asarray(values)
    return list(values) if np.iterable(values) else [values]
