"""Takes hold of a body with the pointer.

Studio's own drag moves in the world's vertical plane, which goes wrong under a camera that looks
straight down. This one keeps to the plane of the picture.
"""

import mujoco
import numpy as np
from mujoco.studio import ux, viewer_protocol


class Grip:
    """Edits a viewer's `perturb`. `x` and `y` run from 0 to 1, from the picture's top left."""

    _depth = 0.0

    def take(self, viewer: viewer_protocol.Viewer, x: float, y: float, aspect: float) -> None:
        """Holds the point under the pointer, if it is on a body."""
        model, data, perturb = viewer.model, viewer.data, viewer.perturb
        eye = ux.view_camera(model, data, viewer.camera, aspect)
        picked = ux.Pick(model, data, eye, x, y, aspect, viewer.vis_options)
        if picked.body <= 0:
            return
        point = np.array(picked.point)
        perturb.select = picked.body
        perturb.localpos = (point - data.xpos[picked.body]) @ data.xmat[picked.body].reshape(3, 3)
        translate = int(mujoco.mjtPertBit.mjPERT_TRANSLATE)
        ux.InitPerturb(model, data, viewer.camera, perturb, translate)
        self._depth = (point - eye.pos) @ eye.forward

    def pull(self, viewer: viewer_protocol.Viewer, x: float, y: float, aspect: float) -> None:
        """Pulls the point to where the pointer is, at the depth where it was taken."""
        eye = ux.view_camera(viewer.model, viewer.data, viewer.camera, aspect)
        height = eye.frustum_top - eye.frustum_bottom
        across = (eye.frustum_center + (x - 0.5) * height * aspect) * np.cross(eye.forward, eye.up)
        upwards = (eye.frustum_top - y * height) * eye.up
        scale = 1 if eye.orthographic else self._depth / eye.frustum_near
        viewer.perturb.refselpos = eye.pos + self._depth * eye.forward + scale * (across + upwards)

    def let_go(self, viewer: viewer_protocol.Viewer) -> None:
        """Ends the pull."""
        viewer.perturb.active = viewer.perturb.select = 0
