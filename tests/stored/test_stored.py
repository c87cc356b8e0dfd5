"""Files that earlier releases wrote still open, and what follows them is what followed then."""

import shutil
from pathlib import Path

import minari
import numpy as np
import pytest

import physics_tasks as pt
from tests.stored import recipes

each_format = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("version_*")), ids=lambda folder: folder.name
)
ROUNDING = 1e-9  # The files may come from another processor.


@each_format
@pytest.mark.parametrize("name", recipes.RECIPES)
def test_a_stored_snapshot_has_the_future_that_it_had(folder, name):
    env = recipes.RECIPES[name](seed=1)
    env.restore(pt.Snapshot.load(folder / f"{name}.snapshot"))
    played = recipes.play(env, recipes.STEPS_AFTER)
    with np.load(folder / f"{name}.npz") as expected:
        assert set(played) == set(expected)
        assert (expected["kind"] == 0).any()
        for key, value in played.items():
            np.testing.assert_allclose(value, expected[key], ROUNDING, ROUNDING, err_msg=key)


@each_format
def test_a_stored_dataset_opens_and_replays(folder, tmp_path, monkeypatch):
    shutil.copytree(folder / "datasets", tmp_path / "datasets")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    dataset = minari.load_dataset(recipes.DATASET)
    assert (len(dataset), dataset.total_steps) == (3, 18)
    env = dataset.recover_environment()
    for episode, facts in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        assert facts["rewards_sum"] == pytest.approx(episode.rewards.sum())
        assert not facts["diverged"]
        seen = [env.reset(seed=facts["seed"])[0]]
        steps = [env.step(action) for action in episode.actions]
        seen += [step[0] for step in steps]
        np.testing.assert_allclose([step[1] for step in steps], episode.rewards, 0, ROUNDING)
        for key, stored in episode.observations.items():
            np.testing.assert_allclose([one[key] for one in seen], stored, 0, ROUNDING)
