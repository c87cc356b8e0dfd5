"""Collection on real Ray clusters, which the tests start on loopback and stop."""

import gc
import ipaddress
import os
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

import physics_tasks as pt
from physics_tasks.tools.collect import PolicyError
from tests import toys
from tests.tools.collect.stored import assert_same_episodes, interrupted

# One cluster at a time: on a busy machine Ray gives up starting.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ray")]

JOB = {"episodes": 12, "seed": 3, "max_steps": 20, "batch_size": 2}
OWN_FILE = """
import physics_tasks as pt
from physics_tasks import suite
from pathlib import Path
from gains import GAIN
import sys

assert "collect" in sys.argv, "a worker has read this file, which another machine would not have"

class Drift(pt.ArrayTask):
    def initialize_episode(self, physics):
        physics.data.qvel[0] = self.random.randn()
    def get_observation(self, physics):
        return {"position": physics.data.qpos}
    def get_reward(self, physics):
        return physics.data.qpos[..., 0]

@suite.register("own", "drift")
def drift():
    physics = pt.Physics.from_xml_path(Path(__file__).with_name("slider.xml"))
    return pt.Environment(physics, Drift(), time_limit=0.1)

def act(time_step):
    return GAIN * time_step.observation["position"]
"""


def outside_addresses(process):
    """The addresses off loopback that a process and its descendants listen on or talk to."""
    found = set()
    for one in [process, *process.children(recursive=True)]:
        try:
            links = one.net_connections("inet")
        except psutil.Error:
            continue
        for address in (a for link in links for a in (link.laddr, link.raddr) if a):
            ip = ipaddress.ip_address(address.ip.removeprefix("::ffff:"))
            if not ip.is_loopback:
                found.add((one.pid, address))
    return found


@pytest.fixture(scope="module")
def cluster():
    from ray.cluster_utils import Cluster

    from physics_tasks.tools.collect.cluster import NO_ACCELERATORS, loopback_only

    node = {"num_cpus": 1, "object_store_memory": 10**8, **NO_ACCELERATORS}
    with loopback_only():
        started = Cluster(enable_token_auth=False)
        try:
            checks = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}
            started.add_node(include_dashboard=False, _system_config=checks, **node)
            started.second = started.add_node(**node)
            yield started
        finally:
            # Ray ends any process that still has a client a minute after its cluster is gone.
            started.global_state.disconnect()
            started.shutdown()
            vars(started).clear()
            gc.collect()


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def test_a_policy_that_raises_on_a_worker_fails_the_job_with_its_traceback(cluster):
    def broken(time_step):
        raise KeyError("speed")

    with pytest.raises(PolicyError, match=r"(?s)in broken.*KeyError: 'speed'"):
        pt.collect("cartpole-swingup", 10**6, policy=broken, ray=cluster.address)
    with pytest.raises(ValueError, match="cannot have 2 CPUs"):
        pt.collect("cartpole-swingup", 1, ray=cluster.address, num_threads=2)


def test_workers_run_on_the_jobs_back_end(cluster):
    def policy(time_step):
        batches = (one for one in gc.get_objects() if type(one).__name__ == "ArrayBatch")
        assert "compiled" in {envs.backend for envs in batches}
        return np.ones((len(time_step.step_type), 1))

    job = JOB | {"episodes": 2, "max_steps": 3, "policy": policy, "backend": "compiled"}
    pt.collect("cartpole-swingup", dataset="ray-v0", ray=cluster.address, **job)
    pt.collect("cartpole-swingup", dataset="here-v0", **job)
    assert assert_same_episodes("ray-v0", "here-v0") == 2


def test_a_job_resumes_on_ray_unless_it_was_edited(cluster):
    def run(dataset, gain, **options):
        def policy(time_step):
            return np.tanh(time_step.observation["position"] @ np.full((3, 1), gain))

        return pt.collect("cartpole-swingup", dataset=dataset, policy=policy, **JOB | options)

    with interrupted(after=4):
        run("ray-v0", 0.3)
    with pytest.raises(FileExistsError, match="episode 0 has actions"):
        run("ray-v0", 0.4, ray=cluster.address)
    run("ray-v0", 0.3, ray=cluster.address, batch_size=1), run("here-v0", 0.3)
    assert assert_same_episodes("ray-v0", "here-v0") == 12


def test_every_episode_is_there_once_after_a_worker_and_then_a_node_die(cluster, tmp_path):
    driver, survivor = os.getpid(), cluster.head_node.node_id
    waiting, go = tmp_path / "waiting", tmp_path / "go"
    waiting.mkdir()

    def policy(time_step):
        """On the second node, stops in the middle of an episode until it is killed."""
        if os.getpid() != driver and not time_step.first().any():
            import ray

            if ray.get_runtime_context().get_node_id() != survivor:
                (waiting / str(os.getpid())).touch()
                time.sleep(600)
            while not go.exists():
                time.sleep(0.05)
        return time_step.observation["position"][:, 1:2]

    seen = {}

    def kill():
        try:
            first = wait_for(lambda: next(waiting.iterdir(), None))
            seen["outside"] = outside_addresses(psutil.Process())
            os.kill(int(first.name), 9)
            seen["second"] = wait_for(lambda: set(waiting.iterdir()) - {first})
            cluster.remove_node(cluster.second, allow_graceful=False)
        finally:
            go.touch()

    killer = threading.Thread(target=kill)
    killer.start()
    pt.collect("cartpole-swingup", dataset="ray-v0", policy=policy, ray=cluster.address, **JOB)
    killer.join()
    assert (seen["outside"], len(seen["second"])) == (set(), 1)
    pt.collect("cartpole-swingup", dataset="here-v0", policy=policy, **JOB | {"batch_size": 5})
    assert assert_same_episodes("ray-v0", "here-v0") == 12


def test_a_local_cluster_gets_the_users_files_stays_on_loopback_and_ends(tmp_path):
    (tmp_path / "own.py").write_text(OWN_FILE)
    (tmp_path / "gains.py").write_text("GAIN = -2")
    (tmp_path / "slider.xml").write_text(toys.SLIDER)
    command = [sys.executable, "-m", "physics_tasks", "collect", "own-drift", "--episodes", "6"]
    command += ["--import", tmp_path / "own.py", "--policy", "own:act", "--dataset"]
    subprocess.run([*command, "here-v0"], check=True)

    (home := tmp_path / "home").mkdir()
    (scratch := tmp_path / ("too-long-for-a-socket-" * 5)).mkdir()
    options = {"env": os.environ | {"HOME": str(home), "TMPDIR": str(scratch)}}
    process = psutil.Popen([*command, "ray-v0", "--ray", "local"], **options)
    started, outside = {}, set()
    while process.poll() is None:
        try:
            started |= {child: " ".join(child.cmdline()) for child in process.children(True)}
            outside |= outside_addresses(process)
        except psutil.Error:
            continue
        time.sleep(0.2)
    assert (process.returncode, outside) == (0, set())
    assert not list(home.iterdir())  # It may be read-only.
    assert list(scratch.glob("ray/session_*/logs/raylet.out"))
    assert any("raylet" in line for line in started.values())
    assert not any("dashboard/dashboard.py" in line for line in started.values())
    wait_for(lambda: not any(c.is_running() and c.status() != "zombie" for c in started))
    assert assert_same_episodes("ray-v0", "here-v0") == 6


def test_an_unreachable_cluster_is_a_clear_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"no Ray cluster answers at {address}"):
            pt.collect("cartpole-swingup", 1, ray=address)
    with pytest.raises(ValueError, match="HOST:PORT"):
        pt.collect("cartpole-swingup", 1, ray="lokal")
