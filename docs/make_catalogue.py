"""Writes the task catalogue from the tasks' docstrings. It needs `robots` and `gymnasium`.

python docs/make_catalogue.py [FOLDER]
"""

import importlib
import inspect
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

from physics_tasks import suite
from physics_tasks.tools.description import describe

COLUMNS = 5
OPENING = """\
# Task catalogue

<!-- docs/make_catalogue.py writes this page. -->

These tasks come with the package. A domain is a robot, and has one task or several:
`suite.load("walker", "walk")` loads the task `walk` of the domain `walker`. To change a setting,
give it in `task_kwargs`. `physics-tasks info DOMAIN TASK` also names each action.

The domains `g1`, `go1` and `panda` need the extra `robots`, and `gymnasium` needs the extra of its
name. Their tasks are in `suite.ROBOTS` and `suite.GYMNASIUM`, and the rest in `suite.ALL_TASKS`."""


def table(rows: list[list[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


def gallery(domains: list[str]) -> str:
    cells = [f"![{d}](images/gallery/{d}.webp)<br>[{d}](#{d.lower()})" for d in domains]
    rows = [cells[i : i + COLUMNS] for i in range(0, len(cells), COLUMNS)]
    return table([[""] * COLUMNS, *rows])


def section(domain: str, tasks: list[str]) -> Iterator[str]:
    """Tasks that have one docstring share it."""
    about = inspect.getdoc(importlib.import_module(f"physics_tasks.suite.{domain}"))
    yield from (f"## {domain}", about)
    facts = {task: describe(suite.load(domain, task)) for task in tasks}
    for text, group in itertools.groupby(tasks, lambda task: facts[task]["description"]):
        rows = [["task", "settings", "actions", "seconds in a step", "steps in an episode"]]
        for task in group:
            one = facts[task]
            settings = ", ".join(f"{key}={value}" for key, value in one["settings"].items())
            timing = f"{one['control_timestep']:g}", str(one["episode_steps"] or "no limit")
            rows.append([f"`{task}`", settings, str(len(one["actions"])), *timing])
        yield from (table(rows), text)


def catalogue() -> Iterator[str]:
    pairs = suite.ALL_TASKS + suite.ROBOTS + suite.GYMNASIUM
    domains = list(dict(pairs))
    yield from (OPENING, gallery(domains))
    for domain in domains:
        yield from section(domain, [task for owner, task in pairs if owner == domain])


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    (folder / "catalogue.md").write_text("\n\n".join(catalogue()) + "\n", encoding="utf-8")
