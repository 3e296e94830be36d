from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from support import number_of, numbered_frames, rendered, rig, write_exr, write_video

from relight import RelightError, Shot
from relight.footage import open_source
from relight.footage.color import find_space
from relight.footage.source import Cursor, as_float
from relight.footage.timecode import advanced
from relight.footage.views import find_view

QUIET_HEVC = {"x265-params": "log-level=none:keyint=8"}
FORMATS = [
    ("a.mp4", "libx264", "yuv420p", {"g": "8", "bf": "3"}),
    ("a.mov", "libx265", "yuv420p10le", QUIET_HEVC),
    ("a.mov", "prores_ks", "yuv422p10le", {}),
    ("a.mkv", "ffv1", "gbrp16le", {}),
    ("a.mkv", "ffv1", "gray", {}),
    ("a.mkv", "libsvtav1", "yuv420p", {"g": "8"}),
    ("a.webm", "libvpx-vp9", "yuv420p", {"g": "8"}),
    ("a.avi", "libx264", "yuv420p", {"g": "8", "bf": "3"}),
    ("a.avi", "mjpeg", "yuvj420p", {}),
    ("a.mxf", "dnxhd", "yuv422p", {"profile": "dnxhr_sq"}),
    ("a.ts", "libx264", "yuv420p", {"g": "8"}),
]


@pytest.mark.parametrize(("name", "codec", "layout", "options"), FORMATS)
def test_every_format_seeks_to_the_exact_frame(tmp_path, name, codec, layout, options):
    source = open_source(
        write_video(
            tmp_path / name, numbered_frames(30, (256, 128)), codec, layout, options=options
        )
    )
    assert (len(source), source.width, source.height) == (30, 256, 128)
    np.testing.assert_allclose(source.times, np.arange(30) / 25, atol=1e-3)
    every = [plate.codes for plate in source.read()]
    assert [number_of(codes) for codes in every] == list(range(30))
    cursor = Cursor(source)
    for frame in (17, 3, 29, 8, 7, 7, 0, 23):
        np.testing.assert_array_equal(cursor.plate(frame).codes, every[frame])


def test_gif(tmp_path):
    first, *rest = map(Image.fromarray, numbered_frames(5))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=100)
    source = open_source(tmp_path / "a.gif")
    np.testing.assert_allclose(source.times, [0, 0.1, 0.2, 0.3, 0.4])
    assert [number_of(plate.codes) for plate in source.read(2)] == [2, 3, 4]


@pytest.mark.parametrize("matrix", [1, 6, 9])
@pytest.mark.parametrize("color_range", [1, 2])
def test_matrix_and_range_tags_are_honoured(tmp_path, matrix, color_range):
    path = write_video(
        tmp_path / "a.mp4", numbered_frames(2), colorspace=matrix, color_range=color_range
    )
    np.testing.assert_allclose(next(open_source(path).read()).codes[6, 6], (220, 30, 30), atol=4)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotated_video_comes_upright(tmp_path, degrees):
    frames = numbered_frames(3)
    path = write_video(
        tmp_path / "a.mp4", frames, prepare=lambda video: video.set_display_rotation(degrees)
    )
    (_, upright, _) = rendered(Shot.open(path), rig())
    assert np.abs(255 * upright - np.rot90(frames[1], degrees // 90)).mean() < 3


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, suffix, orientation):
    image, exif = Image.fromarray(numbered_frames(9)[8]), Image.Exif()
    exif[274] = orientation
    image.save(tmp_path / f"a.{suffix}", exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / f"a.{suffix}")), float)
    assert np.abs(next(open_source(tmp_path / f"a.{suffix}").read()).codes - expected).mean() < 1


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "1"])
def test_grey_palette_and_alpha_stills(tmp_path, mode):
    image = Image.fromarray(numbered_frames(30)[29]).convert(mode)
    image.save(tmp_path / "a.png")
    plate = next(open_source(tmp_path / "a.png").read())
    np.testing.assert_array_equal(plate.codes, image.convert("RGB"))
    assert (plate.alpha is not None) == ("A" in mode)


def test_webm_alpha(tmp_path):
    frames = [
        np.dstack([frame, np.full(frame.shape[:2], 100, np.uint8)]) for frame in numbered_frames(3)
    ]
    source = open_source(write_video(tmp_path / "a.webm", frames, "libvpx-vp9", "yuva420p"))
    assert as_float(next(source.read(1)).alpha).mean() == pytest.approx(100 / 255, abs=0.02)


def test_an_exr_data_window_is_placed_in_its_frame(tmp_path):
    def box(*corners):
        return tuple(np.array(corner, np.int32) for corner in corners)

    write_exr(
        tmp_path / "a.exr",
        np.full((2, 3, 3), 5),
        dataWindow=box((4, 1), (6, 2)),
        displayWindow=box((0, 0), (9, 5)),
    )
    expected = np.zeros((6, 10, 3))
    expected[1:3, 4:7] = 5
    np.testing.assert_array_equal(next(open_source(tmp_path / "a.exr").read()).codes, expected)


@pytest.mark.parametrize("first", [8, 1001])
def test_sequences_by_folder_or_pattern(tmp_path, first):
    folder = tmp_path / "prise #2 à 50%d"
    folder.mkdir()
    for number, frame in enumerate(numbered_frames(4), start=first):
        Image.fromarray(frame).save(
            folder / (f"v2 #1.{number}.png" if number % 2 else f"V2 #1.{number}.PNG")
        )
    (folder / "._v2 #1.5.png").write_bytes(b"left by macOS")
    for name in (folder, folder / "v2 #1.####.png", folder / "v2 #1.%04d.png"):
        source = open_source(name, fps=23.976)
        assert [number_of(plate.codes) for plate in source.read()] == [0, 1, 2, 3]
        assert (source.first_number, source.rate) == (first, Fraction(24000, 1001))
    assert len(open_source(folder / f"v2 #1.{first | 1}.png")) == 1


def truncated(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    return path


def noise(count=20):
    return list(np.random.default_rng(0).integers(0, 255, (count, 64, 64, 3), np.uint8))


def text(path, contents):
    path.write_text(contents)
    return path


def picture(path, pixels=None):
    cv2.imwrite(str(path), noise(1)[0] if pixels is None else pixels)
    return path


def pictures(folder, *names):
    for name in names:
        picture(folder / f"{name}.png")
    return folder


def sound_only(path):
    with av.open(str(path), "w") as output:
        track = output.add_stream("aac", 48000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 4800), np.float32), "fltp", "mono")
        silence.sample_rate = 48000
        output.mux(track.encode(silence) + track.encode(None))
    return path


def playlist(folder):
    write_video(folder / "real.ts", noise())
    return text(folder / "a.mp4", "ffconcat version 1.0\nfile real.ts\n")


FAULTS = {
    "missing": (lambda d: d / "a.mp4", "no such file"),
    "empty": (lambda d: text(d / "a.mp4", ""), "empty"),
    "text": (lambda d: text(d / "a.mp4", "notes " * 99), "not a supported video"),
    "text as png": (lambda d: text(d / "a.png", "notes"), "of another type"),
    "text as exr": (lambda d: text(d / "a.exr", "notes"), "of another type"),
    "cut mp4": (lambda d: truncated(write_video(d / "a.mp4", noise())), "cut short"),
    "cut web mp4": (
        lambda d: truncated(write_video(d / "a.mp4", noise(), muxer={"movflags": "faststart"})),
        "cut short",
    ),
    "cut mkv": (lambda d: truncated(write_video(d / "a.mkv", noise())), "cut short"),
    "cut avi": (
        lambda d: truncated(write_video(d / "a.avi", noise(), "mjpeg", "yuvj420p")),
        "cut short",
    ),
    "cut jpeg": (lambda d: truncated(picture(d / "a.jpg")), "cut short"),
    "cut png": (lambda d: truncated(picture(d / "a.png")), "cut short"),
    "cut exr": (lambda d: truncated(write_exr(d / "a.exr", noise(1)[0])), "cut short"),
    "sound": (lambda d: sound_only(d / "a.mp4"), "no picture"),
    "nan": (lambda d: write_exr(d / "a.exr", np.full((4, 4, 3), np.nan)), "x=0, y=0 is NaN"),
    "gap": (
        lambda d: pictures(d, "a1", "a2", "a4"),
        "frame 3 is missing",
    ),
    "twice": (
        lambda d: pictures(d, "a1", "a01"),
        "two files are frame 1",
    ),
    "several": (lambda d: pictures(d, "a1", "b1"), "several sequences"),
    "huge": (
        lambda d: picture(d / "a.png", np.zeros((2, 9000), np.uint8)),
        "past the limit of 8192",
    ),
    "playlist": (playlist, "not a supported video"),
    "url": (lambda d: f"file://{write_video(d / 'a.mp4', noise())}", "must be a local file"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_names_the_file_and_the_cause(tmp_path, fault):
    make, cause = FAULTS[fault]
    path = make(tmp_path)
    with pytest.raises(RelightError) as raised:
        Shot.open(path)
    name, _, message = str(raised.value).partition(": ")
    assert name == str(path)
    assert cause in message


@pytest.mark.parametrize(
    ("name", "code", "light"),
    [
        ("sRGB", 0.4614, 0.18),
        ("PQ", 0.5807, 1),
        ("HLG", 0.75, 1),
        ("S-Log3", 420 / 1023, 0.18),
        ("LogC", 0.391, 0.18),
        ("v-log", 0.4233, 0.18),
        ("ACEScg", 4, 4),
    ],
)
def test_published_grey_points(name, code, light):
    space, codes = find_space(name), np.full((1, 1, 3), code, np.float32)
    linear = space.to_linear(codes)
    np.testing.assert_allclose(linear, light, rtol=0.003)
    np.testing.assert_array_equal(space.with_change(codes, linear, linear), codes)
    np.testing.assert_allclose(
        space.to_linear(space.with_change(codes, linear, 2 * linear)), 2 * light, rtol=0.003
    )


def test_views(tmp_path):
    log, grey = find_space("S-Log3"), np.full((1, 1, 3), 420 / 1023, np.float32)
    (tmp_path / "invert.cube").write_text("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")
    assert find_view(log)(grey)[0, 0, 0] == 118
    assert find_view(log, str(tmp_path / "invert.cube"))(grey)[0, 0, 0] == 150
    assert 80 < find_view(log, "ACES 2.0 - SDR 100 nits (Rec.709)")(grey)[0, 0, 0] < 100
    with pytest.raises(RelightError, match="not a readable"):
        find_view(log, "missing.cube")
    with pytest.raises(RelightError, match="unknown colour space"):
        find_space("Kodachrome")


@given(st.integers(0, 100_000), st.integers(0, 100_000), st.sampled_from([":", ";"]))
def test_timecode_adds_up(first, second, separator):
    start, rate = f"01:00:00{separator}00", Fraction(30000, 1001)
    assert advanced(advanced(start, first, rate), second, rate) == advanced(
        start, first + second, rate
    )
    assert advanced("00:00:59;29", 1, rate) == "00:01:00;02"
    assert advanced("00:09:59;29", 1, rate) == "00:10:00;00"
