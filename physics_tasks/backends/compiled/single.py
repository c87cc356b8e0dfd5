"""One simulation on the compiled back end. An `MjData` holds it, and a kernel steps it."""

import functools
import operator
from collections.abc import Callable, Iterable

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.backends import library
from physics_tasks.backends.base import Kernels
from physics_tasks.backends.compiled import support, variants
from physics_tasks.backends.compiled.readings.outputs import MOTION, WRITTEN
from physics_tasks.backends.compiled.runner import Runner
from physics_tasks.backends.data_fields import FIXED_SIZE, STATE_FIELDS, integration_state
from physics_tasks.backends.flags import INTEGRATION, LAST_STAGE, NO_STAGE, VELOCITY_STAGE
from physics_tasks.backends.mujoco_batch import keeping
from physics_tasks.backends.single import SingleBackend
from physics_tasks.jit import machine
from physics_tasks.jit.job import Job
from physics_tasks.jit.kernel import Call, Kernel, small_kernel
from physics_tasks.jit.memory import call
from physics_tasks.jit.values import Int
from physics_tasks.models import fields
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.models.edits.watch import Watch


def _trace_around(job: Job) -> None:
    """Runs the kernel "body" on the state of an `MjData`."""
    arguments = job["model"], job["data"], job["state"], INTEGRATION
    call(job["mj_getState"], Int, *arguments)
    job.call("body")
    call(job["mj_setState"], Int, *arguments)


@functools.cache
def _around_kernel(target: machine.Target) -> Kernel:
    return small_kernel(_trace_around)


class CompiledSingle(SingleBackend, Kernels):
    """The kernel writes all the fields that it can, straight into the data.

    A step puts off those of `MOTION` until they are first asked for: they follow from its end.
    MuJoCo computes the fields that no kernel writes when `raw` is next asked for, or after each
    step once a program may hold a view of one. It also takes the calls that are no steps, and those
    that the kernel left.
    """

    name = "compiled"
    num_threads = 1

    def __init__(self, data: mujoco.MjData, baseline: Baseline) -> None:
        self._behind = False  # Whether the fields that the kernel does not write are out of date.
        self._has_put_off = False  # Whether the last step left out those that are not `_asked`.
        self._unasked = set(MOTION)
        super().__init__(data, baseline)
        self.state, self.diverged = integration_state(data)[None], np.zeros(1, bool)
        self.fuses = True
        self._around = around = Call(_around_kernel(machine.host()), threads=1)
        around.give(state=self.state)
        for name, value in {"model": self.model._address, "data": data._address}.items():
            around.set(name, value)
        for name in ("mj_getState", "mj_setState"):
            around.set(name, library.address(name))
        self._watch = Watch(self.model, fields.small())
        self._first = Watch(self.model, fields.small())  # It never accepts a change.
        self._varying: dict[str, list[int]] = {}
        self._built_for: object = None
        self._runner: Runner | None = None
        self._is_fit = False  # Whether the runner is known to suit the model.
        self._choose_outputs()

    @property
    def raw(self) -> mujoco.MjData:
        if self._behind:
            self._fill_in()
        return self.held

    @raw.setter
    def raw(self, data: mujoco.MjData) -> None:
        self.held = data

    def _fill_in(self) -> None:
        """Brings up to date the fields that the kernel does not write, such as the contacts."""
        self._ask(MOTION)
        self._behind, self.unsolved = False, True
        self._without_effect(mujoco.mj_step1)

    def _choose_outputs(self) -> None:
        names = WRITTEN - self.on_demand.left_out() - {"ncon"}
        self._outputs = {n: array for n in names if (array := getattr(self.held, n)).size}
        self._asked = {n: array for n, array in self._outputs.items() if n not in self._unasked}

    def _ask(self, names: Iterable[str]) -> None:
        """Brings these fields up to date, and has every step from now on write them."""
        if not (new := self._unasked.intersection(names)):
            return
        self._unasked -= new
        missing = {name: self._outputs[name] for name in new if name in self._outputs}
        self._asked |= missing
        if self._behind and self._has_put_off and self._runner:
            missing["sensordata"] = self.held.sensordata.copy()  # A kernel always writes them.
            with self.poses.filling_in():
                self._runner.run(np.zeros(1, int), 0, VELOCITY_STAGE, missing)

    def _without_effect(self, function: Callable[[mujoco.MjModel, mujoco.MjData], None]) -> None:
        """Has MuJoCo compute, and keeps only what the kernel would not have."""
        state = self.read_state()
        with self.poses.filling_in(), keeping([*self._outputs.values(), self._warnings]):
            function(self.model, self.held)
        self.write_state(state)

    def field(self, name: str) -> Array:
        if name in STATE_FIELDS or name in self._outputs or name == "time":
            self._ask([name])
            return getattr(self.held, name)
        value = super().field(name)
        if callable(value) or (name in FIXED_SIZE and isinstance(value, np.ndarray)):
            self.fuses = False
        return value

    def expose(self) -> mujoco.MjData:
        self.fuses = False
        return super().expose()

    def solve_contacts(self) -> None:
        if self._behind:
            self._fill_in()
        super().solve_contacts()

    def read_state(self) -> np.ndarray:
        return integration_state(self.held)

    def write_state(self, state: np.ndarray) -> None:
        mujoco.mj_setState(self.model, self.held, state, INTEGRATION)

    def clear(self, keyframe: int) -> None:
        self._behind = False
        super().clear(keyframe)

    def follow_edits(self, *, checked: bool = True) -> None:
        if self._watch.copies != self._watch.live:
            super().follow_edits(checked=checked)
            if self._accepted == self._live:  # It is not within `unfollowed_edits`.
                self._watch.accept()
            self._is_fit = False

    def _fit(self) -> Runner:
        """Compiles, unless the kernel takes all the numbers that have changed as inputs."""
        views, deciding = self.upkeep.views, {}
        for name, old in self._first.old_bytes().items():
            if support.is_input(name, (values := views[name]).dtype):
                variants.note_varying(self._varying, name, values[None], old.view(values.dtype))
            elif not support.is_harmless(name):
                deciding[name] = values.tobytes()
        shares_meshes = not any(name.startswith("mesh_") for name in self.upkeep.assets)
        wanted = dict(self._varying), deciding, shares_meshes
        if self._runner is None or wanted != self._built_for:
            support.check(self.model)
            states = self.read_state()[None]
            kernel = variants.kernel_for(self.model, self._varying, shares_meshes, states)
            self._runner = Runner(kernel, self.model, self.model, self.state, threads=1)
            self._runner.give_models({name: views[name][None] for name in self._varying}, None)
            self._built_for = wanted
            self._choose_outputs()
        self._is_fit = True
        return self._runner

    def _run_kernel(
        self, nstep: int, stage: int, within: Call | None = None, puts_off: bool = False
    ) -> bool:
        """Returns whether it failed."""
        runner = self._runner if self._runner and self._is_fit else self._fit()
        support.check_callbacks()
        outputs = self._asked if puts_off else self._outputs
        failed = runner.run_one(nstep, stage, outputs, within, self._around)
        self.poses.accept()
        return failed

    def _recompute(self, stage: int) -> None:
        """The kernel's fields differ from MuJoCo's by rounding, and a batch's row has those."""
        if self.starting:  # An episode starts alike on both back ends.
            return
        self.follow_edits()
        before = {name: values.copy() for name, values in self._outputs.items()}
        if self._run_kernel(0, stage):
            for name, values in before.items():
                getattr(self.held, name)[...] = values
            self.poses.accept()

    def end_reset(self, rows: np.ndarray | None) -> None:
        self._recompute(LAST_STAGE if self.starts_actuated else VELOCITY_STAGE)

    def forward(self) -> None:
        self._behind = False
        super().forward()
        self._recompute(LAST_STAGE)

    def forward_unactuated(self) -> None:
        self._behind = False
        super().forward_unactuated()

    def refresh(self) -> None:
        self._behind = False
        super().refresh()
        self._recompute(VELOCITY_STAGE)

    def run_within(
        self, within: Call | None, rows: np.ndarray | None, nstep: int = 0, refresh: bool = False
    ) -> bool:
        stage = VELOCITY_STAGE if refresh else NO_STAGE
        # With no step it writes no field, and keeping the same ones saves passing them again.
        failed = self._run_kernel(nstep, stage, within, refresh if nstep else self._has_put_off)
        if nstep:
            self._behind, self._has_put_off = not failed, refresh
        if failed:
            super().step(nstep, refresh)
        return failed

    def step(self, nstep: int, refresh: bool) -> None:
        self.follow_edits()
        if operator.index(nstep) < 1:
            return super().step(nstep, refresh)
        if self.fuses or refresh:
            self.run_within(None, None, nstep, refresh)
        else:  # The fields are to be those of the last substep.
            if nstep > 1:
                self.run_within(None, None, nstep - 1)
            self._without_effect(mujoco.mj_step)
            self.run_within(None, None, 1)
            self._behind = self.unsolved = False
        if not self.fuses:
            if self._behind:
                self._fill_in()
            self._catch_up()
        return None

    def step_rows(self, rows: np.ndarray | None, nstep: int, refresh: bool) -> None:
        self.step(nstep, refresh)
