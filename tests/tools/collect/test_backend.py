"""Collecting on the compiled back end."""

import json

import minari
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from tests import toys
from tests.tools.collect.stored import assert_same_episodes, interrupted

JOB = {"episodes": 2, "max_steps": 5, "num_threads": 1, "progress": False}


def collect(dataset, **settings):
    return pt.collect("cartpole-swingup", dataset=dataset, **JOB | settings)


def test_the_episodes_and_their_plans_run_on_the_back_end(batches_made):
    collect(None, policy="plan", episodes=1, max_steps=1, backend="compiled")
    assert set(batches_made) == {"compiled"}


def assert_replays_exactly(dataset_id, backend):
    dataset = minari.load_dataset(dataset_id)
    assert dataset.storage.metadata["physics_tasks"]["backend"] == backend
    recovered = dataset.recover_environment()
    assert recovered.unwrapped.env.physics.backend.name == backend
    for episode in dataset:
        (facts,) = dataset.storage.get_episode_metadata([episode.id])
        recovered.reset(seed=facts["seed"])
        steps = [recovered.step(action) for action in episode.actions]
        assert [step[1] for step in steps] == episode.rewards.tolist()
        for name, stored in episode.observations.items():
            np.testing.assert_array_equal([step[0][name] for step in steps], stored[1:])


def test_a_dataset_names_its_back_end_and_replays_exactly_on_it():
    collect("fast-v0", backend="compiled")
    assert_replays_exactly("fast-v0", "compiled")


def test_a_task_that_chooses_another_back_end_replays_on_the_datasets(monkeypatch):
    monkeypatch.setitem(suite.registry.DOMAINS, "own", {})
    suite.register("own", "fast")(lambda: toys.make(backend="compiled"))
    pt.collect("own-fast", dataset="plain-v0", **JOB)
    assert_replays_exactly("plain-v0", "mujoco")


@pytest.mark.slow
@pytest.mark.xdist_group("ray")
def test_a_robots_dataset_is_the_same_on_ray_and_replays_exactly(menagerie):
    job = JOB | {"episodes": 4, "max_steps": 30, "backend": "compiled"}
    pt.collect("go1-walk", dataset="here-v0", **job)
    pt.collect("go1-walk", dataset="ray-v0", ray="local", batch_size=2, **job)
    assert assert_same_episodes("here-v0", "ray-v0") == 4
    assert_replays_exactly("ray-v0", "compiled")


@pytest.mark.parametrize(
    "keywords", [{"backend": "compiled"}, {"environment_kwargs": {"backend": "compiled"}}]
)
def test_a_back_end_among_the_tasks_keywords_is_refused(keywords):
    with pytest.raises(ValueError, match="give the back end as backend"):
        collect(None, task_kwargs=keywords)


def test_a_dataset_resumes_only_on_its_own_back_end():
    with interrupted(after=1):
        collect("part-v0", backend="compiled", batch_size=1)
    with pytest.raises(FileExistsError, match="its backend is compiled, not mujoco"):
        collect("part-v0")
    collect("part-v0", backend="compiled"), collect("whole-v0", backend="compiled")
    assert assert_same_episodes("part-v0", "whole-v0") == 2


def test_a_dataset_that_names_no_back_end_is_mujocos(datasets):
    collect("old-v0")
    metadata = json.loads((path := datasets / "old-v0/data/metadata.json").read_text())
    del metadata["physics_tasks"]["backend"]
    path.write_text(json.dumps(metadata))
    collect("old-v0")
    with pytest.raises(FileExistsError, match="its backend is mujoco, not compiled"):
        collect("old-v0", backend="compiled")


def test_a_refusal_comes_before_any_task_is_played(datasets, monkeypatch):
    monkeypatch.setitem(suite.registry.DOMAINS, "own", {})
    suite.register("own", "sleeping")(toys.sleeping)
    with pytest.raises(ValueError, match="the flag sleep"):
        pt.collect(["cartpole-swingup", "own-sleeping"], dataset="no-v0", backend="compiled", **JOB)
    assert not list(datasets.rglob("*.json"))
