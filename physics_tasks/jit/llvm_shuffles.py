"""LLVM's text for the operations that move 32-bit values between lanes.

Each writer takes the result's name, the number of lanes, the node's detail, and its operands with
their types. The patterns are those in which LLVM recognises a few instructions.
"""

from collections.abc import Callable, Iterable, Iterator


def _shuffled(result: str, a: str, b: str, order: Iterable[int]) -> str:
    indices = [f"i32 {index}" for index in order]
    return f"{result} = shufflevector {a}, {b}, <{len(indices)} x i32> <{', '.join(indices)}>"


def _shuffle(result: str, width: int, order: tuple[int, ...], values: str) -> Iterator[str]:
    yield _shuffled(result, values, values, order)


def _permute(result: str, width: int, detail: None, values: str, lanes: str) -> Iterator[str]:
    kind, whole = values.partition(">")[0] + ">", "poison"
    for lane in range(width):
        one, more = f"{result}.{lane}", result if lane == width - 1 else f"{result}.to{lane}"
        yield f"{one}.from = extractelement {lanes}, i64 {lane}"
        yield f"{one} = extractelement {values}, i32 {one}.from"
        yield f"{more} = insertelement {kind} {whole}, float {one}, i64 {lane}"
        whole = more


def _joined(name: str, parts: list[str], length: int) -> Iterator[str]:
    """Puts vectors of `length` end to end."""
    if len(parts) == 1:
        yield f"{name} = bitcast <{length} x float> {parts[0]} to <{length} x float>"
        return
    half = len(parts) // 2
    yield from _joined(f"{name}l", parts[:half], length)
    yield from _joined(f"{name}h", parts[half:], length)
    low, high = (f"<{half * length} x float> {name}{side}" for side in "lh")
    yield _shuffled(name, low, high, range(len(parts) * length))


def _runs(result: str, width: int, count: int, table: str, places: str) -> Iterator[str]:
    """Loads `count` values for each lane, and transposes them, within each four lanes.

    The results are named `<result>.0`, `<result>.1` and so on.
    """
    length, loaded = 2 if count <= 2 else 4, [f"{result}.lane{lane}" for lane in range(width)]
    for lane, one in enumerate(loaded):
        yield f"{one}.i = extractelement {places}, i64 {lane}"
        yield f"{one}.u = zext i32 {one}.i to i64"
        yield f"{one}.p = getelementptr float, {table}, i64 {one}.u"
        yield f"{one}.v = load <{count} x float>, ptr {one}.p, align 4"
        part = f"<{count} x float>"
        yield _shuffled(one, f"{part} {one}.v", f"{part} poison", range(length))
    for row in range(length):
        parts = [one for lane, one in enumerate(loaded) if lane % 4 * length // 4 == row]
        yield from _joined(f"{result}.row{row}", parts, length)

    def mixed(name: str, a: str, b: str, pattern: tuple[int, ...]) -> str:
        """In the pattern, 0 to 3 are lanes of a, and 4 to 7 are lanes of b."""
        order = (four + i % 4 + i // 4 * width for four in range(0, width, 4) for i in pattern)
        a, b = (f"<{width} x float> {result}.{operand}" for operand in (a, b))
        return _shuffled(f"{result}.{name}", a, b, order)

    if length == 2:
        yield from (mixed(str(i), "row0", "row1", (i, i + 2, i + 4, i + 6)) for i in range(2))
        return
    for i in (0, 2):
        yield mixed(f"first{i}", "row0", "row1", (i, i + 4, i + 1, i + 5))
        yield mixed(f"second{i}", "row2", "row3", (i, i + 4, i + 1, i + 5))
        yield mixed(str(i), f"first{i}", f"second{i}", (0, 1, 4, 5))
        yield mixed(str(i + 1), f"first{i}", f"second{i}", (2, 3, 6, 7))


def _of_run(result: str, width: int, index: int, runs: str) -> Iterator[str]:
    yield f"{result} = bitcast <{width} x float> {runs.split()[1]}.{index} to <{width} x float>"


def _store_bytes(
    result: str, width: int, order: tuple[int, ...], values: str, pointer: str
) -> Iterator[str]:
    yield f"{result}.all = bitcast {values} to <{4 * width} x i8>"
    every = f"<{4 * width} x i8> {result}.all"
    yield _shuffled(result, every, every, order)
    yield f"store <{len(order)} x i8> {result}, {pointer}, align 1"


WRITERS: dict[str, Callable[..., Iterator[str]]] = {
    "shuffle": _shuffle,
    "permute": _permute,
    "runs": _runs,
    "of run": _of_run,
    "store bytes": _store_bytes,
}
