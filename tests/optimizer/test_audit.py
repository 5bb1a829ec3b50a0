"""A quick form of `python -m bench.audit`."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import patternsearch as ps
from bench.audit import build_case, judge

SEEDS = st.integers(0, 2**32)
# A smaller seed is no simpler a case.
without_shrinking = settings(phases=[Phase.generate])


def solve(seed, disguises=None):
    case = build_case(seed, disguises)
    return judge(case, ps.minimize(**case.arguments()))


@without_shrinking
@given(SEEDS)
def test_success_is_true_under_any_disguise(seed):
    assert not solve(seed).false_success


@without_shrinking
@given(SEEDS)
def test_problems_are_solved_in_any_units(seed):
    assert solve(seed, ["units"]).solved
