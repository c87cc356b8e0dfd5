"""Where each body is and how it moves.

Positions and spatial vectors are taken about the origin of their tree, which is where its root is.
That keeps them small far from the world's origin, and the root's translation out of the dynamics.
"""

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.model import BALL, FREE, HINGE, SLIDE, Jacobian, Model, State
from physics_tasks.backends.compiled.smooth import attachments
from physics_tasks.backends.compiled.smooth.attachments import BODY, XBODY
from physics_tasks.backends.compiled.spatial import IDENTITY, Frame, cross_motion, joined
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Real
from physics_tasks.jit.vectors import cross, dot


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
        joints, (position, quaternion) = model.joints(body), self._mount(body)
        if FREE in model.jnt_type[joints] or model.body_mocapid[body] >= 0:
            frame = Frame(position, spatial.matrix(quaternion))
        else:
            frame = self.frames[parent].child(position, quaternion)
        origin = self.origins[parent] if parent else frame.position
        frame = frame if parent else frame._replace(position=zeros(3))

        for joint in joints:
            kinds, pivot = model.jnt_type[joints.start : joint + 1], model.jnt_pos[joint]
            axes = IDENTITY if kinds[-1] == FREE else frame.rotation
            self.joint_frames.append(Frame(frame.point(pivot), axes))
            if kinds[-1] != SLIDE:
                frame = self._turn(joint, frame)
            elif parent or any(kinds != SLIDE):
                frame = frame._replace(position=frame.position + self._slide(joint, frame))
            else:  # A root's first slides carry the origin along, and leave their anchors behind.
                origin = origin + (shift := self._slide(joint, frame))
                for passed in range(joints.start, joint + 1):
                    anchor, axes = self.joint_frames[passed]
                    self.joint_frames[passed] = Frame(anchor - shift, axes)
        self.origins.append(origin)
        self.frames.append(frame)

    def _slide(self, joint: int, frame: Frame) -> Vector:
        """How far a slide along u moves its body. S = (0, u)."""
        axis = frame.rotation @ self.model.jnt_axis[joint]
        self.axes.append(joined(zeros(3), axis))
        return axis * self._displacement(joint)

    def _turn(self, joint: int, frame: Frame) -> Frame:
        """The frame after a joint that turns about an anchor p. S = (u, p × u) for each axis u.

        A ball's axes are the turned body's own. So are a free joint's, after three slides.
        """
        model, kind, rotation = self.model, self.model.jnt_type[joint], frame.rotation
        anchor, axis = frame.point(model.jnt_pos[joint]), model.jnt_axis[joint]
        if kind == HINGE:
            rotation = rotation @ spatial.turn(axis, self._displacement(joint))
        elif kind == BALL:
            rotation = rotation @ spatial.matrix(self.ball(joint))
        else:
            self.axes += [joined(zeros(3), direction) for direction in IDENTITY]
        directions = [frame.rotation @ axis] if kind == HINGE else rotation.T
        self.axes += [joined(direction, cross(anchor, direction)) for direction in directions]
        return Frame(anchor - rotation @ model.jnt_pos[joint], rotation)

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

    def centre(self, body: int) -> Vector:
        """A body's centre of mass."""
        return self.frames[body].point(attachments.as_placed(self.model, BODY, body).position)

    def local(self, kind: int, index: int) -> tuple[int, Frame]:
        """An element's body, and its frame about the origin of that body's tree."""
        body, position, quaternion = attachments.as_placed(self.model, kind, index)
        return body, self.frames[body].child(position, quaternion)

    def world(self, kind: int, index: int) -> Frame:
        body, frame = self.local(kind, index)
        return Frame(self.origins[body] + frame.position, frame.rotation)

    def quaternion(self, kind: int, index: int) -> Vector:
        """An element's orientation, with the sign that MuJoCo gives it."""
        model, (body, _, turned) = self.model, attachments.as_given(self.model, kind, index)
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
        return {dof: dot(self.axes[dof], force) for dof in dofs}

    def joint_forces(self, forces: list[Vector]) -> Vector:
        """Σ Jᵀ f over a spatial force on each body, in one pass from the leaves to the root."""
        totals = self.subtree_sums(forces)
        bodies = self.model.dof_bodyid
        return vector(*(dot(s, totals[b]) for s, b in zip(self.axes, bodies, strict=True)))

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
