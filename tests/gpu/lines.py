"""What the tests of PC sampling share."""

import re
from collections import Counter
from pathlib import Path

from recorder import HERE, Recording

STALLS_SOURCE = HERE / "scenarios/stalls.cu"
FINE = ["--pc-period", "2^16"]


def marked_line(source, mark):
    (number,) = (n for n, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(f"mark: {mark}"))
    return number


def lines_of(recording, function):
    """In order of their samples."""
    rows = [row for row in recording.table("lines") if function in row["function"]]
    rows.sort(key=lambda row: -row["samples"])
    print([(Path(row["file"] or "?").name, row["line"], row["samples"], row["top_stall"]) for row in rows[:4]])
    return rows


def samples_by(recording, column, function=None):
    counts = Counter()
    for row in recording.rows("stall"):
        if function in (None, row["function"]):
            counts[row[column]] += row["samples"]
    print(f"samples by {column}: {dict(counts)}")
    return counts


def assert_reconciled(recording):
    stalls, totals = recording.rows("stall"), recording.rows("stall_total")
    total, dropped, non_user = (sum(row[name] for row in totals) for name in ("samples", "dropped", "non_user"))
    by_reason = sum(row["samples"] for row in stalls)
    print(f"{by_reason} by reason + {non_user} non-user + {dropped} dropped, of {total}")
    assert by_reason > 0 and by_reason + non_user + dropped == total
    assert all(row["not_issued"] <= row["samples"] for row in stalls)


def gaps(recording):
    return [row for row in recording.rows("loss") if row["kind"] == "stall"]


def warnings(recording):
    return re.findall(r"warning: (.*)", recording.stderr)


def beside(recording, name):
    """Another recording that the same command made."""
    other = Recording.__new__(Recording)
    other.warpsight, other.path, other.stderr = recording.warpsight, recording.warpsight.folder / name, recording.stderr
    return other
