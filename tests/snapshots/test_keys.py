"""A snapshot's file names its parts by keys that do not depend on where code lives."""

import dataclasses
import enum
import importlib
import json
import re
import sys
import zipfile

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.snapshots import migrations
from physics_tasks.wrappers import base, observation_noise
from tests import toys
from tests.compare import assert_same_future
from tests.stored import recipes

PROGRAM = """
import dataclasses, enum
import dm_env
import physics_tasks as pt

class Phase(enum.Enum):
    EARLY, LATE = 1, 2

@dataclasses.dataclass
class Goal:
    place: float

def near(distance): return 1 / (1 + distance)
def far(distance): return distance

class Seek(pt.Task):
    def initialize_episode(self, physics):
        self.goal, self.phase, self.score = Goal(self.random.uniform()), Phase.EARLY, near

    def after_step(self, physics):
        self.phase, self.score = Phase.LATE, far

    def get_observation(self, physics):
        return {"phase": self.phase.value}

    def get_reward(self, physics):
        return self.score(abs(physics.data.qpos[0] - self.goal.place))

class Counting(dm_env.Environment):
    def __init__(self, env): self._env, self.count = env, 0
    def reset(self): return self._env.reset()
    def action_spec(self): return self._env.action_spec()
    def observation_spec(self): return self._env.observation_spec()

    def step(self, action):
        self.count += 1
        return self._env.step(action)._replace(discount=1 / self.count)

def make(seed):
    env = pt.Environment(pt.Physics.from_xml_path(CART), Seek(seed))
    return pt.make(Counting(env))
"""


def test_a_snapshot_opens_after_its_classes_functions_and_wrappers_have_moved(
    tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)

    def make_in(name, seed):
        (tmp_path / f"{name}.py").write_text(f"CART = {str(recipes.CART)!r}\n{PROGRAM}")
        importlib.invalidate_caches()
        return importlib.import_module(name).make(seed)

    env = make_in("old_home", 0)
    recipes.play(env, 3)
    env.snapshot().save(tmp_path / "file")
    expected = [env.step([0.5]) for _ in range(3)]
    monkeypatch.delitem(sys.modules, "old_home")

    moved = make_in("new_home", 1)
    moved.restore(pt.Snapshot.load(tmp_path / "file"))
    assert type(moved.task.goal).__module__ == moved.task.score.__module__ == "new_home"
    assert [moved.step([0.5]) for _ in range(3)] == expected


@pytest.mark.parametrize("name", recipes.RECIPES)
def test_a_file_has_no_module_path_and_none_of_the_packages_private_names(name, tmp_path):
    env = recipes.RECIPES[name](0)
    recipes.play(env, 2)
    env.snapshot().save(tmp_path / "file")
    content = json.loads(zipfile.ZipFile(tmp_path / "file").read("snapshot.json"))
    text = json.dumps([content["rows"], content["identity"]])
    assert not re.findall(r"physics_tasks|tests\.stored", text)
    assert set(re.findall(r'"(_\w+)"', text)) <= {"_wind", "_trail"}  # The plain task's own.


class Counted(toys.Classic):
    """Written for dm_control, where `episode` is a free name."""

    def initialize_episode(self, physics):
        self.episode = vars(self).get("episode", 0) + 1
        super().initialize_episode(physics)
        physics.data.qpos[0] = self.episode / 10


def test_a_task_may_have_an_episode_attribute_of_its_own(tmp_path):
    env, other = (pt.Environment(toys.slider(), Counted(), time_limit=0.05) for _ in range(2))
    env.reset(), env.reset()
    env.snapshot().save(tmp_path / "file")
    other.restore(pt.Snapshot.load(tmp_path / "file"))
    assert other.task.episode == 2
    assert_same_future(env, other, toys.actions(12))


def test_an_older_file_may_hold_the_stream_and_the_variables_under_a_second_name():
    stream = {"kind": "RandomState", "state": np.random.RandomState(3).get_state(legacy=False)}
    variables = {"goal": {"kind": "scalar", "value": np.array(0.25)}, "path": np.ones(2)}
    task = {
        "rng": stream,
        "_random": {"kind": "same", "path": "self.rng"},
        "_seed": 3,
        "vars": {
            "kind": "object",
            "class": "physics_tasks.task.episode:Episode",
            "attributes": variables,
        },
        "episode": {"kind": "same", "path": "self.vars"},
        "path": {"kind": "same", "path": "self.vars.path"},
    }
    env = pt.Environment(toys.slider(), Counted())
    taken = env.snapshot()
    taken.rows[0]["task"] = task
    migrations.STEPS[1](vars(taken))
    env.restore(taken)
    assert env.task.rng is env.task.random
    assert env.task.vars is env.task.episode
    assert env.task.episode.goal == 0.25
    assert env.task.path is env.task.episode.path
    assert env.task.random.uniform() == np.random.RandomState(3).uniform()


class Fading(base.Wrapper):
    """Keeps a plain attribute, and an age for each row."""

    def __init__(self, env):
        super().__init__(env)
        self.calls, self.per_row.age = 0, np.zeros(self.batch_shape or 1)

    def _observe(self, time_step, mask):
        self.calls += 1
        self.per_row.age += 1
        return time_step._replace(discount=np.full(self.batch_shape, 1 / self.calls))


class Noisier(observation_noise.Wrapper):
    pass


@pytest.mark.parametrize("rows", [(), (3,)])
def test_a_users_own_wrapper_has_its_attributes_saved_and_its_rows_can_part(rows, tmp_path):
    def make(seed):
        env = Fading(Noisier(toys.make(random=seed)))
        return pt.batch(env, *rows) if rows else env

    env, other, alone = make(0), make(1), Fading(Noisier(toys.make()))
    recipes.play(env, 3)
    env.snapshot().save(tmp_path / "file")
    other.restore(pt.Snapshot.load(tmp_path / "file"))
    alone.restore(env.snapshot().row(0))
    assert (other.calls, alone.per_row.age.tolist()) == (3, [3])
    assert_same_future(env, other, toys.actions(12, *rows))


def test_of_two_enums_with_one_name_the_one_with_the_saved_value_is_restored(tmp_path):
    class Sized(toys.Classic):
        small, large = enum.Enum("Size", {"GOAL": 1}), enum.Enum("Size", {"GOAL": 9})

    env, other = toys.make(Sized), toys.make(Sized)
    env.task.size, other.task.size = Sized.large.GOAL, Sized.small.GOAL
    env.snapshot().save(tmp_path / "file")
    other.restore(pt.Snapshot.load(tmp_path / "file"))
    assert other.task.size is Sized.large.GOAL


@dataclasses.dataclass
class Waypoint:
    place: float


class Tally:
    count = 0

    def __call__(self, physics):
        self.count += 1
        return self.count


def test_a_version_1_file_restores_the_callable_objects_of_a_model_file():
    env = pt.load_model(recipes.CART, reward=Tally())
    env.reset()
    content = vars(env.snapshot())
    content["rows"][0]["task"] = {
        "reward": {"kind": "object", "class": "program:Tally", "attributes": {"count": 3}},
        "reset_noise": False,
    }
    for migrate in migrations.STEPS:
        migrate(content)
    env.restore(pt.Snapshot(**content))
    assert env.step([0]).reward == 4


def test_a_class_of_data_is_found_in_another_module_by_a_task_that_holds_none_yet(tmp_path):
    env, other = toys.make(toys.Classic), toys.make(toys.Classic)
    env.task.waypoint = Waypoint(0.5)
    env.snapshot().save(tmp_path / "file")
    other.restore(pt.Snapshot.load(tmp_path / "file"))
    assert other.task.waypoint == Waypoint(0.5)
