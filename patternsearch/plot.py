"""Pictures of a run, from its result. They need Matplotlib, the ``plot`` extra."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from .compiled import Matrix, Vector
from .history import History
from .problem.box import read_box
from .problem.replies import as_value

__all__ = ["convergence", "path", "residuals", "step_size", "violation"]


def convergence(
    result: OptimizeResult,
    *,
    optimum: float | None = None,
    constraint_tol: float | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the best value against the evaluations, dashed until a feasible point is found.

    The axis is logarithmic if no value is negative and they span over two orders of magnitude.

    Parameters
    ----------
    result : OptimizeResult
        From `minimize` or a `Solver`.
    optimum : float, optional
        Draw the distance from this value instead.
    constraint_tol : float, optional
        The violation that still counts as feasible. The default is 1e-6, or that of a successful
        result if it is larger.
    label : str, optional
        The run's name in the legend, for several runs in one picture.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    history = _history(result)
    values = history.fun if optimum is None else np.abs(history.fun - optimum)
    ax = _axes(ax, "Best value" if optimum is None else "Distance from the optimal value")
    infeasible = np.count_nonzero(~(history.maxcv <= _tolerance(result, constraint_tol)))
    line = _stairs(ax, history.nfev[infeasible:], values[infeasible:], label=label)
    if infeasible:
        rows = slice(infeasible + 1)
        _stairs(ax, history.nfev[rows], values[rows], color=line.get_color(), ls="--", marker="")
    _choose_scale(ax)
    return ax


def step_size(result: OptimizeResult, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the step size against the evaluations. It jumps up where the search starts afresh.

    Parameters
    ----------
    result, label, ax
        See `convergence`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    history = _history(result)
    ax = _axes(ax, "Step size")
    _stairs(ax, history.nfev, history.step, label=label)
    _choose_scale(ax)
    return ax


def violation(
    result: OptimizeResult,
    *,
    constraint_tol: float | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the largest constraint violation at the best point against the evaluations.

    The axis is logarithmic above `constraint_tol`, which is dotted, and linear from there to 0.

    Parameters
    ----------
    result, constraint_tol, label, ax
        See `convergence`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    history = _history(result)
    ax = _axes(ax, "Constraint violation")
    _stairs(ax, history.nfev, history.maxcv, label=label)
    constraint_tol = _tolerance(result, constraint_tol)
    ax.axhline(constraint_tol, color="gray", linestyle=":", linewidth=1)
    _log_scale_with_zero(ax, constraint_tol or 1e-16)
    return ax


def residuals(
    result: OptimizeResult,
    against: ArrayLike | None = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the residuals of a fit. A pattern in them is something that the model misses.

    Parameters
    ----------
    result : OptimizeResult
        From a run with a `loss`.
    against : array_like, optional
        A place for each residual, such as its time. The default is its index.
    label, ax
        See `convergence`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if "residuals" not in result:
        raise TypeError("`result` has no residuals. Pass the result of a run with a `loss`.")
    count = len(result.residuals)
    places = np.arange(count) if against is None else np.ravel(against)
    if len(places) != count:
        raise ValueError(f"`against` has {len(places)} entries for {count} residuals.")
    ax = ax or plt.subplots(layout="constrained")[1]
    ax.axhline(0, color="gray", linewidth=1)
    ax.plot(places, result.residuals, "o", markersize=4 if count < 1000 else 1, label=label)
    ax.set(xlabel="Index" if against is None else getattr(against, "name", None), ylabel="Residual")
    if label is not None:
        ax.legend()
    return ax


def path(
    result: OptimizeResult,
    fun: Callable[..., Any] | None = None,
    args: Any = (),
    *,
    bounds: Any = None,
    variables: tuple[int, int] | None = None,
    resolution: int = 100,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the path of the best point from a circle to a star, over the objective's contours.

    With more than two variables the contours are a slice through ``result.x``, and the path is
    a shadow on it.

    Parameters
    ----------
    result : OptimizeResult
        From `minimize` or a `Solver`.
    fun : callable, optional
        The objective, called ``resolution ** 2`` times with one point, whatever the run's grids
        and constraints. Where it is not finite, the picture is blank. Without it, only the path
        is drawn.
    args : tuple, optional
        Further arguments of `fun`.
    bounds : sequence of (lower, upper), or scipy.optimize.Bounds, optional
        The contours stay within these.
    variables : (int, int), optional
        The two variables to show. By default, the first two that moved.
    resolution : int, default 100
        The number of points along each side.
    label, ax
        See `convergence`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    points = _history(result).x
    chosen = _choose_variables(points, variables)
    ax = ax or plt.subplots()[1]
    ax.set(xlabel=f"x{chosen[0]}", ylabel=f"x{chosen[1]}")
    if fun is not None:
        sides = _sides(points, chosen, bounds, resolution)
        grid = np.tile(result.x, (resolution**2, 1))
        grid[:, chosen] = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)
        extra = args if isinstance(args, tuple) else (args,)
        values = np.array([_objective(fun(x, *extra)) for x in grid])
        _contours(ax, sides, values.reshape(resolution, resolution))
    across, up = points[:, chosen].T
    (line,) = ax.plot(across, up, marker=".", markersize=4, linewidth=1, label=label)
    ends: dict[str, Any] = {"color": line.get_color(), "clip_on": False, "zorder": 3}
    ax.plot(across[0], up[0], "o", markerfacecolor="white", **ends)
    ax.plot(across[-1], up[-1], "*", markersize=12, markeredgecolor="black", **ends)
    if label is not None:
        ax.legend()
    return ax


def _history(result: OptimizeResult) -> History:
    history = getattr(result, "history", None)
    if not isinstance(history, History):
        raise TypeError("`result` has no history. Pass the result of `minimize` or of a `Solver`.")
    return history


def _tolerance(result: OptimizeResult, given: float | None) -> float:
    return max(1e-6, result.maxcv if result.success else 0.0) if given is None else given


def _axes(ax: Axes | None, quantity: str) -> Axes:
    ax = ax or plt.subplots(layout="constrained")[1]
    ax.set(xlabel="Evaluations", ylabel=quantity)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1))
    return ax


def _stairs(ax: Axes, evaluations: Any, values: Vector, **style: Any) -> Line2D:
    """Draw the finite values, with a dot on the last so that a single one shows."""
    finite = np.isfinite(values)
    style = {"drawstyle": "steps-post", "marker": "o", "markersize": 4, **style}
    (line,) = ax.plot(evaluations[finite], values[finite], markevery=slice(-1, None), **style)
    if style.get("label") is not None:
        ax.legend()
    return line


def _drawn_values(ax: Axes) -> Vector:
    """Return the values of all the runs in a picture, since they share its scale."""
    return np.concatenate([np.asarray(line.get_ydata()) for line in ax.lines])


def _choose_scale(ax: Axes) -> None:
    values = _drawn_values(ax)
    positive = values[values > 0]
    if not len(positive) or values.min() < 0 or positive.max() <= 100 * positive.min():
        ax.set_yscale("linear")
    elif values.min() > 0:
        ax.set_yscale("log")
    else:
        _log_scale_with_zero(ax, 10 ** np.floor(np.log10(positive.min())))
        return
    ax.autoscale(axis="y")


def _log_scale_with_zero(ax: Axes, threshold: float) -> None:
    """Make the axis linear below `threshold`, since a logarithmic one would hide an exact 0."""
    threshold = max(threshold, 1e-100)  # Matplotlib divides by it
    top = max(_drawn_values(ax).max(), threshold)
    stride = 1 + int(np.log10(top / threshold) / 8)
    ax.set_yscale("symlog", linthresh=threshold, linscale=stride)
    # Matplotlib's own ticks on this scale overlap when there are many decades.
    exponents = np.arange(np.ceil(np.log10(threshold)), np.log10(3 * top), stride)
    ax.set_yticks([0, *10**exponents])
    ax.set_ylim(-0.3 * threshold, 3 * top)


def _choose_variables(points: Matrix, variables: tuple[int, int] | None) -> list[int]:
    size = points.shape[1]
    if size < 2:
        raise ValueError("A path needs at least two variables to be drawn.")
    if variables is None:
        return sorted(np.argsort(np.ptp(points, axis=0) == 0, kind="stable")[:2].tolist())
    if len(variables) != 2 or len(set(variables) & set(range(size))) != 2:
        raise ValueError(f"`variables` must be two different numbers below {size}.")
    return list(variables)


def _sides(points: Matrix, chosen: list[int], bounds: Any, resolution: int) -> Matrix:
    """Return the grid's coordinates along each side: the path's extent and a margin."""
    box = read_box(points[-1], bounds, None, None)
    spans = np.ptp(points, axis=0)
    margins = 0.25 * np.where(spans > 0, spans, np.where(points[-1] == 0, 1, np.abs(points[-1])))
    lows = np.maximum(points.min(axis=0) - margins, box.lower)
    highs = np.minimum(points.max(axis=0) + margins, box.upper)
    return np.linspace(lows[chosen], highs[chosen], resolution).T


def _objective(returned: Any) -> float:
    """Leave out the constraint values that come with an `OutputConstraint`."""
    return as_value(returned[0] if isinstance(returned, tuple | list) else returned)


def _contours(ax: Axes, sides: Matrix, values: Matrix) -> None:
    finite = values[np.isfinite(values)]
    if len(np.unique(finite)) < 2 or not np.ptp(sides, axis=1).all():
        return
    # Quantiles show a valley's floor, which evenly spaced levels leave in a single band.
    levels = np.unique(np.quantile(finite, np.linspace(0, 1, 15) ** 2))
    norm = BoundaryNorm(levels, 200, clip=True)
    bands = ax.contourf(*sides, values, levels, cmap="YlOrBr", norm=norm, alpha=0.6)
    ax.figure.colorbar(bands, ax=ax, label="Objective", format="%.4g")
