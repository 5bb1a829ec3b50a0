"""Dense matrix arithmetic for compiled code that allocates nothing.

These functions take arrays and no `Struct`, so LLVM is free to vectorize their loops.
"""

import math

from numba.extending import register_jitable

from .compiled import Matrix, Vector

# Jacobi's method converges quadratically, so this is reached only with NaN.
_MAX_SWEEPS = 30
# An entry this small beside its two diagonal entries counts as zero.
_NEGLIGIBLE = 1e-9

# Reordering sums lets them use SIMD; unlike full `fastmath`, it still propagates NaN.
_vectorized = register_jitable(
    fastmath={"reassoc", "contract"}, error_model="numpy", _nrt=False, no_cfunc_wrapper=True
)


@_vectorized
def clear(matrix: Matrix) -> None:
    """Set every entry to 0."""
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            matrix[i, j] = 0.0


@_vectorized
def multiply(target: Vector, rows: Matrix, vector: Vector) -> None:
    """Set ``target = rows @ vector``, over the entries of the two vectors."""
    for i in range(len(target)):
        total = 0.0
        for j in range(len(vector)):
            total += rows[i, j] * vector[j]
        target[i] = total


@_vectorized
def add_rows(target: Vector, weights: Vector, rows: Matrix) -> None:
    """Set ``target += weights @ rows``, over the entries of the two vectors."""
    for i in range(len(weights)):
        weight = weights[i]
        for j in range(len(target)):
            target[j] += weight * rows[i, j]


@_vectorized
def add_outer(target: Matrix, factor: float, vector: Vector) -> None:
    """Set ``target += factor * outer(vector, vector)``."""
    for i in range(len(target)):
        weight = factor * vector[i]
        for j in range(len(target)):
            target[i, j] += weight * vector[j]


@_vectorized
def solve_lower(triangle: Matrix, vector: Vector) -> None:
    """Replace `vector` by the solution of ``triangle @ solution = vector``."""
    for i in range(len(vector)):
        total = 0.0
        for j in range(i):
            total += triangle[i, j] * vector[j]
        vector[i] = (vector[i] - total) / triangle[i, i]


@_vectorized
def solve_transposed(triangle: Matrix, vector: Vector) -> None:
    """Replace `vector` by the solution of ``solution @ triangle = vector``."""
    for i in range(len(vector) - 1, -1, -1):
        vector[i] = entry = vector[i] / triangle[i, i]
        for j in range(i):
            vector[j] -= entry * triangle[i, j]


@_vectorized
def cholesky(matrix: Matrix, size: int, least_pivot: float) -> None:
    """Replace the leading lower triangle by its Cholesky factor, raising pivots that are small."""
    for j in range(size):
        inverse = 0.0
        for i in range(j, size):
            total = 0.0
            for k in range(j):
                total += matrix[i, k] * matrix[j, k]
            if i == j:
                matrix[j, j] = math.sqrt(max(matrix[j, j] - total, least_pivot))
                inverse = 1.0 / matrix[j, j]
            else:
                matrix[i, j] = (matrix[i, j] - total) * inverse


@_vectorized
def diagonalize(matrix: Matrix, values: Vector, vectors: Matrix) -> None:
    """Find the eigenvalues of a symmetric matrix, which is overwritten, by Jacobi's rotations.

    The eigenvectors are the rows of `vectors`. The method is quick on a nearly diagonal matrix.
    """
    clear(vectors)
    for i in range(len(matrix)):
        vectors[i, i] = 1.0
    for _ in range(_MAX_SWEEPS):
        settled = True
        for p in range(len(matrix)):
            for q in range(p):
                if abs(matrix[p, q]) > _NEGLIGIBLE * min(abs(matrix[p, p]), abs(matrix[q, q])):
                    _annihilate(matrix, vectors, p, q)
                    settled = False
        if settled:
            break
    for i in range(len(matrix)):
        values[i] = matrix[i, i]


@_vectorized
def _annihilate(matrix: Matrix, vectors: Matrix, p: int, q: int) -> None:
    entry, first, second = matrix[p, q], matrix[p, p], matrix[q, q]
    ratio = 0.5 * (second - first) / entry
    tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(1.0 + ratio * ratio))
    cosine = 1.0 / math.sqrt(1.0 + tangent * tangent)
    sine = tangent * cosine
    for k in range(len(matrix)):
        one, other = matrix[p, k], matrix[q, k]
        matrix[p, k] = matrix[k, p] = cosine * one - sine * other
        matrix[q, k] = matrix[k, q] = sine * one + cosine * other
        one, other = vectors[p, k], vectors[q, k]
        vectors[p, k], vectors[q, k] = cosine * one - sine * other, sine * one + cosine * other
    matrix[p, p], matrix[q, q] = first - tangent * entry, second + tangent * entry
    matrix[p, q] = matrix[q, p] = 0.0
