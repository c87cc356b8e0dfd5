"""A dataset holds one job's episodes, and storing or resuming changes none of them."""

import dataclasses
import json
import shutil
import threading
from pathlib import Path

import minari
import numpy as np
import pytest
from dm_env import specs

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.seeds import derived_seeds
from tests import toys
from tests.stored import recipes
from tests.tools.collect.stored import assert_same_episodes, contents, interrupted

STEPS = 30
# What the task and the policy read. A test edits it as a user would edit their code.
EDITS = {}
# Of the six episodes, only the third has this goal, and only from this time on does an edit show.
GOAL = np.random.RandomState(derived_seeds(1, range(6))[2]).uniform()
LATE = 0.275


def edit(name, goal, time=1.0):
    return EDITS.get(name, 0) * (goal == GOAL) * (time > LATE)


@dataclasses.dataclass
class Editable(pt.ArrayTask):
    def initialize_episode(self, physics):
        self.episode.goal = self.random.uniform()
        physics.data.qvel[0] = edit("reset", self.episode.goal)

    def action_spec(self, physics):
        return specs.BoundedArray((2,), float, -1, 1 + EDITS.get("bounds", 0))

    def _edit(self, name, physics):
        return edit(name, self.episode.goal, physics.data.time)

    def get_observation(self, physics):
        speed = physics.data.qvel[..., 0] + self._edit("observation", physics)
        return pt.Observation(speed=speed, goal=self.episode.goal, time=physics.data.time)

    def get_reward(self, physics):
        return physics.data.qpos[..., 0] + self._edit("reward", physics)

    def get_termination(self, physics):
        return pt.end_where(self._edit("termination", physics) > 0)


def steer(time_step):
    seen = time_step.observation
    push = 0.5 * seen["goal"] + edit("policy", seen["goal"], seen["time"])
    return np.stack([push, 0 * push], -1)


@pytest.fixture(autouse=True)
def editable(monkeypatch):
    monkeypatch.setitem(suite.registry.DOMAINS, "slider", {})
    suite.register("slider", "editable")(lambda: pt.Environment(toys.slider(), Editable()))
    yield
    EDITS.clear()


def collect(dataset, policy=steer, tasks="slider-editable", **options):
    options = {"max_steps": STEPS, "batch_size": 2, "progress": False} | options
    return pt.collect(tasks, 6, 1, dataset, policy, **options)[-1]


@pytest.mark.slow
@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize(
    ("name", "difference"),
    [
        ("reward", r"episode 2 has rewards\[27\]"),
        ("observation", r"episode 2 has observations/speed\[28\]"),
        ("termination", r"episode 2 has terminations\[27\] = False, not True"),
        ("reset", r"episode 2 has observations/speed\[0\] = 0.0, not 1e-08"),
        ("policy", r"episode 2 has actions\[28, 0\]"),
        ("bounds", "action_space is not"),
    ],
)
def test_a_small_late_edit_in_one_episode_is_refused(datasets, finished, name, difference):
    if finished:
        collect("test-v0")
    else:
        with interrupted(after=4):
            collect("test-v0")
    before = contents(datasets)
    EDITS[name] = 1e-8
    with pytest.raises(FileExistsError, match=difference):
        collect("test-v0")
    assert contents(datasets) == before


def test_an_edit_that_no_stored_episode_shows_leaves_a_dataset_of_the_edited_job():
    with interrupted(after=2):
        collect("resumed-v0")
    EDITS["reward"] = 1
    assert collect("resumed-v0").mean_return == collect("whole-v0").mean_return
    assert assert_same_episodes("resumed-v0", "whole-v0") == 6


def test_a_refusal_for_one_task_comes_before_another_is_written(datasets):
    collect("test-v0", "zero", ["pendulum-swingup", "slider-editable"])
    before = contents(datasets)
    EDITS["reward"] = 1
    with pytest.raises(FileExistsError, match="rewards"):
        collect("test-v0", "zero", ["cartpole-swingup", "slider-editable"])
    assert contents(datasets) == before


class Clock:
    """Has state, and cannot be copied."""

    def __init__(self):
        self.calls, self.lock = 0, threading.Lock()

    def __call__(self, time_step):
        self.calls += 1
        return np.full((len(time_step.reward), 2), np.sin(self.calls / 7))


def own_noise():
    random = np.random.default_rng(0)
    return lambda time_step: random.normal(0, 0.3, (len(time_step.reward), 2))


def network():
    random = np.random.default_rng(0)
    inner, outer = (random.normal(0, 0.1, s).astype("f4") for s in [(3, 256), (256, 2)])
    return lambda step: (
        np.tanh(np.stack([*step.observation.values()], -1, dtype="f4") @ inner) @ outer
    )


@pytest.mark.parametrize("make", [Clock, own_noise, network])
def test_storing_and_resuming_at_any_batch_size_change_no_episode(make):
    expected = collect(None, make())
    with interrupted(after=2):
        collect("resumed-v0", make())
    for dataset, size in [("whole-v0", 2), ("resumed-v0", 1), ("resumed-v0", 5)]:
        summary = collect(dataset, make(), batch_size=size)
        assert summary == dataclasses.replace(expected, dataset=dataset)
    assert assert_same_episodes("resumed-v0", "whole-v0") == 6


def test_storing_does_not_change_the_size_of_the_batches_that_a_policy_sees(monkeypatch):
    monkeypatch.setattr("physics_tasks.tools.collect.job._BYTES_A_BATCH", 40 * STEPS * 4)
    plain, stored = (collect(name, Clock(), batch_size=None) for name in (None, "test-v0"))
    assert plain.mean_return == stored.mean_return


def test_a_built_in_policy_resumes_at_another_batch_size():
    with interrupted(after=2):
        collect("resumed-v0", "random")
    collect("resumed-v0", "random", batch_size=3), collect("whole-v0", "random")
    assert assert_same_episodes("resumed-v0", "whole-v0") == 6


@pytest.mark.parametrize("name", ["part-0.arrow", "metadata.json"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"{")])
def test_a_damaged_episode_is_named(datasets, name, damage):
    collect("test-v0")
    damage(datasets / "test-v0" / "data" / "3" / name)
    with pytest.raises(FileExistsError, match="damaged episode 3"):
        collect("test-v0")


def test_an_unfinished_dataset_of_version_1_resumes_and_one_of_a_later_version_is_refused(datasets):
    shutil.copytree(Path(recipes.__file__).with_name("version_1") / "datasets", datasets)
    data = datasets / recipes.DATASET / "data"
    metadata = json.loads((data / "metadata.json").read_text())
    own = metadata["physics_tasks"]
    (whole,) = pt.collect(dataset="whole-v0", **recipes.JOB)
    current = minari.load_dataset("whole-v0").storage.metadata["physics_tasks"]
    own["model_sha256"] = current["model_sha256"]  # These two follow the installed MuJoCo.
    own["versions"]["mujoco"] = current["versions"]["mujoco"]
    assert own["versions"] != current["versions"]
    own["summary"]["episodes"] = metadata["total_episodes"] = 2
    shutil.rmtree(data / "2")
    first = contents(data / "0")

    (data / "metadata.json").write_text(json.dumps(metadata))
    (resumed,) = pt.collect(dataset=recipes.DATASET, **recipes.JOB)
    dataset = minari.load_dataset(recipes.DATASET)
    assert (resumed.mean_return, len(dataset), dataset.total_steps) == (whole.mean_return, 3, 18)
    assert contents(data / "0") == first
    assert dataset.storage.metadata["physics_tasks"]["versions"] == current["versions"]

    own["versions"]["mujoco"] = "3.0.0"
    (data / "metadata.json").write_text(json.dumps(metadata))
    with pytest.raises(FileExistsError, match=r"its versions is .*3\.0\.0"):
        pt.collect(dataset=recipes.DATASET, **recipes.JOB)

    own["format_version"] = 99
    (data / "metadata.json").write_text(json.dumps(metadata))
    with pytest.raises(FileExistsError, match="99, from a later release"):
        pt.collect(dataset=recipes.DATASET, **recipes.JOB)
