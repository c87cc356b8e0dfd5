"""The built-in renderer's time a frame, alone and for a batch, in states from random play."""

import functools
import statistics
import time
from collections.abc import Callable, Iterable

from physics_tasks.environment.base import Env, core_of, default_camera
from physics_tasks.environment.factory import Factory
from physics_tasks.tools.bench import Figures, peers
from physics_tasks.tools.frames import iter_frames

_STEPS_A_FRAME = 20
_BATCH_STEPS_A_FRAME = 2  # The rows of a batch differ from the start.
_LEAST_SECONDS = 0.02  # of each timing: CPU clocks can be coarse
_PEERS = {"dm_control": peers.dm_control_poser, "warp": peers.warp_poser}


def _median_seconds(
    states: Iterable[object], posers: dict[str, peers.Poser], clock: Callable[[], float]
) -> Figures:
    """Each contestant's time a frame. They take turns in each state."""
    times: dict[str, list[float]] = {name: [] for name in posers}
    for _ in states:
        for name, pose in posers.items():
            draw = pose()
            draw()  # Compiles, uploads, and refills the caches that the last contestant has used.
            start, count = clock(), 0
            while (spent := clock() - start) < _LEAST_SECONDS or not count:
                draw()
                count += 1
            times[name].append(spent / count)
    return {name: statistics.median(each) for name, each in times.items()}


def _ours(env: Env, view: tuple[int, int, int]) -> peers.Poser:
    return lambda: functools.partial(env.render, *view, renderer="builtin")


def measure_single(target: Factory[Env], height: int, width: int, frames: int) -> Figures:
    """The median milliseconds of CPU time a frame, over all threads: Mesa draws on several."""
    with target(random=0) as env:
        view = (height, width, default_camera(env.physics.model.ptr))
        states = iter_frames(env, frames, _STEPS_A_FRAME, cameras=(), seed=0)
        theirs = {name: pose for name, make in _PEERS.items() if (pose := make(env.physics, *view))}
        times = _median_seconds(states, {"builtin": _ours(env, view), **theirs}, time.process_time)
    return {f"{name}_ms": 1e3 * seconds for name, seconds in times.items()}


def measure_batch(
    target: Factory[Env],
    height: int,
    width: int,
    frames: int,
    num_envs: int,
    num_threads: int,
    backend: str,
) -> Figures:
    """Frames a second of `envs.render` by the clock on the wall, on one thread and on several."""
    make = functools.partial(target.batch, num_envs, 0, backend=backend)
    with make(1) as one, make(num_threads) as several:
        view = (height, width, default_camera(core_of(one).mujoco_model))
        plays = [iter_frames(envs, frames, _BATCH_STEPS_A_FRAME, (), 0) for envs in (one, several)]
        posers = {"batch_one_thread_fps": _ours(one, view), "batch_fps": _ours(several, view)}
        times = _median_seconds(zip(*plays, strict=True), posers, time.perf_counter)
    return {name: num_envs / seconds for name, seconds in times.items()}
