"""Connects parts to the loop: compiled methods by address, plain ones through Python."""

import operator
from functools import lru_cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import is_jitted

from ..compiled.pointers import address_of, specialize
from ..methods import Method
from ..part import Part
from ..poll.base import ORDERS, PollSet
from ..search.base import Reviving, SearchStep
from ..state import State
from .machine import ABSENT, IN_PYTHON, OBSERVE, PROPOSE, Machine, answered

_ROWS, _VALUES = types.float64[:, ::1], types.float64[::1]
_INHERITED = (PollSet.observe, SearchStep.observe)


class Parts:
    """The parts of one run, in the order of their turns."""

    def __init__(self, method: Method) -> None:
        self.all: list[Any] = [*method.search, method.poll, method.step]

    def start(self, machine: Machine) -> None:
        """Start the parts, and size the loop's buffers for them."""
        state, size = machine.state, len(machine.state.x)
        *searches, poll, _ = self.all
        for part in self.all if size else ():
            part.start(state)
        directions = max(operator.index(poll.capacity(state)), 1)
        rows = max([directions, *(operator.index(search.capacity(state)) for search in searches)])
        machine.poll_part, machine.complete = len(searches), poll.complete
        machine.reviving = np.array([isinstance(search, Reviving) for search in searches])
        machine.on_mesh = np.array([search.on_mesh for search in searches])
        machine.order = ORDERS.index(poll.order)
        state.poll.directions = np.zeros((directions, size))
        state.poll.values, machine.priority = np.zeros((2, directions))
        # One more row, for the point with which the loop itself checks for an outage.
        rows += 1
        machine.points, machine.values = np.zeros((rows, size)), np.zeros(rows)
        machine.trials = np.zeros((rows, len(machine.embedding.template)))
        machine.rows, machine.repeated = np.zeros(rows, np.int64), np.zeros(rows, bool)
        state.trial_outputs, machine.results = np.zeros((2, rows, len(state.outputs)))
        machine.responses, machine.seconds = np.zeros((rows, 0)), np.full(rows, np.nan)

    def link(self, machine: Machine) -> None:
        """Give the loop the addresses, which hold only within one process."""
        *searches, poll, rule = self.all
        machine.instances = np.array([part._address for part in self.all])
        addresses = [
            *(_addresses(search.__class__, "propose") for search in searches),
            _addresses(poll.__class__, "directions"),
            _addresses(rule.__class__, "update"),
        ]
        machine.proposers, machine.observers = np.array(addresses).T

    def serve(self, machine: Machine) -> None:
        """Call the plain Python method whose turn it is."""
        state, part, size = machine.state, self.all[machine.part], machine.size
        polling = machine.part == machine.poll_part
        rows = state.poll.directions if polling else machine.points[:-1]
        if machine.phase == OBSERVE:
            # Copies, because a part that keeps them would otherwise see them overwritten.
            reply = bool(part.observe(state, rows[:size].copy(), machine.values[:size].copy()))
        elif machine.phase == PROPOSE:
            count = part.directions(state, rows) if polling else part.propose(state, rows)
            reply = _checked(
                count, int | np.integer, "A poll set or search step", "a number of rows"
            )
        else:
            reply = _checked(
                part.update(state), int | float | np.number, "The step rule", "the next step"
            )
        machine.reply = reply
        machine.phase = answered(machine.phase)


def _checked(reply: Any, kind: Any, source: str, expected: str) -> Any:
    if not isinstance(reply, kind):
        raise TypeError(f"{source} must return {expected}, not {reply!r}.")
    return reply


def _addresses(part: type[Part], name: str) -> tuple[int, int]:
    """Return the addresses of the method that proposes and of the one that observes."""
    observer = ABSENT if name == "update" else _address(part, "observe", name == "propose")
    return _address(part, name, False), observer


def _address(part: Any, name: str, replies: bool) -> int:
    method, (address, compiled) = getattr(part, name), _look_up(part, name, replies)
    # ``recompile`` replaces the overloads, and with them the address.
    # The values of an ordered dict take ten times as long to list.
    if compiled is not None and id(compiled) not in map(id, dict.values(method.overloads)):
        _look_up.cache_clear()
        address, _ = _look_up(part, name, replies)
    return address


@lru_cache
def _look_up(part: Any, name: str, replies: bool) -> tuple[int, Any]:
    """Return a method's address, and the overload that is there."""
    method = getattr(part, name)
    if method in _INHERITED:
        return ABSENT, None
    if not is_jitted(method):
        return IN_PYTHON, None
    result, *arguments = {
        "update": (types.float64,),
        "observe": (types.boolean if replies else types.none, _ROWS, _VALUES),
    }.get(name, (types.int64, _ROWS))
    expected = (part._numba_type_, State._numba_type_, *arguments)
    compiled = specialize(method, *expected)
    # Python converts any other return type, such as an int for a float.
    direct = compiled is not None and compiled.signature.args == expected
    direct = direct and types.unliteral(compiled.signature.return_type) == result
    return address_of(compiled) if direct else IN_PYTHON, compiled
