"""The suites: which problems, at what budget and accuracy, against which peers."""

import importlib
from dataclasses import dataclass, replace

from ..problem import Problem
from ..solvers import Cap

SHORT_BUDGETS = (5, 10, 25)


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    source: str  # "module.function", imported on use because the problem libraries load slowly
    peers: dict[str, Cap]
    full_budget: int = 100  # in units of n + 1 evaluations
    shortened_budget: int | None = None
    digits: tuple[int, ...] = (6,)  # the accuracies reported, as tau = 10 ** -digits
    ours: tuple[str, ...] = ("default", "gps", "mads")
    timed: bool = False
    short: bool = False  # about expensive functions: adds small budgets and "times fewer"
    gaps: bool = False  # few runs reach tau, so the table adds how far they got
    loss: str | None = None  # passed on to the source

    @property
    def budgets(self) -> list[int]:
        """The budgets reported; our solver is run once, with the last."""
        last = self.shortened_budget or self.full_budget
        early = [budget for budget in SHORT_BUDGETS if self.short and budget < last]
        return sorted({*early, min(100, last), last})

    def within(self, budget: int) -> "Suite":
        return replace(self, shortened_budget=min(budget, self.full_budget))

    def heading(self, held_out: bool) -> str:
        return f"{self.title}, {'held out' if held_out else 'tuning set'}"

    def problems(self, held_out: bool) -> list[Problem]:
        module, function = self.source.split(".")
        load = getattr(importlib.import_module(f".{module}", __package__), function)
        return load(held_out, self.loss) if self.loss else load(held_out)


def _uncapped(*names: str) -> dict[str, Cap]:
    return dict.fromkeys(names, Cap())


LOCAL_PEERS = {
    **_uncapped("slsqp", "bfgs", "nelder-mead", "powell", "subplex", "bobyqa", "cma"),
    **_uncapped("pymoo", "directsearch"),
    "cobyqa": Cap(n=10, seeds=1, budget=100),
    "nomad": Cap(n=5, seeds=1, budget=100),
}
# COBYQA is the peer to beat on smooth problems, so there it runs them all.
SMOOTH_PEERS = LOCAL_PEERS | {"cobyqa": Cap(), "nomad": Cap(n=3)}


def _constrained(name: str, title: str, source: str, nomad: Cap, digits=(3,)) -> Suite:
    peers = {**_uncapped("slsqp", "cobyqa", "cobyla"), "nomad": nomad}
    return Suite(name, title, source, peers, full_budget=500, digits=digits, ours=("default",))


def _also_scaled(*names: str) -> dict[str, Cap]:
    return _uncapped(*(variant for name in names for variant in (name, f"{name}-scaled")))


def _short(name: str, title: str, source: str, peers: dict[str, Cap], **options) -> Suite:
    defaults = {"full_budget": SHORT_BUDGETS[-1], "digits": (5,), "ours": ("default", "adaptive")}
    return Suite(name, title, source, peers, short=True, **defaults | options)


def _fits(name: str, title: str, source: str) -> list[Suite]:
    """Pose a source's residuals as a scalar sum of squares, and as a vector under each loss."""
    squares = _also_scaled("least-squares", "dfo-ls") | _uncapped("least-squares-lm")
    peers = {"squares": squares} | dict.fromkeys(("absolute", "max_absolute"), EPIGRAPH_PEERS)
    vector = {"full_budget": 100, "ours": ("loss", "default")}
    return [_short(name, f"{title}, as a scalar", source, MODEL_PEERS)] + [
        _short(
            f"{name}-{loss}", f'{title}, loss="{loss}"', source, peers[loss], loss=loss, **vector
        )
        for loss in peers
    ]


MODEL_PEERS = _also_scaled("bobyqa", "py-bobyqa", "cobyqa", "slsqp")
CONSTRAINED_PEERS = _also_scaled("cobyqa", "cobyla", "slsqp")
EPIGRAPH_PEERS = _also_scaled("epigraph")

SUITES = {
    suite.name: suite
    for suite in [
        Suite("nonsmooth", "Nonsmooth", "nonsmooth.free", LOCAL_PEERS, full_budget=1000),
        Suite("bounded", "Nonsmooth with active bounds", "nonsmooth.bounded", LOCAL_PEERS),
        Suite("noisy", "Nonsmooth with 0.1% noise", "nonsmooth.noisy", LOCAL_PEERS, digits=(3, 6)),
        Suite("bbob", "bbob unimodal", "bbob.unimodal", LOCAL_PEERS),
        Suite(
            "multimodal",
            "bbob multimodal",
            "bbob.multimodal",
            _uncapped("evolution", "annealing"),
            full_budget=1000,
            digits=(3,),
            ours=("restarts",),
        ),
        Suite("s2mpj", "S2MPJ, unconstrained and bounded", "s2mpj.unconstrained", SMOOTH_PEERS),
        _constrained("constrained", "S2MPJ, constrained", "s2mpj.constrained", Cap(n=3)),
        _constrained("designs", "Engineering designs", "designs.problems", Cap(seeds=1)),
        _constrained(
            "nonsmooth-constrained",
            "Nonsmooth with constraints",
            "nonsmooth_constrained.problems",
            Cap(n=2, seeds=1),
            digits=(3, 6),  # restarted SLSQP solves them all to 1e-3
        ),
        Suite(
            "mixint",
            "bbob-mixint",
            "bbob.mixed_integer",
            {**_uncapped("evolution", "ipop-cma"), "nomad": Cap(n=5, seeds=1)},
            digits=(3,),
            ours=("default", "restarts"),
            timed=True,
        ),
        *_fits("more-wild", "Moré-Wild", "more_wild.problems"),
        *_fits("calibration", "Calibration", "calibration.problems"),
        _short("s2mpj-short", "S2MPJ, short budgets", "s2mpj.unconstrained", MODEL_PEERS),
        _short(
            "constrained-short",
            "S2MPJ, constrained, short budgets",
            "s2mpj.constrained",
            CONSTRAINED_PEERS,
            digits=(3,),
        ),
        _short(
            "designs-short",
            "Engineering designs, short budgets",
            "designs.problems",
            CONSTRAINED_PEERS,
            digits=(3,),
        ),
        Suite(
            "l1-regression",
            "L1 regression at n = 100 and 300",
            "regression.problems",
            _uncapped("l-bfgs-b"),
            digits=(3, 6),
            ours=("default",),
            gaps=True,
        ),
    ]
}
