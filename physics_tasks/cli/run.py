"""`run`: run episodes of a task, and print their returns and the speed."""

import argparse
import contextlib
import textwrap

import numpy as np

from physics_tasks.cli import options
from physics_tasks.environment.adapted import adapt
from physics_tasks.environment.base import core_of
from physics_tasks.seeds import as_seed
from physics_tasks.tools import episodes, policies


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_target(parser)
    add = parser.add_argument
    add("--envs", type=options.count, metavar="N", help="run a batch of N (default: no batch)")
    add("--episodes", type=options.count, default=1, metavar="K", help="in each environment")
    add("--seed", type=int, metavar="S", help="of the environments and the policy")
    add("--policy", default="random", help="random (the default), zero, plan or module:function")
    options.add_planning(parser)
    add("--video", metavar="FILE", help="record an .mp4 or a .gif: a grid for a batch")
    add("--camera", type=options.camera, help="for the video: a name or a number (default: 0)")
    add("--plot", metavar="FILE", help="draw the reward, its parts and the actions over time")
    add(
        "--max-steps",
        type=options.count,
        help=f"cut episodes off (default: at the time limit, or {episodes.STEPS_WITHOUT_LIMIT})",
    )
    options.add_threads(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> None:
    target = options.target(args)
    seed = None if args.seed is None else as_seed(args.seed)
    if args.camera is not None and args.video is None:
        raise ValueError("--camera chooses the view of a video: give --video too")
    with contextlib.ExitStack() as stack:
        env = target.batch(args.envs, seed, args.threads) if args.envs else target(random=seed)
        stack.enter_context(env)
        policy = policies.make_policy(
            args.policy, env, seed, args.threads, **options.planning(args)
        )
        watchers: list[episodes.Watcher] = []
        if args.video is not None:
            from physics_tasks.tools.video import Recorder

            watchers.append(stack.enter_context(Recorder(env, args.video, args.camera)))
        if args.plot is not None:
            from physics_tasks.tools.plot import Plotter

            watchers.append(stack.enter_context(Plotter(env, args.plot)))
        results = episodes.run_episodes(
            env, policy, args.episodes, args.max_steps, not args.json, watchers
        )
        seeds = core_of(adapt(env)).seeds if args.envs else [seed]
    if args.json:
        speed = {"steps_per_second": results.steps_per_second}
        options.print_json(args, {"task": target.name, "seeds": seeds, **vars(results), **speed})
    else:
        _print(target.name, results)


def _print(name: str, results: episodes.Results) -> None:
    returns = np.array(results.returns)
    listed = " ".join(f"{value:.1f}" for value in returns)
    print(textwrap.fill(f"returns: {listed}", 100, subsequent_indent="  "))
    print(
        f"{name}: mean return {returns.mean():.1f} (from {returns.min():.1f} to "
        f"{returns.max():.1f}) over {len(returns)} episode{'s' * (len(returns) > 1)}"
    )
    if any(results.diverged):
        print(f"{sum(results.diverged)} of them diverged, and ended there")
    print(
        f"{sum(results.lengths):,} steps in {results.seconds:.2f} s: "
        f"{results.steps_per_second:,.0f} steps per second"
    )
