"""Rewords MuJoCo's errors about a model, with the user's file and line.

MuJoCo names no file, and puts everything from an included file on line 0. So a model that failed
is loaded again, with its includes pasted in and each sub-model on line numbers of its own.
"""

import re
from collections.abc import Iterator

import mujoco

from physics_tasks.models.reading import mesh_files, sources, tags
from physics_tasks.models.reading.sources import Source, Sources
from physics_tasks.models.reading.tags import Tag

_PREFIXES = re.compile(r"^((XML )?Error: |could not parse model file with error: |ParseXML: )*")
_SYNTAX = re.compile(r"Error=XML_(?:ERROR_)?(\w+) .*Line number=(\d+)(?:: XMLElement name=(.*))?")
_ELEMENT = re.compile(r"^Element (?:name )?'(.*)'(?:, id -?\d+)?(?:, line (\d+))?", re.MULTILINE)
_MISSING = re.compile(r"Error opening file '(.*)'")
_UNREADABLE = re.compile(r"no decoder found for mesh file '(.*)'")
_ASSETS = ("mesh", "texture", "hfield", "skin", "flexcomp")
_TEMPLATE_HINT = ". To run a template, end its name in .mako, and include it only with <%include>"


def explain(files: Sources, message: str) -> str:
    """MuJoCo's `message` about these files, as "path, line N: what is wrong"."""
    if "XML parse error" in message or "empty file" in message.lower():
        for source in files.all:
            if syntax := _syntax_error(source):
                return syntax
    reason = _reason(message)
    if missing := _MISSING.search(reason):
        path = files.main.path.parent / missing[1]
        return f"{_asking_for(files, missing[1])}: cannot open {path}"
    if mesh := _UNREADABLE.search(reason):
        place = _asking_for(files, mesh[1])
        return f"{place}: MuJoCo cannot read {mesh[1]}: convert it to STL or OBJ"
    name = element[1] if (element := _ELEMENT.search(message)) else ""
    place = _Pasted(files).locate(message) or _naming(files, name)
    for source in files.all:
        reason = reason.replace(source.alias, str(source.path))
    return f"{place}: {reason}" + (f" (at {name!r})" if name and repr(name) not in reason else "")


def _reason(message: str) -> str:
    return " ".join(_PREFIXES.sub("", _ELEMENT.split(message)[0]).split("\n")).strip()


def _syntax_error(source: Source) -> str | None:
    if not source.text.strip():
        return f"{source.path}: the file is empty"
    try:
        mujoco.MjSpec.from_string(source.relinked(lambda linked: ""))
    except ValueError as error:
        if str(error).startswith("XML parse error") and (found := _SYNTAX.search(str(error))):
            kind, line, element = found[1].lower().replace("_", " "), int(found[2]), found[3]
            fault = f"not valid XML: {kind}" + (f" (at {element!r})" if element else "")
            if not source.origins and "<%" in source.text:
                fault += _TEMPLATE_HINT
            return f"{source.place(line) if line else source.path}: {fault}"
    return None


def _opening(files: Sources) -> Iterator[tuple[Source, Tag]]:
    return ((one, tag) for one in files.all for tag in tags.scan(one.text) if tag.opens)


def _naming(files: Sources, name: str) -> str:
    """The place of the only tag with this name, or else just the main file."""
    found = [one.place(t.line) for one, t in _opening(files) if name and t.get("name") == name]
    return found[0] if len(found) == 1 else str(files.main.path)


def _asking_for(files: Sources, path: str) -> str:
    """The place of the tag whose file shares the longest ending with `path`."""
    places = {0: str(files.main.path)}  # The first for each length of ending.
    for source, tag in _opening(files):
        for name in re.findall(r"\bfile\w*", tag.text) if tag not in source.links else ():
            places.setdefault(mesh_files.shared_ending(tag.get(name), path), source.place(tag.line))
    return places[max(places)]


class _Pasted:
    """The model without includes, on line numbers that each stand for one place."""

    def __init__(self, files: Sources) -> None:
        self._files = files
        self._places: list[str] = []
        self._texts: dict[str, bytes] = {}
        links = (link for source in files.all for link in source.links.items())
        for model in [files.main, *(linked for tag, linked in links if tag.name == "model")]:
            padding = "\n" * len(self._places)
            self._texts[model.alias] = (padding + "\n".join(self._paste(model, False))).encode()

    def _paste(self, source: Source, included: bool) -> Iterator[str]:
        """Gives the tags, each on one new line."""
        found = list(tags.scan(source.text))
        for tag in found[1:-1] if included else found:
            text = tag.text
            if tag.name == "include" and tag in source.links:
                yield from self._paste(source.links[tag], True)
                continue
            if tag.name == "include" and not tag.opens:
                continue
            if tag in source.links:
                text = tag.replace("file", source.links[tag].alias)
            elif included and tag.name in _ASSETS:
                beside = sources.find(tag.get("file"), [source.path.parent])
                text = tag.replace("file", str(beside)) if beside else text
            self._places.append(source.place(tag.line))
            yield text.replace("\n", " ")

    def locate(self, message: str) -> str | None:
        """The place of the error, if loading the pasted model gives the same one."""
        try:
            spec = self._files.parse(self._texts)
            self._number_the_rest(spec)
            spec.compile()
        except ValueError as error:
            lines = [int(found[2]) for found in _ELEMENT.finditer(str(error)) if found[2]]
            if _reason(str(error)) == _reason(message) and lines and lines[0]:
                return self._places[lines[0] - 1]
        return None

    def _number_the_rest(self, spec: mujoco.MjSpec) -> None:
        """MuJoCo records no line for keyframes, nor for anything in URDF."""
        main = tags.scan(self._texts[self._files.main.alias].decode())
        found = [(tag, f"line {line}") for line, tag in enumerate(main, 1) if tag.opens]
        for key, line in zip(spec.keys, (n for tag, n in found if tag.name == "key"), strict=False):
            key.info = key.info or line
        for tag, line in found:
            if tag.name == "link" and (body := spec.body(tag.get("name"))):
                parts = [body, *body.geoms]
            elif tag.name == "joint" and (joint := spec.joint(tag.get("name"))):
                parts = [joint]
            else:
                continue
            for part in parts:
                part.info = part.info or line
