"""`view`: watch a task and steer it, in a window or a browser."""

import argparse

import physics_tasks as pt
from physics_tasks.cli import options
from physics_tasks.tools.viewer.subjects import default_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_target(parser)
    add = parser.add_argument
    add("--policy", help="plan, random, zero, module:function or FILE.onnx (default: the keys act)")
    options.add_planning(parser)
    options.add_backend(parser, "of the task (default: mujoco), and of plan's rollouts", None)
    add("--agents", metavar="CONFIGURATION", help="split the robot among agents, such as 2x3")
    add("--seed", type=int, default=0, metavar="S", help="of the first episode (default: 0)")
    add("--camera", type=options.camera, help="the model's, by name or number, follow or free")
    add("--paused", action="store_true", help="start paused")
    add("--web", action="store_true", default=None, help="use a browser even if there is a display")
    add("--port", type=int, help="of the web page (default: the first free one from 8080)")


def execute(args: argparse.Namespace) -> options.Report:
    settings = {name: getattr(args, name) for name in ("seed", "camera", "paused", "web", "port")}
    target, planning = options.target(args), options.planning(args)
    if args.policy == "plan" and args.backend:
        planning["backend"] = args.backend
    if target.keywords.keys().isdisjoint(["time_limit", "environment_kwargs"]):
        target = target.given(default_keywords(target.name))
    with target(backend=args.backend) as env:
        shown = env if args.agents is None else pt.to_pettingzoo(env, args.agents)
        pt.view(shown, args.policy, title=target.name, planner_options=planning, **settings)
    return options.Report()
