import shutil
import uuid
from urllib.parse import quote

import pytest
from playwright.sync_api import sync_playwright

from browser.driving import Artist, Server, launch_browser
from relight import Rig
from relight_ui.project import Project, ShotSettings
from relight_ui.studio import FIRST_LIGHT


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch_browser(playwright)


@pytest.fixture(scope="package")
def folder(tmp_path_factory, clip):
    folder = tmp_path_factory.mktemp("library")
    shutil.copy(clip, folder / "clip.mp4")
    return folder


@pytest.fixture(scope="package")
def server(folder):
    server = Server("--folder", folder)
    yield server
    server.kill()


@pytest.fixture
def visit(browser, server):
    """Opens tabs; afterwards, none may have thrown an error or asked another host for anything."""
    artists = []

    def open_tab(project=None, url=server.url):
        artists.append(
            (Artist(browser, url + (f"?project={quote(str(project))}" if project else "")), url)
        )
        return artists[-1][0]

    yield open_tab
    for artist, url in artists:
        artist.page.close()
        assert artist.errors == []
        assert [
            asked for asked in artist.requests if not asked.startswith((url, "blob:", "data:"))
        ] == []


@pytest.fixture
def project(folder):
    path = folder / f"{uuid.uuid4().hex[:8]}.relight"
    Project(
        shot=ShotSettings(footage=str(folder / "clip.mp4")), rig=Rig(lights=[FIRST_LIGHT])
    ).save(path)
    return path


@pytest.fixture
def artist(visit, project):
    artist = visit(project)
    artist.settle()
    return artist
