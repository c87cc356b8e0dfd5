"""The built-in renderer's CPU time a frame against a peer's, with camera 0, in alternating runs.

python benchmarks/render_speed.py dm_control [--size 480 640]
python benchmarks/render_speed.py warp       # needs `pip install mujoco-warp`
python benchmarks/render_speed.py threads    # wall time of a batch, 1 thread against 2
"""

import argparse
import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from render_states import ALL_TASKS, BENCHMARKING, random_play

from physics_tasks.render import render, render_rows

import mujoco  # isort: skip  (after render_states has chosen the OpenGL back end)

Draw = Callable[[], object]
BATCH_ROWS = 128


class WarpRenderer:
    """MuJoCo Warp's renderer on the CPU, with shadows and textures on. Posing it is not timed."""

    def __init__(self, physics: Any, height: int, width: int) -> None:
        import mujoco_warp
        import warp

        warp.config.quiet = True
        warp.set_device("cpu")
        self._warp, model = mujoco_warp, physics.model.ptr
        self._model = mujoco_warp.put_model(model)
        self._data = mujoco_warp.make_data(model)
        self._context = mujoco_warp.create_render_context(
            model,
            cam_res=(width, height),
            render_rgb=True,
            use_shadows=True,
            cam_active=[index == 0 for index in range(model.ncam)],
        )

    def pose(self, physics: Any) -> Draw:
        self._data.qpos.assign(physics.data.qpos[None].astype(np.float32))
        for stage in (self._warp.kinematics, self._warp.com_pos, self._warp.camlight):
            stage(self._model, self._data)
        return self._draw

    def _draw(self) -> None:
        self._warp.refit_bvh(self._model, self._data, self._context)
        self._warp.render(self._model, self._data, self._context)


def seconds_each(draw: Draw, repeats: int, clock: Callable[[], float]) -> float:
    draw()  # compiles, uploads, and warms the caches that the other side has just filled
    start = clock()
    for _ in range(repeats):
        draw()
    return (clock() - start) / repeats


def time_task(task: tuple[str, str], peer: str, size: tuple[int, int], frames: int) -> np.ndarray:
    """The median seconds a frame, of the peer and of ours."""
    times, warp = [], None
    # Mesa draws on several threads, so CPU time is that of the whole process.
    clock, count = time.process_time, 1
    for physics in random_play(*task, frames):
        ours: Draw = functools.partial(render, physics, *size, 0, renderer="builtin")
        theirs: Draw = functools.partial(physics.render, *size, 0)
        if peer == "warp":
            warp = warp or WarpRenderer(physics, *size)
            theirs = warp.pose(physics)
        elif peer == "threads":
            clock, count = time.perf_counter, BATCH_ROWS
            states = np.tile(physics.get_state(mujoco.mjtState.mjSTATE_INTEGRATION), (count, 1))
            batch = (render_rows, physics.model.ptr, states, {}, *size, 0)
            theirs, ours = (
                functools.partial(*batch, num_threads=n, renderer="builtin") for n in (1, 2)
            )
        repeats = {"dm_control": (1, 5), "warp": (3, 5), "threads": (1, 1)}[peer]
        times.append(
            [seconds_each(*run, clock) for run in zip((theirs, ours), repeats, strict=True)]
        )
    return np.median(times, axis=0) / count


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("peer", choices=("dm_control", "warp", "threads"))
    parser.add_argument("--size", type=int, nargs=2, default=(84, 84), metavar=("HEIGHT", "WIDTH"))
    parser.add_argument("--frames", type=int, default=5, help="for each task")
    parser.add_argument("--domains", nargs="+", help="their tasks, not the 28 of BENCHMARKING")
    arguments = parser.parse_args()
    tasks = (
        [t for t in ALL_TASKS if t[0] in arguments.domains] if arguments.domains else BENCHMARKING
    )
    names = (
        ("1 thread", "2 threads") if arguments.peer == "threads" else (arguments.peer, "built-in")
    )
    print(f"{'ms a frame':32}{names[0]:>12}{names[1]:>12}{'ratio':>9}")

    def report(name: str, theirs: float, ours: float) -> None:
        print(f"{name:32}{1e3 * theirs:12.3f}{1e3 * ours:12.3f}{theirs / ours:9.2f}", flush=True)

    times = []
    for task in tasks:
        times.append(time_task(task, arguments.peer, arguments.size, arguments.frames))
        report(" ".join(task), *times[-1])
    report("geometric mean", *np.exp(np.log(times).mean(axis=0)))
    report("lowest ratio", *min(times, key=lambda pair: pair[0] / pair[1]))


if __name__ == "__main__":
    main()
