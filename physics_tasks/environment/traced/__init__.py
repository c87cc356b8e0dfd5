"""Runs a task's hooks once, and from then on what they were seen to compute.

`hooks` traces them, on the `views` and the `stream` that stand in for the real ones. `steps` makes
a kernel of the step-time hooks, and `resets` does the same job for `initialize_episode`. `renewal`
traces again when anything that the hooks read has changed.
"""
