"""Trains a robot to walk with rsl_rl's PPO on the compiled back end, then tests it on MuJoCo.

python examples/train_robot.py [go1-walk | go1-rough | g1-walk] [--updates N] [--out FOLDER]

It needs the extras robots, rsl-rl, onnx and plot. The folder gets policy.onnx, curve.png, walk.mp4
and rsl_rl's own checkpoints and TensorBoard log.
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from rsl_rl.runners import OnPolicyRunner

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.compose import terms

NETWORK = {"class_name": "MLPModel", "hidden_dims": [128, 128], "obs_normalization": True}
GAUSSIAN = {"class_name": "GaussianDistribution", "init_std": 0.8}
SETTINGS = {
    "num_steps_per_env": 24,
    "save_interval": 100,
    "obs_groups": {"actor": ["actor"], "critic": ["critic"]},
    "actor": NETWORK | {"distribution_cfg": GAUSSIAN},
    "critic": NETWORK,
    "algorithm": {
        "class_name": "PPO",
        "num_learning_epochs": 4,
        "num_mini_batches": 8,
        "gamma": 0.98,
        "entropy_coef": 0.005,
    },
}


def train(domain: str, task: str, rows: int, updates: int, seed: int, out: Path) -> None:
    start, curve = time.perf_counter(), []
    torch.manual_seed(seed)
    envs = suite.load_batch(domain, task, rows, seed=seed, backend="compiled")
    runner = OnPolicyRunner(pt.to_rsl_rl(envs), SETTINGS, log_dir=str(out))

    def note(runner: OnPolicyRunner, *_: object) -> None:
        stored = runner.alg.storage  # PPO has added a value to the reward of each time-out.
        reward = stored.rewards[stored.dones == 0].mean().item()
        curve.append(((time.perf_counter() - start) / 60, reward))

    runner.iteration_callbacks.append(note)
    runner.learn(updates)
    runner.export_policy_to_onnx(str(out), "policy.onnx")
    steps = updates * rows * SETTINGS["num_steps_per_env"]
    print(f"trained for {steps:,} steps in {(time.perf_counter() - start) / 60:.1f} minutes")

    axes = Figure(figsize=(6, 3), layout="constrained").subplots()
    axes.plot(*zip(*curve, strict=True))
    axes.set(xlabel="minutes", ylabel="mean reward a step", title=f"{domain} {task}")
    axes.figure.savefig(out / "curve.png", dpi=110)


def evaluate(domain: str, task: str, rows: int, seed: int, out: Path) -> None:
    """One episode in each row, with pushes, noise and randomisation as in training."""
    envs = suite.load_batch(domain, task, rows, seed=seed)
    policy, speed = pt.OnnxPolicy(out / "policy.onnx", envs), terms.velocity(domain, "xy", domain)
    time_step, running, errors = envs.reset(), np.ones(rows, bool), []
    while running.any():
        time_step = envs.step(policy(time_step), running)
        aim = envs.task.state_of("command").followed[:, :2]
        errors += np.linalg.norm(speed(envs.physics) - aim, axis=1)[running].tolist()
        running &= ~time_step.last()
    print(f"on MuJoCo, the mean error in velocity is {statistics.fmean(errors):.3f} m/s")
    print(f"it stays up in {np.count_nonzero(~envs.terminated)} of {rows} episodes")


def film(domain: str, task: str, seed: int, out: Path) -> None:
    env = suite.load(domain, task, {"random": seed})
    policy = pt.OnnxPolicy(out / "policy.onnx", env)
    with pt.Recorder(env, out / "walk.mp4", "side") as record:
        pt.run_episodes(env, policy, max_steps=400, watchers=[record])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("task", nargs="?", default="go1-walk")
    parser.add_argument("--updates", type=int, default=500)
    parser.add_argument("--envs", type=int, default=1024)
    parser.add_argument("--episodes", type=int, default=200, help="for the test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("trained"))
    parser.add_argument("--no-video", action="store_true")
    args = parser.parse_args()
    name = args.task.split("-", 1)
    train(*name, args.envs, args.updates, args.seed, args.out)
    evaluate(*name, args.episodes, args.seed + 1000, args.out)
    if not args.no_video:
        film(*name, args.seed + 2000, args.out)
