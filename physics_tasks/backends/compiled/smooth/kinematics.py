"""Where each body is and how it moves.

Positions and spatial vectors are taken about the origin of their tree, which is where its root is.
That keeps them small far from the world's origin, and the root's translation out of the dynamics.
"""

import mujoco

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.model import BALL, FREE, HINGE, SLIDE, Jacobian, Model, State
from physics_tasks.backends.compiled.spatial import IDENTITY, Frame, cross, cross_motion, joined
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Real

_OBJECT = mujoco.mjtObj
BODY, XBODY = int(_OBJECT.mjOBJ_BODY), int(_OBJECT.mjOBJ_XBODY)
GEOM, SITE = int(_OBJECT.mjOBJ_GEOM), int(_OBJECT.mjOBJ_SITE)


class Kinematics:
    """One pass from the root to the leaves. Elements are named by an `mjtObj` and an index.

    Attributes:
        origins: For each body, its tree's origin in the world.
        frames: Each body's.
        joint_frames: For each joint, its anchor and the rotation that its axis is given in.
        axes: S, the motion that a unit speed of each degree of freedom gives.
        velocities: v = v_parent + S q̇, for each body.
        drifts: a = a_parent + v × S q̇: each body's acceleration when q̈ = 0.
    """

    def __init__(self, model: Model, state: State) -> None:
        self.model, self.state = model, state
        self.origins, self.frames = [zeros(3)], [Frame(zeros(3), IDENTITY)]
        self.joint_frames: list[Frame] = []
        self.axes: list[Vector] = []
        self.velocities, self.drifts = [zeros(6)], [zeros(6)]
        for body in range(1, model.nbody):
            self._place(body)
            self._move(body)

    def _mount(self, body: int) -> tuple[Vector, Vector]:
        """A body's position and quaternion in its parent, before any hinge, slide or ball."""
        model, state = self.model, self.state
        if (mocap := model.body_mocapid[body]) >= 0:
            position, quaternion = state.mocap_pos[3 * mocap :], state.mocap_quat[4 * mocap :]
        elif (joints := model.joints(body)) and model.jnt_type[joints[0]] == FREE:
            position = state.qpos[model.jnt_qposadr[joints[0]] :]
            quaternion = position[3:]
        else:
            return model.body_pos[body], model.body_quat[body]
        return position[:3], spatial.unit(quaternion[:4])

    def ball(self, joint: int) -> Vector:
        """The quaternion of a ball or a free joint."""
        start = self.model.jnt_qposadr[joint] + 3 * (self.model.jnt_type[joint] == FREE)
        return spatial.unit(self.state.qpos[start : start + 4])

    def _displacement(self, joint: int) -> Real:
        address = self.model.jnt_qposadr[joint]
        return self.state.qpos[address] - self.model.qpos0[address]

    def _place(self, body: int) -> None:
        model, parent = self.model, self.model.body_parentid[body]
        kinds = model.jnt_type[model.joints(body)]
        position, quaternion = self._mount(body)
        if FREE in kinds or model.body_mocapid[body] >= 0:
            rotation = spatial.matrix(quaternion)
        else:
            position, rotation = self.frames[parent].child(position, quaternion)
        origin = self.origins[parent] if parent else position
        position = position if parent else zeros(3)

        for index, joint in enumerate(model.joints(body)):
            pivot, local_axis = model.jnt_pos[joint], model.jnt_axis[joint]
            anchor, axis = position + rotation @ pivot, rotation @ local_axis
            self.joint_frames.append(Frame(anchor, IDENTITY if kinds[index] == FREE else rotation))
            if kinds[index] == SLIDE:
                shift = axis * self._displacement(joint)
                if not parent and all(kinds[:index] == SLIDE):  # The origin goes along.
                    origin = origin + shift
                    for moved in range(joint - index, joint + 1):
                        earlier = self.joint_frames[moved]
                        self.joint_frames[moved] = Frame(earlier.position - shift, earlier.rotation)
                else:
                    position = position + shift
                self.axes.append(joined(zeros(3), axis))
                continue
            if kinds[index] == HINGE:
                rotation = rotation @ spatial.turn(local_axis, self._displacement(joint))
            elif kinds[index] == BALL:
                rotation = rotation @ spatial.matrix(self.ball(joint))
            else:
                self.axes += [joined(zeros(3), direction) for direction in IDENTITY]
            position = anchor - rotation @ pivot
            turning = [axis] if kinds[index] == HINGE else rotation.T
            self.axes += [joined(direction, cross(anchor, direction)) for direction in turning]
        self.origins.append(origin)
        self.frames.append(Frame(position, rotation))

    def _move(self, body: int) -> None:
        model, parent = self.model, self.model.body_parentid[body]
        velocity, drift = self.velocities[parent], self.drifts[parent]
        for joint in model.joints(body):
            # The three axes of a ball turn together. A free joint slides first.
            dof = model.jnt_dofadr[joint]
            for count in {FREE: (3, 3), BALL: (3,)}.get(model.jnt_type[joint], (1,)):
                own = range(dof, dof + count)
                motion = sum((self.axes[i] * self.state.qvel[i] for i in own), zeros(6))
                drift, velocity = drift + cross_motion(velocity, motion), velocity + motion
                dof += count
        self.velocities.append(velocity)
        self.drifts.append(drift)

    def _attachment(self, kind: int, index: int) -> tuple[int, Vector, Vector]:
        """An element's body, and its position and quaternion in that."""
        model = self.model
        if kind == GEOM:
            return model.geom_bodyid[index], model.geom_pos[index], model.geom_quat[index]
        if kind == SITE:
            return model.site_bodyid[index], model.site_pos[index], model.site_quat[index]
        if kind == BODY:
            return index, model.body_ipos[index], model.body_iquat[index]
        return index, zeros(3), vector(1, 0, 0, 0)

    def local(self, kind: int, index: int) -> tuple[int, Frame]:
        """An element's body, and its frame about the origin of that body's tree."""
        body, position, quaternion = self._attachment(kind, index)
        return body, self.frames[body].child(position, quaternion)

    def world(self, kind: int, index: int) -> Frame:
        body, frame = self.local(kind, index)
        return Frame(self.origins[body] + frame.position, frame.rotation)

    def quaternion(self, kind: int, index: int) -> Vector:
        """An element's orientation, with the sign that MuJoCo gives it."""
        model, (body, _, turned) = self.model, self._attachment(kind, index)
        if not body:
            return turned
        whole = spatial.compose(
            self.quaternion(XBODY, model.body_parentid[body]), self._mount(body)[1]
        )
        for joint in model.joints(body):
            if model.jnt_type[joint] == HINGE:
                own = spatial.quaternion_of(model.jnt_axis[joint], self._displacement(joint))
                whole = spatial.compose(whole, own)
            elif model.jnt_type[joint] == BALL:
                whole = spatial.compose(whole, self.ball(joint))
        return spatial.compose(whole, turned)

    def jacobian(self, body: int, force: Vector, shared_with: int = 0) -> Jacobian:
        """Sᵀ f for a spatial force on a body, but for the dofs that also move `shared_with`."""
        chains = self.model.chains
        dofs = (dof for dof in chains[body] if dof not in chains[shared_with])
        return {dof: spatial.dot(self.axes[dof], force) for dof in dofs}

    def joint_forces(self, forces: list[Vector]) -> Vector:
        """Σ Jᵀ f over a spatial force on each body, in one pass from the leaves to the root."""
        totals = self.subtree_sums(forces)
        bodies = self.model.dof_bodyid
        return vector(*(spatial.dot(s, totals[b]) for s, b in zip(self.axes, bodies, strict=True)))

    def subtree_sums(self, values: list[Vector]) -> list[Vector]:
        """Each body's value plus its descendants'. The world, with its own origin, gets none."""
        totals = list(values)
        for body in range(self.model.nbody - 1, 0, -1):
            if parent := self.model.body_parentid[body]:
                totals[parent] = totals[parent] + totals[body]
        return totals

    def point_acceleration(self, body: int, spatial_acceleration: Vector, point: Vector) -> Vector:
        """That of a point of a body: a + α × p + ω × v(p)."""
        velocity = self.velocities[body]
        turning = cross(velocity[:3], spatial.velocity_at(velocity, point))
        return spatial.velocity_at(spatial_acceleration, point) + turning
