"""Compiles a traced function for this CPU, and applies it to NumPy arrays."""

import dataclasses
import struct

import numpy as np

from physics_tasks.jit import control, graph, kernel, llvm_text, machine, memory


def compiled(trace, target=None):
    """A function of arrays and integers, which `trace` finds in `memory.arguments()`."""
    target = target or machine.host()
    with graph.tracing(target.width, target.fuses) as traced:
        trace()
    text, scratch_size = llvm_text.write(traced)
    code = machine.Code(machine.build(text, target))
    scratch = code.new_scratch(scratch_size)

    def run(*arguments):
        words = np.array([a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments])
        code.main(scratch.ctypes.data, words.ctypes.data)

    return run


def assert_builds_for_other_cpus(trace, real_size=8):
    """For aarch64 and for AVX-512."""
    for processor, target in {
        183: machine.Target("aarch64-unknown-linux-gnu", "generic", "+neon"),
        62: machine.Target("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512f,+fma"),
    }.items():
        object_file = kernel.build(trace, target, real_size).partition(b"\n")[2]
        assert object_file.startswith(b"\x7fELF")
        assert struct.unpack_from("H", object_file, 18) == (processor,)  # ELF's e_machine.


def on_rows(function, table, target=None):
    """`function` takes a row's numbers and returns a list. Each row goes in one lane."""
    table, results = np.array(table, float).reshape(len(table), -1), []
    count, columns = table.shape

    def trace():
        given, width = memory.arguments(), graph.current().width
        assert count % width == 0
        for group in control.loop(count // width):
            rows, inputs = [group * width + lane for lane in range(width)], memory.Reals(columns)
            memory.Rows(given[0], columns, rows).read(range(columns), inputs)
            results.extend(memory.vector(*function(*inputs.read(columns))))
            outputs = memory.Rows(given[1], len(results), rows)
            outputs.write(range(len(results)), memory.Table(results))

    run = compiled(trace, target)
    run(table, outputs := np.empty((count, len(results))))
    return outputs


def without_fma():
    return dataclasses.replace(machine.host(), cpu="generic", features="")
