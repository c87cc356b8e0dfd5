"""`bench`: measure stepping, or with `bench render` drawing, beside other libraries."""

import argparse
from typing import Any

import mujoco
from tabulate import tabulate

from physics_tasks import backends
from physics_tasks.cli import options
from physics_tasks.threads import usable_processors
from physics_tasks.tools import bench, episodes
from physics_tasks.tools.bench import rendering, stepping, subjects

# Each column's key, heading and format. A table has those that were measured.
_COLUMNS = (
    ("single", "one env\nsteps/s", "{:,.0f}"),
    ("dm_control", "dm_control\nsteps/s", "{:,.0f}"),
    ("bare_mujoco", "mj_step\nsteps/s", "{:,.0f}"),
    ("single_vs_dm_control", "vs\ndm_control", "{:.2f}x"),
    ("compiled_single", "one compiled\nsteps/s", "{:,.0f}"),
    ("compiled_single_vs_dm_control", "vs\ndm_control", "{:.2f}x"),
    ("batch", "batch\nsteps/s", "{:,.0f}"),
    ("envpool", "EnvPool\nsteps/s", "{:,.0f}"),
    ("bare_batch", "Batch.step\nsteps/s", "{:,.0f}"),
    ("batch_vs_envpool", "vs\nEnvPool", "{:.2f}x"),
    ("batch_vs_bare", "of\nBatch.step", "{:.0%}"),
    ("reset_share", "time in\nresets", "{:.1%}"),
    ("compiled", "compiled\nsteps/s", "{:,.0f}"),
    ("compiled_vs_envpool", "vs\nEnvPool", "{:.1f}x"),
    ("compiled_vs_batch", "vs\nbatch", "{:.2f}x"),
    ("compiled_physics", "its physics\nsteps/s", "{:,.0f}"),
    ("compiled_physics_vs_bare", "vs\nBatch.step", "{:.2f}x"),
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
        help="DOMAIN, DOMAIN TASK, DOMAIN-TASK, a model file, a robot of Menagerie, robots (five "
        "of them), all, or benchmarking (the default); put the word render first to time pictures",
    )
    add("--envs", type=count, metavar="N", help="in the batch (default: 256, or 64 for render)")
    add("--steps", type=count, help="stop early (default: run whole episodes)")
    add("--size", type=count, nargs=2, metavar=("HEIGHT", "WIDTH"), help="render (default: 84 84)")
    add("--frames", type=count, help="states to render for each task (default: 5)")
    add("--threads", type=count, help="for a batch (default: one a processor)")
    options.add_backend(parser, "time only this one (default: both, or mujoco for render)", None)


def execute(args: argparse.Namespace) -> options.Report:
    from physics_tasks.jit import machine  # It loads LLVM.

    renders = args.targets[:1] == ["render"]
    for name in ("steps",) if renders else ("size", "frames"):
        if getattr(args, name):
            raise ValueError(f"--{name} is for `bench{'' if renders else ' render'}`: leave it out")
    chosen = subjects.find(args.targets[renders:] or ["benchmarking"])
    envs, threads = args.envs or (64 if renders else 256), args.threads or usable_processors()
    (height, width), frames = args.size or (84, 84), args.frames or 5
    names = [args.backend] if args.backend else backends.NAMES
    figures = []
    for target in episodes.progress_bar(not args.json, iterable=chosen, unit="task"):
        if renders:
            row = rendering.measure_single(target, height, width, frames)
            row |= rendering.measure_batch(target, height, width, frames, envs, threads, names[0])
        else:
            row = stepping.measure_single(target, args.steps, names)
            row |= stepping.measure_batch(target, envs, threads, args.steps, names)
        figures.append(bench.with_ratios(row))
    rows = [{"task": target.name, **row} for target, row in zip(chosen, figures, strict=True)]
    means = bench.geometric_means(figures)
    pictures = {"height": height, "width": width, "frames": frames} if renders else {}
    setup = {"num_envs": envs, "num_threads": threads, **pictures, "mujoco": mujoco.__version__}
    setup["instructions"] = instructions = machine.host().instructions
    # The compiled back end keeps a column even if it has refused every task.
    columns = {*means, "compiled"} if "compiled" in names and not renders else {*means}
    table = _table([*rows, {"task": "geometric mean", **means}], columns)
    return options.Report(
        {**setup, "tasks": rows, "geometric_mean": means},
        f"{table}\n\nBatches of {envs} on {threads} threads. Our vector code uses {instructions}. "
        "A peer that is not installed, or cannot run here, is left out.",
    )


def _table(rows: list[dict[str, Any]], columns: set[str]) -> str:
    shown = [column for column in _COLUMNS if column[0] in columns]
    cells = [
        [row["task"], *(form.format(row[key]) if key in row else "-" for key, _, form in shown)]
        for row in rows
    ]
    headings = ["\ntask", *(heading for _, heading, _ in shown)]
    alignment = ["left", *["right"] * len(shown)]
    return tabulate(cells, headings, disable_numparse=True, colalign=alignment)
