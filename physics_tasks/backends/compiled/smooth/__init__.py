"""Motion without constraints: kinematics, inertia, and the forces that need no solver."""
