import json
import os
import shutil
import subprocess
import sys
from unittest.mock import patch

import imageio.v3 as imageio
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from small_wan import small_wan
from support import point, rendered, rig, sample_frames

from relight import Shot
from relight.dit import weights
from relight.runtime import asset
from relight.scene.estimator import BuiltInEstimator
from relight.training import ablations, loop
from relight.training.__main__ import main

SMALL = ["--width=64", "--height=48", "--frames=2", "--cameras=1", "--lights=3", "--seed=7"]
SHORT = ["--steps=3", "--batch=1"]


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module", autouse=True)
def brief_validation():
    with patch.object(loop, "VALIDATION_BATCHES", 1):
        yield


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    assert run("generate", folder, "--scenes", 2, *SMALL) == 0
    return folder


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


def test_head_training_resumes_exactly_on_any_workers_and_its_weights_load(clips, tmp_path):
    for folder, stops in (("straight", [4]), ("resumed", [2, 4])):
        for steps in stops:
            words = ["--steps", steps, "--batch=2", f"--workers={len(stops) - 1}"]
            assert run("head", clips, "-o", tmp_path / folder, *words) == 0
    straight, resumed = (
        load_file(tmp_path / name / "head.safetensors") for name in ("straight", "resumed")
    )
    assert all(torch.equal(straight[name], resumed[name]) for name in straight)
    assert (tmp_path / "resumed/validation.jpg").exists()
    words = ["--start", tmp_path / "resumed", "--steps=1", "--batch=2", "--rate=0"]
    assert run("head", clips, "-o", tmp_path / "carried", *words) == 0
    carried = load_file(tmp_path / "carried/head.safetensors")
    assert all(torch.equal(carried[name], resumed[name]) for name in resumed)
    estimator = BuiltInEstimator(tmp_path / "resumed/head.safetensors")
    assert estimator.estimate(0, np.zeros((48, 64, 3), np.uint8), 4 / 3).maps.shape == (48, 64, 7)


@pytest.fixture(scope="module")
def base(clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")
    assert run("autoencoder", clips, "-o", folder / "autoencoder", *SHORT) == 0
    assert run("base", clips, "-o", folder, "--start", folder / "autoencoder", *SHORT) == 0
    return folder


def test_the_three_stages_make_a_model_that_renders(clips, base, shot, tmp_path):
    assert run("adapter", clips, "-o", tmp_path, "--start", base, *SHORT) == 0
    before, after = (load_file(folder / "dit.safetensors") for folder in (base, tmp_path))
    changed = [n for n in before.keys() & after.keys() if not torch.equal(before[n], after[n])]
    assert changed
    assert all(".attn1." in name for name in changed)

    def draft(model):
        return rendered(shot, rig(point()), "draft", frames=range(1), model=model)

    ours = draft(tmp_path)
    assert np.isfinite(ours).all()
    assert not np.array_equal(ours, draft(None))
    shutil.copy(asset("weights/dit.safetensors"), tmp_path)
    np.testing.assert_array_equal(draft(tmp_path), draft(None))


def test_two_processes_train_one_model(clips, base, tmp_path):
    words = ["adapter", clips, "--start", base, *SHORT, "-o"]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run(
        [*launch, "-m", "--", "relight.training", *map(str, words), tmp_path / "two"],
        env=os.environ | {"RELIGHT_DEVICE": "cpu"},
        check=True,
    )
    assert run(*words, tmp_path / "one") == 0
    one, two = (load_file(tmp_path / name / "dit.safetensors") for name in ("one", "two"))
    # The second process draws its own examples, so its gradients must show.
    apart = (one["light_adapter.weight"] - two["light_adapter.weight"]).abs().max()
    assert 0 < apart < 0.01


def test_an_adapter_on_wan_trains_saves_loads_and_renders(clips, tmp_path):
    wan = small_wan(tmp_path / "wan")
    words = ["--wan", wan, "--prompt", "a room", "--steps=2", "--batch=1", "--rate=0.5"]
    assert run("adapter", clips, "-o", tmp_path / "adapter", *words) == 0
    saved = load_file(tmp_path / "adapter/dit.safetensors")
    assert not any(name.startswith("autoencoder") or ".ffn." in name for name in saved)
    assert saved["transformer.blocks.0.attn1.to_out.0.lora_B.default.weight"].any()

    imageio.imwrite(tmp_path / "still.png", sample_frames(1)[0])
    still = Shot.open(tmp_path / "still.png")
    plain, prompted = (
        rendered(still, rig(point()), "draft", model=tmp_path / "adapter", prompt=prompt)
        for prompt in ("", "a room")
    )
    assert np.isfinite(prompted).all()
    assert not np.array_equal(plain, prompted)

    autoencoder = weights.load(tmp_path / "adapter/dit.safetensors").autoencoder
    one_plane_each = torch.eye(5)[:, None, :4, None, None].expand(5, 3, 4, 16, 16)
    *lit, dark = autoencoder.encode_groups(one_plane_each)
    assert all((latent - dark).abs().max() > 1e-4 for latent in lit)


def test_the_shipped_model_brings_rendered_clips_nearer_the_truth(clips, capsys):
    assert run("evaluate", clips) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["final_psnr"] > figures["unlit_psnr"]


def test_the_experiments_give_sheets_and_a_figure_for_each_variant(
    clips, base, clip, tmp_path, monkeypatch
):
    monkeypatch.setattr(ablations, "BATCHES", 1)
    words = ["--start", base, "--footage", clip, "--steps=1", "--batch=1"]
    assert run("experiments", clips, "-o", tmp_path, *words) == 0
    results = json.loads((tmp_path / "ablations.json").read_text())
    assert set(results) == {*ablations.VARIANTS, "shipped"}
    assert results["shipped"]["mpli_alone"] != results["shipped"]["neither"]
    assert weights.load(tmp_path / "planes_8/dit.safetensors").planes == 8
    assert imageio.imread(tmp_path / "figure3.jpg").shape == (4 * 180, 5 * 320, 3)
