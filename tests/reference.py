"""dm_control, as the oracle."""

import warnings

import numpy as np

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # GLFW complains of a missing display.
    from dm_control import mujoco, suite
    from dm_control.rl import control
    from dm_control.suite import quadruped

# Its escape task uploads the terrain to OpenGL at each reset, which no number depends on.
quadruped.Physics.contexts = None

__all__ = ["control", "mujoco", "suite"]


def load(domain, task, seed, **task_kwargs):
    return suite.load(domain, task, {"random": seed, **task_kwargs})


def random_actions(spec, seed, *leading):
    low, high = np.maximum(spec.minimum, -3), np.minimum(spec.maximum, 3)
    return np.random.default_rng(seed).uniform(low, high, (*leading, *spec.shape))
