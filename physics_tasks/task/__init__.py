"""`Task` and `ArrayTask`, with their per-episode variables and random streams."""
