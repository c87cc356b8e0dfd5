"""Small random models that mix every feature of the compiled back end.

Each element draws from a stream of its own, and draws the same numbers whether or not a feature is
allowed. So leaving one out changes little else, and `without` finds the one that disagrees.
"""

import zlib
from xml.etree import ElementTree

import mujoco
import numpy as np

JOINTS = ("free", "ball", "slide", "hinge")
SHAPES = ("sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh")
TRANSMISSIONS = ("on_joint", "on_ball", "on_free", "jointinparent", "on_tendon", "on_site")
ACTUATORS = ("motor", "position", "velocity", "intvelocity", "damper", "general")
DYNAMICS = ("integrator", "filter", "filterexact")
FLAGS = (
    *("constraint", "equality", "frictionloss", "limit", "contact", "spring", "damper", "gravity"),
    *("clampctrl", "warmstart", "filterparent", "actuation", "refsafe", "sensor", "midphase"),
    *("island", "eulerdamp", "multiccd"),
)
_FRAME_SENSORS = (
    *("framepos", "framequat", "framexaxis", "frameyaxis", "framezaxis", "framelinvel"),
    *("frameangvel", "framelinacc", "frameangacc"),
)
# The attribute that names what a sensor reads, and the pool of names that it is drawn from.
_SENSORS = {
    ("site", "zone"): ("touch",),
    ("site", "site"): (
        *("accelerometer", "velocimeter", "gyro", "force", "torque", "magnetometer"),
        "rangefinder",
    ),
    ("joint", "scalar"): ("jointpos", "jointvel", "jointactuatorfrc"),
    ("joint", "ball"): ("ballquat", "ballangvel"),
    ("joint", "limited_joint"): ("jointlimitpos", "jointlimitvel", "jointlimitfrc"),
    ("tendon", "tendon"): ("tendonpos", "tendonvel", "tendonactuatorfrc"),
    ("tendon", "limited_tendon"): ("tendonlimitpos", "tendonlimitvel", "tendonlimitfrc"),
    ("actuator", "actuator"): ("actuatorpos", "actuatorvel", "actuatorfrc"),
    ("body", "body"): ("subtreecom", "subtreelinvel", "subtreeangmom"),
    (None, None): ("e_potential", "e_kinetic", "clock"),
}
_CONTACT_DATA = ("found", "force", "torque", "dist", "pos", "normal", "tangent")

# `without` also takes the name of a group.
GROUPS = {
    "joints": (*JOINTS, "several_joints", "joint_pos", "ref", "springref"),
    "bodies": (
        *("trees", "welded", "static", "mocap", "mocap_child", "inertial", "standalone"),
        *("rotations", "camera"),
    ),
    "options": ("rk4", "implicitfast", "tilted_gravity", "energy"),
    "passive": (
        *("spring", "spring_poly", "damping", "damping_poly", "armature", "frictionloss"),
        *("gravcomp", "actuatorgravcomp"),
    ),
    "fluid": ("density", "viscosity", "wind"),
    "limits": ("limit", "ball_limit", "limit_margin"),
    "softness": ("solref", "direct_solref", "solimp", "power_1", "power_other"),
    "tendons": (
        *("fixed", "spatial", "pulley", "tendon_limit", "tendon_frictionloss", "tendon_spring"),
        *("dead_band", "cable", "tendon_damping", "tendon_armature"),
    ),
    "equalities": (
        *("eq_joint", "eq_tendon", "connect", "weld", "eq_sites", "torquescale", "relpose"),
        "inactive",
    ),
    "contacts": (
        *("collisions", "elliptic", "impratio", "condim_1", "condim_4", "condim_6", "friction"),
        *("margin", "gap", "priority", "solmix", "fricmix_geometric", "fricmix_min", "pair"),
        *("anisotropic", "solreffriction", "exclude", "contype"),
    ),
    "primitives": ("sphere", "capsule", "plane", "tilted_plane"),
    "convex": ("ellipsoid", "cylinder", "box", "mesh", "hfield"),
    "actuators": (
        *(*TRANSMISSIONS, "refsite", *ACTUATORS, *DYNAMICS, "affine_gain", "affine_bias"),
        *("actearly", "ctrlrange", "forcerange", "actrange", "joint_frcrange", "tendon_frcrange"),
        *("actuator_damping", "actuator_armature", "disabled_group"),
    ),
    "flags": tuple(f"disable_{flag}" for flag in FLAGS),
    "sensors": (
        *(kind for kinds in _SENSORS.values() for kind in kinds),
        *(*_FRAME_SENSORS, "frame_reference", "cutoff"),
        *("contact_found", "contact_mindist", "contact_maxforce", "contact_netforce"),
    ),
}
FEATURES = tuple(name for names in GROUPS.values() for name in names)

# The seeds of the everyday tests: small models with many contacts, and a cone of each kind.
EVERYDAY = {"spheres and capsules": 7, "convex shapes": 12}

MOST_DOFS = 20
_DOFS = {"free": 6, "ball": 3, "slide": 1, "hinge": 1}
_JOINT_SEQUENCES = (
    *(("hinge", "hinge"), ("slide", "hinge"), ("hinge", "slide"), ("slide", "ball")),
    *(("slide", "slide", "hinge"), ("hinge", "slide", "hinge")),
)


def model_xml(seed, without=()):
    """The MJCF of one model. `without` holds names from `FEATURES` or `GROUPS`."""
    root = _Writer(seed, without).root
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode")


def model(seed, without=()):
    return mujoco.MjModel.from_xml_string(model_xml(seed, without))


def features_of(seed, without=()):
    """The features that this model has."""
    used = _Writer(seed, without).used
    return [name for name in FEATURES if name in used]


def _text(value):
    if isinstance(value, str):
        return value
    return " ".join(f"{number:.5g}" for number in np.hstack([value]).tolist())


def _set(element, **attributes):
    element.attrib.update({name: _text(value) for name, value in attributes.items()})
    return element


def _add(parent, tag, **attributes):
    return _set(ElementTree.SubElement(parent, tag), **attributes)


class _Pools(dict):
    def __missing__(self, kind):
        return self.setdefault(kind, [])


class _Writer:
    def __init__(self, seed, without):
        if unknown := set(without) - {*FEATURES, *GROUPS}:
            raise ValueError(f"{sorted(unknown)} are neither in FEATURES nor in GROUPS")
        self.seed, self.used = seed, set()
        self.without = {name for word in without for name in GROUPS.get(word, [word])}
        self.names = _Pools()  # By kind, those that later elements may refer to.
        self.chain = {"world": frozenset()}  # The joints that move each body, site or tendon.
        self.root = ElementTree.Element("mujoco", model=f"generated {seed}")
        _add(self.root, "compiler", angle="radian")
        self.option, self.asset = _add(self.root, "option"), _add(self.root, "asset")
        self.world = _add(self.root, "worldbody")
        self.dofs = 0
        self.options()
        self.ground()
        self.bodies()
        self.contacts(_add(self.root, "contact"))
        self.tendons(_add(self.root, "tendon"))
        self.equalities(_add(self.root, "equality"))
        self.actuators(_add(self.root, "actuator"))
        self.sensors(_add(self.root, "sensor"))

    # Draws.

    def start(self, name):
        """Goes over to the stream of one element."""
        self.random = np.random.default_rng([self.seed, zlib.crc32(name.encode())])
        self.uniform = self.random.uniform
        return name

    def chance(self, probability):
        return self.uniform() < probability

    def has(self, feature, probability=1.0, possible=True):
        assert feature in FEATURES, feature
        chosen = self.chance(probability) and possible and feature not in self.without
        if chosen:
            self.used.add(feature)
        return chosen

    def maybe(self, element, feature, probability, possible=True, /, **attributes):
        if chosen := self.has(feature, probability, possible):
            _set(element, **attributes)
        return chosen

    def pick(self, options):
        fraction = self.uniform()
        return options[int(fraction * len(options))] if options else None

    def pick_feature(self, options):
        chosen = self.pick(options)
        other = self.pick([name for name in options if name not in self.without])
        return other if chosen in self.without else chosen

    def pick_apart(self, kind, first):
        """A body, site or geom that can move relative to `first`."""
        chain = self.chain.get(first)
        return self.pick([name for name in self.names[kind] if self.chain[name] != chain])

    def vector(self, scale, size=3):
        return self.uniform(-scale, scale, size)

    def direction(self, size=3):
        vector = self.random.normal(size=size)
        return vector / np.linalg.norm(vector)

    def signed(self, low, high):
        return self.uniform(low, high) * self.pick((-1, 1))

    def rotate(self, element, probability=0.6):
        self.maybe(element, "rotations", probability, quat=self.direction(4))

    def soften(self, element, suffix=""):
        """Draws `solref` and `solimp`. Some time constants are under the two steps of refsafe."""
        standard = self.uniform(0.006, 0.05), self.uniform(0.6, 1.4)
        direct = -self.uniform(300, 3000), -self.uniform(20, 90)
        if not self.maybe(element, "direct_solref", 0.15, **{f"solref{suffix}": direct}):
            self.maybe(element, "solref", 0.4, **{f"solref{suffix}": standard})
        else:
            self.uniform()
        low, width = self.uniform(0.3, 0.9), 10 ** self.uniform(-3, -0.7)
        high = self.pick((low, 0.95, 0.99, self.uniform(0.5, 0.98)))
        middle, power = self.uniform(0.2, 0.8), self.uniform(1.2, 5)
        soft = self.has("solimp", 0.5)
        other = self.has("power_other", 0.3, soft)
        linear = self.has("power_1", 0.4, soft and not other)
        if soft:
            power = power if other else 1 if linear else 2
            _set(element, **{f"solimp{suffix}": (low, high, width, middle, power)})

    def polynomial(self, feature, linear, possible=True):
        """Coefficients whose force has the sign of its argument everywhere."""
        higher = linear * self.uniform(0.2, 1, 2) * (0.1, 0.01)
        return (linear, *higher) if self.has(feature, 0.35, possible) else linear

    def spring(self, element, feature, probability, stiffness):
        chosen = self.has(feature, probability)
        coefficients = self.polynomial("spring_poly", stiffness, chosen)
        if chosen:
            _set(element, stiffness=coefficients)
        return chosen

    def damper(self, element, feature, probability, damping, possible=True):
        chosen = self.has(feature, probability, possible)
        coefficients = self.polynomial("damping_poly", damping, chosen)
        if chosen:
            _set(element, damping=coefficients)

    # The world.

    def options(self):
        self.start("option")
        option = _set(self.option, timestep=self.pick((0.002, 0.003, 0.005)))
        # At the default tolerance the last bit of a pose often moves a convex contact visibly.
        _set(option, ccd_tolerance=1e-12, ccd_iterations=200)
        # In turn, so that a short run of seeds disables each flag and most models disable none.
        turn, place = divmod(self.seed, 3)
        disabled = FLAGS[turn % 9 :: 9] if place == 2 else ()
        euler = "eulerdamp" in disabled
        rk4 = self.maybe(option, "rk4", 0.2, not euler, integrator="RK4")
        self.maybe(option, "implicitfast", 0.5, not (rk4 or euler), integrator="implicitfast")
        self.maybe(option, "tilted_gravity", 0.3, gravity=(*self.vector(3, 2), -9))
        self.maybe(option, "elliptic", 0.5, cone="elliptic")
        self.maybe(option, "impratio", 0.4, impratio=self.pick((0.5, 3, 10)))
        least = self.maybe(option, "fricmix_min", 0.2, fricmix="min")
        self.maybe(option, "fricmix_geometric", 0.25, not least, fricmix="geometric")
        dense = self.maybe(option, "density", 0.25, density=self.uniform(1, 200))
        viscous = self.maybe(option, "viscosity", 0.25, viscosity=self.uniform(0.01, 0.5))
        self.maybe(option, "wind", 0.6, dense or viscous, wind=self.vector(2))
        self.maybe(option, "disabled_group", 0.25, actuatorgroupdisable="2")
        _set(option, magnetic=self.vector(1))
        flags = _add(option, "flag")
        self.maybe(flags, "energy", 0.4, energy="enable")
        for flag in FLAGS:
            self.maybe(flags, f"disable_{flag}", 1, flag in disabled, **{flag: "disable"})
        # Spheres and capsules alone are all vectorised, and other shapes go to MuJoCo.
        self.shapes = SHAPES[:2] if self.chance(0.35) else SHAPES
        self.collides = self.has("collisions")

    def ground(self):
        self.start("ground")
        heights = self.uniform(0, 1, 30)
        if self.has("hfield", 0.25, self.shapes == SHAPES):
            size = (0.9, 0.8, 0.1, 0.1)
            _add(self.asset, "hfield", name="hills", nrow=5, ncol=6, size=size, elevation=heights)
            self.surface("hills", "world", self.world, type="hfield", hfield="hills", pos="0 0 -.1")
        elif self.has("plane"):
            self.surface("floor", "world", self.world, type="plane", size="2 2 0.1")
        self.start("slope")
        slope = {"pos": (0.3, 0, 0), "zaxis": (-0.6, self.uniform(-0.3, 0.3), 1)}
        if self.has("tilted_plane", 0.35):
            self.surface("slope", "world", self.world, type="plane", size="0 0 0.1", **slope)
        self.site("anchor", "world", self.world, centre=(0, 0, 0.7))

    def surface(self, name, body, parent, **attributes):
        """A geom, with its contact parameters."""
        geom = _add(parent, "geom", name=self.start(name), **attributes)
        self.names["geom"].append(name)
        self.chain[name] = self.chain[body]
        if self.chain[body]:
            self.names["moving_geom"].append(name)
        self.contact_parameters(geom)
        friction = self.uniform(0.2, 1.3), self.uniform(0.005, 0.05), self.uniform(0.002, 0.03)
        self.maybe(geom, "friction", 0.7, friction=friction)
        self.maybe(geom, "priority", 0.2, priority=self.pick((-1, 1, 2)))
        self.maybe(geom, "solmix", 0.3, solmix=self.pick((0, 0.3, 2, 5)))
        masks = {"contype": self.pick((0, 1, 2, 3)), "conaffinity": self.pick((0, 1, 2, 3))}
        self.maybe(geom, "contype", 0.2, self.collides and body != "world", **masks)
        if not self.collides:
            _set(geom, contype=0, conaffinity=0)
        return geom

    def contact_parameters(self, element):
        condim = self.pick((1, 1, 3, 3, 3, 3, 4, 6))
        if condim != 3 and f"condim_{condim}" not in self.without:
            self.used.add(f"condim_{condim}")
            _set(element, condim=condim)
        self.maybe(element, "margin", 0.25, margin=self.uniform(0.002, 0.03))
        self.maybe(element, "gap", 0.2, gap=self.uniform(0.002, 0.03))
        self.soften(element)

    def geom(self, name, body, parent, centred=False):
        self.start(f"shape of {name}")
        shape = self.pick_feature(self.shapes) or "sphere"
        self.used.add(shape)
        size, pos, mass = self.uniform(0.06, 0.11, 3), self.vector(0.06), self.uniform(1, 3)
        attributes = {"size": size[: {"sphere": 1, "capsule": 2, "cylinder": 2}.get(shape, 3)]}
        if shape == "mesh":
            corners = np.vstack([np.eye(3), -np.eye(3), [self.direction() for _ in range(4)]])
            vertices = (corners + self.vector(0.2, corners.shape)) * size * 1.2
            _add(self.asset, "mesh", name=name, vertex=vertices.ravel())
            attributes = {"mesh": name}
        geom = self.surface(name, body, parent, type=shape, mass=mass, **attributes)
        if not centred:
            self.rotate(_set(geom, pos=pos))

    def site(self, name, body, parent, centre=(0, 0, 0)):
        site = _add(parent, "site", name=self.start(name), pos=np.add(centre, self.vector(0.08)))
        _set(site, type=self.pick(SHAPES[:5]), size=self.uniform(0.05, 0.14, 3))
        self.rotate(site)
        self.names["site"].append(name)
        self.chain[name] = self.chain[body]
        if self.chain[body]:
            self.names["zone"].append(name)

    def bodies(self):
        self.start("bodies")
        count, parents = self.pick((3, 4, 4, 5, 5)), {}
        static, mocap = self.has("static", 0.35), self.has("mocap", 0.35)
        carries = self.has("mocap_child", 0.6, mocap)
        if self.has("standalone", 0.45, "free" not in self.without):
            self.body("loose", "world", self.world, ("free",), centred=self.chance(0.5))
        if static:
            parents["post"] = self.body("post", "world", self.world, ())
        if mocap:
            parents["hand"] = _set(self.body("hand", "world", self.world, ()), mocap="true")
        bases = ["world", *["post"] * static]
        parents["world"], links = self.world, []
        for index in range(count):
            name = f"link{index}"
            self.start(f"place of {name}")
            base, parent = self.pick(bases), self.pick(links + links[-1:])
            if self.has("trees", 0.25, bool(links)) or not links:
                parent = "hand" if carries and not links else base
            joints = self.joint_kinds(parent)
            if joints or self.chain[parent]:
                parents[name] = self.body(name, parent, parents[parent], joints)
                links.append(name)

    def joint_kinds(self, parent):
        """A body's joints, within the room that is left for dofs."""
        kinds = ("hinge", "hinge", "hinge", "slide", "ball", "ball")
        single = (self.pick_feature(kinds + ("free",) * 7 * (parent == "world")) or "hinge",)
        sequence = self.pick([kinds for kinds in _JOINT_SEQUENCES if not self.without & {*kinds}])
        fits = lambda kinds: self.dofs + sum(map(_DOFS.get, kinds)) <= MOST_DOFS  # noqa: E731
        if self.has("welded", 0.15, bool(self.chain[parent])):
            return ()
        if self.has("several_joints", 0.25, bool(sequence) and fits(sequence)):
            return sequence
        return single if fits(single) else ()

    def body(self, name, parent_name, parent, joints, centred=False):
        self.start(name)
        beside = self.direction() * self.uniform(0.12, 0.22)
        above = (*self.vector(0.25, 2), self.uniform(0.12, 0.3))
        body = _add(parent, "body", name=name, pos=above if parent is self.world else beside)
        self.rotate(body, 0.5)
        self.chain[name] = self.chain[parent_name] | {f"{name}_{i}" for i in range(len(joints))}
        self.names["body"].append(name)
        if moves := bool(self.chain[name]):
            self.names["moving_body"].append(name)
        lifted = self.maybe(body, "gravcomp", 0.2, moves, gravcomp=self.uniform(0.3, 1.3))
        mass, pos, moments = self.uniform(0.5, 3), self.vector(0.04), self.uniform(1, 1.9, 3)
        explicit, quat = self.has("inertial", 0.3, not centred), self.direction(4)
        if explicit:
            _add(body, "inertial", mass=mass, pos=pos, quat=quat, diaginertia=moments * mass / 250)
        mode, place = self.pick(("fixed", "track", "trackcom")), self.vector(1)
        if self.has("camera", 0.2):
            _add(body, "camera", mode=mode, pos=place)
        for index in range(1 + (self.chance(0.3) and not centred)):
            self.geom(f"{name}_geom{index}", name, body, centred)
        for index, kind in enumerate(joints):
            self.joint(f"{name}_{index}", kind, body, lifted, plain=name == "loose")
        self.site(f"{name}_site", name, body)
        return body

    def joint(self, name, kind, body, lifted, plain):
        joint = _add(body, "joint", name=self.start(name), type=kind)
        self.used.add(kind)
        self.dofs += _DOFS[kind]
        scalar, free = _DOFS[kind] == 1, kind == "free"
        self.names["scalar" if scalar else kind].append(name)
        self.chain[f"joint {name}"] = self.chain[body.get("name")]
        if self.chance(0.7 if plain else 0.4 if free else 0):
            return
        reach, load = (0.15, 10) if kind == "slide" else (1, 1)  # Metres, or radians.
        if scalar:
            # Two joints of a body never share an axis.
            axis = np.eye(3)[(int(name[-1]) + self.seed) % 3]
            _set(joint, axis=axis)
            self.maybe(joint, "rotations", 0.5, axis=axis + self.vector(0.4))
        self.maybe(joint, "joint_pos", 0.5, not free, pos=self.vector(0.07))
        self.maybe(joint, "ref", 0.3, scalar, ref=reach * self.uniform(-0.3, 0.3))
        sprung = self.spring(joint, "spring", 0.35, load * self.uniform(0.5, 5))
        self.maybe(joint, "springref", 0.6, scalar and sprung, springref=reach * self.signed(0, 1))
        self.damper(joint, "damping", 0.5, load * self.uniform(0.01, 0.1))
        self.maybe(joint, "armature", 0.4, armature=load * self.uniform(0.002, 0.03))
        self.maybe(joint, "actuatorgravcomp", 0.6 if lifted else 0.1, actuatorgravcomp="true")
        forces = -self.uniform(0.2, 2), self.uniform(0.2, 2)
        self.maybe(joint, "joint_frcrange", 0.3, scalar, actuatorfrcrange=forces)
        span = -reach * self.uniform(0.4, 1.2), reach * self.uniform(0.4, 1.2)
        limited = self.maybe(joint, "limit", 0.55, scalar, range=span)
        limited |= self.maybe(joint, "ball_limit", 0.6, kind == "ball", range=(0, span[1]))
        # The widest margin reaches both ends of the range at once.
        margin = reach * self.pick((0.02, 0.05, 0.1, 0.2, 1)) * self.uniform(0.5, 1)
        self.maybe(joint, "limit_margin", 0.4, limited, margin=margin)
        rubs = self.maybe(joint, "frictionloss", 0.25, frictionloss=load * self.uniform(0.02, 0.5))
        self.soften_rows(joint, "joint", limited, rubs)

    def soften_rows(self, element, kind, limited, rubs):
        name = element.get("name")
        if limited:
            self.names[f"limited_{kind}"].append(name)
            self.start(f"limit of {name}")
            self.soften(element, "limit")
        if rubs:
            self.start(f"friction of {name}")
            self.soften(element, "friction")

    def contacts(self, section):
        paired = set()
        for index in range(3):
            self.start(f"pair{index}")
            first = self.pick(self.names["moving_geom"])
            second = self.pick_apart("geom", first)
            geoms = frozenset((first, second))
            if not self.has("pair", 0.35, self.collides and all(geoms) and geoms not in paired):
                continue
            paired.add(geoms)
            pair = _add(section, "pair", geom1=first, geom2=second)
            self.contact_parameters(pair)
            friction = *self.uniform(0.2, 1.3, 2), *self.uniform(0.003, 0.04, 3)
            self.maybe(pair, "anisotropic", 0.7, friction=friction)
            self.maybe(pair, "solreffriction", 0.5, solreffriction=(self.uniform(0.01, 0.06), 1))
        self.start("exclude")
        first = self.pick(self.names["moving_body"])
        second = self.pick_apart("body", first)
        if self.has("exclude", 0.35, bool(second)):
            _add(section, "exclude", body1=first, body2=second)

    # What joins the bodies.

    def tendons(self, section):
        for index in range(2):
            name = self.start(f"fixed{index}")
            joints = sorted({self.pick(self.names["scalar"]) for _ in range(3)} - {None})
            if self.has("fixed", 0.4, bool(joints)):
                tendon = _add(section, "fixed", name=name)
                for joint in joints:
                    _add(tendon, "joint", joint=joint, coef=self.signed(0.1, 0.4))
                self.tendon(tendon, [self.chain[f"joint {joint}"] for joint in joints], 0)
        for index in range(2):
            name = self.start(f"spatial{index}")
            path = [self.pick(self.names["zone"])]
            for _ in range(4):
                path.append(self.pick_apart("site", path[-1]))
            if not self.has("spatial", 0.4, all(path)):
                continue
            tendon, count = _add(section, "spatial", name=name), self.pick((2, 2, 3))
            divisor, sites = self.pick((1, 2, 3)), path[:count]
            for site in sites:
                _add(tendon, "site", site=site)
            length = 0.35 * (count - 1)
            if self.has("pulley", 0.35):
                _add(tendon, "pulley", divisor=divisor)
                for site in path[3:]:
                    _add(tendon, "site", site=site)
                sites, length = sites + path[3:], length + 0.35 / divisor
            self.tendon(tendon, [self.chain[site] for site in sites], length)

    def tendon(self, tendon, chains, length):
        """The properties of a tendon whose length is usually near `length`."""
        name = tendon.get("name")
        self.start(f"properties of {name}")
        self.names["tendon"].append(name)
        # MuJoCo warns of an armature that couples two branches.
        if straight := frozenset().union(*chains) in chains:
            self.names["straight_tendon"].append(name)
        self.maybe(tendon, "tendon_armature", 0.6, straight, armature=self.uniform(0.05, 0.5))
        sprung = self.spring(tendon, "tendon_spring", 0.6, self.uniform(5, 50))
        band = length - self.uniform(0.02, 0.1), length + self.uniform(0.02, 0.1)
        cable = self.maybe(tendon, "cable", 0.4, sprung and length > 0, springlength=(0, band[0]))
        self.maybe(tendon, "dead_band", 0.5, sprung and not cable, springlength=band)
        self.damper(tendon, "tendon_damping", 0.8 if cable else 0.5, self.uniform(0.2, 2))
        forces = -self.uniform(0.5, 3), self.uniform(0.5, 3)
        self.maybe(tendon, "tendon_frcrange", 0.5, actuatorfrcrange=forces)
        span = length - self.uniform(0.08, 0.2), length + self.uniform(0.08, 0.2)
        limited = self.maybe(tendon, "tendon_limit", 0.5, range=span)
        self.maybe(tendon, "limit_margin", 0.4, limited, margin=self.uniform(0.005, 0.05))
        rubs = self.maybe(tendon, "tendon_frictionloss", 0.3, frictionloss=self.uniform(0.1, 2))
        self.soften_rows(tendon, "tendon", limited, rubs)

    def equalities(self, section):
        for tag, pool in (("joint", "scalar"), ("tendon", "tendon")):
            self.start(f"eq_{tag}")
            first, second = self.pick(self.names[pool]), self.pick(self.names[pool])
            if self.has(f"eq_{tag}", 0.3, bool(first)):
                polycoef = self.vector(1, 5) * (0.1, 0.8, 0.2, 0.1, 0.05)
                equality = _add(section, tag, polycoef=polycoef, **{f"{tag}1": first})
                if self.chance(0.8) and second != first:
                    _set(equality, **{f"{tag}2": second})
                self.equality(equality)
        for tag in ("connect", "weld"):
            self.start(tag)
            first = self.pick(self.names["moving_body"])
            second = self.pick_apart("body", first)
            if not self.has(tag, 0.3):
                continue
            equality, to_world = _add(section, tag), self.chance(0.3) or not second
            anchor, relpose = self.vector(0.1), (*self.vector(0.2), *self.direction(4))
            other = "anchor" if to_world else f"{second}_site"
            by_sites = self.maybe(equality, "eq_sites", 0.4, site1=f"{first}_site", site2=other)
            if not by_sites:
                _set(equality, body1=first, anchor=anchor, **{} if to_world else {"body2": second})
            self.maybe(equality, "relpose", 0.5, tag == "weld" and not by_sites, relpose=relpose)
            scale = self.uniform(0.1, 1.5)
            self.maybe(equality, "torquescale", 0.6, tag == "weld", torquescale=scale)
            self.equality(equality)

    def equality(self, equality):
        self.maybe(equality, "inactive", 0.25, active="false")
        self.soften(equality)

    def actuators(self, section):
        self.start("actuators")
        for index in range(self.pick((2, 3, 4, 5, 6))):
            name = self.start(f"actuator{index}")
            kind = self.pick_feature((*ACTUATORS, "general", "general"))
            if not kind or not (target := self.transmission()):
                continue
            self.used.add(kind)
            self.names["actuator"].append(name)
            actuator = _add(section, kind, name=name, group=self.pick((0, 0, 1, 2)), **target)
            self.start(f"law of {name}")
            self.force_law(actuator, kind)
            span = -self.uniform(0.3, 1), self.uniform(0.3, 1)
            self.maybe(actuator, "ctrlrange", 0.6, kind != "damper", ctrlrange=span)
            self.maybe(actuator, "forcerange", 0.35, forcerange=np.multiply(span, 2))
            scalar = target.get("joint") in self.names["scalar"]
            self.damper(actuator, "actuator_damping", 0.3, 0.03, scalar or "tendon" in target)
            straight = scalar or target.get("tendon") in self.names["straight_tendon"]
            self.maybe(actuator, "actuator_armature", 0.3, straight, armature=0.01)

    def transmission(self):
        """The attributes that say what an actuator moves."""
        names = self.names
        pools = {
            "on_joint": names["scalar"],
            "on_ball": names["ball"],
            "on_free": names["free"],
            "jointinparent": names["ball"] + names["free"] + names["scalar"][:1],
            "on_tendon": names["tendon"],
            "on_site": names["zone"],
        }
        weighted = (*TRANSMISSIONS, "on_joint", "on_joint", "on_tendon", "on_site")
        if not (kind := self.pick_feature([kind for kind in weighted if pools[kind]])):
            return None
        self.used.add(kind)
        target, gear = self.pick(pools[kind]), self.vector(1, 6)
        if target in names["scalar"] + names["tendon"]:
            gear = self.pick((1, self.signed(0.5, 2)))
        elif target in names["ball"]:
            gear = gear[:3]
        attribute = {"on_tendon": "tendon", "on_site": "site", "jointinparent": kind}
        attributes = {attribute.get(kind, "joint"): target, "gear": gear}
        if kind == "on_site":
            other = self.pick_apart("site", target)
            attributes["gear"] *= np.repeat(self.pick(((1, 0), (0, 1), (1, 1))), 3)
            if self.has("refsite", 0.6, bool(other)):
                attributes["refsite"] = other
        return attributes

    def force_law(self, actuator, kind):
        kp, kv = self.uniform(1, 8), self.uniform(0.02, 0.2)
        span = -self.uniform(0.2, 0.8), self.uniform(0.2, 0.8)
        if kind in ("position", "intvelocity"):
            _set(actuator, kp=kp, kv=self.pick((0, kv)))
        if kind == "position":
            self.maybe(actuator, "filterexact", 0.3, timeconst=self.uniform(0.01, 0.1))
        elif kind == "intvelocity":
            self.maybe(actuator, "actrange", 0.6, actrange=span)
        elif kind == "velocity":
            _set(actuator, kv=kv)
        elif kind == "damper":
            _set(actuator, kv=kv, ctrlrange=(0, 1))
        elif kind == "general":
            _set(actuator, gainprm=kp)
            gain, bias = (kp, self.signed(0, 1), self.signed(0, 0.1)), (self.signed(0, 1), -kp, -kv)
            self.maybe(actuator, "affine_gain", 0.5, gaintype="affine", gainprm=gain)
            self.maybe(actuator, "affine_bias", 0.5, biastype="affine", biasprm=bias)
            dynamics, lag = self.pick(DYNAMICS), self.uniform(0.01, 0.1)
            stateful = self.maybe(actuator, dynamics, 0.8, dyntype=dynamics, dynprm=lag)
            self.maybe(actuator, "actearly", 0.5, stateful, actearly="true")
            self.maybe(actuator, "actrange", 0.5, stateful, actrange=span)

    # Sensors.

    def sensors(self, section):
        # Some models have few, so that the fields which only sensors ask for are left out.
        self.start("sensors")
        share = self.pick((0.1, 0.5, 0.5, 0.7))
        for (attribute, pool), kinds in _SENSORS.items():
            for kind in kinds:
                self.start(f"sensor {kind}")
                target = {attribute: self.pick(self.names[pool])} if pool else {}
                if self.has(kind, share, all(target.values())):
                    self.cut_off(_add(section, kind, **target))
        for kind in _FRAME_SENSORS:
            self.start(f"sensor {kind}")
            (objtype, objname), (reftype, refname) = self.frame(), self.frame()
            if self.has(kind, share):
                sensor = _add(section, kind, objtype=objtype, objname=objname)
                relative = {"reftype": reftype, "refname": refname}
                self.maybe(sensor, "frame_reference", 0.5, not kind.endswith("acc"), **relative)
                self.cut_off(sensor)
        for kind in ("found", "mindist", "maxforce", "netforce"):
            self.start(f"sensor contact_{kind}")
            if self.has(f"contact_{kind}", share):
                self.contact_sensor(_add(section, "contact", num=1), kind)

    def frame(self):
        kind = self.pick(("body", "xbody", "geom", "site"))
        return kind, self.pick(self.names[kind.removeprefix("x")])

    def cut_off(self, sensor):
        unit = sensor.tag.endswith(("quat", "axis"))
        self.maybe(sensor, "cutoff", 0.15, not unit, cutoff=self.uniform(0.1, 2))

    def contact_sensor(self, sensor, kind):
        for side, probability in ((1, 0.75), (2, 0.4)):
            match = self.pick(("geom", "body", "subtree"))
            name = self.pick(self.names["geom"] if match == "geom" else self.names["body"])
            if self.chance(probability):
                _set(sensor, **{f"{match}{side}": name})
        if kind == "found":
            reduce = self.pick(("none", "mindist", "maxforce", "netforce"))
            _set(sensor, data="found", reduce=reduce)
        else:
            data = [name for name in _CONTACT_DATA if self.chance(0.6)] or ["force"]
            _set(sensor, data=" ".join(data), reduce=kind)
