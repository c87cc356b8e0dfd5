"""The compiled back end."""

from physics_tasks.backends.mujoco_batch import MujocoBatch


class CompiledBatch(MujocoBatch):
    name = "compiled"
