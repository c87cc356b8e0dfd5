"""Physics-based RL and control on MuJoCo."""
