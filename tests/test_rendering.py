import shutil
from concurrent.futures import ThreadPoolExecutor

import imageio.v3 as imageio
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    LEFT,
    RIGHT,
    added,
    centre,
    keys,
    point,
    rendered,
    rig,
    sample_frames,
    write_video,
)

import relight
from relight.cache import Store
from relight.choices import QUALITIES
from relight.dit import pipeline
from relight.footage.curves import srgb_to_linear
from relight.relit import Relit
from relight.rendering import Renderer
from relight.runtime import asset

every_quality = pytest.mark.parametrize("quality", QUALITIES)
SWEEP = rig(point(keys((0, LEFT), (0.36, RIGHT))))


@every_quality
def test_light_comes_from_where_it_is_and_follows_its_keys(shot, quality):
    light = added(shot, SWEEP, quality, range(10))
    assert light.shape == (10, 180, 320, 3)
    assert light.dtype == np.float32
    assert centre(light[0]) + 0.05 < centre(light[9])


@every_quality
def test_light_is_linear_in_intensity_and_keeps_its_colour(shot, plates, quality):
    once, twice = (
        added(shot, rig(point(intensity=i, color=(1, 0, 0))), quality)[0] for i in (0.05, 0.1)
    )
    below_knee = (srgb_to_linear(plates[0]) + twice).max(axis=-1) < 0.59
    np.testing.assert_allclose(twice[below_knee], 2 * once[below_knee], atol=3e-4)
    assert once[..., 0].mean() > 1e-3
    assert not once[..., 1:].any()


@every_quality
def test_a_light_keyed_off_adds_nothing_on_that_frame(shot, plates, quality):
    strobe = rig(point(intensity=keys((0, 0.2), (0.08, 0), (0.12, 0.2), ease="hold")))
    frames = rendered(shot, strobe, quality, frames=range(4))
    assert [np.array_equal(frames[n], plates[n]) for n in range(4)] == [False, False, True, False]


def test_each_quality_is_its_own_and_predicts_the_next(shot):
    preview, draft, final = (added(shot, rig(point()), quality) for quality in QUALITIES)
    assert np.abs(draft - preview).mean() > 0.01 * preview.mean()
    assert np.abs(final - draft).mean() > 0.01 * draft.mean()
    assert final.sum() == pytest.approx(draft.sum(), rel=0.1)
    assert draft.sum() == pytest.approx(preview.sum(), rel=0.4)  # it adds the room's bounce


@given(st.integers(0, 9), st.integers(1, 4), st.sampled_from(QUALITIES))
@settings(max_examples=10)
def test_any_range_matches_the_whole_run(shot, start, length, quality):
    frames = range(start, min(start + length, 10))
    whole = rendered(shot, SWEEP, quality)
    np.testing.assert_array_equal(rendered(shot, SWEEP, quality, frames=frames), whole[frames])


def test_an_edit_renders_again_only_the_windows_it_touches(shot, monkeypatch):
    def ending_on(position):
        return rig(point(keys((0.32, (-0.3, -0.3, 0.4)), (0.36, position))))

    rendered(shot, ending_on(LEFT), "draft")
    calls, correct = [], pipeline.correct
    monkeypatch.setattr(pipeline, "correct", lambda *args: calls.append(1) or correct(*args))
    rendered(shot, ending_on(RIGHT), "draft")
    assert len(calls) == 2  # of the windows about frames 0, 4, 8 and 12, the last two hold frame 9


def test_windows_in_batches_give_the_same_frames_in_any_range(clip, shot, tmp_path, monkeypatch):
    alone = rendered(shot, SWEEP, "final")
    monkeypatch.setattr(pipeline, "batch_size", lambda model: 3)
    whole, part = (
        rendered(relight.Shot.open(shutil.copy(clip, tmp_path / name)), SWEEP, "final", frames=span)
        for name, span in (("a.mp4", None), ("b.mp4", range(8, 10)))
    )
    np.testing.assert_array_equal(part, whole[8:])
    np.testing.assert_allclose(whole, alone, atol=0.01)


def test_rendering_leaves_torch_its_threads(shot):
    before = torch.get_num_threads()
    rendered(shot, rig(point((0.2, 0.1, 0.3))), "draft")
    with ThreadPoolExecutor(1) as fresh:
        assert fresh.submit(torch.get_num_threads).result() == torch.get_num_threads() == before


EDITS = {
    "position": rig(point(RIGHT), point()),
    "colour": rig(point(color=(0.2, 1, 0.4)), point()),
    "intensity": rig(point(intensity=0.9), point()),
    "type": rig(point(type="spot"), point()),
    "size": rig(point(size=0.4), point()),
    "shadow": rig(point(shadow=0), point()),
    "anchor": rig(point(anchor="camera"), point()),
    "affects": rig(point(affects="subject"), point()),
    "removal": rig(point()),
    "subject": rig(point(), point(), subject={"time": 0, "x": 0.1, "y": 0.1}),
    "existing": rig(point(), point(), existing={"background": {"exposure": -2}}),
}


def test_after_any_edit_a_cached_draft_equals_a_fresh_one(clip, shot, tmp_path, monkeypatch):
    def draft(of, lights):
        return rendered(of, lights, "draft", frames=range(4, 5))

    unedited = draft(shot, rig(point(), point()))
    cached = {name: draft(shot, edited) for name, edited in EDITS.items()}
    copy, get = relight.Shot.open(shutil.copy(clip, tmp_path)), Store.get

    def never_a_window(store, name, make, on_disk=True):
        return make() if name.startswith(("window", "plate")) else get(store, name, make, on_disk)

    monkeypatch.setattr(Store, "get", never_a_window)
    for name, edited in EDITS.items():
        assert not np.array_equal(cached[name], unedited), name
        np.testing.assert_array_equal(cached[name], draft(copy, edited), name)


def test_after_any_edit_a_preview_that_inherits_equals_a_fresh_one(shot):
    plate, earlier = next(shot.source.read()), Renderer(shot, rig(point(), point()), "preview")
    Relit(earlier.lighting, 0, plate).encoded()
    for name, edited in EDITS.items():
        renderer = Renderer(shot, edited, "preview")
        renderer.lighting.inherit(earlier.lighting, 0)
        fresh = rendered(shot, edited, frames=range(1))[0]
        np.testing.assert_array_equal(Relit(renderer.lighting, 0, plate).encoded(), fresh, name)
        assert renderer.recipe(0) != earlier.recipe(0), name


@pytest.mark.parametrize("moved", [3, 12])
def test_frames_with_the_same_recipe_are_the_same(tmp_path, moved):
    shot = relight.Shot.open(write_video(tmp_path / "clip.mp4", sample_frames(1, (64, 48)) * 16))
    jump = keys((0, LEFT), (moved / 25, RIGHT), ((moved + 1) / 25, LEFT), ease="hold")
    rigs = rig(point(LEFT)), rig(point(jump))
    renderers = [Renderer(shot, each, "draft") for each in rigs]
    before, after = (rendered(shot, each, "draft") for each in rigs)
    kept = [n for n in range(16) if renderers[0].recipe(n) == renderers[1].recipe(n)]
    assert len(kept) == 3
    np.testing.assert_array_equal(before[kept], after[kept])


def test_a_model_comes_from_a_folder_or_the_hub(shot, monkeypatch):
    asked = []

    def download(*names):
        asked.append(names)
        return asset("weights/dit.safetensors")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    from_hub, shipped = (
        rendered(shot, rig(point()), "draft", frames=range(1), model=m) for m in ("me/mine", None)
    )
    assert asked == [("me/mine", "dit.safetensors")]
    np.testing.assert_array_equal(from_hub, shipped)
    with pytest.raises(relight.RelightError, match=r"no dit\.safetensors in this folder"):
        relight.render(shot, rig(), model=asset("sample"))
    with pytest.raises(relight.RelightError, match="trained on Wan reads a prompt"):
        relight.render(shot, rig(), prompt="a room")


def test_running_out_of_device_memory_is_said_plainly(shot, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(pipeline, "encode", exhausted)
    with pytest.raises(relight.RelightError, match="ran out of memory"):
        rendered(shot, rig(point((0.1, 0.2, 0.3))), "draft")


@pytest.mark.parametrize("size", [(97, 211), (400, 31), (3, 2)])
def test_any_shape_renders_at_every_quality(tmp_path, size):
    imageio.imwrite(tmp_path / "still.png", sample_frames(1, size)[0])
    shot = relight.Shot.open(tmp_path / "still.png")
    for quality in QUALITIES:
        (frame,) = relight.render(shot, rig(point()), quality)
        assert frame.shape == (*size[::-1], 3)
        assert 0 <= frame.min() <= frame.max() <= 1


def test_a_light_can_be_kept_to_the_subject_the_background_or_a_matte(shot, tmp_path):
    both, subject, background = (
        added(shot, rig(point(intensity=0.02, affects=side)))[0]
        for side in ("both", "subject", "background")
    )
    assert np.abs(subject + background - both).mean() < 0.02 * both.mean()
    assert subject[:20, :20].max() < 0.05 * both[:20, :20].max()
    assert subject[140:, 150:170].sum() > 0.9 * both[140:, 150:170].sum()
    matte = np.zeros((90, 160), np.uint8)
    matte[:, 80:] = 255
    imageio.imwrite(tmp_path / "matte.png", matte)
    half = added(shot, rig(point(intensity=0.02, matte=str(tmp_path / "matte.png"))))[0]
    assert not half[:, :155].any()
    np.testing.assert_allclose(half[:, 165:], both[:, 165:], atol=1e-6)


def test_existing_light_dims_on_the_background_alone(shot, plates):
    dimmed = rendered(shot, rig(existing={"background": {"exposure": -2}}), frames=range(1))[0]
    ratio = srgb_to_linear(dimmed).sum(-1) / srgb_to_linear(plates[0]).sum(-1)
    assert np.median(ratio[:20, :20]) == pytest.approx(0.25, abs=0.02)
    assert np.median(ratio[140:, 150:170]) == pytest.approx(1, abs=0.03)


def test_replaced_footage_is_analysed_again(tmp_path):
    frame, path = sample_frames(1)[0], tmp_path / "still.png"
    imageio.imwrite(path, frame)
    before = relight.Shot.open(path).geometry(0).depth
    imageio.imwrite(path, frame[:, ::-1])
    fresh = relight.Shot.open(shutil.copy(path, tmp_path / "copy.png")).geometry(0).depth
    np.testing.assert_array_equal(relight.Shot.open(path).geometry(0).depth, fresh)
    assert not np.allclose(before, fresh)


def test_bad_arguments_fail_at_the_call(shot):
    with pytest.raises(relight.RelightError, match='quality "best"'):
        relight.render(shot, rig(), "best")
    with pytest.raises(relight.RelightError, match="within the shot's 0:10"):
        relight.render(shot, rig(), frames=range(5, 11))
