"""Calls to compiled functions by address.

A caller compiled this way does not depend on the function that it calls, so the engine is
compiled once for all objectives and parts. The calls use Numba's own convention, which carries
exceptions; ``cfunc`` and ctypes callbacks swallow them, and a ``FunctionType`` argument takes
20 microseconds to pass.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox


class FunctionAddress(types.Type):
    """The Numba type of the address of a function with a known signature."""

    def __init__(self, signature: Any) -> None:
        self.result, self.arguments = signature.return_type, tuple(signature.args)
        super().__init__(f"FunctionAddress({signature})")


@register_model(FunctionAddress)
class _AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: FunctionAddress) -> None:
        super().__init__(manager, kind, ir.IntType(64))


@unbox(FunctionAddress)
def _unbox(kind: FunctionAddress, address: Any, context: Any) -> NativeValue:
    return NativeValue(context.pyapi.long_as_longlong(address))


def _emit_call(context: Any, builder: Any, address: Any, result: Any, kinds: Any, args: Any) -> Any:
    convention = context.call_conv
    function = builder.inttoptr(address, convention.get_function_type(result, kinds).as_pointer())
    status, value = convention.call_function(builder, function, result, kinds, args)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return value


@intrinsic
def call_typed(typing_context: Any, function: Any, arguments: Any) -> Any:
    """Call a `FunctionAddress` with a tuple of arguments, cast to its signature."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, values[1]), arguments, strict=True)
        cast = [
            context.cast(builder, value, kind, wanted)
            for (value, kind), wanted in zip(given, function.arguments, strict=True)
        ]
        return _emit_call(context, builder, values[0], function.result, function.arguments, cast)

    return function.result(function, arguments), generate


@intrinsic
def call(typing_context: Any, result: Any, address: Any, arguments: Any) -> Any:
    """Call the function at an integer address, which must take and return exactly these types.

    An integer may stand for a `Struct`: both are one machine word.
    """
    returned = types.none if result == types.none else result.instance_type

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unpacked = cgutils.unpack_tuple(builder, values[2])
        return _emit_call(context, builder, values[1], returned, tuple(arguments), unpacked)

    return returned(result, address, arguments), generate


def address_of(compiled: Any) -> int:
    """Return the address of one of a dispatcher's overloads."""
    return _look_up(compiled.library, compiled.fndesc.llvm_func_name)


@cache
def _look_up(library: Any, name: str) -> int:
    return int(library.get_pointer_to_function(name))


def specialize(function: Any, *argument_types: types.Type) -> Any:
    """Compile or load `function` for these types, and return the overload that takes them.

    Its ``entry_point`` can be called without the cost of Numba's type dispatch. The result is
    None if the function cannot take them in nopython mode.
    """
    # Only the choice is remembered, since ``recompile`` replaces the overloads.
    return function.overloads.get(_resolve(function, argument_types))


@cache
def _resolve(function: Any, argument_types: tuple[types.Type, ...]) -> Any:
    function.get_call_template(argument_types, {})
    signature = function.typingctx.resolve_overload(
        function, function.nopython_signatures, argument_types, {}
    )
    return None if signature is None else signature.args


_ARRAY_TYPES: dict[tuple[Any, int, int], types.Array] = {}


def type_of(value: Any) -> types.Type:
    """Return ``numba.typeof(value)``, which takes 20 microseconds to derive for an array."""
    if type(value) is not np.ndarray:
        return typeof(value)
    key = value.dtype, value.ndim, value.flags.num
    if key not in _ARRAY_TYPES:
        _ARRAY_TYPES[key] = typeof(value)
    return _ARRAY_TYPES[key]


def specialize_for(function: Any, *arguments: Any) -> Any:
    """Apply `specialize` to the types of these arguments."""
    return specialize(function, *map(type_of, arguments))
