"""`collect`: evaluate a policy over tasks and seeds, and keep the episodes if asked."""

import argparse

from tabulate import tabulate

from physics_tasks.cli import options
from physics_tasks.tools.collect import Summary, collect


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_target(parser)
    add = parser.add_argument
    add("--episodes", type=options.count, required=True, metavar="N", help="of each task")
    add("--seed", type=int, default=0, metavar="S", help="of the whole job (default: 0)")
    add("--dataset", metavar="ID", help="a Minari id, such as mine/random-v0 (default: keep none)")
    add(
        "--policy",
        default="random",
        help="random (the default), zero, plan, module:function or FILE.onnx",
    )
    add("--pixels", type=options.count, nargs="?", const=84, metavar="SIZE", help="observe too")
    add("--camera", type=options.camera, help="for --pixels: a name or a number (default: 0)")
    add("--max-steps", type=options.count, help="cut episodes off")
    add("--ray", metavar="ADDRESS", help="local, auto or HOST:PORT (default: run in this process)")
    add("--batch-size", type=options.count, metavar="N", help="the episodes stepped together")
    add("--threads", type=options.count, help="for a batch (default: all, and 1 a Ray worker)")
    options.add_backend(parser, "of the batches (default: mujoco)")


def execute(args: argparse.Namespace) -> options.Report:
    if args.camera is not None and not args.pixels:
        raise ValueError("--camera chooses the view of the pixels: give --pixels too")
    camera = {} if args.camera is None else {"camera_id": args.camera}
    names = ("episodes", "seed", "dataset", "policy", "max_steps", "ray", "batch_size", "backend")
    settings = {name: getattr(args, name) for name in names}
    settings["task_kwargs"] = dict(args.set)
    settings["pixels"] = args.pixels and {"height": args.pixels, "width": args.pixels, **camera}
    summaries = collect(args.target, num_threads=args.threads, progress=not args.json, **settings)
    keys = (
        "task",
        "episodes",
        "steps",
        "diverged",
        "mean_return",
        "interval",
        "success_rate",
        "dataset",
    )
    content = [{key: getattr(summary, key) for key in keys} for summary in summaries]
    rows = [*map(_row, summaries)]
    shown = [key for key in rows[0] if any(row[key] is not None for row in rows)]
    table = tabulate([[row[key] for key in shown] for row in rows], shown, disable_numparse=True)
    return options.Report(content, table)


def _row(summary: Summary) -> dict[str, object]:
    rate = summary.success_rate
    return {
        "task": summary.task,
        "episodes": summary.episodes,
        "mean return": f"{summary.mean_return:.1f}",
        "95% interval": "{:.1f} to {:.1f}".format(*summary.interval) if summary.interval else "",
        "success rate": None if rate is None else f"{rate:.0%}",
        "diverged": summary.diverged,
        "dataset": summary.dataset,
    }
