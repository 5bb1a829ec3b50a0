"""Print how soon runs without a budget end, and how good their standard errors are."""

import argparse
import warnings

import numpy as np
from scipy.differentiate import jacobian

import patternsearch as ps

from .problem import Problem
from .suites import SUITES
from .tables import markdown

SOURCES = ("calibration", "more-wild")
TOLERATED = 0.02


def reference_errors(problem: Problem, x: np.ndarray) -> np.ndarray:
    """Return the standard errors at `x` from SciPy's extrapolated differences."""
    units = np.maximum(np.abs(x), 1e-3 * np.abs(problem.x0).max() * (x == 0))

    def residuals(moves: np.ndarray) -> np.ndarray:
        return np.apply_along_axis(lambda move: problem.residuals(x + units * move), 0, moves)

    slopes = jacobian(residuals, np.zeros(len(x)), initial_step=1e-3, order=4, maxiter=2).df
    spare = len(slopes) - len(x)
    return units * np.linalg.norm(np.linalg.pinv(slopes), axis=1) * np.sqrt(problem.fun(x) / spare)


def measure(source: str, held_out: bool) -> list[str]:
    scalar, vector, misses = [], [], []
    for problem in SUITES[f"{source}-squares"].problems(held_out):
        options = {"bounds": problem.bounds, "rng": problem.seed}
        scalar.append(ps.minimize(problem.fun, problem.x0, **options).nfev / (problem.n + 1))
        result = ps.minimize(problem.residuals, problem.x0, loss="squares", **options)
        vector.append(result.nfev / (problem.n + 1))
        # An exact fit has no errors to speak of.
        if np.isfinite(result.stderr).all() and result.fun > 1e-20 * problem.initial_gap:
            misses.append(np.abs(result.stderr / reference_errors(problem, result.x) - 1).max())
    costs = [f"{np.median(one):.1f} ({np.quantile(one, 0.9):.0f})" for one in (scalar, vector)]
    within = f"{sum(miss <= TOLERATED for miss in misses)} of {len(misses)}"
    return [source, str(len(vector)), *costs, within]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.optimizers.stopping", description=__doc__)
    parser.add_argument("--held-out", action="store_true")
    held_out = parser.parse_args().held_out
    print("Evaluations in units of n + 1: the median, and in parentheses the 90th percentile.\n")
    header = ["Problems", "Runs", "As a scalar", 'loss="squares"', "Standard errors within 2%"]
    with warnings.catch_warnings(action="ignore"):
        print(markdown(header, [measure(source, held_out) for source in SOURCES]))


if __name__ == "__main__":
    main()
