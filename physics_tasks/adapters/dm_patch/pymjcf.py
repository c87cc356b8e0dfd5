"""Remembers PyMJCF's arrays as text. Writing them is half the work of compiling a model again."""

import numpy as np
from dm_control.mjcf import attribute

from physics_tasks.adapters.dm_patch.imports import swap

_LONGEST = 16  # Longer arrays, such as a mesh's vertices, would take much memory.
_MOST_REMEMBERED = 4096
_theirs = attribute.Array.to_xml_string
_texts: dict[tuple[object, ...], str] = {}


def _to_xml_string(
    self: attribute.Array, prefix_root: object = None, **style: object
) -> str | None:
    value = self._value
    if value is None:
        return None
    if type(value) is not np.ndarray or value.size > _LONGEST:
        return _theirs(self, prefix_root, **style)
    key = (value.dtype, value.shape, value.tobytes(), *style.items())
    if (text := _texts.get(key)) is None:
        if len(_texts) >= _MOST_REMEMBERED:
            _texts.clear()
        text = _texts[key] = _theirs(self, prefix_root, **style)
    return text


def apply() -> None:
    swap(attribute.Array, "to_xml_string", _to_xml_string)
