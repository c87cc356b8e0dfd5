import av
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.tools import episodes, policies
from physics_tasks.tools.video import Recorder
from tests import reference
from tests.render.scenes import psnr

KINDS = pytest.mark.parametrize("suffix", [".mp4", ".gif"])


def read(path):
    """The frames, and when each is shown."""
    with path.open("rb") as file, av.open(file) as video:
        frames = list(video.decode(video=0))
    return [frame.to_ndarray(format="rgb24") for frame in frames], [frame.time for frame in frames]


def play(env, steps, *watchers):
    episodes.run_episodes(env, policies.make_policy("random", env, 0), 1, steps, watchers=watchers)


@KINDS
@pytest.mark.parametrize(
    ("domain", "task", "frames"), [("walker", "walk", 13), ("cartpole", "swingup", 5)]
)
def test_a_video_shows_camera_0_in_real_time(tmp_path, suffix, domain, task, frames):
    env, path = suite.load(domain, task, {"random": 0}), tmp_path / f"run{suffix}"
    with Recorder(env, path, height=96, width=128) as recorder:
        play(env, 12, recorder)
    pictures, times = read(path)
    assert len(pictures) == recorder.frames == frames
    assert times[-1] == pytest.approx(env.physics.time(), abs=0.005)
    assert psnr(pictures[-1], env.render(96, 128, 0)) > 28


@pytest.mark.parametrize(("rows", "down", "across"), [(1, 1, 1), (3, 2, 2), (5, 2, 3), (20, 4, 4)])
def test_a_batch_is_a_grid_of_its_first_rows(tmp_path, rows, down, across):
    envs, path = suite.load_batch("reacher", "easy", rows, seed=0), tmp_path / "grid.gif"
    envs.reset()
    with Recorder(envs, path, height=20, width=30) as recorder:
        recorder()
    (grid,), _ = read(path)
    assert grid.shape == (20 * down, 30 * across, 3)
    for row, picture in enumerate(envs.render(20, 30, 0)[:16]):
        top, left = 20 * (row // across), 30 * (row % across)
        assert psnr(grid[top : top + 20, left : left + 30], picture) > 38


def test_a_looped_batch_of_foreign_environments_is_recorded(tmp_path):
    envs = pt.batch(lambda: reference.load("pendulum", "swingup", 0), 2)
    with Recorder(envs, tmp_path / "a.mp4", height=32, width=32) as recorder:
        play(envs, 2, recorder)
    assert psnr(read(tmp_path / "a.mp4")[0][-1], np.hstack(envs.render(32, 32, 0))) > 25


@pytest.fixture(scope="module")
def env():
    return suite.load("walker", "walk")


def test_an_odd_size_is_padded_for_mp4(tmp_path, env):
    with Recorder(env, tmp_path / "a.mp4", height=21, width=33) as recorder:
        recorder()
    assert read(tmp_path / "a.mp4")[0][0].shape == (22, 34, 3)


@pytest.mark.parametrize("name", ["pipe:1.gif", "%03d.gif", "-y é.MP4"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, env, name):
    monkeypatch.chdir(tmp_path)
    with Recorder(env, name, height=16, width=16) as recorder:
        recorder()
    assert [len(read(path)[0]) for path in tmp_path.glob("*") if path.name == name] == [1]


@KINDS
def test_an_interrupted_run_leaves_a_playable_file(tmp_path, env, suffix):
    path = tmp_path / f"run{suffix}"
    recorder = Recorder(env, path, height=32, width=32)

    def interrupt(time_step, action):
        if recorder.frames == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), recorder:
        play(env, 100, recorder, interrupt)
    assert len(read(path)[0]) == 4


@KINDS
def test_the_file_plays_before_it_is_closed_as_when_the_process_is_killed(tmp_path, env, suffix):
    path = tmp_path / f"run{suffix}"
    with Recorder(env, path, height=32, width=32) as recorder:
        play(env, 49, recorder)
        assert len(read(path)[0]) >= 30  # All but the last half second.


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("missing/a.mp4", FileNotFoundError, r"cannot write the video .*missing/a\.mp4"),
        ("folder.mp4", IsADirectoryError, "cannot write the video"),
        ("a.avi", ValueError, r"\.mp4 or \.gif"),
    ],
)
def test_a_bad_path_fails_before_the_run(tmp_path, env, name, error, message):
    (tmp_path / "folder.mp4").mkdir()
    with pytest.raises(error, match=message):
        Recorder(env, tmp_path / name)


def test_a_run_that_draws_nothing_leaves_the_folder_as_it_was(tmp_path, env):
    old = tmp_path / "old.mp4"
    old.write_text("an earlier video")
    with pytest.raises(ValueError, match="unknown camera"):
        Recorder(env, old, camera_id="nose")
    with pytest.raises(ValueError, match="height is 0"):
        Recorder(env, old, height=0)
    Recorder(env, old).close()
    Recorder(env, tmp_path / "new.mp4").close()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["an earlier video"]


def test_a_closed_recorder_does_not_overwrite_its_video(tmp_path, env):
    with Recorder(env, tmp_path / "a.gif", height=8, width=8) as recorder:
        recorder()
    with pytest.raises(ValueError, match="closed"):
        recorder()
