"""A few updates of each training example. docs/training.md has the results of whole runs."""

import re
import runpy
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *args):
        monkeypatch.setattr(sys, "argv", [name, *map(str, args)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_a_cartpole_policy_earns_the_same_return_in_dm_control(run, tmp_path):
    curve = tmp_path / "curve.png"
    options = ["--steps", 64_000, "--episodes", 1, "--save", tmp_path, "--plot", curve]
    printed = run("train_cartpole.py", *options)
    assert "64,000 steps: mean return" in printed
    ours, theirs = map(float, re.findall(r"return in \w+: ([\d.]+)", printed))
    assert ours == theirs > 0
    assert curve.read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "cartpole-0.zip").is_file()


def test_hindsight_replay_updates_on_arm_reach(run):
    printed = run("train_reach.py", "--steps", 880, "--episodes", 2)
    assert re.search(r"success in 2 new episodes: \d+%", printed)
