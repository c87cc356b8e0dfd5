"""`Kernel`, machine code with named arguments, and `Call`, which gives it values for them."""

import ctypes
import functools
import json
from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from physics_tasks.jit import graph, llvm_text, machine
from physics_tasks.jit.job import MOST_LANES, Job
from physics_tasks.objects import address


class Kernel:
    """It comes from `build`'s bytes.

    Attributes:
        places: Where each argument goes, by name.
        scratch_size: The bytes that each thread needs.
    """

    def __init__(self, content: bytes) -> None:
        header, _, object_file = content.partition(b"\n")
        names, self.scratch_size = json.loads(header)
        self.places = {name: place for place, name in enumerate(names, MOST_LANES)}
        self.code = machine.Code(object_file)


def _written(
    trace: Callable[[Job], None], width: int, fuses: bool, real_size: int = 8
) -> tuple[str, str]:
    with graph.tracing(width, fuses, real_size) as traced:
        trace(job := Job())
    text, scratch_size = llvm_text.write(traced)
    return json.dumps([job.names, scratch_size]), text


def _built(header: str, text: str, target: machine.Target) -> bytes:
    return header.encode() + b"\n" + machine.build(text, target)


def build(trace: Callable[[Job], None], target: machine.Target, real_size: int = 8) -> bytes:
    """A line of JSON that describes the kernel, then its object file."""
    return _built(*_written(trace, target.lanes(real_size), target.fuses, real_size), target)


def small_kernel(trace: Callable[[Job], None], width: int | None = None) -> Kernel:
    """One for this CPU that compiles in milliseconds, and so is kept in memory alone.

    It rounds each product, as NumPy does. By default it has as many lanes as the CPU.
    """
    target = machine.host()
    return _remembered(*_written(trace, width or target.width, fuses=False), target)


@functools.lru_cache(64)
def _remembered(header: str, text: str, target: machine.Target) -> Kernel:
    return Kernel(_built(header, text, target))


class Call:
    """A kernel with its arguments, and with scratch memory, for each of some threads.

    Attributes:
        entry: For each thread, the argument through which another kernel runs this one.
        run: For each thread, the function that runs it, without the GIL. Its rows are all 0.
        callee: The call that it was last set to run, if it runs one.
        seconds: What a unit of work took for a row, when a `Crew` last ran it.
    """

    def __init__(self, kernel: Kernel, threads: int) -> None:
        self.kernel, self.seconds = kernel, 1.0
        self.callee: Call | None = None
        apart = graph.CACHE_LINE // 8  # Each thread writes its rows there.
        self._arguments = np.zeros((threads, MOST_LANES + len(kernel.places) + apart), np.int64)
        self._columns = {name: self._arguments[:, at] for name, at in kernel.places.items()}
        self._scratch = [kernel.code.new_scratch(kernel.scratch_size) for _ in range(threads)]
        self._held: dict[str, object] = {}  # What the arguments point to.
        main = ctypes.cast(kernel.code.main, ctypes.c_void_p).value
        places = zip(self._scratch, self._arguments, strict=True)
        self._entries = np.array([(main, *map(address, pair)) for pair in places])
        self.entry = addresses(self._entries)
        self.run = [
            functools.partial(kernel.code.main, *map(ctypes.c_void_p, entry[1:]))
            for entry in self._entries.tolist()
        ]

    def set(self, name: str, value: npt.ArrayLike, holding: object = None) -> None:
        """Sets an argument, for all threads or for each, if the kernel has it.

        `holding` stays alive for as long as the value stands.
        """
        if name in self._columns:
            self._columns[name][:] = value
            self._held[name] = holding

    def give(self, **arrays: np.ndarray) -> None:
        """Sets arguments to the addresses of arrays."""
        for name, array in arrays.items():
            if self._held.get(name) is not array:
                assert array.flags.c_contiguous
                self.set(name, address(array), array)


def addresses(array: np.ndarray) -> np.ndarray:
    """Where each item along the first axis starts."""
    return address(array) + array.strides[0] * np.arange(len(array))
