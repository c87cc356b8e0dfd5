"""Runs Mako templates, in memory, and remembers which line wrote what."""

import re
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import FrameType

from mako import exceptions, lookup, runtime
from mako.template import ModuleInfo, Template

from physics_tasks.log import logger
from physics_tasks.models.reading import decoding, limits

Origin = tuple[Path, int]

_MAKO_NAMES = frozenset(
    ["context", "loop", "self", "local", "parent", "next", "caller", "capture", "pageargs", "opts"]
)


def render(path: Path, arguments: Mapping[str, object]) -> tuple[str, list[Origin]]:
    """The template's output, and the file and line that wrote each line of it.

    The template sees each argument by its name, and all of them in the dictionary `opts`.
    """
    templates = _Templates()
    output = _Output(templates, path)
    named = {name: value for name, value in arguments.items() if name not in _MAKO_NAMES}
    template = templates.get_template(str(path))
    try:
        template.render_context(runtime.Context(output, opts=dict(arguments), **named), **named)
    except _TemplateSyntaxError:
        raise
    except Exception as error:
        raise ValueError(templates.explain(error, path)) from error
    words = set(re.findall(r"\w+", " ".join(one.source for one in templates.loaded.values())))
    if unused := [name for name in arguments if name not in words]:
        logger.warning("%s never mentions the template_args %s", path, unused)
    return "".join(output.parts), output.origins


class _TemplateSyntaxError(ValueError):
    """Already says where it is."""


class _Templates(lookup.TemplateCollection):
    """Finds each included template beside the one that includes it."""

    def __init__(self) -> None:
        self.loaded: dict[str, Template] = {}
        self._lines: dict[str, list[int]] = {}

    def adjust_uri(self, uri: str, filename: str) -> str:
        return str(Path(filename).parent / uri)

    def get_template(self, uri: str, relativeto: str | None = None) -> Template:
        if uri not in self.loaded:
            template = self.loaded[uri] = self._compile(Path(uri))
            metadata = ModuleInfo.get_module_source_metadata(template.code, full_line_map=True)
            self._lines[uri] = metadata["full_line_map"]
        return self.loaded[uri]

    def _compile(self, path: Path) -> Template:
        if not path.is_file():
            raise FileNotFoundError(f"there is no file at {path}")
        text = decoding.decode(decoding.read_bytes(path), path)
        if not decoding.is_template(path):  # Never code, even where a template includes it.
            text = "<%text>" + text.replace("</%text>", "<</%text><%text>/%text>") + "</%text>"
        try:
            return Template(
                text,
                uri=str(path),
                lookup=self,
                default_filters=["str", "x"],
                strict_undefined=True,
            )
        except (exceptions.SyntaxException, exceptions.CompileException) as error:
            reason = str(error).rpartition(" at line: ")[0]
            raise _TemplateSyntaxError(f"{path}, line {error.lineno}: {reason}") from None
        except Exception as error:  # From Python, of the code as a whole, or from a <%! %> block.
            raise _TemplateSyntaxError(f"{path}: {type(error).__name__}: {error}") from error

    def locate(self, frame: FrameType, line: int) -> Origin | None:
        """The place in a template that a line of Mako's generated code stands for."""
        uri = frame.f_globals.get("_template_uri")
        if uri not in self._lines:
            return None
        return Path(uri), max(1, self._lines[uri][line - 1])

    def explain(self, error: Exception, path: Path) -> str:
        """Words an exception that a running template raised."""
        places = [self.locate(*entry) for entry in traceback.walk_tb(error.__traceback__)]
        path, line = next(filter(None, reversed(places)), (path, 1))
        missing = isinstance(error, NameError) and re.search(r"'(\w+)' is not defined", str(error))
        if not missing:
            return f"{path}, line {line}: {type(error).__name__}: {error}"
        # Mako looks up every name before it starts, so the first use in code tells more.
        source = self.loaded[str(path)].source
        in_code = rf"(\$\{{[^}}]*?|^\s*%.*?|<%((?!%>)(?s:.))*?)\b{missing[1]}\b"
        if use := re.search(in_code, source, re.MULTILINE):
            line = source.count("\n", 0, use.end()) + 1
        return f"{path}, line {line}: {missing[1]!r} is not defined: give it in template_args"


class _Output:
    """Collects what a template writes. A line's origin is that of its first tag."""

    def __init__(self, templates: _Templates, path: Path) -> None:
        self.parts: list[str] = []
        self.origins: list[Origin] = [(path, 1)]
        self._templates = templates
        self._size = 0
        self._has_tag = False

    def write(self, text: str) -> None:
        self._size += len(text)
        limits.check_size(self._size, "the template's output")
        self.parts.append(text)
        frame = sys._getframe(1)
        while not (origin := self._templates.locate(frame, frame.f_lineno)):
            assert frame.f_back  # Only a template writes here.
            frame = frame.f_back
        path, line = origin
        lines = text.split("\n")
        literal = len(lines) > 1 and text in frame.f_code.co_consts  # Not an expression's value.
        for number, piece in enumerate(lines):
            if number:
                self.origins.append(origin)
                self._has_tag = False
            if not self._has_tag:
                self.origins[-1] = path, line + number * literal
                self._has_tag = "<" in piece
