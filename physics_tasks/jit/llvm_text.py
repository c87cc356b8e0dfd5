"""Writes a traced graph as LLVM's intermediate representation."""

import struct
from typing import NamedTuple

import numpy as np

from physics_tasks.jit import llvm_shuffles
from physics_tasks.jit.graph import Block, Graph, Node
from physics_tasks.jit.pruning import prune

# Tuning for one CPU makes this code no faster, and compiling it a third slower.
_ATTRIBUTES = (
    '{ noinline nounwind alignstack=64 "tune-cpu"="generic" "min-legal-vector-width"="512" }'
)

# {0}, {1}... are the arguments with their types, and {b} is the second without. {r} is the result.
_BINARY = "{r} = {op} {0}, {b}"
_TEMPLATES = {
    **dict.fromkeys(["fadd", "fsub", "fmul", "fdiv", "add", "sub", "mul", "and", "or"], _BINARY),
    **dict.fromkeys(["xor", "ashr", "lshr", "shl"], _BINARY),
    **dict.fromkeys(["fcmp", "icmp"], "{r} = {op} {detail} {0}, {b}"),
    "fneg": "{r} = fneg {0}",
    "not": "{r} = icmp eq {0}, zeroinitializer",
    "select": "{r} = select {0}, {1}, {2}",
    "spread": "{r} = select {0}, {type} splat (i1 true), {type} zeroinitializer",
    "bits": "{r}.b = bitcast {0} to i{width}\n{r} = zext i{width} {r}.b to i64",
    "lowest bit": "{r} = call i64 @llvm.cttz.i64({0}, i1 true)",
    "bit count": "{r} = call i64 @llvm.ctpop.i64({0})",
    "lane": "{r}.one = extractelement {0}, {1}\n{splat}",
    "single": "{r}.f = fptrunc {0} to <{width} x float>\n"
    "{r} = fpext <{width} x float> {r}.f to {type}",
    "arguments": "{r} = getelementptr i8, ptr %arguments, i64 0",
    "address": "{r} = inttoptr {0} to ptr",
    "as integer": "{r} = ptrtoint {0} to i64",
    "offset": "{r} = getelementptr i8, {0}, {1}",
    "load": "{r} = load {type}, {0}",
    "load anywhere": "{r} = load {type}, {0}, align 1",
    "load one": "{r}.one = load {scalar}, {0}\n{splat}",
    "load double": "{r}.d = load double, {0}\n{r}.one = fptrunc double {r}.d to float\n{splat}",
    "load word": "{r}.w = load i32, {0}\n{r} = zext i32 {r}.w to i64",
    "load signed": "{r}.w = load i32, {0}\n{r} = sext i32 {r}.w to i64",
    "load byte": "{r}.w = load i8, {0}\n{r} = zext i8 {r}.w to i64",
    "as real": "{r}.one = sitofp {0} to {scalar}\n{splat}",
    "as bits": "{r}.one = trunc {0} to i32\n{splat}",
    "as int": "{r}.one = extractelement {0}, {1}\n{r} = sext i32 {r}.one to i64",
    **dict.fromkeys(["fptosi", "sitofp", "bitcast", "sext"], "{r} = {op} {0} to {type}"),
    "store": "store {0}, {1}",
    # Or a choice between old and new values becomes a masked store, which AMD's CPUs do slowly.
    "store anywhere": "store volatile {0}, {1}, align 1",
    "store word": "{r} = trunc {0} to i32\nstore i32 {r}, {1}",
    "store byte": "{r} = trunc {0} to i8\nstore i8 {r}, {1}",
    "store one": "{r} = extractelement {0}, i64 0\nstore {scalar} {r}, {1}",
    "shared load": "{r} = load atomic i64, {0} seq_cst, align 8",
    "atomic": "{r} = atomicrmw {detail} {0}, {1} seq_cst",
    "prefetch": "call void @llvm.prefetch.p0({0}, i32 0, i32 3, i32 1)",
    "pause": "call void @pause()",  # Each CPU has its own: see `machine`.
}
_INSTRUCTIONS = ("fabs", "sqrt", "fma", "floor", "ceil", "trunc", "rint")  # Others are C's.
# For the elements of the caller's arrays: the conversions from a double, and to one.
_CONVERSIONS = {
    "float": ("fptrunc", "fpext"),
    "i8": ("fptosi", "sitofp"),
    "i32": ("fptosi", "sitofp"),
    "i64": ("fptosi", "sitofp"),
}


class Module(NamedTuple):
    """LLVM's text of `main`, and the bytes of scratch memory that each of its callers needs."""

    text: str
    scratch_size: int


def write(graph: Graph) -> Module:
    writer = _Writer(graph)
    functions = [writer.function(routine) for routine in graph.routines]
    parts = [*functions, *sorted(writer.declarations), *writer.tables()]
    return Module("\n".join([*parts, f"attributes #0 = {_ATTRIBUTES}"]), graph.scratch_size)


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._width = graph, graph.width
        self._scalar, self._bits = {8: "double", 4: "float"}[graph.real_size], 8 * graph.real_size
        self._real, self._wide = (
            f"<{self._width} x {t}>" for t in (self._scalar, f"i{self._bits}")
        )
        self._types = {"real": self._real, "mask": f"<{graph.width} x i1>", "flag": "i1"}
        self._types |= {"bits": f"<{graph.width} x i32>"}
        self._types |= {"int": "i64", "pointer": "ptr", "nothing": "void"}
        self.declarations = {
            "declare i64 @llvm.ctpop.i64(i64)",
            "declare i64 @llvm.cttz.i64(i64, i1)",
            "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)",
        }
        self._tables: dict[object, str] = {}
        self._names: dict[Node, str] = {}
        self._exits: dict[object, str] = {}
        self._kept = prune(graph)
        self._places: dict[Node, int] = {}
        self._lines: list[str] = []
        self._entry: dict[Node, str] = {}  # The pointers that the function starts by making.
        self._recalled: dict[Node, str] = {}
        self._count = 0

    def tables(self) -> list[str]:
        definitions = []
        for data, name in self._tables.items():
            assert isinstance(data, bytes)
            escaped = "\\" + data.hex("\\")
            definitions.append(
                f'{name} = private constant [{len(data)} x i8] c"{escaped}", align 8'
            )
        return definitions

    def function(self, routine: Block) -> str:
        self._lines, self._entry = [], {}
        self._block(routine)
        head = f'internal void @"{routine.name}"(ptr noalias %scratch)'
        if routine is self._graph.routines[0]:
            head = "void @main(ptr %scratch, ptr %arguments)"
        elif routine is self._graph.preparation:
            head = "void @prepare(ptr %scratch)"
        body = "\n".join([*self._entry.values(), *self._lines])
        return f"define {head} #0 {{\n{body}\nret void\n}}"

    def _fresh(self) -> str:
        self._count += 1
        return f"%v{self._count}"

    def _block(self, block: Block) -> None:
        self._recalled = {}
        for node in block.nodes:
            self._names[node] = result = self._fresh()
            self._node(node, result, [self._operand(arg, block) for arg in node.args])
            if node in self._kept:
                self._keep(node)
        self._recalled = {}

    def _node(self, node: Node, result: str, operands: list[str]) -> None:
        op, kind = node.op, self._types[node.kind]
        typed = [f"{self._types[a.kind]} {o}" for a, o in zip(node.args, operands, strict=True)]
        if op in _TEMPLATES:
            words = {"r": result, "op": op, "detail": node.detail, "type": kind}
            words |= {
                "width": self._width,
                "scalar": self._scalar,
                "splat": self._splat(result, node.kind),
                "b": "".join(operands[1:]),
            }
            self._lines.append(_TEMPLATES[op].format(*typed, **words))
        elif op in llvm_shuffles.WRITERS:
            self._lines += llvm_shuffles.WRITERS[op](result, self._width, node.detail, *typed)
        elif op == "function" and node.detail not in _INSTRUCTIONS:
            self._by_lane(result, str(node.detail), typed)
        elif op == "lookup":
            self._look_up(result, *typed)
        elif op == "function":
            name = f"@llvm.{node.detail}.v{self._width}f{self._bits}"
            self.declarations.add(f"declare {kind} {name}({', '.join([kind] * len(typed))})")
            self._lines.append(f"{result} = call {kind} {name}({', '.join(typed)})")
        elif op in ("once", "repeat", "go on", "routine"):
            self._control(node, result[1:], typed)
        elif op == "gather":
            self._gather(result, typed, str(node.detail))
        elif op == "scatter":
            self._scatter(result, typed, str(node.detail))
        else:
            self._call(node, result, operands, typed)

    def _control(self, node: Node, label: str, typed: list[str]) -> None:
        block, lines = node.detail, self._lines
        assert isinstance(block, Block)
        if node.op == "routine":
            lines.append(f'call void @"{block.name}"(ptr %scratch)')
            self._recalled = {}
        elif node.op == "go on":
            lines.append(f"br {typed[0]}, label %{label}, label %{self._exits[block]}\n{label}:")
        else:
            self._exits[block] = end = f"{label}.end"
            lines.append(f"br label %{label}\n{label}:")
            self._block(block)
            lines.append(f"br label %{label if node.op == 'repeat' else end}\n{end}:")

    def _splat(self, result: str, kind: str = "real") -> str:
        """Spreads the scalar `<result>.one` over the lanes."""
        wide, first = self._types[kind], f"<{self._width} x i32> zeroinitializer"
        scalar = self._scalar if kind == "real" else "i32"
        return (
            f"{result}.first = insertelement {wide} poison, {scalar} {result}.one, i64 0\n"
            f"{result} = shufflevector {wide} {result}.first, {wide} poison, {first}"
        )

    def _emit(self, instruction: str) -> str:
        """Returns the name of its result."""
        self._lines.append(f"{(name := self._fresh())} = {instruction}")
        return name

    def _assemble(self, result: str, scalars: list[str], element: str = "double") -> None:
        """Makes a vector of doubles from a scalar for each lane."""
        kind, whole = f"<{self._width} x {element}>", "poison"
        for lane, one in enumerate(scalars):
            whole = self._emit(f"insertelement {kind} {whole}, {element} {one}, i64 {lane}")
        conversion = _CONVERSIONS[element][1] if element in _CONVERSIONS else "bitcast"
        self._lines.append(f"{result} = {conversion} {kind} {whole} to {self._real}")

    def _lanes(self, vector: str) -> list[str]:
        return [self._emit(f"extractelement {vector}, i64 {lane}") for lane in range(self._width)]

    def _by_lane(self, result: str, name: str, typed: list[str]) -> None:
        self.declarations.add(f"declare double @{name}({', '.join(['double'] * len(typed))})")
        lanes = zip(*map(self._lanes, typed), strict=True)
        calls = (f"call double @{name}(double {', double '.join(lane)})" for lane in lanes)
        self._assemble(result, [*map(self._emit, calls)])

    def _look_up(self, result: str, table: str, index: str) -> None:
        places = self._lanes(f"{self._wide} {self._emit(f'fptosi {index} to {self._wide}')}")
        pointers = (self._emit(f"getelementptr double, {table}, i64 {one}") for one in places)
        self._gather(result, [f"ptr {pointer}" for pointer in pointers], "double")

    def _gather(self, result: str, pointers: list[str], element: str) -> None:
        self._assemble(result, [self._emit(f"load {element}, {p}") for p in pointers], element)

    def _scatter(self, result: str, typed: list[str], element: str) -> None:
        kind = f"<{self._width} x {element}>"
        if element == "double":
            self._lines.append(f"{result} = fadd {typed[0]}, zeroinitializer")  # -0 becomes 0.
        else:
            self._lines.append(f"{result} = {_CONVERSIONS[element][0]} {typed[0]} to {kind}")
        for one, pointer in zip(self._lanes(f"{kind} {result}"), typed[1:], strict=True):
            self._lines.append(f"store {element} {one}, {pointer}")

    def _call(self, node: Node, result: str, operands: list[str], typed: list[str]) -> None:
        for index, arg in enumerate(node.args):
            if arg.kind == "real":
                self._lines.append(
                    f"{(one := self._fresh())} = extractelement {typed[index]}, i64 0"
                )
                typed[index] = f"double {one}"
        returned = "double" if node.kind == "real" else "i32"
        self._lines += [
            f"{result}.one = call {returned} {operands[0]}({', '.join(typed[1:])})",
            self._splat(result)
            if node.kind == "real"
            else f"{result} = sext i32 {result}.one to i64",
        ]

    def _operand(self, node: Node, user: Block) -> str:
        if node.block is None:
            return self._everywhere(node)
        if node not in self._kept or user.sees(node):
            return self._names[node]
        if node not in self._recalled:
            self._recalled[node] = self._recall(node)
        return self._recalled[node]

    def _everywhere(self, node: Node) -> str:
        """A constant, or the address of an array."""
        if node.op == "constant":
            if node.kind == "real":
                rounded = np.array(node.detail, f"f{self._graph.real_size}").item()
                return f"splat ({self._scalar} 0x{struct.pack('>d', rounded).hex()})"
            if node.kind == "bits":
                return f"splat (i32 {node.detail})"
            return str(node.detail).lower()
        if node.op == "table":
            return self._tables.setdefault(node.detail, f"@table{len(self._tables)}")
        name = self._names.setdefault(node, self._fresh())
        if node.op == "variable":
            self._entry[node] = f"{name} = alloca {self._types[str(node.detail)]}"
            return name
        return self._in_scratch(node.detail)

    def _in_scratch(self, offset: object) -> str:
        self._lines.append(
            f"{(name := self._fresh())} = getelementptr i8, ptr %scratch, i64 {offset}"
        )
        return name

    def _place(self, node: Node) -> str:
        if node not in self._places:
            self._places[node] = self._graph.reserve(8)
        return self._in_scratch(self._places[node])

    def _keep(self, node: Node) -> None:
        value = f"{self._types[node.kind]} {self._names[node]}"
        if node.kind == "mask":  # As the CPU holds it, which is not packed into bits.
            self._lines.append(f"{(wide := self._fresh())} = sext {value} to {self._wide}")
            value = f"{self._wide} {wide}"
        self._lines.append(f"store {value}, ptr {self._place(node)}")

    def _recall(self, node: Node) -> str:
        kind = self._wide if node.kind == "mask" else self._types[node.kind]
        self._lines.append(f"{(name := self._fresh())} = load {kind}, ptr {self._place(node)}")
        if node.kind != "mask":
            return name
        self._lines.append(f"{name}.mask = icmp slt {kind} {name}, zeroinitializer")
        return f"{name}.mask"
