"""The members of MuJoCo's own structs that the kernel reads."""

import mujoco

from physics_tasks.jit.functions import where
from physics_tasks.jit.records import (
    Array,
    Byte,
    Double,
    Flag,
    Float,
    Inside,
    Integer,
    Long,
    Place,
    Pointer,
    Record,
    Triple,
)
from physics_tasks.jit.values import Real
from physics_tasks.models.layout import record_type

_VISUAL = record_type("mjVisual")


class _Coordinate(Float):
    """Rounding leaves 1e-16 where another engine has 0, and that must not change a picture."""

    def load(self, place: Place) -> Real:
        return where(abs(value := super().load(place)) < 1e-12, 0, value)


class SceneGeom(Record, layout=record_type("mjvGeom")):
    type, dataid, objtype, objid = Integer(), Integer(), Integer(), Integer()
    category, segid, castshadow, label = Integer(), Integer(), Flag(), Byte()
    matid, texid, texuniform, texcoord = Integer(), Integer(), Integer(), Integer()
    size, modelrbound = Triple(), Float()
    pos, mat = Triple(_Coordinate()), Array(_Coordinate())
    rgba, texrepeat = Array(Float()), Array(Float())
    emission, specular, shininess, reflectance = Float(), Float(), Float(), Float()


class SceneLight(Record, layout=record_type("mjvLight")):
    type, castshadow = Integer(), Flag()
    pos, dir = Triple(_Coordinate()), Triple(_Coordinate())
    attenuation, cutoff, exponent = Triple(), Float(), Float()
    ambient, diffuse, specular = Triple(), Triple(), Triple()


class SceneCamera(Record, layout=record_type("mjvGLCamera")):
    pos, forward, up = Triple(_Coordinate()), Triple(_Coordinate()), Triple(_Coordinate())
    orthographic, frustum_center, frustum_width = Integer(), Float(), Float()
    frustum_bottom, frustum_top, frustum_near, frustum_far = Float(), Float(), Float(), Float()


class Scene(Record, layout=record_type("mjvScene")):
    ngeom, geoms, status = Integer(), Long(), Integer()
    nlight, lights = Integer(), Array(Inside(SceneLight), mujoco.mjMAXLIGHT)
    camera, flags = Array(Inside(SceneCamera), 2), Array(Flag())
    skinvertadr, skinvert, skinnormal = Pointer(Integer()), Long(), Long()


class Statistic(Record, layout=record_type("mjStatistic")):
    extent = Double()


class _Global(Record, layout=_VISUAL["global_"]):
    linewidth = Float()


class _Quality(Record, layout=_VISUAL["quality"]):
    shadowsize, offsamples, numquads = Integer(), Integer(), Integer()


class _Scales(Record, layout=_VISUAL["map"]):
    znear, shadowclip, shadowscale = Float(), Float(), Float()
    fogstart, fogend, haze = Float(), Float(), Float()


class _Colours(Record, layout=_VISUAL["rgba"]):
    fog, haze = Triple(), Triple()


class Visual(Record, layout=_VISUAL):
    global_, quality = Inside(_Global), Inside(_Quality)
    map, rgba = Inside(_Scales), Inside(_Colours)
