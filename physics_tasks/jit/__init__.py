"""Traces ordinary Python arithmetic into vector machine code.

`values` and `functions` are the numbers, `control` the loops and branches, and `memory` the arrays.
They record a `graph`, which `llvm_text` writes out and `machine` compiles and loads.
"""
