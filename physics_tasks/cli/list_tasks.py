"""`list`: show the registered tasks."""

import argparse

from tabulate import tabulate

from physics_tasks.cli import options
from physics_tasks.suite import registry
from physics_tasks.tree import Tree


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes only those that every command takes."""


def execute(args: argparse.Namespace) -> options.Report:
    content: list[dict[str, Tree]] = []
    for domain, task in registry.tasks(extras=True):
        tags = registry.find(domain, task).tags
        extra = next(iter(tags.intersection(registry.EXTRAS)), None)
        content.append({"domain": domain, "task": task, "tags": sorted(tags), "extra": extra})
    cells = [(one["domain"], one["task"], ", ".join(one["tags"]), one["extra"]) for one in content]
    table = tabulate(cells, ("domain", "task", "tags", "needs the extra"), disable_numparse=True)
    return options.Report(content, table)
