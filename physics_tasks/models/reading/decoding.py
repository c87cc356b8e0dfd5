"""Turns the bytes of a model file into text. MuJoCo itself reads only UTF-8."""

import json
import re
from pathlib import Path

from physics_tasks.models.reading import limits

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_STRAY_BYTES_AS_LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}


def decode(raw: bytes, name: object) -> str:
    """The text, with "\\n" for every line ending. `name` is for errors."""
    encoding = json.detect_encoding(raw)  # JSON tells the UTFs apart as XML does.
    try:
        try:
            text = raw.decode(encoding)  # First, since editors leave stale declarations.
        except UnicodeDecodeError:
            if not encoding.startswith("utf-8"):
                raise
            declared = _DECLARED.match(raw)
            text = raw.decode(declared[1].decode() if declared else encoding, "surrogateescape")
            # MuJoCo loads a file with stray bytes, most often a ° or a © in a comment.
            text = text.translate(_STRAY_BYTES_AS_LATIN_1)
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{name} cannot be read as text ({error}): save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    """The file's contents, unless it is too large to be a model's XML."""
    limits.check_size(path.stat().st_size, path)
    return path.read_bytes()


def is_template(path: Path) -> bool:
    """Whether the file is code to run. Its name alone decides."""
    return path.suffix.lower() == ".mako"


def is_xml(path: Path) -> bool:
    """Whether the file is XML, and not one of MuJoCo's archives or binary forms."""
    if path.suffix.lower() in (".xml", ".urdf", ".mjcf", ".mako"):
        return True
    with path.open("rb") as file:
        head = file.read(1024)
    return head.decode(json.detect_encoding(head), "replace").lstrip().startswith("<")
