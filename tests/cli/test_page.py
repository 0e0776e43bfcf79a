"""The page's frame in a real browser: its tables, links and keys, and that users' text stays text."""

import json

import numpy as np
import pytest
from conftest import ROOT
from pages import HOSTILE, drawn, go, grid, part
from recordings import Recording
from stepped_programs import US, Program

SYNCHRONISATION = ROOT / "tests/cli/h100-faults/synchronisation.data"
TEXT_TYPES = ("word", "symbol", "path", "prose")


def printed(warpsight, name, *args):
    """The lines of the text report's table, in words."""
    lines = warpsight.run("report", "--table", name, "--full-names", *args).stdout.split("\n\n")[0].splitlines()
    return [" " + " ".join(line.split()) + " " for line in lines[1:]]


def test_every_table_holds_the_reports_rows(warpsight, tmp_path):
    warpsight.run("export", SYNCHRONISATION, "-o", "page.html")
    report = warpsight.run("report", SYNCHRONISATION, "--format", "json").stdout
    for name, rows in json.loads(report).items():
        table = part(tmp_path / "page.html", f"table/{name}")
        held = [{column["name"]: column["values"][i] for column in table["columns"]} for i in range(table["rows"])]
        assert held == [pytest.approx(row, abs=1e-4) for row in rows], name


def test_figures_are_spelt_as_the_report_spells_them(browse, warpsight):
    page = browse(SYNCHRONISATION, height=2400)
    compared = set()
    for name in "kernels", "copies", "devices", "counters":
        go(page, f"tables?name={name}")
        page.get_by_label("All columns").check()
        columns = part(warpsight.folder / "page-1.html", f"table/{name}")["columns"]
        types = {column["name"]: column["type"] for column in columns if column["type"] not in TEXT_TYPES}
        for row, line in zip(grid(page), printed(warpsight, name, SYNCHRONISATION), strict=True):
            for column in row.keys() & types.keys():
                if row[column] not in ("0", "0 ns", "-"):  # the report leaves out some columns of these
                    assert f" {row[column]} " in line, (name, column)
                    compared.add(types[column])
    assert compared >= {"count", "duration", "moment", "bytes", "rate", "percent", "joules", "watts", "real"}


def test_rounding_and_64_bit_integers(browse, warpsight, tmp_path):
    durations = [1, 999, 1125, 1375, 9995, 10250, 99_950, 100_500, 999_499, 999_500, 2**62]
    rec = Recording(tmp_path / "run")
    stream, origin = rec.stream(), 2**61 + 1
    for i, ns in enumerate(durations):
        stream.kernel(f"k{i}", origin + i * 10**7, origin + i * 10**7 + ns, stream=2**63 + 1, launched=origin)
    rec.write()
    page = browse("run", at="tables?name=kernels")
    for row, line in zip(grid(page), printed(warpsight, "kernels", "run"), strict=True):
        assert line.startswith(f" {row['total_ns']} ") and line.endswith(f" {row['name']} ")
    go(page, "tables?name=launches")
    assert grid(page)[0]["stream"] == str(2**63 + 1)
    shortest = part(tmp_path / "page-1.html", "histograms/kernels")[-2]
    assert [bin[2:] for bin in shortest["bins"]] == [[999, 10**7]]


def test_a_long_table_is_sorted_filtered_and_walked(browse, tmp_path):
    rows = 14_000
    rec = Recording(tmp_path / "run")
    stream, numbers = rec.stream(), np.arange(rows)
    names = np.array([stream.string(f"{'Even' if i % 2 == 0 else 'odd'}_{i}") for i in range(rows)])
    start = 1000 + numbers * 10**5
    stream.many("work", start=start, end=start + 1 + numbers, name=names, device=stream.device())
    stream.kernel("untimed", 0, 0)
    rec.write()
    page = browse("run", at="kernels")
    shown = lambda: [row["name"] for row in grid(page)]  # noqa: E731
    assert shown()[0] == "odd_13999" and len(shown()) < 100

    page.get_by_title("Sort by mean_ns").click()
    page.get_by_title("Sort by mean_ns").click()
    assert shown()[:2] == ["Even_0", "odd_1"]
    page.get_by_role("grid").press("End")
    assert shown()[-2:] == ["odd_13999", "untimed"], "the unknown comes last in either order"
    assert page.locator("tr[aria-selected=true]").bounding_box()["y"] < 600
    page.get_by_title("Sort by name").click()
    assert shown()[:3] == ["Even_0", "Even_2", "Even_4"]

    page.keyboard.press("/")
    page.keyboard.type("_1234 even")
    expected = ["Even_1234", *(f"Even_{i}" for i in range(12340, 12350, 2))]
    assert shown() == expected and "6 of 14,001 rows" in page.locator(".tally").inner_text()
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    page.wait_for_url("**name=Even_12340&**")

    page.reload()
    drawn(page, "kernels")
    assert shown() == expected and page.locator(".explorer-detail h2").inner_text() == "Even_12340"
    page.get_by_role("grid").press("Home")
    page.wait_for_url("**name=Even_1234&**")
    assert "Only the first 2000" in page.locator(".explorer-detail").inner_text()


def test_keys_and_themes(browse):
    page = browse(SYNCHRONISATION, at="no-such-view?a=%", dark=True)
    background = lambda: page.evaluate("getComputedStyle(document.body).backgroundColor")  # noqa: E731
    assert page.url.endswith("#overview") and background() == "rgb(20, 23, 28)"
    page.keyboard.press("t")
    assert background() == "rgb(255, 255, 255)"
    page.keyboard.press("?")
    assert "light or dark" in page.get_by_role("dialog").inner_text()
    page.keyboard.press("Escape")
    page.wait_for_selector("dialog", state="detached")
    page.keyboard.press(str(page.locator(".bar nav a").all_inner_texts().index("Regions") + 1))
    drawn(page, "regions")
    page.keyboard.press("3")
    drawn(page, "kernels")
    page.keyboard.press("ArrowDown")
    assert page.locator("tr[aria-selected=true]:visible").get_attribute("data-row") == "1"
    page.keyboard.press("Enter")
    drawn(page, "timeline")
    for key, view in ("1", "overview"), ("<", "tables"), (">", "overview"):
        page.keyboard.press(key)
        drawn(page, view)
    page.go_back()
    drawn(page, "tables")


def test_names_stay_text_in_every_view(browse, warpsight, tmp_path):
    rec = Recording(tmp_path / HOSTILE.replace("/", ""))
    stream = rec.stream(host=HOSTILE, program=HOSTILE)
    stream.device(name=HOSTILE)
    stream.note(HOSTILE)
    program = Program(stream)
    for _ in range(12):
        with program.region("step"), program.region(HOSTILE):
            program.think(3000 * US)
            program.kernel(HOSTILE, 900 * US)
            program.kernel(b"\xff\x1b[2J\xe2\x80\xaeflipped", 100 * US)
            program.synchronize()
    rec.write()
    page = browse(HOSTILE.replace("/", ""))
    assert "onerror" not in (tmp_path / "page-1.html").read_text()
    assert page.title() == f"Overview: {HOSTILE}"
    for where in "h1", ".finding", "[aria-label='Largest kernels']", "[aria-label='The data']":
        assert HOSTILE in page.locator(where).first.inner_text(), where

    page.get_by_role("link", name=HOSTILE, exact=True).click()
    drawn(page, "kernels")
    assert page.locator(".explorer-detail h2").inner_text() == HOSTILE
    assert [row["name"] for row in grid(page)] == [HOSTILE, "\ufffd\\x1b[2J\\u202eflipped"]
    for name in "regions", "devices", "processes", "notes", "findings", "gaps":
        go(page, f"tables?name={name}")
        page.locator("#view-tables tr[data-row]").last.locator("td").first.click()
        assert HOSTILE in page.locator("#view-tables").inner_text(), name
    for view in page.eval_on_selector_all(".bar nav a", "tabs => tabs.map(tab => tab.hash.slice(1))"):
        go(page, view)
    assert page.locator("img").count() == 0


def test_the_policy_refuses_markup_and_requests(browse):
    page = browse(SYNCHRONISATION)
    attempts = "document.body.innerHTML = '<b>'", "await fetch('data:,')"
    for attempt in attempts:
        assert (
            page.evaluate(f"async () => {{ try {{ {attempt} }} catch (error) {{ return error.name }} }}") == "TypeError"
        )
    drawn(page)
    assert any("Content Security Policy" in problem for problem in browse.problems)
    browse.problems.clear()


def test_a_file_that_was_cut_short_says_so(browse, warpsight, tmp_path):
    whole = warpsight.run("export", SYNCHRONISATION, "-f", "html", "-o", "-").stdout
    (tmp_path / "cut.html").write_text(whole[:-2000])
    page = browse.open((tmp_path / "cut.html").as_uri(), wait=False)
    assert "cut short" in page.locator(".no-data").inner_text()
