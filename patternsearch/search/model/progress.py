"""Whether the models still earn their evaluations."""

from ...compiled import Struct, inlined

_ROUGH_SHRINKAGE = 30.0
_ROUGH_POWER = 1.4
_ROUGH_FADING = 0.0
_PATIENCE = 6.0
_MEMORY = 4.0
_LEAST_SUCCESS = 0.1
_ALLOWANCE = 60.0


class Progress(Struct):
    """The record of one descent."""

    rounds: int
    setbacks: int
    success_rate: float
    radius: float
    amplitude: float
    rough: bool


@inlined
def begin(progress: Progress) -> None:
    """Clear the record."""
    progress.rounds = progress.setbacks = 0
    progress.success_rate, progress.radius, progress.amplitude = 0.5, 0.0, 0.0
    progress.rough = False


@inlined
def note_fit(progress: Progress, radius: float, amplitude: float) -> None:
    """Look for kinks and noise."""
    if (
        not amplitude > progress.amplitude * (radius / progress.radius) ** _ROUGH_POWER
        or radius > progress.radius
    ):
        progress.radius, progress.amplitude = radius, amplitude
    progress.rough = radius * _ROUGH_SHRINKAGE < progress.radius


@inlined
def note_round(progress: Progress, size: int, improved: bool) -> None:
    """Count a round of evaluations."""
    progress.rounds += 1
    progress.setbacks = 0 if improved else progress.setbacks + 1
    progress.success_rate += (improved - progress.success_rate) / (_MEMORY * (size + 1))


@inlined
def has_stalled(progress: Progress, size: int) -> bool:
    """Return whether to leave the turn to the other parts."""
    return (
        progress.rough
        or progress.setbacks > _PATIENCE * (size + 1)
        or progress.success_rate < _LEAST_SUCCESS
        or progress.rounds > _ALLOWANCE * (size + 1)
    )
