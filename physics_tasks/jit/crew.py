"""Runs a kernel on many rows, a group at a time, on several threads."""

import contextlib
import functools
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from physics_tasks.jit import graph, machine
from physics_tasks.jit.control import Variable, loop, pause, section, when
from physics_tasks.jit.functions import either
from physics_tasks.jit.job import Job
from physics_tasks.jit.kernel import Call, Kernel, addresses, small_kernel
from physics_tasks.jit.memory import Ints
from physics_tasks.jit.values import Int

_PATIENCE = 10_000  # Pauses: about 0.2 ms.
_SOON = 120e-6  # Seconds. A thread is still there if the next call comes so soon.
# The least work in seconds for a chunk, for a thread that can stay, and for one that must be woken.
_WORTH_A_CHUNK, _WORTH_A_THREAD, _WORTH_WAKING = 5e-6, 25e-6, 150e-6


def _trace(job: Job) -> None:
    """Calls "body" for each group of rows. The last is padded with repeats of its last row."""
    width = graph.current().width
    for start, stop in _chunks(job):
        for group in loop((stop - start + (width - 1)) >> width.bit_length() - 1):
            places = [start + group * width + lane for lane in range(width)]
            job.call("body", [Ints(job["rows"])[either(i < stop, i, stop - 1)] for i in places])


def _chunks(job: Job) -> Iterator[tuple[Int, Int]]:
    """A loop over the parts of "rows" that this thread takes.

    The calling thread offers the rows, and returns once all are done. It takes them from the
    front and the others from the back, so that most stay in one core's cache from call to call.
    The others stay a little longer, since a new call may follow sooner than they could be woken.
    Any thread that waits in vain returns, and leaves the waiting to Python.
    """
    untaken, undone, back = (Ints(job[name]) for name in ("untaken", "undone", "back"))
    leads, waited = job["leads"] > 0, Variable(Int.of(0))
    with when(leads):
        for counter in (back, undone, untaken):
            counter.exchange(job["row count"])
    (front := Ints(1))[0] = 0
    with section("repeat") as staying:
        with section("repeat") as working:
            working.go_on_if(untaken.shared() > 0)
            chunk = job["chunk"]
            working.go_on_if((left := untaken.increase(chunk * -1)) > 0)
            size = either(left < chunk, left, chunk)
            end = Ints(either(leads, front.address(), back.address()))
            start = end.increase(either(leads, size, size * -1)) - either(leads, 0, size)
            yield start, start + size
            undone.increase(size * -1)
            waited.value = Int.of(0)
        staying.go_on_if((waited.value < _PATIENCE) & (~leads | (undone.shared() > 0)))
        waited.value += 1
        pause()
    Ints(job["awake"]).exchange(0)


@functools.cache
def _kernel(target: machine.Target, width: int) -> Kernel:
    return small_kernel(_trace, width)


def counters(count: int) -> np.ndarray:
    """Integers that threads write, each on a cache line of its own."""
    return np.zeros((count, 2 * graph.CACHE_LINE // 8), np.int64)[:, graph.CACHE_LINE // 8]


class Crew:
    """Some threads, of which a call takes as many as its work is worth."""

    def __init__(self, threads: int) -> None:
        self._threads, self._width = threads, machine.host().width
        self._call = Call(_kernel(machine.host(), self._width), threads)
        # The caller is one of the threads.
        self._pool = ThreadPoolExecutor(max(1, threads - 1), "physics_tasks kernel")
        self._helpers: dict[int, Future[None]] = {}
        self._body: Call | None = None
        self._rows, self._chunk, self._ended = np.zeros(0), 0, 0.0
        undone, awake = counters(1), counters(threads)
        self._undone, self._awake = undone.data, awake.data  # These are quicker to index.
        self._call.give(undone=undone, untaken=counters(1), back=counters(1))
        self._call.set("awake", addresses(awake))
        self._call.set("leads", np.arange(threads) == 0)

    def wait(self) -> None:
        """Call it before changing a body's arguments: an interrupt may have cut `run` short."""
        if self._undone[0]:
            wait(self._helpers.values())

    def run(self, body: Call, rows: np.ndarray, work: float) -> None:
        """Runs `body` on the rows with these indices. A row takes `work` times its `seconds`."""
        call, count, seconds = self._call, len(rows), work * body.seconds
        if body is not self._body:
            self._body = body
            call.set("body", body.entry)
        if rows is not self._rows:
            self._rows = rows
            call.give(rows=rows)
            call.set("row count", count)
        chunk = self._width << int(_WORTH_A_CHUNK / (self._width * seconds)).bit_length()
        if chunk != self._chunk:
            self._chunk = chunk
            call.set("chunk", chunk)
        threads, start = 1, time.perf_counter()
        least = _WORTH_A_THREAD if start - self._ended < _SOON else _WORTH_WAKING
        if count > chunk and count * seconds > least:
            threads = min(self._threads, 1 + int(count * seconds / least), -(-count // chunk))
            self._wake(threads)
            start = time.perf_counter()
        try:
            call.run[0]()
        finally:
            self.wait()
        self._ended = time.perf_counter()
        body.seconds = (self._ended - start) * threads / (count * work)

    def _wake(self, threads: int) -> None:
        for thread in range(1, threads):
            if not self._awake[thread]:
                self._awake[thread] = True
                with contextlib.suppress(RuntimeError):  # Python is exiting. This thread does all.
                    self._helpers[thread] = self._pool.submit(self._help, thread)

    def _help(self, thread: int) -> None:
        self._call.run[thread]()  # `self` keeps its memory alive for as long as it stays.
