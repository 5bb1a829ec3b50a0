"""Vector arithmetic for compiled code that allocates nothing.

At the sizes of a typical problem, NumPy expressions and BLAS calls cost more than the
arithmetic, and they take much longer to compile than these loops.
"""

import math

from numba.extending import register_jitable

from .compiled import Flags, Matrix, Vector, helper, inlined
from .compiled.decorators import compact


# Reordering the sum lets it use SIMD; unlike full `fastmath`, it still propagates NaN.
@register_jitable(fastmath={"reassoc"}, forceinline=True, _nrt=False, no_cfunc_wrapper=True)
def dot(first: Vector, second: Vector) -> float:
    """Return the inner product over the entries of `first`."""
    total = 0.0
    compact()
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@inlined
def norm(vector: Vector) -> float:
    """Return the Euclidean norm."""
    return math.sqrt(dot(vector, vector))


@inlined
def assign(target: Vector, source: Vector) -> None:
    """Set ``target = source``."""
    compact()
    for i in range(len(target)):
        target[i] = source[i]


@inlined
def fill(target: Vector, value: float) -> None:
    """Set every entry to `value`."""
    compact()
    for i in range(len(target)):
        target[i] = value


@inlined
def rescale(target: Vector, factor: float) -> None:
    """Set ``target *= factor``."""
    compact()
    for i in range(len(target)):
        target[i] *= factor


@inlined
def add(target: Vector, factor: float, source: Vector) -> None:
    """Set ``target += factor * source``."""
    compact()
    for i in range(len(target)):
        target[i] += factor * source[i]


@inlined
def combine(target: Vector, base: Vector, factor: float, direction: Vector) -> None:
    """Set ``target = base + factor * direction``."""
    compact()
    for i in range(len(target)):
        target[i] = base[i] + factor * direction[i]


@inlined
def combine_rows(target: Vector, weights: Vector, rows: Matrix) -> None:
    """Set ``target = weights @ rows``."""
    fill(target, 0.0)
    for i in range(len(weights)):
        add(target, weights[i], rows[i])


@inlined
def rotate(first: Vector, second: Vector, cosine: float, sine: float) -> None:
    """Apply a plane rotation to a pair of vectors."""
    compact()
    for i in range(len(first)):
        first[i], second[i] = (
            cosine * first[i] + sine * second[i],
            cosine * second[i] - sine * first[i],
        )


@helper
def quantile(values: Vector, share: float) -> float:
    """Return the least entry that at least a `share` of all do not exceed, or inf if none does."""
    least = math.inf
    for value in values:
        rank = 0
        for other in values[: len(values) if value < least else 0]:
            rank += other <= value
        if rank > 0 and rank >= share * len(values):
            least = value
    return least


@helper
def isolate(rows: Matrix, j: int, settled: Flags, columns: Matrix) -> None:
    """Rotate the rows that are not `settled` until only row `j` has an entry in column `j`.

    The columns of `columns` are rotated along.
    """
    for i in range(len(rows)):
        if i != j and not settled[i] and rows[i, j] != 0.0:
            radius = math.hypot(rows[j, j], rows[i, j])
            cosine, sine = rows[j, j] / radius, rows[i, j] / radius
            rotate(rows[j], rows[i], cosine, sine)
            rows[i, j] = 0.0
            for k in range(len(columns)):
                left, right = columns[k, j], columns[k, i]
                columns[k, j], columns[k, i] = (
                    cosine * left + sine * right,
                    cosine * right - sine * left,
                )
