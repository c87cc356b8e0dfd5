"""Speeds up programs that import dm_control themselves. No other package imports dm_control.

Its classes stay in place, and some of their attributes are swapped as its modules are imported.
"""

from physics_tasks.adapters.dm_patch import children, imports, versions

__all__ = ["Patch", "patch_dm_control"]


class Patch:
    """What `patch_dm_control` returns. As a context manager, it leaves things as it found them."""

    def __init__(self, was_patched: bool) -> None:
        self._was_patched = was_patched

    def undo(self) -> None:
        """Puts dm_control back as it was, here and in processes that start from now on."""
        children.switch(False)

    def __enter__(self) -> "Patch":
        return self

    def __exit__(self, *error: object) -> None:
        if not self._was_patched:
            self.undo()


def patch_dm_control() -> Patch:
    """Gives dm_control our renderer and quicker indexing, in this process and its children.

    Call it before or after dm_control is imported. It does not import it, and a second call
    changes nothing. States stay bit for bit the same, and observations and rewards to 1e-12.

    Raises:
        RuntimeError: If dm_control is missing, or of a version that has not been tested.
    """
    versions.check()
    patch = Patch(imports.is_watching())
    children.switch(True)
    return patch
