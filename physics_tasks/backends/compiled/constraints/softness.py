"""How `solref` and `solimp` make a constraint soft. See "Solver parameters" in MuJoCo's manual."""

from typing import NamedTuple

import mujoco

from physics_tasks.backends.compiled.model import Model
from physics_tasks.backends.compiled.spatial import TINY
from physics_tasks.jit.functions import clip, maximum, minimum, power, where
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.values import Mask, Real
from physics_tasks.jit.vectors import choose

_DEFAULT_SOLREF = 0.02, 1


def _fraction(x: Real) -> Real:
    return clip(x, mujoco.mjMINIMP, mujoco.mjMAXIMP)


class Softness(NamedTuple):
    """The reference acceleration is -b v - k r, for a violation r that grows at the rate v."""

    impedance: Real
    stiffness: Real
    damping: Real

    def reference(self, violation: Real | float, rate: Real) -> Real:
        return -(self.stiffness * violation + self.damping * rate)

    def weights(self, inverse_inertia: Real) -> tuple[Real, Real]:
        """D = 1/R, and R = (1 - d) A / d."""
        regulariser = maximum((1 - self.impedance) * inverse_inertia / self.impedance, TINY)
        return 1 / regulariser, regulariser


def has_mixed_signs(solref: Vector) -> Mask:
    """MuJoCo takes such a `solref` as not given."""
    return (minimum(*solref) <= 0) & (maximum(*solref) > 0)


def softness(model: Model, solref: Vector, solimp: Vector, violation: Real) -> Softness:
    """`solref` is a time constant and a damping ratio or, if it is negative, -k and -b."""
    d, deepest = impedance(solimp, violation), _fraction(solimp[1])
    solref = choose(has_mixed_signs(solref), vector(*_DEFAULT_SOLREF), solref)
    time, ratio = solref
    if not model.disabled("REFSAFE"):
        time = maximum(time, 2 * model.timestep)
    period = deepest * time * ratio
    k = where(solref[0] > 0, 1 / maximum(period * period, TINY), -solref[0] / (deepest * deepest))
    b = where(solref[1] > 0, 2 / maximum(deepest * time, TINY), -solref[1] / deepest)
    return Softness(d, k * d, b)


def impedance(solimp: Vector, violation: Real) -> Real:
    """d goes from `solimp[0]` to `solimp[1]` along two powers that meet at a midpoint."""
    start, end, width = _fraction(solimp[0]), _fraction(solimp[1]), solimp[2]
    middle, exponent = _fraction(solimp[3]), maximum(solimp[4], 1)
    x = minimum(abs(violation) * (1 / maximum(width, TINY)), 1)
    below, above = (1 / power(side, exponent - 1) for side in (middle, 1 - middle))
    early = x <= middle
    curve = power(where(early, x, 1 - x), exponent)
    y = where(early, curve * below, 1 - curve * above)
    return start + where(width <= TINY, 0.5, y) * (end - start)
