"""How close the built-in renderer is to dm_control's OpenGL, with camera 0 at 84x84.

python benchmarks/render_fidelity.py [--picture docs/images/renderers.png]
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("MUJOCO_GL", "egl")

import numpy as np
from dm_control.suite import ALL_TASKS, BENCHMARKING, load
from PIL import Image

from physics_tasks.render import render

SIZE = 84
PICTURED = ("cheetah run", "humanoid walk", "finger turn_easy", "swimmer swimmer6", "dog stand")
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


def compare(domain: str, task: str, frames: int) -> np.ndarray:
    """The mean over frames of PSNR, and of the share of pixels equal in segmentation and depth."""
    scores = []
    for physics in random_play(domain, task, frames):
        colour, labels, depth = (
            (
                render(physics, SIZE, SIZE, 0, renderer="builtin", **kind),
                physics.render(SIZE, SIZE, 0, **kind),
            )
            for kind in ({}, {"segmentation": True}, {"depth": True})
        )
        error = np.mean((colour[0].astype(float) - colour[1]) ** 2)
        same_label = (labels[0] == labels[1]).all(axis=2)
        same_depth = np.abs(depth[0] / depth[1] - 1) <= 0.01
        scores.append((10 * np.log10(255**2 / error), same_label.mean(), same_depth.mean()))
    return np.mean(scores, axis=0)


def save_picture(path: Path) -> None:
    """OpenGL above, the built-in renderer below."""
    columns = []
    for name in PICTURED:
        for physics in random_play(*name.split(), frames=1):
            view = (PICTURED_SIZE, PICTURED_SIZE, 0)
            columns.append(
                np.vstack([physics.render(*view), render(physics, *view, renderer="builtin")])
            )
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
    scores = {}
    for task in ALL_TASKS:
        psnr, labels, depth = scores[task] = compare(*task, arguments.frames)
        print(f"{' '.join(task):32}{psnr:10.1f}{labels:14.2%}{depth:9.2%}", flush=True)
    others = [task for task in ALL_TASKS if task not in BENCHMARKING]
    for name, tasks in (("benchmarking", BENCHMARKING), ("other", others)):
        table = np.array([scores[task] for task in tasks])
        for word, (psnr, labels, depth) in (("mean", table.mean(0)), ("worst", table.min(0))):
            print(f"{f'{word} of {len(tasks)} {name}':32}{psnr:10.1f}{labels:14.2%}{depth:9.2%}")


if __name__ == "__main__":
    main()
