"""Reads the STL files that MuJoCo refuses: those in ASCII, and those of over 200,000 faces."""

import re

import mujoco
import numpy as np

_HEADER, _MOST_FACES = 84, 200_000
_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
_VERTEX = re.compile(
    rb"^[ \t]*vertex[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", re.IGNORECASE | re.MULTILINE
)

Corners = dict[str, np.ndarray]  # What `refused_corners` gave, for each file by its name.


def refused_corners(content: bytes) -> np.ndarray | None:
    """The corners of the faces, three rows a face, or None to leave the file to MuJoCo."""
    # Binary files too may begin with "solid", so only the size tells.
    faces = int.from_bytes(content[_HEADER - 4 : _HEADER], "little")
    if len(content) == _HEADER + faces * _FACE.itemsize:
        if faces <= _MOST_FACES:
            return None
        return np.frombuffer(content, _FACE, offset=_HEADER)["corners"].reshape(-1, 3)
    if not (corners := _VERTEX.findall(content)):
        return None
    if len(corners) % 3 or b"endsolid" not in content[-1024:].lower():
        raise ValueError("it is cut short, or has a face that is no triangle")
    return np.array([[float(number) for number in corner] for corner in corners], np.float32)


def fill_meshes(spec: mujoco.MjSpec, corners: Corners) -> None:
    """Gives each mesh whose file is named in `corners` those faces in place of the file."""
    for mesh in spec.meshes:
        if mesh.file in corners:
            vertices, faces = np.unique(corners[mesh.file], axis=0, return_inverse=True)
            mesh.file = ""
            mesh.uservert, mesh.userface = vertices.ravel().tolist(), faces.ravel().tolist()
