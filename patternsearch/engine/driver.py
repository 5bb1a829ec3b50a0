"""The one Python driver of the loop."""

from typing import Any

from numba import types
from scipy.optimize import OptimizeResult

from ..compiled.pointers import address_of, specialize, specialize_for
from ..methods import Method
from ..problem.projection import project
from ..problem.replies import Evaluation
from ..problem.statement import Problem
from ..status import Status
from .assembly import Settings, new_machine
from .binding import Parts
from .loop import advance
from .machine import CALL_PART, GROW, REPORT, Machine
from .monitor import Monitor
from .results import offer
from .storage import Storage
from .summary import summarize


class Driver:
    """Runs the loop up to each batch of points, and serves what it needs from Python on the way.

    The points await their results in ``machine.trials[:pending]``.
    """

    def __init__(self, problem: Problem, method: Method, settings: Settings, seed: int) -> None:
        self.problem = problem
        self.machine = machine = new_machine(problem, settings, seed)
        self.parts = Parts(method)
        self.parts.start(machine)
        self.storage = Storage(machine, problem.constraints.nonlinear, settings.cache)
        machine.points[0] = machine.state.x
        self.monitor = Monitor(None, False, None, machine.max_evals)
        self.pending = 0
        self._link()

    def _link(self) -> None:
        machine, state = self.machine, self.machine.state
        state._sealed = state.poll._sealed = True
        # `point = state.x; point += move` in a Python part must not move the incumbent.
        for array in (state.x, state.previous_x, state.best_x, state.last_move):
            array.setflags(write=False)
        self.parts.link(machine)
        if len(state.offsets):
            compiled = specialize_for(project, machine.projection, state, machine.points[0])
            machine.projector = address_of(compiled)
        self.loop = specialize(advance, Machine._numba_type_, types.int64)
        self.advance = self.loop.entry_point

    def __getstate__(self) -> dict[str, Any]:
        return {k: value for k, value in vars(self).items() if k not in ("loop", "advance")}

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)
        self._link()

    def watch(self, monitor: Monitor) -> None:
        """Report to `monitor` from now on."""
        self.monitor = monitor
        self.machine.report = monitor.callback is not None

    def resume(self, told: int) -> int:
        """Take in the first `told` results, and return how many points are pending then."""
        return self.serve(self.advance(self.machine, told))

    def serve(self, request: int) -> int:
        """Answer the loop's requests until it wants evaluations or has finished."""
        machine = self.machine
        while request < 0:
            if request == CALL_PART:
                self.parts.serve(machine)
            elif request == GROW:
                self.storage.make_room(machine.pending)
            elif request == REPORT and not self.monitor.report(self.result(tables=False)):
                self.stop(Status.CALLBACK)
            self.tick()
            request = self.advance(machine, 0)
        self.pending = request
        return request

    def tick(self, uncounted: int = 0) -> bool:
        """Show the progress and enforce the time limit. Return whether there is time left."""
        if not self.monitor.active or self.monitor.tick(self.machine.state, uncounted):
            return True
        if not uncounted:
            self.stop(Status.MAX_TIME)
        return False

    def stop(self, status: Status) -> None:
        """End the run, unless it has ended already."""
        if self.machine.status == Status.RUNNING:
            self.machine.status = status
        self.pending = 0

    def fit(self, evaluation: Evaluation) -> None:
        """Size the arrays and the parts for the first evaluation, and check the others' sizes."""
        state = self.machine.state
        if self.storage.fit(evaluation):
            for part in self.parts.all if len(state.x) else ():
                part.widen(state)

    def offer(self, evaluation: Evaluation) -> None:
        """Take in an evaluation in the domain that the loop has not asked for."""
        self.storage.make_room(1)
        self.fit(evaluation)
        self.storage.write(0, evaluation, self.machine.state.archive.count)
        arguments = self.machine, evaluation.x[self.problem.embedding.free], 0
        specialize_for(offer, *arguments).entry_point(*arguments)

    def result(self, tables: bool = True) -> OptimizeResult:
        """Return the result so far."""
        return summarize(self.storage, self.problem, self.parts.all, tables)
