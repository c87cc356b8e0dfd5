"""Mesh trees and mipmaps pass from a dropped model to the next, and are never stale."""

import functools
import gc

import pytest
from numpy.testing import assert_array_equal

import physics_tasks as pt
from physics_tasks.render import render
from physics_tasks.render.builtin import textures, trees
from physics_tasks.render.builtin.renderer import _left_behind
from tests.render.scenes import HILLS, SKY, WEDGE, Physics, model_xml

XML = model_xml(
    """<geom type="mesh" mesh="wedge" pos="-.8 0 .1" material="tiles"/>
       <geom type="hfield" hfield="hills" pos=".8 0 .1"/>""",
    assets=SKY + WEDGE + HILLS,
)


@pytest.fixture
def left_behind():
    gc.collect()
    _left_behind.clear()
    return _left_behind


def draw(xml):
    return render(Physics(xml), 40, 40, 0)


def test_an_unchanged_model_builds_nothing_again(left_behind, monkeypatch):
    first = draw(XML)
    monkeypatch.delattr(trees, "_fitted")
    monkeypatch.delattr(textures, "_images")
    assert_array_equal(draw(XML), first)
    assert len(left_behind) == 1


@pytest.mark.usefixtures("left_behind")
def test_living_models_and_the_rows_of_a_batch_share_their_trees(monkeypatch):
    single = pt.Physics.from_xml_string(XML)
    first = single.render(40, 40, 0)
    monkeypatch.delattr(trees, "_fitted")
    assert_array_equal(draw(XML), first)
    assert_array_equal(single.batched(4, 2).render(40, 40, 0), [first] * 4)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0 .1 .6", "0 .1 .9"),
        ('nrow="4" ncol="5"', 'nrow="5" ncol="4"'),
        ('rgb1=".9 .8 .3"', 'rgb1=".1 .8 .9"'),
        ('rgb2=".1 0 .1"', 'rgb2=".9 .9 .1"'),
        ('width="64" height="64"', 'width="8" height="512"'),
    ],
)
def test_a_changed_model_is_drawn_as_if_it_were_the_first(left_behind, old, new):
    alone = draw(XML.replace(old, new))
    left_behind.clear()
    assert (draw(XML) != alone).any()
    assert left_behind
    assert_array_equal(draw(XML.replace(old, new)), alone)


@pytest.mark.parametrize("renderer", ["builtin", pytest.param("opengl", marks=pytest.mark.slow)])
def test_a_texture_that_is_resized_is_followed_or_refused(renderer):
    picture = functools.partial(render, height=40, width=40, camera_id=0, renderer=renderer)
    drawn, fresh = Physics(XML), Physics(XML)
    for physics in (drawn, fresh):
        physics.m.tex_data[physics.m.texture("sky").adr[0] :][: 128 * 128 * 3] = 255  # One face.
    before = picture(drawn)
    for physics in (drawn, fresh):
        physics.m.texture("sky").height[:] = 128
    assert_array_equal(picture(drawn), picture(fresh))
    assert (picture(drawn) != before).any()
    drawn.m.texture("sky").height[:] = 6000
    with pytest.raises(ValueError, match="does not fit in tex_data"):
        picture(drawn)
