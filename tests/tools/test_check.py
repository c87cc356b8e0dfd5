import dataclasses
import functools
import json
import pickle
import random

import numpy as np
import pytest
from dm_env import specs

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.cli.main import main
from physics_tasks.errors import SharedStateError
from physics_tasks.suite import registry
from physics_tasks.tools.check import Kind, TaskCheckError, find_problems
from physics_tasks.wrappers import action_noise
from tests import toys
from tests.compare import assert_same_future


class Sound(pt.ArrayTask):
    def initialize_episode(self, physics):
        self.episode.goal = self.random.uniform(-1, 1)

    def get_observation(self, physics):
        return {"position": physics.data.qpos, "goal": self.episode.goal}

    def get_reward(self, physics):
        return -abs(physics.data.qpos[..., 0] - self.episode.goal)


class Cached(Sound):
    @functools.cached_property
    def column(self):
        return 0

    def get_reward(self, physics):
        return physics.data.qpos[..., self.column]


class Curriculum(Sound):
    def __init__(self):
        self.episode.number = 0

    def initialize_episode(self, physics):
        self.episode.number += 1
        self.episode.goal = 0.1 * self.episode.number


class SumsOverRows(Sound):
    def get_reward(self, physics):
        return super().get_reward(physics) - 0.01 * np.sum(physics.data.ctrl**2)


class NormOfAll(Sound):
    def get_reward(self, physics):
        return np.linalg.norm(physics.data.qpos)


class IndexesRows(Sound):
    def get_observation(self, physics):
        return {"x": physics.data.qpos[0]}


class Branches(Sound):
    def get_reward(self, physics):
        return 1.0 if physics.data.qpos[..., 0] > 0 else 0.0


class EndsTogether(Sound):
    def get_termination(self, physics):
        return pt.end_where(np.any(abs(physics.data.qvel) > 3))  # Not within a short episode.

    def before_step(self, action, physics):
        super().before_step(0.01 * action, physics)


class ScalesAllActions(Sound):
    def before_step(self, action, physics):
        super().before_step(action / np.abs(action).max(), physics)


class GoalOnSelf(Sound):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.goal = self.random.uniform()


class CountsOnSelf(Sound):
    def __init__(self):
        self._seen = []

    def after_step(self, physics):
        self._seen.append(1)


class ConstantOnSelf(Sound):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.radius = 1


class GoalOnPhysics(Sound):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        physics.goal = self.random.uniform()


class MovesSite(Sound):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        physics.named.model.site_pos["goal", "x"] = self.episode.goal


class Wind(Sound):
    model_edits = ("site_pos",)

    def before_step(self, action, physics):
        physics.model.opt.gravity[..., 0] = self.episode.goal


class NumpyGlobal(Sound):
    def initialize_episode(self, physics):
        self.episode.goal = np.random.uniform()


class PythonGlobal(toys.Classic):
    def get_reward(self, physics):
        return random.random()


class OwnStream(Sound):
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def initialize_episode(self, physics):
        self.episode.goal = self.rng.uniform()


class ClassicOwnStream(toys.Classic):
    def __init__(self):
        super().__init__()
        self.rng = np.random.RandomState(0)

    def get_reward(self, physics):
        return self.rng.uniform()


class ClassicSeededStream(ClassicOwnStream):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.rng.seed(self.random.randint(1000))


class FreshStream(Sound):
    def initialize_episode(self, physics):
        self.episode.goal = np.random.default_rng().uniform()


class Compounds(Sound):
    model_edits = ("dof_damping",)

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        physics.model.dof_damping[0] *= self.random.uniform(1, 2)


def declaring(**spec):
    class Declares(Sound):
        def observation_spec(self, physics):
            return {"position": specs.Array((2,), float), "goal": specs.Array((), float)} | spec

    return Declares


class ChangesType(Sound):
    def get_observation(self, physics):
        return {"contacts": 1.0 if physics.time() else 0}


class NotANumber(Sound):
    def get_reward(self, physics):
        return physics.time() * np.nan


class Explodes(Sound):
    def before_step(self, action, physics):
        super().before_step(toys.EXPLOSIVE, physics)


class Misspells(Sound):
    def get_reward(self, physics):
        return physics.named.data.qpos["y"]


SHARED = {"goal": 0.0}


class GoalInGlobal(Sound):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        SHARED["goal"] = self.random.uniform()

    def get_reward(self, physics):
        return physics.data.qpos[..., 0] - SHARED["goal"]


class GoalOnClass(toys.Classic):
    goal = 0.0

    def initialize_episode(self, physics):
        GoalOnClass.goal = self.random.uniform()

    def get_reward(self, physics):
        return self.goal


class GoalInSlots(Sound):
    def __init__(self):
        self.kept = dataclasses.make_dataclass("Kept", [("goal", float)], slots=True)(0.0)

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.kept.goal = self.random.uniform()


class Zooms(Sound):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        physics.model.vis.global_.fovy = 30


class SetsSharedOption(Sound):
    def before_step(self, action, physics):
        physics.model.opt.density = 0


class KeepsGenerator(toys.Classic):
    def initialize_episode(self, physics):
        self.goals = (goal for goal in range(3))

    def get_observation(self, physics):
        return {"time": physics.time()}

    def get_reward(self, physics):
        return 0.0


class GoalInClosure(toys.Classic):
    def initialize_episode(self, physics):
        drawn = {"goal": self.random.uniform()}
        self.goal = lambda: drawn["goal"]

    def get_reward(self, physics):
        return self.goal()


FAULTS = [
    (GoalInClosure, Kind.STATE, ["restored from another's snapshot differs in reward"]),
    (GoalInGlobal, Kind.SHARED, ["reward of another", "the global SHARED"]),
    (GoalOnClass, Kind.SHARED, ["GoalOnClass.goal"]),
    (GoalInSlots, Kind.STATE, ["self.kept.goal changes"]),
    (Zooms, Kind.MODEL, ["model_edits = ('vis.global_.fovy',)"]),
    (SetsSharedOption, Kind.MODEL, ["opt.density", "model_edits"]),
    (KeepsGenerator, Kind.STATE, ["self.goals is a", "generator"]),
    (SumsOverRows, Kind.AXIS, ["reward from get_reward holds", "axis=-1"]),
    (NormOfAll, Kind.AXIS, ["get_reward returned shape ()"]),
    (IndexesRows, Kind.AXIS, ["gave 'x' the shape (2,)"]),
    (Branches, Kind.AXIS, ["Branches.get_reward (", "test_check.py, line", "np.where"]),
    (EndsTogether, Kind.AXIS, ["get_termination"]),
    (ScalesAllActions, Kind.AXIS, ["before_step"]),
    (GoalOnSelf, Kind.STATE, ["self.goal changes", "self.episode.goal"]),
    (CountsOnSelf, Kind.STATE, ["self._seen changes", "self.episode.seen"]),
    (ConstantOnSelf, Kind.STATE, ["sets self.radius", "constructor"]),
    (GoalOnPhysics, Kind.STATE, ["physics.goal changes", "self.episode.goal"]),
    (MovesSite, Kind.MODEL, ["model_edits = ('site_pos',) on MovesSite"]),
    (Wind, Kind.MODEL, ["model_edits = ('site_pos', 'opt.gravity')"]),
    (NumpyGlobal, Kind.RANDOM, ["np.random", "self.random"]),
    (PythonGlobal, Kind.RANDOM, ["random module"]),
    (OwnStream, Kind.RANDOM, ["self.rng"]),
    (ClassicOwnStream, Kind.RANDOM, ["self.rng"]),
    (FreshStream, Kind.RANDOM, ["differ in observation['goal']", "default_rng()"]),
    (Compounds, Kind.CARRY_OVER, ["dof_damping", "physics.baseline"]),
    (declaring(position=specs.Array((3,), float)), Kind.SPEC, ["shape (2,)", "(3,)"]),
    (declaring(goal=specs.Array((), np.float32)), Kind.SPEC, ["type float64", "float32"]),
    (declaring(goal=specs.BoundedArray((), float, 2, 3)), Kind.SPEC, ["outside 2.0 to 3.0"]),
    (declaring(speed=specs.Array((), float)), Kind.SPEC, ["['speed'] is in the spec, but missing"]),
    (NotANumber, Kind.SPEC, ["reward holds NaN"]),
    (Explodes, Kind.DIVERGENCE, ["qacc", "timestep"]),
    (Misspells, Kind.ERROR, ["Misspells.get_reward (", "'y'"]),
]


@pytest.mark.parametrize(("task", "kind", "words"), FAULTS)
def test_each_mistake_is_found_alone_with_its_remedy(task, kind, words):
    with pytest.raises(TaskCheckError) as caught:
        pt.check_task(toys.make(task))
    assert [problem.kind for problem in caught.value.problems] == [kind]
    for phrase in words:
        assert phrase in str(pickle.loads(pickle.dumps(caught.value)))


def test_a_refusal_is_known_by_its_type_whatever_it_says():
    class OwnError(SharedStateError):
        pass

    class Refuses(Sound):
        def get_reward(self, physics):
            raise OwnError("declare model_edits", "it diverged")

    assert [problem.kind for problem in find_problems(toys.make(Refuses))] == [Kind.STATE]


def test_an_inferred_spec_must_hold_in_later_steps():
    assert "has type float64" in find_problems(toys.make(ChangesType))[0].finding


def test_several_mistakes_are_reported_together():
    class Careless(GoalOnSelf, MovesSite, NumpyGlobal):
        pass

    kinds = {problem.kind for problem in find_problems(functools.partial(toys.make, Careless))}
    assert kinds == {Kind.STATE, Kind.MODEL, Kind.RANDOM}


def test_any_task_must_declare_the_textures_that_it_edits_through_the_bare_model():
    class Paints(pt.Task):
        def get_observation(self, physics):
            return {"time": physics.time()}

        def initialize_episode(self, physics):
            physics.model.ptr.tex_data[0] = 7

        def get_reward(self, physics):
            return 0.0

    texture = '<texture name="t" type="2d" builtin="flat" width="2" height="2"/>'
    physics = pt.Physics.from_xml_string(f"<mujoco><asset>{texture}</asset></mujoco>")
    (problem,) = find_problems(pt.Environment(physics, Paints()))
    assert "model_edits = ('tex_data',)" in problem.remedy


def test_a_factory_that_draws_without_its_seed_is_found():
    def make():
        env = toys.make(Sound)
        env.physics.model.dof_damping[0] = np.random.default_rng().uniform()
        return env

    assert [problem.kind for problem in find_problems(make)] == [Kind.RANDOM]


@pytest.mark.parametrize(
    "task", [Sound, Cached, Curriculum, toys.Reach, toys.Classic, ClassicSeededStream]
)
def test_a_sound_task_passes_and_is_left_as_it_was(task):
    env, twin = (action_noise.Wrapper(toys.make(task)) for _ in range(2))
    assert_same_future(env, twin, toys.actions(3))
    pt.check_task(env)
    assert_same_future(env, twin, toys.actions(15))


def test_what_is_not_one_environment_is_refused():
    for wrong in ("walker", pt.batch(toys.make(), 2), lambda: None):
        with pytest.raises(TypeError, match="or a function that makes one"):
            pt.check_task(wrong)


@pytest.mark.slow
@pytest.mark.parametrize(("domain", "task"), suite.ALL_TASKS)
def test_no_registered_task_raises_a_false_alarm(domain, task):
    pt.check_task(suite.load(domain, task), steps=3)


def test_the_command_reports_each_task_and_fails_on_a_problem(monkeypatch, capsys):
    monkeypatch.setitem(registry.DOMAINS, "toy", {})
    suite.register("toy", "sound")(lambda: toys.make(Sound))
    suite.register("toy", "faulty")(lambda: toys.make(GoalOnSelf))
    assert main(["check", "toy", "sound", "--set", "time_limit=0.1"]) == 0
    assert capsys.readouterr().out.startswith("toy-sound: no problems found\n  On the")
    assert main(["check", "toy"]) == 1
    assert "toy-faulty: 1 problem found\n  state outside" in capsys.readouterr().out
    assert main(["check", "toy", "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert found["toy-sound"] == []
    assert "self.episode.goal" in found["toy-faulty"][0]["remedy"]


class IgnoresActions(Sound):
    def before_step(self, action, physics):
        self.episode.goal = action[..., 0]


class MisspellsAHook(Sound):
    def get_terminated(self, physics):
        return pt.end_where(physics.data.qpos[..., 0] > 1)


class CallsItsOwnMethod(MisspellsAHook):
    def get_reward(self, physics):
        self.get_terminated(physics)
        return super().get_reward(physics)


class StartsASumAsAnInteger(Sound):
    def initialize_episode(self, physics):
        self.episode.goal = 0

    def get_observation(self, physics):
        return {"position": physics.data.qpos}

    def after_step(self, physics):
        self.episode.goal += physics.data.qpos[..., 0]


@pytest.mark.parametrize(
    ("task", "kind", "words"),
    [
        (IgnoresActions, Kind.UNUSED, "super().before_step"),
        (MisspellsAHook, Kind.UNUSED, "rename it get_termination"),
        (StartsASumAsAnInteger, Kind.AXIS, "if self.episode.goal is to hold fractions"),
    ],
)
def test_a_newcomers_slips_get_their_own_remedies(task, kind, words):
    (problem,) = find_problems(toys.make(task))
    assert problem.kind is kind
    assert words in problem.remedy


def test_a_method_that_the_task_calls_may_look_like_a_hook():
    assert find_problems(toys.make(CallsItsOwnMethod)) == []
