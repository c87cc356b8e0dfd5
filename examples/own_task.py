"""From a model file to a composed task, a randomised batch and a video: a rover chases a ball.

python examples/own_task.py [VIDEO]
"""

import sys
from pathlib import Path

import numpy as np

import physics_tasks as pt
from physics_tasks.compose import ComposedTask, Scene, arenas, initializers, props, terms


def make_env() -> pt.Environment:
    """The rover's task."""
    scene = Scene(arenas.walls(size=1, height=0.15))
    scene.attach("rover", Path(__file__).with_name("rover.xml"))
    scene.attach("ball", props.ball(radius=0.07), position=(0.5, 0, 0.07))
    scene.add_camera("above", position=(0, -2, 2.2), look_at=(0, -0.15, 0))
    task = ComposedTask(
        observations={
            "ball": terms.position("ball", "xy", seen_from="rover"),
            "wheels": terms.joint_velocities("rover"),
        },
        reward=terms.total(near=terms.near("rover", "ball"), touch=scene.touching("rover", "ball")),
        terminations=[terms.upright("rover") < 0.5],
        initializers=[
            initializers.collision_free(
                initializers.place("rover", (-0.9, -0.9, 0.06), (0.9, 0.9, 0.06), turn=np.pi),
                initializers.place("ball", (-0.9, -0.9, 0.07), (0.9, 0.9, 0.07)),
            )
        ],
    )
    return pt.Environment(scene.compile(), task, time_limit=10, control_timestep=0.02)


def chase(observation: dict[str, np.ndarray]) -> np.ndarray:
    """Wheel speeds that turn each rover toward its ball."""
    bearing = np.arctan2(observation["ball"][..., 1:], observation["ball"][..., :1])
    return 10 * np.cos(bearing) + 8 * bearing * [-1, 1]


def main(video: str | Path = "rovers.mp4", steps: int = 200) -> np.ndarray:
    """Films four rovers, and returns what each earned."""
    env = pt.randomize(make_env(), mass=(0.5, 2), friction=(0.5, 1.5), colour=(-0.2, 0.2))
    with pt.batch(env, 4, seed=0) as envs, pt.Recorder(envs, video) as record:
        time_step, returns = envs.reset(), np.zeros(envs.num_envs)
        for _ in range(steps):
            record(time_step)
            time_step = envs.step(chase(time_step.observation))
            returns += time_step.reward
    print(f"Returns: {returns.round(1)}. Wrote {video}")
    return returns


if __name__ == "__main__":
    main(*sys.argv[1:2])
