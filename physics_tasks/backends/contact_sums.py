"""Steps the rows of a Batch outside it, for a model whose steps must be followed by `cfrc_ext`.

That sums the contacts of the last evaluation of the dynamics. A Batch has no call for it, and a
sensor would sum those of RK4's first stage.
"""

import functools
from collections.abc import Iterator, Mapping

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.backends.flags import INTEGRATION
from physics_tasks.backends.row_models import RowModels
from physics_tasks.backends.single import SingleBackend
from physics_tasks.threads import share_out


class SummingSteps:
    """Has a simulation for each thread. MuJoCo's functions let go of Python's lock."""

    def __init__(self, engine: batch.Batch, models: RowModels) -> None:
        self._engine, self._models = engine, models
        self._scratches = [models.new_scratch() for _ in range(engine.nthread)]

    def take(
        self, rows: np.ndarray | None, nstep: int, refresh: bool, outputs: Mapping[str, np.ndarray]
    ) -> list[int]:
        """As `Batch.step`, for a mask or indices. Returns the rows in which MuJoCo has raised."""
        if nstep < 1:
            raise ValueError(f"nstep must be positive, got {nstep}")
        chosen = np.arange(self._engine.nsim)[slice(None) if rows is None else rows].tolist()
        raised: list[int] = []
        work = functools.partial(self._take, nstep, refresh, outputs, raised)
        scratches = self._scratches[: len(chosen) or 1]
        share_out([functools.partial(work, scratch) for scratch in scratches], chosen)
        return raised

    def _take(
        self,
        nstep: int,
        refresh: bool,
        outputs: Mapping[str, np.ndarray],
        raised: list[int],
        scratch: SingleBackend,
        rows: Iterator[int],
    ) -> None:
        model, data, states = scratch.model, scratch.raw, self._engine.state
        scalars = [name for name in outputs if np.isscalar(getattr(data, name))]
        arrays = [(outputs[name], getattr(data, name)) for name in outputs.keys() - scalars]
        warnings = data.warning.number
        for row in rows:
            if self._models.values:
                self._models.load(row, scratch.upkeep)
            mujoco.mj_setState(model, data, state := states[row], INTEGRATION)
            try:
                mujoco.mj_step(model, data, nstep)
                mujoco.mj_rnePostConstraint(model, data)
                if refresh:
                    mujoco.mj_step1(model, data)
            except mujoco.FatalError:
                raised.append(row)
                mujoco.mj_resetData(model, data)
            mujoco.mj_getState(model, data, state, INTEGRATION)
            for output, values in arrays:
                output[row] = values
            for name in scalars:
                outputs[name][row] = getattr(data, name)
            if np.count_nonzero(warnings):
                self._engine.warning[row, :, 1] += warnings
                warnings.fill(0)
