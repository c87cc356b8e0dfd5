"""Trains the arm to reach from a sparse reward, with Stable-Baselines3's SAC and hindsight replay.

python examples/train_reach.py --seeds 0 1 2
"""

import argparse
import time

import numpy as np
import torch
from stable_baselines3 import SAC, HerReplayBuffer
from stable_baselines3.common.vec_env import VecNormalize

import physics_tasks as pt
from physics_tasks import suite

ROWS = 8


def train(steps: int, seed: int) -> SAC:
    batch = suite.load_batch("arm", "reach", ROWS, num_threads=1)
    # Goals differ by centimetres, which a network hardly notices unless they are rescaled.
    envs = VecNormalize(pt.to_sb3(batch), norm_reward=False)
    model = SAC(
        "MultiInputPolicy",
        envs,
        replay_buffer_class=HerReplayBuffer,
        buffer_size=50_000,
        learning_starts=2 * ROWS * batch.step_limit,  # Hindsight needs finished episodes.
        gradient_steps=2,
        learning_rate=2e-3,
        gamma=0.9,
        tau=0.02,
        ent_coef="auto_0.1",
        policy_kwargs={"net_arch": [64, 64]},
        seed=seed,
        device="cpu",
    )
    model.learn(steps)
    envs.close()
    return model


def success_rate(model: SAC, episodes: int) -> float:
    """The share of new episodes whose last step is at the goal."""
    normalize = model.get_vec_normalize_env().normalize_obs
    seeds = range(10_000, 10_000 + episodes)  # Training used none of these.
    with suite.load_batch("arm", "reach", episodes, seeds) as envs:
        time_step = envs.reset()
        while not time_step.last().all():
            actions, _ = model.predict(normalize(time_step.observation), deterministic=True)
            time_step = envs.step(actions)
        return float(np.mean(envs.info["is_success"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=8000, help="steps of the task in a run")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="one run for each")
    parser.add_argument("--episodes", type=int, default=100, help="test episodes after a run")
    args = parser.parse_args()
    torch.set_num_threads(1)  # More threads only slow a network this small.

    for seed in args.seeds:
        start = time.process_time()
        model = train(args.steps, seed)
        print(f"seed {seed}: trained in {time.process_time() - start:.0f} s of CPU time")
        rate = success_rate(model, args.episodes)
        print(f"success in {args.episodes} new episodes: {rate:.0%}", flush=True)


if __name__ == "__main__":
    main()
