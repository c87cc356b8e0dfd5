"""Makes the README's clip, the planner's plot and the gallery. It needs `plot` and `robots`.

python docs/make_pictures.py [FOLDER]
"""

import argparse
import html
import inspect
import sys
from pathlib import Path

from PIL import Image

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.environment.base import default_camera
from physics_tasks.suite import registry
from physics_tasks.tools import episodes
from physics_tasks.tools.plot import Plotter

COLUMNS = 3
CAMERAS = {"quadruped": 2, "go1": "side", "g1": "side"}  # Where the default shows too little.
SMOOTHING = 2  # Pictures are drawn this many times too large, and then reduced.


def picture(env: pt.Environment, height: int, width: int, camera: int | str) -> Image.Image:
    drawn = env.render(SMOOTHING * height, SMOOTHING * width, camera)
    return Image.fromarray(drawn).reduce(SMOOTHING)


def make_clip(folder: Path, steps: int = 240, stride: int = 2) -> None:
    """The start of `physics-tasks run walker walk --policy plan --seed 0`, in real time."""
    env, frames = suite.load("walker", "walk", {"random": 0}), []
    (folder / "images").mkdir(parents=True, exist_ok=True)
    with Plotter(env, folder / "images/walker-walk-plot.png") as plotter:
        watchers = [plotter, lambda *step: frames.append(picture(env, 270, 360, 0))]
        episodes.run_episodes(env, pt.Planner(env, 0), max_steps=steps, watchers=watchers)
    frames[0].save(
        folder / "images/walker-walk.webp",
        save_all=True,
        append_images=frames[stride::stride],
        duration=round(1000 * stride * env.control_timestep()),
        quality=50,
    )
    with Image.open(folder / "images/walker-walk-plot.png") as plot:
        plot.convert("RGB").quantize(64).save(plot.filename, optimize=True)


def make_gallery(folder: Path, domains: list[str]) -> None:
    (folder / "images/gallery").mkdir(parents=True, exist_ok=True)
    cells = []
    for domain in domains:
        tasks, path = list(registry.tasks_of(domain)), f"images/gallery/{domain}.webp"
        with suite.load(domain, tasks[0], {"random": 0}) as env:
            env.reset()
            camera = CAMERAS.get(domain, default_camera(env.mujoco_model))
            picture(env, 195, 260, camera).save(folder / path, quality=80)
        module = sys.modules[f"physics_tasks.suite.{domain}"]
        about = inspect.getdoc(module).splitlines()[0].partition(": ")[2]
        cells.append(
            f"![{domain}]({path})<br>**{domain}**: {html.escape(about, quote=False)}<br>"
            + " ".join(f"`{task}`" for task in tasks)
        )
    rows = [" | ".join(cells[i : i + COLUMNS]) for i in range(0, len(cells), COLUMNS)]
    lines = [
        "# Gallery",
        "",
        "Every domain with its tasks, at the start of an episode of the first.",
        "`physics-tasks info DOMAIN TASK` describes a task, and `python docs/make_pictures.py`",
        "writes this page.",
        "",
        "|" + " |" * COLUMNS,
        "|" + "---|" * COLUMNS,
        *(f"| {row} |" for row in rows),
    ]
    (folder / "gallery.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    target = parser.parse_args().folder
    make_gallery(target, [*suite.TASKS_BY_DOMAIN, *dict(suite.ROBOTS + suite.GYMNASIUM)])
    make_clip(target)
