"""Opens the page in headless Chromium. The fixture `browse` fails its test on any console error or outside request.

page = browse(folder)                   # exports the recording, opens the file and waits until it is drawn
page = browse(folder, at="kernels?name=gemm", dark=True)
page = browse(folder, served=True)      # through `warpsight view`
go(page, "timeline?at=1500")
grid(page)                              # [{"name": "gemm", "total_ns": "1.20 ms", ...}], the rows in sight
"""

import base64
import json
import re
import shutil
import zlib
from contextlib import ExitStack, contextmanager

HOSTILE = '</script><img src=x onerror="console.error(1)"><!--&amp;'


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "Chromium is missing; 'make setup' installs it"
    with sync_playwright() as playwright:
        # It can resolve no name, so neither the browser's own services nor a faulty page reach anything.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


@contextmanager
def viewing(warpsight, *args, **options):
    """Runs `warpsight view`, and gives its address."""
    with warpsight.start("view", "--no-browser", "--port", 0, *args, **options) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:"), process.stderr.read()
            yield address
        finally:
            process.terminate()
            stderr = process.communicate(timeout=60)[1]
        assert process.returncode == 0, stderr


class Browsing(ExitStack):
    """One test's pages. `problems` holds what went wrong in them."""

    def __init__(self, browser, warpsight):
        super().__init__()
        self.browser, self.warpsight, self.problems, self.pages = browser, warpsight, [], 0

    def __call__(self, *args, at="", served=False, **options):
        if served:
            return self.open(self.enter_context(viewing(self.warpsight, *args)), at, **options)
        self.pages += 1
        path = self.warpsight.folder / f"page-{self.pages}.html"
        self.warpsight.run("export", "-o", path, *args)
        return self.open(path.as_uri(), at, **options)

    def open(self, address, at="", *, dark=False, width=1280, height=800, wait=True):
        size = {"width": width, "height": height}
        context = self.browser.new_context(viewport=size, color_scheme="dark" if dark else "light")
        self.callback(context.close)
        page = context.new_page()
        page.set_default_timeout(30_000)
        own = (address, "data:")
        page.on("console", lambda said: said.type in ("error", "warning") and self.problems.append(said.text))
        page.on("pageerror", lambda error: self.problems.append(error.stack))
        page.on("request", lambda request: request.url.startswith(own) or self.problems.append(request.url))
        page.goto(f"{address}#{at}")
        if wait:
            drawn(page)
        return page


def drawn(page, view=None):
    """Waits until a view, or that view, is drawn."""
    page.wait_for_selector(f"body[data-shown={view}]" if view else "body[data-shown]", state="attached")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def go(page, fragment):
    script = "to => { if (location.hash != '#' + to) { delete document.body.dataset.shown; location.hash = to } }"
    page.evaluate(script, fragment)
    drawn(page, fragment.partition("?")[0])


def grid(page, label=None):
    """The text of the rows that a grid has drawn, by column; of the first in sight unless one is named."""
    sheet = page.locator(f".grid table[aria-label='{label}']:visible" if label else ".grid table:visible").first
    return sheet.evaluate("""sheet => {
        const names = [...sheet.querySelectorAll("th")].map(cell => cell.dataset.column);
        return [...sheet.querySelectorAll("tr[data-row]")].map(
            row => Object.fromEntries([...row.cells].map((cell, i) => [names[i], cell.textContent])));
    }""")


def part_bytes(path, name):
    """A part of an exported page, without a browser; None if it has none of that name."""
    found = re.search(rf'id="part:{re.escape(name)}">([^<]*)<', path.read_text())
    return found and zlib.decompress(base64.b64decode(found[1], validate=True))


def part(path, name):
    return json.loads(part_bytes(path, name))
