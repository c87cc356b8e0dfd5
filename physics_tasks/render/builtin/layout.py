"""The data that the kernel works on.

Positions are in world axes but relative to the camera, so that float32 keeps its precision however
far from the origin the model has walked.
"""

from physics_tasks.jit.records import (
    Array,
    Byte,
    Flag,
    Float,
    Inside,
    Integer,
    LaneBits,
    Lanes,
    Link,
    Long,
    Pointer,
    Record,
    Triple,
)
from physics_tasks.jit.values import Int, Mask
from physics_tasks.render.builtin.scene_layout import (
    Scene,
    SceneGeom,
    SceneLight,
    Statistic,
    Visual,
)
from physics_tasks.render.request import FLAGS

TILE_WIDTH = 4  # pixels. A tile has as many rows as fill the lanes.
SIDES = ("left", "right", "bottom", "top")  # Of an outline.
MAX_SAMPLES = 4
MAX_LIGHTS = 8  # as in fixed-function OpenGL
MAX_MIPMAPS = 32
BAND_ROWS = 16  # rows of a texture under one checksum
QUEUE_LENGTH = 1024
TREE_LEVELS = 10  # enough for 100 million triangles
MOST_LANES = 16
PATCHES = 32  # a power of two
GEOM_TYPES = 128  # Any later type stands for the last.
FAR_AWAY = 1e30
# The arrays of the model that the kernel reads, or watches for edits.
SOURCES = (
    *("tex_data", "hfield_data", "hfield_size", "skin_vert", "skin_texcoord", "skin_face"),
    *("mesh_vert", "mesh_normal", "mesh_texcoord", "mesh_graph"),
    *("mesh_face", "mesh_facenormal", "mesh_facetexcoord"),
)

UNKNOWN, HIDDEN, PLANE, SPHERE, CAPSULE, CYLINDER, BOX, MESH, LINE = range(9)  # Shape.kind
UNTEXTURED, PROJECTED, WRAPPED, PER_VERTEX, CUBE = range(5)  # Shape.mapping
CAMERA_VIEW, MIRROR_VIEW, FIRST_LIGHT_VIEW = range(3)  # indices of Frame.views
VIEWS = FIRST_LIGHT_VIEW + MAX_LIGHTS
CENTRE, CORNERS = MAX_SAMPLES, MAX_SAMPLES + 1  # indices of Frame.offsets, after the samples'
# Frame.status. After the second and the third, Python has work to do and calls again.
DRAWN, AGAIN, HAS_COMPOUNDS, HAS_LABELS, HAS_UNKNOWN_GEOM, LACKS_ASSET = range(6)

_ALL_RAYS = Array(Float(), MAX_SAMPLES * MOST_LANES)


class Mipmap(Record):
    """One level of an image: RGBA bytes, with a border one texel wide for the filter to read."""

    texels, stride, width, height = Long(), Integer(), Float(), Float()


class Band(Record):
    """Some rows of an image in the model, as they were when its mipmaps were built."""

    checksum, checked = LaneBits(), Long()


class Image(Record):
    """A 2D texture, or a face of a cube."""

    lowest_v, highest_v, coarsest = Lanes(), Lanes(), Integer()  # of this frame's lookups
    start, texels, bands = Long(), Long(), Pointer(Inside(Band))  # `start` is in `tex_data`.
    width, height, channels, level_count = Integer(), Integer(), Integer(), Integer()
    repeats, is_srgb, is_built, is_sampled = Flag(), Flag(), Flag(), Flag()
    next_sampled, finest = Long(), Integer()  # The second is the level of the last lookup.
    levels = Array(Inside(Mipmap), MAX_MIPMAPS)


class Texture(Record):
    faces = Array(Link(Image), 6)  # +x, −x, +y, −y, +z, −z. A 2D texture has the first.
    is_cube = Flag()


class Boxes(Record):
    """The children of one node of a tree, one in each lane."""

    low, high = Triple(Lanes()), Triple(Lanes())


class Faces(Record):
    """A leaf's triangles, one in each lane: their vertices, and their numbers in the source."""

    corners, number = Array(LaneBits(), 3), LaneBits()


class Leaf(Record):
    """The same triangles as one corner, and the edges from there to the other two."""

    a, ab, ac, number = Triple(Lanes()), Triple(Lanes()), Triple(Lanes()), LaneBits()


class Tree(Record):
    """Triangles under a complete tree of boxes, for W lanes.

    Node i has the children W·i to W·i + W − 1. The root is node 0, which may have fewer. Node
    `leaf_count + j` is leaf j, whose triangles a ray knows as the parts W·j to W·j + W − 1.
    """

    boxes, leaves = Pointer(Inside(Boxes)), Pointer(Inside(Leaf))
    leaf_count, levels = Long(), Long()  # The second counts those above the leaves.
    faces, vertices = Pointer(Inside(Faces)), Long()  # what it is fitted to
    low, high = Triple(), Triple()


class Run(Record):
    """Some bytes of one of the `SOURCES`. After those comes one that starts at address 0."""

    source, start, size = Long(), Long(), Long()


class Watched(Record):
    """Some of what a tree was built from."""

    runs, checksum = Array(Inside(Run), 2), LaneBits()
    checked = Long()  # the last epoch in which it was. 0 has the checksum taken anew.


class Asset(Record):
    """A set of triangles that geoms can show. The runs are as in `Triangles`."""

    watched = Array(Inside(Watched), 2)  # what places its vertices, and what joins them
    normals = Inside(Run)
    normal_faces = Inside(Run)
    texcoords = Inside(Run)
    texcoord_faces = Inside(Run)
    tree, is_built, is_wanted, is_seen = Link(Tree), Flag(), Flag(), Flag()


class GeomType(Record):
    """How one `mjtGeom` is drawn. Its asset is number `by_data * dataid + by_object * objid`."""

    kind, by_data, by_object = Long(), Long(), Long()
    assets, asset_count = Pointer(Inside(Asset)), Long()
    is_compound = Flag()  # whether Python has to rewrite it
    is_unit = Flag()  # whether the geom's size scales the asset
    is_global = Flag()  # whether the asset is in world coordinates
    has_creases = Flag()  # whether, with no texture coordinates, it keeps its sharp edges


class Placement(Record):
    """A view in a shape's frame."""

    origin, right, up, forward = Triple(), Triple(), Triple(), Triple()


class Shape(Record):
    """A geom as a unit shape under the map: world = position + Σ qᵢ·axes[i]."""

    geom, asset, tree, texture = Link(SceneGeom), Link(Asset), Link(Tree), Link(Texture)
    kind, mapping, has_creases = Integer(), Integer(), Flag()
    position, axes, unit_axes = Triple(), Array(Triple(), 3), Array(Triple(), 3)
    inverse = Array(Triple(), 3)  # the rows of the inverse map
    centre, half = Triple(), Triple()  # of the bounding box, in the shape's frame
    facing = Float()  # of a plane: 1 if the camera is above it, else -1
    grid_start, grid_step, grid_density = Triple(), Triple(), Triple()  # of a flat face's vertices
    colour, alpha = Triple(), Float()
    texture_scale, texture_offset = Triple(), Triple()
    placements = Array(Inside(Placement), VIEWS)


class Outlines(Record):
    """Rectangles on a view's image plane, one in each lane."""

    left, right, bottom, top = Lanes(), Lanes(), Lanes(), Lanes()


class LocalRays(Record):
    """A tile's rays in a mesh's frame. At a coordinate x, a ray's t is `shift + x * inverse`."""

    origin, direction = Array(_ALL_RAYS, 3), Array(_ALL_RAYS, 3)
    inverse, shift = Array(_ALL_RAYS, 3), Array(_ALL_RAYS, 3)
    near, far = Array(_ALL_RAYS), Array(_ALL_RAYS)


class Queue(Record):
    """Pairs of a ray and a node that it enters, of which the first have been `taken`."""

    pairs, count, taken = Array(Integer(), QUEUE_LENGTH + MOST_LANES), Long(), Long()


class Ray(Record):
    """A ray for each pixel of the tile, through a point of the image plane, and what it has met."""

    x, y, near, depth = Lanes(), Lanes(), Lanes(), Lanes()
    shape, part = LaneBits(), LaneBits()  # the shape's index or -1, and its face or triangle
    colour = Triple(Lanes())


class Rays(Record):
    """The samples of a tile, and a rectangle that holds them."""

    samples, count = Array(Inside(Ray), MAX_SAMPLES), Integer()
    left, right, bottom, top = Float(), Float(), Float(), Float()


class View(Record):
    """The scene from the camera, from its mirror image, or from a light that casts shadows."""

    rays, outlines = Inside(Rays), Pointer(Inside(Outlines))  # of the shapes
    candidates, candidate_count = Pointer(Integer()), Integer()  # what the tile may see, in order
    number, orthographic = Integer(), Flag()
    slope_offset = Float()  # of a light: the depth that its shadow map adds for a slope of 1
    origin, right, up, forward = Triple(), Triple(), Triple(), Triple()


class Light(Record):
    term = Triple(Lanes())  # what its pass adds at a point
    blend = Triple(Lanes())  # the same, blended from a triangle's corners
    reach = Lanes()  # 0 at the points in its shadow, else 1
    source, position, direction = Link(SceneLight), Triple(), Triple()
    is_spot, is_glossy, cos_cutoff = Flag(), Flag(), Float()
    casts_shadow, view = Flag(), Link(View)
    half_width, texel, drawn_texel = Float(), Float(), Float()  # of its shadow map, at unit depth


class Patch(Record):
    """The colours of 4 × 4 vertices of a flat face: from all the lights, then from each pass."""

    colours = Array(Array(Array(Float(), 16), 3), 1 + MAX_LIGHTS)
    key, first_column, first_row = Long(), Float(), Float()


class Order(Record):
    """What Python sets for each frame. An image that is not wanted is null."""

    scene, geoms, geom_count = Link(Scene), Pointer(Inside(SceneGeom)), Long()
    colour, depth, labels = Long(), Long(), Long()
    height, width = Long(), Long()
    # It draws each row of tiles whose number is `part` modulo `parts`.
    part = Long()
    parts = Long()
    epoch = Long()  # The `SOURCES` do not change while this stays the same.
    is_rewritten = Flag()  # whether `geoms` is free of compounds
    depth_as_opengl = Flag()  # or else it is that of the object which the labels name


class Copy(Record):
    """Bytes to copy from a row of an array, to the model or the data that is drawn."""

    target, source, stride, size = Long(), Long(), Long(), Long()


class RowWork(Record):
    """The rows of a batch to draw. The image in a place shows the row `rows[place]`."""

    place_reached, stop, rows = Long(), Long(), Pointer(Long())
    images, image_sizes = Array(Long(), 3), Array(Long(), 3)  # both 0 for a kind that is not wanted
    copies, copy_count, states, state_stride = Pointer(Inside(Copy)), Long(), Long(), Long()
    model, data, option, viewpoint = Long(), Long(), Long(), Long()
    # C functions. `aim` is null for a camera of the model's.
    memmove, set_state, kinematics, aim, update_scene = Long(), Long(), Long(), Long(), Long()


class Frame(Record):
    order, status, culprit = Inside(Order), Long(), Long()
    # Python sets these once.
    visual, statistic, capacity = Link(Visual), Link(Statistic), Long()  # The last is in shapes.
    sources = Array(Long(), len(SOURCES) + 1)
    types, textures = Pointer(Inside(GeomType)), Pointer(Inside(Texture))
    texture_count, skybox = Long(), Long()  # a texture, or -1
    shapes = Pointer(Inside(Shape))  # the opaque ones, then the transparent from near to far
    geom_numbers, distances = Pointer(Integer()), Pointer(Float())
    to_linear = Array(Array(Byte(), 256), 2)  # from linear, and from sRGB
    views = Array(Inside(View), VIEWS)
    # The kernel works out the rest.
    shape_count, opaque_count, light_count, view_count = Long(), Long(), Long(), Long()
    mirror, horizon = Long(), Long()  # shapes, or -1. The second is the plane under the haze.
    first_sampled = Long()
    has_sky, has_fog, multisamples = Flag(), Flag(), Flag()
    eye, near, far = Triple(), Float(), Float()
    left, bottom = Float(), Float()  # of the image plane: at unit depth, or in metres
    pixel_width, pixel_height = Float(), Float()
    x, y = Lanes(), Lanes()  # the centres of the tile's pixels
    offsets = Array(Array(Lanes(), 2), CORNERS + 1)  # from there to each pattern of rays
    spare_rays = Inside(Rays)
    local_rays = Inside(LocalRays)
    queues = Array(Inside(Queue), TREE_LEVELS)
    entering, beams = Inside(Queue), Array(Inside(Queue), 2)
    passes = Array(Link(Light), MAX_LIGHTS)  # the lights that cast shadows, in their views' order
    lights, patches = Array(Inside(Light), MAX_LIGHTS), Array(Inside(Patch), PATCHES)

    def start_of(self, run: Run) -> Int:
        return self.sources[run.source] + run.start

    def shows(self, flag: str) -> Mask:
        """Whether the scene has a render flag on."""
        return self.order.scene.flags[FLAGS[flag]]
