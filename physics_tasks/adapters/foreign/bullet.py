"""A PyBullet environment: of `pybullet_envs_gymnasium`, the older `pybullet_envs` or a user."""

import contextlib
import copy
import functools
import inspect
from collections.abc import Callable, Iterator

import dm_env
import numpy as np
import pybullet
from pybullet_utils.bullet_client import BulletClient

from physics_tasks import copies
from physics_tasks.adapters.foreign import bullet_clients as clients
from physics_tasks.adapters.foreign.base import comes_from, drawing_from
from physics_tasks.adapters.foreign.gym_env import GymEnv, GymEnvironment, chain
from physics_tasks.caching import cached_property

_CURRENT, _OLD = "pybullet_envs_gymnasium.", "pybullet_envs."
_KUKA = "pybullet_envs.bullet.kuka"
_OLD_STEP_LIMIT = 1000  # Physics steps, written into Racecar's code.


def construct(make: Callable[[], GymEnv]) -> GymEnv:
    """Calls a function that makes a Bullet environment, without harm to any other."""
    client = clients.OwnClient()
    with clients.connecting(), clients.redirected(client):
        with drawing_from(np.random.RandomState()):
            env = make()
        _isolate(chain(env)[-1])
    return env


def _isolate(core: GymEnv) -> None:
    if not comes_from(core, _KUKA):
        return
    core.__class__ = clients.without_destructor(core.__class__)
    if not clients.clients_of(core):  # Made outside `construct`. A reset builds its world anew.
        with clients.connecting():
            client = vars(core)["_p"] = clients.OwnClient()
            client.connect(pybullet.DIRECT)


class BulletEnvironment(GymEnvironment):
    """Each copy has its own client. One from `pybullet_envs_gymnasium` continues its episode."""

    def __init__(self, source: GymEnv) -> None:
        super().__init__(source)
        _isolate(self._core)
        self._is_old = comes_from(self._core, _OLD)
        self._is_kuka = comes_from(self._core, _KUKA)

    @contextlib.contextmanager
    def _on_own_client(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self._is_kuka:
                stack.enter_context(clients.redirected(_only_client(self._core)))
            if self._is_old:  # They draw from the global generators, whatever their seed.
                stack.enter_context(drawing_from(self._stream))
            yield

    def _reset_source(self, seed: int | None) -> object:
        if seed is not None:
            self._stream.seed(seed)
        connected = clients.clients_of(self._core)
        with contextlib.nullcontext() if connected else clients.connecting(), self._on_own_client():
            return super()._reset_source(seed)

    def _advance(self, action: object) -> dm_env.TimeStep:
        with self._on_own_client():
            return super()._advance(action)

    def _ran_out_of_time(self) -> bool:
        """Kuka and Racecar have time limits of their own, which they report as ends."""
        known = vars(self._core) if self._is_old else {}
        late = known.get("_envStepCounter", 0) > known.get("_maxSteps", _OLD_STEP_LIMIT)
        return super()._ran_out_of_time() or (late and not known.get("terminated"))

    def _seconds_a_step(self) -> float | None:
        return self._stated_seconds or super()._seconds_a_step()

    @cached_property
    def _stated_seconds(self) -> float | None:
        core = self._core
        if comes_from(core, _CURRENT) and hasattr(core, "create_single_player_scene"):
            # Its scene knows, and exists only after a reset.
            with clients.connecting():
                client = BulletClient(pybullet.DIRECT)
            seconds = copy.copy(core).create_single_player_scene(client).dt
            client.disconnect()
            return seconds
        known = {name.replace("_", "").lower(): value for name, value in vars(core).items()}
        return known.get("timestep", 0) * known.get("actionrepeat", 1) if self._is_old else None

    def _draw_source(self, height: int, width: int) -> object:
        """The packages' own `render`s have a fixed size, and Racecar's fails."""
        core = self._core
        if not self._is_old and not comes_from(core, _CURRENT):
            return super()._draw_source(height, width)
        client = _only_client(core)
        distance, yaw, pitch = (
            getattr(core, f"_cam_{name}", default)
            for name, default in (("dist", 2), ("yaw", 0), ("pitch", -20))
        )
        view = client.computeViewMatrixFromYawPitchRoll(_focus(core), distance, yaw, pitch, 0, 2)
        lens = client.computeProjectionMatrixFOV(60, width / height, 0.1, 100)
        pixels = client.getCameraImage(width, height, view, lens)[2]
        return np.reshape(np.asarray(pixels, np.uint8), (height, width, 4))

    def close(self) -> None:
        super().close()
        for client in clients.clients_of(self._core):  # Several never let go of theirs.
            if client._client >= 0:
                client.disconnect()

    def _copy_of_core(self) -> tuple[object, bool]:
        core = self._core
        held = clients.clients_of(core)
        current = comes_from(core, _CURRENT)
        if not held and (current or self._is_old):  # It connects when it is first reset.
            return core, True
        kind = type(core).__bases__[0] if self._is_kuka else type(core)
        keywords = getattr(getattr(core, "spec", None), "kwargs", None)
        packaged = kind.__module__.startswith((_CURRENT, _OLD))
        if keywords is None and not packaged and inspect.signature(kind).parameters:
            raise NotImplementedError(
                f"a copy of {self.name} needs a Bullet client of its own, and so the arguments of "
                "its constructor. Register it and make it by its id, or give pt.batch a function"
            )
        make = functools.partial(kind, **(keywords or {}))
        if not (current or self._is_old) or len(held) != 1:
            return copies.Proxy(lambda: (construct, (make,))), False
        # Bullet does not save masses or motor targets, which the older ones change as they go.
        world = clients.save_world(held[0]) if current else None
        # Wherever its attributes hold it or its client, they get the new one.
        new = copies.Proxy(lambda: (_connected, (make,)))
        client = copies.Proxy(lambda: (_only_client, (new,)))
        attributes = copies.deep_copy(vars(core), {id(core): new, id(held[0]): client})
        return copies.Proxy(lambda: (_revive, (new, attributes, world))), current


def _connected(make: Callable[[], GymEnv]) -> GymEnv:
    """A new environment that has loaded its bodies into a new client."""
    core = construct(make)
    if not clients.clients_of(core):
        with clients.connecting():
            core.reset()
    return core


def _only_client(core: GymEnv) -> BulletClient:
    (client,) = clients.clients_of(core)
    return client


def _revive(core: GymEnv, attributes: dict[str, object], world: bytes | None) -> GymEnv:
    """Gives a new environment the state of an old one."""
    client = _only_client(core)
    numbers = attributes.keys() & {"physicsClientId", "_physics_client_id"}
    vars(core).update(attributes | dict.fromkeys(numbers, client._client))
    if world is not None:
        clients.restore_world(client, world)
    return core


def _focus(core: GymEnv) -> object:
    """The point that the camera follows."""
    if hasattr(core, "minitaur"):
        return core.minitaur.GetBasePosition()
    if hasattr(core, "_racecar"):
        return _only_client(core).getBasePositionAndOrientation(core._racecar.racecarUniqueId)[0]
    return getattr(getattr(core, "robot", None), "body_real_xyz", (0, 0, 0))
