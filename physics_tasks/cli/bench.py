"""`bench`: measure speed beside dm_control, EnvPool and bare MuJoCo."""

import argparse
from typing import Any

import mujoco
from tabulate import tabulate

from physics_tasks.cli import options
from physics_tasks.environment.make_batch import usable_processors
from physics_tasks.tools import episodes, targets
from physics_tasks.tools.bench import stepping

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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "targets",
        nargs="*",
        metavar="TASK",
        help="DOMAIN, DOMAIN TASK, DOMAIN-TASK, all, or benchmarking (the default)",
    )
    add("--envs", type=options.count, default=256, metavar="N", help="in the batch (default: 256)")
    add("--steps", type=options.count, help="stop early (default: run whole episodes)")
    options.add_threads(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> None:
    chosen = targets.find_many(args.targets or ["benchmarking"])
    threads = args.threads or usable_processors()
    bar = episodes.progress_bar(not args.json, iterable=chosen, unit="task")
    rows = [stepping.measure(target, args.envs, threads, args.steps) for target in bar]
    means = stepping.geometric_means(rows)
    if args.json:
        setup = {"num_envs": args.envs, "num_threads": threads, "mujoco": mujoco.__version__}
        options.print_json(setup | {"tasks": rows, "geometric_mean": means})
        return
    print(_table([*rows, {"task": "geometric mean", **means}], _STEPPING))
    print(
        f"\nBatches of {args.envs} on {threads} threads. A peer that is not installed is left out."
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
