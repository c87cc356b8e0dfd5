import json

import pytest

from physics_tasks.cli.main import main
from physics_tasks.tools.bench import rendering
from tests.render.scenes import model_xml, run_python

SMALL = ["bench", "render", "pendulum", "--frames", "1", "--envs", "2", "--size", "16", "24"]


def test_the_table_leaves_out_a_missing_peer(capsys, monkeypatch):
    monkeypatch.setattr(rendering, "_PEERS", {"dm_control": lambda *view: None})
    assert main(SMALL) == 0
    table = capsys.readouterr().out
    assert all(word in table for word in ("pendulum-swingup", "built-in", "frames/s"))
    assert "dm_control" not in table


@pytest.mark.slow
def test_dm_control_is_timed_without_the_user_choosing_a_back_end():
    code = f"from physics_tasks.cli.main import main; sys.exit(main({[*SMALL, '--json']}))"
    report = json.loads(run_python(code).stdout)
    (row,) = report["tasks"]
    assert (report["height"], report["width"], report["num_envs"]) == (16, 24, 2)
    assert row["vs_dm_control"] == row["dm_control_ms"] / row["builtin_ms"]
    assert row["threads_vs_one"] == row["batch_fps"] / row["batch_one_thread_fps"]


@pytest.mark.slow
def test_a_dm_control_that_was_imported_with_no_display_is_left_out():
    code = f"""
        import dm_control.mujoco
        from physics_tasks.cli.main import main
        sys.exit(main({[*SMALL, "--json"]}))
    """
    (row,) = json.loads(run_python(code, DISPLAY="", WAYLAND_DISPLAY="").stdout)["tasks"]
    assert row["builtin_ms"] > 0
    assert "dm_control_ms" not in row


@pytest.mark.slow
def test_dm_control_draws_a_picture_larger_than_the_models_buffer():
    words = [*SMALL[:-2], "500", "700", "--json"]
    report = json.loads(
        run_python(f"from physics_tasks.cli.main import main; main({words})").stdout
    )
    assert report["tasks"][0]["dm_control_ms"] > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["render", "--steps", "3"], "--steps is for `bench`"),
        (["walker", "--frames", "3"], "--frames is for `bench render`"),
        (["render", "walker", "--size", "9000", "8"], "from 1 to 8192"),
    ],
)
def test_a_bad_option_is_refused(capsys, words, message):
    assert main(["bench", *words]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.usefixtures("menagerie")
def test_it_takes_a_robot_and_a_model_file_and_names_the_instructions(tmp_path):
    (path := tmp_path / "ball.xml").write_text(model_xml())
    arguments = ["bench", "render", "unitree_h1", str(path), *SMALL[3:], "--json"]
    code = f"from physics_tasks.cli.main import main; main({arguments})"
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    report = json.loads(run_python(code, **generic).stdout)
    assert [row["task"] for row in report["tasks"]] == ["unitree_h1", str(path)]
    assert all(row["vs_dm_control"] > 0 for row in report["tasks"])
    assert report["instructions"] in ("SSE", "NEON")
