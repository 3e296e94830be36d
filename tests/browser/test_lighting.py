import numpy as np
import pytest
from playwright.sync_api import expect
from support import centre


def test_the_studio_opens_on_the_sample_lit_and_fits_the_window(visit):
    artist = visit()
    preview = artist.pixels()
    expect(artist.page.get_by_test_id("frustum-handle")).to_have_count(1)
    assert artist.page.evaluate("document.documentElement.scrollHeight") <= 900
    for source in ("plate", "light", "depth", "normals"):
        artist.choose("Picture A", source)
        assert np.abs(artist.pixels() - preview).mean() > 2


def test_the_light_and_its_planes_follow_a_drag_which_is_one_undo(artist):
    artist.choose("Picture A", "light")
    start, before = artist.spot(artist.handle()), artist.light()["position"]
    pictures = [artist.pixels(), artist.pixels("#planes canvas >> nth=0")]
    artist.drag(artist.handle(), (420, 30))
    for target, earlier in zip(("#viewer", "#planes canvas >> nth=0"), pictures, strict=True):
        assert centre(artist.pixels(target) ** 2) > centre(earlier**2) + 0.02
    np.testing.assert_allclose(artist.spot(artist.handle()), start + np.array([420, 30]), atol=1.5)

    artist.page.mouse.wheel(0, -100)
    artist.settle()
    assert artist.light()["position"][2] > before[2]
    np.testing.assert_allclose(artist.spot(artist.handle()), start + np.array([420, 30]), atol=1.5)
    artist.press("Control+z", "Control+z")
    assert artist.light()["position"] == before
    artist.press("Control+Shift+z")
    assert artist.light()["position"][0] > 0

    artist.type("Position x", -9)
    expect(artist.handle()).to_have_class("handle selected away")
    assert 0 < artist.spot(artist.handle())[0] < 34


def test_frustum_drags_are_true_after_an_orbit(artist):
    artist.page.locator("#frustum-plot canvas").first.wait_for()
    artist.click("Top")
    x, y, z = artist.light()["position"]
    artist.drag(artist.handle("frustum"), (40, -40))
    moved = np.subtract(artist.light()["position"], (x, y, z))
    np.testing.assert_allclose(moved / moved[0], (1, 0, 1), atol=0.02)
    assert moved[0] > 0

    artist.click("3D")
    unturned = artist.spot(artist.handle("frustum"))
    artist.drag(artist.spot("#frustum", 0.5, 0.92), (50, -15))
    artist.settle()
    start = artist.spot(artist.handle("frustum"))
    assert np.abs(start - unturned).max() > 5
    artist.drag(start, (25, 30))
    np.testing.assert_allclose(
        artist.spot(artist.handle("frustum")), start + np.array([25, 30]), atol=1.5
    )
    before = artist.light()["position"]
    artist.drag(artist.page.get_by_title("Move along y"), (15, -30))
    assert np.sign(np.round(np.subtract(artist.light()["position"], before), 3)).tolist() == [
        0,
        -1,
        0,
    ]


def test_clicks_aim_follow_and_choose_the_subject(artist):
    for tool, x in (("Aim", 0.5), ("Follow", 0.5), ("Subject", 0.15)):
        artist.click(tool)
        artist.page.mouse.click(*artist.spot("#viewer", x, 0.6))
        artist.settle()
    light = artist.light()
    assert (light["type"], light["anchor"]) == ("spot", "point")
    assert light["target"][2] == pytest.approx(1, abs=0.15)
    assert artist.saved()["rig"]["subject"]["x"] == pytest.approx(0.12, abs=0.03)
    artist.drag("#frustum .target", (30, 0))
    assert artist.light()["target"][0] > light["target"][0]


def test_managing_lights_and_rigs(artist):
    name = '<img src=x onerror="throw 1">'
    artist.click("+ Light")
    artist.type("Name", name)
    artist.type("Stops", -1)
    artist.type("Colour in Kelvin", 2700)
    expect(artist.page.get_by_label("Colour B")).not_to_have_value("1")
    artist.press("Control+d", "m")
    _, named, copy = artist.saved()["rig"]["lights"]
    assert (named["name"], named["intensity"], copy["mute"]) == (name, 0.5, True)
    assert named["color"][0] > named["color"][1] > named["color"][2]
    expect(artist.page.locator("#lights .name").nth(1)).to_have_text(name)
    artist.press("Delete")
    ours = artist.saved()["rig"]
    assert len(ours["lights"]) == 2

    with artist.page.expect_download() as download:
        artist.click("Save rig")
    artist.click("Presets…")
    expect(artist.page.locator(".presets img[src]")).to_have_count(9)
    artist.click("Police lights")
    assert [light["name"] for light in artist.saved()["rig"]["lights"]] == ["Red", "Blue"]
    with artist.page.expect_file_chooser() as chooser:
        artist.click("Load")
    chooser.value.set_files(download.value.path())
    expect(artist.page.locator("#lights .name").first).to_have_text("Key")
    assert artist.saved()["rig"] == ours


def test_keys_are_set_moved_eased_copied_and_deleted(artist):
    def frames():
        return [round(key["time"] * 25) for key in artist.light()["position"]]

    def mark(number):
        return artist.page.locator(".row.property .key").nth(number)

    artist.click("Auto-key")
    artist.drag(artist.handle(), (0, 20))
    start = artist.spot(artist.handle())
    artist.go_to(4)
    artist.drag(artist.handle(), (300, 0))
    assert frames() == [0, 4]
    artist.go_to(2)
    assert artist.spot(artist.handle())[0] - start[0] == pytest.approx(150, abs=12)

    one_frame = np.array([artist.page.locator("#ruler").bounding_box()["width"] / 9, 0])
    artist.drag(mark(1), -one_frame)
    assert frames() == [0, 3]
    artist.drag(artist.spot(mark(1)) + np.array([40, -6]), (-3 * one_frame[0] - 44, 10))
    artist.choose("Easing of the selected keys", "smooth")
    artist.page.locator("#ease").blur()
    artist.press("Control+c")
    artist.go_to(6)
    artist.press("Control+v")
    assert frames() == [0, 3, 6, 9]
    assert {key["ease"] for key in artist.light()["position"]} == {"smooth"}
    artist.press("Delete")
    assert frames() == [0, 3]
    artist.page.mouse.dblclick(*(artist.spot(mark(1)) + 2 * one_frame))
    expect(artist.page.locator(".row.property .key")).to_have_count(3)
    assert frames() == [0, 3, 5]


def test_playback_loops_between_in_and_out_with_sound(artist):
    artist.go_to(2)
    artist.press("i", *["ArrowRight"] * 5, "o")
    artist.settle()
    expect(artist.page.locator("#analysis")).to_be_empty()
    artist.viewer.evaluate(
        """(viewer) => {
            window.seen = [];
            const note = () => seen.push(Number(viewer.dataset.frame));
            new MutationObserver(note).observe(viewer, { attributes: true });
        }"""
    )
    artist.press("Space")
    artist.page.wait_for_function(
        "seen.length > 20 && document.querySelector('audio').played.length"
    )
    artist.press("Space")
    assert set(artist.page.evaluate("seen")) == set(range(2, 8))
