"""The model-based search step, against optima known in closed form or from other solvers."""

import pytest
from scipy.optimize import rosen

import patternsearch as ps


def test_a_valley_takes_few_evaluations():
    result = ps.minimize(rosen, [-1.2, 1], method="model", max_evals=150, rng=0)
    assert result.x == pytest.approx([1, 1], abs=1e-3)
