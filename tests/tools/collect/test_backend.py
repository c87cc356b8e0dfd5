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


def test_a_dataset_names_its_back_end_and_replays_exactly_on_it():
    collect("fast-v0", backend="compiled")
    dataset = minari.load_dataset("fast-v0")
    assert dataset.storage.metadata["physics_tasks"]["backend"] == "compiled"
    episode, (facts,) = dataset[1], dataset.storage.get_episode_metadata([1])
    envs = pt.batch(pt.make("cartpole-swingup"), 1, [facts["seed"]], backend="compiled")
    recovered = dataset.recover_environment()
    envs.reset(), recovered.reset(seed=facts["seed"])
    for action, reward in zip(episode.actions, episode.rewards, strict=True):
        assert envs.step(action[None]).reward == reward
        np.testing.assert_allclose(recovered.step(action)[1], reward, atol=1e-7)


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
