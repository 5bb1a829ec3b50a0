"""The other solvers, each with its stopping tolerances out of the way of its budget."""

import cma
import dfols
import directsearch
import nlopt
import numpy as np
import pybobyqa
import pymoo.optimize
import PyNomad
from pymoo.algorithms.soo.nonconvex.pattern import PatternSearch
from pymoo.core.problem import ElementwiseProblem
from scipy import optimize

from .blackbox import Blackbox
from .problem import Problem
from .scaling import Scaled

UNLIMITED = 10**9
RESTART_JITTER = 1e-6
# In scaled variables, the usual first radius of 1 would step to zero or across the whole box.
SCALED_RADIUS = 0.2


def _scipy(box: Blackbox, method: str, x0=None, **options) -> optimize.OptimizeResult:
    return optimize.minimize(
        box.fun,
        box.problem.x0.copy() if x0 is None else x0,
        method=method,
        bounds=box.problem.bounds,
        constraints=box.constraints,
        options={"maxiter": UNLIMITED, **options},
    )


def _restarted(box: Blackbox, method: str, **options) -> None:
    """Run a gradient method on differences, and again from next to wherever it stops."""
    rng = np.random.default_rng(box.problem.seed)
    x = box.problem.x0.copy()
    while True:
        start_value = box.fun(x)
        result = _scipy(box, method, x, **options)
        # Without constraints, a failed line search can end above the start.
        if np.isfinite([result.fun, *result.x]).all() and (
            box.constraints or not result.fun > start_value
        ):
            x = result.x
        x = np.clip(_jittered(x, rng), *box.problem.box)


def _jittered(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return x + RESTART_JITTER * np.maximum(1, np.abs(x)) * rng.normal(size=x.size)


def nelder_mead(box: Blackbox) -> None:
    _scipy(box, "Nelder-Mead", adaptive=True, xatol=0, fatol=0, maxfev=UNLIMITED)


def powell(box: Blackbox) -> None:
    _scipy(box, "Powell", xtol=1e-8, ftol=1e-15, maxfev=UNLIMITED)


def _first_radius(box: Blackbox) -> float:
    return SCALED_RADIUS if isinstance(box, Scaled) else 1.0


def cobyqa(box: Blackbox) -> None:
    _scipy(
        box,
        "COBYQA",
        initial_tr_radius=_first_radius(box),
        final_tr_radius=1e-12,
        maxfev=2 * box.budget,
    )


def cobyla(box: Blackbox) -> None:
    _scipy(box, "COBYLA", rhobeg=_first_radius(box), tol=1e-12, maxiter=2 * box.budget)


def bfgs(box: Blackbox) -> None:
    if box.problem.bounds is None:
        _restarted(box, "BFGS", gtol=1e-12)
    else:
        limited_memory_bfgs(box)


def limited_memory_bfgs(box: Blackbox) -> None:
    _restarted(box, "L-BFGS-B", ftol=1e-15, gtol=1e-12, maxfun=UNLIMITED)


def slsqp(box: Blackbox) -> None:
    _restarted(box, "SLSQP", ftol=1e-15, maxiter=box.budget)


def py_bobyqa(box: Blackbox) -> None:
    problem = box.problem
    bounds = problem.bounds and problem.box
    radius = min(0.1 * max(np.abs(problem.x0).max(), 1), 0.49 * np.ptp(problem.box, axis=0).min())
    limits = {"rhobeg": radius, "rhoend": 1e-12, "maxfun": 2 * box.budget}
    pybobyqa.solve(box.fun, problem.x0.copy(), bounds=bounds, do_logging=False, **limits)


def dfo_ls(box: Blackbox) -> None:
    limits = {"rhoend": 1e-12, "maxfun": 2 * box.budget, "user_params": {"model.abs_tol": 0.0}}
    dfols.solve(box.residuals, box.problem.x0.copy(), do_logging=False, **limits)


def least_squares(box: Blackbox, method: str = "trf") -> None:
    limits = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15, "max_nfev": box.budget}
    optimize.least_squares(box.residuals, box.problem.x0.copy(), method=method, **limits)


def levenberg_marquardt(box: Blackbox) -> None:
    least_squares(box, "lm")


def epigraph(box: Blackbox) -> None:
    """Minimize the sum of t subject to |residuals| <= t, where the largest residual shares one t.

    Only moves in x cost evaluations. With scaled variables, the residuals are scaled too.
    """
    n, seen = box.problem.n, {}

    def residuals(x: np.ndarray) -> np.ndarray:
        if x.tobytes() not in seen:
            seen[x.tobytes()] = box.residuals(x)
        return seen[x.tobytes()]

    first = np.abs(residuals(box.problem.x0))
    unit = first.max() if isinstance(box, Scaled) else 1.0
    shares = np.eye(first.size) if box.problem.loss == "absolute" else np.ones((first.size, 1))
    slope = np.append(np.zeros(n), np.ones(shares.shape[1]))

    def slack(z: np.ndarray) -> np.ndarray:
        return (shares @ z[n:] + np.outer([1, -1], residuals(z[:n]) / unit)).ravel()

    def slack_jacobian(z: np.ndarray) -> np.ndarray:
        jacobian = optimize.approx_fprime(z[:n], residuals) / unit
        return np.block([[jacobian, shares], [-jacobian, shares]])

    rng, x = np.random.default_rng(box.problem.seed), box.problem.x0
    while True:
        levels = (shares * np.abs(residuals(x))[:, None]).max(axis=0) / unit
        result = optimize.minimize(
            lambda z: slope @ z,
            np.append(x, levels),
            jac=lambda z: slope.copy(),
            method="SLSQP",
            constraints={"type": "ineq", "fun": slack, "jac": slack_jacobian},
            options={"ftol": 1e-15, "maxiter": box.budget},
        )
        x = _jittered(result.x[:n] if np.isfinite(residuals(result.x[:n])).all() else x, rng)


def differential_evolution(box: Blackbox) -> None:
    problem = box.problem
    rng = np.random.default_rng(problem.seed)
    # A tenth of the budget is left for the final polish, which a spent budget would skip.
    generations = int(0.9 * box.budget / (15 * problem.n)) - 1
    while True:
        optimize.differential_evolution(
            box.fun,
            problem.bounds,
            maxiter=generations,
            tol=0,
            integrality=problem.integrality,
            rng=rng,
        )


def dual_annealing(box: Blackbox) -> None:
    problem = box.problem
    optimize.dual_annealing(
        box.fun, problem.bounds, maxiter=UNLIMITED, x0=problem.x0.copy(), rng=problem.seed
    )


def _nlopt(box: Blackbox, algorithm: int) -> None:
    solver = nlopt.opt(algorithm, box.problem.n)
    solver.set_min_objective(lambda x, gradient: box.fun(x.copy()))
    solver.set_lower_bounds(box.problem.box[0])
    solver.set_upper_bounds(box.problem.box[1])
    solver.set_xtol_rel(1e-15)
    if isinstance(box, Scaled):
        solver.set_initial_step(SCALED_RADIUS)
    solver.optimize(box.problem.x0)


def subplex(box: Blackbox) -> None:
    _nlopt(box, nlopt.LN_SBPLX)


def bobyqa(box: Blackbox) -> None:
    _nlopt(box, nlopt.LN_BOBYQA)


def cma_es(box: Blackbox, restarts: int = 0) -> None:
    problem = box.problem
    lower, upper = problem.box
    # The manual asks for a first step of about a quarter of the range that holds the optimum.
    unbounded_range = np.maximum(4, np.abs(problem.x0))
    steps = np.where(upper - lower < np.inf, upper - lower, unbounded_range) / 4
    options = {"seed": problem.seed + 1, "verbose": -9, "CMA_stds": steps}
    if problem.bounds is not None:
        options["bounds"] = [list(lower), list(upper)]
    if problem.integrality is not None:
        options["integer_variables"] = list(np.flatnonzero(problem.integrality))
    if not restarts:
        options |= {"tolfun": 0, "tolfunhist": 0, "tolx": 1e-15}
    cma.fmin2(box.fun, problem.x0.copy(), 1.0, options, restarts=restarts)


def ipop_cma_es(box: Blackbox) -> None:
    cma_es(box, restarts=9)


def pymoo_pattern_search(box: Blackbox) -> None:
    problem = box.problem

    class Wrapped(ElementwiseProblem):
        def _evaluate(self, x, out):
            out["F"] = box.fun(x)

    # pymoo takes its first step from the box, so a partly infinite one is closed far away.
    reach = 10 * np.maximum(1, np.abs(problem.x0))
    sides = zip(("xl", "xu"), problem.box, (problem.x0 - reach, problem.x0 + reach), strict=True)
    limits = {name: np.where(np.isfinite(side), side, far) for name, side, far in sides}
    wrapped = Wrapped(n_var=problem.n, **(limits if problem.bounds is not None else {}))
    algorithm = PatternSearch(x0=problem.x0.copy())
    pymoo.optimize.minimize(wrapped, algorithm, ("n_eval", box.budget), seed=problem.seed)


def direct_search(box: Blackbox) -> None:
    problem = box.problem
    faces = {}
    if problem.bounds is not None:
        normals = np.vstack([-np.eye(problem.n), np.eye(problem.n)])
        offsets = np.concatenate([-problem.box[0], problem.box[1]])
        faces = {"A": normals[offsets < np.inf], "b": offsets[offsets < np.inf]}
    directsearch.solve(box.fun, problem.x0.copy(), maxevals=box.budget, alpha_min=1e-15, **faces)


def nomad(box: Blackbox) -> None:
    problem, constraints = box.problem, box.constraints

    def evaluate(point) -> int:
        x = np.array([point.get_coord(i) for i in range(problem.n)])
        outputs = np.hstack([box.fun(x), *(_nomad_outputs(row, x) for row in constraints)])
        point.setBBO(" ".join(map(str, outputs)).encode())
        return int(np.isfinite(outputs).all())

    kinds = [kind for row in constraints for kind in _nomad_types(row)]
    parameters = [
        f"DIMENSION {problem.n}",
        f"BB_OUTPUT_TYPE OBJ {' '.join(kinds)}",
        # Its help advises the penalty-interior-point variant where there are equalities.
        f"MADSPIP_OPTIMIZATION {'EQPB' in kinds}",
        f"MAX_BB_EVAL {box.budget}",
        f"SEED {problem.seed + 1}",
        "DISPLAY_DEGREE 0",
        *_nomad_variables(problem),
    ]
    PyNomad.optimize(evaluate, problem.x0.tolist(), [], [], parameters)


def _nomad_types(row) -> list[str]:
    return ["EQPB" if equal else "PB" for equal in row.lb == row.ub]


def _nomad_outputs(row, x: np.ndarray) -> np.ndarray:
    """Write a one-sided constraint as c <= 0, and an equality as c = 0."""
    values = row.A @ x if isinstance(row, optimize.LinearConstraint) else row.fun(x)
    return np.where(row.ub < np.inf, values - row.ub, row.lb - values)


def _nomad_variables(problem: Problem) -> list[str]:
    entries = {
        name: [str(limit) if np.isfinite(limit) else "-" for limit in side]
        for name, side in zip(("LOWER_BOUND", "UPPER_BOUND"), problem.box, strict=True)
        if np.isfinite(side).any()
    }
    if problem.integrality is not None:
        entries["BB_INPUT_TYPE"] = ["I" if whole else "R" for whole in problem.integrality]
    return [f"{name} ( {' '.join(values)} )" for name, values in entries.items()]
