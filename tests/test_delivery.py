import os
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms
from support import (
    RIGHT,
    decoded,
    numbered_frames,
    point,
    read_exr,
    rendered,
    rig,
    sample_frames,
    write_exr,
    write_video,
)

from relight import RelightError, Shot, deliver
from relight.choices import PASSES, QUALITIES
from relight.footage import open_source, write_images
from relight.footage.quantise import quantised
from relight.footage.source import as_float

OUTPUTS = [
    ("mp4", None, "h264", "yuv420p"),
    ("mp4", "hevc", "hevc", "yuv420p10le"),
    ("mov", None, "prores", "yuv422p10le"),
    ("mov", "prores4444", "prores", "yuv444p12le"),
]
BRIGHTER = rig(existing={"subject": {"exposure": 0.5}, "background": {"exposure": 0.5}})


def clicks(path):
    """When each audio track clicks, in seconds after the first frame."""
    found, start = [], decoded(path)[0].time
    with av.open(str(path)) as container:
        count = len(container.streams.audio)
    for track in range(count):
        with av.open(str(path)) as container:
            frames = [
                av.AudioResampler("fltp").resample(f)[0] for f in container.decode(audio=track)
            ]
        loudest = max(frames, key=lambda frame: frame.to_ndarray().max())
        found.append(loudest.time + loudest.to_ndarray()[0].argmax() / loudest.rate - start)
    return found


@pytest.mark.parametrize(("suffix", "codec", "name", "layout"), OUTPUTS)
def test_video_keeps_timing_tags_timecode_and_every_track(tmp_path, suffix, codec, name, layout):
    stamps = [0, 1, 2, 5, 6, 9, 10, 11]
    tags = {"colorspace": 1, "color_primaries": 1, "color_trc": 1, "color_range": 1}
    source = write_video(
        tmp_path / "in é #1 100%.mov",
        sample_frames(8, (96, 64)),
        stamps=stamps,
        sounds=["aac", "pcm_s16le"],
        metadata={"timecode": "01:02:03:04"},
        sample_aspect_ratio=Fraction(4, 3),
        **tags,
    )
    shot, output = Shot.open(source), tmp_path / f"out %d #.{suffix}"
    deliver(shot, BRIGHTER, output, "preview", codec=codec)
    frames, result = decoded(output), open_source(output)
    assert [frame.time for frame in frames] == pytest.approx(
        [stamp / 25 for stamp in stamps], abs=1e-3
    )
    assert frames[0].format.name == layout
    assert {tag: getattr(frames[0], tag) for tag in tags} == tags
    assert (result.timecode, result.pixel_aspect) == ("01:02:03:04", Fraction(4, 3))
    assert clicks(output) == pytest.approx([0.2, 0.2], abs=0.003)
    with av.open(f"file:{output}") as container:
        assert container.streams.video[0].codec_context.codec.canonical_name == name
    written = np.stack([as_float(plate.codes) for plate in result.read()])
    assert np.abs(written - rendered(shot, BRIGHTER)).mean() < 3 / 255


@pytest.mark.parametrize("suffix", ["mp4", "mov"])
def test_a_range_keeps_its_timecode_and_its_sound_in_sync(tmp_path, suffix):
    source = write_video(
        tmp_path / "in.mov",
        numbered_frames(20),
        sounds=["aac", "pcm_s16le"],
        metadata={"timecode": "00:59:59:23"},
    )
    deliver(Shot.open(source), rig(), tmp_path / f"out.{suffix}", "preview", frames=range(3, 12))
    result = open_source(tmp_path / f"out.{suffix}")
    assert (len(result), result.timecode) == (9, "01:00:00:01")
    assert clicks(tmp_path / f"out.{suffix}") == pytest.approx([0.08, 0.08], abs=0.003)


@pytest.mark.parametrize("color_range", [1, 2])
def test_unlit_video_keeps_its_own_samples(tmp_path, color_range):
    source = write_video(tmp_path / "in.mp4", numbered_frames(40)[::13], color_range=color_range)
    deliver(Shot.open(source), rig(), tmp_path / "out.mp4", "preview")
    for before, after in zip(decoded(source), decoded(tmp_path / "out.mp4"), strict=True):
        assert after.color_range == before.color_range or color_range == 1
        assert abs((after.to_ndarray().astype(float) - before.to_ndarray()).mean()) < 0.1


@pytest.mark.parametrize(("suffix", "codec"), [output[:2] for output in OUTPUTS])
def test_odd_sizes_and_rotation(tmp_path, suffix, codec):
    frames = sample_frames(2, (99, 67))
    source = write_video(
        tmp_path / "in.mp4", frames, layout="yuv444p", prepare=lambda v: v.set_display_rotation(90)
    )
    deliver(Shot.open(source), rig(), tmp_path / f"out.{suffix}", "preview", codec=codec)
    (_, result) = rendered(Shot.open(tmp_path / f"out.{suffix}"), rig())
    assert np.abs(255 * result - np.rot90(frames[1])).mean() < 6


@pytest.mark.parametrize("suffix", ["mp4", "mov"])
def test_interlaced_video_keeps_both_fields_and_its_flags(tmp_path, suffix):
    combed = np.zeros((64, 64, 3), np.uint8)
    combed[::2] = 150
    source = write_video(
        tmp_path / "in.mp4", [combed] * 3, options={"flags": "+ildct+ilme", "x264opts": "tff=1"}
    )
    deliver(Shot.open(source), BRIGHTER, tmp_path / f"out.{suffix}", "preview")
    frame = decoded(tmp_path / f"out.{suffix}")[1]
    assert frame.interlaced_frame
    np.testing.assert_allclose(
        frame.to_ndarray(format="rgb24")[30:34, 9, 1], [176, 0, 176, 0], atol=4
    )


def test_alpha_is_kept(tmp_path):
    alpha = np.broadcast_to(np.arange(64, dtype=np.uint8) * 4, (48, 64))
    Image.fromarray(np.dstack([numbered_frames(20)[19], alpha])).save(tmp_path / "in.png")
    for name in ("out.mov", "out.png", "out.exr"):
        deliver(Shot.open(tmp_path / "in.png"), BRIGHTER, tmp_path / name, "preview")
        np.testing.assert_allclose(
            as_float(next(open_source(tmp_path / name).read()).alpha), alpha / 255, atol=0.002
        )


@pytest.mark.parametrize(("transfer", "name"), [(16, "PQ"), (18, "HLG")])
def test_phone_hdr_is_lit_in_linear_light_and_stays_hdr(tmp_path, transfer, name):
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    source = write_video(
        tmp_path / "in.mov",
        numbered_frames(40)[38:],
        "libx265",
        "yuv420p10le",
        # With B-frames, x265 gives so short a clip random decoding times.
        options={"x265-params": "log-level=none", "bf": "0"},
        **tags,
    )
    deliver(Shot.open(source), BRIGHTER, tmp_path / "out.mp4", "preview")
    shots = Shot.open(source), Shot.open(tmp_path / "out.mp4")
    before, after = (
        shot.space.to_linear(next(shot.source.read()).codes)[30, 40, 1] for shot in shots
    )
    assert (shots[1].space.name, shots[1].source.is_deep) == (name, True)
    assert after == pytest.approx(before * 2**0.5, rel=0.03)


def test_without_lights_a_lossless_output_is_the_source(tmp_path, shot, plates):
    random = np.random.default_rng(0)
    deep = random.integers(0, 65536, (9, 11, 3), np.uint16)
    cv2.imwrite(str(tmp_path / "in.png"), deep)
    for name in ("out.png", "out.tif"):
        deliver(Shot.open(tmp_path / "in.png", color_space="S-Log3"), rig(), tmp_path / name)
        np.testing.assert_array_equal(cv2.imread(str(tmp_path / name), -1), deep)
    for dtype in (np.float16, np.float32):
        source = write_exr(tmp_path / "in.exr", random.normal(0, 50, (9, 11, 4)), dtype)
        deliver(Shot.open(source, color_space="ACEScg"), rig(), tmp_path / "out.exr")
        np.testing.assert_array_equal(read_exr(tmp_path / "out.exr"), read_exr(source))
    deliver(shot, rig(), tmp_path / "frames/a.png")
    np.testing.assert_array_equal(rendered(Shot.open(tmp_path / "frames"), rig()), plates)


def test_a_photos_colour_profile_is_kept(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(numbered_frames(1)[0]).save(tmp_path / "in.jpg", icc_profile=profile)
    for name in ("out.png", "out.jpg", "out.tif"):
        deliver(Shot.open(tmp_path / "in.jpg"), BRIGHTER, tmp_path / name, "preview")
    assert [Image.open(tmp_path / name).info["icc_profile"] for name in ("out.png", "out.jpg")] == [
        profile
    ] * 2


@pytest.fixture(scope="module")
def aces_shot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aces")
    for number, frame in enumerate(sample_frames(2, (160, 90)), start=1001):
        write_exr(folder / f"plate.{number}.exr", 6 * (frame / 255) ** 2.2)
    return Shot.open(folder, color_space="ACEScg")


@pytest.mark.parametrize("quality", QUALITIES)
def test_in_exr_the_plate_and_the_lights_add_up_to_the_result(tmp_path, aces_shot, quality):
    lights = rig(
        point(intensity=2),
        point(mute=True),
        point(RIGHT, -0.1),
        existing={"background": {"exposure": -1}},
    )
    deliver(aces_shot, lights, tmp_path / "a_####.exr", quality, passes=PASSES, frames=range(1, 2))
    files = {file.name.removesuffix("1002.exr"): read_exr(file) for file in tmp_path.iterdir()}
    labels = "light light1 light3 plate depth normals albedo matte mpli1 mpli2 mpli3 mpli4".split()  # noqa: SIM905
    assert set(files) == {"a_", *(f"a.{label}." for label in labels)}
    assert {pixels.shape[:2] for pixels in files.values()} == {(90, 160)}
    np.testing.assert_allclose(
        files["a.plate."] + files["a.light1."] + files["a.light3."],
        files["a_"],
        rtol=3e-3,
        atol=4e-3,
    )
    assert files["a_"].max() > 1.5
    assert files["a.light3."].mean() < 0


def test_linear_footage_is_not_dark_or_clipped_in_a_display_format(tmp_path):
    source = write_exr(tmp_path / "in.exr", np.array([0.18, 1.5, 6]).repeat(3).reshape(1, 3, 3))
    deliver(Shot.open(source), rig(), tmp_path / "out.png")
    grey, bright, brighter = cv2.imread(str(tmp_path / "out.png"), -1)[0, :, 0] / 65535
    assert grey == pytest.approx(0.4614, abs=0.001)
    assert 0.9 < bright < brighter < 1


def test_dither_hides_steps_and_leaves_whole_codes_alone():
    assert quantised(np.full((64, 64), 100.3, np.float32), 8).mean() == pytest.approx(
        100.3, abs=0.02
    )
    assert (quantised(np.full((64, 64), 100, np.float32), 8) == 100).all()


def test_a_review_clip_is_the_plate_beside_the_result(tmp_path, shot, plates):
    deliver(shot, BRIGHTER, tmp_path / "review.mp4", "preview", review=True)
    both = rendered(Shot.open(tmp_path / "review.mp4"), rig())
    assert (
        np.abs(both - np.concatenate([plates, rendered(shot, BRIGHTER)], axis=2)).mean() < 3 / 255
    )
    assert clicks(tmp_path / "review.mp4") == pytest.approx([0.2], abs=0.003)


def interrupt_at(count):
    def progress(done):
        if done == count:
            raise KeyboardInterrupt

    return progress


def test_an_interrupted_video_leaves_the_old_file(tmp_path, shot):
    (tmp_path / "out.mp4").write_text("yesterday's")
    with pytest.raises(KeyboardInterrupt):
        deliver(shot, rig(), tmp_path / "out.mp4", progress=interrupt_at(5))
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "out.mp4": "yesterday's"
    }


def test_an_interrupted_sequence_resumes_but_a_changed_rig_starts_again(tmp_path, shot):
    def written():
        return {file.name: file.stat().st_ino for file in tmp_path.iterdir()}

    with pytest.raises(KeyboardInterrupt):
        deliver(shot, rig(point()), tmp_path / "a.png", "preview", progress=interrupt_at(2))
    started = written()
    assert 2 <= len(started) < 10
    deliver(shot, rig(point()), tmp_path / "a.png", "preview")
    finished = written()
    assert len(finished) == 10
    assert started.items() <= finished.items()
    deliver(shot, rig(point(RIGHT)), tmp_path / "a.png", "preview")
    assert not finished.items() & written().items()


def test_a_full_disk_is_one_message_and_no_partial_file(tmp_path, shot, monkeypatch):
    def fill_up(path, contents):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(write_images.Path, "write_bytes", fill_up)
    with pytest.raises(RelightError, match="could not be written: No space left"):
        deliver(shot, rig(), tmp_path / "a.png")
    assert not list(tmp_path.iterdir())


def test_the_source_is_never_overwritten(tmp_path, shot, aces_shot):
    os.link(shot.source.path, tmp_path / "link.mp4")
    for each, output in (
        (shot, tmp_path / "link.mp4"),
        (aces_shot, aces_shot.source.path / "plate.exr"),
    ):
        with pytest.raises(RelightError, match="never overwritten"):
            deliver(each, rig(), output)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.doc", {}, "must end in"),
        ("a.mp4", {"codec": "prores"}, "needs a name ending in .mov"),
        ("a.png", {"codec": "h264"}, "needs a video's name"),
        ("a.exr", {"passes": ["z"]}, 'pass "z"'),
    ],
)
def test_an_impossible_output_is_refused(tmp_path, shot, name, options, message):
    with pytest.raises(RelightError, match=message):
        deliver(shot, rig(), tmp_path / name, **options)
