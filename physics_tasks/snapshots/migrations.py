"""Brings the content of a snapshot file from each format version to the next."""

from typing import Any

import numpy as np


def _pack_python_streams(plain: Any) -> None:
    """The state of a `random.Random` was a tuple, with each of its words apart."""
    if isinstance(plain, dict) and plain.get("kind") == "Random":
        version, words, spare = plain.pop("state")["items"]
        plain.update(version=version, words=np.array(words["items"]), spare=spare)
    elif isinstance(plain, dict | list):
        for part in plain.values() if isinstance(plain, dict) else plain:
            _pack_python_streams(part)


def _from_version_1(content: dict[str, Any]) -> None:
    """Edits lacked what follows from them, and all rows drew from the same original values."""
    _pack_python_streams(content)
    for record in content["rows"]:
        record["physics"]["stale"] = True
        if originals := record["task"].pop("_originals", None):
            variables = record["task"]["episode"]["attributes"]
            variables.update((f"original {field}", value) for field, value in originals["items"])


STEPS = (_from_version_1,)
