import numpy as np
import pytest
from dm_env import specs

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.loop_batch import LoopBatch
from physics_tasks.models import log
from physics_tasks.tools.policies import make_policy
from tests import reference, toys
from tests.compare import assert_close, assert_same_step, row

either_kind = pytest.mark.parametrize("task", [toys.Reach, toys.Classic])


def with_singles(task, num_envs=4, threads=None):
    envs = pt.batch(toys.make(task), num_envs, seed=3, num_threads=threads)
    assert isinstance(envs, ArrayBatch if issubclass(task, pt.ArrayTask) else LoopBatch)
    return envs, [toys.make(task, seed) for seed in envs.seeds]


def follow(envs, singles, steps):
    ends = np.zeros(2, int)
    for actions in toys.actions(steps, len(singles)):
        batched = envs.step(actions)
        for i, env in enumerate(singles):
            alone = env.step(actions[i])
            assert_same_step(row(batched, i), alone, 1e-12)
            assert_close(envs.physics.get_state()[i], env.physics.get_state())
            assert envs.terminated[i] == (alone.last() and alone.discount == 0)
            assert envs.truncated[i] == (alone.last() and alone.discount == 1)
        ends += envs.terminated.sum(), envs.truncated.sum()
    return ends


@either_kind
@pytest.mark.parametrize("threads", [1, 3])
def test_each_row_equals_a_single_environment_through_resets(task, threads):
    assert follow(*with_singles(task, threads=threads), steps=60).min() > 2


def test_resets_on_threads_give_the_same_rows():
    class Parallel(toys.Reach):
        parallel_resets = True

    follow(*with_singles(Parallel, 9, threads=4), steps=30)


def test_step_time_hooks_run_once_for_all_rows():
    calls = []

    class Counted(toys.Reach):
        def get_reward(self, physics):
            calls.append(physics.batch_shape)
            return super().get_reward(physics)

    envs = pt.batch(toys.make(Counted), 50)
    envs.reset(), envs.step(np.zeros((50, 2)))
    assert calls == [(50,)]


def test_another_librarys_environment_runs_behind_the_same_interface():
    envs = pt.batch(lambda: reference.load("pendulum", "swingup", 0), 2, seed=[5, 6])
    ours = suite.load_batch("pendulum", "swingup", 2, seed=[5, 6])
    for actions in reference.random_actions(ours.action_spec(), 0, 5, 2):
        assert_same_step(envs.step(actions), ours.step(actions), 1e-9)


def test_derived_seeds_share_no_row_and_do_not_depend_on_the_size():
    seeds = [pt.batch(toys.make(random=None), 200, seed).seeds for seed in (0, 1, None)]
    assert len({*seeds[0], *seeds[1], *seeds[2]}) == 600
    assert pt.batch(toys.make(), 2, 0).seeds == seeds[0][:2]
    assert pt.batch(toys.make(), 2, [8, 9]).seeds == [8, 9]


@either_kind
def test_a_mask_resets_or_steps_some_rows_and_the_others_wait(task):
    envs, singles = with_singles(task)
    follow(envs, singles, steps=3)
    random = np.random.default_rng(0)
    for actions in toys.actions(40, 4):
        mask, resets = random.random(4) < 0.5, random.random() < 0.3
        actions[~mask] = np.nan
        batched = envs.reset(mask) if resets else envs.step(actions, mask)
        for i in np.flatnonzero(mask):
            alone = singles[i].reset() if resets else singles[i].step(actions[i])
            assert_same_step(row(batched, i), alone, 1e-12)
        assert not batched.reward[~mask].any()
    follow(envs, singles, steps=12)


@either_kind
def test_a_seed_at_reset_gives_a_new_batchs_episodes(task):
    envs, _ = with_singles(task)
    envs.step(None)
    first = envs.reset(seed=[7, 8, 9, 10])
    singles = [toys.make(task, seed) for seed in (7, 8, 9, 10)]
    for i, env in enumerate(singles):
        assert_same_step(row(first, i), env.reset(), 1e-12)
    follow(envs, singles, steps=12)


@either_kind
def test_a_diverged_row_ends_each_time_and_spares_its_neighbours(task):
    envs, singles = with_singles(task, 2)
    for _ in range(2):
        good = envs.reset()
        singles[0].reset()
        step = envs.step([[1, 0], toys.EXPLOSIVE])
        assert envs.diverged.tolist() == [False, True]
        assert (step.last()[1], step.reward[1], step.discount[1]) == (True, 0, 0)
        assert_close(row(step, 1).observation, row(good, 1).observation)
        assert_same_step(row(step, 0), singles[0].step([1, 0]), 1e-12)
        step = envs.step(np.zeros((2, 2)))
        assert_same_step(row(step, 0), singles[0].step([0, 0]), 1e-12)
        assert step.first()[1]
        assert not envs.diverged.any()


def test_divergence_is_logged_but_not_for_every_row_and_step(caplog, monkeypatch):
    monkeypatch.setattr("physics_tasks.log._last_warned", {})
    envs = pt.batch(toys.make(), 8)
    with log.ignoring("nothing"):  # Puts our handler in place of the oracle's.
        for _ in range(40):
            envs.step([toys.EXPLOSIVE] * 8)
    assert "diverged" in caplog.text
    assert len(caplog.records) <= 4


@either_kind
@pytest.mark.parametrize(
    ("actions", "message"),
    [([[0, 0], [0, np.nan]], "'lift' in row 1 is nan"), ([0, 0], r"expected shape \(2, 2\)")],
)
def test_a_bad_action_names_its_row_and_changes_nothing(task, actions, message):
    envs, singles = with_singles(task, 2)
    follow(envs, singles, steps=1)
    with pytest.raises(ValueError, match=message):
        envs.step(actions)
    follow(envs, singles, steps=12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "num_envs"),
        ((2.0,), "num_envs"),
        ((2, [1]), "1 seeds for 2"),
        ((2, -1), "a seed must be"),
        ((2, 0, 0), "num_threads"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        pt.batch(toys.make(), *arguments)


class Undeclared(toys.Reach):
    model_edits = ("site_pos",)


class StateOnSelf(toys.Reach):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.goal = self.random.rand()


class ForgottenAxis(toys.Reach):
    def get_reward(self, physics):
        return np.linalg.norm(physics.data.qpos)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (Undeclared, "model_edits = .*dof_damping"),
        (StateOnSelf, "self.episode.goal"),
        (ForgottenAxis, "axis=-1"),
    ],
)
def test_a_task_that_would_mix_its_rows_is_refused(task, message):
    envs = pt.batch(toys.make(task), 2)
    with pytest.raises(ValueError, match=message):
        [envs.step(action) for action in toys.actions(2, 2)]


def test_results_are_the_callers_own():
    envs, _ = with_singles(toys.Reach, 2)
    envs.reset()
    step = envs.step(np.zeros((2, 2)))
    kept = row(step, 1).observation["position"].copy()
    step.observation["position"][:] = 9
    assert_close(envs.reset([True, False]).observation["position"][1], kept)


@pytest.mark.parametrize("part", ["model", "task"])
def test_a_factory_that_builds_from_its_seed_gives_each_row_its_own(part):
    def factory(random):
        mass, reach = (1 + random % 2, 0.3) if part == "model" else (1, 0.1 + random % 2)
        physics = pt.Physics.from_xml_string(toys.SLIDER.replace('mass="1"', f'mass="{mass}"'))
        env = pt.Environment(physics, toys.Reach(reach), time_limit=0.2)
        env.reseed(random)
        return env

    follow(pt.batch(factory, 3, [0, 2, 3]), [factory(seed) for seed in (0, 2, 3)], steps=25)


@either_kind
def test_a_list_of_action_specs_keeps_rows_and_parts_apart(task):
    class Pair(task):
        def action_spec(self, physics):
            return [specs.Array((), float), specs.Array((), float)]

        def before_step(self, action, physics):
            physics.set_control(np.stack(action, axis=-1))

    envs = pt.batch(toys.make(Pair), 2)
    envs.reset(), envs.step([[1, 2], [3, 4]])
    assert envs.physics.control().tolist() == [[1, 3], [2, 4]]
    envs.step(make_policy("random", envs)(None))


def test_an_edit_that_mujoco_would_skip_takes_effect_alone_in_rows_and_after_a_restore():
    class Floats(toys.Reach):
        model_edits = (*toys.Reach.model_edits, "body_gravcomp")

        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            physics.model.body_gravcomp[1] = 3

    envs, singles = with_singles(Floats, 2)
    follow(envs, singles, steps=2)
    singles[0], snapshot = toys.make(Floats), singles[0].snapshot()
    singles[0].restore(snapshot)
    follow(envs, singles, steps=2)
    assert (envs.physics.data.qvel[:, 1] > 0.5).all()


def test_sensors_with_an_interval_leave_rows_apart():
    sampled = '<subtreelinvel body="puck" interval="0.05" nsample="1"/></sensor>'
    physics = pt.Physics.from_xml_string(toys.SLIDER.replace("</sensor>", sampled))
    envs = pt.batch(env := pt.Environment(physics, toys.Reach(9)), 3, [0, 1, 2], num_threads=1)
    env.reseed(1)
    for actions in toys.actions(8, 3):
        envs.step(actions), env.step(actions[1])
        assert_close(envs.physics.data.subtree_linvel[1], physics.data.subtree_linvel)
