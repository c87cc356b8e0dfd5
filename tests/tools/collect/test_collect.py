import errno
import json
import signal
import subprocess
import sys

import minari
import mujoco
import numpy as np
import pytest
from scipy import stats

import physics_tasks as pt
from physics_tasks import atomic, suite
from physics_tasks.cli.main import main
from physics_tasks.tools.collect import PolicyError
from physics_tasks.tools.collect.dataset import Dataset
from physics_tasks.tools.collect.job import Job
from tests import toys
from tests.compare import assert_close
from tests.compose.models import HOPPER
from tests.tools.collect.stored import assert_same_episodes, contents


def collect(dataset=None, task="cartpole-swingup", episodes=5, **options):
    return pt.collect(task, episodes, dataset=dataset, **{"max_steps": 12, "seed": 1} | options)


def wobble(time_step, random):
    return random.normal(time_step.observation["velocity"][:, :1], 0.5)


def reckless(time_step):
    return np.where(time_step.observation["goal"][:, None] > 0, toys.EXPLOSIVE, 0)


@pytest.fixture
def slider(monkeypatch):
    monkeypatch.setitem(suite.registry.DOMAINS, "slider", {})
    suite.register("slider", "reach")(lambda: toys.make(toys.Reach))
    suite.register("slider", "classic")(lambda: toys.make(toys.Classic))


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("walker-walk", {}),
        ("arm-reach", {"max_steps": None}),
        (
            "reacher-easy",
            {"pixels": {"height": 32, "width": 40}, "task_kwargs": {"time_limit": 0.1}},
        ),
        ("slider-reach", {}),
        ("slider-classic", {}),
    ],
)
def test_stored_actions_replay_to_the_stored_observations(slider, task, options):
    (summary,) = collect("mine/test-v0", task, **options)
    dataset = minari.load_dataset("mine/test-v0")
    env = dataset.recover_environment()
    facts = list(dataset.storage.get_episode_metadata(range(5)))
    for episode, fact in zip(dataset, facts, strict=True):
        seen = [env.reset(seed=fact["seed"])[0]]
        for i, action in enumerate(episode.actions):
            observation, reward, *ends, info = env.step(action)
            seen.append(observation)
            assert reward == pytest.approx(episode.rewards[i], abs=1e-12)
            assert ends[0] == episode.terminations[i]
            assert any(ends) == (episode.terminations[i] ^ episode.truncations[i])
            if "is_success" in info:
                assert info["is_success"] == episode.infos["is_success"][i + 1]
        assert any(ends)
        for key, stored in episode.observations.items():
            assert_close(stored, np.array([one[key] for one in seen]), 1e-12, key)
    assert summary.mean_return == pytest.approx(np.mean([e.rewards.sum() for e in dataset]))
    assert (summary.episodes, summary.steps) == (len(dataset), dataset.total_steps)


def test_it_records_seeds_action_names_and_versions():
    collect("mine/test-v0")
    assert list(minari.list_local_datasets()) == ["mine/test-v0"]
    storage = minari.load_dataset("mine/test-v0").storage
    seeds = [fact["seed"] for fact in storage.get_episode_metadata(range(5))]
    assert seeds == pt.batch(toys.make(), 5, seed=1).seeds
    own = storage.metadata["physics_tasks"]
    assert own["action_names"] == ["slide"]
    assert own["versions"] == {"physics_tasks": pt.__version__, "mujoco": mujoco.__version__}
    assert len(own["model_sha256"]) == 64


@pytest.mark.parametrize("policy", ["random", "plan", wobble])
@pytest.mark.slow
def test_the_batch_size_and_threads_leave_no_trace(policy):
    options = {"policy": policy, "episodes": 3, "max_steps": 3 if policy == "plan" else 120}
    first = collect("a-v0", batch_size=3, num_threads=2, **options)[0]
    second = collect("b-v0", batch_size=2, num_threads=1, **options)[0]
    assert assert_same_episodes("a-v0", "b-v0") == 3
    assert first.interval == second.interval


class Remembering(toys.Reach):
    """Carries a variable, an edit and a cache from each episode into the next."""

    first = None

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.episode.count = getattr(self.episode, "count", 0) + 1
        physics.model.dof_damping[:] += self.random.uniform()

    def get_reward(self, physics):
        if self.first is None:
            self.first = physics.data.qpos[..., 0].copy()
        return self.first + self.episode.count + physics.data.qvel[..., 0]


@pytest.mark.parametrize("backend", ["mujoco", "compiled"])
def test_a_batch_that_plays_again_remembers_nothing(slider, backend):
    suite.register("slider", "remember")(lambda: toys.make(Remembering))
    for name, size in (("a-v0", 6), ("b-v0", 2)):
        collect(name, "slider-remember", 6, batch_size=size, backend=backend)
    assert assert_same_episodes("a-v0", "b-v0") == 6


@pytest.mark.slow
@pytest.mark.parametrize("task", ["-".join(pair) for pair in suite.ALL_TASKS])
def test_on_every_task_one_row_gives_the_bits_of_many(task):
    collect("a-v0", task, 5, batch_size=5), collect("b-v0", task, 5, batch_size=2)
    assert assert_same_episodes("a-v0", "b-v0") == 5


def test_a_diverged_episode_is_marked_and_is_no_termination(slider):
    (summary,) = collect("test-v0", "slider-reach", 8, policy=reckless)
    dataset = minari.load_dataset("test-v0")
    for episode, fact in zip(dataset, dataset.storage.get_episode_metadata(range(8)), strict=True):
        diverged = episode.observations["goal"][0] > 0
        assert fact["diverged"] == episode.infos["diverged"][-1] == diverged
        assert not (diverged and episode.terminations.any())
        summary.diverged -= diverged
    assert summary.diverged == 0 < sum(e.infos["diverged"].any() for e in dataset) < 8


def test_evaluation_stores_nothing_and_gives_students_interval(datasets, capsys):
    words = "collect pendulum cartpole-swingup --episodes 5 --seed 1 --max-steps 12"
    assert main([*words.split(), "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [row["task"] for row in rows] == ["pendulum-swingup", "cartpole-swingup"]
    assert not datasets.exists()

    assert main([*words.split(), "--dataset", "mine/test-v0"]) == 0
    assert "mine/pendulum-swingup/test-v0" in capsys.readouterr().out
    returns = [e.rewards.sum() for e in minari.load_dataset("mine/cartpole-swingup/test-v0")]
    expected = stats.ttest_1samp(returns, 0).confidence_interval()
    np.testing.assert_allclose(rows[1]["interval"], expected)


@pytest.mark.slow
def test_a_full_disk_at_any_write_leaves_whole_episodes_and_the_job_resumes(monkeypatch):
    (whole,), write, room = collect("whole-v0"), atomic.write, [0]

    def write_until_full(path, content):
        room[0] -= 1
        if room[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(atomic, "write", write_until_full)
    kept = []
    for room[0] in (0, 1, 4, 5, 7):
        with pytest.raises(OSError, match="No space"):
            collect("broken-v0", batch_size=2)
        kept.append(assert_same_episodes("broken-v0", "whole-v0"))
    assert kept == [0, 0, 0, 2, 4]
    room[0] = 99
    assert collect("broken-v0")[0].interval == whole.interval
    assert assert_same_episodes("broken-v0", "whole-v0") == 5


@pytest.mark.slow
def test_a_killed_driver_resumes_with_the_same_command(tmp_path):
    (tmp_path / "mortal.py").write_text(
        "import os, pathlib\n"
        "calls, mark = 0, pathlib.Path(__file__).with_suffix('.dead')\n"
        "def act(time_step):\n"
        "    global calls\n"
        "    calls += 1\n"
        "    if calls == 30 and not mark.exists():\n"
        "        mark.touch(), os.kill(os.getpid(), 9)\n"
        "    return time_step.observation['position'][:, :1]\n"
    )

    def run(dataset):
        words = "collect cartpole-swingup --episodes 7 --max-steps 12 --batch-size 2"
        command = [sys.executable, "-m", "physics_tasks", *words.split(), "--dataset", dataset]
        return subprocess.run([*command, "--policy", f"{tmp_path}/mortal.py:act"]).returncode

    assert (run("broken-v0"), run("whole-v0")) == (-signal.SIGKILL, 0)
    assert assert_same_episodes("broken-v0", "whole-v0") == 4
    assert run("broken-v0") == 0
    assert assert_same_episodes("broken-v0", "whole-v0") == 7


def test_a_dataset_from_a_different_job_is_left_as_it_is(datasets):
    def push(time_step):
        return np.full((len(time_step.reward), 1), force)

    force = 1
    collect("mine/test-v0", policy=push)
    before = contents(datasets)
    collect("mine/test-v0", policy=push)
    for change, message in [
        ({"seed": 2}, "seed is 1, not 2"),
        ({"episodes": 6}, "episodes is 5"),
        ({"task": "cartpole-balance"}, "task is cartpole-swingup"),
        ({"policy": "zero"}, "policy is"),
        ({"task_kwargs": {"time_limit": 3}}, "task_kwargs"),
    ]:
        with pytest.raises(FileExistsError, match=message):
            collect("mine/test-v0", **{"policy": push} | change)
    force = 0.5
    with pytest.raises(FileExistsError, match=r"episode 0 has actions\[0, 0\] = 1.0, not 0.5"):
        collect("mine/test-v0", policy=push)
    assert contents(datasets) == before

    (datasets / "theirs-v0").mkdir()
    with pytest.raises(FileExistsError, match="did not make it"):
        collect("theirs-v0")


def test_two_jobs_cannot_write_one_dataset():
    job = Job("cartpole-swingup", {}, 5, 1, "random", None, 12, stores=True)
    with Dataset("test-v0", job), pytest.raises(RuntimeError, match="another job is writing"):
        collect("test-v0")


def test_a_policy_that_raises_fails_with_its_traceback_and_leaves_no_dataset(datasets):
    with pytest.raises(PolicyError, match=r"(?s)in <lambda>.*KeyError: 'speed'"):
        collect("test-v0", policy=lambda time_step: time_step.observation["speed"])
    assert not contents(datasets)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dataset": "no-version"}, "NAME-v0"),
        ({"dataset": "a/short-v0"}, "at least two of those in a namespace"),
        ({"dataset": "../up-v0"}, "NAME-v0"),
        ({"episodes": 0}, "episodes"),
        ({"batch_size": 0}, "batch_size"),
        ({"policy": "plna"}, "did you mean 'plan'"),
        ({"pixels": {"camera_id": "fxied"}}, "did you mean 'fixed'"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        collect(**options)


def test_jobs_with_other_seeds_combine():
    collect("a-v0", seed=0), collect("b-v0", seed=1)
    parts = [minari.load_dataset(name) for name in ("a-v0", "b-v0")]
    both = minari.combine_datasets(parts, "both-v0")
    assert_close(both[9].observations, parts[1][4].observations)
    assert_close(both[9].infos, parts[1][4].infos)


def test_facts_survive_combining_a_selection_and_combining_again(slider):
    for seed in (0, 1):
        collect(f"part{seed}-v0", "slider-reach", seed=seed, policy=reckless)
    a, b = (minari.load_dataset(f"part{seed}-v0") for seed in (0, 1))
    both = minari.combine_datasets([a, b.filter_episodes(lambda e: e.id > 2)], "both-v0")
    again = minari.combine_datasets([b, both], "again-v0")

    def facts(dataset):
        found = dataset.storage.get_episode_metadata(range(len(dataset)))
        return [(one["seed"], one["rewards_sum"], one["diverged"]) for one in found]

    assert facts(again) == facts(b) + facts(a) + facts(b)[3:]
    assert {diverged for *_, diverged in facts(again)} == {True, False}


class Wasteful(toys.Reach):
    """Reads `ctrl` as it was given, and writes to the action."""

    def before_step(self, action, physics):
        action *= 0.5
        super().before_step(action, physics)

    def get_reward(self, physics):
        return -np.sum(physics.data.ctrl**2, axis=-1)


@pytest.mark.parametrize(
    ("task", "action", "stored"),
    [
        ("slider-wasteful", [3, -7], [1, -7]),
        ("Pendulum-v1", [-2.1], [-2]),
        ("Pendulum-v1", [0.1], [0.1]),
    ],
)
def test_actions_are_stored_within_their_space_and_replay(slider, task, action, stored):
    suite.register("slider", "wasteful")(lambda: toys.make(Wasteful))

    def policy(time_step):
        return [action] * len(time_step.reward)

    (plain,), (kept,) = (collect(name, task, 2, policy=policy) for name in (None, "test-v0"))
    assert plain.mean_return == kept.mean_return
    dataset = minari.load_dataset("test-v0")
    env = dataset.recover_environment()
    for episode, fact in zip(dataset, dataset.storage.get_episode_metadata([0, 1]), strict=True):
        assert all(map(dataset.action_space.contains, episode.actions))
        assert (episode.actions == np.array(stored, dataset.action_space.dtype)).all()
        env.reset(seed=fact["seed"])
        assert [env.step(one.copy())[1] for one in episode.actions] == episode.rewards.tolist()


def test_an_environment_is_refused_in_place_of_a_name():
    with pytest.raises(TypeError, match="register"):
        pt.collect(pt.make("cartpole-swingup"), 2)


def test_an_action_that_is_not_finite_is_refused_and_not_clipped():
    with pytest.raises(ValueError, match="is inf; it must be finite"):
        collect(policy=lambda time_step: np.full((5, 1), np.inf))


def test_what_minari_cannot_store_is_refused(tmp_path):
    (model := tmp_path / "ball.xml").write_text(
        '<mujoco><worldbody><body><freejoint/><geom size="1"/></body></worldbody></mujoco>'
    )
    with pytest.raises(ValueError, match=r"empty array.*action"):
        collect("test-v0", str(model))
    with pytest.raises(ValueError, match="the name data"):
        collect("data/test-v0")


@pytest.mark.parametrize(
    ("given", "stored", "knee"), [({}, {"keyframe": 0}, 0.4), ({"keyframe": False}, {}, 0)]
)
def test_a_model_files_dataset_recovers_its_start_which_without_a_keyframe_is_the_models_pose(
    given, stored, knee, tmp_path
):
    (path := tmp_path / "robot.xml").write_text(HOPPER)
    collect("test-v0", str(path), 1, task_kwargs=given)
    dataset = minari.load_dataset("test-v0")
    assert dataset.env_spec.kwargs["kwargs"] == stored
    assert dataset.recover_environment().reset()[0]["qpos"][7] == knee
    assert dataset[0].observations["qpos"][0, 7] == knee
