"""Quadratic models of the objective or the residuals, and of the constraints.

The Taylor coefficients at the center are unknowns with a Gaussian prior: flat for the gradient,
and falling with the order beyond. For offsets y and z, and t = y.z / length^2, that is the kernel

    (y.z)^2 (1 + t + t^2 / 2).

Far samples have large terms of high order, and so discount themselves. With an infinite length,
this is Powell's interpolation with the least Frobenius norm of the Hessian.
"""

import math

import numpy as np

from ... import regression
from ...compiled import Matrix, Struct, Vector, helper, inlined
from ...losses import NO_LOSS
from ...matrices import add_outer, add_rows, multiply
from ...merit import penalties
from ...outputs import excesses, objective, residuals_in
from ...regression import Regression
from ...state import State
from ...vectors import add, assign, dot, fill, rescale
from .samples import Samples

# The kernel's length, in radii, moves by this factor between these limits.
_LENGTH_FACTOR = 4.0
_SHORTEST = 4.0
_LONGEST = 128.0
_FIRST_LENGTH = 8.0
# The variance of the terms that the kernel leaves out, relative to those of third and fifth order.
_NUGGET = 0.003
_RESIDUAL_NUGGET = 0.03
# A sample is wild, and gets a nugget of its own, if its change over its squared distance is more
# than this many times the median.
_WILD = 3.0
_WILD_NUGGET = 0.01
# The likelihood of a length is judged on about this many outputs.
_JUDGED_OUTPUTS = 8
_ISOTROPY = 0.3
_RESIDUAL_ISOTROPY = 0.3
_FOURTH = 10.0
_LOW = 0.1
_HIGH = 1.0


class Surrogate(Struct):
    """A model of each *term*, which is the objective or a residual, and then of each excess.

    At the offset z, output k is ``values[k] + gradients[k] @ z + weights[k] @ (offsets @ z)**2``.

    Attributes
    ----------
    terms : int
        How many of the outputs are terms.
    amplitudes : ndarray
        The factor of each output's posterior deviation.
    """

    terms: int
    scalar: bool
    values: Vector
    gradients: Matrix
    weights: Matrix
    bowls: Vector
    isotropy: float
    squares: Vector
    amplitudes: Vector
    samples: Samples
    regression: Regression
    length: float
    fits: int
    misfit: float
    products: Matrix
    wildness: Vector
    by_sample: Vector
    weighted: Vector
    by_variable: Vector

    def __init__(self, state: State, samples: Samples) -> None:
        capacity, size = samples.offsets.shape
        self.samples, self.scalar = samples, state.layout.loss == NO_LOSS
        self.terms = count_terms(state)
        outputs = self.terms + len(excesses(state.outputs))
        self.isotropy = _ISOTROPY if self.scalar else _RESIDUAL_ISOTROPY
        self.values, self.bowls, self.amplitudes = np.zeros((3, outputs))
        self.gradients, self.weights = np.zeros((outputs, size)), np.zeros((outputs, capacity))
        self.regression, self.products = Regression(capacity, size), np.zeros((capacity, capacity))
        self.wildness, self.by_sample, self.weighted, self.squares = np.zeros((4, capacity))
        self.by_variable, self.length = np.zeros(size), _FIRST_LENGTH


def count_terms(state: State) -> int:
    """Return how many outputs make up the objective."""
    return 1 if state.layout.loss == NO_LOSS else state.layout.residuals


@helper
def fit(model: Surrogate, state: State) -> None:
    """Fit all outputs to the samples."""
    samples, count = model.samples, model.samples.count
    _read_changes(model, state)
    _measure_wildness(model, state)
    for i in range(count):
        multiply(model.products[i, : i + 1], samples.offsets, samples.offsets[i])
        model.squares[i] = model.products[i, i]
    _choose_length(model, state)
    for k in range(len(model.values)):
        weights = model.weights[k, :count]
        model.amplitudes[k] = regression.fit(model.regression, weights, model.gradients[k])
        model.bowls[k] = model.isotropy * dot(weights, model.squares)


@inlined
def _read_changes(model: Surrogate, state: State) -> None:
    """Write the center's outputs into `values`, and the samples' changes into `weights`."""
    _read_outputs(model, state, model.samples.center, model.values)
    for i in range(model.samples.count):
        _read_outputs(model, state, model.samples.rows[i], model.amplitudes)
        for k in range(len(model.values)):
            model.weights[k, i] = model.amplitudes[k] - model.values[k]


@helper
def _read_outputs(model: Surrogate, state: State, row: int, out: Vector) -> None:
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
    count, rates = model.samples.count, model.by_sample
    fill(rates, 0.0)
    for k in range(len(model.values)):
        importance = _importance(model, state, k)
        for i in range(count):
            rates[i] += importance * abs(model.weights[k, i])
    for i in range(count):
        rates[i] /= model.samples.distances[i] ** 2
    typical = _median(rates[:count])
    for i in range(count):
        model.wildness[i] = min(max(rates[i] / typical - _WILD, 0.0), 1e100) if typical else 0.0


@inlined
def _median(values: Vector) -> float:
    """Return the lower median."""
    median = math.inf
    for value in values:
        if value < median:
            rank = 0
            for other in values:
                rank += other <= value
            median = value if 2 * rank >= len(values) else median
    return median


@inlined
def _choose_length(model: Surrogate, state: State) -> None:
    """Factorize with the likelier of the last length and one next to it, longer or shorter."""
    model.fits += 1
    longer = model.length <= _SHORTEST or (model.fits % 2 == 0 and model.length < _LONGEST)
    rival = model.length * (_LENGTH_FACTOR if longer else 1.0 / _LENGTH_FACTOR)
    contested = model.samples.count > len(model.by_variable) + 1
    rival_deviance = _factorize(model, state, rival) if contested else math.inf
    if _factorize(model, state, model.length) > rival_deviance:
        model.length = rival
        _factorize(model, state, rival)


@inlined
def _kernel(product: float, length: float) -> float:
    ratio = product * (1.0 / (length * length))
    return product * product * (1.0 + ratio * (1.0 + 0.5 * _FOURTH * ratio))


@inlined
def _nugget(model: Surrogate, square: float, length: float, wildness: float) -> float:
    ratio, share = square / (length * length), _NUGGET if model.scalar else _RESIDUAL_NUGGET
    return (
        square * square * (share * (_LOW * ratio + _HIGH * ratio**3) + _WILD_NUGGET * wildness**2)
    )


@helper
def _factorize(model: Surrogate, state: State, length: float) -> float:
    """Set up the regression for a length, and return its deviance."""
    fitter, count = model.regression, model.samples.count
    fitter.count = count
    for i in range(count):
        for j in range(i + 1):
            fitter.covariance[i, j] = (
                _kernel(model.products[i, j], length)
                + model.isotropy * model.squares[i] * model.squares[j]
            )
        fitter.covariance[i, i] += _nugget(model, model.products[i, i], length, model.wildness[i])
        for j in range(len(fitter.trend)):
            fitter.trend[j, i] = model.samples.offsets[i, j]
    regression.factorize(fitter)
    squares, changes = 0.0, model.by_sample[:count]
    for k in range(0, len(model.values), 1 + len(model.values) // _JUDGED_OUTPUTS):
        assign(changes, model.weights[k])
        rescale(changes, _importance(model, state, k))
        squares += regression.misfit(fitter, changes, model.by_variable)
    model.misfit = math.sqrt(squares / max(regression.degrees_of_freedom(fitter), 1))
    return regression.deviance(fitter, squares)


@helper
def predict(model: Surrogate, offset: Vector, changes: Vector) -> None:
    """Write how much each output changes from the center to an offset."""
    squares = model.by_sample[: model.samples.count]
    multiply(squares, model.samples.offsets, offset)
    for i in range(len(squares)):
        squares[i] = squares[i] ** 2
    multiply(changes, model.weights, squares)
    for k in range(len(changes)):
        changes[k] += dot(offset, model.gradients[k]) + model.bowls[k] * dot(offset, offset)


@helper
def differentiate(model: Surrogate, offset: Vector, jacobian: Matrix) -> None:
    """Write the gradient of each output at an offset."""
    count = model.samples.count if dot(offset, offset) > 0.0 else 0
    products, weighted = model.by_sample[:count], model.weighted[:count]
    multiply(products, model.samples.offsets, offset)
    for k in range(len(jacobian)):
        for i in range(count):
            weighted[i] = 2.0 * products[i] * model.weights[k, i]
        assign(jacobian[k], model.gradients[k])
        add(jacobian[k], 2.0 * model.bowls[k], offset)
        add_rows(jacobian[k], weighted, model.samples.offsets)


@helper
def add_hessians(model: Surrogate, multipliers: Vector, total: Matrix) -> None:
    """Add the outputs' Hessians, each times its multiplier."""
    weights = model.by_sample[: model.samples.count]
    fill(weights, 0.0)
    add_rows(weights, multipliers, model.weights)
    for i in range(len(weights)):
        add_outer(total, 2.0 * weights[i], model.samples.offsets[i])
    bowl = dot(multipliers, model.bowls)
    for j in range(len(total)):
        total[j, j] += 2.0 * bowl


@helper
def deviation(model: Surrogate, offset: Vector) -> float:
    """Return the posterior deviation at an offset, of an output whose amplitude is 1."""
    covariances, square = model.by_sample[: model.samples.count], dot(offset, offset)
    multiply(covariances, model.samples.offsets, offset)
    for i in range(len(covariances)):
        covariances[i] = (
            _kernel(covariances[i], model.length) + model.isotropy * square * model.squares[i]
        )
    assign(model.by_variable, offset)
    prior = (
        model.isotropy * square * square
        + _kernel(square, model.length)
        + _nugget(model, square, model.length, 0.0)
    )
    return math.sqrt(regression.variance(model.regression, prior, covariances, model.by_variable))
