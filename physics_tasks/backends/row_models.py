"""The model fields that differ between the rows of a batch."""

import contextlib
import copy
from collections.abc import Iterable, Iterator, Mapping

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.backends.base import RowFields
from physics_tasks.backends.single import SingleBackend
from physics_tasks.caching import cached_property
from physics_tasks.errors import ImpossibleEditError, UndeclaredEditError
from physics_tasks.models import binary, fields
from physics_tasks.models.edits import edit_rules, initial_state, markers
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.models.edits.upkeep import INPUTS, OUTPUTS, Upkeep
from physics_tasks.models.edits.watch import Watch
from physics_tasks.table import Columns, Table


def _is_for_pictures(name: str) -> bool:
    return name.startswith(("vis.", "stat.", "tex_"))


class _LentFields:
    """The bytes of the fields that a program has had, and so may have written to.

    To compare all the others too at every step would cost a randomised batch a tenth of its time.
    """

    def __init__(self) -> None:
        self._all: dict[str, tuple[bytearray, memoryview]] = {}
        self.names: list[str] = []
        self.accepted: list[bytearray] = []
        self.live: list[memoryview] = []

    def add(self, name: str, values: np.ndarray) -> np.ndarray:
        """Returns a copy of a field, which holds its accepted values."""
        live = values.reshape(-1).view(np.uint8).data
        self._all[name] = (accepted := bytearray(live)), live
        return np.frombuffer(accepted, values.dtype).reshape(values.shape)

    def lend(self, name: str) -> None:
        if name in self._all and name not in self.names:
            self.names.append(name)
            self.accepted.append(self._all[name][0])
            self.live.append(self._all[name][1])


class RowModels:
    """Holds `values[name]`, of shape `(N, ...)`, and sees that row i is simulated with its own.

    A Batch expands most fields itself. It cannot expand assets such as `hfield_data`: once one of
    those is asked for, each row gets a whole model without textures. A field that follows from
    others joins `values` when it first differs between rows.

    Attributes:
        fields: `values`, with what a view of them needs to know.
        shared: The fields of the model that the rows start from.
        accepted: The writable ones among `values`, as they were last followed up.
        revision: It grows when those change.
        unseen: A mask of the rows in which they have, until a reader clears it.
        caches: See `BatchBackend`.
    """

    def __init__(self, engine: batch.Batch, baseline: Baseline, names: Iterable[str]) -> None:
        self._engine, self._baseline = engine, baseline
        self._watch = _LentFields()
        self.fields = RowFields(self._watch.lend)
        self.values, self.writable = self.fields.values, self.fields.writable
        self.caches: list[dict[str, object]] = []
        self.shared = fields.Views(engine.model)
        self._shared_watch = Watch(engine.model, batch.MODEL_FIELDS)
        self.accepted: dict[str, np.ndarray] = {}
        self.revision, self.unseen = 0, np.ones(engine.nsim, bool)
        self._stale_flags: set[int] = set()
        self._models: list[fields.Views] = []
        names = list(names)
        for name in names:
            fields.check_name(name)
        if any(map(fields.is_asset, names)):
            light = binary.without_textures(engine.model)
            models = [copy.copy(light) for _ in range(engine.nsim)]
            engine.set_models(models)
            self._models = [*map(fields.Views, models)]
        for name in names:
            self.declare(name)

    @cached_property
    def scratch(self) -> SingleBackend:
        """One simulation, for work on a row that a Batch cannot do. See `load`."""
        return self.new_scratch()

    def new_scratch(self) -> SingleBackend:
        """Another, for another thread."""
        model = binary.without_textures(self._engine.model)
        return SingleBackend(mujoco.MjData(model), self._baseline.detached())

    @cached_property
    def _shared_edits(self) -> list[str]:
        """The fields that were edited before the batch was made. No more can be."""
        return self._baseline.edited(self.shared)

    def expand(self, name: str) -> np.ndarray:
        """Gives each row its own value of a field, starting from the shared one."""
        self.declare(name)
        self._watch.lend(name)
        return self.values[name]

    def declare(self, name: str) -> None:
        """As `BatchBackend.declare`."""
        self.make_room(name)
        self.fields.undeclared.discard(name)

    def make_room(self, name: str) -> None:
        """As `expand`, for a field that no program has asked for."""
        if name in self.values:
            return
        fields.check_name(name)
        if self._models or name.startswith(("vis.", "stat.")):
            values = np.repeat(self.shared[name][None], self._engine.nsim, axis=0)
        elif name in batch.MODEL_FIELDS:
            values = self._engine.expand(name)
        else:
            raise UndeclaredEditError(
                f"{name} cannot come to differ between the rows of a batch that is already made",
                "list it in the task's model_edits",
            )
        if not fields.is_asset(name):
            self.writable[name] = values
            self.accepted[name] = self._watch.add(name, values)
        self.values[name] = values
        self._changed(slice(None))
        for cache in self.caches:
            cache.pop(name, None)
        self.fields.undeclared.add(name)

    def store(self, rows: int | np.ndarray, name: str, value: np.ndarray) -> None:
        """Sets one row's value or several, and lets nothing follow. Only this writes an asset."""
        self.values[name][rows] = value
        self._changed(rows)
        if name in self.accepted:
            self.accepted[name][rows] = value
        if not self._models:
            if name in fields.FLAGS:  # A Batch sets a row's flags only with its constants.
                self._stale_flags.update(np.ravel(rows).tolist())
        elif not _is_for_pictures(name):
            for row in np.ravel(rows).tolist():
                self._models[row].write(name, self.values[name][row])

    @contextlib.contextmanager
    def undoing(self, rows: np.ndarray) -> Iterator[None]:
        """Undoes a program's writes within the block to the rows with these indices.

        All earlier writes must have been followed up, and none to those rows may be meanwhile.
        """
        try:
            yield
        finally:
            for name, old, new in zip(
                self._watch.names, self._watch.accepted, self._watch.live, strict=True
            ):
                if old != new:
                    self.values[name][rows] = self.accepted[name][rows]

    def _changed(self, rows: int | slice | np.ndarray) -> None:
        self.revision += 1
        self.unseen[rows] = True

    def sets_at_once(self, names: Iterable[str]) -> bool:
        """As `BatchBackend.sets_at_once`."""
        arrays = (name for name in names if name not in fields.settings())
        edited = {name: np.ones(len(self.shared[name]), bool) for name in arrays}
        return self._needs_only_constants((), edited)

    def set_at_once(self, rows: np.ndarray, model: Mapping[str, np.ndarray]) -> None:
        """As `BatchBackend.set_models`."""
        for name, values in model.items():
            self.store(rows, name, values)
        if not INPUTS.isdisjoint(model):
            self._set_constants(rows)

    def load(self, row: int, upkeep: Upkeep) -> None:
        """Copies a row's fields, as last followed up, into a model that has the shared ones."""
        for name, values in self.values.items():
            if upkeep.has_textures or not name.startswith("tex_"):
                upkeep.views.write(name, self.accepted.get(name, values)[row])
        if self.values:
            upkeep.accept()

    def save(self, row: int, upkeep: Upkeep) -> None:
        """The reverse of `load`, with all that has followed from the edits since."""
        for name in upkeep.followed:
            self.make_room(name)
        for name in self.values:
            if upkeep.has_textures or not name.startswith("tex_"):
                self.store(row, name, upkeep.views[name])

    def read(self) -> Table:
        """For each row, a copy of the fields that may differ from the model as it was loaded."""
        shared = {name: self.shared[name].copy() for name in self._shared_edits}
        own = {name: Table.of(values.copy()) for name, values in self.values.items()}
        return Columns(shared | own, self._engine.nsim)

    def write(self, models: Table, stale: bool) -> None:
        """The reverse of `read`. What follows from `stale` fields is worked out."""
        if stale:
            listed = list(models)
            distinct = {id(model): model for model in listed}
            followed = {key: self._followed(model) for key, model in distinct.items()}
            models = Table.of([followed[id(model)] for model in listed])
        for name in sorted({*self._shared_edits, *self.values, *map(str, models.names())}):
            shared = self.shared[name]
            values = models.part(name, self._baseline.values.get(name, shared)).array()
            if name in self.values or values.shape[1:] != shared.shape or (values != shared).any():
                self.make_room(name)
                self.store(np.arange(len(models)), name, values)

    def _followed(self, model: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        scratch, upkeep = self.scratch, self.scratch.upkeep
        small = {name: value for name, value in model.items() if not name.startswith("tex_")}
        loaded = [name for name in scratch.baseline.values if not name.startswith("tex_")]
        before = {name: upkeep.views[name].copy() for name in loaded}
        scratch.write_model(small, loaded, stale=True)
        followed = {name: upkeep.views[name].copy() for name in upkeep.followed}
        scratch.write_model(before)
        return model | followed

    def follow_edits(self, active: np.ndarray | None) -> None:
        """Follows up the writes made straight to `values`, in a mask of rows or in all.

        Raises:
            ValueError: If one cannot work, or was made to the shared model. It is undone.
        """
        shared = self._shared_watch
        if shared.copies != shared.live and (names := shared.changed()):
            shared.undo()
            raise UndeclaredEditError(
                f"{names[0]} was written in the model that the rows of a batch share",
                f"write to physics.expand({names[0]!r}), which has a value for each row",
            )
        if self._watch.accepted != self._watch.live:
            self._follow_up(self._written(active))
        if self._stale_flags:
            self._set_constants(np.array(sorted(self._stale_flags)))
            self._stale_flags.clear()

    def _written(self, active: np.ndarray | None) -> dict[str, np.ndarray]:
        """For each field that was written, a mask of the rows."""
        written, count = {}, self._engine.nsim
        watched = zip(self._watch.names, self._watch.accepted, self._watch.live, strict=True)
        for name, old, new in watched:
            if old != new:
                differs = np.frombuffer(old, np.uint8) != np.frombuffer(new, np.uint8)
                rows = differs.reshape(count, -1).any(axis=1) & (True if active is None else active)
                if rows.any():
                    written[name] = rows
        return written

    def _follow_up(self, written: dict[str, np.ndarray]) -> None:
        if not written:
            return
        rows = np.flatnonzero(np.logical_or.reduce([*written.values()]))
        self._changed(rows)
        edited = {
            name: fields.by_element((self.accepted[name] != self.values[name]).any(axis=0))
            for name in written.keys() - fields.settings().keys()
        }
        moved, others = self._baseline.split_markers(self._engine.model, edited)
        if self._needs_only_constants(edited, others):
            with contextlib.suppress(batch.SimulationError):  # A row alone will tell why.
                if INPUTS.isdisjoint(others):
                    self._clear_shortcuts(moved, rows)
                else:
                    self._set_constants(rows)
                for name in written:
                    self.accepted[name][rows] = self.values[name][rows]
                    for row in rows.tolist() if self._models else ():
                        self.store(row, name, self.values[name][row])
                return
        for row in rows.tolist():
            try:
                self._follow_up_alone(row, written)
            except ImpossibleEditError as error:
                for name in written:
                    self.values[name][rows] = self.accepted[name][rows]
                raise ImpossibleEditError(f"in row {row}, {error.finding}", error.remedy) from None

    def _needs_only_constants(self, names: Iterable[str], edited: dict[str, np.ndarray]) -> bool:
        """Whether the Batch can follow up writes itself. `edited` leaves out those to markers."""
        model = self._engine.model
        return not (
            (self._models and not INPUTS.isdisjoint(edited))
            or initial_state.depends_on(model, edited)
            or self._baseline.conventions_after(model, edited)
        ) and all(
            edit_rules.stands_as_written(model, name, self.accepted[name], self.values[name])
            for name in names
        )

    def _clear_shortcuts(self, names: Iterable[str], rows: np.ndarray) -> None:
        for name in names:
            self.make_room(flags := markers.SHORTCUTS[name])
            moved = (self.accepted[name][rows] != self.values[name][rows]).any(axis=-1)
            for i in np.flatnonzero((moved & (self.values[flags][rows] != 0)).any(axis=1)):
                self.store(rows[i], flags, np.where(moved[i], 0, self.values[flags][rows[i]]))

    def _follow_up_alone(self, row: int, names: Iterable[str]) -> None:
        scratch, state = self.scratch, self._engine.state[row]
        self.load(row, scratch.upkeep)
        for name in names:
            scratch.upkeep.views[name][...] = self.values[name][row]
        scratch.write_state(state)
        scratch.follow_edits()
        state[:] = scratch.read_state()
        self.save(row, scratch.upkeep)

    def _set_constants(self, rows: np.ndarray) -> None:
        self._changed(rows)
        engine = self._engine
        poses = self.values["eq_data"][rows] if "eq_data" in self.values else engine.model.eq_data
        try:
            engine.set_const(rows)
        finally:
            for name in OUTPUTS:
                if name not in self.values and engine.expanded(name) is not None:
                    self.make_room(name)
            if "eq_data" in self.values:  # As alone, they are left to their conventions.
                self.values["eq_data"][rows] = poses
            for name in edit_rules.CONSTANTS.intersection(self.values):
                self.accepted[name][rows] = self.values[name][rows]
        for name in OUTPUTS.intersection(self.values) - edit_rules.CONSTANTS:
            self.accepted[name][rows] = self.values[name][rows]
