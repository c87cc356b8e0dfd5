import dataclasses
import pickle

import dm_env
import numpy as np
import pytest
from dm_env import specs

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.environment.adapted import adapt
from physics_tasks.planning import halting
from physics_tasks.planning.rollouts import Rollouts, Trial
from physics_tasks.planning.search import Horizon, Search
from physics_tasks.planning.unit_actions import UnitActions
from physics_tasks.tools import episodes, policies
from physics_tasks.wrappers import action_noise, action_repeat, action_scale, frame_stack, pixels
from tests import toys

XML = """
<mujoco>
  <option timestep="0.05" gravity="0 0 0"/>
  <worldbody>
    <body><joint name="x" type="slide" axis="1 0 0" damping="4"/><geom size="0.1" mass="1"/></body>
  </worldbody>
  <actuator><motor name="push" joint="x" gear="10" ctrlrange="-1 1"/></actuator>
</mujoco>
"""


@dataclasses.dataclass
class Seek(pt.ArrayTask):
    def initialize_episode(self, physics):
        self.episode.goal = self.random.choice([-1, 1]) * self.random.uniform(0.5, 1)

    def get_observation(self, physics):
        return pt.Observation(miss=physics.data.qpos[..., 0] - self.episode.goal)

    def get_reward(self, physics):
        return -abs(physics.data.qpos[..., 0] - self.episode.goal)


class Switched(Seek):
    def action_spec(self, physics):
        return {"way": specs.DiscreteArray(3), "power": specs.BoundedArray((1,), float, 0, 1)}

    def before_step(self, action, physics):
        physics.set_control((action["way"][..., None] - 1) * action["power"])


class Cliff(Seek):
    """The further right the better, but the episode ends at 0.5."""

    def get_reward(self, physics):
        return 1 + physics.data.qpos[..., 0]

    def get_termination(self, physics):
        return pt.end_where(physics.data.qpos[..., 0] > 0.5)


class Prize(Cliff):
    """Going over the edge pays for three seconds, which is more than a horizon."""

    def get_reward(self, physics):
        return 1.0 + 60 * (physics.data.qpos[..., 0] > 0.5)


class Mine(Seek):
    """Every step costs, the fewer the further right. Beyond 0.5 the simulation diverges."""

    def before_step(self, action, physics):
        super().before_step(action, physics)
        physics.data.qfrc_applied[...] = 1e20 * (physics.data.qpos > 0.5)

    def get_reward(self, physics):
        return physics.data.qpos[..., 0] - 5


class Reversed(dm_env.Environment):
    """Another library's wrapper."""

    def __init__(self, env):
        self._env = env

    def reset(self):
        return self._env.reset()

    def step(self, action):
        return self._env.step(-action)

    def action_spec(self):
        return self._env.action_spec()

    def observation_spec(self):
        return self._env.observation_spec()


def make(task=Seek, random=0, **settings):
    env = pt.Environment(pt.Physics.from_xml_string(XML), task(), **{"time_limit": 1.5} | settings)
    env.reseed(random)
    return env


def play(env, seed=0, count=1, **options):
    """The time steps and the actions."""
    seen = []
    with pt.Planner(env, seed, **{"samples": 24, "horizon": 0.5, "replan": 0.1} | options) as plan:
        episodes.run_episodes(env, plan, count, 30, watchers=[lambda *step: seen.append(step)])
    return [step for step, _ in seen], [action for _, action in seen if action is not None]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: env,
        lambda env: action_scale.Wrapper(env, 10, 20),
        lambda env: action_repeat.Wrapper(frame_stack.Wrapper(env, 2), 2),
        lambda env: action_noise.Wrapper(env, 0.1),
        lambda env: frame_stack.Wrapper(Reversed(frame_stack.Wrapper(env, 2)), 2),
        lambda env: pt.batch(env, 3, seed=0),
        lambda env: action_scale.Wrapper(pt.batch(env, 3, seed=0), 10, 20),
        lambda env: action_scale.Wrapper(pt.batch(Reversed(env), 2, seed=0), 10, 20),
        lambda env: make(Switched),
    ],
    ids=["bare", "scale", "repeat", "noise", "foreign", "batch", "outer", "looped", "discrete"],
)
def test_it_reaches_a_goal_through_any_wrappers_in_every_row(wrap):
    steps, _ = play(wrap(make()))
    assert np.all(abs(steps[0].observation["miss"]) > 0.5)
    assert np.all(abs(steps[-1].observation["miss"]) < 0.1)


def test_it_plans_for_the_goal_of_each_new_episode():
    steps, _ = play(make(random=1), count=3)
    assert len({np.sign(step.observation["miss"]) for step in steps if step.first()}) == 2
    assert all(abs(step.observation["miss"]) < 0.1 for step in steps if step.last())


@pytest.mark.parametrize("task", [toys.Reach, toys.Classic])
def test_the_real_environment_runs_as_if_it_were_not_there(task):
    env, twin = (action_noise.Wrapper(toys.make(task), 0.1) for _ in range(2))
    steps, actions = play(env, count=2, samples=4, horizon=0.06, replan=0.02)
    actions = iter(actions)
    for step in steps:
        np.testing.assert_equal(step, twin.reset() if step.first() else twin.step(next(actions)))


def test_the_seed_alone_decides_the_actions():
    _, actions = play(make(), seed=1, num_threads=1)
    np.testing.assert_array_equal(actions, play(make(), seed=1, num_threads=2)[1])
    assert not np.array_equal(actions, play(make(), seed=2)[1])


class Undisturbed(toys.Reach):
    """It draws nothing at step time, so a whole rollout is one call."""

    def get_observation(self, physics):
        return {"position": physics.data.qpos}

    def get_reward(self, physics):
        return super().get_reward(physics) - self.episode.effort.sum(axis=-1) / 9


@pytest.mark.parametrize("backend", ["mujoco", "compiled"])
@pytest.mark.parametrize("task", [toys.Reach, toys.Classic, Undisturbed])
def test_rollouts_earn_what_the_environment_would_and_nothing_after_its_end(task, backend):
    env, plans = toys.make(task, backend=backend), toys.actions(6, 14)
    env.reset()
    start = env.snapshot()
    rewards = Rollouts(env, 6, backend=backend).run(plans.swapaxes(0, 1)).rewards.T
    for plan, found in zip(plans, rewards, strict=True):
        env.restore(start)
        expected = np.zeros(14)
        for i, action in enumerate(plan):
            step = env.step(action)
            expected[i] = step.reward
            if step.last():
                break
        np.testing.assert_allclose(found, expected, atol=1e-12)
    assert rewards[:, 0].all()
    assert not rewards[:, -1].any()


@pytest.mark.parametrize("task", [Cliff, Mine])
def test_it_goes_near_an_end_or_a_divergence_but_not_into_it(task):
    env = make(task, time_limit=10)
    steps, _ = play(env)
    assert steps[-1].mid()
    assert 0.3 < env.physics.data.qpos[0] <= 0.5


@pytest.mark.parametrize(("time_limit", "taken"), [(1.5, True), (20, False)])
def test_an_early_end_is_weighed_against_the_rest_of_the_episode(time_limit, taken):
    steps, _ = play(make(Prize, time_limit=time_limit), horizon=0.8)
    assert (steps[-1].reward > 1) == taken


def outcome(rewards, ends=None):
    still = np.zeros((rewards.shape[1], 1))
    return Trial(rewards, still[:, 0], np.zeros(1), still if ends is None else ends, still)


def test_when_every_plan_fails_the_one_that_lasts_longest_wins():
    search, tried = Search(np.zeros(1), Horizon(5, 5, 5, 5), seed=0), []

    def trial(plans):
        tried.append(plans)
        return outcome(np.where(np.arange(5)[:, None] < [1, 2, 4, 0], -1.0, np.nan))

    search.improve(4, trial)
    np.testing.assert_allclose([search.take_step() for _ in range(5)], tried[0][:, 2])


def test_with_no_reward_in_sight_it_heads_for_new_states():
    search = Search(np.zeros(1), Horizon(10, 10, 10, 10), seed=0)
    for _ in range(9):
        search.improve(16, lambda plans: outcome(np.zeros(plans.shape[:2]), plans.sum(axis=0)))
    assert abs(np.mean([search.take_step() for _ in range(10)])) > 0.9


@pytest.mark.parametrize("lean", [-0.04, 0.01, 0.03])
def test_halting_balances_what_would_fall_within_the_limits_of_the_actions(lean):
    def trial(plans):
        angle, speed = np.full(plans.shape[1], lean), 0
        for push in plans[..., 0]:
            acceleration = 20 * np.sin(angle) + 3 * push
            speed += 0.02 * acceleration
            angle += 0.02 * speed
        motions = np.stack([speed, 0.15 * acceleration], axis=1)
        return outcome(np.zeros(plans.shape[:2]))._replace(motions=motions)

    plan = np.zeros((40, 1))
    halted = halting.halt(plan, halting.count_knots(128, 1, 1), 128, trial)
    before, after = np.linalg.norm(trial(np.stack([plan, halted], axis=1)).motions, axis=1)
    assert before > 0.5
    assert after < 1e-3
    assert abs(halted).max() <= 1


class Spin(Seek):
    def get_reward(self, physics):
        return -abs(physics.data.qvel[..., 0] - 1.5)


def test_a_reward_for_moving_outweighs_the_wish_to_end_at_rest():
    xml = XML.replace('size="0.1"', 'size="0.1" contype="0"')
    env = pt.Environment(pt.Physics.from_xml_string(xml), Spin(), time_limit=3)
    time_steps, _ = play(env, samples=None, horizon=None, replan=None)
    assert np.mean([step.reward for step in time_steps[10:]]) > -0.4  # At rest it is -1.5.


def test_the_horizon_follows_what_the_rewards_are_like():
    search = Search(np.zeros(1), Horizon(15, 20, 30, 40), seed=0)

    def length_after(rewards):
        for _ in range(400):
            search.improve(2, lambda plans: outcome(np.outer(rewards(len(plans)), [1, 0.9])))
            search.take_step()
        return search.steps

    assert length_after(np.zeros) == 40
    assert length_after(np.ones) == 20
    assert length_after(lambda steps: 1 + np.arange(steps) % 2 * (np.arange(steps) < 9)) == 15
    assert length_after(lambda steps: np.linspace(1, 0, steps)) == 30
    assert length_after(np.ones) == 30


def test_horizon_and_replan_are_seconds(monkeypatch):
    shapes, run = [], Rollouts.run
    monkeypatch.setattr(Rollouts, "run", lambda s, p: shapes.append(p.shape) or run(s, p))
    play(make(), samples=5, horizon=0.4, replan=0.25)
    assert shapes == [(8, 5, 1)] * (3 + 30 // 5)  # The first plan takes three rounds more.


def test_it_draws_no_pixels_of_its_own(monkeypatch):
    env = pixels.Wrapper(make(time_limit=0.2), render_kwargs={"height": 8, "width": 8})
    first = env.reset()
    monkeypatch.setattr(pixels.Wrapper, "_observe", None)
    assert pt.Planner(env, 0, samples=4)(first).shape == (1,)


def test_it_follows_a_change_of_the_model_or_the_time_limit():
    env = make()
    planner = pt.Planner(env, 0, samples=24, horizon=0.5)
    env.physics.reload_from_xml_string(XML.replace('gear="10"', 'gear="-10"'))
    env.configure(time_limit=2.5)
    assert episodes.run_episodes(env, planner).lengths == [50]
    assert abs(env.observe()["miss"]) < 0.1


def test_each_row_may_have_a_model_of_its_own():
    envs = suite.load_batch("lqr", "lqr_2_1", 2, seed=0)
    planner, first = pt.Planner(envs, 0, samples=3, horizon=0.1), envs.reset()
    before = pickle.dumps(adapt(envs).snapshot().rows)
    assert planner(first).shape == (2, 1)
    assert pickle.dumps(adapt(envs).snapshot().rows) == before


def test_unit_actions_cover_each_spec_from_end_to_end():
    actions = UnitActions(
        (
            specs.BoundedArray((2,), np.float32, [2, -3], [4, 1]),
            specs.Array((), float),
            specs.BoundedArray((1,), int, -1, 2),
        )
    )
    np.testing.assert_equal(actions.decode(-np.ones(4)), ([2, -3], -1, [-1]))
    np.testing.assert_equal(actions.decode(np.ones(4)), ([4, 1], 1, [2]))
    np.testing.assert_equal(actions.decode(actions.zero), ([2, 0], 0, [0]))
    assert [part.dtype for part in actions.decode(actions.zero)] == [np.float32, float, int]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": 0}, "samples must be a whole number"),
        ({"samples": 1}, "samples must be at least 2"),
        ({"horizon": 0}, "horizon must be a finite number above 0, got 0"),
        ({"horizon": np.inf}, "horizon must be"),
        ({"replan": np.nan}, "replan must be"),
        ({"horizon": 0.5, "replan": 1}, "plans of 0.5 s would run out"),
        ({"seed": -1}, "a seed must be"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        pt.Planner(make(), **options)


def test_what_cannot_be_copied_is_refused():
    with pytest.raises(NotImplementedError, match="snapshots need a physics_tasks environment"):
        pt.Planner(Reversed(None))
    with pytest.raises(TypeError, match=r"wrap the environment before pt\.batch"):
        pt.Planner(Reversed(pt.batch(make(), 2)))


def test_it_is_the_policy_called_plan_and_only_it_takes_options():
    assert policies.make_policy("plan", make(), 0, samples=7, horizon=None).samples == 7
    assert policies.make_policy("zero", make(), 0, samples=None)(None) == [0]
    with pytest.raises(ValueError, match="only the policy 'plan' takes samples"):
        policies.make_policy("random", make(), 0, samples=7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("domain", "task", "steps"),
    [("cartpole", "swingup", 330), ("walker", "walk", 120), ("reacher", "easy", 120)],
)
def test_its_defaults_solve_a_task(domain, task, steps):
    env, rewards = suite.load(domain, task, {"random": 0}), []
    watchers = [lambda step, _: rewards.append(step.reward)]
    episodes.run_episodes(env, pt.Planner(env, 0), max_steps=steps, watchers=watchers)
    assert np.mean(rewards[-20:]) > 0.85


@pytest.mark.slow
def test_it_keeps_the_acrobot_balanced():
    env, rewards = suite.load("acrobot", "swingup_sparse", {"random": 0}), []
    watchers = [lambda step, _: rewards.append(step.reward)]
    episodes.run_episodes(env, pt.Planner(env, 0), max_steps=800, watchers=watchers)
    assert min(rewards[-250:]) == 1


def test_the_rollouts_are_compiled_where_they_can_be_unless_a_back_end_is_named(batches_made):
    env, small = suite.load("cartpole", "swingup", {"random": 0}), (0, 4, 0.05)
    exact, fast = pt.Planner(env, *small, backend="mujoco"), pt.Planner(env, *small)
    assert (batches_made, env.backend) == (["mujoco", "compiled"], "mujoco")
    np.testing.assert_allclose(fast(first := env.reset()), exact(first), atol=1e-6)

    xml = XML.replace('gravity="0 0 0"', 'gravity="0 0 0" integrator="implicit"')
    refused = pt.Environment(pt.Physics.from_xml_string(xml), Seek(), time_limit=1.5)
    assert abs(play(refused)[0][-1].observation["miss"]) < 0.1
    with pytest.raises(ValueError, match="implicit integrator"):
        pt.Planner(refused, backend="compiled")
