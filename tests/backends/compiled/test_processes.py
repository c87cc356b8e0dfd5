"""Processes, threads and interrupts, while kernels are compiled and run."""

import concurrent.futures
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import code_cache
from physics_tasks.jit import machine
from tests import toys
from tests.compare import assert_same_future, assert_same_step

ROOT = Path(__file__).parents[3]


def make(rows=0, mass=1.0, **settings):
    """Another mass needs another kernel."""
    physics = pt.Physics.from_xml_string(toys.SLIDER.replace('mass="1"', f'mass="{mass}"'))
    env = pt.Environment(physics, toys.Reach(), backend="compiled", **settings)
    env.reseed(0)
    return pt.batch(env, rows, 0, num_threads=2) if rows else env


def play(env):
    steps = [env.step(action) for action in toys.actions(20, *env.batch_shape)]
    assert env.untraced() is None
    return np.array([step.observation["position"] for step in steps]).tobytes().hex()


def assert_as_new(env, fresh):
    assert_same_step(env.reset(seed=5), fresh.reset(seed=5))
    assert_same_future(env, fresh, toys.actions(5, *env.batch_shape))
    assert env.untraced() is None


def start(statement):
    program = f"from {__name__} import *\n{statement}"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", program], env=environment, text=True, **pipes)


def finish(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output, errors


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "physics_tasks"


def play_in_child(env, envs, pickled, method, expected):
    if method == "fork":
        with pytest.raises(RuntimeError, match="forked"):
            play(envs)
        envs = pickle.loads(pickled)
    assert (play(env), play(envs)) == expected


def hand_to_child(method):
    play(env := make()), play(envs := make(64))
    expected = tuple(map(play, pickle.loads(pickle.dumps((env, envs)))))
    arguments = (env, envs, pickle.dumps(envs), method, expected)
    child = multiprocessing.get_context(method).Process(target=play_in_child, args=arguments)
    child.start(), child.join()
    assert (child.exitcode, play(env), play(envs)) == (0, *expected)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_child_continues_what_its_parent_has_stepped(method):
    finish(start(f"hand_to_child({method!r})"))


@pytest.mark.slow
def test_threads_may_compile_the_same_and_other_kernels_at_once(cache):
    jobs = [(0, 1.01), (0, 1.01), (8, 1.02)]
    with concurrent.futures.ThreadPoolExecutor(len(jobs)) as pool:
        together = list(pool.map(lambda job: play(make(*job)), jobs))
    assert together == [play(make(*job)) for job in jobs]


def store_when_told():
    store = code_cache.Entry.store
    code_cache.Entry.store = lambda *given: (input(), store(*given))


@pytest.mark.slow
def test_two_processes_that_compile_at_once_leave_one_sound_kernel(cache):
    statement = "print(play(make()))"
    both = [start(f"store_when_told(); {statement}") for _ in range(2)]
    assert all("Compiling" in process.stderr.readline() for process in both)
    for process in both:
        print(file=process.stdin, flush=True)
    first, second = (finish(process)[0] for process in both)
    assert finish(start(statement)) == (first, "") == (second, "")
    assert [path.suffix for path in cache.iterdir()] == [".bin"]


@pytest.mark.slow
@pytest.mark.parametrize("rows", [0, 8])
def test_ctrl_c_at_the_end_of_each_compile_leaves_an_environment_that_resets(
    rows, cache, monkeypatch
):
    build, seen, mass = machine.build, set(), 1.03 + rows

    def interrupted_once(text, target):
        built = build(text, target)
        if text not in seen:
            seen.add(text)
            signal.raise_signal(signal.SIGINT)
        return built

    env, interrupts = make(rows, mass), 0
    env.task.reach = mass  # So the task's kernel is new too.
    with monkeypatch.context() as patch:
        patch.setattr(machine, "build", interrupted_once)
        while True:
            try:
                env.reset(), play(env)
                break
            except KeyboardInterrupt:
                interrupts += 1
    assert interrupts == len(seen) >= 2
    (fresh := make(rows, mass)).task.reach = mass
    assert_as_new(env, fresh)


@pytest.mark.parametrize("rows", [0, 64])
def test_ctrl_c_within_a_kernel_leaves_an_environment_that_resets(rows):
    env, fresh = (make(rows, n_sub_steps=2000) for _ in range(2))
    env.reset(), env.step(action := np.zeros((*env.batch_shape, 2)))

    def step_until_interrupted():
        # The other thread gets the GIL when a kernel lets go of it.
        (ctrl_c := threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT))).start()
        while ctrl_c.is_alive():
            env.step(action)

    with pytest.raises(KeyboardInterrupt):
        step_until_interrupted()
    assert_as_new(env, fresh)
