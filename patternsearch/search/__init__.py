"""Search steps: any points worth trying before the poll."""

from .base import SearchStep
from .certificate import Certificate
from .evolution import Evolution
from .faces import Faces
from .genetic import Genetic
from .grid import Branching, GridMoves
from .integer_program import IntegerProgram
from .model import Model
from .noise import NoiseProbe
from .plateau import Plateau
from .quasi_newton import QuasiNewton
from .rays import Newton, Pattern
from .rescale import Rescale
from .restarts import Restarts
from .sampling import LatinHypercube, Random
from .speculative import Speculative
from .zeros import Zeros

__all__ = [
    "Branching",
    "Certificate",
    "Evolution",
    "Faces",
    "Genetic",
    "GridMoves",
    "IntegerProgram",
    "LatinHypercube",
    "Model",
    "Newton",
    "NoiseProbe",
    "Pattern",
    "Plateau",
    "QuasiNewton",
    "Random",
    "Rescale",
    "Restarts",
    "SearchStep",
    "Speculative",
    "Zeros",
]
