"""Many simulations of one model, on the threads of a `mujoco.batch.Batch`."""

import contextlib
import copy
import ctypes
import functools
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Self, TypeAlias

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.backends.base import BatchBackend, describe_warnings
from physics_tasks.backends.contact_sums import SummingSteps
from physics_tasks.backends.data_fields import (
    FIXED_SIZE,
    force_fields,
    integration_state,
    lives_outside_state,
)
from physics_tasks.backends.flags import (
    ACTUATION,
    INTEGRATION,
    LAST_STAGE,
    NO_STAGE,
    VELOCITY_STAGE,
)
from physics_tasks.backends.on_demand import of_sensors
from physics_tasks.backends.row_models import RowModels
from physics_tasks.backends.single import SingleBackend
from physics_tasks.caching import cached_property
from physics_tasks.models.edits import delays
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.objects import read_only
from physics_tasks.table import Table, by_row

# None if no row warned or raised in a call. Otherwise the indices of those that raised.
Trouble: TypeAlias = np.ndarray | None
_Method: TypeAlias = Callable[..., Trouble]

_IN_FIRST_STATE = frozenset(["qpos0", "body_pos", "body_quat", "eq_active0"])
# Compiled now, since compiling can fail once a program has set a Python callback.
_EMPTY = mujoco.MjModel.from_xml_string("<mujoco/>")


class MujocoBatch(BatchBackend):
    """Runs a Batch, and notices the rows that diverge, of which MuJoCo raises nothing."""

    def __init__(
        self, engine: batch.Batch, baseline: Baseline, per_row: Iterable[str] = ()
    ) -> None:
        super().__init__(engine.model, baseline)
        self.engine = engine
        self.batch_shape, self.num_threads = (engine.nsim,), engine.nthread
        self.rows = RowModels(engine, baseline, per_row)
        self.row_fields, self.caches = self.rows.fields, self.rows.caches
        self.diverged = np.zeros(engine.nsim, bool)
        self._outputs: dict[str, np.ndarray] = {}  # The derived fields in use, writable.
        self._unfilled: set[str] = set()  # Those of them whose first read has failed.
        self._demanded: dict[str, np.ndarray] = {}
        self._unused_delays: np.ndarray | None = None
        self._forked = False
        # These cannot be computed afterwards, should a task ask for one later.
        self._bind_outputs(force_fields(self.model))
        _alive.add(self)

    @classmethod
    def of(
        cls, source: SingleBackend, rows: int, threads: int, per_row: Iterable[str], lagging: bool
    ) -> Self:
        """Copies of one simulation. `backends.batched` documents the arguments."""
        self = cls(batch.Batch(copy.copy(source.model), rows, threads), source.baseline, per_row)
        self.write_state(source.read_state())
        self._bind_outputs(source.saved_fields(lagging))
        for name, output in self._outputs.items():
            output[...] = source.field(name)
        return self

    def expand(self, name: str) -> np.ndarray:
        return self.rows.expand(name)

    def declare(self, name: str) -> None:
        self.rows.declare(name)

    @contextlib.contextmanager
    def masked(self, rows: np.ndarray) -> Iterator[None]:
        self.follow_edits()
        others = np.flatnonzero(~rows)
        with keeping([self.engine.state], others), self.rows.undoing(others):
            self.active = rows
            try:
                yield
            finally:
                self.active = None

    def _bind_outputs(self, names: Iterable[str]) -> None:
        """Has every later call copy these derived fields out."""
        for name in names:
            array = self.engine.bind(name)
            if not array.flags.writeable and array.size:
                self._outputs[name] = array.view()
                self._outputs[name].flags.writeable = True

    def field(self, name: str) -> np.ndarray:
        """It is filled in now: a Batch would leave it zero until its next call."""
        if name not in FIXED_SIZE:
            raise AttributeError(
                f"a batch has no {name}: it keeps only fields of a fixed size. For contacts, read "
                "ncon or a contact sensor"
            )
        if name in self._demanded:
            return read_only(self._demanded[name])
        if name in self.on_demand.left_out():
            shape = getattr(self.rows.scratch.raw, name).shape
            self._demanded[name] = np.zeros(self.batch_shape + shape)
            self.follow_edits()
            self._compute_demanded(None)
            return read_only(self._demanded[name])
        array = self.engine.bind(name)
        if array.flags.writeable or not array.size:
            return array
        if name not in self._outputs or name in self._unfilled:
            self.follow_edits()  # It may move the state.
            self._unfilled.add(name)
            others = (values for other, values in self._outputs.items() if other != name)
            with keeping([self.engine.state, self.engine.warning, *others]):
                self._bind_outputs([name])
                self._call(self._forward, None, LAST_STAGE)
            self._unfilled.remove(name)
        return read_only(array)

    def _compute_demanded(self, rows: np.ndarray | None) -> None:
        """Brings the fields that MuJoCo leaves out up to date, in some rows or in all."""
        if self._demanded:
            for row, scratch in self._each(rows):
                self._compute_row(row, scratch)

    def _compute_row(self, row: int, scratch: SingleBackend) -> None:
        data = scratch.on_demand.compute(self.engine.state[row], self._demanded)
        for name, values in self._demanded.items():
            values[row] = getattr(data, name)

    def _each(self, rows: np.ndarray | None) -> Iterator[tuple[int, SingleBackend]]:
        """Each chosen row, or each of all, with a simulation that has its model."""
        scratch = self.rows.scratch
        for row in np.arange(self.engine.nsim)[slice(None) if rows is None else rows].tolist():
            self.rows.load(row, scratch.upkeep)
            yield row, scratch

    def follow_edits(self) -> None:
        self.rows.follow_edits(self.active)

    def _require_threads(self) -> None:
        if self._forked:
            raise RuntimeError(
                "this batch was made before the process forked, and its threads stayed behind: "
                "make the batch in the child, or pass it a pickled copy"
            )

    def _call(self, method: _Method, rows: np.ndarray | None, *args: int) -> Trouble:
        self._require_threads()
        self.follow_edits()
        return method(rows, *args)

    def _run(self, method: _Method, *args: int) -> None:
        raised = self._call(method, self.active, *args)
        self._compute_demanded(self.active)
        if raised is not None:
            self._report(raised)

    def _report(self, raised: np.ndarray) -> None:
        counts = self.engine.warning[:, :, 1].copy()
        self.engine.warning.fill(0)  # A counter stays at 1 through repeats.
        failed = counts.any(axis=1)
        failed[raised] = True
        if self.active is not None:
            failed &= self.active
        if failed.any():
            self.diverged |= failed
            row = int(failed.argmax())
            cause = describe_warnings(counts[row]) or self.engine.error(row)
            self.report(f"{failed.sum()} of {len(failed)} rows diverged; row {row}: {cause}")

    def _on_engine(self, method: Callable[..., None], *args: object) -> Trouble:
        try:
            method(*args)
        except batch.SimulationError as error:
            return error.ids
        return np.zeros(0, int) if np.count_nonzero(self.engine.warning) else None

    def _step(self, rows: np.ndarray | None, nstep: int, stage: int) -> Trouble:
        if not self.on_demand.sums_contacts:
            return self._on_engine(self.engine.step, rows, nstep, stage)
        raised = self._summing.take(rows, nstep, stage != NO_STAGE, self._outputs)
        return np.array(raised, int) if raised or np.count_nonzero(self.engine.warning) else None

    @cached_property
    def _summing(self) -> SummingSteps:
        return SummingSteps(self.engine, self.rows)

    def _forward(self, rows: np.ndarray | None, stage: int) -> Trouble:
        sums = self.on_demand.sums_contacts and "cfrc_ext" not in of_sensors(self.model)
        with keeping([self._outputs["cfrc_ext"]] if sums else []):  # Only a step changes them.
            return self._on_engine(self.engine.forward, rows, stage)

    def step(self, nstep: int, refresh: bool) -> None:
        self._run(self._step, nstep, VELOCITY_STAGE if refresh else NO_STAGE)

    def forward(self) -> None:
        self._run(self._forward, LAST_STAGE)

    def forward_unactuated(self) -> None:
        if self._unused_delays is not None:
            self._fill_delays(self._unused_delays)
        with self._unactuated(self.expand, slice(None)):
            self._run(functools.partial(self._on_engine, self.engine.forward))
        self._compute_demanded(self.active)  # As alone, they are those with the actuators on.

    @contextlib.contextmanager
    def _unactuated(
        self, expand: Callable[[str], np.ndarray], rows: np.ndarray | slice
    ) -> Iterator[None]:
        flags = [] if self.starts_actuated else [expand("opt.disableflags")]
        with keeping(flags, rows):
            for own in flags:
                own[rows] |= ACTUATION
            yield

    def refresh(self) -> None:
        # Acceleration-stage fields would come back with the values of some other row.
        sensors = self.model.sensor_needstage > VELOCITY_STAGE
        late = np.repeat(sensors, self.model.sensor_dim)
        sensordata = self._outputs.get("sensordata", np.zeros((0, 0)))
        forces = (self._outputs.keys() - {"sensordata"}).intersection(force_fields(self.model))
        with keeping([self._outputs[name] for name in forces]), keeping([sensordata.T], late):
            self._run(self._forward, VELOCITY_STAGE)

    def clear(self, keyframe: int) -> None:
        self._run(functools.partial(self._on_engine, self.engine.reset), keyframe, NO_STAGE)
        if self.model.nhistory:
            self._unused_delays = self.field("history").copy()

    def _fill_delays(self, unused: np.ndarray) -> None:
        """As `SingleBackend._fill_delays`."""
        self.follow_edits()
        history = self.field("history")
        rows = (history == unused).all(axis=1)
        for row, scratch in self._each(rows if self.active is None else rows & self.active):
            scratch.write_state(self.engine.state[row])
            delays.fill(scratch.model, scratch.raw)
            history[row] = unused[row] = scratch.raw.history

    def read_state(self) -> np.ndarray:
        return self.engine.state.copy()

    def write_state(self, state: np.ndarray) -> None:
        self.engine.state[...] = state

    def load_model(self, row: int, scratch: SingleBackend) -> None:
        self.rows.load(row, scratch.upkeep)

    def store_model(self, row: int, scratch: SingleBackend) -> None:
        self.rows.save(row, scratch.upkeep)

    def sets_at_once(self, names: Iterable[str]) -> bool:
        return self.rows.sets_at_once(names)

    def set_models(self, rows: np.ndarray, model: Mapping[str, np.ndarray]) -> None:
        self._require_threads()
        self.rows.set_at_once(rows, model)

    def store_state(self, row: int, scratch: SingleBackend) -> None:
        mujoco.mj_getState(scratch.model, data := scratch.raw, self.engine.state[row], INTEGRATION)
        for name, output in self._outputs.items():
            output[row] = getattr(data, name)
        if self._demanded:
            self._compute_row(row, scratch)

    def read_rows(self, derived: Sequence[str], declared: Iterable[str] = ()) -> Table:
        self.follow_edits()
        fields = {name: self.field(name).copy() for name in derived}
        arrays = {"state": self.by_component(self.read_state()), "derived": fields}
        return by_row(arrays, self.engine.nsim).joined(model=self.rows.read())

    def write_rows(self, rows: Table) -> None:
        first, states, derived = rows[0], rows.part("state"), rows.part("derived")
        self.rows.write(rows.part("model"), "stale" in first)
        if self.model.nhistory or first["state"].keys() != self.components.keys():
            self.clear(-1)
        for name in first["state"]:
            self.engine.state[:, self.components[name]] = states.part(name).array()
        self.forward()
        for name in self._outputs.keys() & first["derived"].keys():
            self._outputs[name][...] = derived.part(name).array()

    def first_states(self, rows: np.ndarray) -> np.ndarray:
        self._require_threads()
        self.follow_edits()
        if _IN_FIRST_STATE.isdisjoint(self.rows.values):
            return self._first_state.repeat(len(rows), 0)
        self.engine.reset(rows, -1, NO_STAGE)
        return self.engine.state[rows]

    @cached_property
    def _first_state(self) -> np.ndarray:
        """Of the shared model, which no program can edit."""
        return integration_state(mujoco.MjData(self.model))[None]

    def start_rows(
        self, rows: np.ndarray, states: np.ndarray, model: Mapping[str, np.ndarray]
    ) -> None:
        self.engine.state[rows] = states
        for name, values in model.items():
            self.rows.store(rows, name, values)
        self.follow_edits()
        self._start(rows)

    def _start(self, rows: np.ndarray) -> None:
        """Computes what follows from the first states of the rows with these indices."""
        states = self.engine.state[rows]
        with self._unactuated(self.engine.expand, rows):  # No program sees the flags differ.
            trouble = self._on_engine(self.engine.forward, rows)
        self._compute_demanded(rows)
        if trouble is not None:  # A Batch is stricter than one simulation, which decides.
            self.engine.warning.fill(0)
            for (row, scratch), state in zip(self._each(rows), states, strict=True):
                scratch.write_state(state)
                scratch.forward_unactuated()
                self.store_state(row, scratch)

    def abandon_threads(self) -> None:
        """A fork leaves them behind, and freeing the Batch would wait for them for ever."""
        self._forked = True
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.engine))


@contextlib.contextmanager
def keeping(arrays: list[np.ndarray], part: np.ndarray | slice = slice(None)) -> Iterator[None]:
    """Undoes the writes within the block to a part of each array's first axis."""
    kept = [array[part].copy() if isinstance(part, slice) else array[part] for array in arrays]
    try:
        yield
    finally:
        for array, value in zip(arrays, kept, strict=True):
            array[part] = value


def refusal(model: mujoco.MjModel) -> str | None:
    """Why the rows of a Batch would not equal simulations of this model, if they would not."""
    if lives_outside_state(model):
        return "the model has sleep or IPC enabled"
    if model.sensor_interval[:, 0].any():  # Between samples, a row would show another's fields.
        return "the model has a sensor with an interval"
    try:
        batch.Batch(_EMPTY, 1, 1).forward()
    except ValueError as error:  # A callback is written in Python.
        return str(error)
    return None


_alive: weakref.WeakSet[MujocoBatch] = weakref.WeakSet()


def _abandon_threads() -> None:
    for backend in _alive:
        backend.abandon_threads()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_threads)
