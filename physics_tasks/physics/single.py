"""One simulation, on a plain `MjData`."""

import contextlib
from collections.abc import Callable, Iterator

import mujoco
import numpy as np

from physics_tasks.errors import PhysicsError
from physics_tasks.models.edits import delays, initial_state
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.models.edits.upkeep import INPUTS, Upkeep
from physics_tasks.physics.data import Data, Lagging, integration_state
from physics_tasks.physics.flags import ACTUATION, INTEGRATION, SLEEP
from physics_tasks.physics.model import Model
from physics_tasks.physics.named import Named
from physics_tasks.physics.on_demand import OnDemand
from physics_tasks.physics.simulation import Simulation, describe_warnings


class SingleSimulation(Simulation):
    """Runs MuJoCo's functions on one `MjData`, and reports the warnings that they raise.

    Attributes:
        upkeep: Follows up the edits to the model, before anything is computed from it.
    """

    batch_shape = ()
    data: Data
    data_view = Data

    def __init__(self, data: mujoco.MjData, baseline: Baseline) -> None:
        self.compiled = data.model
        self.raw = data
        self.baseline = baseline
        self.upkeep = Upkeep(self.compiled, baseline)
        self.model = Model(self.compiled, self.upkeep)
        self.on_demand = OnDemand(self.compiled)
        self.lagging = Lagging()
        self.data = self.data_view(data, self.model, self.lagging, self.on_demand)
        self.named = Named(self.compiled, self.model, self.data)
        self._options = self.compiled.opt
        self._warnings = data.warning.number
        self._no_warnings = bytes(self._warnings.nbytes)
        self._accepted, self._live = self.upkeep.watch.copies, self.upkeep.watch.live
        self._has_delays = self.compiled.nhistory > 0
        self._unused_delays: bytes | None = None  # The buffers, until a step or a program writes.

    def follow_edits(self, *, checked: bool = True) -> None:
        if self._accepted == self._live or not (old := self.upkeep.refresh(checked=checked)):
            return
        initial_state.follow(self.compiled, self.raw, old)
        if self._options.enableflags & SLEEP and not INPUTS.isdisjoint(old):
            self._update_resting_poses()

    def _update_resting_poses(self) -> None:
        """With sleep enabled, MuJoCo computes no pose of what is asleep or never moves."""
        if not self.upkeep.moved_only_markers:  # What sleeps may have lost its support.
            state = self.read_state()
            mujoco.mj_resetData(self.compiled, self.raw)
            self.write_state(state)
            mujoco.mj_forward(self.compiled, self.raw)
            return
        awake = self.on_demand.poses(self.read_state())
        for name in (
            "site_xpos",
            "site_xmat",
            "site_xquat",
            "geom_xpos",
            "geom_xmat",
            "geom_xquat",
        ):
            getattr(self.raw, name)[...] = getattr(awake, name)

    @contextlib.contextmanager
    def following_before_poses_are_read(self) -> Iterator[None]:
        """A hook that edits a default pose, and then adds to `qpos`, must add to the new one."""
        views = (
            (self.data, self.named.data, initial_state.POSES),
            (self.model, self.named.model, ("qpos0",)),
        )
        try:
            for view, named, names in views:
                view._intercept(names, self.follow_edits)
                for name in names:
                    vars(named).pop(name, None)
            yield
        finally:
            for view, _, _ in views:
                view._intercept((), None)

    def check_assets(self) -> None:
        self.upkeep.check_assets()

    def step(self, nstep: int, refresh: bool) -> None:
        # Whole steps, as in a Batch. Going on from the last call's mj_step1 would save a little,
        # and miss every write to the state or the model since.
        if self._accepted != self._live:
            self.follow_edits()
        if self.starting:
            self._fill_delays()
        if self._warnings.tobytes() != self._no_warnings:
            self._warnings.fill(0)
        try:
            mujoco.mj_step(self.compiled, self.raw, nstep)
            if refresh:
                mujoco.mj_step1(self.compiled, self.raw)
        except mujoco.FatalError as error:
            raise PhysicsError(f"MuJoCo could not step: {error}") from error
        self.lagging.contacts = refresh
        if self.lagging.watched:
            self.data.catch_up()
        if self._warnings.tobytes() != self._no_warnings:
            self.report_warnings()

    def run(self, function: Callable[..., None], *, solves: bool) -> None:
        """Calls `function(model, data)`, which `solves` for contact forces or does not."""
        if self._accepted != self._live:
            self.follow_edits()
        self._warnings.fill(0)
        try:
            function(self.compiled, self.raw)
        except mujoco.FatalError as error:
            raise PhysicsError(f"MuJoCo could not go on: {error}") from error
        self.lagging.contacts = not solves
        if self.lagging.watched:
            self.data.catch_up()
        if self._warnings.tobytes() != self._no_warnings:
            self.report_warnings()

    def report_warnings(self) -> None:
        """Reports the warnings that the data has counted."""
        self.report(f"the simulation diverged: {describe_warnings(self._warnings)}")

    def forward(self) -> None:
        if self.starting:
            self._fill_delays()
        self.run(mujoco.mj_forward, solves=True)

    def forward_unactuated(self) -> None:
        self._fill_delays()
        flags = self._options.disableflags
        self._options.disableflags = flags | ACTUATION
        try:
            self.run(mujoco.mj_forward, solves=True)
        finally:
            self._options.disableflags = flags
        if self.lagging.watched:  # A field that is computed on demand has the actuators on.
            self.data.catch_up()

    def _fill_delays(self) -> None:
        """Starts delayed controls and sensors at their values now, if nothing has used them yet."""
        if self._unused_delays and self._unused_delays == self.raw.history.tobytes():
            self.run(delays.fill, solves=True)
            self._unused_delays = self.raw.history.tobytes()

    def refresh(self) -> None:
        self.run(mujoco.mj_step1, solves=False)

    def collide(self) -> int:
        """Finds the contacts of the current pose, and nothing more. Returns their number."""
        self.follow_edits()
        mujoco.mj_kinematics(self.compiled, self.raw)
        if self.compiled.nflex:
            mujoco.mj_comPos(self.compiled, self.raw)
            mujoco.mj_flex(self.compiled, self.raw)
        mujoco.mj_collision(self.compiled, self.raw)
        self.lagging.contacts = False  # They have no constraints to solve yet.
        return self.raw.ncon

    def clear(self, keyframe: int) -> None:
        self.follow_edits()
        self.upkeep.check_assets()
        if keyframe < 0:
            mujoco.mj_resetData(self.compiled, self.raw)
        else:
            mujoco.mj_resetDataKeyframe(self.compiled, self.raw, keyframe)
        if self._has_delays:
            self._unused_delays = self.raw.history.tobytes()

    def read_state(self) -> np.ndarray:
        return integration_state(self.raw)

    def write_state(self, state: np.ndarray) -> None:
        mujoco.mj_setState(self.compiled, self.raw, state, INTEGRATION)
