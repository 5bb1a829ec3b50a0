"""The data of the resumable loop."""

from ..compiled import Flags, Indices, Matrix, Struct, Vector, inlined
from ..problem.embedding import Embedding
from ..problem.projection import Projection
from ..state import State

# What `advance` asks of its caller. A positive number asks for that many evaluations.
FINISHED, REPORT, CALL_PART, PAUSE, GROW = 0, -1, -2, -3, -4

# Where the loop resumes. In the last three it waits for a method of a part.
DISPATCH, BEGIN, PROPOSED, OBSERVED, STEPPED, PROPOSE, OBSERVE, UPDATE = range(8)

FIXED_ORDER, CYCLE_ORDER, SUCCESS_ORDER = range(3)

# The columns of a row of history, which the best point follows.
HISTORY_COLUMNS = ("nit", "nfev", "fun", "maxcv", "step")

# The address of a method that is plain Python, and of an `observe` that was not overridden.
IN_PYTHON, ABSENT = 0, -1


class Machine(Struct):
    """Everything that the loop needs to go on from where it stopped."""

    state: State
    embedding: Embedding
    phase: int
    epoch: int  # of the last iteration
    status: int

    # The parts: the search steps, then the poll set, then the step rule.
    instances: Indices
    proposers: Indices
    observers: Indices
    part: int  # whose turn it is; -1 while the start is evaluated
    poll_part: int
    reviving: Flags  # which search steps get a turn after convergence
    on_mesh: Flags
    reply: float
    complete: bool
    order: int
    projector: int  # the address of `project`, if there are linear constraints
    projection: Projection
    has_grid: bool

    # The group of points that a part has proposed.
    points: Matrix
    values: Vector
    size: int
    dispatched: int
    priority: Vector
    cycle_start: int
    vacancies: int  # in an opportunistic poll's batch, if the budget has cut it short

    # The batch: the points of the group that await evaluation, over all variables.
    trials: Matrix
    results: Matrix
    responses: Matrix
    seconds: Vector
    rows: Indices
    repeated: Flags  # the result comes from the archive, and costs nothing
    pending: int
    told: int

    archive_limit: int  # the rows up to which the archive grows before it drops the oldest
    best_index: int  # of the best point's evaluation
    best_responses: Vector
    failed: int
    varied: bool  # whether two values of the objective have differed

    failure_streak: int
    rechecking: bool  # the pending point is the best one, to see whether it still works
    failed_rechecks: int
    repeat_group: bool  # the objective is back, and the part has not yet seen the failures

    step_tol: float  # NaN for the default, as below
    constraint_tol: float
    limits: Vector  # the limit behind each excess
    changes: Vector

    max_evals: int
    max_iter: int
    f_target: float
    horizon: Vector
    restarts: bool
    idle_restarts: int
    evaluations_at_restart: int
    best_converged: bool
    previous_infeasibility: float
    report: bool

    history: Matrix
    history_size: int
    history_stride: int


@inlined
def answered(phase: int) -> int:
    """Return the phase that follows the reply of a part's method."""
    return PROPOSED if phase == PROPOSE else OBSERVED if phase == OBSERVE else STEPPED
