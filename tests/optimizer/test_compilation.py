"""Compiled code is never stale."""

import shutil
import subprocess
import sys
from pathlib import Path

from numba import njit
from numpy.testing import assert_allclose

import patternsearch as ps

SHIFT = 1.0


def test_edit_to_a_callee_in_another_file_is_compiled(tmp_path):
    package = tmp_path / "patternsearch"
    shutil.copytree(Path(ps.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "caller.py").write_text(
        "from .compiled import jit\nfrom .callee import answer\n"
        "@jit\ndef ask():\n    return answer()\n"
    )
    script = "from patternsearch.caller import ask; print(ask(), len(ask.stats.cache_hits))"

    def run(answer):
        (package / "callee.py").write_text(
            f"from .compiled import helper\n@helper\ndef answer():\n    return {answer}\n"
        )
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path).split()

    assert [run(1), run(1), run(2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]


def test_recompiled_objective_is_the_one_minimized(monkeypatch):
    fun = njit(lambda x: abs(x[0] - SHIFT))
    assert_allclose(ps.minimize(fun, 0, rng=0).x, 1, atol=1e-6)
    monkeypatch.setitem(globals(), "SHIFT", 5.0)
    fun.recompile()
    assert_allclose(ps.minimize(fun, 0, rng=0).x, 5, atol=1e-6)
