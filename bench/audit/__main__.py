"""Count false successes and unsolved runs on easy problems under random disguises."""

import argparse
import re
from collections.abc import Iterable

from joblib import Parallel, delayed

from . import tables
from .cases import Case, build_case
from .solvers import OURS, PEERS, applies, run
from .verdicts import Verdict


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.audit", description=__doc__)
    add = parser.add_argument
    add("--runs", type=int, default=2000, help="how many seeds, before --match (default: 2000)")
    add("--first-seed", type=int, default=0, help="fresh seeds are a held-out set")
    add("--match", default="", help=r"only cases that match, such as 'kinked.*\[units\]'")
    add("--solvers", nargs="+", choices=[OURS, *PEERS], default=[OURS, *PEERS])
    add("--peer-runs", type=int, default=200, help="SciPy gets the first so many (default: 200)")
    add("--failures", action="store_true", help="list our false successes and unsolved runs")
    add("--jobs", type=int, default=1, help="how many processes")
    return parser.parse_args()


def run_all(
    solver: str, seeds: list[int], jobs: int, disguises: tuple[str, ...] | None = None
) -> dict[int, Verdict]:
    verdicts = Parallel(jobs)(delayed(run)(solver, seed, disguises) for seed in seeds)
    return dict(zip(seeds, verdicts, strict=True))


def seeds_for(solver: str, cases: Iterable[Case], peer_runs: int) -> list[int]:
    offered = list(cases)[: None if solver == OURS else peer_runs]
    return [case.seed for case in offered if applies(solver, case)]


def main() -> None:
    arguments = parse_arguments()
    drawn = map(build_case, range(arguments.first_seed, arguments.first_seed + arguments.runs))
    cases = {case.seed: case for case in drawn if re.search(arguments.match, str(case))}
    verdicts, plain = {}, {}
    for solver in arguments.solvers:
        seeds = seeds_for(solver, cases.values(), arguments.peer_runs)
        verdicts[solver] = run_all(solver, seeds, arguments.jobs)
        paired = [seed for seed in seeds if cases[seed].disguise.names == ("units",)]
        plain[solver] = run_all(solver, paired, arguments.jobs, disguises=())
    tables.print_counts(cases, verdicts)
    tables.print_cost_of_units(verdicts, plain)
    if arguments.failures:
        tables.print_failures(cases, verdicts.get(OURS, {}))


if __name__ == "__main__":
    main()
