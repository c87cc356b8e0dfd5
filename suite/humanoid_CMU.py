"""CMU humanoid: the 56-motor skeleton of the CMU motion capture data."""

import physics_tasks as pt
from physics_tasks.suite import humanoid
from physics_tasks.suite.base import Domain


class Physics(humanoid.Physics):
    trunk, up_axis = "thorax", "zy"
    limbs = pt.key[["lhand", "lfoot", "rhand", "rfoot"]]

    thorax_upright = humanoid.Physics.torso_upright


HumanoidCMU = humanoid.Humanoid

_domain = Domain(__name__, time_limit=20, control_timestep=0.02)
get_model_and_assets = _domain.get_model_and_assets
stand = _domain.define("stand", "", HumanoidCMU, move_speed=0)
walk = _domain.define("walk", "", HumanoidCMU, move_speed=1)
run = _domain.define("run", "", HumanoidCMU, move_speed=10)
