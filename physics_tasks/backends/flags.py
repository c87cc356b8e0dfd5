"""Some of MuJoCo's flags as plain integers, which are quicker to combine than its enums."""

import mujoco

INTEGRATION = int(mujoco.mjtState.mjSTATE_INTEGRATION)
ACTUATION = int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
SLEEP = int(mujoco.mjtEnableBit.mjENBL_SLEEP)
NO_STAGE = int(mujoco.mjtStage.mjSTAGE_NONE)
VELOCITY_STAGE = int(mujoco.mjtStage.mjSTAGE_VEL)
LAST_STAGE = int(mujoco.mjtStage.mjSTAGE_ACC)
