"""Calls the kernel of the physics on some rows, alone or from within another kernel."""

from collections.abc import Mapping

import mujoco
import numpy as np

from physics_tasks.backends import library
from physics_tasks.caching import cached_property
from physics_tasks.jit.crew import Crew, counters
from physics_tasks.jit.kernel import Call, Kernel, addresses
from physics_tasks.models import fields, layout
from physics_tasks.objects import address

_FUNCTIONS = ("mjCOLLISIONFUNC", "mj_ray", "mju_rayGeom")
_WORTH_SORTING = 1e-6  # The least work a row, in seconds.
_SORTED_TOGETHER = 512  # Rows. A block of them stays in the cache.
_FEWEST_SORTED = 32
_CALL_WITHOUT_STEPS = 0.25  # Its cost, in steps.


def _struct(model: mujoco.MjModel) -> np.ndarray:
    """A live view of the `mjModel` itself, without the arrays that it points to."""
    kind = layout.record_type("mjModel")
    return fields.memory(model, model._address, kind.itemsize).view(kind)


def _roomy_data(model: mujoco.MjModel, ccd_iterations: int) -> mujoco.MjData:
    """With stack enough for any collision. MuJoCo would end the process on running out."""
    arena = _struct(model)["narena"]
    own, arena[...] = arena.copy(), max(model.narena, 2**22 + 2**12 * ccd_iterations)
    try:
        return mujoco.MjData(model)
    finally:
        arena[...] = own


class Runner:
    """The kernel with its arguments, and its threads.

    Args:
        model: That which the rows start from. It must live as long as this does.
        settings: A model whose `opt` these rows have.
        state: Each row's integration state.
    """

    def __init__(
        self,
        kernel: Kernel,
        model: mujoco.MjModel,
        settings: mujoco.MjModel,
        state: np.ndarray,
        threads: int,
    ) -> None:
        self._physics, self._threads = Call(kernel, threads), threads
        self._steps = self._ending = -1
        self._outputs: Mapping[str, np.ndarray] = {}
        self._output_count = 0
        self._sorts = "likeness" in kernel.places

        self._failed, self._likeness = np.zeros(len(state)), np.zeros(len(state))
        self._failures = (failures := counters(1)).data
        self._physics.give(state=state, failed=self._failed, failures=failures)
        self._physics.give(likeness=self._likeness)
        for name in _FUNCTIONS:
            self._physics.set(name, library.address(name))
        if "data" in kernel.places:
            self._lend_mujoco(model, settings)

    def _lend_mujoco(self, model: mujoco.MjModel, settings: mujoco.MjModel) -> None:
        structs = np.repeat(_struct(model), self._threads)
        structs["opt"] = _struct(settings)["opt"]
        datas = [_roomy_data(model, settings.opt.ccd_iterations) for _ in structs]
        self._physics.set("model", addresses(structs), structs)
        self._physics.set("data", [data._address for data in datas], datas)
        for name in ("geom_xpos", "geom_xmat"):
            self._physics.set(f"{name} of data", [address(getattr(data, name)) for data in datas])

    def give_models(
        self, own: Mapping[str, np.ndarray], models: tuple[mujoco.MjModel, ...] | None
    ) -> None:
        """Passes the rows' own fields, and their whole models if they have any."""
        self._physics.give(**{f"own {name}": values for name, values in own.items()})
        if models:
            self._physics.give(models=np.array([model._address for model in models]))
            return
        members = layout.record_type("mjModel").fields
        assert members is not None
        names = own.keys() & members.keys() - {"bvh_aabb"}  # Rows have only a part of that one.
        table = [(members[name][1], address(own[name]), own[name][0].nbytes) for name in names]
        self._physics.set("redirections", address(places := np.array(table, np.int64)), places)
        self._physics.set("redirection count", len(table))

    def run(
        self,
        rows: np.ndarray,
        steps: int,
        ending: int,
        outputs: Mapping[str, np.ndarray],
        within: Call | None = None,
    ) -> list[int]:
        """Takes steps, then computes up to the `mjtStage` `ending`. Returns the rows it left.

        Args:
            outputs: The arrays for the data fields to write. The caller only ever adds to them.
            within: A kernel to run instead, as `Kernels.run_within` describes it.
        """
        (crew := self._crew).wait()
        body = self._prepared(steps, ending, outputs, within)
        if len(rows):
            work = steps or _CALL_WITHOUT_STEPS
            if self._sorts and work * body.seconds > _WORTH_SORTING:
                rows = self._sorted(rows)
            crew.run(body, rows, work)
        return self._collect_failures() if self._failures[0] else []

    def roll(
        self,
        rows: np.ndarray,
        steps: int,
        ending: int,
        outputs: Mapping[str, np.ndarray],
        within: Call,
        repeats: int,
    ) -> None:
        """As `run`, within a kernel that runs the physics `repeats` times.

        MuJoCo cannot step in between, so a `crowded` row goes on with the contacts that it has.
        """
        (crew := self._crew).wait()
        body = self._prepared(steps, ending, outputs, within)
        self._physics.set("approximates", 1)
        try:
            crew.run(body, rows, steps * repeats)
        finally:
            self._physics.set("approximates", 0)
        self._collect_failures()

    def run_one(
        self,
        steps: int,
        ending: int,
        outputs: Mapping[str, np.ndarray],
        within: Call | None,
        around: Call,
    ) -> bool:
        """As `run`, for row 0 alone, as the "body" of the kernel `around`. Returns if it failed."""
        if (body := self._prepared(steps, ending, outputs, within)) is not around.callee:
            around.callee = body
            around.set("body", body.entry)
        around.run[0]()
        return bool(self._failures[0] and self._collect_failures())

    @cached_property
    def _crew(self) -> Crew:
        return Crew(self._threads)

    def _sorted(self, rows: np.ndarray) -> np.ndarray:
        """So that rows with like contacts share a group. Among a few rows that gains nothing."""
        if len(rows) < _FEWEST_SORTED:
            return rows
        return rows[(rows // _SORTED_TOGETHER + self._likeness[rows]).argsort()]

    def _prepared(
        self, steps: int, ending: int, outputs: Mapping[str, np.ndarray], within: Call | None
    ) -> Call:
        """Sets the arguments that have changed, and returns the kernel to run."""
        physics = self._physics
        if outputs is not self._outputs or len(outputs) != self._output_count:
            for name in self._outputs:
                physics.set(name, 0)
            physics.give(**outputs)
            self._outputs, self._output_count = outputs, len(outputs)
        if steps != self._steps or ending != self._ending:
            physics.set("steps", steps)
            physics.set("ending", ending)
            self._steps, self._ending = steps, ending
        if within is None:
            return physics
        if within.callee is not physics:
            within.callee = physics
            within.set("physics", physics.entry)
            within.give(failed=self._failed)
        return within

    def _collect_failures(self) -> list[int]:
        failed = np.flatnonzero(self._failed)
        self._failed[failed] = self._failures[0] = 0
        return failed.tolist()
