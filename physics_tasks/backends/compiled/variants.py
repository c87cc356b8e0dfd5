"""Keeps a batch's kernels in step with its rows' own model fields.

A real number that differs between rows becomes an input of the kernel, which changes no result.
Rows that differ in a whole number, such as a geom's type or a flag, need different kernels.
"""

import functools
from typing import NamedTuple

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.backends.compiled import building, support, trial
from physics_tasks.backends.compiled.model import Specialisation
from physics_tasks.backends.compiled.runner import Runner
from physics_tasks.backends.row_models import RowModels
from physics_tasks.jit.kernel import Kernel

MOST_VARIANTS = 16


def note_varying(
    varying: dict[str, list[int]], name: str, values: np.ndarray, shared: np.ndarray
) -> None:
    """Adds the entries of a field in which some row of `values` differs from the shared one."""
    if len(known := varying.get(name, [])) < shared.size:
        differs = (values.reshape(len(values), -1) != shared.ravel()).any(axis=0)
        differs[known] = False
        if differs.any():  # A field that grows again is taken whole, to compile no more.
            varying[name] = np.flatnonzero(differs | bool(known)).tolist()


def kernel_for(
    model: mujoco.MjModel, varying: dict[str, list[int]], shares_meshes: bool, states: np.ndarray
) -> Kernel:
    """A new one is tried near these states."""
    specialisation = Specialisation(model, varying, shares_meshes)
    return building.obtain(specialisation, functools.partial(trial.check, specialisation, states))


class Variant(NamedTuple):
    """A kernel, and the indices of the rows that it runs."""

    runner: Runner
    rows: np.ndarray


class Variants:
    def __init__(self, engine: batch.Batch, rows: RowModels) -> None:
        self._engine, self._rows = engine, rows
        self._revision = -1
        self._varying: dict[str, list[int]] = {}
        self._runners: dict[bytes, Runner] = {}
        self._field_count = -1
        self._current: list[Variant] = []

    def current(self) -> list[Variant]:
        """It compiles, if the rows have changed in a way that the kernels do not provide for.

        Raises:
            UnsupportedError: If a row now uses what no kernel can run.
        """
        rows = self._rows
        if self._revision != rows.revision:
            if self._note_varying() or self._field_count != len(rows.values):
                self._runners, self._field_count = {}, len(rows.values)
            groups = self._groups()
            self._runners = {k: self._runners.get(k) or self._runner(g) for k, g in groups.items()}
            self._current = [*map(Variant, self._runners.values(), groups.values())]
            self._revision = rows.revision
        return self._current

    def are_built(self) -> bool:
        """Whether `current` has compiled before."""
        return bool(self._runners)

    def _note_varying(self) -> bool:
        """Whether more entries differ from the shared model than before."""
        rows, before = self._rows, dict(self._varying)
        changed = np.flatnonzero(rows.unseen)
        rows.unseen.fill(False)
        for name, values in rows.accepted.items():
            if len(changed) and support.is_input(name, values.dtype):
                note_varying(self._varying, name, values[changed], rows.shared[name])
        return self._varying != before

    def _groups(self) -> dict[bytes, np.ndarray]:
        """The rows that share each combination of the fields that are no inputs."""
        count = self._engine.nsim
        deciding = {
            name: values.reshape(count, -1).view(np.uint8)
            for name, values in self._rows.accepted.items()
            if not (support.is_input(name, values.dtype) or support.is_harmless(name))
        }
        table = np.hstack([np.zeros((count, 1), np.uint8), *deciding.values()])
        groups: dict[bytes, np.ndarray] = {}
        waiting = np.arange(count)
        while len(waiting):
            if len(groups) == MOST_VARIANTS:
                names = ", ".join(n for n, v in deciding.items() if (v != v[0]).any())
                raise support.refuse(f"takes at most {MOST_VARIANTS} different values of {names}")
            same = (table[waiting] == table[waiting[0]]).all(axis=1)
            groups[table[waiting[0]].tobytes()], waiting = waiting[same], waiting[~same]
        return groups

    def _model_of(self, row: int) -> mujoco.MjModel:
        if not self._rows.values:
            return self._engine.model
        self._rows.load(row, self._rows.scratch.upkeep)
        return self._rows.scratch.model

    def _runner(self, rows: np.ndarray) -> Runner:
        engine, model = self._engine, self._model_of(rows[0])
        support.check(model, f"row {rows[0]}'s model")
        shares_meshes = not any(name.startswith("mesh_") for name in self._rows.values)
        built = kernel_for(model, self._varying, shares_meshes, engine.state[rows[:64]])
        runner = Runner(built, engine.model, model, engine.state, engine.nthread)
        runner.give_models(self._rows.writable, engine.models)
        return runner
