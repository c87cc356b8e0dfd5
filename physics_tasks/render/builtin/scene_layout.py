"""The members of MuJoCo's own structs that the kernel reads."""

import mujoco

from physics_tasks.jit.records import (
    Array,
    Byte,
    Double,
    Flag,
    Float,
    Inside,
    Integer,
    Long,
    Pointer,
    Record,
    Triple,
)
from physics_tasks.models.layout import record_type

_VISUAL = record_type("mjVisual")


class SceneGeom(Record, layout=record_type("mjvGeom")):
    type, dataid, objtype, objid = Integer(), Integer(), Integer(), Integer()
    category, segid, castshadow, label = Integer(), Integer(), Flag(), Byte()
    matid, texid, texuniform, texcoord = Integer(), Integer(), Integer(), Integer()
    size, pos, mat, modelrbound = Triple(), Triple(), Array(Float()), Float()
    rgba, texrepeat = Array(Float()), Array(Float())
    emission, specular, shininess, reflectance = Float(), Float(), Float(), Float()


class SceneLight(Record, layout=record_type("mjvLight")):
    type, pos, dir, castshadow = Integer(), Triple(), Triple(), Flag()
    attenuation, cutoff, exponent = Triple(), Float(), Float()
    ambient, diffuse, specular = Triple(), Triple(), Triple()


class SceneCamera(Record, layout=record_type("mjvGLCamera")):
    pos, forward, up, orthographic = Triple(), Triple(), Triple(), Integer()
    frustum_center, frustum_width = Float(), Float()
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
    shadowclip, shadowscale, fogstart, fogend, haze = Float(), Float(), Float(), Float(), Float()


class _Colours(Record, layout=_VISUAL["rgba"]):
    fog, haze = Triple(), Triple()


class Visual(Record, layout=_VISUAL):
    global_, quality = Inside(_Global), Inside(_Quality)
    map, rgba = Inside(_Scales), Inside(_Colours)
