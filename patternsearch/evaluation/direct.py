"""The two fast ways to run a search: one plain objective, evaluated in this thread."""

import inspect
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from numba import types
from numba.extending import is_jitted

from ..compiled import jit
from ..compiled.pointers import FunctionAddress, address_of, call, call_typed, specialize, type_of
from ..engine.driver import Driver
from ..engine.machine import Machine
from ..problem.replies import as_value

# Compiled code returns this often, for Ctrl-C, the time limit and the progress bar.
_SLICE_SECONDS = 0.02
# The cap bounds the delay when a fast objective turns slow.
_MAX_SLICE = 2048
_POINT = types.float64[::1]


def run_directly(driver: Driver, fun: Callable[..., Any], args: tuple[Any, ...]) -> None:
    """Run the search to its end."""
    compiled = _bind_compiled(fun, args) if is_jitted(fun) else None
    if compiled is not None:
        driver.storage.keep_window()
        _run_compiled(driver, *compiled)
    else:
        _run_python(driver, (lambda x: fun(x, *args)) if args else fun)


def _run_python(driver: Driver, fun: Callable[..., Any]) -> None:
    machine, advance, watched = driver.machine, driver.advance, driver.monitor.active
    points = list(machine.trials)
    values: Any = machine.results.ravel().data  # a memoryview takes a float faster than an array
    seconds: Any = machine.seconds.data
    count, told, target, clock = driver.pending, 0, machine.f_target, time.perf_counter
    started = clock()
    try:
        while count:
            value, ended = fun(points[told].copy()), clock()
            seconds[told], started = ended - started, ended
            if not isinstance(value, float):
                value = as_value(value)
            values[told] = value
            told += 1
            if told == count or value <= target or (watched and not driver.tick(told)):
                # Reset first: after a Ctrl-C here, old values must not pass for new points'.
                ready, told = told, 0
                count = advance(machine, ready)
                if count < 0 or watched:
                    driver.tick()
                    count = driver.serve(advance(machine, 0) if count > 0 else count)
                started = clock()
    finally:
        if 0 < told < count:
            advance(machine, told)


def _evaluate_slice(machine: Machine, loop: int, objective: Any, args: Any, quota: int) -> int:
    """Serve up to `quota` evaluations, and return the loop's next request."""
    request = machine.pending
    while request > 0 and quota > 0:
        value = call_typed(objective, (machine.trials[machine.told], *args))
        machine.results[machine.told, 0] = value
        machine.told += 1
        quota -= 1
        if machine.told == request or quota == 0 or value <= machine.f_target:
            request = call(types.int64, loop, (machine, machine.told))
    return request


_cached_slice = jit(_evaluate_slice)
# A user's own type in the disk cache would break later processes that cannot import it.
_uncached_slice = jit(_evaluate_slice, cache=False)


def _is_plain(kind: types.Type) -> bool:
    if isinstance(kind, types.Array):
        return _is_plain(kind.dtype)
    if isinstance(kind, types.BaseAnonymousTuple):
        return all(map(_is_plain, kind))
    return isinstance(kind, types.Number | types.Boolean | types.NoneType)


def _bind_compiled(fun: Any, args: tuple[Any, ...]) -> tuple[Any, int, tuple[Any, ...]] | None:
    """Return a slice function for the objective's signature, its address and its arguments.

    Returns None for unusual objectives, which Python then calls.
    """
    code = fun.py_func.__code__
    missing = code.co_argcount - 1 - len(args)
    defaults = fun.py_func.__defaults__ or ()
    if (
        code.co_flags & inspect.CO_VARARGS
        or code.co_kwonlyargcount
        or not 0 <= missing <= len(defaults)
    ):
        return None
    args += defaults[len(defaults) - missing :]
    kinds = tuple(map(type_of, args))
    objective = specialize(fun, _POINT, *kinds)
    result = objective and objective.signature.return_type
    if not isinstance(result, types.Float | types.Integer):
        return None
    return _slice_for(result, objective.signature.args, kinds), address_of(objective), args


@lru_cache
def _slice_for(result: types.Type, parameters: Any, kinds: tuple[types.Type, ...]) -> Any:
    plain = all(map(_is_plain, kinds + parameters))
    return specialize(
        _cached_slice if plain else _uncached_slice,
        Machine._numba_type_,
        types.int64,
        FunctionAddress(result(*parameters)),
        types.Tuple(kinds),
        types.int64,
    ).entry_point


def _run_compiled(driver: Driver, evaluate: Any, objective: int, args: tuple[Any, ...]) -> None:
    machine, loop, quota = driver.machine, address_of(driver.loop), 1
    try:
        while driver.pending:
            started = time.perf_counter()
            request = evaluate(machine, loop, objective, args, quota)
            if request > 0:
                pace = _SLICE_SECONDS / (time.perf_counter() - started + 1e-9)
                quota = max(1, min(int(quota * min(pace, 8.0)), _MAX_SLICE))
            driver.serve(request)
            driver.tick()
    finally:
        # The objective has raised in the middle of a batch.
        if machine.told:
            driver.advance(machine, machine.told)
