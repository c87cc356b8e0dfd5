"""Plays a job's batches as Ray tasks. Ray places them, and reruns those of a lost worker."""

import collections
import contextlib
import ipaddress
import itertools
import logging
import os
import secrets
import socket
import sys
import sysconfig
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from unittest import mock

import ray
from ray import cloudpickle
from ray._common.utils import get_default_ray_temp_dir
from ray._private import node, ray_constants
from ray._private.authentication.authentication_token_setup import AuthenticationTokenLoader

from physics_tasks.threads import usable_processors
from physics_tasks.tools.collect.job import Job
from physics_tasks.tools.collect.play import Played, play

CONNECT_SECONDS = 5
# Saying that there are none stops Ray asking a cloud's metadata server about its TPUs.
NO_ACCELERATORS: dict[str, object] = {"num_gpus": 0, "resources": {"TPU": 0}}

_BATCHES_A_WORKER = 2  # In flight, so that a worker need not wait while the driver writes.
_RETRIES = 10
# A socket's path has 103 bytes at most on macOS, and Ray's lie 64 bytes below its folder.
_LONGEST_FOLDER = 103 - 64


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Nodes started within the block listen on loopback alone, and connect to nothing else.

    Left to itself Ray turns 127.0.0.1 into the machine's public address. And even with the
    dashboard and usage reports off, its API server asks the clouds' metadata addresses where it
    is. There is no setting for that, so the server is not started.
    """
    settings = {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        mock.patch.dict(os.environ, settings),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Under `uv run`, Ray would have its workers install packages.
        mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        mock.patch.object(node.Node, "start_api_server"),
    ):
        yield


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """Starts a cluster for "local", and otherwise joins one. An open connection stays open."""
    if ray.is_initialized():
        if address != "auto":
            raise ValueError('this process is connected to Ray already: pass ray="auto" to use it')
        yield
        return
    with contextlib.ExitStack() as stack:
        if address == "local" or (address != "auto" and _reach(address).is_loopback):
            stack.enter_context(loopback_only())
        options: dict[str, object] = {}
        if address == "local":
            options = {"num_cpus": usable_processors(), "include_dashboard": False}
            options |= {"_temp_dir": str(_short_temp_dir(stack)), **NO_ACCELERATORS}
            # Ray would save a new one in the home directory, which may be read-only. It keeps the
            # first that it reads for the life of the process, so the variable stays set.
            if not AuthenticationTokenLoader.instance().has_token(ignore_auth_mode=True):
                os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        stack.callback(ray.shutdown)
        ray.init(address, logging_level=logging.ERROR, **options)
        yield


def _short_temp_dir(cleanup: contextlib.ExitStack) -> Path:
    """A name for Ray's folder that leaves room for its sockets. Its files stay in the folder."""
    folder = Path(get_default_ray_temp_dir()).absolute()
    if len(bytes(folder)) <= _LONGEST_FOLDER:
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    link = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp")), "ray")
    link.symlink_to(folder)
    return link


def _reach(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Ray itself would go on trying a closed port for minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f'ray takes "local", "auto" or HOST:PORT, got {address!r}')
    try:
        with socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS) as link:
            return ipaddress.ip_address(link.getpeername()[0])
    except OSError as error:
        raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from None


def run(job: Job, batches: Iterator[range], threads: int) -> Generator[Played, None, None]:
    """Yields the batches in order. Only a few a worker are ever held."""
    cpus = [one["Resources"].get("CPU", 0) for one in ray.nodes() if one["Alive"]]
    if threads > max(cpus) > 0:
        raise ValueError(f"a worker cannot have {threads} CPUs: the largest node has {max(cpus):g}")
    with _user_code_by_value():
        shipped = ray.put(cloudpickle.dumps(job))  # As bytes, or its arrays would be read-only.
    remote = ray.remote(num_cpus=threads, max_retries=_RETRIES)(_play).remote
    order: collections.deque[ray.ObjectRef] = collections.deque()
    finished: dict[ray.ObjectRef, Played] = {}
    try:
        while True:
            room = max(0, _BATCHES_A_WORKER * workers(threads) - len(order))
            order.extend(remote(shipped, part, threads) for part in itertools.islice(batches, room))
            if not order:
                return
            while order[0] not in finished:  # Whichever fails first ends the job.
                (ready,), _ = ray.wait([ref for ref in order if ref not in finished])
                finished[ready] = ray.get(ready)
            yield finished.pop(order.popleft())
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error  # As it would be in this process.
    finally:
        for ref in order:
            ray.cancel(ref, force=True)


def _play(shipped: bytes, episodes: range, threads: int) -> Played:
    [played] = play(cloudpickle.loads(shipped), [episodes], threads)
    return played


def workers(threads: int) -> int:
    """How many batches the cluster can play at once."""
    return max(1, int(ray.cluster_resources().get("CPU", 0) // threads))


@contextlib.contextmanager
def _user_code_by_value() -> Iterator[None]:
    """Pickles carry the code of modules that are not installed, since workers lack their files."""
    installed = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib")]
    own = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        and file.endswith(".py")
        and name == module.__name__
        and name.partition(".")[0] != "physics_tasks"
        and not {"site-packages", "dist-packages"} & set(Path(file).parts)
        and not any(map(Path(file).is_relative_to, installed))
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
