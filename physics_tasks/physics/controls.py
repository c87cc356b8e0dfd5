"""What each of a model's controls moves."""

import mujoco

from physics_tasks.physics.axes import control_names, element_names

ON_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))


def actuators(model: mujoco.MjModel) -> list[int]:
    """The actuator of each entry of `ctrl`."""
    return [i for i, count in enumerate(model.actuator_ctrlnum) for _ in range(count)]


def joint_names(model: mujoco.MjModel) -> list[str]:
    """For each unnamed actuator its joint's name, unless that is ambiguous. The others have ""."""
    own = element_names(model, "nactuator")
    offered = [
        model.joint(joint).name if not name and kind in ON_JOINT else ""
        for name, kind, (joint, _) in zip(
            own, model.actuator_trntype, model.actuator_trnid, strict=True
        )
    ]
    taken = {*own, *control_names(model)}
    return [joint if offered.count(joint) == 1 and joint not in taken else "" for joint in offered]


def telling_names(model: mujoco.MjModel) -> list[str]:
    """The controls' names, with `joint_names` for the unnamed actuators that have one control."""
    joints, counts = joint_names(model), model.actuator_ctrlnum
    return [
        joints[actuator] if joints[actuator] and counts[actuator] == 1 else name
        for name, actuator in zip(control_names(model), actuators(model), strict=True)
    ]
