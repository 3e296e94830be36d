"""Tests make their own footage, and keep the cache and projects out of the user's folders."""

import os

import numpy as np
import pytest
from hypothesis import settings
from support import sample_frames, write_video

import relight

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    os.environ["RELIGHT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["RELIGHT_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def clip(tmp_path_factory, private_folders):
    """Ten small frames of the sample shot, with sound."""
    path = tmp_path_factory.mktemp("footage") / "clip.mp4"
    return write_video(path, sample_frames(10), sounds=["aac"])


@pytest.fixture(scope="session")
def shot(clip):
    return relight.Shot.open(clip)


@pytest.fixture(scope="session")
def plates(shot):
    return np.stack(list(relight.render(shot, relight.Rig(), "preview")))
