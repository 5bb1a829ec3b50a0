"""The decorators that compile this package."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import event
from numba.extending import intrinsic, register_jitable

from .cache import PackageCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives inf or NaN, which the algorithms test for. Full `fastmath` stays off,
# because it compiles those tests away.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _Notice(event.Listener):
    """Says once per process that a pause is compilation and not a hang."""

    shown = False

    def on_start(self, started: event.Event) -> None:
        module = str(started.data["dispatcher"].__module__)
        if not self.shown and module.startswith("patternsearch."):
            self.shown = True
            print(
                "patternsearch: compiling for a minute or two; later runs load it.",
                file=sys.stderr,
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


def jit(function: Callable[..., Any] | None = None, cache: bool = True, **options: Any) -> Any:
    """Compile a function with ``numba.njit``, cached on disk and free of the GIL.

    Parameters
    ----------
    function : callable, optional
        Omit it to get a decorator with other options.
    cache : bool, default True
        Whether to keep the machine code for later processes.
    **options
        Further options for ``numba.njit``.
    """
    if function is None:
        return lambda function: jit(function, cache, **options)
    dispatcher = njit(function, **{**_OPTIONS, "nogil": True, **options})
    # Numba raises here when no cache folder is writable.
    with suppress(RuntimeError):
        if cache:
            dispatcher._cache = PackageCache(function)
    return dispatcher


def helper(function: Function) -> Function:
    """Make a function callable from compiled code, which caches it as part of itself."""
    return cast(Function, register_jitable(_nrt=False, forceinline=False, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `helper`, for short functions on the hot path.

    Once they are inlined, LLVM sees that a `Struct`'s arrays have no owner and drops their
    reference counting, which would otherwise dominate a small loop.
    """
    return cast(Function, register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function))


def view(function: Function) -> Function:
    """Like `inlined`, for a function that returns part of an array.

    Numba refuses that without reference counts. Give it only a `Struct`'s arrays, which have none.
    """
    return cast(Function, register_jitable(_nrt=True, forceinline=True, **_OPTIONS)(function))


def compile_for_size(builder: Any) -> None:
    """Keep LLVM from unrolling the loops of the function being built."""
    builder.function.attributes.add("optsize")


@intrinsic
def compact(typing_context: Any) -> Any:
    """Keep LLVM from unrolling the loops of the calling function."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compile_for_size(builder)
        return context.get_dummy_value()

    return types.none(), generate
