"""Takes the models of dm_control's PyMJCF, without importing it."""

from typing import Protocol, TypeAlias, runtime_checkable

import mujoco


@runtime_checkable
class Root(Protocol):
    """As `mjcf.RootElement`."""

    def to_xml_string(self) -> str: ...
    def get_assets(self) -> dict[str, bytes]: ...


class Entity(Protocol):
    """As Composer's walkers, arenas and props."""

    @property
    def mjcf_model(self) -> Root: ...


Model: TypeAlias = Root | Entity


def root_of(source: object) -> Root | None:
    """The PyMJCF model that an object is or holds, if any."""
    root = getattr(source, "mjcf_model", source)
    return root if isinstance(root, Root) else None


def as_spec(root: Root) -> mujoco.MjSpec:
    """A new spec of the model as it is now. Its elements have their full identifiers as names."""
    return mujoco.MjSpec.from_string(root.to_xml_string(), assets=root.get_assets())
