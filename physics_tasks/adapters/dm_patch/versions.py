"""Refuses a dm_control that the patch has not been tested on, since it relies on private names."""

import importlib.metadata
import importlib.util
from pathlib import Path

TESTED = ("1.0.54",)


def check() -> None:
    """Raises `RuntimeError` unless `import dm_control` gives a tested version."""
    found = _what_is_wrong()
    if found is not None:
        raise RuntimeError(
            f"the dm_control patch is tested with dm_control {' and '.join(TESTED)}, and {found}. "
            f"Install dm_control=={TESTED[-1]}, or run the program without the patch."
        )


def _what_is_wrong() -> str | None:
    try:
        version = importlib.metadata.version("dm_control")
    except importlib.metadata.PackageNotFoundError:
        return "none is installed"
    if version not in TESTED:
        return f"{version} is installed"
    installed = Path(str(importlib.metadata.distribution("dm_control").locate_file("dm_control")))
    spec = importlib.util.find_spec("dm_control")
    if spec and spec.origin and installed.exists():  # An editable installation lies elsewhere.
        imported = Path(spec.origin).parent
        if not imported.samefile(installed):
            return f"a copy of unknown version in {imported} hides the installed one"
    return None
