"""One simulation, on a plain `MjData`."""

from collections.abc import Callable

import mujoco
import numpy as np

from physics_tasks.errors import PhysicsError
from physics_tasks.physics.data import Data
from physics_tasks.physics.model import Model
from physics_tasks.physics.named import Named
from physics_tasks.physics.simulation import ACTUATION, INTEGRATION, Simulation, describe_warnings


class SingleSimulation(Simulation):
    """Runs MuJoCo's functions on one `MjData`, and reports the warnings that they raise."""

    batch_shape = ()
    data: Data

    def __init__(self, data: mujoco.MjData) -> None:
        self.compiled = data.model
        self.raw = data
        self.model = Model(self.compiled)
        self.data = Data(data, self.model)
        self.named = Named(self.compiled, self.model, self.data)
        self._options = self.compiled.opt
        self._state_size = mujoco.mj_stateSize(self.compiled, INTEGRATION)
        self._warnings = data.warning.number
        self._no_warnings = bytes(self._warnings.nbytes)

    def step(self, nstep: int, refresh: bool) -> None:
        # Whole steps, as in a Batch. Going on from the last call's mj_step1 would save a little,
        # and miss every write to the state or the model since.
        self._warnings.fill(0)
        try:
            mujoco.mj_step(self.compiled, self.raw, nstep)
            if refresh:
                mujoco.mj_step1(self.compiled, self.raw)
        except mujoco.FatalError as error:
            raise PhysicsError(f"MuJoCo could not step: {error}") from error
        self.data._contacts_found(not refresh)
        if self._warnings.tobytes() != self._no_warnings:
            self.report_warnings()

    def run(self, function: Callable[..., None], *, solves: bool) -> None:
        """Calls `function(model, data)`, which `solves` for contact forces or does not."""
        self._warnings.fill(0)
        try:
            function(self.compiled, self.raw)
        except mujoco.FatalError as error:
            raise PhysicsError(f"MuJoCo could not go on: {error}") from error
        self.data._contacts_found(solved=solves)
        if self._warnings.tobytes() != self._no_warnings:
            self.report_warnings()

    def report_warnings(self) -> None:
        """Reports the warnings that the data has counted."""
        self.report(f"the simulation diverged: {describe_warnings(self._warnings)}")

    def forward(self) -> None:
        self.run(mujoco.mj_forward, solves=True)

    def forward_unactuated(self) -> None:
        flags = self._options.disableflags
        self._options.disableflags = flags | ACTUATION
        try:
            self.forward()
        finally:
            self._options.disableflags = flags

    def refresh(self) -> None:
        self.run(mujoco.mj_step1, solves=False)

    def collide(self) -> int:
        """Finds the contacts of the current pose, and nothing more. Returns their number."""
        mujoco.mj_kinematics(self.compiled, self.raw)
        if self.compiled.nflex:
            mujoco.mj_comPos(self.compiled, self.raw)
            mujoco.mj_flex(self.compiled, self.raw)
        mujoco.mj_collision(self.compiled, self.raw)
        self.data._contacts_found(solved=True)  # They have no constraints to solve yet.
        return self.raw.ncon

    def clear(self, keyframe: int) -> None:
        if keyframe < 0:
            mujoco.mj_resetData(self.compiled, self.raw)
        else:
            mujoco.mj_resetDataKeyframe(self.compiled, self.raw, keyframe)

    def read_state(self) -> np.ndarray:
        state = np.empty(self._state_size)
        mujoco.mj_getState(self.compiled, self.raw, state, INTEGRATION)
        return state

    def write_state(self, state: np.ndarray) -> None:
        mujoco.mj_setState(self.compiled, self.raw, state, INTEGRATION)
