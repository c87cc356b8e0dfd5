"""The interactive viewer, on MuJoCo Studio.

A `Session` holds the logic, and knows nothing of Studio. `Driver` runs it on the caller's thread.
`Controls` takes the input and draws the panels on Studio's thread.
"""

from physics_tasks.tools.viewer.launch import view

__all__ = ["view"]
