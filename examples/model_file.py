"""From a model file to a batch: tries 64 gaits on a templated crawler, each in a row of its own."""

from pathlib import Path

import numpy as np

import physics_tasks as pt
from physics_tasks.adapters.model_physics import ModelPhysics
from physics_tasks.arrays import Array

SEGMENTS, GAITS, SECONDS = 5, 64, 3


def reward(physics: ModelPhysics) -> dict[str, Array]:
    return {
        "speed": physics.get_body_comvel("head")[..., 0],
        "effort": -0.001 * np.sum(physics.data.ctrl**2, axis=-1),
    }


def main() -> None:
    model = Path(__file__).with_name("crawler.xml.mako")
    env = pt.load_model(model, {"segments": SEGMENTS}, reward=reward, time_limit=SECONDS)
    pt.check_task(env)

    # A gait is a wave along the body: its frequency, and its lag from one joint to the next.
    hertz, lag = np.random.default_rng(0).uniform([0.5, -np.pi], [3, np.pi], (GAITS, 2)).T
    lags = lag[:, None] * np.arange(SEGMENTS - 1)

    envs = pt.batch(env, GAITS, seed=0)
    time_step, returns = envs.reset(), np.zeros(GAITS)
    while not time_step.last().all():
        phase = 2 * np.pi * hertz * envs.physics.time()
        time_step = envs.step(np.sin(phase[:, None] + lags))
        returns += time_step.reward

    best = returns.argmax()
    speed = returns[best] / envs.step_limit
    print(f"best gait: {hertz[best]:.2f} Hz, lag {lag[best]:.2f} rad, mean reward {speed:.2f}")


if __name__ == "__main__":
    main()
