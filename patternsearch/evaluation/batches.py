"""Ways to evaluate a batch of points: in turn, vectorized, or on workers."""

import operator
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..compiled import Matrix, Vector
from ..problem.constraints import Nonlinear, as_floats

# What the objective and the constraint functions returned, or the exception that one raised,
# and the seconds that they took.
Outcome = tuple[tuple[Any, list[Any]] | Exception, float]
Evaluate = Callable[[Matrix], Iterator[tuple[int, Outcome]]]

# A small task goes with each point. Scattering needs live workers, and its data dies with them.
_LARGEST_RESENT_BYTES = 2**20


@dataclass
class Functions:
    """The user's objective and nonlinear constraints."""

    fun: Callable[..., Any]
    args: tuple[Any, ...]
    constraints: list[Nonlinear]
    returns_residuals: bool

    def task(self) -> Callable[[Vector], Outcome]:
        """Return a function of one point.

        It is a closure that names nothing from this package, so it is pickled by value, and a
        worker starts without importing Numba.
        """
        fun, args = self.fun, self.args
        others = [(one.function, one.args) for one in self.constraints if one.function]

        def task(x: Any) -> Any:
            started = time.perf_counter()
            replies = fun(x.copy(), *args), [other(x.copy(), *extra) for other, extra in others]
            return replies, time.perf_counter() - started

        return task


def constraint_values(constraints: list[Nonlinear], x: Vector) -> list[Any]:
    """Call the constraint functions."""
    return [one.function(x.copy(), *one.args) for one in constraints if one.function]


def worker_count(workers: Any) -> int | None:
    """Return the number of processes that `workers` asks for, or None if it is no number."""
    if not isinstance(workers, int | np.integer):
        return None
    if workers == -1:
        from loky import cpu_count

        return int(cpu_count())
    if workers < 1:
        raise ValueError(f"`workers` must be at least 1, or -1 for all cores, not {workers}.")
    return operator.index(workers)


def evaluator(functions: Functions, vectorized: bool, workers: Any, stack: ExitStack) -> Evaluate:
    """Choose how to evaluate batches. Processes that this starts end with `stack`."""
    if vectorized:
        return partial(_vectorized, functions)
    task = functions.task()
    if workers is None:
        return partial(_mapped, map, _guarded(task))
    from .packing import Portable

    if count := worker_count(workers):
        from .processes import Processes

        processes = stack.enter_context(Processes(count, task))
        return partial(_submitted, processes, processes.run)
    # The `map` of a Dask client returns futures, so the client stands in for it.
    if hasattr(client := getattr(workers, "__self__", workers), "get_executor"):
        return _on_dask(client, task)
    if isinstance(workers, Executor):
        return partial(_submitted, workers, Portable(task, workers))
    if callable(workers):
        return partial(_mapped, workers, Portable(_guarded(task), workers))
    raise TypeError(
        "`workers` must be a number, a map-like callable, a `concurrent.futures` executor or a "
        f"Dask client, not {workers!r}."
    )


def _on_dask(client: Any, task: Callable[[Vector], Outcome]) -> Evaluate:
    from .packing import pack
    from .remote import call

    futures: list[Any] = []
    packed = pack(task, futures=futures)
    if len(packed) > _LARGEST_RESENT_BYTES:
        packed = client.scatter(packed, broadcast=True, hash=False)
    # Impure tasks are never merged, which a noisy objective needs.
    executor = client.get_executor(pure=False)

    # Dask would send `call` itself by name, and its workers would import the package for it.
    def evaluate(x: Any, packed: bytes, *values: Any) -> Any:
        return call(packed, x, *values)

    return partial(_submitted, executor, evaluate, shared=(packed, *futures))


def _guarded(task: Callable[[Vector], Outcome]) -> Callable[[Vector], Outcome]:
    """Return an exception instead of raising it, so that the rest of a map is not lost."""

    def guarded(x: Any) -> Any:
        started = time.perf_counter()
        try:
            return task(x)
        except Exception as error:
            return error, time.perf_counter() - started

    return guarded


def _mapped(mapper: Any, task: Any, points: Matrix) -> Iterator[tuple[int, Outcome]]:
    return zip(range(len(points)), mapper(task, list(points)), strict=True)


def _submitted(
    executor: Executor, task: Any, points: Matrix, shared: tuple[Any, ...] = ()
) -> Iterator[tuple[int, Outcome]]:
    futures = {executor.submit(task, x, *shared): index for index, x in enumerate(points)}
    try:
        for future in as_completed(futures):
            error = future.exception()
            if isinstance(error, BrokenExecutor) or not isinstance(error, Exception | None):
                raise error
            yield futures[future], future.result() if error is None else (error, np.nan)
    finally:
        for future in futures:
            future.cancel()


def split_rows(returned: Any, shape: tuple[int, ...], paired: bool, vectors: bool) -> list[Any]:
    """Split a vectorized objective's reply by point.

    If `paired`, it has constraint values too. If `vectors`, it has a row of residuals for each.
    """
    values = np.asanyarray(returned[0] if paired else returned)
    if np.ma.is_masked(values):
        values = as_floats(values).reshape(values.shape)
    count = values.shape[0] if vectors and values.ndim else values.size
    if count != shape[0] or (paired and len(returned[1]) != shape[0]):
        raise ValueError(
            f"A vectorized objective gets points as rows, here shape {shape}, and must return "
            f"one result for each, not shape {values.shape}."
        )
    rows = list(values) if vectors else values.ravel().tolist()
    return list(zip(rows, returned[1], strict=True)) if paired else rows


def _vectorized(functions: Functions, points: Matrix) -> Iterator[tuple[int, Outcome]]:
    started = time.perf_counter()
    try:
        returned = functions.fun(points.copy(), *functions.args)
    except Exception as error:
        for index in range(len(points)):
            yield index, (error, np.nan)
        return
    share = (time.perf_counter() - started) / len(points)
    paired = any(one.function is None for one in functions.constraints)
    rows = split_rows(returned, points.shape, paired, functions.returns_residuals)
    others = _guarded(lambda x: ((None, constraint_values(functions.constraints, x)), share))
    for index, row in enumerate(rows):
        replies, _ = others(points[index])
        yield index, (replies if isinstance(replies, Exception) else (row, replies[1]), share)
