"""`run`: run episodes of a task, and print their returns and the speed."""

import argparse
import contextlib
from collections.abc import Iterator

import numpy as np

import physics_tasks as pt
from physics_tasks.cli import options
from physics_tasks.environment.base import Env
from physics_tasks.environment.factory import Factory
from physics_tasks.seeds import as_seed
from physics_tasks.tools import episodes, policies

_MOST_LISTED = 10  # Returns. `--json` has them all.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_target(parser)
    add = parser.add_argument
    add("--envs", type=options.count, metavar="N", help="run a batch of N (default: no batch)")
    add("--episodes", type=options.count, default=1, metavar="K", help="in each environment")
    add("--seed", type=int, metavar="S", help="of the environments and the policy")
    add(
        "--policy",
        default="random",
        help="random (the default), zero, plan, module:function or FILE.onnx",
    )
    options.add_planning(parser)
    add("--video", metavar="FILE", help="record an .mp4 or a .gif: a grid for a batch")
    add("--camera", type=options.camera, help="for the video: a name or a number (default: 0)")
    add("--plot", metavar="FILE", help="draw the reward, its parts and the actions over time")
    limit = f"at the time limit, or {episodes.STEPS_WITHOUT_LIMIT}"
    add("--max-steps", type=options.count, help=f"cut episodes off (default: {limit})")
    add("--threads", type=options.count, help="for a batch (default: one a processor)")
    options.add_backend(parser, "of the task (default: mujoco), and of plan's rollouts", None)


def execute(args: argparse.Namespace) -> options.Report:
    target = options.target(args)
    seed = None if args.seed is None else as_seed(args.seed)
    if args.camera is not None and args.video is None:
        raise ValueError("--camera chooses the view of a video: give --video too")
    with contextlib.ExitStack() as stack:
        env = stack.enter_context(_make(target, seed, args))
        planning, backend = options.planning(args), env.backend
        if args.policy == "plan" and args.backend:
            planning["backend"] = args.backend
        if backend == "compiled":  # The first reset compiles, which is no part of the speed.
            before = env.snapshot()
            env.reset()
            env.restore(before)
        policy = policies.make_policy(args.policy, env, seed, args.threads, **planning)
        watchers: list[episodes.Watcher] = []
        if args.video is not None:
            watchers.append(stack.enter_context(pt.Recorder(env, args.video, args.camera)))
        if args.plot is not None:
            watchers.append(stack.enter_context(pt.Plotter(env, args.plot)))
        results = episodes.run_episodes(
            env, policy, args.episodes, args.max_steps, not args.json, watchers
        )
    seeds = env.seeds if isinstance(env, pt.BatchEnvironment) else [seed]
    content = {"task": target.name, "backend": backend, "seeds": seeds, **vars(results)}
    content["steps_per_second"] = results.steps_per_second
    content["success_rate"] = results.success_rate
    return options.Report(content, "\n".join(_lines(target.name, results)))


def _make(target: Factory[Env], seed: int | None, args: argparse.Namespace) -> Env:
    if args.envs:
        return target.batch(args.envs, seed, args.threads, backend=args.backend)
    return target(random=seed, backend=args.backend)


def _lines(name: str, results: episodes.Results) -> Iterator[str]:
    returns, count = np.array(results.returns), len(results.returns)
    if count <= _MOST_LISTED:
        yield f"returns: {' '.join(f'{value:.1f}' for value in returns)}"
    mean = f"{returns.mean():.1f} (from {returns.min():.1f} to {returns.max():.1f})"
    yield f"{name}: mean return {mean} over {count} episode{'s' * (count > 1)}"
    if results.successes is not None:
        yield f"success rate: {results.success_rate:.0%} ({sum(results.successes)} of {count})"
    if any(results.diverged):
        yield f"{sum(results.diverged)} of them diverged, and ended there"
    speed = f"{results.steps_per_second:,.0f} steps per second"
    yield f"{sum(results.lengths):,} steps in {results.seconds:.2f} s: {speed}"
