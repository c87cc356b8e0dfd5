"""Keyframes of a model that joins a scene, and of its part of that scene."""

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.compose import names, rotations
from physics_tasks.physics.axes import element_names
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics

_FIELDS = ("qpos", "qvel", "act", "ctrl", "mpos", "mquat")


def _free_joints(spec: mujoco.MjSpec) -> Iterator[tuple[int, int]]:
    """Where each starts in `qpos` and in `qvel`."""
    position = velocity = 0
    for joint in spec.joints:
        if int(joint.type) == names.FREE:
            yield position, velocity
        widths = names.WIDTHS[int(joint.type)]
        position, velocity = position + widths[0], velocity + widths[1]


def complete(spec: mujoco.MjSpec) -> None:
    """Has the compiler fill in the keyframes that could not be moved as they are.

    One may give only the start of `qpos` or `qvel`. One that came with a model attached to this
    one has no numbers at all until it is compiled.
    """
    widths = np.array([names.WIDTHS[int(joint.type)] for joint in spec.joints], int)
    sizes = dict(zip(("qpos", "qvel"), widths.reshape(-1, 2).sum(axis=0), strict=True))
    is_blank = any(not any(len(getattr(key, field)) for field in _FIELDS) for key in spec.keys)
    short = [(key, f) for key in spec.keys for f in sizes if 0 < len(getattr(key, f)) < sizes[f]]
    if is_blank or short:
        model = spec.compile()
        for key, field in short:
            setattr(key, field, getattr(model, f"key_{field}")[key.id])


def move(spec: mujoco.MjSpec, position: np.ndarray, quaternion: np.ndarray) -> None:
    """Has a model's keyframes follow it to a pose. MuJoCo moves only the model itself."""
    matrix = rotations.matrix(quaternion).reshape(3, 3)
    for key in spec.keys:
        qpos, qvel = np.array(key.qpos), np.array(key.qvel)
        for start, first_velocity in _free_joints(spec):
            if len(pose := qpos[start : start + 7]) == 7:
                pose[:] = *(position + matrix @ pose[:3]), *rotations.product(quaternion, pose[3:])
            if len(linear := qvel[first_velocity : first_velocity + 3]) == 3:
                linear[:] = matrix @ linear
        key.qpos, key.qvel = qpos, qvel
        key.mpos = (position + np.reshape(key.mpos, (-1, 3)) @ matrix.T).ravel()
        key.mquat = rotations.product(quaternion, np.reshape(key.mquat, (-1, 4))).ravel()


class Share(NamedTuple):
    """An entity's part of a keyframe.

    Attributes:
        places: For each field of the data, the keyframe's field and the entity's entries in both.
        joints: Its hinges and slides.
        free: Where each of its free joints starts in `qpos`.
    """

    key: int
    places: dict[str, tuple[str, np.ndarray]]
    joints: np.ndarray
    free: list[int]


@per_model
def share(model: Model, name: str | int) -> Share:
    """The part that is for the keyframe's entity. One of the arena's, or a number, is for all."""
    raw, entity = model.ptr, names.entity_of(name) if isinstance(name, str) else ""
    key = names.keyframe(model, name) if isinstance(name, str) else name

    def owned(size: str) -> np.ndarray:
        return np.flatnonzero([one.startswith(entity) for one in element_names(raw, size)])

    def runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return np.array(
            [i for a, n in zip(starts, lengths, strict=True) for i in range(a, a + n)], int
        )

    joints, actuators = owned("njnt"), owned("nactuator")
    widths = np.array([names.WIDTHS[kind] for kind in raw.jnt_type[joints]], int).reshape(-1, 2)
    mocaps = (mocaps := raw.body_mocapid[owned("nbody")])[mocaps >= 0]
    places = {
        "qpos": ("key_qpos", runs(raw.jnt_qposadr[joints], widths[:, 0])),
        "qvel": ("key_qvel", runs(raw.jnt_dofadr[joints], widths[:, 1])),
        "act": ("key_act", runs(raw.actuator_actadr[actuators], raw.actuator_actnum[actuators])),
        "ctrl": (
            "key_ctrl",
            runs(raw.actuator_ctrladr[actuators], raw.actuator_ctrlnum[actuators]),
        ),
        "mocap_pos": ("key_mpos", runs(3 * mocaps, 0 * mocaps + 3)),
        "mocap_quat": ("key_mquat", runs(4 * mocaps, 0 * mocaps + 4)),
    }
    used = {field: pair for field, pair in places.items() if len(pair[1])}
    return Share(
        key, used, joints[widths[:, 0] == 1], raw.jnt_qposadr[joints[widths[:, 0] == 7]].tolist()
    )


def enter(physics: Physics, part: Share) -> None:
    """Gives one simulation that part of a keyframe's state."""
    for field, (source, places) in part.places.items():
        values = getattr(physics.model, source)[part.key, places]
        getattr(physics.data, field).reshape(-1)[places] = values
