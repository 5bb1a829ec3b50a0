"""The solvers by name: ours, and the peers with the limits that their speed imposes."""

import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from .blackbox import Blackbox
from .problem import Problem
from .scaling import Scaled


@dataclass(frozen=True)
class Cap:
    """The part of a suite that a slow peer runs."""

    n: float = math.inf
    seeds: float = math.inf
    budget: float = math.inf  # in units of n + 1 evaluations

    def admits(self, problem: Problem) -> bool:
        return problem.n <= self.n and problem.seed < self.seeds

    def __str__(self) -> str:
        limits = {
            f"n ≤ {self.n}": self.n,
            "first seed" if self.seeds == 1 else f"{self.seeds} seeds": self.seeds,
            f"{self.budget}(n+1) only": self.budget,
        }
        return ", ".join(text for text, limit in limits.items() if limit < math.inf)


@dataclass(frozen=True)
class Ours:
    label: str
    options: dict = field(default_factory=dict)
    vector: bool = False  # is given the residuals and the name of their loss

    def load(self) -> Callable[[Blackbox], None]:
        return partial(self._solve, importlib.import_module("patternsearch").minimize)

    def _solve(self, minimize: Callable, box: Blackbox) -> None:
        problem = box.problem
        given = {
            "bounds": problem.bounds,
            "constraints": box.constraints or None,
            "integrality": problem.integrality,
        }
        options = {name: value for name, value in given.items() if value is not None}
        options |= self.options | ({"loss": problem.loss} if self.vector else {})
        fun = box.residuals if self.vector else box.fun
        minimize(fun, problem.x0.copy(), max_evals=box.budget, rng=problem.seed, **options)


@dataclass(frozen=True)
class Peer:
    label: str
    function: str
    isolated: bool = False  # may crash, hang or swallow exceptions, so gets a process per run
    scaled: bool = False

    def load(self) -> Callable[[Blackbox], None]:
        # The peers take seconds to import, and a rerun from the cache needs none of them.
        solve = getattr(importlib.import_module(".peers", __package__), self.function)
        return (lambda box: solve(Scaled(box))) if self.scaled else solve


SOLVERS: dict[str, Ours | Peer] = {
    "default": Ours("patternsearch"),
    "restarts": Ours("patternsearch, restarts", {"restarts": True}),
    "loss": Ours("patternsearch, loss", vector=True),
    "adaptive": Ours("patternsearch, adaptive", {"method": "adaptive"}),
    "gps": Ours("patternsearch, gps", {"method": "gps"}),
    "mads": Ours("patternsearch, mads", {"method": "mads"}),
    "slsqp": Peer("SciPy SLSQP, restarted", "slsqp"),
    "bfgs": Peer("SciPy BFGS, restarted", "bfgs"),
    "nelder-mead": Peer("SciPy Nelder-Mead", "nelder_mead"),
    "powell": Peer("SciPy Powell", "powell"),
    "cobyqa": Peer("SciPy COBYQA", "cobyqa", isolated=True),
    "cobyla": Peer("SciPy COBYLA", "cobyla", isolated=True),
    "evolution": Peer("SciPy differential evolution", "differential_evolution"),
    "annealing": Peer("SciPy dual annealing", "dual_annealing"),
    "subplex": Peer("NLopt Subplex", "subplex", isolated=True),
    "bobyqa": Peer("NLopt BOBYQA", "bobyqa", isolated=True),
    "cma": Peer("CMA-ES", "cma_es"),
    "ipop-cma": Peer("CMA-ES, restarted", "ipop_cma_es"),
    "pymoo": Peer("pymoo PatternSearch", "pymoo_pattern_search"),
    "directsearch": Peer("directsearch", "direct_search", isolated=True),
    "nomad": Peer("NOMAD", "nomad", isolated=True),
    "l-bfgs-b": Peer("SciPy L-BFGS-B, restarted", "limited_memory_bfgs"),
    "py-bobyqa": Peer("Py-BOBYQA", "py_bobyqa"),
    "dfo-ls": Peer("DFO-LS", "dfo_ls"),
    "least-squares": Peer("SciPy least_squares", "least_squares"),
    "least-squares-lm": Peer("SciPy least_squares, lm", "levenberg_marquardt"),
    "epigraph": Peer("SciPy SLSQP on the epigraph", "epigraph"),
}
SCALABLE = (
    "slsqp",
    "cobyqa",
    "cobyla",
    "bobyqa",
    "py-bobyqa",
    "dfo-ls",
    "least-squares",
    "epigraph",
)
SOLVERS |= {
    f"{name}-scaled": replace(SOLVERS[name], label=f"{SOLVERS[name].label}, scaled", scaled=True)
    for name in SCALABLE
}
