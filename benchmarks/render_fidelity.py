"""How close the built-in renderer is to dm_control's OpenGL, at 84x84.

python benchmarks/render_fidelity.py [--picture docs/images/renderers.png]

A task is drawn with camera 0, and a robot of Menagerie's with the free camera and each of its own.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("MUJOCO_GL", "egl")

import numpy as np
from dm_control import mujoco
from dm_control.suite import ALL_TASKS, BENCHMARKING, load
from PIL import Image

from physics_tasks.render import render
from physics_tasks.tools.bench import subjects
from physics_tasks.tools.frames import iter_frames

SIZE = 84
PICTURED = ("cheetah run", "humanoid walk", "finger turn_easy", "dog stand")
PICTURED_ROBOTS = ("franka_emika_panda", "aloha")
ROBOTS = ("robots", "unitree_g1", "leap_hand")
PICTURED_SIZE = 144
STEPS_BETWEEN_FRAMES = 20


def random_play(domain: str, task: str, frames: int) -> Iterator[Any]:
    """Yields dm_control's physics `frames` times, a few random steps apart."""
    env = load(domain, task, task_kwargs={"random": 0})
    random, spec = np.random.default_rng(0), env.action_spec()
    low, high = np.maximum(spec.minimum, -1), np.minimum(spec.maximum, 1)
    env.reset()
    for _ in range(frames):
        for _ in range(STEPS_BETWEEN_FRAMES):
            env.step(random.uniform(low, high))
        yield env.physics
    env.physics.free()


def robot_play(name: str, frames: int) -> Iterator[Any]:
    """The same for a robot in its scene."""
    (make,) = subjects.find([name])
    env = make(random=0)
    physics = mujoco.Physics.from_model(mujoco.wrapper.MjModel(env.physics.model.ptr))
    for _ in iter_frames(env, frames, STEPS_BETWEEN_FRAMES, cameras=(), seed=0):
        physics.set_state(env.physics.get_state())
        physics.forward()
        yield physics
    physics.free()


def score(physics: Any, camera: int) -> tuple[float, float, float]:
    """The PSNR, and the share of pixels that are equal in segmentation and in depth."""
    colour, labels, depth = (
        (
            render(physics, SIZE, SIZE, camera, renderer="builtin", **kind),
            physics.render(SIZE, SIZE, camera, **kind),
        )
        for kind in ({}, {"segmentation": True}, {"depth": True})
    )
    error = np.mean((colour[0].astype(float) - colour[1]) ** 2)
    same_label = (labels[0] == labels[1]).all(axis=2)
    same_depth = np.abs(depth[0] / depth[1] - 1) <= 0.01
    return 10 * np.log10(255**2 / error), same_label.mean(), same_depth.mean()


def compare(domain: str, task: str, frames: int) -> np.ndarray:
    """The mean of `score` over the frames."""
    return np.mean([score(physics, 0) for physics in random_play(domain, task, frames)], axis=0)


def compare_robot(name: str, frames: int) -> np.ndarray:
    """The same, for its worst camera."""
    scores = [
        [score(physics, camera) for camera in range(-1, physics.model.ncam)]
        for physics in robot_play(name, frames)
    ]
    return np.mean(scores, axis=0).min(axis=0)


def save_picture(path: Path) -> None:
    """OpenGL above, the built-in renderer below."""
    plays = [(random_play(*name.split(), frames=1), 0) for name in PICTURED]
    plays += [(robot_play(name, frames=1), -1) for name in PICTURED_ROBOTS]
    columns = []
    for play, camera in plays:
        view = (PICTURED_SIZE, PICTURED_SIZE, camera)
        for physics in play:
            ours = render(physics, *view, renderer="builtin")
            columns.append(np.vstack([physics.render(*view), ours]))
    Image.fromarray(np.hstack(columns)).save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=5, help="for each task")
    parser.add_argument("--picture", type=Path, help="only save a side-by-side picture here")
    arguments = parser.parse_args()
    if arguments.picture:
        save_picture(arguments.picture)
        return
    print(f"{'task':32}{'PSNR, dB':>10}{'segmentation':>14}{'depth':>9}")
    plain = {task: compare(*task, arguments.frames) for task in ALL_TASKS}
    robots = {one.name: compare_robot(one.name, arguments.frames) for one in subjects.find(ROBOTS)}
    groups = {
        "benchmarking": {" ".join(task): plain.pop(task) for task in BENCHMARKING},
        "other": {" ".join(task): scores for task, scores in plain.items()},
        "robots": robots,
    }
    for name, rows in groups.items():
        table, title = np.array(list(rows.values())), f"of {len(rows)} {name}"
        summary = {f"mean {title}": table.mean(0), f"worst {title}": table.min(0)}
        for label, (psnr, labels, depth) in (rows | summary).items():
            print(f"{label:32}{psnr:10.1f}{labels:14.2%}{depth:9.2%}")


if __name__ == "__main__":
    main()
