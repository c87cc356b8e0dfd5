"""Makes the README's clips, the planner's plot and the gallery. It needs `plot` and `robots`.

python docs/make_pictures.py [FOLDER] [--go1 trained/policy.onnx]

Go1's clip is made only if you give it a policy, from `examples/train_robot.py`.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from PIL import Image

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.environment.base import default_camera
from physics_tasks.suite import registry

CAMERAS = {"quadruped": 2, "go1": "side", "g1": "side"}  # Where the default shows too little.
SMOOTHING = 2  # Pictures are drawn this many times too large, and then reduced.
STRIDE = 2  # The steps from one frame of a clip to the next.


def picture(env: pt.Environment, domain: str, height: int, width: int) -> Image.Image:
    camera = CAMERAS.get(domain, default_camera(env.mujoco_model))
    drawn = env.render(SMOOTHING * height, SMOOTHING * width, camera)
    return Image.fromarray(drawn).reduce(SMOOTHING)


def film(
    folder: Path,
    domain: str,
    env: pt.Environment,
    policy: Callable,
    steps: int,
    *watchers: Callable,
) -> None:
    """Saves the start of an episode as a clip that plays in real time."""
    frames = []
    watchers += (lambda *step: frames.append(picture(env, domain, 270, 360)),)
    pt.run_episodes(env, policy, max_steps=steps, watchers=watchers)
    frames[0].save(
        folder / f"{domain}-walk.webp",
        save_all=True,
        append_images=frames[STRIDE::STRIDE],
        duration=round(1000 * STRIDE * env.control_timestep()),
        quality=50,
    )


def make_walker_clip(folder: Path, steps: int = 240) -> None:
    """The start of `physics-tasks run walker walk --policy plan --seed 0`, and its plot."""
    env = suite.load("walker", "walk", {"random": 0})
    with pt.Plotter(env, folder / "walker-walk-plot.png") as plotter:
        film(folder, "walker", env, pt.Planner(env, 0), steps, plotter)
    with Image.open(folder / "walker-walk-plot.png") as plot:
        plot.convert("RGB").quantize(64).save(plot.filename, optimize=True)


def make_go1_clip(folder: Path, policy: Path, steps: int = 300) -> None:
    env = suite.load("go1", "walk", {"random": 2000})
    film(folder, "go1", env, pt.OnnxPolicy(policy, env), steps)


def make_gallery(folder: Path, domains: list[str]) -> None:
    """Each domain at the start of an episode of its first task."""
    (folder / "gallery").mkdir(parents=True, exist_ok=True)
    for domain in domains:
        with suite.load(domain, next(iter(registry.tasks_of(domain))), {"random": 0}) as env:
            env.reset()
            picture(env, domain, 195, 260).save(folder / f"gallery/{domain}.webp", quality=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "images")
    parser.add_argument("--go1", type=Path, metavar="POLICY")
    args = parser.parse_args()
    make_gallery(args.folder, [*suite.TASKS_BY_DOMAIN, *dict(suite.ROBOTS + suite.GYMNASIUM)])
    make_walker_clip(args.folder)
    if args.go1:
        make_go1_clip(args.folder, args.go1)
