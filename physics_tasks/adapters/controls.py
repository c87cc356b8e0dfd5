"""What each of a model's controls moves."""

import mujoco

from physics_tasks.physics.axes import control_names

ON_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))


def actuators(model: mujoco.MjModel) -> list[int]:
    """The actuator of each entry of `ctrl`."""
    return [i for i, count in enumerate(model.actuator_ctrlnum) for _ in range(count)]


def telling_names(model: mujoco.MjModel) -> list[str]:
    """The controls' names. An unnamed actuator takes its joint's, unless that is ambiguous."""
    names = control_names(model)
    offered = [
        model.joint(model.actuator_trnid[actuator, 0]).name
        if not model.actuator(actuator).name and model.actuator_trntype[actuator] in ON_JOINT
        else ""
        for actuator in actuators(model)
    ]
    return [
        joint if joint and [*offered, *names].count(joint) == 1 else name
        for name, joint in zip(names, offered, strict=True)
    ]
