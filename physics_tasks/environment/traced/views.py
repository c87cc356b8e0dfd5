"""A physics' model and data, and a task's variables, as a trace sees them."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import NoReturn

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.backends import Backend, BatchBackend
from physics_tasks.environment.traced.inputs import Inputs
from physics_tasks.models import fields, layout
from physics_tasks.models.edits.watch import Watch
from physics_tasks.objects import read_only
from physics_tasks.physics.model import Model
from physics_tasks.physics.struct_view import StructView
from physics_tasks.task.state import State
from physics_tasks.tracing import trusted
from physics_tasks.tracing.arrays import Traced
from physics_tasks.tracing.guard import Guard
from physics_tasks.tracing.reads import unwatched
from physics_tasks.tracing.stops import stop

STATE, DATA, MODEL, EPISODE = "state", "data.", "model.", "episode."  # They start inputs' names.
_ACCESSED = {"hfield": "hfield_data", "tex": "tex_data", "texture": "tex_data"}  # As their `data`.


class TracedBackend:
    """It has fields, and computes nothing.

    Args:
        own: The model fields that are inputs, with the axes that `real` has in front.
        derived: Whether data fields beyond the state can be read.

    Attributes:
        sources: For each field that is an input, the real array.
    """

    def __init__(
        self,
        real: Backend,
        inputs: Inputs,
        guard: Guard,
        own: Mapping[str, np.ndarray],
        derived: bool,
    ) -> None:
        self._real, self._inputs, self._guard = real, inputs, guard
        self._own, self._derived = own, derived
        self.batch_shape, self.name = inputs.rows, real.name
        self.sources: dict[str, np.ndarray] = {}
        self._editable = self._is_model_reached = False

    def __getattr__(self, name: str) -> NoReturn:
        stop("has the physics compute, draw or copy something")

    def stays_live(self, name: str) -> bool:
        return True

    def field(self, name: str) -> Traced:
        real, rows = self._real, self.batch_shape
        if part := real.components.get("warmstart" if name == "qacc_warmstart" else name):
            if STATE not in self._inputs:
                self._inputs.add(STATE, (max(p.stop for p in real.components.values()),), float)
            shape = np.shape(self._real_field(name))[len(real.batch_shape) :]
            return self._inputs[STATE][..., part].reshape(rows + shape)
        is_live = self._derived and real.stays_live(name)
        if not is_live or np.isscalar(values := self._real_field(name)):
            stop(f"reads data.{name}")
        return self._input(DATA + name, values)

    def _real_field(self, name: str) -> Array:
        with unwatched():  # The back end may compile, to bring it up to date.
            return self._real.field(name)

    def _input(self, name: str, values: np.ndarray) -> Traced:
        if name not in self._inputs:
            self.sources[name] = values
            array = self._inputs.add(
                name, values.shape[len(self._real.batch_shape) :], values.dtype
            )
            is_empty = not values.size  # As `ctrl` is, in a model with no actuator.
            array.flags.writeable = is_empty or (self._editable and name.startswith(MODEL))
        return self._inputs[name]

    def model_field(self, name: str) -> Traced | None:
        """None for a constant, which only one simulation's model can cease to be."""
        real = self._real
        if isinstance(real, BatchBackend) and name in real.row_fields.undeclared:
            stop(f"reads model.{name}, which differs between rows and is not in model_edits")
        if name in self._own:
            return self._input(MODEL + name, self._own[name])
        if not real.batch_shape:
            self._guard.array(fields.read(real.model, name), MODEL + name)
        return None

    def whole_model(self) -> None:
        """Notes that any field of the model may be read as a constant.

        Our own code reads only the model's structure that way, or what it keeps `per_model`.
        """
        if not trusted.is_called_by_program():
            return
        if not self.batch_shape:
            stop("reaches the model itself, which in a reset is the row's own")
        if not self._real.batch_shape:
            self._is_model_reached = True
            watch = Watch(self._real.model, fields.small())
            self._guard.require("{0} == {1}", watch.copies, watch.live)

    def watch_assets(self, names: set[str]) -> None:
        """After `whole_model`, guards those of its large arrays that these attributes can give."""
        if self._is_model_reached:
            wanted = {_ACCESSED.get(name, name) for name in names} - fields.small()
            for name in sorted(wanted & layout.array_extents("mjModel").keys()):
                self._guard.array(fields.read(self._real.model, name), MODEL + name)

    @contextlib.contextmanager
    def unfollowed_edits(self) -> Iterator[None]:
        """The only edits that a trace can hold."""
        if self.batch_shape:
            stop("edits the model")
        self._let_edit(True)
        try:
            yield
        finally:
            self._let_edit(False)

    def _let_edit(self, editable: bool) -> None:
        self._editable = editable
        for name in self.sources:
            self._inputs[name].flags.writeable = editable and name.startswith(MODEL)


class _Fields(StructView):
    _backend: TracedBackend
    _prefix = ""

    def _read(self, name: str) -> Array:
        field, value = self._prefix + name, getattr(self._struct, name)
        if isinstance(value, np.ndarray) or field in fields.settings():
            traced = self._backend.model_field(field)
            if traced is not None:
                return traced
            return read_only(value) if isinstance(value, np.ndarray) else value
        if any(setting.startswith(f"{field}.") for setting in fields.settings()):
            return _Fields(value, _backend=self._backend, _prefix=f"{field}.")
        if callable(value):  # Such as `model.geom`.
            self._backend.whole_model()
        return value

    def _write_number(self, name: str, value: object) -> None:
        stop("edits the model")


class TracedModel(_Fields, Model):
    """`physics.model`."""

    def __init__(self, model: mujoco.MjModel, backend: TracedBackend) -> None:
        super().__init__(model, _backend=backend)

    @property
    def ptr(self) -> mujoco.MjModel:
        self._backend.whole_model()
        return self._struct


class TracedState(State):
    """`task.episode`. A variable becomes an input when it is first read."""

    __slots__ = ("_inputs", "_real")
    _inputs: Inputs
    _real: State

    def __init__(self, real: State, inputs: Inputs) -> None:
        super().__init__(inputs.rows)
        object.__setattr__(self, "_real", real)
        object.__setattr__(self, "_inputs", inputs)

    def __getattr__(self, name: str) -> Array:
        values = getattr(self._real, name)  # It raises for one that does not exist.
        if values.dtype.kind == "i" and (abs(values) > 2**53).any():
            stop(f"reads episode.{name}, whose integers are too large for a float")
        shape = values.shape[len(self._real._batch_shape) :]
        array = self._inputs.add(EPISODE + name, shape, values.dtype)
        vars(self)[name] = array = array if array.ndim else array[()]
        return array

    def __contains__(self, name: str) -> bool:
        return name in vars(self) or name in self._real

    def __setattr__(self, name: str, value: object) -> None:
        array = Traced.of(value).copy()
        if self._batch_shape and name in vars(self._real):
            old = getattr(self, name)
            if array.ndim < old.ndim:
                array = array.like(np.broadcast_to(array.items, old.shape).copy())
        vars(self)[name] = array if array.ndim else array[()]

    def __delattr__(self, name: str) -> None:
        stop(f"deletes episode.{name}")
