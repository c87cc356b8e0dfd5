"""What `Physics` needs of the simulation behind it, whether one or a batch."""

import abc
import functools
from collections.abc import Iterable

import mujoco
import numpy as np

from physics_tasks.errors import PhysicsError
from physics_tasks.log import warn_now_and_then
from physics_tasks.models import log
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.physics import profiler
from physics_tasks.physics.data import DataView
from physics_tasks.physics.flags import SLEEP
from physics_tasks.physics.model import Model
from physics_tasks.physics.named import Named
from physics_tasks.physics.on_demand import OnDemand

log.install()
profiler.switch_off()

_WARNINGS = {
    "mjWARN_INERTIA": "the inertia matrix is singular",
    "mjWARN_CONTACTFULL": "too many contacts for the model's <size memory>",
    "mjWARN_CNSTRFULL": "too many constraints for the model's <size memory>",
    "mjWARN_BADQPOS": "NaN, infinite or huge qpos",
    "mjWARN_BADQVEL": "NaN, infinite or huge qvel",
    "mjWARN_BADQACC": "NaN, infinite or huge qacc",
    "mjWARN_BADCTRL": "NaN, infinite or huge ctrl",
}


def describe_warnings(counts: Iterable[int]) -> str:
    """Words MuJoCo's warning counters."""
    names = [mujoco.mjtWarning(i).name for i, count in enumerate(counts) if count]
    return ", ".join(f"{_WARNINGS.get(name, 'a warning')} ({name})" for name in names)


def lives_outside_state(model: mujoco.MjModel) -> bool:
    """Whether sleep or IPC keep books in `MjData` that the integration state does not carry."""
    return bool(model.opt.enableflags & SLEEP or model.flex_ipc.any())


class Simulation(abc.ABC):
    """One model's running state. `physics.py` documents the methods that it passes on."""

    compiled: mujoco.MjModel
    baseline: Baseline
    model: Model
    data: DataView
    named: Named
    on_demand: OnDemand
    batch_shape: tuple[int, ...]
    raises = True  # Whether a divergence raises or is only logged.
    starting = False  # Whether an episode's first state is being set up.

    @functools.cached_property
    def components(self) -> dict[str, slice]:
        """Where each part of the integration state ("qpos", "warmstart", ...) lies in it."""
        parts, start = {}, 0
        for bit in range(int(mujoco.mjtState.mjNSTATE)):
            if size := mujoco.mj_stateSize(self.compiled, 1 << bit):
                name = mujoco.mjtState(1 << bit).name.removeprefix("mjSTATE_").lower()
                parts[name] = slice(start, start + size)
                start += size
        return parts

    def columns(self, signature: int) -> np.ndarray:
        """The entries of the integration state that an `mjtState` signature selects."""
        bit = lambda name: int(getattr(mujoco.mjtState, f"mjSTATE_{name.upper()}"))  # noqa: E731
        chosen = [part for name, part in self.components.items() if signature & bit(name)]
        return np.r_[(*chosen, slice(0, 0))].astype(int)

    def check_assets(self) -> None:  # noqa: B027 - A batch's are read-only.
        """Raises `ValueError`, and undoes it, if an edit to a mesh or a terrain cannot work."""

    def report(self, message: str) -> None:
        """Raises or logs a divergence."""
        if self.raises:
            raise PhysicsError(message)
        warn_now_and_then("divergence", message)

    @abc.abstractmethod
    def follow_edits(self) -> None:
        """Brings up to date what follows from writes to the model. Each call below does so first.

        Raises:
            ValueError: If a write cannot work. It is undone.
        """

    @abc.abstractmethod
    def step(self, nstep: int, refresh: bool) -> None:
        """Steps, then brings positions and velocities up to date if `refresh`."""

    @abc.abstractmethod
    def forward(self) -> None:
        """Computes everything that follows from the state."""

    @abc.abstractmethod
    def forward_unactuated(self) -> None:
        """As `forward`, with the actuators off."""

    @abc.abstractmethod
    def refresh(self) -> None:
        """Computes what follows from positions and velocities."""

    @abc.abstractmethod
    def clear(self, keyframe: int) -> None:
        """Sets the state to a keyframe, or to the model's defaults for -1."""

    @abc.abstractmethod
    def read_state(self) -> np.ndarray:
        """A copy of the integration state."""

    @abc.abstractmethod
    def write_state(self, state: np.ndarray) -> None:
        """Sets the integration state, and computes nothing."""
