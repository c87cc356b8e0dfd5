import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "stability.py"))


@pytest.mark.slow
@pytest.mark.parametrize("case", SCRIPT["CASES"], ids=str)
def test_random_actions_never_diverge(case):
    """Over 100,000 steps in all. The script itself takes that many of each case."""
    diverged, fastest = SCRIPT["play"](*case, steps=8400, rows=21)
    assert diverged == 0
    assert fastest < 1000
