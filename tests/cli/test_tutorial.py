"""The tutorial's commands print what it shows, on the recordings that it names."""

import re
import shlex
import shutil

from conftest import ROOT

TEXT = (ROOT / "docs" / "tutorial.md").read_text()
COPIES = {target: source for source, target in re.findall(r"^cp -r (\S+) (\S+)$", TEXT, re.M)}


def commands():
    """Each one's words, and the lines that follow it."""
    for block in re.findall(r"^```console\n(.*?)^```", TEXT, re.M | re.S):
        for command, output in re.findall(r"^\$ warpsight (.*)\n((?:[^$].*\n)*)", block, re.M):
            yield shlex.split(command), output.splitlines()


def test_every_command_prints_what_is_shown(warpsight):
    verbs = set()
    for words, shown in commands():
        verbs.add(words[0])
        if words[0] == "record":
            _, _, output, _, _, script, fault, *flags = words
            assert f"def {fault}(" in (ROOT / script).read_text() and COPIES[output].split("/")[-1].startswith(fault)
            assert (flags == ["--mended"]) == ("mended" in COPIES[output])
            shutil.copytree(ROOT / COPIES[output], warpsight.folder / output)
            continue
        printed = warpsight.run(*words, env={"COLUMNS": 110}, status=3 * ("--fail-above" in words)).stdout
        pattern = "".join(r"(?:.*\n)*" if line == "..." else re.escape(line + "\n") for line in shown)
        assert re.fullmatch(pattern, printed), f"docs/tutorial.md is out of date; {shlex.join(words)} prints\n{printed}"
    assert verbs == {"record", "report", "diff"}


def test_the_code_shown_is_the_examples():
    lines = {line.strip() for line in (ROOT / "examples" / "faults.py").read_text().splitlines()}
    shown = "".join(re.findall(r"^```python\n(.*?)^```", TEXT, re.M | re.S)).splitlines()
    assert shown and {line.strip() for line in shown} <= lines
