"""Tells whether an OpenGL back end draws on a GPU, without starting it in this process."""

import functools
import re
import sys
from pathlib import Path
from typing import NamedTuple

from physics_tasks.render.opengl import backends
from physics_tasks.render.opengl.thread import WORKER

# In /dev: Mesa's drivers, NVIDIA's, WSL's, Jetson's, Mali's and Vivante's.
_DEVICES = ("dri/*", "nvidia*", "dxg", "nvhost*", "nvgpu", "mali*", "galcore")
_SOFTWARE = re.compile(
    "llvmpipe|softpipe|swrast|lavapipe|swiftshader|software|basic render|gdi generic", re.IGNORECASE
)
_SECONDS = 15  # for a trial. It takes about one, unless the driver hangs.


class Finding(NamedTuple):
    is_gpu: bool
    words: str  # They follow the back end's name in a sentence.


def find(backend: str) -> Finding:
    """What `backend` draws on. Only the first call can take time."""
    finding = _find(backend)
    if finding.is_gpu and WORKER.was_forked_too_late:
        return Finding(False, "was started before this process was forked")
    return finding


@functools.cache
def _find(backend: str) -> Finding:
    if backend == "osmesa":
        return Finding(False, "draws in software")
    if not _may_have_gpu():
        return Finding(False, "has no GPU to draw on")
    works, answer = backends.probe(backend, _SECONDS)
    if not works:
        return Finding(False, f"does not start ({answer})")
    if _SOFTWARE.search(answer):
        return Finding(False, f"draws in software ({answer})")
    return Finding(True, f"draws on a GPU ({answer})")


def _may_have_gpu() -> bool:
    """On Linux a driver needs a device file, so a machine with none is spared the trial."""
    return sys.platform != "linux" or any(any(Path("/dev").glob(name)) for name in _DEVICES)
