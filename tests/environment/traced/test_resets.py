"""A traced `initialize_episode` gives each row the very start that it has alone."""

import dataclasses

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import randomizers, suite
from physics_tasks.compose import (
    actions,
    arenas,
    commands,
    curricula,
    events,
    initializers,
    terms,
    terrains,
)
from physics_tasks.environment import row_resets
from physics_tasks.models.edits import variations
from tests import toys
from tests.compare import assert_close, assert_same_future, assert_same_step
from tests.compose.models import environment, hopper

ROWS = 12
TRACED = {"acrobot", "ant", "cartpole", "hopper", "pendulum", "reacher", "walker"}
QUICK = [("cartpole", "swingup"), ("reacher", "hard"), ("walker", "walk"), ("fish", "swim")]


@pytest.fixture(autouse=True)
def _trace_at_once(monkeypatch):
    monkeypatch.setattr(row_resets, "_WORTH_TRACING", 0)


def row_by_row(envs):
    envs._resets._formulas = lambda: None
    return envs


def is_traced(envs):
    return not envs._resets._traced.reason


def assert_same_resets(envs, plain, between=lambda envs: None):
    random = np.random.default_rng(0)
    for mask in (None, random.random(ROWS) < 0.5, None):
        assert_same_step(envs.reset(mask), plain.reset(mask))
        np.testing.assert_equal(list(envs.snapshot().rows), list(plain.snapshot().rows))
        assert_same_future(envs, plain, random.uniform(-1, 1, (2, ROWS, *envs.action_spec().shape)))
        between(envs), between(plain)


@pytest.fixture(autouse=True)
def _compare_data_alone(monkeypatch):
    """A snapshot in memory also has the objects that its data came from."""
    monkeypatch.setattr("physics_tasks.snapshots.leaves.Live.__eq__", lambda a, b: True)


@pytest.mark.parametrize(
    "pair",
    [
        pair if pair in QUICK else pytest.param(pair, marks=pytest.mark.slow)
        for pair in suite.ALL_TASKS
        if pair[0] not in ("dog", "rope", "quadruped", "humanoid_CMU")
    ],
    ids="-".join,
)
def test_a_tasks_rows_start_as_they_do_one_by_one(pair):
    envs, plain = (suite.load_batch(*pair, ROWS, 0, 1) for _ in range(2))
    assert_same_resets(envs, row_by_row(plain))
    assert is_traced(envs) or pair[0] not in TRACED


@dataclasses.dataclass
class Counting(toys.Reach):
    """It keeps variables over episodes, and draws in every way that can be traced."""

    spread: float = 1.0

    def __post_init__(self):
        self.episode.count, self.episode.past = 0, np.zeros(3)

    def initialize_episode(self, physics):
        random, episode = self.random, self.episode
        episode.count += 1
        episode.goal, episode.effort = random.normal(episode.count, self.spread), np.zeros(2)
        episode.past[1:] = episode.past[:-1]
        episode.past[0] = random.randint(-3, 9) + random.rand(2)[1]
        with physics.unfollowed_edits():
            physics.named.model.site_pos["goal", "x"] += np.tanh(random.randn())
        physics.data.qvel[:] = random.uniform([-1, 0], self.spread)
        physics.data.ctrl[0], physics.data.time = 0.5, random.random()


@pytest.mark.parametrize("backend", ["mujoco", "compiled"])
def test_variables_edits_and_changed_settings_reach_the_rows(backend):
    def widen(envs):
        envs.task.spread *= 2

    envs, plain = (pt.batch(toys.make(Counting), ROWS, 0, backend=backend) for _ in range(2))
    assert_same_resets(envs, row_by_row(plain), widen)
    assert is_traced(envs)
    assert_close(envs.physics.data.actuator_force, plain.physics.data.actuator_force)


def test_a_hook_that_is_replaced_takes_effect():
    (envs := pt.batch(toys.make(Counting), ROWS, 0)).reset()
    for speed in (1, 2):
        envs.task.initialize_episode = lambda physics, speed=speed: physics.data.qvel.fill(speed)
        envs.reset()
        assert is_traced(envs)
        np.testing.assert_array_equal(envs.physics.data.qvel, np.full((ROWS, 2), speed))


def test_rows_with_a_default_pose_of_their_own_start_from_it():
    envs, plain = (pt.batch(toys.make(Counting), ROWS, 0) for _ in range(2))
    for one in (envs, row_by_row(plain)):
        one.physics.expand("qpos0")[:, 0] = np.arange(ROWS) / 100
    assert_same_resets(envs, plain)
    assert is_traced(envs)


def test_randomising_later_takes_effect():
    envs, plain = (pt.batch(toys.make(Counting), ROWS, 0) for _ in range(2))
    assert_same_resets(envs, row_by_row(plain), lambda envs: pt.randomize(envs, mass=(0.5, 2)))
    assert len(set(envs.physics.model.body_mass[:, 1])) == ROWS


def test_a_hook_with_a_side_effect_runs_once_for_each_row():
    seen = []

    class Logging(Counting):
        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            seen.append(self.episode.goal)

    (envs := pt.batch(toys.make(Logging), ROWS, 0)).reset()
    seen.clear()
    envs.reset()
    assert seen == envs.task.episode.goal.tolist()


def test_numpys_own_stream_is_not_drawn_from_by_a_trace():
    class Global(Counting):
        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            randomizers.randomize_limited_and_rotational_joints(physics)

    xml = toys.SLIDER.replace('name="x" type="slide"', 'name="x" type="slide" range="-1 1"')
    env, starts = pt.Environment(pt.Physics.from_xml_string(xml), Global()), []
    for envs in (pt.batch(env, ROWS, 0), row_by_row(pt.batch(env, ROWS, 0))):
        np.random.seed(0)
        starts.append(envs.reset())
    assert_same_step(*starts)


class ByAccessor(Counting):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        physics.model.site("goal").pos[1] = 0.5
        physics.data.qvel[1] = physics.model.body("puck").mass[0]


class NotANumber(Counting):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        physics.data.qpos[0] = np.nan


class HugeKey(Counting):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.episode.key = self.random.randint(2**50) * 1001 + 1


@pytest.mark.parametrize("task", [ByAccessor, NotANumber, HugeKey])
def test_an_unusual_start_is_the_one_that_a_row_has_alone(task):
    envs, plain = (pt.batch(toys.make(task), ROWS, 0) for _ in range(2))
    for one in (envs, row_by_row(plain)):
        one.physics.expand("body_mass")[6:, 1] = 5
        one.reset()
    np.testing.assert_equal(envs.snapshot().rows[:], plain.snapshot().rows[:])


def test_rows_draw_their_models_all_at_once_as_they_do_one_by_one():
    def make():
        envs = suite.load_batch("walker", "walk", ROWS, 0, 1)
        kinds = variations.KINDS.items()
        ranges = {name: (-0.1, 0.1) if kind.width else (0.8, 1.25) for name, kind in kinds}
        return pt.randomize(envs, **ranges | {"gain": {"*_hip": pt.shared(0.5, 2)}})

    envs = make()
    assert_same_resets(envs, row_by_row(make()))
    assert is_traced(envs)


@pytest.mark.parametrize("backend", ["mujoco", pytest.param("compiled", marks=pytest.mark.slow)])
def test_terms_with_state_are_reset_all_at_once(backend):
    def make():
        aim, encoders = commands.velocity(x=(0, 1), every=(1, 2)), terms.encoders("r", bias=0.1)
        senses = terms.joined(encoders, terms.velocity("r"))
        env = environment(
            hopper(),
            {"all": terms.joined(terms.noisy(senses, 0.1), aim, terms.last_action())},
            terms.total(level=curricula.terrain_levels("r", aim, first=2)),
            arenas.terrain_grid([terrains.slopes, terrains.stairs], 3, size=2, cell=0.2),
            actions=actions.joint_targets(delay=(0, 0.03), encoders=encoders),
            initializers=[initializers.keyframe("r/home", 0.1, 0.1, 1)],
            events=events.push("r", (1, 2), 1),
        )
        return pt.batch(pt.randomize(env, mass=(0.5, 2)), ROWS, 0, 1, backend=backend)

    envs = make()
    assert_same_resets(envs, row_by_row(make()))
    assert envs._resets._traced.reason == ""


@pytest.mark.slow
@pytest.mark.usefixtures("menagerie")
@pytest.mark.parametrize("pair", [("go1", "walk"), ("go1", "rough"), ("g1", "walk")], ids="-".join)
def test_the_walking_robots_are_reset_all_at_once(pair):
    envs, plain = (suite.load_batch(*pair, ROWS, 0, 1) for _ in range(2))
    assert_same_resets(envs, row_by_row(plain))
    assert envs._resets._traced.reason == ""
