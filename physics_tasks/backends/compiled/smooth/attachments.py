"""Where the model fixes a geom, a site or a centre of mass in its body."""

import functools
import operator
from typing import NamedTuple

import mujoco

from physics_tasks.backends.compiled.model import Model
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Mask
from physics_tasks.jit.vectors import choose

_OBJECT = mujoco.mjtObj
BODY, XBODY = int(_OBJECT.mjOBJ_BODY), int(_OBJECT.mjOBJ_XBODY)
GEOM, SITE = int(_OBJECT.mjOBJ_GEOM), int(_OBJECT.mjOBJ_SITE)

_SAME_FRAME = 1e-6


class Attachment(NamedTuple):
    body: int
    position: Vector
    quaternion: Vector


def as_given(model: Model, kind: int, index: int) -> Attachment:
    """That of an element, which an `mjtObj` and an index name."""
    if kind == GEOM:
        return Attachment(model.geom_bodyid[index], model.geom_pos[index], model.geom_quat[index])
    if kind == SITE:
        return Attachment(model.site_bodyid[index], model.site_pos[index], model.site_quat[index])
    if kind == BODY:
        return Attachment(index, model.body_ipos[index], model.body_iquat[index])
    return Attachment(index, zeros(3), vector(1, 0, 0, 0))


def as_placed(model: Model, kind: int, index: int) -> Attachment:
    """MuJoCo takes a frame that is all but its body's, or else its body's inertia's, to be that.

    This goes by the values and not by the `sameframe` flags, so that rows can share a kernel.
    """
    own = body, position, quaternion = as_given(model, kind, index)
    if kind in (GEOM, SITE):
        inertial, placed = as_given(model, BODY, body), as_placed(model, BODY, body)
        parallel, same = _likeness(own, inertial)
        unturned, _ = _likeness(own, as_given(model, XBODY, body))
        position = choose(same & ~unturned, placed.position, position)
        quaternion = choose(parallel, placed.quaternion, quaternion)
    parallel, same = _likeness(own, frame := as_given(model, XBODY, body))
    position = choose(same, frame.position, position)
    return Attachment(body, position, choose(parallel, frame.quaternion, quaternion))


def _likeness(a: Attachment, b: Attachment) -> tuple[Mask, Mask]:
    """Whether they have the same axes, and whether they have the same position too."""
    parallel = _is_small(a.quaternion - b.quaternion) | _is_small(a.quaternion + b.quaternion)
    return parallel, parallel & _is_small(a.position - b.position)


def _is_small(offset: Vector) -> Mask:
    return functools.reduce(operator.and_, (part < _SAME_FRAME for part in abs(offset)))
