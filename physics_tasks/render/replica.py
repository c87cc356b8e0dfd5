"""A private copy of a batch's model, which one thread edits and draws row by row."""

import copy
import ctypes
import dataclasses
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import mujoco
import numpy as np

from physics_tasks.backends import library
from physics_tasks.backends.flags import SLEEP
from physics_tasks.models import fields, layout
from physics_tasks.models.edits.watch import Watch
from physics_tasks.objects import address
from physics_tasks.render.posing import needs_dynamics
from physics_tasks.render.request import OUTPUTS, Images, Request
from physics_tasks.render.workspace import Workspace

if TYPE_CHECKING:
    from physics_tasks.jit.records import Records

_READ_IN_PLACE = ("tex_", "mesh_", "hfield_")  # how the names start


@dataclasses.dataclass
class Rows:
    """What `render_rows` has to draw. `images` has a place for each of the `chosen` rows.

    Attributes:
        poses: Fields of the data, for each row, that take the place of the kinematics.
    """

    request: Request
    camera: int
    option: mujoco.MjvOption
    states: np.ndarray
    edits: Mapping[str, np.ndarray]
    poses: Mapping[str, np.ndarray]
    chosen: np.ndarray
    images: Images


def _runs(model: mujoco.MjModel, names: set[str]) -> list[memoryview]:
    """The bytes of those fields, which do not keep the model alive."""
    live = Watch(model, names).live
    return [fields.memory(None, address(np.asarray(run)), run.nbytes).data for run in live]


class Replica:
    """Textures and meshes are most of a model's bytes, so they are read where they are."""

    def __init__(self, source: mujoco.MjModel) -> None:
        self._model = model = copy.copy(source)
        self._workspace, self._views = Workspace(model), fields.Views(model)
        self._workspace.assets.are_steady = True
        self._views["bvh_aabb"] = model.bvh_aabb  # Its own would leave out the meshes' volumes.
        large = layout.array_extents("mjModel").keys() - fields.small()
        self._in_place = [name for name in large if name.startswith(_READ_IN_PLACE)]
        copied = {*fields.small(), *(name for name in large if name.startswith("skin_"))}
        self._pairs = list(zip(_runs(model, copied), _runs(source, copied), strict=True))

    def draw(self, source: mujoco.MjModel, rows: Rows, parts: Iterable[range]) -> None:
        """Draws some runs of places. Python takes the first, and any that the kernel leaves."""
        for own, wanted in self._pairs:
            own[:] = wanted
        assets, work = self._workspace.assets, None
        assets.borrow({name: getattr(source, name) for name in self._in_place})
        try:
            for part in parts:
                place = part.start
                while place < part.stop:
                    if work:
                        place = self._workspace.draw_rows(work, rows.request, place, part.stop)
                    if place < part.stop:
                        work = self._work(rows) if self._draw_one(rows, place) else None
                        place += 1
        finally:
            assets.borrowed.clear()  # They would keep the source alive.

    def _draw_one(self, rows: Rows, place: int) -> bool:
        """Returns whether the built-in renderer drew it."""
        workspace, row = self._workspace, rows.chosen[place]
        for field, values in rows.edits.items():
            self._part(field, values)[...] = values[row]
            if fields.is_asset(field):
                workspace.assets.borrow(
                    {field: self._views[field]} if field in self._in_place else {}
                )
        known = {name: values[row] for name, values in rows.poses.items()}
        data = workspace.poser.pose(rows.states[row], rows.option, known)
        scene = workspace.describe(data, rows.option, rows.camera)
        images = {name: image[place] for name, image in rows.images.items()}
        return workspace.draw(scene, rows.request, images)

    def _part(self, field: str, values: np.ndarray) -> np.ndarray:
        """What a row's value covers of a field."""
        view = self._views[field]
        return view[: values.shape[1]] if view.ndim else view

    def _work(self, rows: Rows) -> "Records | None":
        """A `layout.RowWork`, unless the rows need more than the kernel does for them."""
        model, workspace, data = self._model, self._workspace, self._workspace.poser.data
        pairs = [(self._part(field, values), values) for field, values in rows.edits.items()]
        sleeps = model.opt.enableflags & SLEEP or "opt.enableflags" in rows.edits
        if sleeps or needs_dynamics(model, rows.option) or any(map(fields.is_asset, rows.edits)):
            return None
        if any(
            target.shape != values.shape[1:] or target.dtype != values.dtype
            for target, values in pairs
        ):
            return None
        pairs += [(getattr(data, name), values) for name, values in rows.poses.items()]
        copies = [
            (address(to), address(by_row), by_row.strides[0], to.nbytes) for to, by_row in pairs
        ]
        copies.append(workspace.scene.camera_reset())
        images = [rows.images.get(name) for name in OUTPUTS]
        work = workspace.new_row_work()
        work.set(
            copies=np.array(copies, np.int64),
            copy_count=len(copies),
            rows=rows.chosen,
            states=rows.states,
            state_stride=rows.states.strides[0],
            model=model._address,
            data=data._address,
            option=address(rows.option.flags) - layout.offset_of("mjvOption", "flags"),
            viewpoint=address(workspace.viewpoint.lookat) - layout.offset_of("mjvCamera", "lookat"),
            memmove=ctypes.cast(ctypes.memmove, ctypes.c_void_p).value or 0,
            set_state=library.address("mj_setState"),
            kinematics=library.address("mj_camlight" if rows.poses else "mj_fwdKinematics"),
            aim=library.address("mjv_defaultFreeCamera") if rows.camera < 0 else 0,
            update_scene=library.address("mjv_updateScene"),
        )
        work.array["images"] = [0 if image is None else address(image) for image in images]
        work.array["image_sizes"] = [0 if image is None else image.strides[0] for image in images]
        return work
