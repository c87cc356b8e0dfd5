"""Fixed-function OpenGL lighting."""

from collections.abc import Iterator

from physics_tasks.jit.control import Variable, branches, loop, when
from physics_tasks.jit.functions import either, maximum, polynomial, where
from physics_tasks.jit.memory import Vector
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int, Real
from physics_tasks.jit.vectors import VectorVariable, dot, norm
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.layout import Frame, Light, Shape, View
from physics_tasks.render.builtin.maths import capped, normalise, power

GRAZING = 1e-6  # A cosine below this is rounding, which must not decide whether a face is lit.
_UNLIT_AMBIENT = 0.3  # of a scene with no lights
_FAINT = 7  # A highlight ends where it is weaker than e to the minus this.


def pass_count(frame: Frame, view: View, index: Int) -> Int:
    """OpenGL adds each light that casts shadows in a pass of its own, which saturates alone.

    Reflections and transparent shapes take no shadows, and so have no such pass.
    """
    takes_shadows = (index < frame.opaque_count) & view.number.equals(layout.CAMERA_VIEW)
    return either(takes_shadows, frame.view_count - layout.FIRST_LIGHT_VIEW, 0)


def light_passes(frame: Frame, view: View, index: Int) -> Iterator[Light]:
    """A loop over those lights."""
    for number in loop(pass_count(frame, view, index)):
        yield frame.passes[number]


def own_colour(frame: Frame, view: View, shape: Shape) -> Vector:
    """Before it is lit. A mirror dims it."""
    colour = VectorVariable(shape.colour)
    with when(view.number.equals(layout.MIRROR_VIEW)):
        colour.value = shape.colour * frame.shapes[frame.mirror].geom.reflectance
    return colour.value


def _beam(light: Light, point: Vector) -> tuple[Vector, Real]:
    """The direction to the light, and its strength.

    A spot's is cos^exponent inside its cone, over k₀ + k₁·distance + k₂·distance².
    """
    towards, strength = VectorVariable(-light.direction), Variable(Real.of(1))
    with when(light.is_spot):
        distance = norm(light.position - point)
        towards.value = (light.position - point) * (1 / distance)
        cosine = -dot(towards.value, light.direction)
        falloff = polynomial(list(light.source.attenuation), distance)
        beam = power(cosine, light.source.exponent) / falloff
        strength.value = where(cosine >= light.cos_cutoff, beam, 0)
    return towards.value, strength.value


def _blinn_phong(
    light: Light, shape: Shape, colour: Vector, point: Vector, n: Vector, eye: Vector
) -> Vector:
    """strength·(colour·(ambient + diffuse·n·l) + specular·(n·h)^shininess), h halfway to `eye`."""
    source, geom, (towards, strength) = light.source, shape.geom, _beam(light, point)
    incidence = maximum(dot(n, towards), 0)
    total = VectorVariable(colour * (source.ambient + source.diffuse * incidence))
    with when(light.is_glossy & (geom.specular > 0).any()):
        cosine, exponent = dot(n, normalise(towards + eye)), 128 * geom.shininess
        with when(shines := (incidence > GRAZING) & ((1 - cosine) * exponent < _FAINT)):
            total.value += source.specular * where(
                shines, power(cosine, exponent) * geom.specular, 0
            )
    return total.value * strength


@subroutine
def illuminate(frame: Frame, view: View, index: Int, point: Vector, normal: Vector) -> Vector:
    """The colour of a point on a shape before any pass. It sets each pass's `term`."""
    shape, eye = frame.shapes[index], normalise(view.origin - point)
    colour, has_passes = own_colour(frame, view, shape), pass_count(frame, view, index) > 0
    glow = shape.geom.emission + where(frame.light_count > 0, 0, _UNLIT_AMBIENT)
    together = VectorVariable(colour * glow)
    for number in loop(frame.light_count):
        light = frame.lights[number]
        term = _blinn_phong(light, shape, colour, point, normal, eye)
        for is_apart in branches(has_passes & light.casts_shadow):
            if is_apart:
                light.term = capped(term)
            else:
                together.value += term
    return capped(together.value)


def shaded(frame: Frame, view: View, index: Int, point: Vector, normal: Vector) -> Vector:
    """`illuminate`, and each pass as far as `find_shadows` has found it to reach."""
    colour = VectorVariable(illuminate(frame, view, index, point, normal))
    for light in light_passes(frame, view, index):
        colour.value += light.term * light.reach
    return colour.value
