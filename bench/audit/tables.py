"""Print the verdicts, which come as ``verdicts[solver][seed]``."""

from collections.abc import Callable, Collection, Iterable
from statistics import geometric_mean

from bench.timing import header, row

from .cases import KINDS, Case
from .disguises import DISGUISES
from .verdicts import Verdict

Verdicts = dict[str, dict[int, Verdict]]


def print_counts(cases: dict[int, Case], verdicts: Verdicts) -> None:
    def select(test: Callable[[Case], bool]) -> list[int]:
        return [seed for seed, case in cases.items() if test(case)]

    kinds = {kind: select(lambda case, kind=kind: case.kind == kind) for kind in KINDS}
    alone = {
        " + ".join(names) or "plain": select(lambda case, names=names: case.disguise.names == names)
        for names in [(), *zip(DISGUISES, strict=True)]
    }
    combined = {
        name: select(lambda case, name=name: {name} < set(case.disguise.names))
        for name in DISGUISES
    }
    print("Runs / false successes / unsolved. A permanent outage never counts as unsolved.")
    _print_groups("Problem", kinds | {"all": list(cases)}, verdicts)
    row("solved", *(_share_solved(runs.values()) for runs in verdicts.values()))
    _print_groups("Disguise, alone", alone, verdicts)
    _print_groups("Disguise, with others", combined, verdicts)


def _print_groups(title: str, groups: dict[str, list[int]], verdicts: Verdicts) -> None:
    header(title, *verdicts)
    for name, seeds in groups.items():
        if seeds:
            cells = ([runs[seed] for seed in seeds if seed in runs] for runs in verdicts.values())
            row(name, *map(_counts, cells))


def _counts(runs: Collection[Verdict]) -> str:
    false, unsolved = sum(run.false_success for run in runs), sum(run.unsolved for run in runs)
    return f"{len(runs)} / {false} / {unsolved}" if runs else "-"


def _share_solved(runs: Iterable[Verdict]) -> str:
    solved = [run.solved for run in runs if run.solvable]
    return f"{sum(solved) / len(solved):.1%}" if solved else "-"


def print_cost_of_units(in_units: Verdicts, plain: Verdicts) -> None:
    """Compare only pairs that are both solved, since giving up early would look cheap."""
    header("Solver", "Pairs", "Both solved", "Evaluations in other units / plain, geometric mean")
    for solver, runs in plain.items():
        pairs = [(in_units[solver][seed], run) for seed, run in runs.items()]
        ratios = [other.nfev / run.nfev for other, run in pairs if other.solved and run.solved]
        cost = f"{geometric_mean(ratios):.2f}" if ratios else "-"
        row(solver, str(len(pairs)), str(len(ratios)), cost)


def print_failures(cases: dict[int, Case], runs: dict[int, Verdict]) -> None:
    header("Seed", "Case", "Fault", "Status", "nfev", "Gap", "Violation")
    for seed, run in runs.items():
        if run.false_success or run.unsolved:
            fault = "false success" if run.false_success else "unsolved"
            figures = str(run.nfev), f"{run.gap:.1e}", f"{run.violation:.1e}"
            row(str(seed), str(cases[seed]), fault, run.status, *figures)
