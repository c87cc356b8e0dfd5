import hashlib
import http.server
import io
import socket
import sys
import tarfile
import threading

import mujoco_menagerie
import pytest

import physics_tasks as pt
from physics_tasks import robots
from physics_tasks.compose import Scene
from tests.compose.models import HOPPER


def test_a_robot_comes_from_a_local_copy_and_starts_within_its_limits(menagerie):
    scene = Scene()
    scene.attach("go1", robots.load("unitree_go1"), position=(2, 0, 0))
    (physics := scene.compile()).reset("go1/home")
    assert physics.data.qpos[:3].tolist() == [2, 0, 0.27]
    env = pt.load_model(robots.load("unitree_go1", "scene"))
    low, high = env.physics.model.jnt_range[1:].T
    angles = env.reset().observation["qpos"][7:]
    assert ((low <= angles) & (angles <= high)).all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["unitre_go1"], "did you mean 'unitree_go1'"),
        (["go1"], "did you mean 'unitree_go1'"),
        (["Panda"], "did you mean 'franka_emika_panda'"),
        (["unitree_g1", "with_hands"], "did you mean 'g1_with_hands'"),
    ],
)
def test_an_unknown_name_suggests_the_nearest(arguments, words):
    assert "unitree_go1" in robots.names()
    with pytest.raises(ValueError, match=words):
        robots.load(*arguments)


def test_a_folder_that_lacks_the_robot_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=f"{tmp_path}.*Put its folder there"):
        robots.load("unitree_go1")


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco_menagerie", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[robots\]"):
        pt.make("go1-walk")


@pytest.fixture
def download_from(tmp_path, monkeypatch):
    """Has Menagerie ask a port on loopback, with an empty cache."""
    monkeypatch.delenv("MENAGERIE_ROOT")
    monkeypatch.setenv("MENAGERIE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return lambda port: monkeypatch.setenv("MENAGERIE_BASE_URL", f"http://127.0.0.1:{port}")


@pytest.mark.parametrize("listens", [False, True], ids=["refused", "silent"])
def test_without_a_network_it_gives_up_at_once_and_says_how_to_get_a_copy(
    listens, download_from, monkeypatch
):
    monkeypatch.setattr(robots, "_TIMEOUT", 0.05)
    monkeypatch.setattr("time.sleep", lambda seconds: pytest.fail("it waits to try again"))
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        download_from(server.getsockname()[1])
        with pytest.raises(FileNotFoundError, match=r"no copy of unitree_go1 .*set MENAGERIE_ROOT"):
            robots.load("unitree_go1")


def test_a_server_that_hangs_up_gets_the_same_advice(download_from):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        download_from(server.server_port)
        with pytest.raises(FileNotFoundError, match=r"no copy of unitree_go1 .*set MENAGERIE_ROOT"):
            robots.load("unitree_go1")


def test_a_robot_is_downloaded_once(download_from, monkeypatch):
    archive, asked = io.BytesIO(), []
    with tarfile.open(fileobj=archive, mode="w:xz") as tar:
        (entry := tarfile.TarInfo("unitree_go1/go1.xml")).size = len(HOPPER)
        tar.addfile(entry, io.BytesIO(HOPPER.encode()))
    content, listed = archive.getvalue(), vars(mujoco_menagerie.get("unitree_go1"))
    monkeypatch.setitem(listed, "sha256", hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(listed, "download_size", len(content))

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):  # It refuses HEAD, which must not stop the download.
            asked.append(self.path)
            self.send_response(200), self.end_headers(), self.wfile.write(content)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        download_from(server.server_port)
        assert robots.load("unitree_go1").body("trunk")
        server.shutdown()
    assert robots.load("unitree_go1").body("trunk")
    assert len(asked) == 1
