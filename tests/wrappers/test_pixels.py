import subprocess
import sys

import numpy as np
import pytest
from dm_env import specs
from numpy.testing import assert_array_equal

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.render import render
from physics_tasks.wrappers import base, frame_stack, pixels
from tests import reference

VIEW = {"height": 24, "width": 32, "camera_id": 0}


def test_the_observation_is_the_picture_of_the_new_state():
    env = pixels.Wrapper(suite.load("walker", "walk"), render_kwargs=VIEW)
    assert env.observation_spec() == {"pixels": specs.Array((24, 32, 3), np.uint8, "pixels")}
    first = env.reset(seed=0).observation
    second = env.step(np.ones(6)).observation
    assert list(second) == ["pixels"]
    assert_array_equal(second["pixels"], env.physics.render(**VIEW))
    assert (first["pixels"] != second["pixels"]).any()


def test_wrappers_stack_for_several_cameras_beside_the_state():
    env = pixels.Wrapper(suite.load("pendulum", "swingup"), False, VIEW, "colour")
    env = pixels.Wrapper(env, False, VIEW | {"depth": True}, "depth")
    observation = env.reset().observation
    assert list(observation) == ["orientation", "velocity", "colour", "depth"]
    for name, spec in env.observation_spec().items():
        spec.validate(observation[name])


@pytest.mark.slow
@pytest.mark.parametrize("first", ["pass", "import dm_control.suite.wrappers.pixels"])
def test_it_and_the_environment_count_as_dm_controls_whichever_is_imported_first(first):
    """TorchRL imports dm_control only just before it checks so."""
    program = f"""{first}
from physics_tasks import Environment
from physics_tasks.wrappers.pixels import Wrapper
from dm_control.suite.wrappers import pixels
from dm_control.rl import control
assert issubclass(Wrapper, pixels.Wrapper) and issubclass(Environment, control.Environment)"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_torchrl_can_seed_the_task_by_its_private_route():
    env = pixels.Wrapper(suite.load("walker", "walk"), render_kwargs=VIEW)
    env._env.task._random = np.random.RandomState(3)
    assert_array_equal(env.reset().observation["pixels"], env.reset(seed=3).observation["pixels"])


class Bare(base.Wrapper):
    def observation_spec(self):
        return self._env.observation_spec()["velocity"]

    def _observe(self, time_step, mask):
        return time_step._replace(observation=time_step.observation["velocity"])


def test_a_bare_array_is_kept_as_the_state():
    env = pixels.Wrapper(Bare(suite.load("pendulum", "swingup")), False, VIEW)
    assert list(env.reset().observation) == list(env.observation_spec()) == ["state", "pixels"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pixels_only": False, "observation_key": "velocity"}, "already has 'velocity'"),
        ({"render_kwargs": {"camera_id": "nose"}}, "unknown camera"),
    ],
)
def test_bad_settings_are_refused_at_once(arguments, message):
    with pytest.raises(ValueError, match=message):
        pixels.Wrapper(suite.load("pendulum", "swingup"), **arguments)


def stacked_reacher():
    return frame_stack.Wrapper(pixels.Wrapper(suite.load("reacher", "easy"), True, VIEW), 2)


def test_a_batchs_rows_see_what_single_environments_see_and_replay_from_a_snapshot():
    envs, env = pt.batch(stacked_reacher, 3, seed=0), stacked_reacher()
    assert envs.observation_spec() == env.observation_spec()
    envs.reset()
    saved = envs.snapshot()
    seen = envs.step(np.ones((3, 2))).observation["pixels"]
    for row, seed in enumerate(envs.seeds):
        env.reset(seed=seed)
        assert_array_equal(seen[row], env.step(np.ones(2)).observation["pixels"])
    envs.restore(saved)
    assert_array_equal(envs.step(np.ones((3, 2))).observation["pixels"], seen)


def test_a_row_that_diverges_repeats_its_last_good_picture():
    envs = pixels.Wrapper(suite.load_batch("walker", "walk", 2, seed=0), render_kwargs=VIEW)
    given = envs.reset().observation["pixels"]
    good = given.copy()
    given[:] = 0
    envs.physics.data.qvel[0] = 1e30
    seen = envs.step(np.ones((2, 6))).observation["pixels"]
    assert envs.diverged.tolist() == [True, False]
    assert_array_equal(seen[0], good[0])
    assert (seen[1] != good[1]).any()


def test_dm_controls_own_task_is_drawn_without_its_opengl():
    theirs = pixels.Wrapper(reference.load("walker", "walk", 3), render_kwargs=VIEW)
    ours = pixels.Wrapper(suite.load("walker", "walk", {"random": 3}), render_kwargs=VIEW)
    assert_array_equal(theirs.reset().observation["pixels"], ours.reset().observation["pixels"])


@pytest.mark.slow
def test_a_composer_task_is_drawn_through_its_recompiles(monkeypatch):
    from dm_control import manipulation

    with monkeypatch.context() as patch:  # The task's own camera calls Physics.render itself.
        patch.setattr(reference.mujoco.Physics, "render", render)
        inner = manipulation.load("reach_site_vision", seed=0)
        assert inner.reset().observation["front_close"].std() > 5
    inner.task.observables["front_close"].enabled = False
    env, models = pixels.Wrapper(inner, render_kwargs=VIEW), []
    for _ in range(2):
        env.reset()
        picture = env.step(np.zeros(env.action_spec().shape)).observation["pixels"]
        assert_array_equal(picture, render(inner.physics.copy(), **VIEW))
        assert picture.std() > 10
        models.append(inner.physics.model.ptr)
    assert models[0] is not models[1]


def test_the_state_of_a_subclass_is_restored():
    class Counting(pixels.Wrapper):
        def __init__(self, env):
            super().__init__(env, render_kwargs=VIEW)
            self.calls, self.per_row.frames = 0, np.zeros(1)

        def _observe(self, time_step, mask):
            self.calls, self.per_row.frames = self.calls + 1, self.per_row.frames + 1
            return super()._observe(time_step, mask)

    env = Counting(suite.load("pendulum", "swingup"))
    env.reset()
    saved = env.snapshot()
    env.step([0])
    env.restore(saved)
    assert (env.calls, env.per_row.frames.item()) == (1, 1)


@pytest.mark.parametrize("loops", [False, True])
def test_only_the_rows_in_a_mask_are_drawn(loops, monkeypatch):
    make = (lambda: Bare(suite.load("reacher", "easy"))) if loops else None
    inner = pt.batch(make, 4, seed=0) if loops else suite.load_batch("reacher", "easy", 4, seed=0)
    envs, counts, draw = pixels.Wrapper(inner, render_kwargs=VIEW), [], inner.render

    def counting(**options):
        counts.append(len(pictures := draw(**options)))
        return pictures

    monkeypatch.setattr(inner, "render", counting)
    one, two = np.arange(4) == 1, np.arange(4) > 1
    for call in (
        lambda: envs.reset(one),  # The first starts every row.
        lambda: envs.reset(one),
        lambda: envs.step(np.ones((4, 2)), two),
        lambda: envs.reset(np.zeros(4, bool)),
    ):
        assert_array_equal(call().observation["pixels"], draw(**VIEW))
    assert counts == [4, 1, 1, 2]  # The second is a trial of whether `render` takes rows.


class Mirrored(base.Wrapper):
    def render(self, height, width, camera_id):
        return self.inner_env.render(height, width, camera_id)[:, :, ::-1]


@pytest.mark.parametrize("wrap", [Mirrored, lambda envs: envs], ids=["own render", "plain"])
def test_rows_that_were_stepped_behind_its_back_are_drawn_again(wrap):
    inner = wrap(suite.load_batch("reacher", "easy", 3, seed=0))
    envs = pixels.Wrapper(inner, render_kwargs=VIEW)
    before = envs.reset().observation["pixels"]
    for _ in range(20):
        inner.step(np.ones((3, 2)), np.arange(3) == 1)
    seen = envs.reset(np.arange(3) == 0).observation["pixels"]
    assert (seen != before).any(axis=(1, 2, 3)).tolist() == [True, True, False]
    assert_array_equal(seen, inner.render(**VIEW))


def test_each_of_several_outputs_is_an_observation():
    view = VIEW | {"outputs": ["rgb", "depth"]}
    envs = pixels.Wrapper(suite.load_batch("reacher", "easy", 2), True, view, "top")
    seen, specs = envs.reset().observation, envs.observation_spec()
    assert list(seen) == list(specs) == ["top", "top_depth"]
    for key, picture in zip(seen, envs.render(**view).values(), strict=True):
        assert_array_equal(seen[key], picture)
        specs[key].validate(seen[key][0])
