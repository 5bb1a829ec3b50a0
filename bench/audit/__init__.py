"""Whether `success` can be trusted on easy problems in awkward units.

To replay a run::

    case = build_case(seed)
    print(case, judge(case, patternsearch.minimize(**case.arguments())))
"""

from .cases import Case, build_case
from .verdicts import Verdict, judge

__all__ = ["Case", "Verdict", "build_case", "judge"]
