"""A `Physics` over another library's own `MjData`, which that library steps."""

import mujoco

from physics_tasks.arrays import Array
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.physics import on_demand
from physics_tasks.physics.data import Data, integration_state
from physics_tasks.physics.physics import Physics
from physics_tasks.physics.single import SingleSimulation


class _BorrowedData(Data):
    """No call tells of a step, so a field that MuJoCo left out is computed at each read."""

    def _read(self, name: str) -> Array:
        if name not in on_demand.FIELDS:
            return super()._read(name)
        data = self._struct
        if name in self._on_demand.left_out() and not on_demand.is_current(data, name):
            data = self._on_demand.compute(integration_state(data), [name])
        return getattr(data, name).copy()


class _BorrowedSimulation(SingleSimulation):
    data_view = _BorrowedData

    def follow_edits(self, *, checked: bool = True) -> None:
        """The model is its owner's, who may edit it and count on nothing else changing."""


class BorrowedPhysics(Physics):
    """Reads and draws the simulation of another library's environment."""

    def __init__(self, data: mujoco.MjData) -> None:
        # Without the usual forward, which would change values that the owner's reward reads.
        self._attach(_BorrowedSimulation(data, Baseline(data.model)))
