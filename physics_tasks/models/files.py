"""Loads model files and strings."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import mujoco

from physics_tasks.models import binary, pymjcf
from physics_tasks.models.edits import conventions
from physics_tasks.models.reading import decoding, diagnosis, stl, urdf
from physics_tasks.models.reading.sources import Sources

Assets = Mapping[str, bytes]
FilePath = str | os.PathLike[str]
TemplateArgs = Mapping[str, object] | None
Source: TypeAlias = FilePath | mujoco.MjSpec | pymjcf.Model  # Any form but compiled.


def compile_string(xml: str | bytes, assets: Assets | None = None) -> mujoco.MjModel:
    """Compiles MJCF or URDF text. `assets` maps the file names in it to their contents."""
    text = decoding.decode(xml, "the XML") if isinstance(xml, bytes) else xml
    assets = dict(assets or {})
    if not urdf.is_urdf(text):
        return conventions.compile_spec(mujoco.MjSpec.from_string(text, assets, assets))
    # As for MuJoCo, the text counts as a file in the working directory.
    text, corners = urdf.adapt(text, Path.cwd() / "<text>", "the URDF, line {}".format, assets)
    spec = mujoco.MjSpec.from_string(text, assets=assets)
    stl.fill_meshes(spec, corners)
    model = conventions.compile_spec(spec)
    if not model.nu:
        urdf.warn_of_no_actuator("the URDF")
    return model


def load_spec(path: Source, template_args: TemplateArgs = None) -> mujoco.MjSpec:
    """Reads an MJCF, URDF or MJZ file, or runs a `.mako` template with these arguments.

    Of an `MjSpec`, or a model or an entity of dm_control's PyMJCF, it makes a new spec.

    Raises:
        ValueError: If the model is broken. The message starts with the file and line.
    """
    file = opened(path, template_args)
    spec = file.spec()
    # One with nothing to drive is a prop for a scene.
    if any(joint.type != mujoco.mjtJoint.mjJNT_FREE for joint in spec.joints):
        file.check_actuators(len(spec.actuators))
    return spec


def compile_file(path: FilePath, template_args: TemplateArgs = None) -> mujoco.MjModel:
    """Compiles what `load_spec` reads, with the includes and assets beside it, or loads an MJB."""
    return ModelFile(path, template_args).compile()


def is_in_memory(source: object) -> bool:
    """Whether it is an `MjSpec` or a PyMJCF model."""
    return isinstance(source, mujoco.MjSpec) or pymjcf.root_of(source) is not None


def opened(source: Source, template_args: TemplateArgs = None) -> "ModelFile | ModelInMemory":
    """What gives specs of a model, and compiles them."""
    if is_in_memory(source):
        if template_args is not None:
            raise ValueError("template_args are for a .mako file, and this model is no file")
        return ModelInMemory(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"a model is a file's path, an MjSpec or a PyMJCF model, got {source!r}")
    return ModelFile(source, template_args)


class ModelInMemory:
    """An `MjSpec` or a PyMJCF model, with the methods of a `ModelFile`."""

    path = "the model"

    def __init__(self, source: Source) -> None:
        self._source = source

    def spec(self) -> mujoco.MjSpec:
        root = pymjcf.root_of(self._source)
        return mujoco.MjSpec.copy(self._source) if root is None else pymjcf.as_spec(root)

    def compile(self, spec: mujoco.MjSpec) -> mujoco.MjModel:
        return conventions.compile_spec(spec)

    def check_actuators(self, count: int) -> None:
        pass


class ModelFile:
    """A model file that was read, or a template that was run, once."""

    def __init__(self, path: FilePath, template_args: TemplateArgs = None) -> None:
        if isinstance(path, str) and path.lstrip().startswith("<"):
            raise ValueError("this is XML text, not a file's path: use Physics.from_xml_string")
        self.path = Path(path).absolute()
        if not self.path.is_file():
            raise FileNotFoundError(f"there is no model file at {self.path}")
        if self.path.suffix.lower() == ".xacro":
            raise ValueError(f"{self.path} is xacro, not URDF: {urdf.XACRO_REMEDY}")
        is_template = decoding.is_template(self.path)
        if template_args and not is_template:
            raise ValueError(
                f"{self.path} is not a template, so it cannot take {list(template_args)}: only a "
                "file whose name ends in .mako is run as one"
            )
        self._sources = None
        if decoding.is_xml(self.path):
            self._sources = Sources(self.path, (template_args or {}) if is_template else None)

    def spec(self) -> mujoco.MjSpec:
        """A new spec of the model."""
        if self.path.suffix.lower() == ".mjb":
            raise ValueError(f"{self.path} is compiled and cannot be edited: give its XML instead")
        with self._explained():
            return self._sources.parse() if self._sources else _read_archive(self.path)

    def compile(self, spec: mujoco.MjSpec | None = None) -> mujoco.MjModel:
        """The model, or an edited `spec` of it."""
        if self.path.suffix.lower() == ".mjb":
            with self._explained():
                return binary.from_bytes(self.path.read_bytes())
        source = spec or self.spec()
        with self._explained():
            model = conventions.compile_spec(source)
        self.check_actuators(model.nu)
        return model

    def check_actuators(self, count: int) -> None:
        """Warns if this is a URDF, and its model has none."""
        if not count and self._sources and urdf.is_urdf(self._sources.main.text):
            urdf.warn_of_no_actuator(self.path)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if self._sources:
                raise ValueError(diagnosis.explain(self._sources, str(error))) from None
            raise ValueError(f"{self.path}: {str(error).strip()}") from None


def _read_archive(path: Path) -> mujoco.MjSpec:
    try:
        return mujoco.MjSpec.from_file(str(path))
    except ValueError as error:
        if "no model XML found" not in str(error):
            raise
    return mujoco.MjSpec.from_zip(str(path))  # MuJoCo's other layout of an archive.
