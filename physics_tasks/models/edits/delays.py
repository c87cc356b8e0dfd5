"""Fills the buffers of delayed actuators and sensors, which MuJoCo starts at zero."""

import mujoco
import numpy as np


def fill(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Makes the past controls and readings equal to those of the present state."""
    for actuator in np.flatnonzero(model.actuator_history[:, 0]):
        start, count = model.actuator_ctrladr[actuator], model.actuator_ctrlnum[actuator]
        past = np.tile(data.ctrl[start : start + count], (model.actuator_history[actuator, 0], 1))
        mujoco.mj_initCtrlHistory(model, data, actuator, None, past)
    if not (sensors := np.flatnonzero(model.sensor_history[:, 0])).size:
        return
    delays, intervals = model.sensor_delay.copy(), model.sensor_interval.copy()
    model.sensor_delay[:] = model.sensor_interval[:] = 0
    try:
        mujoco.mj_forward(model, data)
    finally:
        model.sensor_delay[:], model.sensor_interval[:] = delays, intervals
    for sensor in sensors:
        start, count = model.sensor_adr[sensor], model.sensor_dim[sensor]
        past = np.tile(data.sensordata[start : start + count], (model.sensor_history[sensor, 0], 1))
        phase = data.history[model.sensor_historyadr[sensor]]  # A buffer starts with it.
        mujoco.mj_initSensorHistory(model, data, sensor, None, past, phase)
