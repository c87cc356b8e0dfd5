"""The back end that is asked for runs the batch, or is refused."""

import copy
import pickle
import subprocess
import sys

import dm_env
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.environment.adapted import adapt
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.base import core_of
from physics_tasks.wrappers import frame_stack
from tests import toys
from tests.compare import assert_same_future, assert_same_step

ACTIONS = np.random.default_rng(0).uniform(-1, 1, (3, 2, 1))


def cartpole():
    return suite.load("cartpole", "swingup")


def cartpoles(backend):
    return suite.load_batch("cartpole", "swingup", 2, 0, 1, backend=backend)


class OtherLibrarysWrapper(dm_env.Environment):
    def __init__(self, env):
        self._env = env

    def reset(self):
        return self._env.reset()

    def step(self, action):
        return self._env.step(action)

    def action_spec(self):
        return self._env.action_spec()

    def observation_spec(self):
        return self._env.observation_spec()


class OtherLibrarysEnvironment(OtherLibrarysWrapper):
    def __init__(self):
        self._specs = cartpole().action_spec(), cartpole().observation_spec()

    def action_spec(self):
        return self._specs[0]

    def observation_spec(self):
        return self._specs[1]


class OwnStep(pt.Environment):
    def step(self, action):
        return super().step(action)


def holding():
    env = toys.make()
    env.task.view = env.physics.data.qpos
    return env


def from_seed(random):
    return pt.Environment(toys.slider(), toys.Reach(reach=1 + random))


@pytest.mark.parametrize("backend", ["mujoco", "compiled"])
def test_a_batch_runs_on_the_back_end_that_it_names(backend):
    wrapped = pt.batch(frame_stack.Wrapper(cartpole(), 2), 2, backend=backend)
    for envs in (cartpoles(backend), wrapped):
        assert envs.backend == envs.physics.backend.name == backend
        envs.close()
        assert envs.backend == backend
    assert cartpole().physics.batched(2, backend=backend).backend.name == backend


def test_all_else_runs_on_mujoco_or_on_no_back_end():
    batches = suite.load_batch("cartpole", "swingup", 2), pt.batch(toys.make(toys.Classic), 2)
    for env in (cartpole(), frame_stack.Wrapper(cartpole(), 2), *batches):
        assert env.backend == "mujoco"
        env.close()
        assert env.backend == "mujoco"
    assert pt.batch(OtherLibrarysEnvironment, 2).backend is None
    with pytest.raises(AttributeError):
        batches[0].backend = "compiled"


@pytest.mark.parametrize(
    ("make", "reason"),
    [(OtherLibrarysEnvironment, "another library's environment"), (toys.sleeping, "sleep")],
)
def test_the_compiled_back_end_refuses_what_it_cannot_step(make, reason, caplog):
    with pytest.raises(ValueError, match=f'{reason}.*backend="mujoco"'):
        pt.batch(make, 2, backend="compiled")
    assert not caplog.records
    assert pt.batch(make, 2).num_envs == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: toys.make(toys.Classic),
        lambda: OtherLibrarysWrapper(cartpole()),
        lambda: OwnStep(toys.slider(), toys.Reach()),
        holding,
        from_seed,
    ],
)
def test_a_loop_steps_compiled_environments(make):
    envs, plain = (pt.batch(make, 2, 0, backend=name) for name in ("compiled", "mujoco"))
    assert {core_of(adapt(row)).physics.backend.name for row in envs.rows} == {envs.backend}
    assert envs.backend == "compiled"
    assert_same_step(envs.reset(seed=1), plain.reset(seed=1), atol=1e-12)
    for action in np.broadcast_to(ACTIONS, (3, 2, *envs.action_spec().shape)):
        assert_same_step(envs.step(action), plain.step(action), atol=1e-9)


def test_an_unknown_back_end_is_refused_even_for_a_loop():
    for env in (cartpole(), toys.make(toys.Classic)):
        with pytest.raises(ValueError, match="did you mean 'compiled'"):
            pt.batch(env, 2, backend="compield")


def test_one_environment_takes_a_back_end_and_passes_it_to_its_batch(tmp_path):
    (path := tmp_path / "slider.xml").write_text(toys.SLIDER)
    for make in (
        lambda **given: suite.load("cartpole", "swingup", **given),
        lambda **given: suite.load("cartpole", "swingup", environment_kwargs=given),
        lambda **given: pt.make("cartpole-swingup", **given),
        lambda **given: pt.make(path, **given),
        lambda **given: pt.load_model(path, **given),
        lambda **given: pt.Environment(toys.slider(), toys.Reach(), **given),
    ):
        env = make(backend="compiled")
        assert env.backend == env.physics.backend.name == pt.batch(env, 2).backend == "compiled"
        assert pt.batch(env, 2, backend="mujoco").physics.backend.name == "mujoco"
        assert env.backend == "compiled"
    with pytest.raises(TypeError, match="backend"):
        pt.make(cartpole(), backend="compiled")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_the_back_end(duplicate):
    envs = frame_stack.Wrapper(cartpoles("compiled"), 2)
    envs.reset(), envs.step(ACTIONS[0])
    other = duplicate(envs)
    assert other.physics.backend.name == "compiled"
    assert_same_future(other, envs, ACTIONS)


@pytest.mark.parametrize("names", [("mujoco", "compiled"), ("compiled", "mujoco")])
def test_a_snapshot_moves_between_the_back_ends(names):
    source, target = map(cartpoles, names)
    source.reset(seed=5), source.step(ACTIONS[0])
    target.restore(source.snapshot())
    assert target.backend == names[1]
    for action in ACTIONS:
        assert_same_step(target.step(action), source.step(action), atol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["-".join(pair) for pair in suite.ALL_TASKS if pair[0] != "dog"])
def test_every_task_but_the_dogs_makes_a_compiled_batch(name):
    with suite.load_batch(*name.split("-"), 2, 0, 1, backend="compiled") as envs:
        assert isinstance(envs, ArrayBatch)
        assert envs.backend == "compiled"


@pytest.mark.slow
def test_the_default_back_end_does_not_load_llvm():
    program = """if True:
        import sys
        import physics_tasks.cli.main
        physics_tasks.suite.load_batch("cartpole", "swingup", 2)
        assert "llvmlite" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)
