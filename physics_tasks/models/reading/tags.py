"""Finds the tags in XML text.

An XML library would refuse files that MuJoCo loads, such as those with "--" in a comment or "&" in
a name. This refuses nothing and resolves no declared entity: MuJoCo does the parsing.
"""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

# Every ending is optional, so that no match fails after a long search.
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:\]\]>|\Z) | <[?!][^>]*+
    | <(/?)([\w:.-]++)((?:[^<>"']++|"[^"]*+"?|'[^']*+'?)*+)>?""",
    re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""([\w:.-]++)\s*+(?:=\s*+("[^"]*+"?|'[^']*+'?))?""")

Edits = dict[tuple[int, int], str]  # The new text for each span, from its start to its end.


class Tag(NamedTuple):
    """`text` is `<name ...>`, which opens, `</name>`, which closes, or `<name .../>`, for both."""

    name: str
    text: str
    start: int
    end: int
    line: int
    opens: bool
    closes: bool

    def _find(self, attribute: str) -> re.Match[str] | None:
        found = _ATTRIBUTE.finditer(self.text)
        return next((match for match in found if match[1] == attribute and match[2]), None)

    def get(self, attribute: str) -> str:
        """An attribute's value, or "" without it."""
        match = self._find(attribute)
        return html.unescape(match[2][1:-1]) if match else ""

    def replace(self, attribute: str, value: str) -> str:
        """The tag's text with another value for one of its attributes."""
        match = self._find(attribute)
        assert match
        return f'{self.text[: match.start(2)]}"{html.escape(value)}"{self.text[match.end(2) :]}'


def splice(text: str, edits: Edits) -> str:
    """The text with these edits, which must not overlap."""
    parts: list[str] = []
    done = 0
    for (start, end), new in sorted(edits.items()):
        parts += text[done:start], new
        done = end
    return "".join([*parts, text[done:]])


def scan(text: str) -> Iterator[Tag]:
    """The tags in order, without those in comments."""
    line, counted = 1, 0
    for match in _MARKUP.finditer(text):
        slash, name, rest = match.groups()
        if name:
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            closes = bool(slash) or rest.endswith("/")
            yield Tag(name, match[0], *match.span(), line, not slash, closes)
