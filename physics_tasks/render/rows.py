"""Draws a batch of states of one model, each with its own edits, on several threads."""

import copy
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import mujoco
import numpy as np

from physics_tasks.errors import unknown
from physics_tasks.render.lender import Lender
from physics_tasks.render.request import camera_index, make_request
from physics_tasks.render.scene import check_option, make_viewpoint
from physics_tasks.render.workspace import Workspace
from physics_tasks.threads import share_out


@functools.cache
def _attributes(kind: type) -> list[str]:
    return [name for name in dir(kind) if isinstance(getattr(kind, name), property)]


def _owner(model: mujoco.MjModel, field: str) -> tuple[Any, str]:
    """The struct that holds a field such as "opt.gravity", and the field's name in it."""
    *path, name = field.split(".")
    owner = model
    for step in (*path, name):
        if not isinstance(getattr(type(owner), step, None), property):
            raise ValueError(unknown("model field", step, _attributes(owner.__class__)))
        holder, owner = owner, getattr(owner, step)
    return holder, name


def _settings(*structs: Any) -> list[Any]:
    """The values in structs such as `model.opt`. These compare far faster than the structs do."""
    values: list[Any] = []
    for struct in structs:
        for name in _attributes(struct.__class__):
            value = getattr(struct, name)
            if isinstance(value, np.ndarray):
                values.append(value.tobytes())
            else:
                values.append(value if isinstance(value, int | float) else _settings(value))
    return values


class _Replica:
    """A private copy of the batch's model, which one thread edits row by row."""

    def __init__(self, source: mujoco.MjModel, settings: list[Any]) -> None:
        self.settings = settings
        self.workspace = Workspace(copy.copy(source))
        model = self.workspace.model
        # Textures are most of a model's bytes, so they are read where they are and not copied.
        self._arrays = [
            (name, array)
            for name in _attributes(mujoco.MjModel)
            if isinstance(array := getattr(model, name), np.ndarray)
            and array.size
            and array.flags.writeable
            and name != "tex_data"
        ]

    def follow(self, source: mujoco.MjModel) -> None:
        """Takes up whatever has been edited in `source` since the last batch."""
        for name, array in self._arrays:
            array[...] = getattr(source, name)
        self.workspace.tex_data = source.tex_data

    def edit(self, field: str, value: Any) -> None:
        owner, name = _owner(self.workspace.model, field)
        current = getattr(owner, name)
        if not isinstance(current, np.ndarray):
            setattr(owner, name, type(current)(np.asarray(value).item()))
            return
        current[: len(value)] = value
        if field == "tex_data":
            self.workspace.tex_data = current


_replicas: Lender[_Replica] = Lender()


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
    render_flag_overrides: Mapping[Any, bool] | None = None,
    renderer: str | None = None,
    rows: Any = None,
) -> np.ndarray:
    """Draws each state as `render` would, bit for bit, and stacks the pictures.

    Args:
        model: Shared by all rows, and never written to.
        states: One `mjSTATE_INTEGRATION` state a row.
        edits: For a field of the model, such as "geom_pos" or "opt.gravity", its value in each row.
            A value may cover only the first entries of its field.
        num_threads: The most to use. OpenGL draws on one.
        rows: A slice, indices or a mask that chooses the rows to draw. The default is all.
    """
    request = make_request(
        height,
        width,
        depth=depth,
        segmentation=segmentation,
        render_flag_overrides=render_flag_overrides,
        renderer=renderer,
    )
    camera, option = camera_index(model, camera_id), check_option(scene_option)
    states = np.ascontiguousarray(states, np.float64)
    _check_rows(model, states, edits, num_threads)
    chosen = np.arange(len(states))[slice(None) if rows is None else rows].reshape(-1)
    images = request.new_image(len(chosen))
    settings = _settings(model.opt, model.vis, model.stat)
    shared = {field: getattr(*_owner(model, field)) for field in edits if "." in field}

    def draw(places: Iterator[int]) -> None:
        make = functools.partial(_Replica, model, settings)
        with _replicas.borrow(model, make, lambda old: old.settings == settings) as replica:
            replica.follow(model)
            workspace = replica.workspace
            try:
                for place in places:
                    row = chosen[place]
                    for field, values in edits.items():
                        replica.edit(field, values[row])
                    viewpoint = make_viewpoint(workspace.model, camera)
                    scene = workspace.describe(states[row], option, viewpoint)
                    workspace.draw(scene, request, images[place])
            finally:
                for field, value in shared.items():
                    replica.edit(field, value)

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
        _owner(model, field)
