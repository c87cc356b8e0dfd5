"""Which fields of `MjData` are state, which follow from it, and which a batch has."""

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.backends import gymnasium_rules, on_demand
from physics_tasks.backends.flags import INTEGRATION, SLEEP
from physics_tasks.models import layout

FIXED_SIZE: frozenset[str] = batch.DATA_FIELDS  # The others move in memory from step to step.

STATE_FIELDS = frozenset(
    (
        *("qpos", "qvel", "act", "history", "qacc_warmstart", "ctrl", "qfrc_applied"),
        *("xfrc_applied", "eq_active", "mocap_pos", "mocap_quat", "userdata", "plugin_state"),
        "plastic",
    )
)
# What a step leaves from its last substep. The state alone does not determine these.
_FORCES = ("sensordata", "qacc", "qacc_smooth", "act_dot", "actuator_force")
_JOINT_FORCES = ("qfrc_actuator", "qfrc_constraint", "qfrc_smooth")


def force_fields(model: mujoco.MjModel) -> tuple[str, ...]:
    """The data fields that belong to the last substep, not to the state after it."""
    sensed = {*on_demand.of_sensors(model), *(gymnasium_rules.lagging_fields(model) or ())}
    return _FORCES + _JOINT_FORCES + tuple(n for n in on_demand.BODY_FORCES if n in sensed)


def derived_fields(model: mujoco.MjModel) -> list[str]:
    """Every array of reals that is computed from the state, unless the model lists fewer."""
    if (listed := gymnasium_rules.lagging_fields(model)) is not None:
        return sorted({*force_fields(model), *listed})
    return sorted((FIXED_SIZE & layout.arrays_of_reals("mjData")) - STATE_FIELDS)


def integration_state(data: mujoco.MjData) -> np.ndarray:
    """A copy of all that a step goes on from."""
    state = np.empty(mujoco.mj_stateSize(data.model, INTEGRATION))
    mujoco.mj_getState(data.model, data, state, INTEGRATION)
    return state


def lives_outside_state(model: mujoco.MjModel) -> bool:
    """Whether sleep or IPC keep books in `MjData` that the integration state does not carry."""
    return bool(model.opt.enableflags & SLEEP or model.flex_ipc.any())
