"""Builds the loop's data for a problem."""

import math
import operator
from dataclasses import dataclass

import numpy as np

from ..archive import RECENT, Archive
from ..last_poll import Poll
from ..outputs import Layout
from ..problem.projection import Projection
from ..problem.statement import Problem
from ..state import STEP_TOLERANCE, Epoch, State
from ..status import Status
from .machine import HISTORY_COLUMNS, Machine
from .tolerances import FULL_RESOLUTION, VARIABLE_RESOLUTION

_UNLIMITED = 2**62
_HISTORY_ROWS = 2048
# The archive starts with room for so many numbers, or for `RECENT` points if that is less.
_FIRST_ARCHIVE_SIZE = 2**16


@dataclass
class Settings:
    """When to stop, how many points to hand over at once, and whether to repeat none."""

    step_tol: float | None
    constraint_tol: float | None
    max_evals: float | None
    max_iter: float | None
    max_time: float | None
    f_target: float | None
    batch_size: int
    restarts: bool
    cache: bool = False

    def __post_init__(self) -> None:
        for name, least in (
            ("step_tol", 0),
            ("constraint_tol", 0),
            ("max_evals", 1),
            ("max_iter", 1),
            ("max_time", 0),
            ("f_target", -math.inf),
            ("batch_size", 1),
        ):
            value = getattr(self, name)
            if value is not None and not isinstance(value, int | float | np.number):
                raise TypeError(f"`{name}` must be a number, not {value!r}.")
            if value is not None and not value >= least:
                raise ValueError(f"`{name}` must be at least {least}, not {value}.")
        self.batch_size = operator.index(self.batch_size)

    def budget(self, size: int) -> int:
        """Return the limit on evaluations. The default applies only if no limit is given."""
        if self.max_evals is None and self.max_iter is None and self.max_time is None:
            return 2000 * (size + 1)
        return _count(self.max_evals)


def _count(limit: float | None) -> int:
    return _UNLIMITED if limit is None else int(min(limit, _UNLIMITED))


def new_machine(problem: Problem, settings: Settings, seed: int) -> Machine:
    """Return a machine that lacks only its parts."""
    machine = Machine()
    machine.state = state = _new_state(problem, settings, seed)
    machine.embedding, machine.has_grid = problem.embedding, bool(state.grid.any())
    if len(state.offsets):
        machine.projection = Projection(state, problem.strict)
    machine.status, machine.part, machine.size = Status.RUNNING, -1, 1
    machine.max_evals = settings.budget(len(problem.box.start))
    machine.max_iter, machine.restarts = _count(settings.max_iter), settings.restarts
    machine.f_target = -math.inf if settings.f_target is None else settings.f_target
    # A variable that moves this many first steps away has run off to infinity.
    machine.horizon = np.abs(state.x) + 1e30 * np.maximum(state.step * state.scale, 1.0)
    machine.history = np.empty((_HISTORY_ROWS, len(HISTORY_COLUMNS) + len(state.x)))
    machine.history_stride, machine.best_index = 1, -1
    machine.step_tol = math.nan if settings.step_tol is None else settings.step_tol
    state.resolution = VARIABLE_RESOLUTION if problem.has_start else FULL_RESOLUTION
    tolerance = settings.constraint_tol
    machine.constraint_tol = math.nan if tolerance is None else tolerance
    return machine


def _new_state(problem: Problem, settings: Settings, seed: int) -> State:
    box, free = problem.box, problem.embedding.free
    state = State()
    state.poll, state.layout, state._epoch = Poll(), Layout(), Epoch()
    state.archive = Archive(min(_FIRST_ARCHIVE_SIZE // (len(free) + 1), RECENT), len(free))
    state.layout.loss = problem.reader.loss
    state.x, state.previous_x, state.best_x, state.poll.center = box.start[[free] * 4,]
    state.lower, state.upper, state.grid = box.lower[free], box.upper[free], box.grid[free]
    state.scale, state.last_move = problem.scale[free], np.zeros(len(free))
    state.normals, state.offsets = problem.normals, problem.offsets
    state.value = state.previous_value = state.best_value = state.best_violation = math.inf
    state.initial_x, state.initial_value = box.start[free], math.inf
    state.outputs, state.best_outputs, state.penalty = np.array([[np.inf], [np.inf], [1.0]])
    state.step = state.initial_step = problem.step
    default_tol = STEP_TOLERANCE * min(problem.step, 1.0)
    state.step_tol = default_tol if settings.step_tol is None else settings.step_tol
    state.batch_size, state.seed = settings.batch_size, seed
    return state
