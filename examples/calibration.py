"""Calibrate an ODE model of a drug in the blood, and report the parameters with error bars."""

import numpy as np
from scipy.integrate import solve_ivp

import patternsearch as ps

DOSE = 5e-4  # kg
HOURS = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 36])
NAMES = ["absorption, 1/s", "clearance, m^3/s", "volume, m^3"]
TRUTH = [3.3e-4, 1.1e-6, 0.035]


def concentrations(parameters):
    absorption, clearance, volume = parameters

    def rates(time, masses):
        gut, blood = masses
        return [-absorption * gut, absorption * gut - clearance / volume * blood]

    times = 3600 * HOURS
    course = solve_ivp(rates, (0, times[-1]), [DOSE, 0], "LSODA", times, rtol=1e-10, atol=1e-16)
    return course.y[1] / volume


measured = concentrations(TRUTH) * (1 + 0.03 * np.random.default_rng(0).normal(size=len(HOURS)))
result = ps.minimize(
    lambda parameters: concentrations(parameters) / measured - 1,
    [1e-3, 3e-6, 0.1],
    bounds=[(1e-9, None)] * 3,
    loss="squares",
    rng=0,
)
print(f"{result.status} after {result.nfev} simulations")
for name, value, error, truth in zip(NAMES, result.x, result.stderr, TRUTH, strict=True):
    print(f"{name:>17}: {value:.3g} +- {error:.1g}, truly {truth:.3g}")
