"""A model asks for Gymnasium's way of stepping and resetting with a custom text.

The model carries it, so it reaches every copy, row and kernel. The text lists the derived fields
that the task reads one substep behind the state.
"""

import mujoco

TEXT = "physics_tasks/gymnasium"


def lagging_fields(model: mujoco.MjModel) -> list[str] | None:
    """Those in the text, if it has one. Batches and snapshots keep no others behind the state."""
    text = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TEXT, TEXT)
    if text < 0:
        return None
    return bytes(model.text_data[model.text_adr[text] :]).partition(b"\0")[0].decode().split()


def sums_contacts(model: mujoco.MjModel) -> bool:
    """Whether `mj_rnePostConstraint` follows each call of `mj_step`, for `cfrc_ext`."""
    return "cfrc_ext" in (lagging_fields(model) or ())


def starts_actuated(model: mujoco.MjModel) -> bool:
    """Whether a reset ends with the actuators on, which dm_control switches off."""
    return lagging_fields(model) is not None
