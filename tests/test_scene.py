import cv2
import imageio.v3 as imageio
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import point, rig, sample_frames, write_exr, write_video

import relight
from relight.cache import Store, cache_folder
from relight.lighting import Lighting
from relight.scene.geometry import Lens
from relight.scene.head import Backbone
from relight.scene.relief import tidied
from relight.scene.steady import Blend

PAN = 5  # pixels a frame


@pytest.fixture(scope="module")
def pan_then_cut(tmp_path_factory):
    """Twelve frames panning right, then four of something else."""
    wide = sample_frames(1, (448, 252))[0]
    frames = [wide[30:210, 30 + PAN * n : 350 + PAN * n].copy() for n in range(12)]
    frames += [cv2.resize(wide[::-1, :150], (320, 180))] * 4
    return relight.Shot.open(write_video(tmp_path_factory.mktemp("pan") / "pan.mp4", frames))


def across(lighting, frame):
    """The first light's place in the picture, from 0 to 1."""
    x, _, z = lighting.lamps(frame)[0].position
    return 0.5 + x / z / lighting.geometry(frame).lens.half_width / 2


def test_the_subject_is_one_unit_away_and_nearer_than_the_room(shot):
    geometry = shot.geometry(0)
    assert np.median(geometry.depth[geometry.subject > 0.5]) == pytest.approx(1, abs=0.06)
    assert np.median(geometry.depth[geometry.subject < 0.5]) > 1.3
    np.testing.assert_allclose(np.linalg.norm(geometry.normals, axis=-1), 1, atol=1e-3)


def test_clicking_another_subject_moves_the_unit_and_the_matte(shot):
    geometry = Lighting(shot, rig(subject={"x": 0.1, "y": 0.2})).geometry(0)
    assert geometry.point_at(0.1, 0.2)[2] == pytest.approx(1, abs=1e-3)
    assert geometry.subject[45, 38] > 0.9
    assert geometry.subject[200, 192] < 0.1


@pytest.mark.parametrize(("anchor", "moves"), [("scene", True), ("point", True), ("camera", False)])
def test_a_light_stays_with_what_it_is_anchored_to(pan_then_cut, anchor, moves):
    light = point((0.1, 0, 1.5), anchor=anchor, follow={"x": 0.6, "y": 0.5})
    lighting = Lighting(pan_then_cut, rig(light))
    assert across(lighting, 11) - across(lighting, 0) == pytest.approx(
        -11 * PAN / 320 * moves, abs=0.03
    )


def test_analysis_starts_again_at_a_cut(pan_then_cut):
    assert [pan_then_cut.geometry(frame).first_frame for frame in (0, 11, 12, 15)] == [0, 0, 12, 12]
    np.testing.assert_allclose(pan_then_cut.geometry(15).to_camera, np.eye(4), atol=1e-6)


def test_a_featureless_shot_says_that_tracking_is_lost(tmp_path, caplog):
    shot = relight.Shot.open(
        write_video(tmp_path / "fog.mp4", [np.full((48, 64, 3), 120, np.uint8)] * 3)
    )
    relight.deliver(shot, rig(point()), tmp_path / "out.mp4", "preview")
    assert not shot.geometry(2).tracked
    assert "camera tracking was lost on 2 frames" in caplog.text


def test_a_moving_thing_leaves_no_ghost():
    texture = cv2.blur(np.random.default_rng(0).integers(0, 120, (96, 160, 3), np.uint8), (3, 3))

    def frame(left):
        image, maps = texture.copy(), np.zeros((96, 160, 1), np.float32)
        image[30:60, left : left + 30], maps[30:60, left : left + 30] = texture[:30, :30] + 130, 1
        return maps, image

    truth, image = frame(60)
    blend = Blend(image, 1)
    blend.add(*frame(52), 1)
    blend.add(*frame(68), 1)
    assert (np.abs(blend.maps() - truth) > 0.25).mean() < 0.005


def test_depth_takes_its_relief_from_the_normals():
    maps = np.zeros((64, 64, 7), np.float32)
    tilt = 0.3 * np.sin(np.arange(64) * np.pi / 8)
    maps[..., 1], maps[..., 3] = np.sin(tilt), -np.cos(tilt)
    log_depth = tidied(maps, np.zeros((64, 64, 3), np.uint8), Lens(0.05, 0.05))[32, :, 0]
    np.testing.assert_allclose(
        np.gradient(log_depth)[8:-8] / (0.1 / 64), np.tan(tilt)[8:-8], atol=0.04
    )


def test_the_users_own_passes_replace_the_estimate(tmp_path):
    imageio.imwrite(tmp_path / "plate.png", sample_frames(1)[0])
    depth = np.full((90, 160), 700.0)
    depth[:, 120:], depth[:20] = 2100, 0
    write_exr(tmp_path / "z.exr", depth)
    write_exr(tmp_path / "n.exr", np.broadcast_to([0.6, 0, -0.8], (90, 160, 3)))
    geometry = relight.Shot.open(
        tmp_path / "plate.png", depth=tmp_path / "z.exr", normals=tmp_path / "n.exr"
    ).geometry(0)
    np.testing.assert_allclose(geometry.depth[150, [100, 350]], [1, 3], rtol=0.01)
    np.testing.assert_allclose(geometry.normals[150, 100], [0.6, 0, -0.8], atol=0.01)
    assert geometry.sky[10, 100] == 1
    from_depth = relight.Shot.open(tmp_path / "plate.png", depth=tmp_path / "z.exr").geometry(0)
    np.testing.assert_allclose(from_depth.normals[150, 100], [0, 0, -1], atol=0.01)


def test_moge_focal_length_and_shift_are_recovered(tmp_path):
    """The graph has MoGe-2's inputs and outputs, and answers with a known scene."""
    depth = np.broadcast_to(np.linspace(2, 6, 224)[:, None], (224, 384))
    answers = {
        "points": Lens.of(1.7, 384 / 224).rays(384, 224) * depth[..., None] - (0, 0, 3.5),
        "normal": np.broadcast_to([0, 0.6, -0.8], (224, 384, 3)),
        "mask": depth < 5.5,
    }
    nodes = [
        helper.make_node(
            "Constant", [], [name], value=numpy_helper.from_array(np.float32(value)[None])
        )
        for name, value in answers.items()
    ]
    inputs = [
        helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, "height", "width"]),
        helper.make_tensor_value_info("num_tokens", TensorProto.INT64, []),
    ]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in answers]
    graph = helper.make_graph(nodes, "moge", inputs, outputs)
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)]),
        tmp_path / "model.onnx",
    )
    imageio.imwrite(tmp_path / "plate.png", sample_frames(1, (384, 224))[0])
    geometry = relight.Shot.open(tmp_path / "plate.png", moge=tmp_path).geometry(0)
    assert geometry.lens.half_width == pytest.approx(Lens.of(1.7, 384 / 224).half_width, rel=0.01)
    assert geometry.depth[168, 192] / geometry.depth[56, 192] == pytest.approx(5 / 3, rel=0.1)
    assert geometry.sky[220, 192] == 1


def test_a_missing_backbone_says_how_to_supply_one(tmp_path, monkeypatch):
    monkeypatch.setenv("RELIGHT_BACKBONE", str(tmp_path))
    with pytest.raises(relight.RelightError, match="set RELIGHT_BACKBONE"):
        Backbone()


def test_the_cache_keeps_under_its_cap_and_rebuilds_a_damaged_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("RELIGHT_CACHE", str(tmp_path / "a"))
    monkeypatch.setenv("RELIGHT_CACHE_GB", "0.001")
    store = Store("test")
    for number in range(30):
        store.get(str(number), lambda: {"data": np.ones(100_000, np.uint8)})
    assert 500_000 < sum(file.stat().st_size for file in tmp_path.rglob("*.npz")) <= 1_000_000

    # Under another folder's name, nothing is in memory.
    (tmp_path / "a").rename(tmp_path / "b")
    monkeypatch.setenv("RELIGHT_CACHE", str(tmp_path / "b"))
    (newest,) = cache_folder().rglob("*-29.npz")
    newest.write_bytes(newest.read_bytes().replace(b"\1" * 8, b"\2" * 8, 1))
    remade = {"data": np.zeros(1)}
    assert Store("test").get("28", lambda: remade)["data"].sum() == 100_000
    assert Store("test").get("29", lambda: remade) is remade
