"""The compiled back end. A `mujoco.batch.Batch` holds the rows, and a kernel steps them."""

import contextlib
from collections.abc import Iterable, Iterator

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.backends.compiled import support
from physics_tasks.backends.compiled.outputs import WRITTEN
from physics_tasks.backends.compiled.variants import Variants
from physics_tasks.backends.mujoco_batch import MujocoBatch, keeping
from physics_tasks.models.edits.baseline import Baseline

_STAGE = mujoco.mjtStage
_NONE, _VELOCITY, _ALL = (
    int(s) for s in (_STAGE.mjSTAGE_NONE, _STAGE.mjSTAGE_VEL, _STAGE.mjSTAGE_ACC)
)


class CompiledBatch(MujocoBatch):
    """Leaves to MuJoCo what is rare: resets, the fields that no kernel writes, and failures.

    A kernel leaves a row as it was if it meets a NaN or a huge value. MuJoCo then takes that
    row's call, so a divergence has MuJoCo's effect and MuJoCo's message.
    """

    name = "compiled"

    def __init__(
        self, engine: batch.Batch, baseline: Baseline, per_row: Iterable[str] = ()
    ) -> None:
        support.check(engine.model)
        super().__init__(engine, baseline, per_row)
        self._variants = Variants(engine, self.rows)
        self._failed = np.zeros(engine.nsim)

    def saved_fields(self, lagging: bool) -> list[str]:
        """Of the fields that come from MuJoCo, only those that have been read."""
        return [n for n in super().saved_fields(lagging) if n in WRITTEN or n in self._outputs]

    def forward_unactuated(self) -> None:
        """MuJoCo does it, which spares a kernel with the actuators off."""
        super().forward_unactuated()
        self.stored(self._active)

    def stored(self, rows: np.ndarray | None) -> None:
        """The kernel's fields differ from MuJoCo's by rounding, and a restore would give those."""
        self.follow_edits()
        self._run_kernels(rows, 0, _VELOCITY)

    def _step(self, rows: np.ndarray | None, nstep: int, stage: int) -> None:
        if nstep < 1:
            raise ValueError(f"nstep must be positive, got {nstep}")
        rare = not WRITTEN.issuperset(self._outputs)
        if rare and stage == _NONE:  # Then they are those of the last substep.
            if nstep > 1:
                self._take(rows, nstep - 1, _NONE)
            with self._only_rare_fields():
                super()._step(rows, nstep := 1, _NONE)
        self._take(rows, nstep, stage)
        if rare and stage != _NONE:
            with self._only_rare_fields():
                super()._forward(rows, _ALL)

    def _forward(self, rows: np.ndarray | None, stage: int) -> None:
        if not WRITTEN.issuperset(self._outputs):
            with self._only_rare_fields():
                super()._forward(rows, _ALL)
        self._take(rows, 0, stage)

    @contextlib.contextmanager
    def _only_rare_fields(self) -> Iterator[None]:
        """Undoes all else that MuJoCo does within the block."""
        written = (values for name, values in self._outputs.items() if name in WRITTEN)
        kept = [self.engine.state, self.engine.warning, *written]
        with keeping(kept), contextlib.suppress(batch.SimulationError):
            yield

    def _take(self, rows: np.ndarray | None, nstep: int, stage: int) -> None:
        self._run_kernels(rows, nstep, stage)
        if np.count_nonzero(self._failed):
            failed = np.flatnonzero(self._failed)
            if nstep:
                super()._step(failed, nstep, stage)
            else:
                super()._forward(failed, stage)

    def _run_kernels(self, mask: np.ndarray | None, nstep: int, stage: int) -> None:
        support.check_callbacks()
        self._failed.fill(0)
        for runner, rows in self._variants.current():
            runner.write_to(self._outputs, self._failed)
            runner.run(rows if mask is None else rows[mask[rows]], nstep, stage)
