"""Checks the arguments of a render."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TypeAlias

import mujoco
import numpy as np

from physics_tasks.errors import unknown
from physics_tasks.render.choice import default_renderer, named_renderer
from physics_tasks.render.overlay import TextOverlay
from physics_tasks.tree import Tree

MAX_SIZE = 8192

FLAGS = {
    name.removeprefix("mjRND_").lower(): int(flag)
    for name, flag in mujoco.mjtRndFlag.__members__.items()
    if name.startswith("mjRND_")
}
FlagOverrides: TypeAlias = Mapping[str | mujoco.mjtRndFlag, bool]
Images: TypeAlias = dict[str, np.ndarray]

# Each kind of picture, with the shape and the type of a pixel.
OUTPUTS = {"rgb": ((3,), np.uint8), "depth": ((), np.float32), "segmentation": ((2,), np.int32)}


class Request:
    """What to draw of a scene. Making one checks the arguments, which are `render`'s.

    Attributes:
        outputs: The kinds of picture to draw.
        may_switch: Nobody named a renderer, so OpenGL may draw what the built-in one cannot.
    """

    def __init__(
        self,
        height: int,
        width: int,
        depth: bool = False,
        segmentation: bool = False,
        flags: FlagOverrides | None = None,
        renderer: str | None = None,
        overlays: Sequence[TextOverlay] = (),
        outputs: Sequence[str] | None = None,
    ) -> None:
        if depth and segmentation:
            raise ValueError(
                "depth and segmentation are both True; render one at a time, or ask for "
                'outputs=["depth", "segmentation"]'
            )
        self._only = "depth" if depth else "segmentation" if segmentation else "rgb"
        self._gives_all = outputs is not None
        self.outputs = (self._only,) if outputs is None else check_outputs(outputs)
        if outputs is not None and self._only != "rgb":
            raise ValueError(
                f'give either outputs or {self._only}=True: outputs can name "{self._only}"'
            )
        if (overlays or flags) and "rgb" not in self.outputs:
            raise ValueError(
                f"{'overlays' if overlays else 'render_flag_overrides'} apply only to colour "
                f"images; leave them out for {' and '.join(self.outputs)}"
            )
        self.flags = {_flag_index(flag): bool(on) for flag, on in flags.items()} if flags else {}
        named = named_renderer(renderer)
        self.height, self.width = _check_size("height", height), _check_size("width", width)
        self.depth, self.segmentation, self.overlays = depth, segmentation, tuple(overlays or ())
        self.renderer, self.may_switch = named or default_renderer(), named is None

    def new_images(self, *batch_shape: int) -> Images:
        images, size = {}, (*batch_shape, self.height, self.width)
        for name in self.outputs:
            pixel, dtype = OUTPUTS[name]
            images[name] = np.empty(size + pixel, dtype)
        return images

    def result(self, images: Images) -> Tree:
        """What `render` returns: all the images if `outputs` named them, or else the only one."""
        return images if self._gives_all else images[self._only]


def check_outputs(outputs: Sequence[str]) -> tuple[str, ...]:
    if isinstance(outputs, str) or not outputs:
        raise ValueError(f'outputs is {outputs!r}; give a list, such as ["rgb", "depth"]')
    for name in outputs:
        if name not in OUTPUTS:
            raise ValueError(unknown("output", name, OUTPUTS))
    return tuple(outputs)


def camera_index(model: mujoco.MjModel, camera_id: int | str) -> int:
    """The index of a camera given by name or number. The free camera is -1."""
    if isinstance(camera_id, str):
        index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, camera_id)
        if index < 0:
            names = [model.camera(number).name for number in range(model.ncam)]
            raise ValueError(f"{unknown('camera', camera_id, names)} ({_camera_numbers(model)})")
        return index
    if not _is_integer(camera_id):
        raise TypeError(f"camera_id is {camera_id!r}; give a camera's name or number")
    if not -1 <= camera_id < model.ncam:
        raise ValueError(f"unknown camera {camera_id}; {_camera_numbers(model, with_names=True)}")
    return int(camera_id)


def _camera_numbers(model: mujoco.MjModel, with_names: bool = False) -> str:
    choices = ["-1 for the free camera"]
    if with_names:
        names = (model.camera(number).name for number in range(model.ncam))
        choices += [f"{number} for {name or 'an unnamed one'}" for number, name in enumerate(names)]
    elif model.ncam:
        choices.append(f"0 to {model.ncam - 1} for the model's")
    return "by number, use " + ", ".join(choices)


def _is_integer(value: object) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def _check_size(name: str, size: int) -> int:
    if not _is_integer(size):
        raise TypeError(f"{name} is {size!r}; give a whole number of pixels")
    if not 1 <= size <= MAX_SIZE:
        raise ValueError(f"{name} is {size}; it must be from 1 to {MAX_SIZE} pixels")
    return int(size)


def _flag_index(flag: str | mujoco.mjtRndFlag) -> int:
    is_number = isinstance(flag, mujoco.mjtRndFlag) or _is_integer(flag)
    index = int(flag) if is_number else FLAGS.get(flag)
    if index is None or index not in FLAGS.values():
        raise ValueError(unknown("render flag", flag, FLAGS))
    return index
