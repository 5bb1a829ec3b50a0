"""The BFGS update of the inverse Hessian ``H = J'J``, in the coordinates of the rows of `J`.

A move is ``u @ J``. In these coordinates the model of the objective is ``g @ u + |u|^2 / 2``.
"""

import math

from ...compiled import Matrix, Vector, helper, inlined
from ...vectors import add, combine_rows, dot, rescale

_MAX_STRETCH = 1e4


@helper
def stretch(factor: Matrix, jacobian: Matrix, ratio: float) -> None:
    """Lengthen all rows of `J`, and with them the derivatives along them."""
    for i in range(len(factor)):
        rescale(factor[i], ratio)
    for i in range(len(jacobian)):
        rescale(jacobian[i], ratio)


@inlined
def damp(move: Vector, change: Vector) -> None:
    """Blend the gradient's change with the model's, as Powell does, to keep curvature positive."""
    square, curvature = dot(move, move), dot(move, change)
    if curvature < 0.2 * square:
        share = 0.8 * square / (square - curvature)
        rescale(change, share)
        add(change, 1.0 - share, move)


@inlined
def update(
    factor: Matrix, jacobian: Matrix, move: Vector, change: Vector, work: Vector, early: bool
) -> None:
    """Make `H` map the gradient's `change` to `move`, and carry `jacobian` to the new rows.

    BFGS is quick to shrink `H` and slow to grow it. So `H` is first scaled up whenever the
    curvature was lower than modeled (Al-Baali's self-scaling), and either way while it is `early`.
    """
    square, curvature = dot(move, move), dot(move, change)
    if not (curvature > 0.0 and square < math.inf):
        return
    if early or square > curvature:
        ratio = math.sqrt(min(square / curvature, _MAX_STRETCH))
        stretch(factor, jacobian, ratio)
        rescale(move, 1.0 / ratio)
        rescale(change, ratio)
        square /= ratio * ratio
    # J becomes (I + v s') J, with v = s / sqrt(s's s'y) - y / s'y.
    rescale(change, -1.0 / curvature)
    add(change, 1.0 / (math.sqrt(square) * math.sqrt(curvature)), move)
    combine_rows(work, move, factor)
    for i in range(len(factor)):
        add(factor[i], change[i], work)
    for i in range(len(jacobian)):
        add(jacobian[i], dot(move, jacobian[i]), change)
