"""CMU humanoid: the 56-motor skeleton of the CMU motion capture data."""

import physics_tasks as pt
from physics_tasks.suite import common
from physics_tasks.suite.biped import BipedPhysics, Humanoid
from physics_tasks.suite.registry import define


def get_model_and_assets() -> common.ModelAndAssets:
    """The model and the files that it includes."""
    return common.with_assets("humanoid_CMU.xml")


class Physics(BipedPhysics):
    trunk, up_axis = "thorax", "zy"
    limbs = pt.key[["lhand", "lfoot", "rhand", "rfoot"]]

    thorax_upright = BipedPhysics.trunk_upright


def _make(move_speed: float) -> pt.Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return pt.Environment(physics, Humanoid(move_speed), time_limit=20, control_timestep=0.02)


stand = define("humanoid_CMU stand", "", _make, 0)
walk = define("humanoid_CMU walk", "", _make, 1)
run = define("humanoid_CMU run", "", _make, 10)
