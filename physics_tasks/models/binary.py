"""Models as MuJoCo's MJB bytes, and light copies made from them."""

import copy

import mujoco
import numpy as np

from physics_tasks.models import layout


def to_bytes(model: mujoco.MjModel) -> bytes:
    """The model in MJB form."""
    buffer = np.empty(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer.tobytes()


def from_bytes(mjb: bytes) -> mujoco.MjModel:
    """The model that `to_bytes` saved."""
    return mujoco.MjModel.from_binary_path("model.mjb", {"model.mjb": mjb})


def without_textures(model: mujoco.MjModel) -> mujoco.MjModel:
    """A copy that simulates the same and cannot be drawn: 0.2 MB, for a 12 MB suite model.

    MuJoCo cannot resize a compiled model, so the pixels are cut out of its MJB form.
    """
    marked = copy.copy(model)
    cut = model.ntexdata - model.ntexdata % layout.ALIGNMENT
    if not cut:
        return marked
    marked.tex_data[:] = 0xA5
    marked.tex_width[:] = marked.tex_height[:] = marked.tex_adr[:] = 0
    sizes = {name: getattr(model, name) for name in layout.model_sizes()}
    smaller = sizes | {"ntexdata": model.ntexdata - cut, "nbuffer": model.nbuffer - cut}
    before, after = (np.array([*s.values()], np.int64).tobytes() for s in (sizes, smaller))
    mjb = to_bytes(marked).replace(before, after, 1)
    start = mjb.index(b"\xa5" * min(cut, 4096))
    return from_bytes(mjb[:start] + mjb[start + cut :])
