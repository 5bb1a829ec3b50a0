"""Our solver and SciPy's, each with its default tolerances."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import optimize
from scipy.optimize import OptimizeResult

import patternsearch as ps

from .cases import Case, build_case
from .verdicts import Verdict, judge

OURS = "ours"
GRADIENT = "L-BFGS-B/SLSQP"
PEERS = ("Nelder-Mead", "Powell", GRADIENT, "COBYQA")


def applies(solver: str, case: Case) -> bool:
    if solver == OURS:
        return True
    if np.any(case.problem.integer):
        return False
    return solver in (GRADIENT, "COBYQA") or not (case.problem.linear or case.problem.nonlinear)


def run(solver: str, seed: int, disguises: tuple[str, ...] | None = None) -> Verdict:
    """Solve a seed's case and judge the result. A solver that raises has not solved it."""
    case = build_case(seed, disguises)
    try:
        result = ps.minimize(**case.arguments()) if solver == OURS else _run_peer(solver, case)
    except Exception as error:
        nowhere = np.full(len(case.start), np.nan)
        result = OptimizeResult(x=nowhere, success=False, nfev=0, status=repr(error))
    return judge(case, result)


def _run_peer(solver: str, case: Case) -> OptimizeResult:
    # SciPy has no constraints among the outputs, and cannot skip an exception.
    arguments = replace(case, as_output=False, raises=False).arguments()
    del arguments["rng"]
    if "x0" not in arguments:
        arguments["x0"] = (arguments["bounds"].lb + arguments["bounds"].ub) / 2
    if solver == GRADIENT:
        solver = "SLSQP" if "constraints" in arguments else "L-BFGS-B"
    # Each gets our default budget. SLSQP limits only its iterations, of about n + 1 calls.
    budget = 2000 * (len(case.start) + 1)
    limits = {"SLSQP": {"maxiter": 2000}, "L-BFGS-B": {"maxfun": budget}}
    options = limits.get(solver, {"maxfev": budget})
    with warnings.catch_warnings(action="ignore"):
        return optimize.minimize(**arguments, method=solver, options=options)
