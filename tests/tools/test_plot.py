import numpy as np
import pytest
from dm_env import specs
from lxml import etree

import physics_tasks as pt
from physics_tasks.tools import episodes, policies
from physics_tasks.tools.plot import Plotter
from tests import toys

AWKWARD = ["_hidden", r"$\nosuch{$", "<b>&"]


class Parted(toys.Reach):
    def get_info(self, physics):
        return {"reward_parts": dict.fromkeys(AWKWARD, self.get_reward(physics) / 3)}


class Structured(toys.Reach):
    def action_spec(self, physics):
        return {"gear": specs.DiscreteArray(3), "wheels": specs.BoundedArray((9,), float, 0, 1)}

    def before_step(self, action, physics):
        pass


def plot(env, path, count=1):
    """The plotter, the results, and the actions."""
    actions = []
    with Plotter(env, path) as plotter:
        watchers = [plotter, lambda _, action: action is None or actions.append(action)]
        policy = policies.make_policy("random", env, 0)
        results = episodes.run_episodes(env, policy, count, watchers=watchers)
    return plotter, results, actions


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_it_shows_the_reward_its_parts_and_the_named_actions_over_time(tmp_path):
    plotter, results, actions = plot(toys.make(Parted), tmp_path / "run.png")
    reward, parts, controls = plotter.figure().axes
    times, rewards = reward.lines[0].get_data()
    np.testing.assert_allclose(times, 0.02 * np.arange(1, results.lengths[0] + 1))
    assert sum(rewards) == pytest.approx(results.returns[0])
    np.testing.assert_allclose(sum(line.get_ydata() for line in parts.lines), rewards)
    assert legend(controls) == ["push", "lift"]
    np.testing.assert_array_equal(np.transpose([x.get_ydata() for x in controls.lines]), actions)
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


def test_names_stay_plain_text(tmp_path):
    plot(toys.make(Parted), tmp_path / "run.svg")
    assert set(AWKWARD) <= set(etree.parse(tmp_path / "run.svg").getroot().itertext())


def test_of_a_batch_it_shows_the_steps_that_the_first_row_took(tmp_path):
    envs = pt.batch(toys.make(Parted), 4, seed=[2, 0, 1, 3])
    plotter, results, actions = plot(envs, tmp_path / "run.pdf", count=2)
    rewards, divider = plotter.figure().axes[0].lines
    assert len(rewards.get_ydata()) == sum(results.lengths[:2]) < len(actions)
    assert sum(rewards.get_ydata()) == pytest.approx(sum(results.returns[:2]))
    assert divider.get_xdata()[0] == pytest.approx(0.02 * results.lengths[0])


def test_many_or_nested_actions_are_named_and_spread_over_panels(tmp_path):
    _, first, second = plot(toys.make(Structured), tmp_path / "run.svg")[0].figure().axes
    assert legend(first) + legend(second) == ["gear", *(f"wheels[{i}]" for i in range(9))]


def test_a_bad_path_fails_before_the_run(tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.png, \.svg or \.pdf"):
        Plotter(toys.make(), tmp_path / "run.txt")
    with pytest.raises(FileNotFoundError, match="cannot write the plot"):
        Plotter(toys.make(), tmp_path / "missing" / "run.png")


def test_a_run_of_no_steps_leaves_files_as_they_were(tmp_path):
    (tmp_path / "old.png").write_text("old")
    for name in ("old.png", "new.png"):
        Plotter(toys.make(), tmp_path / name).close()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.png": "old"}


def test_it_writes_through_a_link(tmp_path):
    (tmp_path / "link.png").symlink_to(tmp_path / "real.png")
    plot(toys.make(), tmp_path / "link.png")
    assert (tmp_path / "link.png").is_symlink()
    assert (tmp_path / "real.png").read_bytes().startswith(b"\x89PNG")
