"""`bench`: measure stepping, or with `bench render` drawing, beside other libraries."""

import argparse
from typing import Any

import mujoco
from tabulate import tabulate

from physics_tasks.cli import options
from physics_tasks.environment.make_batch import usable_processors
from physics_tasks.tools import episodes, targets
from physics_tasks.tools.bench import rendering, stepping

# Each column's key, heading and format.
_STEPPING = (
    ("single", "one env\nsteps/s", "{:,.0f}"),
    ("dm_control", "dm_control\nsteps/s", "{:,.0f}"),
    ("bare_mujoco", "mj_step\nsteps/s", "{:,.0f}"),
    ("single_vs_dm_control", "vs\ndm_control", "{:.2f}x"),
    ("batch", "batch\nsteps/s", "{:,.0f}"),
    ("envpool", "EnvPool\nsteps/s", "{:,.0f}"),
    ("bare_batch", "Batch.step\nsteps/s", "{:,.0f}"),
    ("batch_vs_envpool", "vs\nEnvPool", "{:.2f}x"),
    ("batch_vs_bare", "of\nBatch.step", "{:.0%}"),
    ("reset_share", "time in\nresets", "{:.1%}"),
)
_RENDERING = (
    ("builtin_ms", "built-in\nCPU ms", "{:.3f}"),
    ("dm_control_ms", "dm_control\nCPU ms", "{:.1f}"),
    ("vs_dm_control", "vs\ndm_control", "{:.1f}x"),
    ("warp_ms", "Warp\nCPU ms", "{:.2f}"),
    ("vs_warp", "vs\nWarp", "{:.1f}x"),
    ("batch_one_thread_fps", "1 thread\nframes/s", "{:,.0f}"),
    ("batch_fps", "batch\nframes/s", "{:,.0f}"),
    ("threads_vs_one", "vs\n1 thread", "{:.2f}x"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, count = parser.add_argument, options.count
    add(
        "targets",
        nargs="*",
        metavar="TASK",
        help="DOMAIN, DOMAIN TASK, DOMAIN-TASK, all, or benchmarking (the default); "
        "put the word render first to time pictures",
    )
    add("--envs", type=count, metavar="N", help="in the batch (default: 256, or 64 for render)")
    add("--steps", type=count, help="stop early (default: run whole episodes)")
    add("--size", type=count, nargs=2, metavar=("HEIGHT", "WIDTH"), help="render (default: 84 84)")
    add("--frames", type=count, help="states to render for each task (default: 5)")
    options.add_threads(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> None:
    renders = args.targets[:1] == ["render"]
    for name in ("steps",) if renders else ("size", "frames"):
        if getattr(args, name):
            raise ValueError(f"--{name} is for `bench{'' if renders else ' render'}`: leave it out")
    chosen = targets.find_many(args.targets[renders:] or ["benchmarking"])
    setup = {
        "num_envs": args.envs or (64 if renders else 256),
        "num_threads": args.threads or usable_processors(),
    }
    bar = episodes.progress_bar(not args.json, iterable=chosen, unit="task")
    if renders:
        height, width = args.size or (84, 84)
        setup |= {"height": height, "width": width, "frames": args.frames or 5}
        rows = [rendering.measure(target, **setup) for target in bar]
    else:
        rows = [stepping.measure(target, max_steps=args.steps, **setup) for target in bar]
    means = stepping.geometric_means(rows)
    if args.json:
        results = {"mujoco": mujoco.__version__, "tasks": rows, "geometric_mean": means}
        options.print_json(args, setup | results)
        return
    columns = _RENDERING if renders else _STEPPING
    print(_table([*rows, {"task": "geometric mean", **means}], columns))
    print(
        "\nBatches of {num_envs} on {num_threads} threads. ".format(**setup)
        + "A peer that is not installed, or cannot run here, is left out."
    )


def _table(rows: list[dict[str, Any]], columns: tuple[tuple[str, str, str], ...]) -> str:
    shown = [column for column in columns if column[0] in rows[-1]]
    cells = [
        [row["task"], *(form.format(row[key]) if key in row else "" for key, _, form in shown)]
        for row in rows
    ]
    headings = ["\ntask", *(heading for _, heading, _ in shown)]
    return tabulate(
        cells, headings, disable_numparse=True, colalign=["left", *["right"] * len(shown)]
    )
