"""A private copy of a batch's model, which one thread edits row by row."""

import copy

import mujoco
import numpy as np

from physics_tasks.models import fields, layout
from physics_tasks.models.edits.watch import Watch
from physics_tasks.objects import address
from physics_tasks.render.workspace import Workspace

_READ_IN_PLACE = ("tex_", "mesh_", "hfield_")  # how the names start


def _runs(model: mujoco.MjModel, names: set[str]) -> list[memoryview]:
    """The bytes of those fields, which do not keep the model alive."""
    live = Watch(model, names).live
    return [fields.memory(None, address(np.asarray(run)), run.nbytes).data for run in live]


class Replica:
    """Textures and meshes are most of a model's bytes, so they are read where they are."""

    def __init__(self, source: mujoco.MjModel) -> None:
        model = copy.copy(source)
        self.workspace, self._views = Workspace(model), fields.Views(model)
        self.workspace.assets.are_steady = True
        self._views["bvh_aabb"] = model.bvh_aabb  # Its own would leave out the meshes' volumes.
        large = layout.array_extents("mjModel").keys() - fields.small()
        self._in_place = [name for name in large if name.startswith(_READ_IN_PLACE)]
        copied = {*fields.small(), *(name for name in large if name.startswith("skin_"))}
        self._pairs = list(zip(_runs(model, copied), _runs(source, copied), strict=True))

    def follow(self, source: mujoco.MjModel) -> None:
        """Becomes the same as `source` again."""
        for own, wanted in self._pairs:
            own[:] = wanted
        self.workspace.assets.borrow({name: getattr(source, name) for name in self._in_place})

    def edit(self, field: str, value: np.ndarray) -> None:
        view = self._views[field]
        view[slice(len(value)) if view.ndim else ...] = value
        if fields.is_asset(field):
            self.workspace.assets.borrow({field: view} if field in self._in_place else {})

    def let_go(self) -> None:
        """Of the source's arrays, which would keep it alive."""
        self.workspace.assets.borrowed.clear()
