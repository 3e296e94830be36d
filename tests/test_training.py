import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support import point, rendered, rig

from relight import Light
from relight.scene.estimator import BuiltInEstimator
from relight.training.__main__ import main
from relight.training.scenes import tracer
from relight.training.scenes.meshes import Material, box

SMALL = [
    "--width",
    "64",
    "--height",
    "48",
    "--frames",
    "2",
    "--cameras",
    "1",
    "--lights",
    "3",
    "--seed",
    "7",
]


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    assert run("generate", folder, "--scenes", 2, *SMALL) == 0
    return folder


def test_a_traced_lamp_has_the_same_unit_as_the_previews():
    wall = tracer.meshes([box((9, 9, 1), (0, -4.5, 2.5), Material(np.full(3, 0.5)))])
    lamp = Light(position=(0, 0, -0.5), intensity=0.9, size=0.01).at(0).moved(np.diag([2, 2, 2, 1]))
    traced = tracer.Tracer(wall, [], [tracer.lamp_emitter(lamp, unit=2)])
    radiance = traced.direct(tracer.View(np.eye(4), 20, 4, 4), samples=64, seed=0)
    assert radiance.mean() == pytest.approx(0.5 * 0.9 / 1.5**2, rel=0.02)


def test_generation_is_seeded_shardable_and_resumable(clips, tmp_path):
    assert run("generate", tmp_path, "--scenes", 2, "--shard", 1, 2, *SMALL) == 0
    (made,) = tmp_path.glob("*.npz")
    ours, theirs = np.load(made), np.load(clips / made.name)
    assert ours["added"].shape == (2, 3, 48, 64, 3)
    for name in ("source", "added", "depth", "normals", "albedo", "poses"):
        np.testing.assert_array_equal(ours[name], theirs[name])
    behind_camera, fixed, varying = json.loads(str(ours["rig"]))["lights"]
    assert behind_camera["position"][2] <= 0
    assert ["time" in json.dumps(light) for light in (fixed, varying)] == [False, True]

    written = made.stat().st_mtime_ns
    assert run("generate", tmp_path, "--scenes", 2, "--shard", 1, 2, *SMALL) == 0
    assert made.stat().st_mtime_ns == written
    assert run("generate", tmp_path, "--scenes", 2, *SMALL, "--seed", 8) == 1


def test_head_training_resumes_exactly_and_its_weights_load(clips, tmp_path):
    for folder, stops in (("straight", [4]), ("resumed", [2, 4])):
        for steps in stops:
            assert run("head", clips, "-o", tmp_path / folder, "--steps", steps, "--batch", 2) == 0
    straight, resumed = (
        load_file(tmp_path / name / "head.safetensors") for name in ("straight", "resumed")
    )
    assert all(torch.equal(straight[name], resumed[name]) for name in straight)
    assert (tmp_path / "resumed/validation.jpg").exists()
    estimator = BuiltInEstimator(tmp_path / "resumed/head.safetensors")
    assert estimator.estimate(0, np.zeros((48, 64, 3), np.uint8), 4 / 3).maps.shape == (48, 64, 7)


def test_the_three_stages_make_a_model_that_renders(clips, shot, tmp_path, capsys):
    short = ["--steps", 3, "--batch", 1]
    assert run("autoencoder", clips, "-o", tmp_path / "a", *short) == 0
    assert run("base", clips, "-o", tmp_path / "b", "--start", tmp_path / "a", *short) == 0
    assert run("adapter", clips, "-o", tmp_path / "c", "--start", tmp_path / "b", *short) == 0
    base, adapted = (load_file(tmp_path / name / "dit.safetensors") for name in "bc")
    changed = [
        name for name in base if name in adapted and not torch.equal(base[name], adapted[name])
    ]
    assert changed
    assert all(".attn1." in name for name in changed)
    ours, shipped = (
        rendered(shot, rig(point()), "draft", frames=range(1), model=m)
        for m in (tmp_path / "c", None)
    )
    assert np.isfinite(ours).all()
    assert not np.array_equal(ours, shipped)

    capsys.readouterr()
    assert run("evaluate", clips) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["preview_psnr"] > figures["unlit_psnr"]
