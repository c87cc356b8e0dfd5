"""Prepares a traced graph for LLVM: drops what is not needed, and cuts long runs of code."""

import itertools

from physics_tasks.jit.graph import Block, Graph, Node

# LLVM takes quadratic time over a run of operations with no branch. Longer ones become routines.
_LONGEST_RUN = 2000
_WRITES = ("store", "scatter", "call", "atomic", "shared load")  # How their names start.
_FIXED = ("once", "repeat", "go on", "routine", "arguments", "runs", "of run")


def prune(graph: Graph) -> set[Node]:
    """Keeps only what effects depend on. Returns the nodes used out of their block's sight."""
    live, waiting = set(graph.effects), list(graph.effects)
    while waiting:
        node = waiting.pop()
        for needed in (*node.args, *(node.stores or ())):
            if needed not in live:
                live.add(needed)
                waiting.append(needed)
    for routine in list(graph.routines):
        _prune_block(graph, routine, live)
    users = ((node.block, node.args) for node in live if node.block)
    return {arg for block, args in users for arg in args if arg.block and not block.sees(arg)}


def _prune_block(graph: Graph, block: Block, live: set[Node]) -> None:
    nodes, block.nodes = [node for node in block.nodes if node in live], []
    for can_move, group in itertools.groupby(nodes, _can_move):
        run = list(group)
        run = _late_loads(run) if can_move else run
        if can_move and len(run) > _LONGEST_RUN:
            size = len(run) // (len(run) // _LONGEST_RUN + 1) + 1
            run = [_as_routine(graph, run[i : i + size]) for i in range(0, len(run), size)]
        block.nodes += run
    for node in nodes:
        if node.op in ("once", "repeat"):
            assert isinstance(node.detail, Block)
            _prune_block(graph, node.detail, live)


def _late_loads(run: list[Node]) -> list[Node]:
    """Puts each load off until it is needed or a write may change it, to keep registers free."""
    ordered: list[Node] = []
    waiting: dict[Node, None] = {}

    def place(node: Node) -> None:
        for arg in node.args:
            if arg in waiting:
                del waiting[arg]
                place(arg)
        ordered.append(node)

    for node in run:
        if node.op in ("load", "offset"):
            waiting[node] = None
            continue
        for loaded in list(waiting) if node.op.startswith(_WRITES) else ():
            if loaded in waiting:
                del waiting[loaded]
                place(loaded)
        place(node)
    return [*ordered, *waiting]


def _can_move(node: Node) -> bool:
    return node.op not in _FIXED and all(a.op != "variable" for a in node.args)


def _as_routine(graph: Graph, nodes: list[Node]) -> Node:
    """Moves them to a routine of their own, and returns the call to it."""
    graph.routines.append(routine := Block(None, f"part {len(graph.routines)}"))
    routine.nodes = nodes
    for node in nodes:
        node.block = routine
    return Node("routine", "nothing", detail=routine)
