"""Calls a kernel on some rows, on several threads."""

import contextlib
import ctypes
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

import mujoco
import numpy as np
import numpy.typing as npt

from physics_tasks.backends.compiled import library
from physics_tasks.backends.compiled.kernel import Kernel
from physics_tasks.jit.graph import CACHE_LINE
from physics_tasks.models import fields, layout
from physics_tasks.objects import address

_FUNCTIONS = ("mjCOLLISIONFUNC", "mj_ray", "mju_rayGeom")
# In seconds: the least work for one more thread, for one chunk, and a row for sorting the rows.
_WORTH_A_THREAD, _WORTH_A_CHUNK, _WORTH_SORTING = 25e-6, 5e-6, 1e-6
_SORTED_TOGETHER = 512  # Rows. A block of them stays in the cache.
_LEAST_CHUNK = 8  # Rows. It fills the lanes on any CPU, and so does twice that.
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


def _counters(count: int) -> np.ndarray:
    """Integers that threads write, each on a cache line of its own."""
    return np.zeros((count, 2 * CACHE_LINE // 8), np.int64)[:, CACHE_LINE // 8]


def _addresses(array: np.ndarray) -> np.ndarray:
    return address(array) + array.strides[0] * np.arange(len(array))


class Runner:
    """A kernel with its arguments, and each thread's memory. `Job` is the other side of it.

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
        self._kernel, self._threads = kernel, threads
        self._arguments = np.zeros((threads, len(kernel.places)), np.int64)
        self._held: dict[str, object] = {}  # What the arguments point to.
        self._request: tuple[int, ...] = ()
        self._output_count = -1
        self._seconds_a_step = 1.0  # For one row, when last measured.
        self._pool = ThreadPoolExecutor(threads, "physics_tasks kernel")
        self._helpers: dict[int, Future[None]] = {}

        self._failed, self._likeness = np.zeros(len(state)), np.zeros(len(state))
        self._failures, self._undone, self._awake = _counters(1), _counters(1), _counters(threads)
        self._give(state=state, failed=self._failed, failures=self._failures, undone=self._undone)
        self._give(likeness=self._likeness, untaken=_counters(1), back=_counters(1))
        self._set("awake", _addresses(self._awake))
        self._set("leads", np.arange(threads) == 0)
        for name in _FUNCTIONS:
            self._set(name, library.address(name))
        if "data" in kernel.places:
            self._lend_mujoco(model, settings)

        self._scratch = [kernel.code.new_scratch(kernel.scratch_size) for _ in range(threads)]
        self._calls = [
            (ctypes.c_void_p(address(scratch)), ctypes.c_void_p(address(arguments)))
            for scratch, arguments in zip(self._scratch, self._arguments, strict=True)
        ]

    def _lend_mujoco(self, model: mujoco.MjModel, settings: mujoco.MjModel) -> None:
        structs = np.repeat(_struct(model), self._threads)
        structs["opt"] = _struct(settings)["opt"]
        datas = [_roomy_data(model, settings.opt.ccd_iterations) for _ in structs]
        self._held |= {"model": structs, "data": datas}
        self._set("model", _addresses(structs))
        self._set("data", [data._address for data in datas])
        for name in ("geom_xpos", "geom_xmat"):
            self._set(f"{name} of data", [address(getattr(data, name)) for data in datas])

    def _set(self, name: str, value: npt.ArrayLike) -> None:
        """Sets an argument, for all threads or for each, if the kernel has it."""
        if name in self._kernel.places:
            self._arguments[:, self._kernel.places[name]] = value

    def _give(self, **arrays: np.ndarray) -> None:
        for name, array in arrays.items():
            assert array.flags.c_contiguous
            self._held[name] = array
            self._set(name, address(array))

    def give_models(
        self, own: Mapping[str, np.ndarray], models: tuple[mujoco.MjModel, ...] | None
    ) -> None:
        """Passes the rows' own fields, and their whole models if they have any."""
        self._give(**{f"own {name}": values for name, values in own.items()})
        if models:
            self._give(models=np.array([model._address for model in models]))
            return
        members = layout.record_type("mjModel").fields
        assert members is not None
        names = own.keys() & members.keys() - {"bvh_aabb"}  # Rows have only a part of that one.
        table = [(members[name][1], address(own[name]), own[name][0].nbytes) for name in names]
        self._give(redirections=np.array(table, np.int64))
        self._set("redirection count", len(table))

    def write_to(self, outputs: Mapping[str, np.ndarray]) -> None:
        """Passes the arrays for data fields, to which the caller only ever adds."""
        if self._output_count != len(outputs):
            self._output_count = len(outputs)
            self._give(**outputs)

    def run(self, rows: np.ndarray, steps: int, ending: int) -> list[int]:
        """Takes steps, then computes up to the `mjtStage` `ending`. Returns the rows it left."""
        if not len(rows):
            return []
        self._wait()  # An interrupt may have cut the last wait short.
        passes = max(steps, _CALL_WITHOUT_STEPS)
        seconds = passes * self._seconds_a_step
        if seconds > _WORTH_SORTING and "likeness" in self._kernel.places:
            rows = rows[(rows // _SORTED_TOGETHER + self._likeness[rows]).argsort()]
        if rows is not self._held.get("rows"):
            self._give(rows=rows)
        doublings = int(_WORTH_A_CHUNK / (_LEAST_CHUNK * seconds)).bit_length()
        request = len(rows), steps, ending, _LEAST_CHUNK << doublings
        if request != self._request:
            self._request = request
            for name, value in zip(("row count", "steps", "ending", "chunk"), request, strict=True):
                self._set(name, value)

        threads = min(self._threads, 1 + int(len(rows) * seconds / _WORTH_A_THREAD))
        for thread in range(1, threads):
            if not self._awake[thread]:
                self._awake[thread] = True
                with contextlib.suppress(RuntimeError):  # Python is exiting. This thread does all.
                    self._helpers[thread] = self._pool.submit(self._work, thread)
        start = time.perf_counter()
        try:
            self._work(0)
        finally:
            self._wait()
        self._seconds_a_step = (time.perf_counter() - start) * threads / (len(rows) * passes)
        return self._collect_failures() if self._failures[0] else []

    def _work(self, thread: int) -> None:
        self._kernel.code.main(*self._calls[thread])

    def _wait(self) -> None:
        if self._undone[0]:
            wait(self._helpers.values())

    def _collect_failures(self) -> list[int]:
        failed = np.flatnonzero(self._failed)
        self._failed[failed] = self._failures[0] = 0
        return failed.tolist()
