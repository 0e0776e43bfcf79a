"""The page's frame, in a real browser."""

from pages import HOSTILE, grid
from recordings import Recording


def test_a_name_stays_text(browse, tmp_path):
    rec = Recording(tmp_path / "run")
    rec.stream().kernel(HOSTILE, 1000, 2125)
    rec.write()
    page = browse("run", at="tables?name=kernels")
    assert [(row["name"], row["total_ns"]) for row in grid(page)] == [(HOSTILE, "1.12 us")]
    assert page.locator("img").count() == 0
