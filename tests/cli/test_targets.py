import json

import gymnasium
import pytest
from gymnasium import spaces

from physics_tasks.cli.main import main
from physics_tasks.tools import targets

SLIDER = """<mujoco><worldbody><body><joint name="x" type="slide"/><geom size=".1"/></body>
</worldbody><actuator><motor name="push" joint="x" ctrlrange="-1 1"/></actuator></mujoco>"""


class Dial(gymnasium.Env):
    """# Dial

    Turn the dial.

    Much more.
    """

    action_space = spaces.Dict(turn=spaces.Box(-float("inf"), 1, (1,)), press=spaces.Discrete(2))
    observation_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return action["press"], 1.0, False, False, {}


@pytest.fixture
def dial(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Dial-v0", Dial, max_episode_steps=4)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    return spec.id


@pytest.fixture
def slider(tmp_path):
    (path := tmp_path / "slider.xml").write_text(SLIDER)
    return str(path)


@pytest.fixture
def printed(capsys):
    def call(*words):
        assert main([*words, "--json", "--debug"]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return call


def test_info_describes_a_gymnasium_id(printed):
    facts = printed("info", "Hopper-v5", "--set", "max_episode_steps=7")
    assert facts["actions"][0] == {"name": "thigh_joint", "minimum": -1, "maximum": 1}
    assert (facts["physics_timestep"], facts["control_timestep"]) == (0.002, 0.008)
    assert facts["episode_steps"] == 7


def test_info_leaves_out_what_is_not_stated(printed, dial, capsys):
    facts = printed("info", dial)
    assert facts["description"] == "Turn the dial."
    assert facts["physics_timestep"] is facts["control_timestep"] is None
    assert {"name": "turn/action[0]", "minimum": None, "maximum": 1} in facts["actions"]
    assert main(["info", dial]) == 0
    assert "episode  4 steps\n\nIt cannot be compiled" in capsys.readouterr().out


def test_info_describes_a_model_file(printed, slider):
    assert printed("info", slider)["actions"][0]["name"] == "push"


def test_info_prefers_a_tasks_own_description(printed, monkeypatch):
    task = type(targets.find_one(["pendulum-swingup"])().task)
    monkeypatch.setattr(task, "description", "Swing.", raising=False)
    assert printed("info", "pendulum-swingup")["description"] == "Swing."


@pytest.mark.parametrize("batch", [[], ["--envs", "2"]])
def test_run_takes_ids_and_model_files(printed, dial, slider, batch):
    assert set(printed("run", dial, *batch)["returns"]) == {4}
    assert set(printed("run", slider, "--max-steps", "3", *batch)["lengths"]) == {3}


@pytest.mark.parametrize("batch", [[], ["--envs", "2"]])
@pytest.mark.parametrize(
    ("name", "engine"), [("Hopper-v5", "mujoco"), ("HopperBulletEnv-v0", "pybullet")]
)
def test_a_seed_repeats_a_foreign_run(printed, name, engine, batch):
    pytest.importorskip(engine)
    returns = [printed("run", name, "--seed", seed, *batch)["returns"] for seed in "001"]
    assert returns[0] == returns[1] != returns[2]


def test_bench_takes_ids_and_model_files(printed, dial, slider):
    names = [dial, slider, "Hopper-v5"]
    rows = printed("bench", *names, "--envs", "2", "--steps", "3")["tasks"]
    assert [row["task"] for row in rows] == names
    assert all(row["single"] > 0 < row["batch"] for row in rows)


def test_a_domain_may_be_followed_by_a_file_or_an_id():
    found = targets.find_many(["cheetah", "robot.xml", "walker", "run", "pendulum", "Ant-v5"])
    names = ["cheetah-run", "robot.xml", "walker-run", "pendulum-swingup", "Ant-v5"]
    assert [target.name for target in found] == names
