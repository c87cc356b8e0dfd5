"""Many simulations of one model, on the threads of a `mujoco.batch.Batch`."""

import contextlib
import ctypes
import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.models.edits import delays
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.physics.batch_views import BatchData, BatchModel
from physics_tasks.physics.data import force_fields
from physics_tasks.physics.flags import ACTUATION
from physics_tasks.physics.named import Named
from physics_tasks.physics.on_demand import OnDemand
from physics_tasks.physics.row_models import RowModels
from physics_tasks.physics.simulation import Simulation, describe_warnings, lives_outside_state
from physics_tasks.physics.single import SingleSimulation
from physics_tasks.physics.struct_view import read_only

_NONE = int(mujoco.mjtStage.mjSTAGE_NONE)
_VELOCITY = int(mujoco.mjtStage.mjSTAGE_VEL)
# Compiled now, since compiling can fail once a program has set a Python callback.
_EMPTY = mujoco.MjModel.from_xml_string("<mujoco/>")


class BatchSimulation(Simulation):
    """Runs a Batch, and notices the rows that diverge, of which MuJoCo raises nothing.

    Attributes:
        active: A mask of the rows that calls apply to, or None for all.
        failed: A mask of the rows that diverged since its owner last cleared it.
        outputs: The derived fields in use, as writable arrays.
    """

    def __init__(
        self, engine: batch.Batch, baseline: Baseline, per_row: Iterable[str] = ()
    ) -> None:
        self.engine = engine
        self.compiled = engine.model
        self.batch_shape = (engine.nsim,)
        self.baseline = baseline
        self.rows = RowModels(engine, baseline, per_row)
        self.active: np.ndarray | None = None
        self.failed = np.zeros(engine.nsim, bool)
        self.outputs: dict[str, np.ndarray] = {}
        self.model = BatchModel(self.compiled, self.rows.fields)
        # Held weakly, so that dropping a batch ends its threads without waiting for the collector.
        this = weakref.proxy(self)
        self.data = BatchData(self.model, lambda name: this.bind(name))
        self.named = Named(self.compiled, self.model, self.data)
        self.rows.caches += vars(self.model), vars(self.named.model)
        self._forked = False
        self._unused_delays: np.ndarray | None = None
        self.on_demand = OnDemand(self.compiled)
        self._demanded: dict[str, np.ndarray] = {}
        # These cannot be computed afterwards, should a task ask for one later.
        self.bind_outputs(force_fields(self.compiled))
        _alive.add(self)

    def expand(self, name: str) -> np.ndarray:
        """Gives each row its own value of a model field."""
        return self.rows.expand(name)

    def bind_outputs(self, names: Iterable[str]) -> None:
        """Has every later call copy these derived fields out."""
        for name in names:
            array = self.engine.bind(name)
            if not array.flags.writeable:
                self.outputs[name] = array.view()
                self.outputs[name].flags.writeable = True

    def bind(self, name: str) -> np.ndarray:
        """A data field, filled in now: a Batch would leave it zero until its next call."""
        if name in self.on_demand.left_out():
            shape = getattr(self.rows.scratch.raw, name).shape
            self._demanded[name] = np.zeros(self.batch_shape + shape)
            self.follow_edits()
            self.compute_demanded(None)
            return read_only(self._demanded[name])
        array = self.engine.bind(name)
        if array.flags.writeable:
            return array
        if name not in self.outputs:
            self.follow_edits()  # It may move the state.
            with self._keeping([self.engine.state, self.engine.warning, *self.outputs.values()]):
                self._call(self.engine.forward, None)
            self.bind_outputs([name])
        return read_only(array)

    def compute_demanded(self, rows: np.ndarray | None) -> None:
        """Brings the fields that MuJoCo leaves out up to date, in some rows or in all."""
        if self._demanded:
            for row, scratch in self._each(rows):
                data = scratch.on_demand.compute(self.engine.state[row], self._demanded)
                for name, values in self._demanded.items():
                    values[row] = getattr(data, name)

    def _each(self, rows: np.ndarray | None) -> Iterator[tuple[int, SingleSimulation]]:
        """Each chosen row, or each of all, with a simulation that has its model."""
        scratch = self.rows.scratch
        for row in np.arange(self.engine.nsim)[slice(None) if rows is None else rows].tolist():
            self.rows.load(row, scratch.upkeep)
            yield row, scratch

    def follow_edits(self) -> None:
        self.rows.follow_edits(self.active)

    @contextlib.contextmanager
    def _keeping(self, arrays: list[np.ndarray]) -> Iterator[None]:
        kept = [array.copy() for array in arrays]
        try:
            yield
        finally:
            for array, value in zip(arrays, kept, strict=True):
                array[...] = value

    def _call(self, method: Callable[..., None], rows: np.ndarray | None, *args: Any) -> bool:
        """Runs a method of the Batch, and returns whether any row warned or raised."""
        if self._forked:
            raise RuntimeError(
                "this batch was made before the process forked, and its threads stayed behind: "
                "make the batch in the child, or pass it a pickled copy"
            )
        self.follow_edits()
        warnings = self.engine.warning
        try:
            method(rows, *args)
        except batch.SimulationError:
            return True
        return bool(np.count_nonzero(warnings))

    def _run(self, method: Callable[..., None], *args: Any) -> None:
        warned = self._call(method, self.active, *args)
        self.compute_demanded(self.active)
        if not warned:
            return
        counts = self.engine.warning[:, :, 1].copy()
        self.engine.warning.fill(0)  # A counter stays at 1 through repeats.
        failed = counts.any(axis=1) | (self.engine.status != 0)
        if self.active is not None:
            failed &= self.active
        if failed.any():
            self.failed |= failed
            row = int(failed.argmax())
            cause = describe_warnings(counts[row]) or self.engine.error(row)
            self.report(f"{failed.sum()} of {len(failed)} rows diverged; row {row}: {cause}")

    def step(self, nstep: int, refresh: bool) -> None:
        self._run(self.engine.step, nstep, _VELOCITY if refresh else _NONE)

    def forward(self) -> None:
        self._run(self.engine.forward)

    def forward_unactuated(self) -> None:
        if self._unused_delays is not None:
            self._fill_delays(self._unused_delays)
        flags = self.expand("opt.disableflags")
        with self._keeping([flags]):
            flags |= ACTUATION
            self.forward()
        self.compute_demanded(self.active)  # As alone, they are those with the actuators on.

    def refresh(self) -> None:
        # Acceleration-stage fields would come back with the values of some other row.
        sensors = self.compiled.sensor_needstage > _VELOCITY
        late = np.repeat(sensors, self.compiled.sensor_dim)
        readings = self.outputs["sensordata"][:, late]
        forces = [name for name in force_fields(self.compiled) if name != "sensordata"]
        with self._keeping([self.outputs[name] for name in forces]):
            self._run(self.engine.forward, _VELOCITY)
        self.outputs["sensordata"][:, late] = readings

    def clear(self, keyframe: int) -> None:
        self._run(self.engine.reset, keyframe, _NONE)
        if self.compiled.nhistory:
            self._unused_delays = self.data.history.copy()

    def _fill_delays(self, unused: np.ndarray) -> None:
        """As `SingleSimulation._fill_delays`."""
        self.follow_edits()
        rows = (self.data.history == unused).all(axis=1)
        for row, scratch in self._each(rows if self.active is None else rows & self.active):
            scratch.write_state(self.engine.state[row])
            delays.fill(scratch.compiled, scratch.raw)
            self.data.history[row] = unused[row] = scratch.raw.history

    def read_state(self) -> np.ndarray:
        return self.engine.state.copy()

    def write_state(self, state: np.ndarray) -> None:
        self.engine.state[...] = state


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


_alive: weakref.WeakSet[BatchSimulation] = weakref.WeakSet()


def _abandon_threads() -> None:
    for simulation in _alive:
        simulation._forked = True
        # Freeing the Batch would wait for ever on threads that this process does not have.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(simulation.engine))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_threads)
