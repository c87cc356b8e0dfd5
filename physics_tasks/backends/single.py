"""One simulation, on a plain `MjData`."""

import contextlib
from collections.abc import Callable, Iterable, Sequence

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.backends import on_demand
from physics_tasks.backends.base import Backend, Row, describe_warnings
from physics_tasks.backends.data_fields import force_fields, integration_state
from physics_tasks.backends.flags import ACTUATION, INTEGRATION, SLEEP, VELOCITY_STAGE
from physics_tasks.backends.pickling import portable
from physics_tasks.backends.poses import Poses
from physics_tasks.caching import cached_property
from physics_tasks.errors import ImpossibleEditError, PhysicsError
from physics_tasks.models import fields
from physics_tasks.models.edits import delays, initial_state
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.models.edits.upkeep import INPUTS, Upkeep
from physics_tasks.table import Table

_RESTING_POSES = ("site_xpos", "site_xmat", "site_xquat", "geom_xpos", "geom_xmat", "geom_xquat")


class SingleBackend(Backend):
    """Runs MuJoCo's functions on one `MjData`, and reports the warnings that they raise.

    A step ends by finding the new state's contacts, whose forces nothing has solved for yet. They
    are solved for when something could read them, and never change the trajectory. A field that
    MuJoCo would leave out is computed when it is first read, and after every call from then on.

    Attributes:
        raw: The data, which may lack those. `expose` gives it with them.
        held: The same data, for a caller that needs only its state.
        poses: Tells which poses a program has written to it.
        upkeep: Follows up the edits to the model, before anything is computed from it.
    """

    def __init__(self, data: mujoco.MjData, baseline: Baseline) -> None:
        super().__init__(data.model, baseline)
        self.raw = self.held = data
        self.poses = Poses(data)
        self.upkeep = Upkeep(self.model, baseline)
        self._options = self.model.opt
        self._option_bytes = fields.struct_bytes(self.model, "opt").data
        self._unsolved_under: bytes | None = None  # The options that the contacts were found with.
        self._warnings = data.warning.number
        self._no_warnings = bytes(self._warnings.nbytes)
        self._accepted, self._live = self.upkeep.watch.copies, self.upkeep.watch.live
        self._has_delays = self.model.nhistory > 0
        self._unused_delays: bytes | None = None  # The buffers, until a step or a program writes.
        self._exposed = False
        self._demanded: set[str] = set()

    def __reduce__(self) -> tuple[object, ...]:
        self.follow_edits()
        self.solve_contacts()  # A pickle lacks some of what the solver works from.
        return type(self), (portable(self.raw), self.baseline)

    def taken_over(self, kind: type["SingleBackend"]) -> "SingleBackend":
        """A back end of another kind for the same data, which this one must then leave alone."""
        self.follow_edits()
        self.solve_contacts()
        other = kind(self.raw, self.baseline)
        for asset in self.upkeep.assets:
            other.upkeep.watch_asset(asset)
        if self._exposed:
            other.expose()
        return other

    def field(self, name: str) -> Array:
        if name.startswith(("efc_", "iefc_", "contact")):
            self.solve_contacts()
        elif name in on_demand.FIELDS:
            self._demanded.add(name)
            # A program that holds the data may have called MuJoCo's function for it just now.
            inverted = name == "qfrc_inverse" and self.raw.qfrc_inverse.any()
            if not (self._exposed and (inverted or on_demand.is_current(self.raw, name))):
                self._compute({name})
        return getattr(self.raw, name)

    def expose(self) -> mujoco.MjData:
        """The data, for a program that may from now on read any of it without our knowing."""
        self._exposed = True
        self.solve_contacts()
        return self.raw

    @property
    def unsolved(self) -> bool:
        """Whether the contacts in the data still lack their forces."""
        return self._unsolved_under is not None

    @unsolved.setter
    def unsolved(self, value: bool) -> None:
        self._unsolved_under = self._option_bytes.tobytes() if value else None

    def solve_contacts(self) -> None:
        """Finds the contacts' forces, if they lack them."""
        options, self._unsolved_under = self._unsolved_under, None
        if options is None or not self.raw.nefc:
            return
        kept, latest = [(f, f.copy()) for f in self._forces], self._option_bytes.tobytes()
        # MuJoCo has laid the constraints out for one solver and Jacobian, and crashes on others.
        self._option_bytes[:] = options
        try:
            mujoco.mj_forwardSkip(self.model, self.raw, VELOCITY_STAGE, True)
        finally:
            self._option_bytes[:] = latest
            for field, value in kept:
                field[...] = value

    @cached_property
    def _forces(self) -> list[np.ndarray]:
        return [getattr(self.raw, name) for name in force_fields(self.model)]

    def _catch_up(self) -> None:
        """Computes what MuJoCo's latest call left out, of all that a program has asked for."""
        if self._exposed:
            self.solve_contacts()
        if self._demanded:
            self._compute(self._demanded)

    def _compute(self, demanded: set[str]) -> None:
        if names := demanded & self.on_demand.left_out():
            computed = self.on_demand.compute(self.read_state(), names)
            for name in names:
                getattr(self.raw, name)[...] = getattr(computed, name)

    def follow_edits(self, *, checked: bool = True) -> None:
        if self._accepted == self._live or not (old := self.upkeep.refresh(checked=checked)):
            return
        initial_state.follow(self.model, self.raw, old)
        if self._options.enableflags & SLEEP and not INPUTS.isdisjoint(old):
            self._update_resting_poses()

    def _update_resting_poses(self) -> None:
        """With sleep enabled, MuJoCo computes no pose of what is asleep or never moves."""
        if not self.upkeep.moved_only_markers:  # What sleeps may have lost its support.
            state = self.read_state()
            mujoco.mj_resetData(self.model, self.raw)
            self.write_state(state)
            mujoco.mj_forward(self.model, self.raw)
            self.poses.accept()
            return
        awake = self.on_demand.poses(self.read_state())
        with self.poses.filling_in():
            for name in _RESTING_POSES:
                getattr(self.raw, name)[...] = getattr(awake, name)

    def unfollowed_edits(self) -> contextlib.AbstractContextManager[None]:
        self.follow_edits()
        return self.upkeep

    def check_assets(self) -> None:
        self.upkeep.check_assets()

    def step(self, nstep: int, refresh: bool) -> None:
        # As `_run`, written out because a call would slow a small model.
        # Whole steps, as in a Batch. Going on from the last call's mj_step1 would save a little,
        # and miss every write to the state or the model since.
        if self._accepted != self._live:
            self.follow_edits()
        if self.starting:
            self._fill_delays()
        if self._warnings.tobytes() != self._no_warnings:
            self._warnings.fill(0)
        try:
            mujoco.mj_step(self.model, self.raw, nstep)
            if self.on_demand.sums_contacts:
                mujoco.mj_rnePostConstraint(self.model, self.raw)
            if refresh:
                mujoco.mj_step1(self.model, self.raw)
        except mujoco.FatalError as error:
            raise PhysicsError(f"MuJoCo could not step: {error}") from error
        self._unsolved_under = self._option_bytes.tobytes() if refresh else None
        self.poses.accept()
        if self._exposed or self._demanded:
            self._catch_up()
        if self._warnings.tobytes() != self._no_warnings:
            self.report_warnings()

    def _run(self, function: Callable[..., None], *, solves: bool) -> None:
        """Calls `function(model, data)`, which `solves` for contact forces or does not."""
        if self._accepted != self._live:
            self.follow_edits()
        self._warnings.fill(0)
        try:
            function(self.model, self.raw)
        except mujoco.FatalError as error:
            raise PhysicsError(f"MuJoCo could not go on: {error}") from error
        self._unsolved_under = None if solves else self._option_bytes.tobytes()
        self.poses.accept()
        if self._exposed or self._demanded:
            self._catch_up()
        if self._warnings.tobytes() != self._no_warnings:
            self.report_warnings()

    def finish_step(self) -> None:
        """Takes one step from the derived values as they stand."""
        self._run(mujoco.mj_step2, solves=True)

    def report_warnings(self) -> None:
        """Reports the warnings that the data has counted."""
        self.report(f"the simulation diverged: {describe_warnings(self._warnings)}")

    def forward(self) -> None:
        if self.starting:
            self._fill_delays()
        self._run(mujoco.mj_forward, solves=True)

    def forward_unactuated(self) -> None:
        self._fill_delays()
        flags = self._options.disableflags
        self._options.disableflags = flags if self.starts_actuated else flags | ACTUATION
        try:
            self._run(mujoco.mj_forward, solves=True)
        finally:
            self._options.disableflags = flags
        if self._demanded:  # A field that is computed on demand has the actuators on.
            self._catch_up()

    def _fill_delays(self) -> None:
        """Starts delayed controls and sensors at their values now, if nothing has used them yet."""
        if self._unused_delays and self._unused_delays == self.raw.history.tobytes():
            self._run(delays.fill, solves=True)
            self._unused_delays = self.raw.history.tobytes()

    def refresh(self) -> None:
        self._run(mujoco.mj_step1, solves=False)

    def collide(self) -> int:
        """Finds the contacts of the current pose, and nothing more. Returns their number."""
        self.follow_edits()
        mujoco.mj_kinematics(self.model, self.raw)
        if self.model.nflex:
            mujoco.mj_comPos(self.model, self.raw)
            mujoco.mj_flex(self.model, self.raw)
        mujoco.mj_collision(self.model, self.raw)
        self.unsolved = False  # They have no constraints to solve yet.
        self.poses.accept()
        return self.raw.ncon

    def clear(self, keyframe: int) -> None:
        self.follow_edits()
        self.upkeep.check_assets()
        if keyframe < 0:
            mujoco.mj_resetData(self.model, self.raw)
        else:
            mujoco.mj_resetDataKeyframe(self.model, self.raw, keyframe)
        if self._has_delays:
            self._unused_delays = self.raw.history.tobytes()

    def read_state(self) -> np.ndarray:
        return integration_state(self.raw)

    def write_state(self, state: np.ndarray) -> None:
        mujoco.mj_setState(self.model, self.raw, state, INTEGRATION)

    def read_rows(self, derived: Sequence[str], declared: Iterable[str] = ()) -> Table:
        self.follow_edits()
        views = self.upkeep.views
        edited = sorted({*self.baseline.edited(views), *declared})
        computed = {name: getattr(self.raw, name).copy() for name in derived}
        model = {name: views[name].copy() for name in edited}
        state = self.by_component(self.read_state())
        return Table.of([Row(state=state, derived=computed, model=model)])

    def write_rows(self, rows: Table) -> None:
        (row,) = rows
        self.write_model(row["model"], self.baseline.edited(self.upkeep.views), "stale" in row)
        self.clear(-1)
        state = self.read_state()
        for name, value in row["state"].items():
            state[self.components[name]] = value
        self.write_state(state)
        with self.logging_divergence():
            self.forward()
        for name in row["derived"].keys() - self.on_demand.left_out():
            getattr(self.raw, name)[...] = row["derived"][name]
        self.poses.accept()

    def write_model(
        self, values: dict[str, np.ndarray], others: Iterable[str] = (), stale: bool = False
    ) -> None:
        """Sets some fields, and `others` to their loaded values. Only `stale` ones are followed."""
        upkeep = self.upkeep
        for name in others:
            upkeep.views.write(name, self.baseline.values[name])
        upkeep.accept()
        for name, value in values.items():
            upkeep.watch_asset(name)
            upkeep.views.write(name, value)
        if stale:
            try:
                upkeep.refresh(checked=False)
            except ImpossibleEditError:  # It opens all the same, as it was saved.
                self.write_model(values)
        upkeep.accept()


class BorrowedBackend(SingleBackend):
    """Reads another library's own `MjData`, which that library steps."""

    def __init__(self, data: mujoco.MjData) -> None:
        super().__init__(data, Baseline(data.model))

    def __reduce__(self) -> tuple[object, ...]:
        return SingleBackend, super().__reduce__()[1]

    def follow_edits(self, *, checked: bool = True) -> None:
        """The model is its owner's, who may edit it and count on nothing else changing."""

    def stays_live(self, name: str) -> bool:
        return name not in on_demand.FIELDS and super().stays_live(name)

    def field(self, name: str) -> Array:
        """No call tells of a step, so a field that MuJoCo left out is computed at each read."""
        if name not in on_demand.FIELDS:
            return super().field(name)
        data = self.raw
        if name in self.on_demand.left_out() and not on_demand.is_current(data, name):
            data = self.on_demand.compute(self.read_state(), [name])
        return getattr(data, name).copy()
