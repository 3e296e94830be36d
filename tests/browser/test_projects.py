import shutil
import zipfile
from urllib.parse import urlsplit

import numpy as np
from playwright.sync_api import expect
from support import decoded

from browser.driving import Server
from relight_ui.project import Project


def test_draft_and_final_are_compared_downloaded_and_restored(artist):
    rows = artist.page.locator("#takes .item")
    for count, quality in enumerate(("draft", "final"), start=1):
        artist.click(f"Render {quality}")
        expect(rows.get_by_text("Download")).to_have_count(count)
    assert [artist.page.get_by_label(f"Picture {side}").input_value() for side in "AB"] == [
        "draft",
        "final",
    ]
    artist.go_to(5)
    both = artist.pixels()
    middle = both[len(both) // 2 - 60 : len(both) // 2 + 60]
    draft, final = middle[:, 20:360], middle[:, 20 + both.shape[1] // 2 :][:, :340]
    assert draft.mean() > 50
    assert abs(draft.mean() - final.mean()) < 5
    artist.choose("Compare", "wipe")
    artist.choose("Picture A", "depth")
    before = artist.pixels()
    artist.drag("#wipe", (200, 0))
    assert np.abs(artist.pixels() - before).mean() > 3

    with artist.page.expect_download() as download:
        artist.click("Download")
    assert download.value.suggested_filename == "clip final.mp4"
    assert len(decoded(download.value.path())) == 10

    approved = artist.saved()["rig"]
    artist.drag(artist.handle(), (80, 0))
    expect(rows.get_by_text("Restore")).to_have_count(2)
    artist.click("Restore")
    assert artist.saved()["rig"] == approved


def test_export_with_passes_and_cancelling(artist, visit):
    artist.click("Export…")
    artist.choose("Quality", "preview")
    artist.choose("Format", "EXR, linear")
    artist.choose("Frames", "frame")
    artist.page.get_by_label("depth").check()
    artist.click("Export")
    with artist.page.expect_download() as download:
        artist.page.locator("#takes .item", has_text="preview.exr").get_by_text("Download").click()
    assert sorted(zipfile.ZipFile(download.value.path()).namelist()) == [
        "clip preview.0001.exr",
        "clip preview.depth.0001.exr",
    ]

    sample = visit()
    sample.settle()
    sample.click("Render final")
    sample.click("Cancel")
    expect(sample.page.locator("#takes")).to_contain_text("cancelled")


def test_opening_uploading_and_errors_in_plain_words(artist, folder, clip):
    (folder / "<b>notes.mp4").write_text("not footage")
    artist.click("Open…")
    artist.click("<b>notes.mp4")
    expect(artist.page.locator("dialog .error")).to_contain_text(
        "<b>notes.mp4: not a supported video"
    )
    with artist.page.expect_file_chooser() as chooser:
        artist.click("Upload a file…")
    chooser.value.set_files(
        {"name": "mine #1.mp4", "mimeType": "video/mp4", "buffer": clip.read_bytes()}
    )
    expect(artist.page.locator("#project-name")).to_contain_text("mine #1")
    artist.settle()
    assert len(artist.saved()["rig"]["lights"]) == 1

    plain = artist.pixels()
    artist.click("Shot…")
    artist.choose("Colour space", "ACEScct")
    artist.click("Apply")
    expect(artist.page.locator("dialog")).to_be_hidden()
    artist.click("Save as…")
    artist.type("Project name", "../evening")
    expect(artist.page.locator("#project-name")).to_have_text("_evening.relight")
    assert Project.load(folder / "_evening.relight").shot.color_space == "ACEScct"
    # The shot is analysed again in its new space, which takes a moment.
    assert any(np.abs(artist.pixels() - plain).mean() > 2 for _ in range(30))


def test_two_tabs_keep_both_versions(artist, visit, project):
    other = visit(project)
    other.settle()
    artist.type("Name", "first tab")
    artist.saved()
    other.type("Name", "second tab")
    expect(other.page.locator("#messages")).to_contain_text("changed in another tab")
    assert (artist.light()["name"], other.light()["name"]) == ("first tab", "second tab")
    artist.page.reload()
    expect(artist.page.locator("#lights .name").first).to_have_text("first tab")


def test_moved_footage_is_relinked(visit, project, folder):
    moved = Project.load(project)
    moved.model_copy(
        update={"shot": moved.shot.model_copy(update={"footage": str(folder / "gone.mp4")})}
    ).save(project)
    artist = visit(project)
    expect(artist.page.locator("dialog")).to_contain_text("gone.mp4: no such file")
    artist.click("clip.mp4")
    artist.settle()
    assert artist.saved()["shot"]["footage"] == str(folder / "clip.mp4")


def test_a_killed_server_loses_no_edits(visit, clip, tmp_path):
    footage = shutil.copy(clip, tmp_path / "a.mp4")
    server = Server(footage)
    try:
        artist = visit(url=server.url)
        artist.type("Name", "before the crash")
        artist.saved()
        server.kill()
        artist.type("Intensity", 0.7)
        expect(artist.page.locator("#messages")).to_contain_text("not answering")
        server = Server(footage, port=urlsplit(server.url).port)
        assert artist.light()["intensity"] == 0.7
        artist.errors.clear()  # requests did fail while the server was down
        expect(visit(url=server.url).page.locator("#lights .name").first).to_have_text(
            "before the crash"
        )
    finally:
        server.kill()
