"""Markdown tables of the share of problems solved."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import product

import numpy as np

from .problem import Problem
from .runner import Results
from .solvers import SOLVERS, Cap

ORDINARY_ENDINGS = ("solved", "budget", "stopped")
# In "times fewer", a run that misses within the first budget counts as the second.
PATIENCE, MISSED = 25, 50


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def share(costs: list[float], budget: float) -> str:
    return f"{100 * np.mean(np.array(costs) <= budget):.0f}" if costs else ""


def summary(results: Results) -> str:
    """Tabulate the percent solved; beside a peer that ran a subset, ours on that subset."""
    suite = results.suite
    columns = list(product(suite.digits, suite.budgets))
    header = ["Solver", "Runs", *(f"1e-{digits}, {budget}(n+1)" for digits, budget in columns)]
    header += ["Solver ms per run"] * suite.timed
    header += ["Times fewer for the first"] * suite.short + ["Final gaps"] * suite.gaps
    rows = []
    for name, traces in results.traces.items():
        cells = [_solved(results, name, digits, budget) for digits, budget in columns]
        cells += [_milliseconds(results, name)] if suite.timed else []
        cells += [_times_fewer(results, name)] if suite.short else []
        cells += [", ".join(f"{trace.gap:.1e}" for trace in traces.values())] * suite.gaps
        rows.append([SOLVERS[name].label, str(len(traces)), *cells, _remarks(results, name)])
    return markdown([*header, "Remarks"], rows)


def times_fewer(ours: list[float], theirs: list[float]) -> float:
    """Return the geometric mean of a peer's evaluations over ours, given in units of n + 1."""
    costs = np.array([ours, theirs])
    logs = np.log(np.where(costs <= PATIENCE, costs, MISSED))
    return float(np.exp(np.mean(logs[1] - logs[0])))


def _times_fewer(results: Results, name: str) -> str:
    ours, digits = next(iter(results.traces)), max(results.suite.digits)
    if name == ours:
        return ""
    return f"{times_fewer(results.costs(ours, digits, name), results.costs(name, digits)):.2f}"


def _beside_ours(results: Results, name: str, figure: Callable[[str], str]) -> str:
    ours = results.suite.ours[0]
    on_subset = ours in results.traces and len(results.traces[name]) < len(results.problems)
    return f"{figure(name)} (ours {figure(ours)})" if on_subset else figure(name)


def _solved(results: Results, name: str, digits: int, budget: int) -> str:
    if budget > results.suite.peers.get(name, Cap()).budget:
        return ""
    return _beside_ours(
        results, name, lambda solver: share(results.costs(solver, digits, among=name), budget)
    )


def _milliseconds(results: Results, name: str) -> str:
    def mean(solver: str) -> str:
        seconds = [results.traces[solver][problem].seconds for problem in results.traces[name]]
        return f"{1000 * np.mean(seconds):,.1f}"

    return _beside_ours(results, name, mean)


def _remarks(results: Results, name: str) -> str:
    endings = Counter(trace.ending.partition(":")[0] for trace in results.traces[name].values())
    faults = [f"{count} {end}" for end, count in endings.items() if end not in ORDINARY_ENDINGS]
    return "; ".join(filter(None, [str(results.suite.peers.get(name, "")), *faults]))


def breakdown(results: Results) -> str:
    """Tabulate every solver's percent solved at each budget, by family and by dimension."""
    suite = results.suite
    groups: dict[str, list[Problem]] = {}
    for problem in results.problems:
        groups.setdefault(problem.family, []).append(problem)
    for problem in sorted(results.problems, key=lambda problem: problem.n):
        groups.setdefault(f"n={problem.n}", []).append(problem)

    def cell(name: str, problems: list[Problem]) -> str:
        costs = replace(results, problems=problems).costs(name, max(suite.digits))
        limit = suite.peers.get(name, Cap()).budget
        return "/".join(share(costs, b) for b in suite.budgets if costs and b <= limit)

    rows = [[group, *(cell(name, groups[group]) for name in results.traces)] for group in groups]
    return markdown(["Problems", *results.traces], rows)


def runs(results: Results, name: str) -> str:
    """Tabulate one solver's runs: the cost in units of n + 1, or how far off it ended and why."""
    digits = max(results.suite.digits)
    cells: dict[str, list[str]] = {}
    for problem in results.problems:
        if trace := results.traces[name].get(problem.name):
            spent = f"{trace.evaluations / (problem.n + 1):.0f}"
            text = spent if len(trace.hits) == digits else f"{trace.gap:.0e} {trace.ending}@{spent}"
            cells.setdefault(f"{problem.family} n={problem.n}", []).append(text)
    header = ["Problem", f"{name}, by seed: cost if solved, else gap ending@cost"]
    return markdown(header, ([group, ", ".join(texts)] for group, texts in cells.items()))
