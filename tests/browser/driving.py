"""Starting a studio and a browser, and working the page with real pointer events."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect

APP = Path(__file__).parents[2] / "app.py"
PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


class Server:
    def __init__(self, *arguments, port=0, **environment):
        self.process = subprocess.Popen(
            [sys.executable, APP, *arguments, "--no-browser", "--port", str(port)],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )
        self.url = self.process.stdout.readline().split()[-1]

    def kill(self):
        self.process.kill()
        self.process.communicate()


def launch_browser(playwright):
    """The system's Chromium or Chrome if there is one, or else Playwright's own."""
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    return playwright.chromium.launch(
        executable_path=next(found, None), args=["--enable-unsafe-swiftshader", *quiet]
    )


class Artist:
    def __init__(self, browser, url):
        self.page = browser.new_page(viewport={"width": 1440, "height": 900})
        self.page.set_default_timeout(PATIENCE)
        self.errors, self.requests = [], []
        self.page.on("pageerror", lambda error: self.errors.append(error.message))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(url)
        self.viewer = self.page.get_by_test_id("viewer")

    def handle(self, view="viewer", light=0):
        return self.page.get_by_test_id(f"{view}-handle").nth(light)

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def choose(self, label, value):
        self.page.get_by_label(label, exact=True).select_option(value)

    def type(self, label, value):
        box = self.page.get_by_label(label, exact=True)
        box.fill(str(value))
        box.press("Enter")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def spot(self, target, x=0.5, y=0.5):
        element = self.page.locator(target) if isinstance(target, str) else target
        element.wait_for()
        box = self.page.wait_for_function(
            "(e) => e.getBoundingClientRect().toJSON()", arg=element.element_handle()
        ).json_value()
        return np.array([box["x"] + x * box["width"], box["y"] + y * box["height"]])

    def drag(self, start, by, steps=6):
        start = start if isinstance(start, np.ndarray) else self.spot(start)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*(start + by), steps=steps)
        self.page.mouse.up()

    def go_to(self, frame):
        self.press("Home", *["ArrowRight"] * frame)
        expect(self.viewer).to_have_attribute("data-frame", str(frame))

    def settle(self):
        """Wait until the frame is lit and no new picture has come for a while."""
        self.handle().wait_for()
        revision = None
        while revision != (revision := self.viewer.get_attribute("data-revision")):
            self.page.wait_for_timeout(700)

    def pixels(self, target="#viewer"):
        self.settle()
        png = self.page.locator(target).screenshot(style=".handles { display: none }")
        return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), float)

    def path(self):
        return Path(self.page.locator("#project-name").get_attribute("title"))

    def saved(self):
        expect(self.page.locator("#saved")).to_have_text("Saved")
        return json.loads(self.path().read_bytes())

    def light(self, place=0):
        return self.saved()["rig"]["lights"][place]
