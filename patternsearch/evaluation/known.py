"""Evaluations that the user has already."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..compiled import Vector
from ..problem.replies import Evaluation
from ..problem.statement import Problem


def read_known(
    problem: Problem,
    read: Callable[[Vector, Any], Evaluation],
    points: ArrayLike,
    values: Any,
    outputs: Any = (),
) -> list[Evaluation]:
    """Check the option `known`, and `read` each of its replies."""
    size, points = len(problem.box.start), np.array(points, dtype=float, ndmin=2)
    values, outputs = (
        np.asarray(one) if hasattr(one, "columns") else one for one in (values, outputs)
    )
    paired = problem.reader.shared is not None and len(outputs)
    replies = list(zip(values, outputs, strict=True) if paired else values)
    if size == 1:
        points = points.reshape(-1, 1)
    if replies and points.shape != (len(replies), size):
        raise ValueError(
            f"`known` has points of shape {points.shape} for {len(replies)} values and "
            f"{size} variables."
        )
    return list(map(read, points, replies))
