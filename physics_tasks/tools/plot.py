"""Draws the reward, its parts and the actions of a run over time."""

import io
import math
import os

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks import atomic
from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.base import core_of, step_seconds
from physics_tasks.errors import needs_extra
from physics_tasks.physics.action_specs import action_names
from physics_tasks.tools.output_file import OutputFile
from physics_tasks.tree import Tree, leaves

with needs_extra("plot"):
    import matplotlib
    from matplotlib.figure import Figure

_LINES_A_PANEL = 8  # More than this cannot be told apart.
_PLAIN_TEXT = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}

Values = dict[str, float]


class Plotter(OutputFile):
    """Notes each step, and on closing writes a PNG, an SVG or a PDF.

    Call it with each time step and the action that led to it, or list it in the `watchers` of
    `run_episodes`. Of a batch it shows the first row. Episodes follow each other along the axis.
    """

    def __init__(self, env: EnvLike, path: str | os.PathLike[str]) -> None:
        super().__init__(path, "plot", (".png", ".svg", ".pdf"))
        self._core = core_of(env := adapt(env, "Plotter"))
        self._row = (0,) * len(env.batch_shape)
        self._action_spec = env.action_spec()
        self._seconds = step_seconds(env)
        self._steps: list[tuple[Values, Values, Values]] = []  # The reward, its parts, the action.
        self._starts: list[int] = []
        self._ended = False

    def __call__(self, time_step: dm_env.TimeStep, action: Tree = None) -> None:
        """Notes one step."""
        kind = np.asarray(time_step.step_type)[self._row]
        waiting, self._ended = self._ended, kind == dm_env.StepType.LAST
        if kind == dm_env.StepType.FIRST:
            self._starts.append(len(self._steps))
        elif not (waiting and self._ended):  # A row repeats its last step until the others end.
            parts = self._core.info.get("reward_parts") or {}
            actions = {} if action is None else self._named(action, spec=self._action_spec)
            self._steps.append(
                (self._named({"reward": time_step.reward}), self._named(parts), actions)
            )

    def _named(self, value: Tree, spec: Tree = None) -> Values:
        """The numbers in a structure of arrays, by their keys and by the names in its spec."""
        parts = dict(leaves(spec))
        named: Values = {}
        for path, leaf in leaves(value, spec):
            numbers = np.asarray(leaf, float)[self._row].ravel().tolist()
            named.update(zip(_labels(path, parts.get(path), len(numbers)), numbers, strict=True))
        return named

    def figure(self) -> Figure:
        """The plot of the steps so far."""
        panels = []
        for index, title in enumerate(("reward", "reward parts", "actions")):
            steps = [step[index] for step in self._steps]
            names = list(dict.fromkeys(name for step in steps for name in step))
            for first in range(0, len(names), _LINES_A_PANEL):
                shown = names[first : first + _LINES_A_PANEL]
                panels.append((title, {n: [s.get(n, math.nan) for s in steps] for n in shown}))
        if not panels:
            raise ValueError("there is nothing to plot yet: call the plotter with each time step")

        unit = self._seconds or 1
        times = unit * np.arange(1, len(self._steps) + 1)
        with matplotlib.rc_context(_PLAIN_TEXT):
            figure = Figure((10, 0.5 + 2 * len(panels)), layout="constrained")
            column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
            for axes, (title, series) in zip(column, panels, strict=True):
                lines = [axes.plot(times, values, linewidth=1)[0] for values in series.values()]
                if list(series) != [title]:
                    axes.legend(
                        lines, list(series), loc="upper left", bbox_to_anchor=(1, 1), fontsize=8
                    )
                for start in filter(None, self._starts):
                    axes.axvline(unit * start, color="grey", linestyle=":")
                axes.set_ylabel(title)
                axes.margins(x=0)
                axes.grid(alpha=0.3)
            column[-1].set_xlabel("time (s)" if self._seconds else "step")
        return figure

    def close(self) -> None:
        """Writes the file. With no steps to show, an existing one stays as it is."""
        if self._steps:
            drawn = io.BytesIO()
            with matplotlib.rc_context(_PLAIN_TEXT):
                self.figure().savefig(drawn, format=self.suffix[1:])
            atomic.write(self.path, drawn.getvalue())


def _labels(path: str, spec: specs.Array | None, count: int) -> list[str]:
    if spec is not None and (not path or spec.name not in (None, path)):
        return [f"{path}/{name}" if path else name for name in action_names(spec)]
    return [path] if count == 1 else [f"{path}[{i}]" for i in range(count)]
