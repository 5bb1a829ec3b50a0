"""Telling an objective that is down from a region where it fails.

After several failures in a row, the loop evaluates the best point again. If that works, the
failures belong to their points. If it fails, they say nothing: the loop keeps trying the best
point, and either repeats the last group when the objective is back, or ends the run.
"""

import math

from ..archive import kept, latest
from ..compiled import helper, inlined
from ..problem.embedding import embed
from ..status import Status
from ..vectors import assign
from .machine import Machine

# On the edge of a failing region half the points fail, so so many in a row are rare.
_SUSPICIOUS_STREAK = 8
# Enough to outlast a server's restart, at a small share of any useful budget.
_MAX_RECHECKS = 30


@inlined
def is_suspected(machine: Machine) -> bool:
    """Return whether the best point should be evaluated again before the search goes on."""
    return machine.failure_streak >= _SUSPICIOUS_STREAK and machine.state.best_value < math.inf


@helper
def recheck(machine: Machine) -> None:
    """Make the best point the batch, in the row that no part uses."""
    row = len(machine.points) - 1
    assign(machine.points[row], machine.state.best_x)
    embed(machine.embedding, machine.points[row], machine.trials[0])
    machine.rows[0], machine.pending, machine.rechecking = row, 1, True


@inlined
def note(machine: Machine, value: float) -> None:
    """Take note of a new evaluation, which is the last in the archive."""
    if machine.rechecking:
        _judge_recheck(machine, value)
    machine.failure_streak = machine.failure_streak + 1 if value == math.inf else 0


@helper
def _judge_recheck(machine: Machine, value: float) -> None:
    archive = machine.state.archive
    machine.rechecking = False
    if value == math.inf:
        machine.failed_rechecks += 1
        for age in range(min(machine.failure_streak + 1, kept(archive))):
            archive.lost[latest(archive, age)] = True
        if machine.failed_rechecks == _MAX_RECHECKS:
            machine.status = Status.OUTAGE
    elif machine.failed_rechecks:
        machine.failed_rechecks, machine.repeat_group = 0, True
