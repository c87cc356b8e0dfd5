"""The built-in renderer's time a frame, alone and for a batch, in states from random play."""

import functools
import statistics
import time
from collections.abc import Callable

from physics_tasks.environment.base import Env, core_of, default_camera
from physics_tasks.environment.factory import Factory
from physics_tasks.tools.bench import render_peers
from physics_tasks.tools.frames import iter_frames

_STEPS_A_FRAME = 20
_BATCH_STEPS_A_FRAME = 2  # The rows of a batch differ from the start.
_LEAST_SECONDS = 0.02  # of each timing: CPU clocks can be coarse
_PEERS = {"dm_control": render_peers.dm_control, "warp": render_peers.mujoco_warp}

# Each ratio's numerator and denominator.
RATIOS = {
    "vs_dm_control": ("dm_control_ms", "builtin_ms"),
    "vs_warp": ("warp_ms", "builtin_ms"),
    "threads_vs_one": ("batch_fps", "batch_one_thread_fps"),
}


def _seconds_each(draw: Callable[[], object], clock: Callable[[], float]) -> float:
    draw()  # Compiles, uploads, and refills the caches that the last contestant has used.
    start, count = clock(), 0
    while (spent := clock() - start) < _LEAST_SECONDS or not count:
        draw()
        count += 1
    return spent / count


def measure_single(target: Factory[Env], height: int, width: int, frames: int) -> dict[str, float]:
    """The median milliseconds of CPU time a frame, over all threads: Mesa draws on several."""
    with target(random=0) as env:
        view = (height, width, default_camera(env.physics.model.ptr))
        ours = functools.partial(env.render, *view, renderer="builtin")
        play = iter_frames(env, frames, _STEPS_A_FRAME, cameras=(), seed=0)
        peers = {name: make(env.physics, *view) for name, make in _PEERS.items()}
        posers = {"builtin": lambda: ours} | {name: pose for name, pose in peers.items() if pose}
        times: dict[str, list[float]] = {name: [] for name in posers}
        for _ in play:
            for name, pose in posers.items():
                times[name].append(_seconds_each(pose(), time.process_time))
    return {f"{name}_ms": 1e3 * statistics.median(each) for name, each in times.items()}


def measure_batch(
    target: Factory[Env], height: int, width: int, frames: int, num_envs: int, num_threads: int
) -> dict[str, float]:
    """Frames a second of `envs.render` by the clock on the wall, on one thread and on several."""
    with (
        target.batch(num_envs, 0, 1) as one,
        target.batch(num_envs, 0, num_threads) as several,
    ):
        batches = {"batch_one_thread_fps": one, "batch_fps": several}
        view = (height, width, default_camera(core_of(one).mujoco_model))
        plays = [iter_frames(envs, frames, _BATCH_STEPS_A_FRAME, (), 0) for envs in (one, several)]
        times: dict[str, list[float]] = {name: [] for name in batches}
        for _ in zip(*plays, strict=True):
            for name, envs in batches.items():
                draw = functools.partial(envs.render, *view, renderer="builtin")
                times[name].append(_seconds_each(draw, time.perf_counter))
    return {name: num_envs / statistics.median(each) for name, each in times.items()}


def measure(
    target: Factory[Env], height: int, width: int, frames: int, num_envs: int, num_threads: int
) -> dict[str, object]:
    """One task's row of the report: the times, and the `RATIOS` of those present."""
    row = measure_single(target, height, width, frames)
    row |= measure_batch(target, height, width, frames, num_envs, num_threads)
    ratios = {name: row[a] / row[b] for name, (a, b) in RATIOS.items() if a in row}
    return {"task": target.name, **row, **ratios}
