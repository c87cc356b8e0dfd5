"""Brings the content of a snapshot file from each format version to the next."""

from typing import Any


def _from_version_1(content: dict[str, Any]) -> None:
    """Edits lacked what follows from them, and all rows drew from the same original values."""
    for record in content["rows"]:
        record["physics"]["stale"] = True
        if originals := record["task"].pop("_originals", None):
            variables = record["task"]["episode"]["attributes"]
            variables.update((f"original {field}", value) for field, value in originals["items"])


STEPS = (_from_version_1,)
