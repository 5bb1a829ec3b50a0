"""Derivative-free optimization by compiled pattern search."""

from . import poll, search, step
from .evaluation.log import read_log
from .evaluations import Evaluations
from .history import History
from .optimize import minimize, scipy_method
from .problem.constraints import OutputConstraint
from .solver import Solver
from .state import State
from .status import Status

__all__ = [
    "Evaluations",
    "History",
    "OutputConstraint",
    "Solver",
    "State",
    "Status",
    "minimize",
    "poll",
    "read_log",
    "scipy_method",
    "search",
    "step",
]
