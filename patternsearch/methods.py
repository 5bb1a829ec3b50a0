"""The named methods, each a composition of parts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .losses import SQUARES
from .part import Part, for_one_run
from .poll import Coordinate, Curvature, Directions, OrthoMADS, PollSet
from .poll.base import PollFunction
from .problem.statement import FirstMove, Problem
from .search import (
    Branching,
    Certificate,
    Evolution,
    Faces,
    GridMoves,
    IntegerProgram,
    Model,
    Newton,
    NoiseProbe,
    Pattern,
    Plateau,
    QuasiNewton,
    Rescale,
    Restarts,
    SearchStep,
    Speculative,
    Zeros,
)
from .search.base import SearchFunction
from .search.handover import Handover
from .step import Adaptive, KeepOrHalve, Mesh, StepRule
from .step.base import StepFunction

# Up to so many free variables, models save evaluations: of a scalar, and of residuals.
_MOST_MODELED, _MOST_FITTED = 15, 100


@dataclass
class Method:
    """A poll set, a step rule and search steps.

    With `unit_steps`, an unbounded variable's first step is 1 whatever the size of its start.
    The `optional` step is dropped from a problem with too many variables.
    """

    poll: PollSet
    step: StepRule
    search: list[SearchStep] = field(default_factory=list)
    unit_steps: bool = False
    optional: Model | None = None

    @property
    def first_move(self) -> FirstMove:
        """How far to trust the size of the start."""
        if self.unit_steps:
            return "unit"
        return "relative" if any(isinstance(one, Rescale) for one in self.search) else "larger"


def _adaptive() -> Method:
    searches = [Rescale(), QuasiNewton(), NoiseProbe(), Newton(), Pattern(), Zeros(), Evolution()]
    return Method(Curvature(), Adaptive(), searches)


def _model() -> Method:
    method = _adaptive()
    method.search.insert(0, Model())
    return method


def _auto() -> Method:
    method, model = _adaptive(), Model()
    method.search, method.optional = [model, *method.search], model
    return method


def _gps() -> Method:
    return Method(Coordinate(), KeepOrHalve(), unit_steps=True)


def _mads() -> Method:
    return Method(OrthoMADS(), Mesh(), [Speculative()])


_METHODS: dict[str, Callable[[], Method]] = {
    "auto": _auto,
    "model": _model,
    "adaptive": _adaptive,
    "gps": _gps,
    "mads": _mads,
}


def for_cost(name: str, cheap: bool) -> str:
    """Spare "auto" its models where evaluations evidently cost less than fitting them would."""
    return "adaptive" if name == "auto" and cheap else name


def compose(name: str, poll: Any, step: Any, search: Any) -> Method:
    """Return a named method with the given parts in place of its own."""
    if name not in _METHODS:
        raise ValueError(f"`method` must be one of {tuple(_METHODS)}, not {name!r}.")
    method = _METHODS[name]()
    if poll is not None:
        is_matrix = not isinstance(poll, Part | str) and not callable(poll)
        method.poll = (
            Directions(poll) if is_matrix else _as_part(poll, PollSet, PollFunction, "poll")
        )
    if step is not None:
        method.step = _as_part(step, StepRule, StepFunction, "step")
    if search is not None:
        steps = search if isinstance(search, list | tuple) else [search]
        own, method.search = method.search, []
        for one in steps:
            method.search += (
                own if one is ... else [_as_part(one, SearchStep, SearchFunction, "search")]
            )
    return method


def _as_part(given: Any, protocol: type[Part], wrapper: type, name: str) -> Any:
    if isinstance(given, protocol):
        return for_one_run(given)
    if callable(given) and not isinstance(given, type):
        return wrapper(given)
    raise TypeError(
        f"`{name}` must be a function or an instance of a class in `patternsearch.{name}`, "
        f"not {given!r}."
    )


def add_for_problem(method: Method, problem: Problem, restarts: bool) -> None:
    """Add the search steps that any method needs for this kind of problem."""
    size = len(problem.embedding.free)
    if size > (_MOST_FITTED if problem.reader.loss else _MOST_MODELED):
        method.search = [one for one in method.search if one is not method.optional]
    _share_metric(method.search, size)
    # Right after the first probes, so that a flat start costs the other steps nothing.
    method.search.insert(_after(method.search, Rescale), Plateau())
    if problem.box.grid[problem.embedding.free].any():
        constrained = len(problem.offsets) or problem.constraints.nonlinear
        programs = [IntegerProgram()] if constrained else []
        # Moves to the neighbors succeed so easily that a model behind them would never get a turn.
        method.search.insert(_after(method.search, Model), GridMoves())
        method.search += [*programs, Branching()]
    if models := [one for one in method.search if isinstance(one, Model)]:
        method.search.insert(_after(method.search, Model), Certificate(models[0]))
    elif problem.reader.loss == SQUARES:
        method.search.append(Certificate())
    if restarts:
        method.search.append(Restarts())
    if len(problem.offsets):
        method.search.append(Faces())


def _after(search: list[SearchStep], kind: type) -> int:
    """Return the place after the first step of a kind, or 0."""
    return next((k + 1 for k, one in enumerate(search) if isinstance(one, kind)), 0)


def _share_metric(search: list[SearchStep], size: int) -> None:
    """Let a quasi-Newton step start from the metric that a model step has learned."""
    if any(isinstance(one, Model) for one in search):
        handover = Handover(size)
        for one in search:
            if isinstance(one, Model | QuasiNewton):
                one.handover = handover
