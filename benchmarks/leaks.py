"""Repeats some work, and looks for growth of the process. It needs Linux with glibc."""

import ctypes
import gc
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import psutil

import physics_tasks as pt
from physics_tasks.environment.factory import Factory
from physics_tasks.tools.policies import UniformActions

MOST_GROWTH_MB = 10
Work = Callable[[], object]


class Holdings(NamedTuple):
    """What a process holds. `code` counts its mappings of machine code that are from no file."""

    megabytes: float
    code: int
    threads: int
    files: int


def holdings() -> Holdings:
    """Pages that are free, or that the system may drop and read again, must not sway the memory.

    So the allocator returns those that it can, and a mapping of a file counts with its whole size.
    """
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    process = psutil.Process()
    size = code = 0
    for mapping in process.memory_maps(grouped=False):
        size += mapping.size if mapping.path.startswith("/") else mapping.anonymous + mapping.swap
        code += mapping.path == "[anon]" and "x" in mapping.perms
    return Holdings(size / 1e6, code, process.num_threads(), process.num_fds())


def flat(name: str, work: Work, times: int) -> bool:
    """Compares the process after the first tenth of the work with the process after all of it."""
    readings = []
    for count in (times // 10, times - times // 10):
        for _ in range(count):
            work()
        readings.append(holdings())
    memory, code, threads, files = np.subtract(*readings[::-1])
    counts = f"{code:+5.0f} pieces of code{threads:+4.0f} threads{files:+4.0f} files"
    print(f"{times:10,} {name:46}{memory:+7.1f} MB{counts}", flush=True)
    return memory < MOST_GROWTH_MB and max(code, threads, files) <= 0


def batch_steps(target: Factory, backend: str) -> Work:
    envs = target.batch(500, 0, backend=backend)
    actions = UniformActions(envs.action_spec(), 0)
    return lambda: envs.step(actions.draw(500))


def single_steps(target: Factory, backend: str, renderer: str | None = None) -> Work:
    env = target(random=0, backend=backend)
    actions = UniformActions(env.action_spec(), 0)
    return lambda: (env.step(actions.draw()), renderer and env.render(32, 32, renderer=renderer))


def dropped(target: Factory, backend: str) -> Work:
    def make_and_drop() -> None:
        env, envs = target(backend=backend), target.batch(4, backend=backend)
        actions = UniformActions(env.action_spec(), 0)
        env.reset(), env.step(actions.draw()), env.render(32, 32)
        envs.reset(), envs.step(actions.draw(4))

    return make_and_drop


PENDULUM = """
<mujoco>
  <worldbody>
    <geom type="plane" size="1 1 1" pos="0 0 -.5"/>
    <body><joint name="hinge" axis="0 1 0"/><geom size=".1" pos="{length} 0 0"/></body>
  </worldbody>
  <actuator><motor joint="hinge" ctrlrange="-1 1"/></actuator>
</mujoco>"""


class Swing(pt.ArrayTask):
    def __init__(self, angle: float) -> None:
        super().__init__()
        self.angle = angle

    def get_observation(self, physics: pt.Physics) -> dict[str, np.ndarray]:
        return {"position": physics.data.qpos.copy()}

    def get_reward(self, physics: pt.Physics) -> np.ndarray:
        return np.cos(physics.data.qpos[..., 0] - self.angle)


def kernels() -> Work:
    """Each model and task has a constant of its own, so both are compiled afresh."""
    numbers = itertools.count()

    def build_and_drop() -> None:
        number = 0.5 + next(numbers) / 10_000
        physics = pt.Physics.from_xml_string(PENDULUM.format(length=number))
        env = pt.Environment(physics, Swing(number), backend="compiled")
        envs = pt.batch(env, 64)
        env.reset(), env.step(np.ones(1)), envs.reset(), envs.step(np.ones((64, 1)))
        if reason := env.untraced() or envs.untraced():
            raise RuntimeError(f"the task was not compiled: {reason}")

    return build_and_drop


def runs(target: Factory, backend: str) -> dict[str, tuple[str, Callable[[], Work], int]]:
    """By name: what is repeated, the function that sets it up, and how often."""
    return {
        "batch": ("steps of a batch of 500", lambda: batch_steps(target, backend), 20_000),
        "single": ("steps of one environment", lambda: single_steps(target, backend), 1_000_000),
        "builtin": ("frames, built in", lambda: single_steps(target, backend, "builtin"), 10_000),
        "dropped": ("environments and batches, dropped", lambda: dropped(target, backend), 1000),
        "opengl": ("frames, OpenGL", lambda: single_steps(target, backend, "opengl"), 10_000),
    }
