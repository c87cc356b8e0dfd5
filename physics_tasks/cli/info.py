"""`info`: show a task's goal, actions, observations and timing, and whether it compiles."""

import argparse

from tabulate import tabulate

from physics_tasks.cli import options
from physics_tasks.tools import compiling
from physics_tasks.tools.description import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_target(parser)


def execute(args: argparse.Namespace) -> options.Report:
    target = options.target(args)
    with target() as env:
        facts, compiled = describe(env), compiling.find(env)
    steps, interval = facts["episode_steps"], facts["control_timestep"]
    timesteps = {"physics timestep": facts["physics_timestep"], "control timestep": interval}
    timing = [(name, f"{seconds:g} s") for name, seconds in timesteps.items() if seconds]
    duration = f", {steps * interval:g} s" if steps and interval else ""
    timing.append(("episode", f"{steps} steps{duration}" if steps else "no time limit"))
    actions = [list(action.values()) for action in facts["actions"]]
    observations = [[str(value) for value in part.values()] for part in facts["observations"]]
    sections = (
        target.name,
        facts["description"],
        ", ".join(f"{name} = {value!r}" for name, value in facts["settings"].items()),
        tabulate(
            actions, ("action", "minimum", "maximum"), disable_numparse=[0] if actions else True
        ),
        tabulate(observations, ("observation", "shape", "type"), disable_numparse=True),
        tabulate(timing, tablefmt="plain"),
        str(compiled),
    )
    content = {"task": target.name, **facts, "compiled": vars(compiled)}
    return options.Report(content, "\n\n".join(filter(None, sections)))
