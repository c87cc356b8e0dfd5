"""Keeps an edited model as a file with the same values would have compiled."""

import contextlib
from collections.abc import Iterator

import mujoco
import numpy as np

from physics_tasks.caching import cached_property
from physics_tasks.errors import ImpossibleEditError
from physics_tasks.models import fields
from physics_tasks.models.edits import edit_rules, markers, simple_bodies
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.models.edits.conventions import OF_SOURCE, Convention
from physics_tasks.models.edits.watch import Watch

INPUTS = frozenset(mujoco.MjModel._setconst_inputs)
OUTPUTS = frozenset(mujoco.MjModel._setconst_outputs)

_READ_OR_WRITTEN = INPUTS | OUTPUTS
# Programs for bare MuJoCo write these by hand, only to have another edit take effect.
_SHORTCUTS = frozenset(["body_sameframe", "geom_sameframe", "site_sameframe", "geom_rbound"])
_ROUNDING = 1e-9

Values = dict[str, np.ndarray]


class Upkeep:
    """Notices the writes to one model, refuses those that cannot work, and follows up the rest.

    Attributes:
        views: The model's fields.
        watch: Over its small arrays.
        followed: The names of the fields that `refresh` has itself changed.
        moved_only_markers: Whether the latest `refresh` had no constant to work out.
        assets: Those given to `watch_asset`.
        has_textures: False for a model from `binary.without_textures`.
    """

    def __init__(self, model: mujoco.MjModel, baseline: Baseline) -> None:
        self.baseline = baseline
        self.views = fields.Views(model)
        self.watch = Watch(model, fields.small_arrays())
        self.followed: set[str] = set()
        self.moved_only_markers = False
        self.assets: set[str] = set()
        self.has_textures = bool(model.tex_width.any())
        self._model = model
        self._asset_watch = Watch(model)
        self._pauses = 0
        OF_SOURCE[model] = baseline.of_source  # Should this copy be loaded again.

    @cached_property
    def _scratch(self) -> mujoco.MjData:
        return mujoco.MjData(self._model)

    def watch_asset(self, name: str) -> None:
        """From now on, notices writes to an array that is too large to watch without cause."""
        if name not in fields.small() and name not in self.assets:
            self.assets.add(name)
            self.baseline.remember(self._model, name)
            if name != "tex_data":  # Any pixels will do.
                self._asset_watch.add([name])

    def check_assets(self) -> None:
        """Raises `ImpossibleEditError`, and undoes the writes, if an asset's edit cannot work."""
        if not self._pauses and self._asset_watch.differs():
            with _accepted_or_undone(self._asset_watch):
                self._check(self._old_values(self._asset_watch))

    def accept(self) -> None:
        """Takes the model as it is for consistent."""
        self.watch.accept()
        self._asset_watch.accept()

    def __enter__(self) -> None:
        """Leaves the writes within a block as they are, and lets nothing follow from them."""
        self._pauses += 1

    def __exit__(self, *error: object) -> None:
        self._pauses -= 1
        self.accept()

    def refresh(self, *, checked: bool = True) -> Values:
        """Follows up the writes since the last call. Returns the old values of all but constants.

        Raises:
            ImpossibleEditError: Having undone all of those writes.
        """
        if self._pauses or not (written := self._old_values(self.watch)):
            return {}
        with _accepted_or_undone(self.watch):
            if checked:
                self._check(written)
                for name in written:
                    edit_rules.normalise(name, self.views[name])
            edited = {n: fields.by_element(old != self.views[n]) for n, old in written.items()}
            moved, others = self.baseline.split_markers(self._model, edited)
            conventions = self.baseline.conventions_after(self._model, others)
            self.moved_only_markers = not conventions and _READ_OR_WRITTEN.isdisjoint(others)
            if self.moved_only_markers:
                for name in moved:
                    self.views[markers.SHORTCUTS[name]][edited[name]] = 0
                    self.followed.add(markers.SHORTCUTS[name])
            else:
                self._follow_up(written, conventions, checked)
                followed = self.watch.old_bytes()
                self.followed.update(followed.keys() - written.keys())
                fields_of = (c.field for c in conventions if c.field in followed)
                written |= {name: self._typed(name, followed[name]) for name in fields_of}
        return written

    def mend(self) -> bool:
        """Works out the constants anew, for edits that it did not see. Returns if any changed."""
        self.refresh()
        with _accepted_or_undone(self.watch):
            self._follow_up({}, [], checked=False)
            return bool(self.watch.changed())

    def _set_constants(self) -> None:
        """`mj_setConst`, which here leaves the equalities' poses to their conventions."""
        poses = self._model.eq_data.copy()
        mujoco.mj_setConst(self._model, self._scratch)
        self._model.eq_data[:] = poses

    def _old_values(self, watch: Watch) -> Values:
        return {name: self._typed(name, old) for name, old in watch.old_bytes().items()}

    def _typed(self, name: str, content: np.ndarray) -> np.ndarray:
        return np.ndarray(self.views[name].shape, self.views[name].dtype, content).copy()

    def _check(self, written: Values) -> None:
        for name, old in written.items():
            edit_rules.check(self._model, name, old, self.views[name])

    def _follow_up(self, written: Values, conventions: list[Convention], checked: bool) -> None:
        constants = (written.keys() & edit_rules.CONSTANTS) - _SHORTCUTS
        by_hand = {name: self.views[name].copy() for name in constants}
        try:
            following = list(zip(conventions, self._following(conventions, written), strict=True))
            for convention, elements in following:
                if not convention.needs_constants:
                    self._apply(convention, elements)
            self._set_constants()
            for convention, elements in following:
                if convention.needs_constants:
                    self._apply(convention, elements)
        except mujoco.FatalError as error:
            del self._scratch  # Its stack was left in use.
            names = " and ".join(sorted(INPUTS.intersection(written))) or "model"
            raise ImpossibleEditError(
                f"MuJoCo cannot take this {names} ({error})",
                simple_bodies.REMEDY if "simple" in str(error) else edit_rules.RECOMPILE,
            ) from None
        if checked and INPUTS.isdisjoint(written):  # With an input, they may be a stale by-product.
            for name, value in by_hand.items():
                if not np.allclose(value, self.views[name], _ROUNDING, _ROUNDING):
                    raise ImpossibleEditError(
                        f"{name} follows from other fields",
                        "write those, as cam_pos for cam_pos0, or write it within "
                        "physics.unfollowed_edits()",
                    )

    def _following(self, conventions: list[Convention], written: Values) -> list[np.ndarray]:
        """For each convention, a mask of the elements that kept it and were not just written."""
        if not conventions:
            return []
        now = [self.views[c.field].take(c.places) for c in conventions]
        new = {name: self.views[name].copy() for name in written}
        for name, old in written.items():
            self.views[name][...] = old
        masks = []
        for convention, values in zip(conventions, now, strict=True):
            old = self.views[convention.field].take(convention.places)
            masks.append(self.still_follows(convention) & (old == values).all(axis=1))
        for name, value in new.items():
            self.views[name][...] = value
        return masks

    def still_follows(self, convention: Convention) -> np.ndarray:
        """A mask of a convention's elements, without those that a program has set itself."""
        if not convention.reproducible:
            return np.ones(len(convention.places), bool)
        values = self.views[convention.field].take(convention.places)
        computed = convention.compute(self._model, self._scratch)
        return np.asarray(_close(values, computed).all(axis=1))

    def _apply(self, convention: Convention, elements: np.ndarray) -> None:
        values = convention.compute(self._model, self._scratch)
        # The compiler may round otherwise, and a value that has not changed must stay to the bit.
        loaded = self.baseline.values[convention.field].take(convention.places)
        values = np.where(_close(values, loaded, 1e-14), loaded, values)
        self.views[convention.field].put(convention.places[elements], values[elements])


def _close(a: np.ndarray, b: np.ndarray, tolerance: float = _ROUNDING) -> np.ndarray:
    return abs(a - 1.0 * b) <= tolerance * (abs(1.0 * b) + tolerance)


@contextlib.contextmanager
def _accepted_or_undone(watch: Watch) -> Iterator[None]:
    try:
        yield
    except BaseException:
        watch.undo()
        raise
    watch.accept()
