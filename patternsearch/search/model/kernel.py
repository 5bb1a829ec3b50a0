"""A prior on the Taylor coefficients at the center, as the covariance between offsets.

The gradient's prior is flat, and is the regression's trend. For offsets y and z, and with
t = y.z / length^2, the terms of second to fourth order give the covariance

    (y.z)^2 (1 + t + c t^2).

Far samples have large terms of high order, and so discount themselves. With an infinite length,
this is Powell's interpolation with the least Frobenius norm of the Hessian.

Two kinds of Hessian are likelier than others: a multiple of the identity, which the region's shape
strives for, and one that is diagonal in the user's variables. *Features* add to their variance.
"""

import numpy as np

from ...compiled import Matrix, Struct, Vector, helper, inlined
from ...matrices import add_rows, multiply
from ...regression import Regression
from ...vectors import assign, dot, fill, norm, rescale
from .samples import Samples

# The c above.
_FOURTH_ORDER = 3.0
# The features' deviations, where each entry of the Hessian has about 1.
_ISOTROPIC = 0.6
_DIAGONAL = 1.3
# The nugget stands for the terms that the kernel leaves out. These are its shares of the variance
# of a term of third and of fifth order.
_NEAR_NUGGET = 1e-4
_FAR_NUGGET = 4e-3
# And this is its share of the square of a wild sample's excess over the others.
_WILD_NUGGET = 0.01


class Kernel(Struct):
    """What the covariances have in common for all lengths.

    Attributes
    ----------
    basis : ndarray
        The first `count` rows are directions u, such that each fitted quadratic is a weighted sum
        of the ``(u @ z)**2``: the samples' offsets, the variables, and the region's axes.
    wildness : ndarray
        By how many typical changes each sample's change is too large to be believed.
    """

    samples: Samples
    count: int
    basis: Matrix
    wildness: Vector
    products: Matrix
    features: Matrix
    feature_products: Matrix
    work: Vector

    def __init__(self, samples: Samples) -> None:
        capacity, size = samples.offsets.shape
        self.samples, self.basis = samples, np.zeros((capacity + 2 * size, size))
        self.products, self.feature_products = np.zeros((2, capacity, capacity))
        self.features, self.work = np.zeros((capacity, size + 1)), np.zeros(size + 1)
        self.wildness = np.zeros(capacity)


@helper
def prepare(kernel: Kernel, axes: Matrix) -> None:
    """Take in the samples of a region with these axes."""
    samples, size = kernel.samples, len(axes)
    kernel.count = samples.count + 2 * size
    for j in range(size):
        variable, axis = kernel.basis[samples.count + j], kernel.basis[samples.count + size + j]
        for i in range(size):
            variable[i], axis[i] = axes[i, j], i == j
        rescale(variable, 1.0 / norm(variable))
    for i in range(samples.count):
        assign(kernel.basis[i], samples.offsets[i])
        _write_features(kernel, samples.offsets[i], kernel.features[i])
        multiply(kernel.products[i, : i + 1], samples.offsets, samples.offsets[i])
        multiply(kernel.feature_products[i, : i + 1], kernel.features, kernel.features[i])


@helper
def _write_features(kernel: Kernel, offset: Vector, out: Vector) -> None:
    multiply(out[:-1], kernel.basis[kernel.samples.count :], offset)
    for j in range(len(offset)):
        out[j] = _DIAGONAL * out[j] ** 2
    out[-1] = _ISOTROPIC * dot(offset, offset)


@inlined
def _taylor(product: float, length: float) -> float:
    ratio = product * (1.0 / (length * length))
    return product * product * (1.0 + ratio * (1.0 + _FOURTH_ORDER * ratio))


@inlined
def _nugget(square: float, length: float, wildness: float) -> float:
    ratio = square / (length * length)
    share = _NEAR_NUGGET * ratio + _FAR_NUGGET * ratio**3 + _WILD_NUGGET * wildness**2
    return square * square * share


@helper
def pose(kernel: Kernel, length: float, regression: Regression) -> None:
    """Write the covariances and the trend at the samples."""
    regression.count = kernel.samples.count
    for i in range(regression.count):
        row, products, extra = (
            regression.covariance[i],
            kernel.products[i],
            kernel.feature_products[i],
        )
        for j in range(i + 1):
            row[j] = _taylor(products[j], length) + extra[j]
        row[i] += _nugget(products[i], length, kernel.wildness[i])
        for j in range(len(regression.trend)):
            regression.trend[j, i] = kernel.basis[i, j]


@helper
def extend_weights(kernel: Kernel, weights: Vector) -> None:
    """Complete a regression's weights of the samples to weights of the whole basis."""
    count, size, totals = kernel.samples.count, kernel.basis.shape[1], kernel.work
    fill(totals, 0.0)
    add_rows(totals, weights[:count], kernel.features)
    for j in range(size):
        weights[count + j], weights[count + size + j] = (
            _DIAGONAL * totals[j],
            _ISOTROPIC * totals[-1],
        )


@helper
def covariances_at(kernel: Kernel, length: float, offset: Vector, out: Vector) -> float:
    """Write the covariances of an offset with the samples, and return its own variance."""
    features, square = kernel.work, dot(offset, offset)
    _write_features(kernel, offset, features)
    for i in range(len(out)):
        out[i] = _taylor(dot(offset, kernel.basis[i]), length) + dot(features, kernel.features[i])
    return _taylor(square, length) + dot(features, features) + _nugget(square, length, 0.0)
