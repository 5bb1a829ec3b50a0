"""The arrays whose shapes the evaluations decide: their width, and the length of the archive."""

import math
from typing import Any

import numpy as np

from ..archive import RECENT, Archive
from ..compiled import Vector
from ..outputs import excesses, join_responses, objective
from ..problem.constraints import Nonlinear
from ..problem.replies import Evaluation
from .machine import Machine
from .tolerances import constraint_tolerance

# Beyond this the archive drops its oldest evaluations, unless the run must never repeat a point.
ARCHIVE_BYTES = 256 * 2**20
# Until a constraint is seen to vary, only a violation that could be rounding is tolerated.
_UNKNOWN_SIZE = 1e-8


def _columns(archive: Archive) -> dict[str, Any]:
    names = ("points", "outputs", "responses", "seconds", "lost")
    return {name: getattr(archive, name) for name in names}


class Storage:
    """Moves evaluations into the machine's arrays, and keeps what does not fit in one."""

    def __init__(self, machine: Machine, constraints: list[Nonlinear], keeps_all: bool) -> None:
        self.machine, self.constraints = machine, constraints
        self.keeps_all = keeps_all
        self.errors: dict[int, str] = {}
        self.counts: list[int] = []  # of the values of each constraint, once they are known
        self.known = self.known_failures = 0  # the first evaluations, which the user gave
        self._limit_rows()

    def _limit_rows(self) -> None:
        archive = self.machine.state.archive
        row_bytes = sum(one.nbytes for one in _columns(archive).values()) // len(archive.points)
        self.machine.archive_limit = 2**62 if self.keeps_all else ARCHIVE_BYTES // row_bytes

    def keep_window(self) -> None:
        """Keep only the latest evaluations from now on."""
        self.machine.archive_limit = min(self.machine.archive_limit, RECENT)

    def make_room(self, count: int) -> None:
        """Lengthen the archive for `count` more evaluations, as far as its limit allows."""
        archive, limit = self.machine.state.archive, self.machine.archive_limit
        if len(archive.points) >= min(archive.count + count, limit):
            return
        rows = min(max(archive.count + count, 8 * len(archive.points)), limit)
        # The system backs the rest with memory only once it is written.
        for name, old in _columns(archive).items():
            new = np.empty((rows, *old.shape[1:]), old.dtype)
            new[: archive.count] = old[: archive.count]
            setattr(archive, name, new)

    def write(self, slot: int, evaluation: Evaluation, index: int) -> None:
        """Put an evaluation into a row of the batch. It will have this `index` in the archive."""
        machine = self.machine
        machine.results[slot], machine.seconds[slot] = evaluation.outputs, evaluation.seconds
        if machine.responses.size:
            responses = join_responses(evaluation.residuals, evaluation.constraint_values)
            machine.responses[slot] = responses if len(responses) else np.nan
        if evaluation.error is not None:
            self.errors[index] = evaluation.error

    def fit(self, evaluation: Evaluation) -> bool:
        """Widen the arrays to the first evaluation that shows their widths. Return if it did."""
        machine, layout = self.machine, self.machine.state.layout
        if not objective(evaluation.outputs) < math.inf:
            return False
        counts, residuals = list(map(len, evaluation.constraint_values)), len(evaluation.residuals)
        widened = len(evaluation.outputs) != len(machine.state.outputs)
        # A log of format 1 has no values of constraints, only their excesses.
        new_responses = residuals != layout.residuals or counts not in ([], self.counts)
        if (widened and len(machine.limits)) or (new_responses and machine.responses.size):
            what = "objective" if residuals != layout.residuals else "constraints"
            raise ValueError(f"The {what} gave different numbers of values at two points.")
        if new_responses:
            self.counts, layout.residuals = counts, residuals
            self._widen_responses(residuals + sum(counts))
        if widened:
            self._widen_outputs(evaluation.outputs)
        if widened or new_responses:
            self._limit_rows()
        return widened or new_responses

    def _widen_responses(self, width: int) -> None:
        machine, archive = self.machine, self.machine.state.archive
        machine.responses = np.empty((len(machine.points), width))
        machine.best_responses = np.full(width, np.nan)
        archive.responses = np.empty((len(archive.points), width))
        archive.responses[: archive.count] = np.nan

    def _widen_outputs(self, outputs: Vector) -> None:
        machine, state, width = self.machine, self.machine.state, len(outputs)
        state._sealed = False
        state.outputs, state.best_outputs = np.full((2, width), np.inf)
        state.trial_outputs, machine.results = np.full((2, len(machine.points), width), np.nan)
        # All evaluations so far have failed.
        state.archive.outputs = np.repeat(state.archive.outputs, width, axis=1)
        self._guess_constraint_sizes(outputs)
        state._sealed = True

    def _guess_constraint_sizes(self, outputs: Vector) -> None:
        """Set the sizes, tolerances and penalties that hold until the constraints are measured."""
        machine, state, excess = self.machine, self.machine.state, excesses(outputs)
        limits = [one.sides(count)[2] for one, count in zip(self.constraints, self.counts)]  # noqa: B905
        machine.limits = np.concatenate(limits) if limits else np.zeros(len(excess))
        machine.changes, state.penalty = np.zeros(len(excess)), np.ones(len(outputs))
        state.layout.steep_from = np.full(len(excess), np.inf)
        state.layout.sizes = np.full(len(excess), _UNKNOWN_SIZE)
        default = [constraint_tolerance(_UNKNOWN_SIZE, limit) for limit in machine.limits]
        given = np.full(len(excess), machine.constraint_tol)
        state.layout.tolerances = np.where(np.isnan(given), default, given)
        with np.errstate(all="ignore"):
            ratios = abs(objective(outputs)) / np.maximum(abs(machine.limits), abs(excess))
        excesses(state.penalty)[:] = np.where((ratios > 0) & (ratios < np.inf), ratios, 1.0)
