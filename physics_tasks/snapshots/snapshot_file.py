"""Plain data in a file: a zip of `snapshot.json` and of `arrays.bin`, which it points into."""

import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from physics_tasks import atomic
from physics_tasks.models.files import FilePath
from physics_tasks.snapshots import migrations
from physics_tasks.snapshots.leaves import Live, Plain, Record

FORMAT = "physics_tasks snapshot"
VERSION = 3
MOST_BYTES = {"snapshot.json": 2**30, "arrays.bin": 2**34}  # Unpacked.

_ARRAY = "$array"  # No attribute has this name.


def write(path: FilePath, content: Record) -> None:
    """Writes the whole file or, if anything fails, leaves the old one as it was."""
    blob = bytearray()
    placed: dict[int, Plain] = {}  # Rows share arrays.

    def place(array: np.ndarray | np.generic | Live) -> Plain:
        if isinstance(array, np.generic):
            return array.item()
        if isinstance(array, Live):
            array.check_omission()
            return None
        if id(array) not in placed:
            placed[id(array)] = {_ARRAY: [dtype_to_descr(array.dtype), array.shape, len(blob)]}
            blob.extend(array.tobytes())
        return placed[id(array)]

    text = json.dumps({"format": FORMAT, "version": VERSION, **content}, default=place)
    _check_sizes(path, {"snapshot.json": len(text), "arrays.bin": len(blob)})
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {target.parent}")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("snapshot.json", text)
        archive.writestr("arrays.bin", bytes(blob))
    atomic.write(target, packed.getvalue())


def _check_sizes(path: FilePath, sizes: dict[str, int]) -> None:
    for name, size in sizes.items():
        if size > MOST_BYTES[name]:
            raise ValueError(
                f"{name} in {path} takes {size / 2**30:.1f} GiB, and the limit is "
                f"{MOST_BYTES[name] // 2**30} GiB: save the rows as several batches"
            )


def read(path: FilePath) -> Record:
    """Reads what `write` wrote, or raises `ValueError` with the cause."""
    with Path(path).open("rb") as file:
        if file.read(2) not in (b"PK", b"P", b""):
            raise ValueError(f"{path} is not a snapshot")
        try:
            with zipfile.ZipFile(file) as archive:
                _check_sizes(path, {name: archive.getinfo(name).file_size for name in MOST_BYTES})
                text, blob = archive.read("snapshot.json"), archive.read("arrays.bin")
        except KeyError:
            raise ValueError(f"{path} is a zip file, but not a snapshot") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise ValueError(f"{path} is truncated or damaged: {error}") from None

    def fetch(entry: Record) -> Plain:
        if _ARRAY not in entry:
            return entry
        dtype, shape, start = entry[_ARRAY]
        return np.frombuffer(blob, descr_to_dtype(dtype), int(np.prod(shape)), start).reshape(shape)

    content = json.loads(text, object_hook=fetch)
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise ValueError(f"{path} is not a snapshot")
    if (version := content.pop("version")) not in range(1, VERSION + 1):
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to {VERSION}: "
            "upgrade physics_tasks"
        )
    for migrate in migrations.STEPS[version - 1 :]:
        migrate(content)
    return content
