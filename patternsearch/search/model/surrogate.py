"""Quadratic models of the objective or the residuals, and of the constraints."""

import math

import numpy as np

from ... import regression
from ...compiled import Matrix, Struct, Vector, helper, inlined
from ...losses import ABSOLUTE, NO_LOSS
from ...matrices import add_outer, add_rows, multiply
from ...merit import merit, penalties
from ...outputs import excesses, objective, residuals_in
from ...regression import Regression
from ...state import State
from ...vectors import assign, dot, fill, norm, quantile, rescale
from . import kernel, warping
from .kernel import Kernel
from .samples import Samples

# The kernel's length, in radii, moves by this factor between these limits.
_LENGTH_FACTOR = 4.0
_SHORTEST = 4.0
_LONGEST = 256.0
_FIRST_LENGTH = 16.0
# The likelihood of a length is judged on about this many outputs.
_JUDGED_OUTPUTS = 8
# A sample is wild if its change over its squared distance is this many times the typical one,
# which is this quantile: a wall can take up half of the region.
_WILD = 60.0
_TYPICAL = 0.4


class Surrogate(Struct):
    """A model of each *term*, which is the objective or a residual, and then of each excess.

    At the offset z, output k is ``values[k] + gradients[k] @ z + weights[k] @ (basis @ z)**2``,
    with the basis of the `kernel`.

    Attributes
    ----------
    terms : int
        How many of the outputs are terms.
    amplitudes : ndarray
        The factor of each output's posterior deviation.
    nonlinearity : float
        About how far the outputs are from linear across the region, in the units of the terms.
    first_value : float
        The merit where the descent began. No lower sample is wild, however steep the way to it:
        near a minimum on a bound, any sample off the bound is far steeper than the others.
    warp_scale : float
        Finite if the objective is modeled after `warping`, which is so only where it is alone.
    """

    terms: int
    scalar: bool
    values: Vector
    gradients: Matrix
    weights: Matrix
    amplitudes: Vector
    nonlinearity: float
    warp_scale: float
    first_value: float

    samples: Samples
    kernel: Kernel
    regression: Regression
    length: float
    fits: int
    by_basis: Vector
    weighted: Vector
    by_variable: Vector

    def __init__(self, state: State, samples: Samples) -> None:
        self.samples, self.kernel = samples, Kernel(samples)
        self.scalar, self.terms = state.layout.loss == NO_LOSS, count_terms(state)
        outputs, (functions, size) = count_outputs(state), self.kernel.basis.shape
        self.values, self.amplitudes = np.zeros((2, outputs))
        self.gradients, self.weights = np.zeros((outputs, size)), np.zeros((outputs, functions))
        self.regression, self.length = Regression(len(samples.offsets), size), _FIRST_LENGTH
        self.by_basis, self.weighted = np.zeros((2, functions))
        self.by_variable = np.zeros(size)


def count_terms(state: State) -> int:
    """Return how many outputs make up the objective."""
    return 1 if state.layout.loss == NO_LOSS else state.layout.residuals


def count_outputs(state: State) -> int:
    """Return how many outputs have a model."""
    return count_terms(state) + len(excesses(state.outputs))


@helper
def fit(model: Surrogate, state: State, axes: Matrix) -> None:
    """Fit all outputs to the samples of a region with these axes."""
    _read_changes(model, state)
    _measure_wildness(model, state)
    kernel.prepare(model.kernel, axes)
    _choose_length(model, state)
    model.warp_scale = math.inf
    if model.scalar and len(model.values) == 1:
        _warp_objective(model)
    for k in range(len(model.values)):
        changes = model.weights[k, : model.samples.count]
        model.amplitudes[k] = regression.fit(model.regression, changes, model.gradients[k])
        kernel.extend_weights(model.kernel, model.weights[k])


@inlined
def _read_changes(model: Surrogate, state: State) -> None:
    """Write the center's outputs into `values`, and the samples' changes into `weights`."""
    outputs = model.amplitudes
    read_outputs(model, state, model.samples.center, model.values)
    for i in range(model.samples.count):
        read_outputs(model, state, model.samples.rows[i], outputs)
        for k in range(len(outputs)):
            model.weights[k, i] = outputs[k] - model.values[k]


@helper
def read_outputs(model: Surrogate, state: State, row: int, out: Vector) -> None:
    """Write the terms and the excesses of a row of the archive."""
    if model.scalar:
        out[0] = objective(state.archive.outputs[row])
    else:
        assign(out[: model.terms], residuals_in(state.layout, state.archive.responses[row]))
    assign(out[model.terms :], excesses(state.archive.outputs[row]))


@inlined
def _importance(model: Surrogate, state: State, k: int) -> float:
    """Return the factor that brings an output to the units of the terms, or 0 if none does."""
    if k < model.terms:
        return 1.0
    return penalties(state)[k - model.terms] if model.scalar else 0.0


@inlined
def _measure_wildness(model: Surrogate, state: State) -> None:
    rates = model.kernel.wildness[: model.samples.count]
    fill(rates, 0.0)
    for k in range(len(model.values)):
        importance = _importance(model, state, k)
        for i in range(len(rates)):
            rates[i] += importance * abs(model.weights[k, i])
    for i in range(len(rates)):
        rates[i] /= model.samples.distances[i] ** 2
    typical = quantile(rates, _TYPICAL)
    for i in range(len(rates)):
        # The cap keeps the nugget finite.
        excess = min(max(rates[i] / typical - _WILD, 0.0), 1e100) if typical > 0.0 else 0.0
        high = merit(state, state.archive.outputs[model.samples.rows[i]]) > model.first_value
        rates[i] = excess if high else 0.0


@inlined
def _choose_length(model: Surrogate, state: State) -> None:
    """Factorize with the likelier of the last length and a neighbor, longer and shorter in turn."""
    model.fits += 1
    longer = model.length <= _SHORTEST or (model.fits % 2 == 0 and model.length < _LONGEST)
    rival = model.length * (_LENGTH_FACTOR if longer else 1.0 / _LENGTH_FACTOR)
    contested = model.samples.count > len(model.by_variable) + 1
    rival_deviance = _factorize(model, state, rival) if contested else math.inf
    if _factorize(model, state, model.length) > rival_deviance:
        model.length = rival
        _factorize(model, state, rival)


@helper
def _factorize(model: Surrogate, state: State, length: float) -> float:
    """Set up the regression for a length, and return its deviance."""
    fitter, squares, changes = model.regression, 0.0, model.by_basis[: model.samples.count]
    kernel.pose(model.kernel, length, fitter)
    regression.factorize(fitter)
    for k in range(0, len(model.values), 1 + len(model.values) // _JUDGED_OUTPUTS):
        assign(changes, model.weights[k])
        rescale(changes, _importance(model, state, k))
        squares += regression.misfit(fitter, changes, model.by_variable)
    model.nonlinearity = regression.amplitude(fitter, squares)
    return regression.deviance(fitter, squares)


@inlined
def _warp_objective(model: Surrogate) -> None:
    changes, values = model.weights[0, : model.samples.count], model.by_basis[: model.samples.count]
    model.warp_scale = warping.likeliest_scale(model.regression, changes, values, model.by_variable)
    for i in range(len(changes)):
        changes[i] = warping.warp(changes[i], model.warp_scale)


@helper
def predict(model: Surrogate, offset: Vector, changes: Vector) -> None:
    """Write how much each output changes from the center to an offset."""
    squares = model.by_basis[: model.kernel.count]
    multiply(squares, model.kernel.basis, offset)
    for i in range(len(squares)):
        squares[i] *= squares[i]
    multiply(changes, model.weights, squares)
    for k in range(len(changes)):
        changes[k] += dot(offset, model.gradients[k])


@helper
def differentiate(model: Surrogate, offset: Vector, jacobian: Matrix) -> None:
    """Write the gradient of each output at an offset."""
    count = model.kernel.count if dot(offset, offset) > 0.0 else 0
    products, weighted = model.by_basis[:count], model.weighted[:count]
    multiply(products, model.kernel.basis, offset)
    for k in range(len(jacobian)):
        for i in range(count):
            weighted[i] = 2.0 * products[i] * model.weights[k, i]
        assign(jacobian[k], model.gradients[k])
        add_rows(jacobian[k], weighted, model.kernel.basis)


@helper
def add_hessians(model: Surrogate, multipliers: Vector, total: Matrix) -> None:
    """Add the outputs' Hessians, each times its multiplier."""
    weights = model.by_basis[: model.kernel.count]
    fill(weights, 0.0)
    add_rows(weights, multipliers, model.weights)
    for i in range(len(weights)):
        add_outer(total, 2.0 * weights[i], model.kernel.basis[i])


@helper
def deviation(model: Surrogate, offset: Vector) -> float:
    """Return the posterior deviation at an offset, of an output whose amplitude is 1."""
    covariances = model.by_basis[: model.samples.count]
    prior = kernel.covariances_at(model.kernel, model.length, offset, covariances)
    assign(model.by_variable, offset)
    return math.sqrt(regression.variance(model.regression, prior, covariances, model.by_variable))


@helper
def variation(model: Surrogate, state: State) -> float:
    """Return about how much the objective varies in the region."""
    total, loss = 0.0, state.layout.loss
    for k in range(model.terms):
        slope = norm(model.gradients[k]) + model.amplitudes[k]
        slope *= 2.0 * abs(model.values[k]) + slope if NO_LOSS < loss < ABSOLUTE else 1.0
        total = max(total, slope) if loss > ABSOLUTE else total + slope
    return total
