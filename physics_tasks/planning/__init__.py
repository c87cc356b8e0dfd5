"""The planner, its search and its rollouts."""
