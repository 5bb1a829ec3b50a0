"""Least-squares fits of curves, half of them to exact data."""

import numpy as np

from .problem import Problem, random_point

TIMES = np.linspace(0.1, 4, 20)
# Keeps a rate or a time constant on the side of 0 where its model makes sense.
LEAST_RATE = 0.01


def _fit(rng: np.random.Generator, model, truth: np.ndarray, **details) -> Problem:
    """Add noise that is orthogonal to the model's tangents, so that `truth` stays the best fit."""
    complex_step = 1e-30
    tangents = np.transpose(
        [model(truth + 1j * complex_step * axis).imag / complex_step for axis in np.eye(len(truth))]
    )
    noise = rng.choice([0, 0.05]) * rng.normal(size=len(tangents))
    data = model(truth) + noise - tangents @ np.linalg.lstsq(tangents, noise)[0]

    def fun(x):
        residuals = model(x) - data
        return residuals @ residuals

    return Problem(fun, truth, **details)


def _fit_with_rate(rng: np.random.Generator, model, size: int) -> Problem:
    """Fit a model that is linear in all but its second parameter, which is positive."""
    truth = rng.uniform([2, 0.5, -2], [5, 2, 2])[:size]
    linear = np.arange(size) != 1
    lower = np.where(linear, -np.inf, LEAST_RATE)
    return _fit(rng, model, truth, lower=lower, local=True, may_vanish=linear)


def decay(rng: np.random.Generator) -> Problem:
    return _fit_with_rate(rng, lambda x: x[0] * np.exp(-TIMES / x[1]) + x[2], 3)


def rise(rng: np.random.Generator) -> Problem:
    return _fit_with_rate(rng, lambda x: x[0] * (1 - np.exp(-x[1] * TIMES)), 2)


def michaelis_menten(rng: np.random.Generator) -> Problem:
    return _fit_with_rate(rng, lambda x: x[0] * TIMES / (x[1] + TIMES), 2)


def power_law(rng: np.random.Generator) -> Problem:
    return _fit_with_rate(rng, lambda x: x[0] * (TIMES / 2) ** x[1], 2)


def polynomial(rng: np.random.Generator) -> Problem:
    truth = random_point(rng, 2, 5)
    powers = np.vander(np.linspace(-1, 1, len(TIMES)), len(truth))
    return _fit(rng, lambda x: powers @ x, truth)


FITS = (decay, rise, michaelis_menten, power_law, polynomial)
