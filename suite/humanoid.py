"""Humanoid: a simplified person with 21 motors."""

import physics_tasks as pt
from physics_tasks.suite import common
from physics_tasks.suite.biped import BipedPhysics, Humanoid
from physics_tasks.suite.registry import define


def get_model_and_assets() -> common.ModelAndAssets:
    """The model and the files that it includes."""
    return common.with_assets("humanoid.xml")


class Physics(BipedPhysics):
    trunk, up_axis = "torso", "zz"
    limbs = pt.key[["left_hand", "left_foot", "right_hand", "right_foot"]]

    torso_upright = BipedPhysics.trunk_upright


def _make(move_speed: float, pure_state: bool) -> pt.Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    task = Humanoid(move_speed, pure_state)
    return pt.Environment(physics, task, time_limit=25, control_timestep=0.025)


stand = define("humanoid stand", "benchmarking", _make, 0, False)
walk = define("humanoid walk", "benchmarking", _make, 1, False)
run = define("humanoid run", "benchmarking", _make, 10, False)
run_pure_state = define("humanoid run_pure_state", "", _make, 10, True)
