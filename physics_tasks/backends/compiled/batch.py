"""The compiled back end. A `mujoco.batch.Batch` holds the rows, and a kernel steps them."""

import contextlib
import operator
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.backends.base import Kernels
from physics_tasks.backends.compiled import support, trial
from physics_tasks.backends.compiled.readings.outputs import WRITTEN
from physics_tasks.backends.compiled.variants import Variants
from physics_tasks.backends.flags import LAST_STAGE, NO_STAGE, VELOCITY_STAGE
from physics_tasks.backends.mujoco_batch import MujocoBatch, Trouble, keeping
from physics_tasks.backends.single import SingleBackend
from physics_tasks.caching import cached_property
from physics_tasks.jit.kernel import Call
from physics_tasks.models.edits.baseline import Baseline

_DRAWN = (
    *("xpos", "xquat", "xmat", "xipos", "ximat", "xanchor", "xaxis", "subtree_com"),
    *("geom_xpos", "geom_xmat", "site_xpos", "site_xmat"),
)


class CompiledBatch(MujocoBatch, Kernels):
    """Leaves to MuJoCo what is rare: resets, the fields that no kernel writes, and failures.

    A kernel leaves a row's state as it was on a NaN, a huge value, a singular matrix, a failure to
    converge or a crowded height field. MuJoCo then takes that row's call, so a divergence has
    MuJoCo's effect and MuJoCo's message.
    """

    name = "compiled"

    def __init__(
        self, engine: batch.Batch, baseline: Baseline, per_row: Iterable[str] = ()
    ) -> None:
        self.fuses, self.state = True, engine.state
        super().__init__(engine, baseline, per_row)
        self._variants, self._posing = Variants(engine, self.rows), threading.Lock()

    @classmethod
    def of(
        cls, source: SingleBackend, rows: int, threads: int, per_row: Iterable[str], lagging: bool
    ) -> Self:
        """The kernel is built at the first call, when the rows have their own model fields."""
        support.check(source.model)
        return super().of(source, rows, threads, per_row, lagging)

    def saved_fields(self, lagging: bool) -> list[str]:
        """Of the fields that come from MuJoCo, only those that have been read."""
        return [n for n in super().saved_fields(lagging) if n in WRITTEN or n in self._outputs]

    def field(self, name: str) -> np.ndarray:
        values = super().field(name)
        self.fuses = WRITTEN.issuperset(self._outputs) and not self._demanded
        return values

    def _bind_outputs(self, names: Iterable[str]) -> None:
        super()._bind_outputs(names)
        self.fuses &= WRITTEN.issuperset(self._outputs)

    def run_within(
        self, within: Call, rows: np.ndarray | None, nstep: int = 0, refresh: bool = False
    ) -> bool:
        stage = VELOCITY_STAGE if refresh else NO_STAGE
        if not (failed := self._run_kernels(rows, nstep, stage, within)):
            return False
        if (raised := super()._step(np.sort(failed), nstep, stage)) is not None:
            self._report(raised)
        return True

    def step_rows(self, rows: np.ndarray | None, nstep: int, refresh: bool) -> None:
        with contextlib.nullcontext() if rows is None else self.masked(rows):
            self.step(nstep, refresh)

    def roll_within(
        self, call: Call, nstep: int, refresh: bool, repeats: int, fields: set[str]
    ) -> None:
        self._require_threads()
        support.check_callbacks()
        outputs = {n: v for n, v in self._outputs.items() if n in fields or n == "sensordata"}
        stage = VELOCITY_STAGE if refresh else NO_STAGE
        for runner, rows in self._variants.current():
            runner.roll(rows, nstep, stage, outputs, call, repeats)

    def poses(self, rows: np.ndarray) -> Mapping[str, np.ndarray]:
        """The kernel writes them only now, so that a step which is not drawn pays nothing."""
        model, fields = self.model, self._pose_fields
        has_paths = model.nflex or (model.wrap_type > int(mujoco.mjtWrap.mjWRAP_JOINT)).any()
        if has_paths or self._forked or not self._variants.are_built():
            return {}
        (mask := np.zeros(self.engine.nsim, bool))[rows] = True
        with self._posing:  # Threads may draw one batch at once.
            failed = self._run_kernels(mask, 0, VELOCITY_STAGE, outputs=fields)
        return {} if failed else {name: fields[name] for name in _DRAWN if name in fields}

    @cached_property
    def _pose_fields(self) -> dict[str, np.ndarray]:
        """A kernel always writes the sensors too."""
        data = self.rows.scratch.raw
        sizes = {name: getattr(data, name).size for name in (*_DRAWN, "sensordata")}
        return {name: np.zeros((self.engine.nsim, size)) for name, size in sizes.items() if size}

    def forward_unactuated(self) -> None:
        """MuJoCo does it, which spares a kernel with the actuators off."""
        super().forward_unactuated()
        self.end_reset(self.active)

    def end_reset(self, rows: np.ndarray | None) -> None:
        """The kernel's fields differ from MuJoCo's by rounding, and a restore would give those."""
        self.follow_edits()
        if self.starts_actuated:
            if failed := self._run_kernels(rows, 0, LAST_STAGE):
                super()._start(np.sort(failed))
            return
        chosen = np.arange(self.engine.nsim)[slice(None) if rows is None else rows]
        before = [values.take(chosen, 0) for values in self._outputs.values()]
        if failed := self._run_kernels(rows, 0, VELOCITY_STAGE):
            for values, kept in zip(self._outputs.values(), before, strict=True):
                values[failed] = kept[chosen.searchsorted(failed)]

    def _start(self, rows: np.ndarray) -> None:
        """With the actuators on, `stored` computes all but the sums of a step's contacts."""
        if not (self.starts_actuated and self.fuses):
            super()._start(rows)
        elif self.on_demand.sums_contacts:
            self._outputs["cfrc_ext"][rows] = 0

    def _compute_row(self, row: int, scratch: SingleBackend) -> None:
        with trial.converging(scratch.model):
            super()._compute_row(row, scratch)

    def _step(self, rows: np.ndarray | None, nstep: int, stage: int) -> Trouble:
        if operator.index(nstep) < 1:
            raise ValueError(f"nstep must be positive, got {nstep}")
        if WRITTEN.issuperset(self._outputs):
            return self._take(rows, nstep, stage)
        if stage == NO_STAGE:  # The fields are those of the last substep.
            earlier = self._take(rows, nstep - 1, NO_STAGE) if nstep > 1 else None
            with self._only_rare_fields():
                super()._step(rows, 1, NO_STAGE)
            later = self._take(rows, 1, NO_STAGE)
            return earlier if later is None else later
        trouble = self._take(rows, nstep, stage)
        with self._only_rare_fields():
            super()._forward(rows, LAST_STAGE)
        return trouble

    def _forward(self, rows: np.ndarray | None, stage: int) -> Trouble:
        if not WRITTEN.issuperset(self._outputs):
            with self._only_rare_fields():
                super()._forward(rows, LAST_STAGE)
        return self._take(rows, 0, stage)

    @contextlib.contextmanager
    def _only_rare_fields(self) -> Iterator[None]:
        """Undoes all else that MuJoCo does within the block."""
        written = (values for name, values in self._outputs.items() if name in WRITTEN)
        with keeping([self.engine.state, self.engine.warning, *written]):
            yield

    def _take(self, rows: np.ndarray | None, nstep: int, stage: int) -> Trouble:
        if not (failed := self._run_kernels(rows, nstep, stage)):
            return None
        left = np.sort(failed)
        return super()._step(left, nstep, stage) if nstep else super()._forward(left, stage)

    def _run_kernels(
        self,
        mask: np.ndarray | None,
        nstep: int,
        stage: int,
        within: Call | None = None,
        outputs: dict[str, np.ndarray] | None = None,
    ) -> list[int]:
        """Returns the rows that they left. By default they write the fields that are in use."""
        self._require_threads()
        support.check_callbacks()
        failed = []
        for runner, rows in self._variants.current():
            chosen = rows if mask is None else rows[mask[rows]]
            failed += runner.run(chosen, nstep, stage, outputs or self._outputs, within)
        return failed
