"""Trains cartpole swing-up with Stable-Baselines3's PPO, then plays the policy in dm_control.

python examples/train_cartpole.py --seeds 0 1 2 --plot curve.png
"""

import argparse
import io
import time
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecNormalize

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.wrappers import action_repeat

ROWS = 64
REPEATS = 5  # The task steps at 100 Hz, and the policy acts at 20 Hz.


class Curve(BaseCallback):
    """Records the task's steps and the mean return whenever episodes end, which all rows' do."""

    def __init__(self) -> None:
        super().__init__()
        self.points: list[tuple[int, float]] = []

    def _on_step(self) -> bool:
        returns = [info["episode"]["r"] for info in self.locals["infos"] if "episode" in info]
        if returns:
            self.points.append((self.num_timesteps * REPEATS, float(np.mean(returns))))
            print("{:9,} steps: mean return {:.0f}".format(*self.points[-1]), flush=True)
        return True


def train(steps: int, seed: int, curve: Curve) -> PPO:
    batch = suite.load_batch("cartpole", "swingup", ROWS, num_threads=1)
    envs = pt.to_sb3(action_repeat.Wrapper(batch, REPEATS), observation="flat")
    model = PPO(
        "MlpPolicy",
        VecNormalize(envs, norm_obs=False, gamma=0.98),  # Only rewards: the policy stands alone.
        n_steps=50,
        batch_size=400,
        n_epochs=8,
        learning_rate=lambda remaining: 1.5e-3 * remaining,
        gamma=0.98,
        seed=seed,
        device="cpu",
    )
    model.learn(steps // REPEATS, callback=curve)
    envs.close()
    return model


def play(model: PPO, tasks: ModuleType, seed: int) -> float:
    """The return of one episode. `tasks` is this package's suite or dm_control's."""
    env = tasks.load("cartpole", "swingup", {"random": seed}, {"flat_observation": True})
    time_step, total = env.reset(), 0.0
    while not time_step.last():
        action, _ = model.predict(time_step.observation["observations"], deterministic=True)
        for _ in range(REPEATS):
            time_step = env.step(action)
            total += time_step.reward
    return total


def compare(model: PPO, episodes: int) -> None:
    from dm_control import suite as dm_control_suite

    seeds = range(10_000, 10_000 + episodes)  # Training used none of these.
    ours = np.array([play(model, suite, seed) for seed in seeds])
    theirs = np.array([play(model, dm_control_suite, seed) for seed in seeds])
    print(f"return in physics_tasks: {ours.mean():.6f} (worst episode {ours.min():.0f})")
    print(f"return in dm_control: {theirs.mean():.6f} (worst episode {theirs.min():.0f})")
    print(f"largest difference in an episode: {abs(ours - theirs).max():.1e}", flush=True)


def plot(curves: dict[int, Curve], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.6, 3), layout="constrained")
    axes = figure.subplots()
    for seed, curve in curves.items():
        steps, returns = np.reshape(curve.points, (-1, 2)).T
        axes.plot(steps / 1e6, returns, label=f"seed {seed}")
    axes.set(xlabel="millions of task steps", ylabel="mean training return", ylim=(0, 1000))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=1_280_000, help="steps of the task in a run")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="one run for each")
    parser.add_argument("--episodes", type=int, default=20, help="test episodes after a run")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep the policies here")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the curves (matplotlib)")
    args = parser.parse_args()
    torch.set_num_threads(1)  # More threads only slow a network this small.

    curves = {seed: Curve() for seed in args.seeds}
    for seed, curve in curves.items():
        start = time.process_time()
        model = train(args.steps, seed, curve)
        print(f"seed {seed}: trained in {time.process_time() - start:.0f} s of CPU time")
        saved = args.save / f"cartpole-{seed}.zip" if args.save else io.BytesIO()
        model.save(saved)
        compare(PPO.load(saved, device="cpu"), args.episodes)
    if args.plot:
        plot(curves, args.plot)


if __name__ == "__main__":
    main()
