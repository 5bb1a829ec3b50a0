"""What the pictures of a run show."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint, OptimizeResult, rosen

import patternsearch as ps
from patternsearch import plot

pytestmark = pytest.mark.filterwarnings("error")

CIRCLE = NonlinearConstraint(lambda x: x @ x, 1, 1)
RUNS = {
    "negative": (lambda x: abs(x - 1).sum() - 5, {}),
    "failed start": (lambda x: np.nan if x.sum() > 4 else x @ x, {}),
    "exact zero": (lambda x: x @ x * 1e6 if x @ x > 1e-6 else 0.0, {}),
    "constant": (lambda x: 1.0, {}),
    "unbounded": (np.sum, {}),
    "constrained": (np.sum, {"constraints": CIRCLE}),
    "infeasible": (np.sum, {"constraints": NonlinearConstraint(lambda x: x @ x, -2, -1)}),
    "outputs": (lambda x: (x.sum(), x @ x), {"constraints": ps.OutputConstraint(ub=1)}),
    "one row": (rosen, {"max_evals": 1}),
    "one free variable": (rosen, {"bounds": [(0, 3), (3, 3)]}),
    "no free variable": (rosen, {"bounds": [(2, 2), (3, 3)]}),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def shows(ax, x, y):
    ax.figure.canvas.draw()
    return ax.bbox.padded(1).contains(*ax.transData.transform((x, y)))


@pytest.mark.parametrize("name", RUNS)
def test_the_end_of_a_run_is_in_view(name):
    fun, options = RUNS[name]
    result = ps.minimize(fun, [2, 3], rng=0, **options)
    assert shows(plot.convergence(result), result.nfev, result.fun)
    assert shows(plot.step_size(result), result.nfev, result.step)
    assert shows(plot.violation(result), result.nfev, result.maxcv)
    assert shows(plot.path(result, fun, bounds=options.get("bounds"), resolution=8), *result.x)


def test_a_run_without_a_value_draws_none():
    result = ps.minimize(lambda x: np.nan, [2, 3], max_evals=20)
    assert not any(len(line.get_ydata()) for line in plot.convergence(result).lines)
    assert not plot.path(result, lambda x: np.nan, resolution=4).collections


def test_convergence_shows_the_least_value_so_far(recorded):
    fun = recorded(lambda x: rosen(x) - 7)
    result = ps.minimize(fun, [-1.2, 1], max_evals=150, rng=0)
    least = np.minimum.accumulate(fun.values)
    for optimum, scale in [(None, "linear"), (-7.001, "log")]:
        ax = plot.convergence(result, optimum=optimum)
        evaluations, values = ax.lines[0].get_data()
        assert values == pytest.approx(least[evaluations - 1] - (optimum or 0))
        assert ax.get_yscale() == scale


def test_runs_in_one_picture_share_a_scale():
    ax = None
    results = [ps.minimize(lambda x, c: x @ x + c, [2, 3], c, rng=0) for c in (-1, 1e-9)]
    for result, label in zip(results, "ab", strict=True):
        ax = plot.convergence(result, label=label, ax=ax)
    assert all(shows(ax, result.nfev, result.fun) for result in results)
    assert [text.get_text() for text in ax.get_legend().texts] == ["a", "b"]


def test_values_are_dashed_until_a_point_is_feasible(recorded):
    fun = recorded(np.sum)
    result = ps.minimize(fun, [2, 3], constraints=CIRCLE, rng=0)
    first_feasible = 1 + np.argmax(abs((fun.calls**2).sum(axis=1) - 1) <= 1e-6)
    solid, dashed = plot.convergence(result).lines
    assert (solid.get_linestyle(), dashed.get_linestyle()) == ("-", "--")
    assert dashed.get_xdata()[-2] < first_feasible <= solid.get_xdata()[0]


def test_contours_are_a_slice_in_the_variables_that_moved(recorded):
    def bowl(x):
        return (x[1] - 1) ** 2 + 4 * (x[2] + 1) ** 2 + x[0]

    bounds = [(5, 5), (1, 4), (-3, 0)]
    result = ps.minimize(bowl, [5, 4, -3], bounds=bounds, rng=0)
    fun = recorded(bowl)
    ax = plot.path(result, fun, bounds=bounds, resolution=50)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x1", "x2")
    assert ax.lines[0].get_xydata()[[0, -1]] == pytest.approx(np.array([[4, -3], [1, -1]]))
    assert ((fun.calls >= [5, 1, -3]) & (fun.calls <= [5, 4, 0])).all()
    (bands,) = ax.collections
    for band, low, high in zip(bands.get_paths(), bands.levels, bands.levels[1:], strict=False):
        values = np.array([bowl([5, *point]) for point in band.vertices])
        assert ((low - 0.01 <= values) & (values <= high + 0.01)).all()


def test_bad_input():
    with pytest.raises(TypeError, match="no history"):
        plot.convergence(OptimizeResult(x=np.zeros(2)))
    with pytest.raises(ValueError, match="at least two variables"):
        plot.path(ps.minimize(np.sum, [1], max_evals=1))
    with pytest.raises(ValueError, match="two different numbers below 2"):
        plot.path(ps.minimize(np.sum, [1, 1], max_evals=1), variables=(0, 2))


def test_residuals_are_drawn_against_their_places():
    result = ps.minimize(lambda x: x - [1, 2, 6], 0, loss="squares", rng=0)
    places, values = plot.residuals(result, [10, 20, 40]).lines[-1].get_data()
    assert places.tolist() == [10, 20, 40]
    assert values == pytest.approx([2, 1, -3])
    with pytest.raises(ValueError, match="2 entries"):
        plot.residuals(result, [1, 2])
    with pytest.raises(TypeError, match="loss"):
        plot.residuals(ps.minimize(np.sum, 0, max_evals=1))
