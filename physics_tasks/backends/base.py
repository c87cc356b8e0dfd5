"""What `Physics` needs of an engine: `Backend` for any, and `BatchBackend` for one with rows."""

import abc
import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NotRequired, TypedDict

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.backends import data_fields, gymnasium_rules
from physics_tasks.backends.on_demand import OnDemand
from physics_tasks.caching import cached_property
from physics_tasks.errors import PhysicsError
from physics_tasks.log import warn_now_and_then
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.objects import Handle
from physics_tasks.table import Table

if TYPE_CHECKING:
    from physics_tasks.backends.single import SingleBackend
    from physics_tasks.jit.kernel import Call

_STATE_BITS = {
    mujoco.mjtState(1 << place).name.removeprefix("mjSTATE_").lower(): 1 << place
    for place in range(int(mujoco.mjtState.mjNSTATE))
}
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


class Row(TypedDict):
    """All of one simulation, in a form that any back end reads and writes. Snapshots store it."""

    state: dict[str, np.ndarray]  # The integration state, by component.
    derived: dict[str, np.ndarray]  # What the state does not determine.
    model: dict[str, np.ndarray]  # The fields that differ from the model as it was loaded.
    stale: NotRequired[bool]  # Whether those may lack what follows from them.


class Backend(abc.ABC, Handle):
    """One model's running state. `Physics` documents the methods that it passes on.

    Attributes:
        name: What `backend=` calls it.
        model: In a batch, the model that the rows start from.
        baseline: Its fields as they were loaded.
        batch_shape: The axes in front of every data field.
        raises: Whether a divergence raises `PhysicsError`, or is only logged.
        starting: Whether an episode's first state is being set up.
        starts_actuated: Whether `forward_unactuated` leaves the actuators on after all.
    """

    name = "mujoco"
    batch_shape: tuple[int, ...] = ()

    def __init__(self, model: mujoco.MjModel, baseline: Baseline) -> None:
        self.model, self.baseline = model, baseline
        self.on_demand = OnDemand(model)
        self.raises, self.starting = True, False
        self.starts_actuated = gymnasium_rules.starts_actuated(model)

    @cached_property
    def components(self) -> dict[str, slice]:
        """Where each part of the integration state ("qpos", "warmstart", ...) lies in it."""
        parts, start = {}, 0
        for name, bit in _STATE_BITS.items():
            if size := mujoco.mj_stateSize(self.model, bit):
                parts[name] = slice(start, start + size)
                start += size
        return parts

    def columns(self, signature: int) -> np.ndarray:
        """The entries of the integration state that an `mjtState` signature selects."""
        chosen = [part for name, part in self.components.items() if signature & _STATE_BITS[name]]
        return np.r_[*chosen, 0:0].astype(int)

    def by_component(self, state: np.ndarray) -> dict[str, np.ndarray]:
        """Views of the parts of an integration state."""
        return {name: state[..., part] for name, part in self.components.items()}

    def saved_fields(self, lagging: bool) -> list[str]:
        """The data fields that the state does not determine: all, if steps leave them `lagging`."""
        names = (data_fields.derived_fields if lagging else data_fields.force_fields)(self.model)
        left_out = self.on_demand.left_out()
        return [name for name in names if name not in left_out]

    def stays_live(self, name: str) -> bool:
        """Whether the array that `field` gives shows every later value too, and so can be kept."""
        return name in data_fields.FIXED_SIZE

    def check_assets(self) -> None:
        """Raises `ValueError`, and undoes it, if an edit to a mesh or a terrain cannot work."""

    def unfollowed_edits(self) -> contextlib.AbstractContextManager[None]:
        """As `Physics.unfollowed_edits`."""
        raise TypeError("unfollowed_edits is for one simulation, and this physics is a batch")

    def end_reset(self, rows: np.ndarray | None) -> None:
        """Ends a reset: of one simulation, or of a mask of a batch's rows, or of all."""

    @contextlib.contextmanager
    def logging_divergence(self) -> Iterator[None]:
        """Within the block a divergence does not raise."""
        raised, self.raises = self.raises, False
        try:
            yield
        finally:
            self.raises = raised

    def report(self, message: str) -> None:
        """Raises or logs a divergence."""
        if self.raises:
            raise PhysicsError(message)
        warn_now_and_then("divergence", message)

    @abc.abstractmethod
    def field(self, name: str) -> Array:
        """A field of `MjData`, up to date. A write to a part of the state takes effect.

        Raises:
            AttributeError: If this back end does not have it.
        """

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

    @abc.abstractmethod
    def read_rows(self, derived: Sequence[str], declared: Iterable[str] = ()) -> Table:
        """A `Row` for each simulation. `declared` names model fields to include unchanged too."""

    @abc.abstractmethod
    def write_rows(self, rows: Table) -> None:
        """The reverse of `read_rows`. It computes what follows from the states."""


@dataclasses.dataclass
class RowFields:
    """The model fields in which the rows of a batch differ.

    Attributes:
        values: Each with the batch axis in front.
        writable: Those that a program may write in place: all but the assets.
        undeclared: Those that came to differ without being asked for, as by following from others.
        lend: Must be told of each of those before a program gets it, so that writes are noticed.
        in_hooks: Whether a task's hooks are running, which cannot know that those have the axis.
    """

    lend: Callable[[str], None]
    values: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    writable: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    undeclared: set[str] = dataclasses.field(default_factory=set)
    in_hooks: bool = False


class BatchBackend(Backend):
    """Many simulations of one model. Each row gives the numbers that it would give alone.

    Attributes:
        diverged: A mask of the rows that diverged since its owner last cleared it.
        active: The mask of `masked`, within its block.
        caches: Dictionaries that keep model fields by name, to drop one from when it gets rows.
    """

    num_threads: int
    row_fields: RowFields
    diverged: np.ndarray
    caches: list[dict[str, object]]
    active: np.ndarray | None = None

    @abc.abstractmethod
    def expand(self, name: str) -> np.ndarray:
        """Gives each row its own value of a model field, starting from the shared one."""

    @abc.abstractmethod
    def declare(self, name: str) -> None:
        """As `expand`, for a caller that will not write to it."""

    @abc.abstractmethod
    def masked(self, rows: np.ndarray) -> contextlib.AbstractContextManager[None]:
        """Calls within the block apply to a mask of rows. Writes to the others are undone."""

    def poses(self, rows: np.ndarray) -> Mapping[str, np.ndarray]:
        """The fields of the kinematics, but for cameras and lights, if it has them of its own.

        They have all the rows, and are up to date in those with these indices.
        """
        return {}

    @abc.abstractmethod
    def load_model(self, row: int, scratch: "SingleBackend") -> None:
        """Copies a row's own model fields into one simulation that has the shared ones."""

    @abc.abstractmethod
    def store_model(self, row: int, scratch: "SingleBackend") -> None:
        """The reverse of `load_model`, with all that has followed from the edits since."""

    @abc.abstractmethod
    def sets_at_once(self, names: Iterable[str]) -> bool:
        """Whether `set_models` takes these fields: whether only constants follow from them."""

    @abc.abstractmethod
    def set_models(self, rows: np.ndarray, model: Mapping[str, np.ndarray]) -> None:
        """Gives the rows with these indices sound values of fields that they have for their own."""

    @abc.abstractmethod
    def store_state(self, row: int, scratch: "SingleBackend") -> None:
        """Gives a row the state of one simulation, and what that has computed from it."""

    @abc.abstractmethod
    def first_states(self, rows: np.ndarray) -> np.ndarray:
        """The states that `clear` gives the rows with these indices. `start_rows` must follow."""

    @abc.abstractmethod
    def start_rows(
        self, rows: np.ndarray, states: np.ndarray, model: Mapping[str, np.ndarray]
    ) -> None:
        """Gives them states, and model fields from which nothing follows, as a reset ends.

        The model must have no delays, and no row an asset of its own.

        Raises:
            PhysicsError: If `forward_unactuated` would.
        """


class Kernels(abc.ABC):
    """What a back end offers if its physics is a kernel, which a task's kernel can call.

    Its methods leave `follow_edits` to their caller. Their `rows` are a mask, or None for all.

    Attributes:
        state: The integration state that kernels work on. It has rows even for one simulation.
        fuses: Whether the kernel writes every data field that is in use.
    """

    state: np.ndarray
    fuses: bool
    num_threads: int
    diverged: np.ndarray

    @abc.abstractmethod
    def run_within(
        self, within: "Call", rows: np.ndarray | None, nstep: int = 0, refresh: bool = False
    ) -> bool:
        """Runs a kernel, whose argument "physics" takes these steps and marks rows as "failed".

        Returns whether it has marked any. MuJoCo has then taken their steps.
        """

    @abc.abstractmethod
    def step_rows(self, rows: np.ndarray | None, nstep: int, refresh: bool) -> None:
        """As `Backend.step`."""

    def roll_within(
        self, call: "Call", nstep: int, refresh: bool, repeats: int, fields: set[str]
    ) -> None:
        """As `run_within`, for a kernel that `repeats` its steps on all the rows of a batch.

        Only these data fields are written, and a row that fails stays as it was.
        """
        raise TypeError("rollouts are for a batch")
