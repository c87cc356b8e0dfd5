"""Calls a kernel on some rows of a `mujoco.batch.Batch`, on several threads."""

import ctypes
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

import mujoco
import numpy as np

from physics_tasks.backends.compiled import library
from physics_tasks.backends.compiled.kernel import Kernel
from physics_tasks.models import fields, layout
from physics_tasks.objects import address

_FUNCTIONS = ("mjCOLLISIONFUNC", "mj_ray", "mju_rayGeom")
_ALIGNMENT = 64
_WORTH_A_THREAD = 25e-6  # Seconds of work.
_TURN = 5e-6  # The least work that a thread takes at a time, in seconds.
_WORTH_SORTING = 1e-6  # Seconds a row.


def _struct(model: mujoco.MjModel) -> np.ndarray:
    """A live view of the `mjModel` itself, without the arrays that it points to."""
    kind = layout.record_type("mjModel")
    return fields.memory(model, model._address, kind.itemsize).view(kind)


class Runner:
    """A kernel with its arguments, and each thread's memory.

    Args:
        model: That which the rows start from. It must live as long as this does.
        settings: A model whose `opt` these rows have.
    """

    def __init__(
        self, kernel: Kernel, model: mujoco.MjModel, settings: mujoco.MjModel, threads: int
    ) -> None:
        self.kernel, self._threads = kernel, threads
        self._arguments = np.zeros((threads, len(kernel.places)), np.int64)
        self._scratch = np.zeros((threads, kernel.scratch_size + 2 * _ALIGNMENT), np.uint8)
        self._pool = ThreadPoolExecutor(threads, "physics_tasks kernel")
        self._seconds_a_step = 1.0  # For one row, when last measured.
        self._outputs = -1
        self._held: dict[str, object] = {}
        self._helpers: dict[int, Future[None]] = {}
        # Each on a cache line of its own. See `Job._turns`.
        self._counters = np.zeros((3 + threads, _ALIGNMENT // 8), np.int64)[:, 0]
        addresses = address(self._counters) + _ALIGNMENT * np.arange(3 + threads)
        self._awake = self._counters[3:]
        for name, value in zip(("untaken", "undone", "back"), addresses, strict=False):
            self.set(name, value)
        self.set("awake", addresses[3:])
        self.set("leads", np.arange(threads) == 0)
        self._likeness: np.ndarray | None = None
        for name in _FUNCTIONS:
            self.set(name, library.address(name))
        if "data" in kernel.places:
            self._lend_mujoco(model, settings)
        starts = (address(memory) + -address(memory) % _ALIGNMENT for memory in self._scratch)
        self._calls = [
            (ctypes.c_void_p(start), ctypes.c_void_p(address(arguments)))
            for start, arguments in zip(starts, self._arguments, strict=True)
        ]

    def _lend_mujoco(self, model: mujoco.MjModel, settings: mujoco.MjModel) -> None:
        structs = np.repeat(_struct(model), self._threads)
        structs["opt"] = _struct(settings)["opt"]
        datas = [mujoco.MjData(model) for _ in structs]
        self._held |= {"model": structs, "data": datas}
        self.set("model", address(structs) + structs.itemsize * np.arange(len(structs)))
        self.set("data", [data._address for data in datas])
        for name in ("geom_xpos", "geom_xmat"):
            self.set(f"{name} of data", [address(getattr(data, name)) for data in datas])

    def set(self, name: str, value: object) -> None:
        """Sets an argument, for all threads or for each, if the kernel has it."""
        if name in self.kernel.places:
            self._arguments[:, self.kernel.places[name]] = value

    def give(self, name: str, array: np.ndarray) -> None:
        """Passes an array."""
        assert array.flags.c_contiguous
        self._held[name] = array
        self.set(name, address(array))

    def give_models(
        self, own: Mapping[str, np.ndarray], models: tuple[mujoco.MjModel, ...] | None
    ) -> None:
        """Passes the rows' own fields, and their whole models if they have any."""
        members = layout.record_type("mjModel").fields
        assert members is not None
        table = []
        for name, values in own.items():
            self.give(f"own {name}", values)
            if name in members and name != "bvh_aabb":  # Rows have only a part of that one.
                table.append((members[name][1], address(values), values[0].nbytes))
        self.give("own fields", np.array([] if models else table, np.int64))
        self.set("own field count", 0 if models else len(table))
        if models:
            self.give("models", np.array([model._address for model in models]))

    def write_to(self, outputs: Mapping[str, np.ndarray], failed: np.ndarray) -> None:
        """Passes the arrays for data fields, to which the caller only ever adds, and for failures."""
        if self._outputs != len(outputs):
            self._outputs = len(outputs)
            for name, array in (*outputs.items(), ("failed", failed)):
                self.give(name, array)
            if "likeness" in self.kernel.places:
                self._likeness = np.zeros(len(failed))
                self.give("likeness", self._likeness)

    def run(self, rows: np.ndarray, steps: int, ending: int) -> None:
        """Takes steps, then computes the stages up to the `mjtStage` `ending`."""
        if not len(rows):
            return
        passes = max(steps, 0.25)
        if self._likeness is not None and steps * self._seconds_a_step > _WORTH_SORTING:
            rows = rows[(self._likeness[rows] + (rows >> 9) * 64).argsort()]
        if rows is not self._held.get("rows"):
            self.give("rows", rows)
            self.set("row count", len(rows))
        turn = 8 << int(_TURN / (8 * passes * self._seconds_a_step)).bit_length()
        if (steps, ending, turn) != self._held.get("task"):
            self._held["task"] = steps, ending, turn
            self.set("steps", steps)
            self.set("ending", ending)
            self.set("turn", turn)
        seconds = len(rows) * passes * self._seconds_a_step
        threads = min(self._threads, 1 + int(seconds / _WORTH_A_THREAD))
        for thread in range(1, threads):
            if not self._awake[thread]:
                self._awake[thread] = True
                self._helpers[thread] = self._pool.submit(self._work, thread)
        start = time.perf_counter()
        try:
            self._work(0)
        finally:
            if self._counters[1]:
                wait(self._helpers.values())
        self._seconds_a_step = (time.perf_counter() - start) * threads / (len(rows) * passes)

    def _work(self, thread: int) -> None:
        self.kernel.code.main(*self._calls[thread])
