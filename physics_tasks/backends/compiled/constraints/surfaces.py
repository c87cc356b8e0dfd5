"""The parameters of a contact. See "Contact parameters" in MuJoCo's manual."""

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.backends.compiled.collision.pairs import Pair
from physics_tasks.backends.compiled.constraints.softness import has_mixed_signs
from physics_tasks.backends.compiled.model import Model
from physics_tasks.jit.functions import maximum, minimum, sqrt, where
from physics_tasks.jit.memory import IntTable, Vector, VectorTable, vector, zeros
from physics_tasks.jit.values import Int, Real
from physics_tasks.jit.vectors import choose

_FRICTION_RULES = {
    int(mujoco.mjtFricMix.mjFRICMIX_MAX): maximum,
    int(mujoco.mjtFricMix.mjFRICMIX_MIN): minimum,
    int(mujoco.mjtFricMix.mjFRICMIX_GEOMETRIC): lambda a, b: where(a.equals(b), a, sqrt(a * b)),
}


class Surface(NamedTuple):
    """`solref_friction` is for the friction rows of an elliptic cone."""

    friction: Vector
    solref: Vector
    solimp: Vector
    solref_friction: Vector


def _deciding(model: Model, pair: Pair) -> tuple[int, int]:
    """The two whose parameters are mixed: geoms or, numbered after those, an explicit pair."""
    if pair.explicit >= 0:
        return (len(model.geom_type) + pair.explicit,) * 2
    lead = model.geom_priority[pair.first] - model.geom_priority[pair.second]
    return pair.first if lead >= 0 else pair.second, pair.second if lead <= 0 else pair.first


def dimension(model: Model, pair: Pair) -> int:
    if pair.explicit >= 0:
        return int(model.pair_dim[pair.explicit])
    return int(model.geom_condim[list(_deciding(model, pair))].max())


def least_friction(model: Model, pairs: Iterable[Pair]) -> Real:
    """No contact of these pairs has a lower coefficient of sliding friction."""
    coefficients = [*model.geom_friction[:, 0], *model.pair_friction[:, 0]]
    used = sorted({index for pair in pairs for index in _deciding(model, pair)})
    return functools.reduce(minimum, (coefficients[index] for index in used), Real.of(math.inf))


class Surfaces:
    """Those of a list of pairs."""

    def __init__(self, model: Model, pairs: list[Pair]) -> None:
        deciding = np.array([_deciding(model, pair) for pair in pairs])
        used, places = np.unique(deciding, return_inverse=True)
        self._ends = [IntTable(column) for column in places.reshape(-1, 2).T]
        self._mix_friction = _FRICTION_RULES[model.field("opt.fricmix").item()]
        columns = (
            [*model.geom_friction[:, [0, 0, 1, 2, 2]], *model.pair_friction],
            [*model.geom_solref, *model.pair_solref],
            [*model.geom_solimp, *model.pair_solimp],
            [*zeros(len(model.geom_type), 2), *model.pair_solreffriction],
        )
        self._tables = [VectorTable(column[index] for index in used) for column in columns]

    def __getitem__(self, pair: Int) -> Surface:
        a, b = (Surface(*(table[end[pair]] for table in self._tables)) for end in self._ends)
        friction = map(self._mix_friction, a.friction, b.friction)
        standard = (a.solref[0] > 0) & (b.solref[0] > 0)
        least = vector(*map(minimum, a.solref, b.solref))
        solref = choose(standard, (a.solref + b.solref) * 0.5, least)
        unset = a.solref_friction[0].equals(0) & a.solref_friction[1].equals(0)
        return Surface(
            vector(*(maximum(value, mujoco.mjMINMU) for value in friction)),
            solref,
            (a.solimp + b.solimp) * 0.5,
            choose(unset | has_mixed_signs(a.solref_friction), solref, a.solref_friction),
        )
