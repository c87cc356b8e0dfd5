"""A few updates of each training example. docs/training.md has the results of whole runs."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite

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


def test_rsl_rl_updates_on_go1_and_its_exported_policy_acts_as_the_trained_one(
    run, menagerie, tmp_path
):
    import torch

    printed = run(
        "train_robot.py",
        "--updates",
        3,
        "--envs",
        32,
        "--episodes",
        2,
        "--out",
        tmp_path,
        "--no-video",
    )
    assert "reward_sums/velocity" in printed
    assert re.search(r"error in velocity is [\d.]+ m/s\nit stays up in \d of 2", printed)
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")

    script, envs = (
        runpy.run_path(str(EXAMPLES / "train_robot.py")),
        suite.load_batch("go1", "walk", 4, seed=0),
    )
    step = envs.reset()
    envs.reseed(0)
    runner = script["OnPolicyRunner"](served := pt.to_rsl_rl(envs), script["SETTINGS"])
    runner.load(tmp_path / "model_2.pt")
    with torch.no_grad():
        trained = runner.get_inference_policy()(served.get_observations())
    np.testing.assert_allclose(
        pt.OnnxPolicy(tmp_path / "policy.onnx", envs)(step), trained, atol=1e-5
    )
