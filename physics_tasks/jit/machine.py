"""Turns LLVM's text into machine code for a CPU, and loads that."""

import ctypes
import dataclasses
import functools
import os

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from physics_tasks.jit.graph import CACHE_LINE

_Main = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)

# llvmlite holds this during each call. A child that inherited it held could never compile or load.
_lock = llvm.ffi.lib._lock
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.__enter__, after_in_parent=_lock.__exit__, after_in_child=_lock.__exit__
    )


@dataclasses.dataclass(frozen=True)
class Target:
    """A CPU, in LLVM's words. Its `repr` holds all that the code for it depends on."""

    triple: str
    cpu: str
    features: str
    compiler: str = llvmlite.__version__

    def _has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def width(self) -> int:
        """The number of float64 lanes. LLVM splits a vector that is wider than the registers."""
        return 8 if self._has("avx512f") else 4

    @property
    def instructions(self) -> str:
        """The name of the widest vector instructions that it has."""
        names = {"avx512f": "AVX-512", "avx2": "AVX2", "avx": "AVX"}
        plain = "SSE" if self.triple.startswith("x86_64") else "NEON"
        return next((name for feature, name in names.items() if self._has(feature)), plain)

    def lanes(self, real_size: int) -> int:
        """`width`, for floats of that many bytes."""
        return 8 * self.width // real_size

    @property
    def fuses(self) -> bool:
        """Whether it has an instruction for `a * b + c`."""
        return self._has("fma") or self.triple.startswith(("aarch64", "arm64"))


def host() -> Target:
    """This CPU, or the one that `NUMBA_CPU_NAME` and `NUMBA_CPU_FEATURES` name."""
    triple, cpu, features = _detected()
    if named := os.environ.get("NUMBA_CPU_NAME"):
        cpu, features = named, "" if named == "generic" else features
    return Target(triple, cpu, os.environ.get("NUMBA_CPU_FEATURES", features))


@functools.cache
def _detected() -> tuple[str, str, str]:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _pause(target: Target) -> str:
    """The function `pause`, which takes some tens of nanoseconds."""
    if target.triple.startswith("x86_64"):
        name, declared, given = "llvm.x86.sse2.pause", "", ""
    else:
        name, declared, given = "llvm.aarch64.isb", "i32", "i32 15"
    body = f"call void @{name}({given})\nret void"
    return f"\ndeclare void @{name}({declared})\ndefine internal void @pause() {{\n{body}\n}}"


def build(text: str, target: Target) -> bytes:
    """An object file. The text is already folded and pruned, so LLVM only has to select code."""
    _detected()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=2, reloc="pic", codemodel="small"
    )
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(text + _pause(target), context) as module,
    ):
        module.triple, module.data_layout = target.triple, str(machine.target_data)
        module.verify()
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_loop_rotate_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions(2)))
        return machine.emit_object(module)


class Code:
    """An object file, loaded for as long as this lives. `main` lets go of the GIL."""

    def __init__(self, object_file: bytes) -> None:
        _detected()
        # JITLink loads a file in one block. The default may put its parts out of reach, and abort.
        # A linker keeps some memory for each file that it has ever loaded, so none is shared.
        self._linker = llvm.create_lljit_compiler(use_jit_link=True)
        library = llvm.JITLibraryBuilder().add_object_img(object_file).add_current_process()
        library = library.export_symbol("main").export_symbol("prepare")
        self._library = library.link(self._linker, "code")
        self.main = _Main(self._library["main"])
        self._prepare = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._library["prepare"])

    def new_scratch(self, size: int) -> np.ndarray:
        """Memory for one thread's calls. The pages that no call touches cost nothing."""
        memory = np.zeros(size + 2 * CACHE_LINE, np.uint8)
        aligned = memory[-memory.ctypes.data % CACHE_LINE :]
        self._prepare(aligned.ctypes.data)
        return aligned
