"""Poses, describes and draws rows of a batch in the kernel, where threads need no GIL."""

from physics_tasks.backends.flags import INTEGRATION
from physics_tasks.jit.control import loop, section, when
from physics_tasks.jit.memory import call
from physics_tasks.jit.values import Int
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.layout import Frame, RowWork
from physics_tasks.render.builtin.tiles import draw
from physics_tasks.render.scene import EVERYTHING, NEAREST


def _copy(work: RowWork, row: Int) -> None:
    for number in loop(work.copy_count):
        copy = work.copies[number]
        call(work.memmove, Int, copy.target, copy.source + row * copy.stride, copy.size)


def _describe(frame: Frame, work: RowWork, row: Int) -> None:
    """As `Poser.pose` and `Workspace.describe`."""
    model, data, scene = work.model, work.data, frame.order.scene.place.address
    call(work.set_state, Int, model, data, work.states + row * work.state_stride, INTEGRATION)
    call(work.kinematics, Int, model, data)
    with when(work.aim > 0):
        call(work.aim, Int, model, work.viewpoint)
    call(work.update_scene, Int, model, data, work.option, 0, work.viewpoint, EVERYTHING, scene)


def draw_rows(frame: Frame, work: RowWork) -> None:
    """It goes on from the frame that Python ordered last, and stops at a row that needs Python."""
    order, scene = frame.order, frame.order.scene
    with section("repeat") as rows:
        rows.go_on_if((place := work.place_reached) < work.stop)
        _copy(work, row := work.rows[place])
        rows.go_on_if(frame.visual.map.znear * frame.statistic.extent > NEAREST)
        _describe(frame, work, row)
        rows.go_on_if(scene.status.equals(0) & ~(scene.ngeom > frame.capacity))
        order.geoms, order.geom_count, order.is_rewritten = scene.geoms, scene.ngeom, False
        starts = (work.images[kind] + place * work.image_sizes[kind] for kind in range(3))
        order.colour, order.depth, order.labels = starts
        draw(frame)
        rows.go_on_if(frame.status.equals(layout.DRAWN))
        work.place_reached += 1
