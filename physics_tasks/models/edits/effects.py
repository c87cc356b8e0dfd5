"""Tells whether a range given to `randomize` would change anything."""

from collections.abc import Mapping

import mujoco
import numpy as np

from physics_tasks.errors import RefusalError
from physics_tasks.log import logger
from physics_tasks.models.edits import edit_rules, variations
from physics_tasks.models.edits.ranges import element_ranges, patterns
from physics_tasks.models.edits.variations import Originals

_OFF = mujoco.mjtDisableBit
_NO_CONTACTS = int(_OFF.mjDSBL_CONTACT) | int(_OFF.mjDSBL_CONSTRAINT)
_AIMED = int(mujoco.mjtCamLight.mjCAMLIGHT_TARGETBODY)  # This mode, and the one after it.

# Why the elements outside each mask below feel nothing.
_REASONS = {
    "mass": "it has none, or never moves",
    "friction": "no contact's friction depends on it: a contact with condim 1 has none, and one "
    "between equal priorities takes the larger of its geoms'. Vary the geoms that it touches too",
    **dict.fromkeys(
        ["damping", "armature", "friction_loss"],
        "it is 0, and a factor leaves it so: give it a value in the model first",
    ),
    "centre_of_mass": "it has no mass, or never moves",
    "gain": "it is 0",
    "gravity": "it is 0, or switched off",
    "colour": "it is invisible",
    "light": "it is switched off",
    "light_position": "it is switched off",
    "camera_angle": "the camera aims at its target",
}


def check(
    model: mujoco.MjModel,
    values: Originals,
    requests: Mapping[str, object],
    ranges: Mapping[str, np.ndarray],
) -> None:
    """Raises `RefusalError` if an element named in a request, or all the requests, change nothing.

    Args:
        model: Whose elements vary.
        values: The magnitudes of the fields that the draws start from.
        requests: As `randomize` got them.
        ranges: Each element's range for each quantity, with those of earlier calls.
    """
    idle = []
    if "added_mass" in ranges:
        _require_some_mass(model, values["body_mass"], ranges)
    for name, request in requests.items():
        felt = _felt(model, values, name, ranges[name][:, :2])
        no_change = 0 if variations.KINDS[name].width else 1  # As an offset, or as a factor.
        for pattern, bounds in patterns(request):
            one = {pattern: bounds} if isinstance(request, Mapping) else request
            asked = element_ranges(model, name, one)[:, :2]
            chosen = ~np.isnan(asked[:, 0])
            if (chosen & felt).any() or (asked[chosen] == no_change).all():
                continue
            what = name if pattern == "*" else f"the {name} of {pattern!r}"
            idle.append(RefusalError(f"varying {what} would change nothing", _REASONS[name]))
            if isinstance(request, Mapping):
                raise idle[-1]
    if idle and len(idle) == len(requests):
        raise idle[0]
    for refusal in idle:  # One set of ranges may serve many models. The rest of it takes effect.
        logger.warning("%s", refusal)


def _require_some_mass(model: mujoco.MjModel, masses: np.ndarray, ranges: Originals) -> None:
    factors = np.nan_to_num(ranges["mass"][:, 0], nan=1) if "mass" in ranges else 1
    added = ranges["added_mass"][:, 0]
    for body in np.flatnonzero((masses * factors + added <= 0) & (added < 0)).tolist():
        raise RefusalError(
            f"the {edit_rules.element(model, 'body_mass', body)} could fall to 0 or below",
            "raise the lower end of added_mass",
        )


def _felt(model: mujoco.MjModel, values: Originals, name: str, ranges: np.ndarray) -> np.ndarray:
    """A mask of the elements whose draw would be seen or felt."""
    match name:
        case "mass":
            return (values["body_mass"] > 0) & (model.body_weldid > 0)
        case "centre_of_mass":
            return (model.body_mass > 0) & (model.body_weldid > 0)
        case "friction":
            return _friction_felt(model, values["geom_friction"], ranges)
        case "damping" | "armature" | "friction_loss":
            felt = np.zeros(model.njnt + 1, bool)  # The last stands for "no joint".
            for field in variations.KINDS[name].edits:
                has_one = values[field].any(axis=tuple(range(1, values[field].ndim)))
                felt[variations.joints(model, field)[has_one]] = True
            return felt[:-1]
        case "gain":
            return (values["actuator_gainprm"] + values["actuator_biasprm"]).max(axis=1) > 0
        case "gravity":
            off = model.opt.disableflags & int(_OFF.mjDSBL_GRAVITY)
            return np.array(values["opt.gravity"].any() and not off)
        case "colour":
            return values["geom_rgba"][:, 3] > 0
        case "light" | "light_position":
            return model.light_active
        case "camera_angle":
            return model.cam_mode < _AIMED
    return np.ones(len(ranges), bool)


def _friction_felt(model: mujoco.MjModel, friction: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """The geoms whose friction can reach a contact.

    Raises:
        RefusalError: If a geom that does not vary overrules one that does.
    """
    varies, felt = ~np.isnan(ranges[:, 0]), np.zeros(model.ngeom, bool)
    if model.opt.disableflags & _NO_CONTACTS:
        return felt
    rubbing = model.pair_dim > 1
    felt[model.pair_geom1[rubbing]] = felt[model.pair_geom2[rubbing]] = True
    low, high = (friction * np.where(varies, end, 1)[:, None] for end in ranges.T)
    priority, has_friction = model.geom_priority, model.geom_condim > 1
    for geom in np.flatnonzero(varies & ((model.geom_contype | model.geom_conaffinity) != 0)):
        others = _can_touch(model, geom)
        overruling = others & (priority > priority[geom]) & has_friction & ~varies
        if overruling.any() and (ranges[geom] != 1).any():
            pair = (int(geom), int(np.argmax(overruling)))
            named = (edit_rules.element(model, "geom_friction", i) for i in pair)
            own, other = (name.removeprefix("geom_") for name in named)
            raise RefusalError(
                f"the {own} does not count against the {other}, whose geom has a higher priority",
                "vary that friction instead or as well. A factor of 1 leaves it as it is",
            )
        counts = high[geom] > 0
        if model.opt.fricmix == mujoco.mjtFricMix.mjFRICMIX_MAX:
            counts = high[geom] > low
        elif model.opt.fricmix == mujoco.mjtFricMix.mjFRICMIX_MIN:
            counts = counts & (low[geom] < high)
        dimensions = np.maximum(model.geom_condim, model.geom_condim[geom])[:, None]
        mixed = (counts & (dimensions >= (3, 4, 6))).any(axis=1) & (priority == priority[geom])
        alone = (priority < priority[geom]) & has_friction[geom] & high[geom].any()
        felt[geom] |= (others & (mixed | alone)).any() or model.nflex > 0
    return felt


def _can_touch(model: mujoco.MjModel, geom: int | np.integer) -> np.ndarray:
    """The geoms that pass MuJoCo's filters against this one, and form no explicit pair with it."""
    types, affinities = model.geom_contype, model.geom_conaffinity
    welds = model.body_weldid[model.geom_bodyid]
    others = ((types & affinities[geom]) | (affinities & types[geom]) != 0) & (welds != welds[geom])
    if not model.opt.disableflags & int(_OFF.mjDSBL_FILTERPARENT) and welds[geom]:
        parents = model.body_weldid[model.body_parentid[welds]]
        others &= (welds == 0) | ((parents != welds[geom]) & (welds != parents[geom]))
    others[model.pair_geom1[model.pair_geom2 == geom]] = False
    others[model.pair_geom2[model.pair_geom1 == geom]] = False
    return others
