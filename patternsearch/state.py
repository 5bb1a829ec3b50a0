"""What the parts of a search see of it, and the random numbers that they draw."""

import math

import numpy as np

from .archive import Archive
from .compiled import Matrix, Struct, Vector, helper, inlined
from .last_poll import Poll
from .outputs import Layout

# The default `step_tol`, as a share of the first step.
STEP_TOLERANCE = 1e-8


class Epoch(Struct):
    """Why the search last started afresh. It is private to `patternsearch.epochs`."""

    purpose: int
    first_step: float
    value_to_beat: float
    infeasibility_to_beat: float
    stationary_reports: int
    stationary_length: float
    certified: bool


class State(Struct):
    """The state of a search, the same object in Python and in ``@njit`` code.

    Vectors hold the free variables in the user's units. Variables that are fixed, or that follow
    from linear equalities, are left out. The engine writes all fields that name no other writer.

    Attributes
    ----------
    x, value : ndarray, float
        The incumbent and its value: the objective plus the penalty of any nonlinear constraints.
        A failed evaluation counts as infinite.
    previous_x, previous_value : ndarray, float
        The same at the start of this iteration.
    initial_x, initial_value : ndarray, float
        The same at the start of the first iteration that had a finite value.
    last_move : ndarray
        The displacement of the latest successful iteration.
    step, initial_step, step_tol : float
        The step size, its first value, and the size below which the search now ends.
    resolution : float
        The share of its own size to which a variable must be found, if the value does not settle.
    scale : ndarray
        A step moves variable ``i`` by about ``step * scale[i]``. `Rescale` writes it.
    lower, upper : ndarray
        The bounds. Trial points are moved into them. `Branching` narrows them for a while.
    grid : ndarray
        The spacing of each variable's values, or 0 where it is continuous.
    mesh : float
        If positive, search points are rounded to multiples of ``mesh * scale`` from `x`. The step
        rule writes it.
    required_decrease : float
        An iteration succeeds when it lowers `value` by more than this. The step rule writes it.
    success, polled : bool
        Whether this iteration has succeeded, and whether it has polled.
    failures : int
        How many iterations in a row have failed before this one.
    iteration, evaluations : int
        The counts so far.
    epoch : int
        Goes up when the search starts afresh; parts should then forget what they have learned.
    converged : bool
        The step has fallen below its tolerance, and a search step may now restart elsewhere.
    best_x, best_value, best_violation, best_outputs : ndarray, float, float, ndarray
        The best point of all epochs, its objective, its largest violation and its outputs.
    noise, relative_noise : float
        The noise in a value `f` is estimated as ``noise + relative_noise * abs(f)``. `NoiseProbe`
        writes them.
    batch_size : int
        How many points can be evaluated at once.
    poll : Poll
        The latest poll.
    archive : Archive
        The evaluations so far.
    normals, offsets : ndarray
        The linear constraints ``normals @ x <= offsets``.
    outputs, trial_outputs : ndarray
        The objective and then the nonlinear constraints ``c <= 0``, at `x` and at each of the
        points just evaluated.
    layout : Layout
        The loss, and the size and the tolerance of each of those constraints.
    penalty : ndarray
        The weight in `value` of each constraint's violation, indexed like `outputs`.
        `patternsearch.merit` writes it.
    """

    x: Vector
    value: float
    previous_x: Vector
    previous_value: float
    initial_x: Vector
    initial_value: float
    last_move: Vector
    step: float
    initial_step: float
    step_tol: float
    resolution: float
    scale: Vector
    lower: Vector
    upper: Vector
    grid: Vector
    mesh: float
    required_decrease: float
    success: bool
    polled: bool
    failures: int
    iteration: int
    evaluations: int
    epoch: int
    converged: bool
    best_x: Vector
    best_value: float
    best_violation: float
    best_outputs: Vector
    noise: float
    relative_noise: float
    batch_size: int
    poll: Poll
    archive: Archive
    normals: Matrix
    offsets: Vector
    outputs: Vector
    trial_outputs: Matrix
    layout: Layout
    penalty: Vector
    seed: int
    _epoch: Epoch


@inlined
def noise_at(state: State, value: float) -> float:
    """Return the estimated noise in a value."""
    return state.noise + (state.relative_noise * abs(value) if state.relative_noise else 0.0)


@inlined
def scaled_length(state: State, move: Vector) -> float:
    """Return the Euclidean length of a move in the units of `step`."""
    total = 0.0
    for i in range(len(move)):
        total += (move[i] / state.scale[i]) ** 2
    return math.sqrt(total)


@inlined
def step_vanishes(state: State, step: float) -> bool:
    """Return whether a step is below the tolerance, or too small to change `x`."""
    movable = False
    for j in range(len(state.x)):
        movable |= state.x[j] + step * state.scale[j] != state.x[j]
    return step < state.step_tol or not movable


@helper
def uniform(state: State) -> float:
    """Draw from [0, 1) with the run's seed, in Python or in ``@njit`` code.

    The generator is Steele, Lea and Flood's SplitMix64, whose whole state is one integer.
    """
    state.seed += -0x61C8864680B583EB
    bits = np.uint64(np.int64(state.seed))
    bits = np.multiply(bits ^ (bits >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    bits = np.multiply(bits ^ (bits >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@helper
def normal(state: State) -> float:
    """Draw from the standard normal distribution with the run's seed."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(state)))
    return radius * math.cos(2.0 * math.pi * uniform(state))


@inlined
def below(state: State, count: int) -> int:
    """Draw an integer from 0 to ``count - 1`` with the run's seed."""
    return int(uniform(state) * count)
