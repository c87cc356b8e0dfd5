"""What the kinematic tree says of a robot's joints: which are driven, adjacent or at the root."""

import itertools
from collections.abc import Iterable

import mujoco

from physics_tasks.physics import controls

_TRANSMISSION, _WRAP = mujoco.mjtTrn, mujoco.mjtWrap
_WORLD = 0


class KinematicTree:
    """Bodies that are welded together count as one link. A joint connects two links."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        self._links = [(int(body), self.parent(body)) for body in model.jnt_bodyid]
        # The joints that each control moves.
        self.driven = [self._driven_by(actuator) for actuator in controls.actuators(model)]

    def parent(self, link: int) -> int:
        """The link that a link hangs from."""
        return int(self.model.body_weldid[self.model.body_parentid[link]])

    def ancestry(self, link: int) -> list[int]:
        """A link, its parent, and so on, without the world."""
        return [] if link == _WORLD else [link, *self.ancestry(self.parent(link))]

    def link_of(self, joint: int) -> int:
        """The link that a joint moves."""
        return self._links[joint][0]

    def within(self, hops: int, joints: Iterable[int]) -> set[int]:
        """These joints and those within `hops`. One hop crosses a link, but never the world."""
        found = set(joints)
        for _ in range(min(hops, len(self._links))):
            touched = {link for joint in found for link in self._links[joint]} - {_WORLD}
            found |= {j for j, links in enumerate(self._links) if touched.intersection(links)}
        return found

    def root_joints(self) -> set[int]:
        """The joints that no control moves, between the world and a robot that some do."""
        driven = set(itertools.chain(*self.driven))
        roots = {self.ancestry(self.link_of(joint))[-1] for joint in driven}
        return self._joints_of(roots) - driven

    def _joints_of(self, links: set[int]) -> set[int]:
        return {joint for joint, (link, _) in enumerate(self._links) if link in links}

    def _driven_by(self, actuator: int) -> list[int]:
        model = self.model
        kind = _TRANSMISSION(model.actuator_trntype[actuator])
        target, other = model.actuator_trnid[actuator].tolist()
        on_ball_joint = kind == _TRANSMISSION.mjTRN_SO3 and other < 0  # And not on two sites.
        if on_ball_joint or int(kind) in controls.ON_JOINT:
            return [target]
        if kind == _TRANSMISSION.mjTRN_BODY:
            return self._between([target])
        if kind == _TRANSMISSION.mjTRN_TENDON:
            start = model.tendon_adr[target]
            path = range(start, start + model.tendon_num[target])
            wraps = [(_WRAP(model.wrap_type[i]), int(model.wrap_objid[i])) for i in path]
            joints = [index for wrap, index in wraps if wrap == _WRAP.mjWRAP_JOINT]
            sites = [index for wrap, index in wraps if wrap == _WRAP.mjWRAP_SITE]
            return sorted(joints) or self._between(model.site_bodyid[sites])
        return self._between(model.site_bodyid[[site for site in (target, other) if site >= 0]])

    def _between(self, bodies: Iterable[int]) -> list[int]:
        """The joints that separate some bodies or, if none does, those of the link they are on."""
        lines = [self.ancestry(int(self.model.body_weldid[body])) for body in bodies]
        apart = set().union(*lines) - set(lines[0]).intersection(*lines)
        return sorted(self._joints_of(apart or set(lines[0][:1])))
