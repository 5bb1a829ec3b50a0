"""Draw the data profiles into docs/benchmarks/, and print the tables that go with them."""

import argparse
from itertools import cycle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from . import tables
from .runner import Results, run_suite
from .solvers import SOLVERS, Cap, Ours
from .suites import SUITES

FOLDER = Path(__file__).parents[2] / "docs" / "benchmarks"
OUR_STYLES = {
    "default": "-",
    "loss": "--",
    "adaptive": ":",
    "restarts": "--",
    "gps": ":",
    "mads": "-.",
}
PEER_COLORS = dict(
    zip(
        [name for name in SOLVERS if name not in OUR_STYLES and not name.endswith("-scaled")],
        cycle([*plt.colormaps["tab10"].colors, *plt.colormaps["tab20b"].colors[::4]]),
        strict=False,
    )
)


def draw_profile(axes: plt.Axes, results: Results, digits: int) -> None:
    """Plot the share solved against the budget, for the solvers that ran every problem."""
    suite = results.suite
    for name, traces in results.traces.items():
        if len(traces) < len(results.problems):
            continue
        solver = SOLVERS[name]
        budgets = np.geomspace(1, min(suite.full_budget, suite.peers.get(name, Cap()).budget), 300)
        shares = 100 * np.mean(np.array(results.costs(name, digits)) <= budgets[:, None], axis=1)
        if isinstance(solver, Ours):
            width = 2.5 if name == suite.ours[0] else 1.2
            style = {"color": "black", "linestyle": OUR_STYLES[name], "linewidth": width}
        else:
            color, dashes = (
                PEER_COLORS[name.removesuffix("-scaled")],
                "--" if solver.scaled else "-",
            )
            style = {"color": color, "linestyle": dashes, "linewidth": 1.2, "zorder": 1.9}
        axes.semilogx(budgets, shares, label=solver.label, **style)
    axes.set(xlim=(1, suite.full_budget), ylim=(0, 101), xlabel="evaluations / (n + 1)")
    axes.set_ylabel(f"percent solved to tau = 1e-{digits}")
    axes.label_outer()
    axes.grid(alpha=0.3)


def publish(name: str, cached: bool) -> None:
    suite = SUITES[name]
    rows = len(suite.digits)
    figure = plt.figure(figsize=(11, 1 + 3 * rows), layout="constrained")
    panels = figure.subplots(rows, 2, sharey=True, squeeze=False)
    figure.suptitle(suite.title)
    for column, held_out in zip(panels.T, (False, True), strict=True):
        results = run_suite(suite, suite.problems(held_out), [*suite.ours, *suite.peers], cached)
        print(f"\n{suite.heading(held_out)}: percent solved\n\n{tables.summary(results)}")
        for axes, digits in zip(column, suite.digits, strict=True):
            draw_profile(axes, results, digits)
        part = "held out" if held_out else "tuning set"
        column[0].set_title(f"{part}, {len(results.problems)} runs")
    lines, labels = panels[0, 0].get_legend_handles_labels()
    figure.legend(lines, labels, loc="outside right center", frameon=False)
    figure.savefig(FOLDER / f"profile-{name}.png", dpi=110)
    plt.close(figure)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.optimizers.profiles", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--cached", action="store_true", help="start no peer")
    arguments = parser.parse_args()
    for name in arguments.suites:
        publish(name, arguments.cached)


if __name__ == "__main__":
    main()
