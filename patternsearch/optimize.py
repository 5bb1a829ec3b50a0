"""`minimize`, and the same as a method for SciPy."""

import inspect
import os
import warnings
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, OptimizeWarning

from .run import Run


def minimize(
    fun: Callable[..., Any],
    x0: ArrayLike | None = None,
    args: Any = (),
    *,
    method: str = "auto",
    loss: str | None = None,
    poll: Any = None,
    step: Any = None,
    search: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    integrality: ArrayLike | None = None,
    grid: ArrayLike | None = None,
    restarts: bool = False,
    initial_step: ArrayLike | None = None,
    step_tol: float | None = None,
    constraint_tol: float | None = None,
    max_evals: float | None = None,
    max_iter: float | None = None,
    max_time: float | None = None,
    f_target: float | None = None,
    vectorized: bool = False,
    workers: Any = None,
    batch_size: int | None = None,
    on_error: str = "raise",
    checkpoint: str | os.PathLike[str] | None = None,
    known: tuple[ArrayLike, ...] | None = None,
    cache: bool = False,
    callback: Callable[..., Any] | None = None,
    progress: bool = False,
    rng: Any = None,
) -> OptimizeResult:
    """Minimize a function without derivatives.

    Parameters
    ----------
    fun : callable
        ``fun(x, *args) -> float``, in plain Python or ``@njit``. NaN or inf marks a point where
        it fails, and the search goes around it.
    x0 : array_like of shape (n,), optional
        The start, for at most 5,000 variables. It is moved into the bounds, grids and linear
        constraints. With finite bounds it defaults to their middle.
    args : tuple, optional
        Further arguments of `fun`.
    method : {"auto", "model", "adaptive", "gps", "mads"}, default "auto"
        "model" fits quadratic models to the evaluations, and needs the fewest. "adaptive" learns
        the curvature from differences and polls, and takes far less time of its own. "auto" is
        "model", unless `fun` is compiled or vectorized, or there are more than 15 free variables
        (100 with a `loss`). "gps" is textbook coordinate search. "mads" is OrthoMADS on a strict
        mesh.
    loss : {"squares", "huber", "absolute", "max", "max_absolute"}, optional
        `fun` returns up to 100,000 residuals, and this reduces them to the objective: the sum of
        their squares; the same, but linear beyond 1; the sum of their sizes; the largest; or the
        largest size. That takes far fewer evaluations than returning the loss itself.
    poll : PollSet, function or array_like, optional
        Replaces the method's poll set; see `patternsearch.poll`.
    step : StepRule or function, optional
        Replaces the method's step rule; see `patternsearch.step`.
    search : SearchStep, function or list of them, optional
        Replaces the method's search steps; see `patternsearch.search`. In a list, ``...``
        stands for the method's own.
    bounds : sequence of (lower, upper), or scipy.optimize.Bounds, optional
        None or inf leaves a side open, and equal bounds fix a variable. `fun` is never called
        outside them.
    constraints : constraint or sequence of them, optional
        SciPy's `LinearConstraint`, `NonlinearConstraint` and dicts, or an `OutputConstraint`.
        Linear ones hold at every evaluation; nonlinear ones only with ``keep_feasible=True``.
    integrality : array_like of bool, optional
        Which variables are integers.
    grid : array_like, optional
        The spacing of each variable's values, or 0 if it is continuous. The grid passes through
        `x0`, or through the lower bound if there is no `x0`.
    restarts : bool, default False
        Search globally: after each convergence, start again from a Latin hypercube sample, until
        the budget is spent. It needs finite bounds.
    initial_step : float or array_like, optional
        The first move of each variable, in its own units. The default is a quarter of its range.
        Without a range it is a quarter of ``abs(x0)``, or 1 at a start of 0; at least 1 for
        "mads", and always 1 for "gps". The other methods correct one that is far off.
    step_tol : float, optional
        The search converges when its steps fall below this, in the variables' units and as a share
        of a first move below 1. The default is 1e-8 of the first move, and less where that
        resolves neither the value nor the variables.
    constraint_tol : float, optional
        The violation of a nonlinear constraint that still counts as feasible. The default is 1e-6
        for a constraint of ordinary size, and follows the size of any other.
    max_evals, max_iter : int, optional
        Limits on evaluations and iterations. If neither they nor `max_time` are given, the limit
        is ``2000 * (n + 1)`` evaluations.
    max_time : float, optional
        A limit in seconds. Evaluations that have started are finished.
    f_target : float, optional
        Stop at a feasible point whose value is at most this.
    vectorized : bool, default False
        `fun` takes points as rows, shape (k, n), and returns k values. Constraint functions
        still get one point at a time.
    workers : int, map-like callable, Executor or dask.distributed.Client, optional
        Evaluate batches in parallel. A number starts that many processes, and -1 one per core.
    batch_size : int, optional
        How many points can be evaluated at once. The default is 1 in a serial run, `workers` if
        that is a number, and otherwise 8. For a given value, the points do not depend on which
        evaluation finishes first.
    on_error : {"raise", "skip"}, default "raise"
        With "skip", an exception in `fun` or a constraint function counts as a failed point.
    checkpoint : path-like, optional
        Log every evaluation to this file. The same call resumes from it, and `max_evals` then
        includes the logged evaluations. A resume checks the best logged point by one more call.
    known : (points, values) or (points, values, outputs), optional
        Points that you have evaluated already, with the objective and any values for an
        `OutputConstraint`. The search starts from the best and repeats none. They do not count
        toward `max_evals`.
    cache : bool, default False
        Evaluate no point twice, except to check for an outage. This is always so with
        `checkpoint`, `known`, `workers` or variables on a grid.
    callback : callable, optional
        Called after each iteration, as ``callback(x)`` or ``callback(x, result)``, or with the
        result so far alone if its parameter is named ``intermediate_result``. It can return True
        or raise ``StopIteration`` to end the run.
    progress : bool, default False
        Show a progress bar.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same points.

    Returns
    -------
    scipy.optimize.OptimizeResult
        ``x`` and ``fun`` are the best point seen, a feasible one if there is any, and ``maxcv``
        its largest constraint violation. Also ``constr`` (each constraint's values there),
        ``nfev``, ``nfail`` (how many failed), ``nit``, ``success``, ``status`` (a `Status`),
        ``message``, ``step``, ``history`` (a `History`) and ``evaluations`` (`Evaluations`).
        With a `loss`, also ``residuals``. With "squares", also ``jac``, ``covariance`` and
        ``stderr`` as `scipy.optimize.curve_fit` defines them, and the indices of the variables
        that are ``undetermined`` or ``at_bounds``.

    Notes
    -----
    An exception that ends the run, Ctrl-C included, reaches the caller with the result so far as
    its attribute ``result``.

    Examples
    --------
    >>> result = minimize(lambda x: abs(x[0] - 1) + abs(x[0] + x[1]), [0.0, 0.0], rng=0)
    >>> result.x.round(5)
    array([ 1., -1.])
    """
    options = dict(locals())
    return Run(**options).finish()


_OPTIONS = set(inspect.signature(minimize).parameters)


def scipy_method(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: Any = (),
    *,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    **options: Any,
) -> OptimizeResult:
    """Run `minimize` as ``scipy.optimize.minimize(fun, x0, method=scipy_method)``.

    Parameters
    ----------
    fun, x0, args
        See `minimize`.
    jac, hess, hessp
        Ignored.
    **options
        The options of `minimize`. SciPy's names ``tol``, ``maxfev``, ``maxiter`` and ``disp``
        stand for ``step_tol``, ``max_evals``, ``max_iter`` and ``progress``. Others are ignored
        with a warning, as by SciPy's own methods.

    Returns
    -------
    scipy.optimize.OptimizeResult
    """
    aliases = {"tol": "step_tol", "maxfev": "max_evals", "maxiter": "max_iter", "disp": "progress"}
    renamed = {ours: options.pop(theirs) for theirs, ours in aliases.items() if theirs in options}
    for name in sorted(options.keys() - _OPTIONS):
        del options[name]
        warnings.warn(f"Unknown solver option: {name}", OptimizeWarning, stacklevel=3)
    return minimize(fun, x0, args, **(renamed | options))
