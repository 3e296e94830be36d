import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import LEFT, RIGHT, decoded, keys, point, rendered, rig

from relight import Shot
from relight.cli import main

SWEEP = rig(point(keys((0, LEFT), (0.36, RIGHT))))


@pytest.fixture
def lights(tmp_path):
    SWEEP.save(tmp_path / "lights.json")
    return str(tmp_path / "lights.json")


def test_ranges_from_separate_processes_join_into_the_single_run(tmp_path, clip, shot, lights):
    command = [
        sys.executable,
        "-m",
        "relight",
        "render",
        clip,
        "--lights",
        lights,
        "-o",
        tmp_path / "farm/a.png",
    ]
    nodes = [
        subprocess.Popen(
            [*command, "--frames", frames],
            env=os.environ | {"RELIGHT_CACHE": str(tmp_path / cache)},
        )
        for frames, cache in ((":3", "one"), ("3:", "two"))
    ]
    assert [node.wait() for node in nodes] == [0, 0]
    joined = rendered(Shot.open(tmp_path / "farm"), rig())
    np.testing.assert_allclose(joined, rendered(shot, SWEEP, "final"), atol=0.6 / 65535)


def test_several_clips_take_one_rig(tmp_path, clip, capsys):
    rig().save(tmp_path / "none.json")
    clips = [str(shutil.copy(clip, tmp_path / name)) for name in ("a.mp4", "b.mp4")]
    command = [
        "render",
        *clips,
        "--lights",
        str(tmp_path / "none.json"),
        "--quality",
        "preview",
        "-o",
    ]
    assert main([*command, str(tmp_path / "out/{name}.mov")]) == 0
    assert [len(decoded(tmp_path / "out" / name)) for name in ("a.mov", "b.mov")] == [10, 10]
    assert "10/10" in capsys.readouterr().err
    assert main([*command, str(tmp_path / "one.mov")]) == 1
    assert "each clip needs its own output" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--frames", "5-9"], "not of the form A:B"),
        (["--frames", "8:99"], "0:10"),
        (["--color-space", "x"], "unknown colour space"),
        (["--model", "."], "no dit.safetensors"),
    ],
)
def test_a_fault_is_one_line_and_a_failure(tmp_path, clip, lights, capsys, options, message):
    assert (
        main(["render", str(clip), "--lights", lights, "-o", str(tmp_path / "a.mp4"), *options])
        == 1
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "a.mp4").exists()


def test_analyse_fills_the_cache(clip, shot):
    assert main(["analyse", str(clip)]) == 0
    assert all(shot.analysis.is_ready(frame) for frame in range(10))


def test_the_engine_never_imports_the_studio_or_training(clip, lights):
    script = """
import sys, relight
next(relight.render(relight.Shot.open(sys.argv[1]), relight.Rig.load(sys.argv[2])))
print([m for m in ("gradio", "relight_ui", "relight.training", "warp") if m in sys.modules])
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, clip, lights], text=True).strip()
        == "[]"
    )
