"""What watches a run: the callback, the progress bar and the clock."""

import inspect
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from ..state import State


class Monitor:
    """Reports on a run, and says when it should stop."""

    def __init__(
        self,
        callback: Callable[..., Any] | None,
        progress: bool,
        max_time: float | None,
        max_evals: int,
    ) -> None:
        if callback is not None and not callable(callback):
            raise TypeError(f"`callback` must be callable, not {callback!r}.")
        self.callback = callback
        self.parameters = [] if callback is None else _parameters(callback)
        self.deadline = math.inf if max_time is None else time.monotonic() + max_time
        self.bar = _progress_bar(max_evals) if progress else None
        self.active = progress or max_time is not None

    def report(self, result: OptimizeResult) -> bool:
        """Call the callback as SciPy does, and return whether to go on."""
        assert self.callback is not None
        try:
            if self.parameters == ["intermediate_result"]:
                reply = self.callback(intermediate_result=result)
            else:
                reply = self.callback(*(result.x, result)[: 2 if len(self.parameters) == 2 else 1])
        except StopIteration:
            return False
        return not (isinstance(reply, bool | np.bool_) and reply)

    def tick(self, state: State, uncounted: int = 0) -> bool:
        """Update the progress bar, and return whether there is time left."""
        if self.bar is not None:
            self.bar.set_postfix_str(f"best={state.best_value:.6g}", refresh=False)
            self.bar.update(state.evaluations + uncounted - self.bar.n)
        return time.monotonic() < self.deadline

    def close(self, state: State) -> None:
        """Leave the final figures on the progress bar."""
        if self.bar is not None:
            self.tick(state)
            self.bar.close()


def _parameters(callback: Callable[..., Any]) -> list[str]:
    """Return the names of the parameters that a call must give."""
    try:
        parameters = inspect.signature(callback).parameters
    except ValueError:  # some built-ins have no signature
        return []
    return [
        name
        for name, one in parameters.items()
        if len(parameters) == 1 or (one.default is one.empty and one.kind < one.VAR_POSITIONAL)
    ]


def _progress_bar(max_evals: int) -> Any:
    from tqdm.auto import tqdm  # slow to import, and seldom needed

    return tqdm(total=max_evals if max_evals < 10**15 else None, unit="eval")
