from dataclasses import replace

import numpy as np
import pytest
from support import wall

from relight import Light
from relight.footage.color import SRGB
from relight.scene.geometry import Lens
from relight.shading.compositor import applied, rolled_off
from relight.shading.layer import Correction, Surface, layer_of
from relight.shading.mpli import in_unit_range, light_planes
from relight.shading.physical import shade


def lamp(**fields):
    return Light(**{"intensity": 1, "size": 0, "specular": 0} | fields).at(0)


def light_added(geometry, one, plate=None):
    surface = Surface(geometry)
    layer = layer_of([shade(geometry, one)], surface.shading, None)
    picture = geometry.guide if plate is None else plate
    return applied(surface.response(layer), geometry.guide, SRGB.to_linear(picture), picture)


def test_mpli_matches_equation_3_worked_by_hand():
    # A 3x1 picture through this lens sees x = -z, 0 and z.
    planes = light_planes(
        [lamp(position=(0.5, 0, 0.5), color=(1, 0.5, 0), intensity=2)], Lens(1.5, 1), (3, 1)
    )
    squared_distances = [[1, 0.25, 0], [2.5, 0.5, 0.5], [5, 1.25, 2], [18.5, 6.5, 12.5]]
    expected = 2 / (np.array(squared_distances) + 0.05)
    np.testing.assert_allclose(planes[:, 0], expected[..., None] * (1, 0.5, 0), rtol=1e-5)
    np.testing.assert_allclose(in_unit_range(np.array([0, 1, 3, -1])), [0, 0.5, 0.75, -0.5])


def test_mpli_sums_lights_of_every_type():
    lamps = [
        lamp(),
        lamp(type="spot", cone=20, position=(0, 0, 0)),
        lamp(type="sun", intensity=0.7),
    ]
    alone = [light_planes([one], Lens(0.5, 0.5), (9, 9)) for one in lamps]
    np.testing.assert_allclose(light_planes(lamps, Lens(0.5, 0.5), (9, 9)), sum(alone), rtol=1e-5)
    assert alone[1][1, 4, 4, 0] == pytest.approx(1 / 1.05)
    assert alone[1][1, 0, 0, 0] == 0
    np.testing.assert_allclose(alone[2], 0.7, rtol=0.01)


def test_a_point_light_adds_albedo_color_intensity_cosine_over_distance_squared():
    geometry, position = wall(), np.array([0.2, -0.1, 0.2])
    towards = position - geometry.lens.rays(128, 96)
    distance = np.linalg.norm(towards, axis=-1, keepdims=True)
    expected = (
        SRGB.to_linear(geometry.guide) * (1, 0.5, 0.25) * 0.3 * (0.8 / distance) / distance**2
    )
    got = light_added(
        geometry, lamp(position=position.tolist(), color=(1, 0.5, 0.25), intensity=0.3)
    )
    np.testing.assert_allclose(got, expected, rtol=0.01)


def test_existing_shading_is_divided_out():
    evenly_lit = wall()
    in_shadow = replace(wall(grey=85), shading=evenly_lit.shading / 2)
    np.testing.assert_allclose(
        light_added(in_shadow, lamp()), light_added(evenly_lit, lamp()), rtol=0.03
    )


def test_a_card_shadows_the_wall_on_the_side_away_from_the_lamp():
    depth = np.full((96, 128), 1.5)
    depth[32:64, 52:76] = 1
    key = lamp(position=(-0.5, 0, 0))
    seen = shade(wall(depth), key).diffuse / shade(wall(depth), replace(key, shadow=0)).diffuse
    # The card's middle, at x = 0 and z = 1, falls on the wall at x = 0.25: column 85.
    assert seen[48, 85] < 0.1
    assert seen[48, :74].min() > 0.95
    assert seen[:20].min() > 0.95

    def penumbra(size):
        ratio = (
            shade(wall(depth), replace(key, size=size)).diffuse
            / shade(wall(depth), replace(key, size=size, shadow=0)).diffuse
        )
        return ((ratio > 0.1) & (ratio < 0.9)).sum()

    assert penumbra(0.3) > 1.5 * penumbra(0)


def test_a_flat_wall_never_shadows_itself():
    grazing = lamp(position=(-2, 0.3, 0.9))
    np.testing.assert_allclose(
        shade(wall(), grazing).diffuse, shade(wall(), replace(grazing, shadow=0)).diffuse, rtol=1e-4
    )


def test_a_highlight_sits_where_the_lamp_is_mirrored():
    specular = shade(wall(), lamp(position=(0.5, 0, 0), specular=1)).specular
    assert abs(specular[48].argmax() - 96) < 8


def test_sky_takes_no_light():
    assert not light_added(
        replace(wall(), sky=np.ones((96, 128), np.float32)), lamp(specular=1)
    ).any()


def test_a_negative_light_takes_away_no_more_than_is_there():
    plate = SRGB.to_linear(wall().guide)
    remaining = plate + light_added(wall(), lamp(intensity=-50))
    assert remaining.min() >= -1e-6
    assert remaining.max() < 0.1 * plate.max()


def test_lifting_a_dark_plate_does_not_lift_its_noise():
    noisy = (
        np.random.default_rng(0)
        .normal(10, 3, (384, 512, 1))
        .clip(0, 255)
        .astype(np.uint8)
        .repeat(3, 2)
    )
    geometry = replace(wall(grey=10), shading=np.full((96, 128), 0.02, np.float32))
    light, plate = light_added(geometry, lamp(type="sun"), noisy), SRGB.to_linear(noisy)
    assert light.std() / light.mean() < 0.2 * plate.std() / plate.mean()


def test_light_follows_the_plates_edge_rather_than_the_working_grid():
    picture = np.zeros((8, 64, 3), np.uint8)
    picture[:, :32] = 200
    response = np.zeros((2, 8, 6), np.float32)
    response[:, :4, 3:] = 1
    light = applied(response, picture[::4, 4::8].copy(), SRGB.to_linear(picture), picture)
    assert light[:, :32].min() > 0.98
    assert light[:, 32:].max() < 0.02


def test_roll_off_is_linear_below_the_knee_and_keeps_a_bright_colours_hue():
    plate = np.tile(np.float32([0.3, 0.12, 0.06]), (1, 400, 1))
    change = plate * np.linspace(0, 20, 400, dtype=np.float32)[:, None]
    result = rolled_off(plate, change, 1.0)[0]
    below = (plate + change)[0, :, 0] < 0.6
    np.testing.assert_array_equal(result[below], (plate + change)[0, below])
    assert result.max() < 1
    assert (np.diff(result, axis=0) > 0).all()
    # Clipping each channel would by now have made this orange a yellow.
    assert result[140, 1] / result[140, 0] < 0.8


def test_roll_off_leaves_an_unlit_highlight_alone():
    plate = np.random.default_rng(0).random((16, 16, 3), np.float32)
    np.testing.assert_array_equal(rolled_off(plate, 0 * plate, 1.0), plate)


def test_a_correction_cannot_shadow_a_light_that_casts_none():
    geometry = wall()
    change = np.full((*geometry.depth.shape, 3), -0.5, np.float32)
    darkening, dimming = Correction(1, change), Correction(0.5, 0 * change)

    def total(shadow, correction):
        shades = [shade(geometry, lamp(position=(0, 0, 0), shadow=shadow))]
        return layer_of(shades, geometry.shading, correction).diffuse.sum()

    assert total(1, darkening) < total(0.5, darkening) < total(0, darkening) == total(0, None)
    assert total(0, dimming) == total(0, None) / 2
