"""The names that each line of a function mentions, as its bytecode tells."""

import collections
import dis
import functools
import re
import types
from typing import NamedTuple

ANY_NAME = "any name"  # In place of an operation: the line makes an attribute's name as it runs.

_BY_NAME = ("getattr", "hasattr")
# The arguments of one of those, if the name is a constant: an object, the name, perhaps a default.
_CONSTANT_NAME = re.compile(
    r"(LOAD_(?:FAST\w*|DEREF|GLOBAL) (?:LOAD_ATTR )*)LOAD_CONST (?:LOAD_CONST )?(?:PRE)?CALL "
)


class Mention(NamedTuple):
    """An instruction that has a name. A global has the attributes read from it in a row."""

    operation: str
    name: str
    attributes: list[str]


@functools.lru_cache(1024)
def mentions(code: types.CodeType) -> dict[int | None, list[Mention]]:
    """Those of each line."""
    lines: dict[int | None, list[Mention]] = collections.defaultdict(list)
    instructions = [one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG"]
    chain: list[str] | None = None
    for place, one in enumerate(instructions):
        line = lines[one.positions and one.positions.lineno]
        if (
            chain is not None
            and one.opname in ("LOAD_ATTR", "LOAD_METHOD")
            and not one.is_jump_target
        ):
            chain.append(one.argval)
            continue
        chain = [] if one.opname == "LOAD_GLOBAL" else None
        if one.opname == "MATCH_CLASS":
            line.append(Mention(ANY_NAME, "", []))
        elif one.opcode in dis.hasname or one.opcode in dis.hasfree:
            line.append(Mention(one.opname, one.argval, [] if chain is None else chain))
            if one.argval in _BY_NAME:
                line.append(_looked_up(instructions[place + 1 :]))
    return lines


def _looked_up(following: list[dis.Instruction]) -> Mention:
    """The attribute that a call of `getattr` or `hasattr` with these instructions reads."""
    if found := _CONSTANT_NAME.match("".join(f"{one.opname} " for one in following)):
        return Mention("LOAD_ATTR", str(following[found[1].count(" ")].argval), [])
    return Mention(ANY_NAME, "", [])
