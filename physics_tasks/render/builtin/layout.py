"""The data that the kernels work on.

Positions are in world axes but relative to the camera, so that float32 keeps its precision however
far from the origin the model has walked.
"""

from physics_tasks.render.builtin.lanes import Ints, Lanes, Vec
from physics_tasks.render.builtin.structs import Byte, Float, Int, Pointer, Struct, Triple
from physics_tasks.render.request import FLAGS

TILE = 4  # pixels a side; a tile fills the lanes
MAX_SAMPLES = 4
MAX_LIGHTS = 8  # as in fixed-function OpenGL
BAND_ROWS = 16  # rows of a texture under one checksum
FAR_AWAY = 1e30

COLOUR, DEPTH, SEGMENTATION = range(3)  # Settings.output
PLANE, SPHERE, CAPSULE, CYLINDER, BOX, MESH, LINE = range(7)  # Shape.kind
UNTEXTURED, PROJECTED, WRAPPED, PER_VERTEX, CUBE = range(5)  # Shape.mapping
CAMERA_VIEW, MIRROR_VIEW, FIRST_LIGHT_VIEW = range(3)  # indices of Frame.views
DRAWN, NEEDS_TESSELLATION, HAS_LABELS, HAS_UNKNOWN_GEOM = range(4)  # what drawing a frame returns
# Indices of Settings.flags.
SHADOW, REFLECTION, ADDITIVE = FLAGS["shadow"], FLAGS["reflection"], FLAGS["additive"]
SKYBOX, HAZE, FOG = FLAGS["skybox"], FLAGS["haze"], FLAGS["fog"]


class SceneGeom(Struct, mirrors="mjvGeom"):
    type: Int
    dataid: Int
    objtype: Int
    objid: Int
    category: Int
    matid: Int
    texid: Int
    texuniform: Int
    texcoord: Int
    segid: Int
    size: Pointer[Float]
    pos: Triple
    mat: Pointer[Float]
    rgba: Pointer[Float]
    emission: Float
    specular: Float
    shininess: Float
    reflectance: Float
    texrepeat: Pointer[Float]
    castshadow: Byte
    label: Pointer[Byte]
    modelrbound: Float


class SceneLight(Struct, mirrors="mjvLight"):
    pos: Triple
    dir: Triple
    type: Int
    attenuation: Triple
    cutoff: Float
    exponent: Float
    ambient: Triple
    diffuse: Triple
    specular: Triple
    castshadow: Byte


class SceneCamera(Struct, mirrors="mjvGLCamera"):
    pos: Triple
    forward: Triple
    up: Triple
    frustum_center: Float
    frustum_width: Float
    frustum_bottom: Float
    frustum_top: Float
    frustum_near: Float
    frustum_far: Float
    orthographic: Int


class Level(Struct):
    """One level of a mipmap: RGBA bytes, the faces of a cube one below another."""

    texels: Pointer[Int]
    width: Int
    height: Int


class Band(Struct):
    """Some rows of a texture in the model, as they were when its mipmap was built."""

    checksum: Ints
    sampled: Int


class Texture(Struct):
    source: Pointer[Byte]
    levels: Pointer[Level]
    bands: Pointer[Band]
    level_count: Int
    band_count: Int
    channels: Int
    faces: Int
    is_cube: Int
    is_srgb: Int
    built: Int
    coarsest: Int  # the highest level sampled in this frame, or -1


class Node(Struct):
    low: Triple
    high: Triple


class Triangle(Struct):
    a: Triple
    b: Triple
    c: Triple


class Mesh(Struct):
    """Triangles under a complete binary tree of boxes: node i has children 2i and 2i + 1."""

    nodes: Pointer[Node]
    triangles: Pointer[Triangle]
    corners: Pointer[Float]  # the triangles again, for gathers
    normals: Pointer[Float]
    texcoords: Pointer[Float]
    vertex_numbers: Pointer[Int]  # if indexed: for each corner, its place in the next two
    vertices: Pointer[Float]
    vertex_normals: Pointer[Float]
    is_indexed: Int  # whether the triangles follow `vertices`, as a skin's do
    is_faceted: Int  # whether it has no normals but its triangles' own
    leaf_count: Int  # 0 if the geom has no triangles
    leaf_size: Int
    has_texcoords: Int
    is_unit: Int  # whether the geom's size scales it
    stale: Int  # whether the boxes have yet to be fitted to the triangles


class MeshLink(Struct):
    mesh: Mesh
    exists: Int


class Shape(Struct):
    """A geom as a unit shape under the map: world = position + x·axis_x + y·axis_y + z·axis_z."""

    geom: SceneGeom
    mesh: Mesh
    texture: Texture
    kind: Int
    position: Triple
    axis_x: Triple
    axis_y: Triple
    axis_z: Triple
    inverse_x: Triple  # the rows of the inverse map
    inverse_y: Triple
    inverse_z: Triple
    centre: Triple  # of the bounding box, in the shape's frame
    half: Triple
    facing: Float  # of a plane: 1 if the camera is above it, else -1
    grid_start: Triple  # of the vertices at which OpenGL lights a flat face
    grid_step: Triple
    colour: Triple
    alpha: Float
    mapping: Int
    texture_scale: Triple
    texture_offset: Triple


class Sample(Struct):
    """One ray for each pixel of the tile, and what it has met."""

    origin: Vec
    direction: Vec
    near: Lanes
    depth: Lanes  # of the nearest opaque surface
    shape: Lanes  # its index, or -1
    part: Lanes  # its face or triangle
    pending_part: Lanes  # of the shape being painted; -1 where there is nothing left to paint
    pending_depth: Lanes
    colour: Vec


class View(Struct):
    """The scene from the camera, from its mirror image, or from a light that casts shadows."""

    samples: Pointer[Sample]
    candidates: Pointer[Int]  # the shapes that the current tile may see, in order
    lefts: Pointer[Float]  # each shape's bounding rectangle on the image plane
    rights: Pointer[Float]
    bottoms: Pointer[Float]
    tops: Pointer[Float]
    candidate_count: Int
    origin: Triple
    right: Triple
    up: Triple
    forward: Triple
    orthographic: Int
    half_width: Float  # of a light's square frustum
    is_mirror: Int


class Light(Struct):
    reaches: Lanes  # 0 where the points being shaded are in its shadow, else 1
    source: SceneLight
    frustum: View
    position: Triple
    direction: Triple
    is_spot: Int
    cos_cutoff: Float
    casts_shadow: Int


class Settings(Struct):
    """What Python sets for each frame."""

    image_bytes: Pointer[Byte]
    image_words: Pointer[Int]  # the same address
    geoms: Pointer[SceneGeom]
    meshes: Pointer[MeshLink]  # one for each geom, if `tessellated`
    scene_lights: Pointer[SceneLight]
    cameras: Pointer[SceneCamera]
    flags: Pointer[Byte]
    tessellated: Int
    geom_count: Int
    light_count: Int
    output: Int
    height: Int
    width: Int
    part: Int  # It draws each row of tiles whose number, modulo `parts`, is this.
    parts: Int
    multisample: Int
    shadow_size: Int
    box_divisions: Int
    shadow_clip: Float
    shadow_scale: Float
    fog_start: Float
    fog_end: Float
    haze: Float
    line_width: Float
    fog_colour: Triple
    haze_colour: Triple


class Frame(Struct):
    settings: Settings
    shapes: Pointer[Shape]  # the opaque ones, then the transparent from near to far
    order: Pointer[Int]
    distances: Pointer[Float]
    views: Pointer[View]
    lights: Pointer[Light]
    textures: Pointer[Texture]
    stack: Pointer[Int]
    srgb_to_linear: Pointer[Byte]
    texture_count: Int
    skybox: Int  # a texture, or -1
    # The kernels work out the rest.
    shape_count: Int
    opaque_count: Int
    light_count: Int
    sample_count: Int  # in the current tile
    sample_spread: Float  # 1 if they follow the multisampling pattern, 0 if at the centre
    mirror: Int  # a shape, or -1
    horizon: Int  # the infinite plane under the haze, or -1
    has_sky: Int
    eye: Triple
    near: Float
    far: Float
    left: Float  # the image plane: at unit depth, or in metres if orthographic
    bottom: Float
    pixel_width: Float
    pixel_height: Float
