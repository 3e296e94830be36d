"""The studio in Chromium, on a 1080p clip with three lights."""

import time
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright

from benchmarks.engine import resized_clip
from tests.browser.driving import Artist, Server, launch_browser

FRAMES = 120
# Notes the time of each pointer move, and of each new picture with its frame number.
RECORD = """(viewer) => {
    Object.assign(window, { moves: [], pictures: [] });
    addEventListener("pointermove", (event) => moves.push(event.timeStamp));
    const note = () => pictures.push([performance.now(), Number(viewer.dataset.frame)]);
    new MutationObserver(note).observe(viewer, { attributeFilter: ["data-revision"] });
}"""


def drag_latency(artist: Artist) -> float:
    """The median milliseconds from a pointer move to the picture that shows it."""
    page, start = artist.page, artist.spot(artist.handle())
    page.mouse.move(*start)
    page.mouse.down()
    waits = []
    for step in range(1, 41):
        page.evaluate("moves.length = pictures.length = 0")
        page.mouse.move(start[0] + 6 * step, start[1])
        page.wait_for_function("pictures.length", polling=20)
        waits.append(page.evaluate("pictures[0][0] - moves[0]"))
    page.mouse.up()
    return float(np.median(waits))


def playback_rate(artist: Artist) -> float:
    """Frames shown a second, on the first pass after an edit."""
    artist.click("Loop")
    artist.page.evaluate("pictures.length = 0")
    artist.press("Space")
    artist.page.wait_for_timeout(1000)
    expect(artist.page.locator("#play")).to_have_text("▶")
    shown = dict(map(reversed, reversed(artist.page.evaluate("pictures"))))
    return 1000 * (len(shown) - 1) / (max(shown.values()) - min(shown.values()))


def measure(source: Path, scratch: Path) -> dict[str, float]:
    figures = {}
    with sync_playwright() as playwright:
        resized_clip(source, scratch / "clip.mp4", (1920, 1080), FRAMES)
        browser, start = launch_browser(playwright), time.perf_counter()
        server = Server(
            "--folder", scratch, RELIGHT_CACHE=f"{scratch}/.cache", RELIGHT_HOME=f"{scratch}/.home"
        )
        try:
            artist = Artist(browser, server.url)
            artist.handle().wait_for()
            figures["launch_s"] = time.perf_counter() - start
            artist.settle()
            expect(artist.page.locator("#analysis")).to_be_empty()
            artist.click("Open…")
            artist.click("clip.mp4")
            start = time.perf_counter()
            expect(artist.page.locator("#project-name")).to_contain_text("clip")
            artist.page.wait_for_function(
                "document.querySelector('[data-testid=viewer-handle]')", polling=20
            )
            figures["first_lit_frame_s"] = time.perf_counter() - start
            artist.click("+ Light")
            artist.click("+ Light")
            artist.viewer.evaluate(RECORD)
            artist.settle()
            figures["drag_while_analysing_ms"] = drag_latency(artist)
            expect(artist.page.locator("#analysis")).to_be_empty()
            figures["drag_ms"] = drag_latency(artist)
            artist.settle()
            figures["playback_fps"] = playback_rate(artist)
        finally:
            server.kill()
    return figures
