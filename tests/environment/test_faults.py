"""Interrupts, use after closing, limits, processes and threads."""

import concurrent.futures
import gc
import signal
import subprocess
import sys
import weakref
import zipfile

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.snapshots import snapshot_file
from tests import toys
from tests.compare import assert_close, assert_same_future, assert_same_step

KINDS = {
    "one": lambda task=toys.Reach: toys.make(task),
    "array batch": lambda task=toys.Reach: pt.batch(toys.make(task), 3, 0),
    "loop batch": lambda task=toys.Classic: pt.batch(toys.make(task), 3, 0),
}
HOOKS = "initialize_episode before_step after_step get_reward get_observation get_termination"


def rows(env):
    return (3,) if hasattr(env, "num_envs") else ()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("hook", HOOKS.split())
@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_interrupted_hook_leaves_an_environment_that_resets(kind, hook, error):
    base, armed = toys.Classic if kind == "loop batch" else toys.Reach, []

    def failing(self, *args):
        result = getattr(base, hook)(self, *args)
        if armed and armed.pop():
            signal.raise_signal(signal.SIGINT) if error is KeyboardInterrupt else 1 / 0
        return result

    task = type("Fragile", (base,), {hook: failing, "parallel_resets": error is ZeroDivisionError})
    env, fresh = KINDS[kind](task), KINDS[kind](task)
    env.reset()
    armed += [True, False]
    with pytest.raises(error):
        [env.step(action) for action in toys.actions(40, *rows(env))]
    assert_same_step(env.reset(seed=5), fresh.reset(seed=5))
    assert_same_future(env, fresh, toys.actions(15, *rows(env)))


@pytest.mark.parametrize("kind", KINDS)
def test_use_after_closing_is_a_clear_error(kind):
    env = KINDS[kind]()
    env.reset()
    snapshot, kept = env.snapshot(), env.physics.data.qpos
    before = kept.copy()
    env.close(), env.close()
    gc.collect()
    for use in (
        env.reset,
        lambda: env.reset(seed=1),
        lambda: env.step(np.zeros((*rows(env), 2))),
        env.snapshot,
        lambda: env.restore(snapshot),
        env.render,
        lambda: env.physics.named.data.qpos,
    ):
        with pytest.raises(RuntimeError, match="closed"):
            use()
    assert_close(kept, before)


@pytest.mark.parametrize("kind", KINDS)
def test_dropping_frees_the_model_without_waiting_for_the_collector(kind):
    gc.disable()
    try:
        env = KINDS[kind]()
        env.reset(), env.step(np.zeros((*rows(env), 2)))
        simulation = weakref.ref(getattr(env, "rows", [env])[0].physics.backend)
        del env
        assert simulation() is None
    finally:
        gc.enable()


@pytest.mark.slow
def test_too_many_environments_are_refused_under_a_cap_on_memory_and_time():
    program = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2), resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from physics_tasks.cli.main import main
for words in ("walker walk --envs 1000000000000", "walker walk --envs 2000000", "quadruped escape --envs 50000"):
    assert main(["run", *words.split()]) == 1
"""  # noqa: E501
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("ask for fewer than")) == (0, 3), done.stderr


def test_a_snapshot_past_the_limit_is_neither_unpacked_nor_written(tmp_path, monkeypatch):
    snapshot = toys.make().snapshot()
    snapshot.save(tmp_path / "saved")
    monkeypatch.setitem(snapshot_file.MOST_BYTES, "arrays.bin", 100)
    monkeypatch.delattr(zipfile.ZipFile, "read")
    with pytest.raises(ValueError, match="the limit is"):
        pt.Snapshot.load(tmp_path / "saved")
    with pytest.raises(ValueError, match="the limit is"):
        snapshot.save(tmp_path / "other")
    assert not (tmp_path / "other").exists()


def test_separate_environments_work_in_separate_threads():
    def play(seed):
        env = suite.load("cheetah", "run", {"random": seed})
        envs = pt.batch(env, 2, seed)
        for _ in range(30):
            env.step(np.ones(6)), envs.step(np.ones((2, 6)))
        return {
            "one": env.physics.state(),
            "rows": envs.physics.state(),
            "picture": envs.render(24, 24),
        }

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        for seed, together in enumerate(list(pool.map(play, range(3)))):
            assert_close(together, play(seed))


PROCESSES = """
import multiprocessing, pickle, sys
import numpy as np
from physics_tasks import suite

def play(env, envs):
    for _ in range(5):
        env.step(np.ones(6)), envs.step(np.ones((3, 6)))
    arrays = env.physics.state(), envs.physics.state(), env.render(24, 24), envs.render(24, 24)
    return [array.tobytes() for array in arrays]

def child(env, envs, pickled, link):
    try:
        inherited = envs.step(np.ones((3, 6))) and "works"
    except RuntimeError as error:
        inherited = "raises" if "forked" in str(error) else repr(error)
    del envs
    link.send((inherited, play(env, pickle.loads(pickled))))

if __name__ == "__main__":
    env, envs = suite.load("walker", "walk"), suite.load_batch("walker", "walk", 3, num_threads=2)
    play(env, envs)
    context = multiprocessing.get_context(sys.argv[1])
    ours, theirs = context.Pipe()
    process = context.Process(target=child, args=(env, envs, pickle.dumps(envs), theirs))
    process.start()
    theirs.close()
    inherited, result = ours.recv()
    process.join()
    print(inherited, result == play(env, envs), process.exitcode)
"""


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_child_continues_what_its_parent_has_stepped_and_drawn(method, tmp_path):
    (tmp_path / "program.py").write_text(PROCESSES)
    command = [sys.executable, tmp_path / "program.py", method]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout == f"{'raises' if method == 'fork' else 'works'} True 0\n", done.stderr


def test_the_info_of_a_closed_batch_is_a_clear_error():
    with KINDS["array batch"]() as envs:
        envs.reset()
    with pytest.raises(RuntimeError, match="closed"):
        _ = envs.info


def test_a_physics_is_not_taken_for_an_environment():
    with pytest.raises(TypeError, match="expected an environment"):
        pt.batch(toys.slider(), 2)
    with pytest.raises(TypeError, match="Planner takes a dm_env environment"):
        pt.Planner(toys.slider())
