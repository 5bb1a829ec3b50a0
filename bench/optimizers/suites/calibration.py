"""Fits of physical models to noisy data, with parameters in their natural units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..problem import Problem, random_stream
from . import dynamics
from .residuals import fit

SEEDS = 4
NOISE = 0.01  # as a share of the standard deviation of the true curve
GRID = np.linspace(0, 1, 41)[1:]


@dataclass(frozen=True)
class Family:
    """A model, its true parameters, and the largest factor by which a start misses each."""

    model: Callable[[np.ndarray], np.ndarray]
    truth: ArrayLike
    miss: ArrayLike = 2.0


def fluorescence(p):
    seconds = 2e-8 * GRID
    return p[0] * np.exp(-seconds / p[1]) + p[2] * np.exp(-seconds / p[3]) + p[4]


def relaxation(p):
    seconds = 10 ** (4 * GRID - 1)
    return np.exp(-seconds[:, None] * p[3:]) @ p[:3]


def doublet(p):
    nanometers = 500 + 100 * GRID
    peaks = np.exp(-0.5 * ((nanometers[:, None] - p[2:4]) / p[4:6]) ** 2)
    return peaks @ p[:2] + p[6] + p[7] * (nanometers - 500)


def resonance(p):
    hertz = 2.4e9 + 1e8 * GRID
    return p[0] / (1 + ((hertz - p[1]) / p[2]) ** 2) + p[3]


def inhibition(p):
    molar = 10 ** (4 * GRID - 6)
    return p[0] * molar / (p[1] + molar + molar**2 / p[2])


def expansion(p):
    kelvin = 800 * GRID
    return np.polyval(p[2::-1], kelvin) / (1 + kelvin * (p[3] + kelvin * p[4]))


def dose_response(p):
    molar = 10 ** (5 * GRID - 10)
    return p[0] + p[1] / (1 + (p[2] / molar) ** p[3])


def ring_down(p):
    seconds = 4e-3 * GRID
    return p[0] * np.exp(-seconds / p[1]) * np.cos(p[2] * seconds + p[3]) + p[4]


def creep(p):
    seconds = 10 ** (4 * GRID)
    return p[0] - p[1] * np.expm1(-((seconds / p[2]) ** p[3])) + seconds * p[4]


def diffraction(p):
    offsets = ((43 + 2 * GRID - p[1]) / p[2]) ** 2
    return p[0] * (p[3] / (1 + offsets) + (1 - p[3]) * 2**-offsets) + p[4]


def particle_sizes(p):
    meters = 10 ** (3 * GRID - 8)
    return np.exp(-0.5 * (np.log(meters[:, None] / p[3:6]) / p[6:]) ** 2) @ p[:3]


def impedance(p):
    frequency = 1j * 10 ** (6 * GRID)
    return (
        p[0] + p[1] / (1 + frequency * p[1] * p[2]) + p[3] / (1 + frequency * p[3] * p[4])
    ).view(float)


def adsorption(p):
    pascals = 10 ** (4 * GRID + 2)
    return (pascals[:, None] * p[2:] / (1 + pascals[:, None] * p[2:])) @ p[:2]


# A peak's place is known to about its width, and a frequency to a fraction of a period.
TUNING = [
    Family(dynamics.epidemic, [8e-6, 0.12, 20], 1.5),
    Family(dynamics.drug, [1.2, 8, 30, 12, 90]),
    Family(dynamics.predation, [0.55, 0.028, 0.8, 0.024, 33, 6], 1.3),
    Family(dynamics.fermenter, [0.35, 4, 0.4, 0.02, 0.9, 15, 0.2], 1.5),
    Family(dynamics.reactor, [2e-3, 6e4, 6e-4, 8e4]),
    Family(fluorescence, [8000, 1.2e-9, 3000, 6e-9, 150]),
    Family(relaxation, [2e6, 8e5, 3e5, 1.5, 0.08, 4e-3]),
    Family(doublet, [900, 500, 535, 562, 7, 10, 60, 0.4], [2, 2, 1.012, 1.012, 1.5, 1.5, 2, 2]),
    Family(resonance, [3e-3, 2.447e9, 8e6, 2e-4], [2, 1.003, 2, 2]),
    Family(inhibition, [4e-7, 5e-5, 2e-3], 3.0),
    Family(expansion, [0.5, 0.02, 2e-3, 4e-3, 1e-4]),
    Family(dose_response, [120, 2400, 3e-8, 1.3], [2, 2, 5, 1.5]),
]
HELD_OUT = [
    Family(dynamics.glucose, [0.025, 0.03, 1.2e-5, 90, 280]),
    Family(dynamics.motor, [1.5, 4e-3, 0.04, 1.5e-5, 1e-4]),
    Family(dynamics.infection, [2.7e-5, 4, 0.012, 3, 0.09], 1.5),
    Family(dynamics.building, [1.5e6, 8e6, 3e-3, 0.012, 40, 4]),
    Family(ring_down, [0.2, 2e-3, 4000, 0.7, 0.03], [2, 2, 1.1, 2, 2]),
    Family(creep, [1e-3, 2.5e-3, 150, 0.6, 8e-8]),
    Family(diffraction, [5200, 43.9, 0.15, 0.4, 180], [2, 1.003, 2, 2, 2]),
    Family(particle_sizes, [9e3, 5e3, 2e3, 5e-8, 4e-7, 3e-6, 0.5, 0.45, 0.4], 1.4),
    Family(impedance, [20, 250, 2e-7, 600, 2e-5]),
    Family(adsorption, [1.8, 3.2, 8e-4, 1.2e-5], 3.0),
]


def _instance(family: Family, seed: int, loss: str) -> Problem:
    name, truth = family.model.__name__, np.array(family.truth, dtype=float)
    rng, curve = random_stream("calibration", name, seed), family.model(truth)
    data = curve + NOISE * curve.std() * rng.normal(size=curve.size)
    x0 = truth * np.power(family.miss, rng.uniform(-1, 1, truth.size))
    return fit(name, seed, lambda x: family.model(x) - data, x0, loss, hints=[truth])


def problems(held_out: bool, loss: str = "squares") -> list[Problem]:
    families = HELD_OUT if held_out else TUNING
    return [_instance(family, seed, loss) for family in families for seed in range(SEEDS)]
