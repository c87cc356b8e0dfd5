import json
import subprocess
import sys

import av
import numpy as np
import pytest

from physics_tasks import suite
from physics_tasks.cli.main import main
from physics_tasks.tools.bench import rendering
from tests import toys

OWN_FILE = """
import numpy as np
import physics_tasks as pt
from physics_tasks import suite
from tests import toys

@suite.register("own", "slide")
def slide():
    return toys.make()

def push(time_step):
    return np.ones_like(time_step.observation["velocity"][..., :1])
"""


@pytest.fixture
def run(capsys):
    def run(*words):
        assert main([str(word) for word in words]) == 0
        out = capsys.readouterr().out
        return json.loads(out) if "--json" in words else out

    return run


def test_list_shows_every_task(run):
    assert [(t["domain"], t["task"]) for t in run("list", "--json")] == sorted(
        [*suite.ALL_TASKS, *suite.ROBOTS, *suite.GYMNASIUM], key=lambda pair: pair[0]
    )
    assert {(t["domain"], t["task"]): t["extra"] for t in run("list", "--json") if t["extra"]} == (
        dict.fromkeys(suite.ROBOTS, "robots") | dict.fromkeys(suite.GYMNASIUM, "gymnasium")
    )
    assert ["walker", "walk", "benchmarking"] in map(str.split, run("list").splitlines())


def test_info_shows_the_goal_actions_observations_and_timing(run):
    lines = [line.split() for line in run("info", "walker", "walk").splitlines()]
    assert ["right_hip", "-1", "1"] in lines
    assert ["orientations", "(14,)", "float64"] in lines
    assert ["control", "timestep", "0.025", "s"] in lines
    assert ["Reward:"] in [line[:1] for line in lines]


def test_options_may_stand_among_the_names(run):
    assert run("info", "walker", "--json", "run") == run("info", "walker", "run", "--json")
    timed = run(
        "bench", "render", "--json", "pendulum", "--envs", 2, "--frames", 1, "acrobot-swingup"
    )
    assert [task["task"] for task in timed["tasks"]] == ["pendulum-swingup", "acrobot-swingup"]


def test_run_gives_the_returns_of_the_same_episodes_in_python(run):
    words = ("run", "cartpole", "balance", "--set", "time_limit=0.3", "--policy", "zero", "--json")
    result = run(*words, "--envs", 2, "--episodes", 2, "--seed", 1)
    expected = []
    for seed in result["seeds"]:
        env = suite.load("cartpole", "balance", {"random": seed, "time_limit": 0.3})
        rewards = [env.step([0]).reward or 0 for _ in range(62)]
        expected += [sum(rewards[:31]), sum(rewards[31:])]
    np.testing.assert_allclose(result["returns"], expected, atol=1e-9)
    assert result["steps_per_second"] > 0
    assert run(*words, "--seed", result["seeds"][1])["returns"] == pytest.approx(expected[2:3])


def test_a_seed_repeats_random_play(run):
    words = ("run", "cheetah-run", "--envs", 2, "--max-steps", 50, "--json", "--seed")
    assert run(*words, 0)["returns"] == run(*words, 0)["returns"] != run(*words, 1)["returns"]


def test_a_users_file_gives_tasks_and_policies(run, tmp_path, monkeypatch):
    monkeypatch.setitem(suite.registry.DOMAINS, "own", {})
    monkeypatch.setattr(sys, "path", sys.path[:])
    (own := tmp_path / "own_file.py").write_text(OWN_FILE)
    assert len(run("run", "own", "slide", "--import", own, "--envs", 3, "--json")["returns"]) == 3
    words = ("run", "cartpole", "balance", "--seed", 0, "--max-steps", 99, "--json", "--policy")
    assert run(*words, f"{own}:push")["returns"] < run(*words, "zero")["returns"]
    assert list(tmp_path.iterdir()) == [own]


def test_run_records_a_video_and_a_plot(run, tmp_path):
    video, plot = tmp_path / "run.mp4", tmp_path / "run.png"
    words = ("--max-steps", 3, "--policy", "plan", "--samples", 4, "--camera", "back")
    run("run", "walker", "walk", *words, "--video", video, "--plot", plot)
    with av.open(video) as container:
        assert len(list(container.decode(video=0))) == 4
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_bench_reports_each_peer(run):
    result = run("bench", "pendulum", "--envs", 4, "--steps", 5, "--backend", "mujoco", "--json")
    (row,) = result["tasks"]
    assert row["single_vs_dm_control"] == row["single"] / row["dm_control"]
    assert row["batch_vs_bare"] == row["batch"] / row["bare_batch"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run waker walk", "did you mean 'walker'"),
        ("info walker", "stand, walk, run"),
        ("rnu walker walk", "did you mean 'run'"),
        ("run walker walk --envs 0", "from 1 up"),
        ("run walker walk --seed -1", "a seed must be"),
        ("run walker walk --polcy zero", "did you mean '--policy'"),
        ("run walker walk --policy missing:f", "No module named 'missing'"),
        ("run walker walk --set timelimit=1", "did you mean 'time_limit'"),
        ("run walker walk --video no/folder/a.mp4", "no/folder"),
        ("run walker walk --camera side", "--video"),
        ("run walker walk --backend compield", "did you mean 'compiled'"),
        ("bench walker --backend mujoko", "did you mean 'mujoco'"),
    ],
)
def test_bad_input_gets_one_line(words, message, capsys):
    with pytest.raises(SystemExit) as exit_:
        sys.exit(main(words.split()))
    out, err = capsys.readouterr()
    assert exit_.value.code
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


def test_the_module_runs_as_a_program():
    command = [sys.executable, "-m", "physics_tasks", "run", "nothing"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


def test_a_file_is_never_mistaken_for_another_module(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "json.py").touch()
    assert main(["list", "--import", str(tmp_path / "json.py")]) == 1
    assert "rename the file" in capsys.readouterr().err


def test_a_setting_may_be_infinite(run):
    assert run("info", "walker-walk", "--set", "time_limit=inf", "--json")["episode_steps"] is None


def test_run_on_the_compiled_back_end_gives_mujocos_returns(run):
    words = ("run", "cartpole-swingup", "--max-steps", 5, "--seed", 3, "--policy", "zero", "--json")
    for rows in ((), ("--envs", 2)):
        result = run(*words, *rows, "--backend", "compiled")
        assert result["backend"] == "compiled"
        assert result["returns"] == pytest.approx(run(*words, *rows)["returns"], rel=1e-6)


@pytest.mark.parametrize(
    "words",
    [
        "run cartpole swingup --max-steps 1 --policy plan --samples 2 --horizon 0.02",
        "collect cartpole swingup --max-steps 1 --episodes 1",
        "bench cartpole swingup --steps 1 --envs 2",
        pytest.param("bench render cartpole swingup --frames 1 --envs 2", marks=pytest.mark.slow),
    ],
)
def test_every_batch_of_a_command_has_the_back_end(run, words, batches_made, monkeypatch):
    monkeypatch.setattr(rendering, "_PEERS", {})  # They need OpenGL from their import on.
    run(*words.split(), "--backend", "compiled")
    assert set(batches_made) == {"compiled"}


def test_view_gives_the_back_end_to_the_planner(run, monkeypatch):
    seen = {}
    monkeypatch.setattr("physics_tasks.view", lambda *args, **options: seen.update(options))
    run("view", "cartpole-swingup", "--policy", "plan", "--backend", "compiled")
    assert seen["planner_options"] == {"backend": "compiled"}


def test_bench_shows_the_compiled_back_end_or_a_dash(run, monkeypatch, caplog):
    monkeypatch.setitem(suite.registry.DOMAINS, "own", {})
    suite.register("own", "sleeping")(toys.sleeping)
    words = ("bench", "--envs", 2, "--steps", 2, "own-sleeping")
    result = run(*words, "cartpole-swingup", "--json")
    refused, row = result["tasks"]
    assert "batch" in refused
    assert "compiled" not in refused
    assert "the flag sleep" in caplog.text
    assert row["compiled_vs_batch"] == row["compiled"] / row["batch"]
    ratio = row["compiled_physics"] / row["bare_batch"]
    assert row["compiled_physics_vs_bare"] == ratio
    assert result["geometric_mean"]["compiled_physics_vs_bare"] == pytest.approx(ratio)
    assert ["own-sleeping", "-"] in map(str.split, run(*words, "--backend", "compiled").split("\n"))
    assert "compiled" not in run(*words, "--backend", "mujoco")


def test_check_reports_a_task_that_the_back_end_refuses(run, monkeypatch, capsys, batches_made):
    run("check", "cartpole-swingup", "--steps", 1, "--backend", "compiled")
    assert "compiled" in batches_made
    monkeypatch.setitem(suite.registry.DOMAINS, "own", {})
    suite.register("own", "sleeping")(toys.sleeping)
    assert main(["check", "own-sleeping", "--steps", "1", "--backend", "compiled"]) == 1
    assert "refused by the back end" in capsys.readouterr().out


class Branching(toys.Reach):
    def get_reward(self, physics):
        return np.ones(physics.batch_shape) * (1 if physics.data.qpos.max() > 9 else 0)


@pytest.mark.parametrize("command", ["info", "check", "check --backend compiled"])
def test_info_and_check_say_which_way_the_hooks_run(run, monkeypatch, command):
    assert "run as one kernel" in run(*command.split(), "cartpole-swingup")
    monkeypatch.setitem(suite.registry.DOMAINS, "own", {})
    suite.register("own", "branching")(lambda: toys.make(Branching))
    line = Branching.get_reward.__code__.co_firstlineno + 1
    said = run(*command.split(), "own-branching")
    assert f"run in Python: {__file__}, line {line}, `return np.ones(" in said
    assert "branches on a number" in said


def test_run_sums_up_many_returns_in_a_few_lines(run):
    words = ("run", "cartpole-swingup", "--max-steps", 2, "--envs")
    assert len(run(*words, 256).splitlines()) == 2
    assert run(*words, 3).startswith("returns: ")
