"""The table of a run's evaluations, and the result that carries it."""

from typing import Any

from scipy.optimize import OptimizeResult


class Evaluations(dict[str, Any]):
    """A row for each evaluation, as a dict of columns that ``pandas.DataFrame`` takes.

    The columns are ``x0``, ``x1``, ... for the variables; ``fun``; ``r0``, ... for the residuals
    under a `loss`; ``c0``, ... for the values of the nonlinear constraints; ``error``, the
    ``repr`` of a skipped exception or else None; and ``seconds``, which is NaN where it was not
    measured. With `known` points, the column ``known`` marks them.
    """

    def __repr__(self) -> str:
        names = list(self)
        shown = names if len(names) <= 9 else [*names[:3], "...", *names[-4:]]
        return f"<Evaluations: {len(self['fun'])} rows of {', '.join(shown)}>"


class Result(OptimizeResult):
    """SciPy's result, printed without the columns of its table."""

    def __repr__(self) -> str:
        tables = {name: repr(one) for name, one in self.items() if isinstance(one, Evaluations)}
        return repr(OptimizeResult(self, **tables))
