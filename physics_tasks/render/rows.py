"""Draws a batch of states of one model, each with its own edits, on several threads."""

import copy
from collections.abc import Iterator, Mapping

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.models import fields, layout
from physics_tasks.models.edits.watch import Watch
from physics_tasks.render.pool import Pool
from physics_tasks.render.request import FlagOverrides, Request, camera_index
from physics_tasks.render.scene import check_option, make_viewpoint
from physics_tasks.render.workspace import Workspace
from physics_tasks.threads import share_out


class _Replica:
    """A private copy of the batch's model, which one thread edits row by row."""

    def __init__(self, source: mujoco.MjModel) -> None:
        model = copy.copy(source)
        self.workspace = Workspace(model)
        self._settings = Watch(model, fields.settings()).live
        # Textures are most of a model's bytes, so they are read where they are and not copied.
        self._arrays = {
            name: array
            for name in layout.array_extents("mjModel").keys() - {"tex_data"}
            if isinstance(array := getattr(model, name), np.ndarray)
            and array.size
            and array.flags.writeable
        }
        self._views = fields.Views(model)
        self._views.update(self._arrays)  # Its own `bvh_aabb` would leave out the meshes' volumes.

    def follow(self, source: mujoco.MjModel, settings: list[bytearray]) -> None:
        """Becomes the same as `source` again, given the bytes of its settings."""
        for name, array in self._arrays.items():
            array[...] = getattr(source, name)
        for own, wanted in zip(self._settings, settings, strict=True):
            own[:] = wanted
        self.workspace.tex_data = source.tex_data

    def edit(self, field: str, value: np.ndarray) -> None:
        view = self._views[field]
        view[slice(len(value)) if view.ndim else ...] = value
        if field == "tex_data":
            self.workspace.tex_data = view


_replicas: Pool[_Replica] = Pool()


def render_rows(
    model: mujoco.MjModel,
    states: np.ndarray,
    edits: Mapping[str, np.ndarray],
    height: int,
    width: int,
    camera_id: int | str,
    *,
    num_threads: int,
    depth: bool = False,
    segmentation: bool = False,
    scene_option: mujoco.MjvOption | None = None,
    render_flag_overrides: FlagOverrides | None = None,
    renderer: str | None = None,
    rows: Array = None,
) -> np.ndarray:
    """Draws each state as `render` would, bit for bit, and stacks the pictures.

    Args:
        model: Shared by all rows, and never written to.
        states: An `mjSTATE_INTEGRATION` state for each row.
        edits: For a field of the model, such as "geom_pos" or "opt.gravity", its value in each row.
            A value may cover only the first entries of its field.
        num_threads: The most to use. OpenGL draws on one.
        rows: A slice, indices or a mask that chooses the rows to draw. The default is all.
    """
    request = Request(height, width, depth, segmentation, render_flag_overrides, renderer)
    camera, option = camera_index(model, camera_id), check_option(scene_option)
    states = np.ascontiguousarray(states, np.float64)
    _check_rows(model, states, edits, num_threads)
    chosen = np.arange(len(states))[slice(None) if rows is None else rows].reshape(-1)
    images = request.new_image(len(chosen))
    settings = Watch(model, fields.settings()).copies

    def draw(places: Iterator[int]) -> None:
        with _replicas.borrow(model, lambda: _Replica(model)) as replica:
            replica.follow(model, settings)
            workspace = replica.workspace
            for place in places:
                row = chosen[place]
                for field, values in edits.items():
                    replica.edit(field, values[row])
                viewpoint = make_viewpoint(workspace.model, camera)
                scene = workspace.describe(states[row], option, viewpoint)
                workspace.draw(scene, request, images[place])

    threads = min(num_threads if request.renderer == "builtin" else 1, len(chosen))
    share_out([draw] * max(threads, 1), range(len(chosen)))
    return images


def _check_rows(
    model: mujoco.MjModel, states: np.ndarray, edits: Mapping[str, np.ndarray], num_threads: int
) -> None:
    size = mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_INTEGRATION)
    if states.ndim != 2 or states.shape[1] != size:
        raise ValueError(f"states has shape {states.shape}; this model needs (rows, {size})")
    if num_threads < 1:
        raise ValueError(f"num_threads is {num_threads}; it must be at least 1")
    for field, values in edits.items():
        if len(values) != len(states):
            raise ValueError(f"edits[{field!r}] has {len(values)} rows; states has {len(states)}")
        fields.check_name(field)
