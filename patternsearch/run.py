"""A solver that evaluates its own points."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from numba.extending import is_jitted
from scipy.optimize import OptimizeResult

from .compiled import Vector
from .evaluation.batches import Evaluate, Functions, Outcome, evaluator, split_rows, worker_count
from .evaluation.direct import run_directly
from .methods import for_cost
from .outputs import objective
from .problem.replies import Evaluation, failure
from .solver import Solver

# For an executor or a vectorized objective, whose width is unknown.
_DEFAULT_BATCH_SIZE = 8


class Run(Solver):
    """One call of `minimize`."""

    def __init__(
        self,
        fun: Callable[..., Any],
        args: Any,
        vectorized: bool,
        workers: Any,
        batch_size: int | None,
        on_error: str,
        cache: bool,
        **options: Any,
    ) -> None:
        if not callable(fun):
            raise TypeError(f"`fun` must be callable, not {fun!r}.")
        if on_error not in ("raise", "skip"):
            raise ValueError(f'`on_error` must be "raise" or "skip", not {on_error!r}.')
        count = worker_count(workers)
        workers = None if count == 1 else workers
        if vectorized and workers is not None:
            raise ValueError("Give `vectorized` or `workers`, not both.")
        self._fun, self._args = fun, args if isinstance(args, tuple) else (args,)
        self._vectorized, self._workers, self._skip = vectorized, workers, on_error == "skip"
        self._serial = not vectorized and workers is None
        self._unproven = True  # no call has returned yet
        if batch_size is None:
            batch_size = 1 if self._serial else count or _DEFAULT_BATCH_SIZE
        options["method"] = for_cost(options["method"], cheap=vectorized or is_jitted(fun))
        super().__init__(batch_size=batch_size, cache=cache or workers is not None, **options)

    def finish(self) -> OptimizeResult:
        """Run the search to its end."""
        plain = self._plain and not self._skip
        try:
            with self, ExitStack() as stack:
                if plain and self._serial:
                    run_directly(self._driver, self._fun, self._args)
                elif plain:  # Workers always have a cache, so this run is vectorized.
                    self._run_vectorized()
                else:
                    evaluate = self._evaluator(stack)
                    while not self.done:
                        self._evaluate_batch(evaluate)
                    if self._checkpoint is not None and self.result.success:
                        self._checkpoint.confirm_best(self._ledger)
        except BaseException as error:
            with suppress(AttributeError):  # a frozen exception takes no attributes
                error.result = self.result  # type: ignore[attr-defined]
                error.add_note("The best point so far is in this exception's `result` attribute.")
            raise
        return self.result

    def _run_vectorized(self) -> None:
        while not self.done:
            points = self.ask()
            self.tell(
                split_rows(
                    self._fun(points, *self._args), points.shape, paired=False, vectors=False
                )
            )

    def _evaluator(self, stack: ExitStack) -> Evaluate:
        nonlinear = self._problem.constraints.nonlinear
        functions = Functions(self._fun, self._args, nonlinear, bool(self._problem.reader.loss))
        return evaluator(functions, self._vectorized, self._workers, stack)

    def _evaluate_batch(self, evaluate: Evaluate) -> None:
        ledger, driver = self._ledger, self._driver
        rows, points, errors = ledger.open, ledger.points(), {}
        for done, (index, outcome) in enumerate(evaluate(points), start=1):
            if isinstance(outcome[0], Exception) and not self._skip:
                errors[index], reached = outcome[0], False
            else:
                evaluation = self._read(points[index], outcome)
                ledger.record(rows[index], evaluation)
                reached = objective(evaluation.outputs) <= driver.machine.f_target
            # Workers have started on the rest of the batch, which is worth waiting for.
            in_time = driver.tick(done)
            if self._serial and (errors or not in_time or reached):
                break
        if errors:
            raise errors[min(errors)]
        ledger.settle()

    def _read(self, x: Vector, outcome: Outcome) -> Evaluation:
        replies, seconds = outcome
        if not isinstance(replies, Exception):
            self._unproven = False
            return self._problem.reader.read(x, *replies, seconds)
        if not self._skip:
            raise replies
        if self._unproven:
            # It may be a typing error, which would otherwise use up the budget in silence.
            self._unproven = False
            message = f"The first evaluation failed, and the search goes on: {replies!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=5)
        return failure(x, replies, seconds)

    def _evaluate_again(self, x: Vector) -> Evaluation:  # type: ignore[override]
        with ExitStack() as stack:
            ((_, outcome),) = self._evaluator(stack)(x[None])
        return self._read(x, outcome)
