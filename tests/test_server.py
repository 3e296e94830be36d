import json
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from support import keys, point, rig

from relight import RelightError, Rig
from relight.relit import Relit
from relight.rendering import Renderer
from relight_ui import takes
from relight_ui.commands import COMMANDS
from relight_ui.launch import main
from relight_ui.presets import kelvin_color, presets
from relight_ui.project import Project, ShotSettings
from relight_ui.server import create_app
from relight_ui.studio import Studio

FIXTURE = Path(__file__).parent / "fixtures/project_v1.relight"


@pytest.fixture(scope="module")
def studio(clip, tmp_path_factory):
    studio = Studio(str(clip), tmp_path_factory.mktemp("shared"), None)
    yield studio
    studio.close()


@pytest.fixture(scope="module")
def client(studio):
    return TestClient(create_app(studio, None), base_url="http://127.0.0.1")


def test_only_the_studios_own_files_are_read(client, studio, clip, tmp_path):
    private = str(shutil.copy(clip, tmp_path / "private.mp4"))
    (studio.library.folder / "link.mp4").symlink_to(private)

    def picture(footage, **light):
        request = {
            "shot": {"footage": footage},
            "rig": {"lights": [light]},
            "frame": 0,
            "sources": ["plate"],
            "width": 64,
        }
        return client.post("/studio/picture", json=request).json()

    assert picture(str(clip))["result"]["pictures"][0]
    roundabout = f"{studio.library.folder}/../{tmp_path.name}/private.mp4"
    for reply in (
        *map(picture, (private, roundabout, f"{studio.library.folder}/link.mp4")),
        picture(str(clip), matte=private),
    ):
        assert "outside the studio's folder" in reply["error"]
    assert client.get("/studio/sound", params={"footage": private}).status_code == 404
    assert client.get(f"/gradio_api/file={private}").status_code == 404
    with pytest.raises(RelightError, match="outside"):
        COMMANDS["listing"](studio, str(tmp_path))
    opened = studio.open(None)
    with pytest.raises(RelightError, match="outside"):
        COMMANDS["save"](
            studio,
            opened["project"] | {"shot": {"footage": private}},
            opened["path"],
            opened["revision"],
        )
    with pytest.raises(RelightError, match="name ends in"):
        COMMANDS["save"](studio, opened["project"], str(clip), None)


def test_a_take_renders_only_the_frames_that_no_earlier_take_holds(studio, clip, monkeypatch):
    opened, folder = studio.opened(ShotSettings(footage=str(clip))), studio.library.takes
    made, encoded = [], Relit.encoded
    monkeypatch.setattr(Relit, "encoded", lambda relit: made.append(relit.frame) or encoded(relit))

    def take(name, intensity):
        made.clear()
        done, renderer = [], Renderer(opened.shot, rig(point(intensity=intensity)), "preview")
        takes.render(opened, renderer, range(10), folder, name, done.append)
        assert done[-1] == 10
        return [file.read_bytes() for file in sorted((folder / name).iterdir())]

    flash = keys((0, 0.1), (0.16, 0.5), (0.24, 0.1), ease="hold")
    plain, flashed = take("a", 0.1), take("b", flash)
    assert sorted(made) == [n for n in range(10) if plain[n] != flashed[n]] == [4, 5]
    shutil.rmtree(folder / "a")
    assert take("c", flash) == flashed


def test_other_sites_are_refused(client):
    assert client.get("/").status_code == 200
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    for headers in (
        {"host": "rebound.example"},
        {"origin": "http://other.example"},
        {"sec-fetch-site": "cross-site"},
    ):
        assert client.get("/studio/static/main.js", headers=headers).status_code == 403


def test_another_address_needs_a_password(studio, capsys):
    assert main(["--host", "0.0.0.0"]) == 1
    assert "needs a password" in capsys.readouterr().err
    client = TestClient(create_app(studio, "sésame"))
    assert [
        client.get("/", auth=auth).status_code for auth in (None, ("a", "no"), ("a", "sésame"))
    ] == [401, 401, 200]


def test_a_version_1_project_opens_whole():
    assert Project.load(FIXTURE).model_dump(mode="json", exclude_unset=True) == json.loads(
        FIXTURE.read_bytes()
    )


def test_a_project_moved_with_its_footage_finds_it(clip, tmp_path):
    (tmp_path / "old").mkdir()
    footage = shutil.copy(clip, tmp_path / "old/a.mp4")
    Project(shot=ShotSettings(footage=str(footage)), rig=Rig()).save(tmp_path / "old/a.relight")
    (tmp_path / "old").rename(tmp_path / "new")
    assert Project.load(tmp_path / "new/a.relight").shot.footage == str(tmp_path / "new/a.mp4")


def test_animated_presets_last_the_whole_shot():
    (police,) = (Rig.model_validate(p["rig"]) for p in presets(10) if p["name"] == "Police lights")
    assert [[light.at(time).intensity > 0 for light in police.lights] for time in (9.1, 9.3)] == [
        [True, False],
        [False, True],
    ]


def test_kelvin():
    assert kelvin_color(6500) == [1, 1, 1]
    assert kelvin_color(3000) == pytest.approx([1, 0.5, 0.16], abs=0.03)
