"""Ordinary differential equations whose parameters are to be calibrated.

Each public function returns the observed part of a solution, at evenly spaced times.
"""

import numpy as np
from numba import njit

from .pieces import compiled

SAMPLES = 30
STEPS_PER_SAMPLE = 8


# Inlining resolves `slope`, without which the callers could not be cached.
@njit(inline="always")
def _solve(slope, parameters, state, duration):
    """Integrate by the classical Runge-Kutta method, whose fixed steps keep the result smooth."""
    step = duration / (SAMPLES * STEPS_PER_SAMPLE)
    path = np.empty((state.size, SAMPLES))
    for sample in range(SAMPLES):
        for _ in range(STEPS_PER_SAMPLE):
            first = slope(state, parameters)
            second = slope(state + step / 2 * first, parameters)
            third = slope(state + step / 2 * second, parameters)
            fourth = slope(state + step * third, parameters)
            state = state + step / 6 * (first + 2 * (second + third) + fourth)
        path[:, sample] = state
    return path


@compiled
def _epidemic(state, parameters):
    infections = parameters[0] * state[0] * state[1]
    return np.array([-infections, infections - parameters[1] * state[1]])


@compiled
def epidemic(parameters):
    """Return the infected among 50,000, from two rates and the first cases."""
    return _solve(_epidemic, parameters, np.array([5e4, parameters[2]]), 60.0)[1]


@compiled
def _drug(state, parameters):
    gut, blood, tissue = state
    absorption, clearance, volume, exchange, tissue_volume = parameters
    flow = exchange * (blood / volume - tissue / tissue_volume)
    return np.array([-absorption * gut, absorption * gut - clearance * blood / volume - flow, flow])


@compiled
def drug(parameters):
    """Return the concentration in the blood after an oral dose, with two compartments."""
    return _solve(_drug, parameters, np.array([500.0, 0.0, 0.0]), 15.0)[1] / parameters[2]


@compiled
def _predation(state, parameters):
    prey, predators = state
    birth, capture, death, conversion = parameters[:4]
    return np.array([prey * (birth - capture * predators), predators * (conversion * prey - death)])


@compiled
def predation(parameters):
    """Return both populations of Lotka and Volterra's model, whose first sizes are unknown too."""
    return _solve(_predation, parameters, parameters[4:].copy(), 12.0).ravel()


@compiled
def _fermenter(state, parameters):
    cells, sugar, _ = state
    fastest, saturation, cell_yield, decay, product_yield, inhibition = parameters[:6]
    growth = fastest * cells * sugar / (saturation + abs(sugar)) / (1 + state[2] / inhibition)
    return np.array([growth - decay * cells, -growth / cell_yield, product_yield * growth])


@compiled
def fermenter(parameters):
    """Return cells, sugar and an inhibiting product under Monod's kinetics."""
    return _solve(_fermenter, parameters, np.array([parameters[6], 30.0, 0.0]), 30.0).ravel()


@compiled
def _reactor(state, parameters):
    reactant, intermediate, kelvin = state
    coldness = (1 / kelvin - 1 / 350) / 8.314
    first = parameters[0] * np.exp(-parameters[1] * coldness) * reactant
    second = parameters[2] * np.exp(-parameters[3] * coldness) * intermediate
    return np.array([-first, first - second, 0.02])


@compiled
def reactor(parameters):
    """Follow two reactions in series with Arrhenius rates, under a rising temperature."""
    return _solve(_reactor, parameters, np.array([1.0, 0.0, 320.0]), 3000.0)[:2].ravel()


@compiled
def _glucose(state, parameters):
    level, action, insulin = state
    uptake, fading, sensitivity, basal = parameters[:4]
    change = uptake * (basal - level) - action * level
    return np.array([change, sensitivity * insulin - fading * action, -0.06 * insulin])


@compiled
def glucose(parameters):
    """Return blood sugar after an injection, by Bergman's minimal model."""
    return _solve(_glucose, parameters, np.array([parameters[4], 0.0, 120.0]), 180.0)[0]


@compiled
def _motor(state, parameters):
    current, speed = state
    resistance, inductance, constant, inertia, friction = parameters
    voltage = 12.0 - resistance * current - constant * speed
    return np.array([voltage / inductance, (constant * current - friction * speed) / inertia])


@compiled
def motor(parameters):
    """Return the current and a fiftieth of the speed of a motor that is switched on."""
    path = _solve(_motor, parameters, np.zeros(2), 0.06)
    return np.concatenate((path[0], path[1] / 50))


@compiled
def _infection(state, parameters):
    healthy, infected, virus = state
    infectivity, death, production, clearance = parameters[:4]
    new = infectivity * healthy * virus
    return np.array([-new, new - death * infected, production * infected - clearance * virus])


@compiled
def infection(parameters):
    """Return the logarithms of the infected cells and of the viral load in one host."""
    path = _solve(_infection, parameters, np.array([4e8, 0.0, parameters[4]]), 8.0)
    return np.log10(path[1:]).ravel()


@compiled
def _building(state, parameters):
    air, wall = state
    air_capacity, wall_capacity, inner, outer, leak = parameters[:5]
    flow = (air - wall) / inner
    return np.array(
        [(3000 - flow - leak * air) / air_capacity, (flow - wall / outer) / wall_capacity]
    )


@compiled
def building(parameters):
    """Return how far a heated room and its wall are above the outside temperature."""
    return _solve(_building, parameters, np.array([parameters[5], 2.0]), 1e5).ravel()
