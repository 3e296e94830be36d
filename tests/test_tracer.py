"""The path tracer that makes the training data, against hand sums and against Mitsuba."""

import mitsuba
import numpy as np
import pytest

from relight import Light
from relight.scene.estimator import LOG_DEPTH, NORMALS
from relight.scene.geometry import Lens
from relight.training import stills
from relight.training.scenes import emitters
from relight.training.scenes.chance import Chance
from relight.training.scenes.meshes import Material, box
from relight.training.scenes.tracer import Sight, Tracer, View

GREY = Material(np.full(3, 0.5))
WALL = box((90, 90, 1), (0, -45, 2.5), GREY)


def test_a_traced_lamp_has_the_same_unit_as_the_previews():
    lamp = Light(position=(0, 0, -0.5), intensity=0.9, size=0.01).at(0).moved(np.diag([2, 2, 2, 1]))
    sight = Sight(Tracer([WALL], []), View(np.eye(4), 20, 4, 4))
    radiance = sight.radiance([emitters.of_lamp(lamp, unit=2)], samples=4, seed=0)
    assert radiance.mean() == pytest.approx(0.5 * 0.9 / 1.5**2, rel=0.01)
    np.testing.assert_allclose(sight.depth, 2, rtol=1e-4)
    np.testing.assert_allclose(sight.normals[1, 1], (0, 0, -1), atol=1e-4)


def test_under_an_even_sky_a_wall_shows_its_albedo():
    sight = Sight(Tracer([WALL], []), View(np.eye(4), 20, 4, 4))
    radiance = sight.radiance(emitters.of_environment(np.ones((8, 16, 3))), samples=16, seed=0)
    assert radiance.mean() == pytest.approx(0.5, rel=0.03)


def test_shadows_and_bounces_agree_with_mitsuba():
    mitsuba.set_variant("scalar_rgb")
    boxes = [
        ((4, 4, 0.1), (0, -2, 3), (0.8, 0.8, 0.8)),
        ((0.1, 4, 3), (1.1, -2, 1.5), (0.8, 0.1, 0.1)),
        ((4, 0.1, 3), (0, 0.8, 1.5), (0.6, 0.6, 0.6)),
        ((0.6, 0.9, 0.5), (0, -0.1, 2.2), (0.2, 0.7, 0.2)),
    ]
    lamp, radius = np.array([-1, -0.6, 0.8]), 0.15
    model = [box(size, foot, Material(np.array(color))) for size, foot, color in boxes]
    sight = Sight(Tracer(model, []), View(np.eye(4), 1.2, 96, 96))
    ours = sight.radiance([emitters.Emitter(lamp, np.ones(3), radius)], samples=16, seed=0)

    move = mitsuba.ScalarTransform4f
    scene = {
        f"box{n}": {
            "type": "cube",
            "to_world": move().translate([x, y + size[1] / 2, z]).scale([s / 2 for s in size]),
            "bsdf": {"type": "diffuse", "reflectance": {"type": "rgb", "value": color}},
        }
        for n, (size, (x, y, z), color) in enumerate(boxes)
    }
    glow = {"type": "area", "radiance": {"type": "rgb", "value": radius**-2}}
    scene["lamp"] = {"type": "sphere", "center": lamp.tolist(), "radius": radius, "emitter": glow}
    scene["camera"] = {
        "type": "perspective",
        "fov": np.degrees(2 * np.arctan(0.5 / 1.2)),
        "to_world": move().scale([-1, -1, 1]),
        "film": {"type": "hdrfilm", "width": 96, "height": 96, "rfilter": {"type": "box"}},
    }
    scene |= {"type": "scene", "integrator": {"type": "path", "max_depth": 4}}
    theirs = np.array(mitsuba.render(mitsuba.load_dict(scene), spp=128))
    np.testing.assert_allclose(ours.mean(axis=(0, 1)), theirs.mean(axis=(0, 1)), rtol=0.02)
    assert np.abs(ours - theirs).mean() < 0.05 * theirs.mean()


@pytest.mark.parametrize("seed", range(6))
def test_a_reframed_still_has_depth_that_agrees_with_its_normals(seed):
    normal = np.array([0.48, -0.36, -0.8], np.float32)
    maps = np.zeros((96, 160, 7), np.float32)
    maps[..., LOG_DEPTH] = np.log(-1 / (Lens(0.5, 0.3).rays(160, 96) @ normal))
    maps[..., NORMALS] = normal
    _, framed, focal = stills._framed(Chance(seed), maps[..., :3].copy(), maps, 160, 4 / 3)
    height, width, _ = framed.shape
    rays = Lens(width / 2 / focal, height / 2 / focal).rays(width, height)
    offsets = (rays * framed[..., NORMALS]).sum(axis=-1) * np.exp(framed[..., LOG_DEPTH])
    assert np.percentile(np.abs(offsets + 1), 90) < 0.005
