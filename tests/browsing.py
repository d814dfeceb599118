"""Running `levelvote label` in a process of its own, and using its page in a real browser."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LAPTOP = {"width": 1366, "height": 680}


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextmanager
def serving(*arguments):
    """The address of a command's page. The command is killed at the end, with no warning."""
    command = [sys.executable, "-m", "levelvote", *arguments, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(found[0] for line in process.stdout if (found := re.search("http.+", line)))
        finally:
            process.kill()


class Tab:
    """The page as a user works it: by the keyboard, from what it shows."""

    def __init__(self, page):
        self.page, self.errors = page, []
        page.on("pageerror", lambda error: self.errors.append(error))

    @classmethod
    def open(cls, browser, address, **options):
        tab = cls(browser.new_page(viewport=LAPTOP, **options))
        tab.page.goto(address)
        return tab

    def row(self):
        """The position in the table of the row at hand."""
        return int(self.page.locator(".subject[data-row]").get_attribute("data-row")) - 1

    def press(self, key):
        """Press a key, and wait until the page has moved on from the row at hand."""
        row = self.row()
        self.page.keyboard.press(key)
        self.page.locator(f".subject[data-row='{row + 1}']").wait_for(state="detached")

    def choose(self, name):
        """Give the row at hand a class: by its key if it has one, and else by its name."""
        self.row()
        keys = self.page.locator(".choice").evaluate_all(
            "all => all.map(it => [it.querySelector('.name').innerText, it.firstChild.innerText])"
        )
        if (key := dict(keys).get(name, "")).isdigit():
            return self.press(key)
        self.page.keyboard.press("/")
        self.page.keyboard.insert_text(name)
        for _ in range(self.page.locator(".choice .name").all_text_contents().index(name)):
            self.page.keyboard.press("ArrowDown")
        return self.press("Enter")

    def answer(self, truth, n_rows):
        """Label some rows rightly, and return them."""
        rows = []
        for _ in range(n_rows):
            rows.append(self.row())
            self.choose(truth[rows[-1]])
        return rows

    def settle(self):
        """Wait until the model has caught up, and the map is drawn."""
        self.page.locator(".plane[data-vote]").wait_for()
        self.page.locator(".levelvote .busy:not(.on)").wait_for(state="attached")

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()
