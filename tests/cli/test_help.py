"""--help, the man pages, and what a mistake on the command line is answered with."""

import re
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT
from helps import examples, forms, help_of, long_name, verbs

PAGES = BUILD / "share/man/man1"
needs_mandoc = pytest.mark.skipif(not shutil.which("mandoc"), reason="mandoc is not installed")


def rendered(page):
    """On lines so long that none is broken."""
    text = subprocess.check_output(["mandoc", "-Tutf8", "-Owidth=900", PAGES / page], encoding="utf-8")
    return re.sub(".\b", "", text)


def test_there_is_a_page_for_each_verb_and_no_other():
    assert {page.name for page in PAGES.iterdir()} == {"warpsight.1", *(f"warpsight-{verb}.1" for verb in verbs())}


@needs_mandoc
def test_the_pages_draw_no_warning():
    done = subprocess.run(["mandoc", "-Tlint", "-Wall", *PAGES.iterdir()], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@needs_mandoc
def test_each_page_has_the_options_and_examples_of_the_help_as_they_are_typed():
    for verb in verbs():
        page = rendered(f"warpsight-{verb}.1")
        assert "-h, --help" in forms(verb)
        for line in forms(verb) + examples(verb):
            assert re.search(rf"^ +{re.escape(line)}( |$)", page, re.M), (verb, line)
    assert "--dump-on 'NAME>TIME'" in forms("record") and "(default 2^18)" in rendered("warpsight-record.1")


@needs_mandoc
def test_the_pages_refer_to_pages_that_exist():
    for page in PAGES.iterdir():
        references = rendered(page.name).partition("SEE ALSO")[2]
        named = [PAGES / f"{name}.1" for name in re.findall(r"([a-z-]+)\(1\)", references)]
        named += [ROOT / name for name in re.findall(r"\S+\.md", references)]
        assert len(named) >= 2 and [path for path in named if not path.exists()] == []


def test_a_page_bears_the_date_of_the_version_and_not_of_the_build_or_the_day(warpsight):
    date = re.search(r"set\(WSG_VERSION_DATE (\d{4}-\d\d-\d\d)\)", (ROOT / "CMakeLists.txt").read_text())[1]
    page = warpsight.run("help", "--man", "top", env={"SOURCE_DATE_EPOCH": 86400}).stdout
    assert page.startswith(f".TH WARPSIGHT-TOP 1 {date} ")
    assert page == (PAGES / "warpsight-top.1").read_text()


def test_an_option_that_a_verbs_help_mentions_is_some_verbs():
    known = {long_name(form) for verb in verbs() for form in forms(verb)} | {"--nproc-per-node"}
    for verb in verbs():
        assert set(re.findall(r"--[a-z][a-z-]*", help_of(verb))) <= known, verb


def test_a_letter_means_the_same_in_every_verb():
    pairs = {(form[:2], long_name(form)) for verb in verbs() for form in forms(verb) if form[1] != "-"}
    assert len(pairs) == len(dict(pairs)) > 5
    bare = {long_name(form) for verb in verbs() for form in forms(verb) if form[1] == "-"}
    assert not bare & {name for _, name in pairs}


def test_no_description_is_cut_off():
    assert [verb for verb in verbs() if not help_of(verb).split("\n\n")[1].endswith(".")] == []


def test_the_help_fits_the_terminal(warpsight):
    lines = warpsight.run("record", "-h", env={"COLUMNS": 72}).stdout.partition("Examples:")[0].splitlines()
    assert 60 < max(map(len, lines)) <= 72


def test_help_is_given_however_it_is_asked_for(warpsight):
    wanted = warpsight.run("report", "--help").stdout
    for words in "help report", "--help report", "report -h", "report -help", "report -t wrong --wrong x --help":
        assert warpsight.run(*words.split()).stdout == wanted


def test_the_recorded_commands_options_are_its_own(launcher):
    for divider in [], ["--"]:
        assert launcher.run("record", *divider, "printf", "%s ", "-h", "--", "-o").stdout == "-h -- -o "


@pytest.mark.parametrize(
    "words, message",
    [
        ("reprot", "'reprot' is not a verb; did you mean 'report'?"),
        ("tpo", "did you mean 'top'?"),
        ("anotate", "did you mean 'annotate'?"),
        ("re", "did you mean 'record' or 'report'?"),
        ("profile ./app", "'warpsight record -- CMD'"),
        ("./report", "'warpsight --help' lists them"),
        ("--verison", "did you mean --version?"),
        ("--format json report", "options follow the verb"),
        ("help recrod", "did you mean 'record'?"),
        ("record --memroy true", "record has no option --memroy; did you mean --memory?"),
        ("record --duraton=1s true", "no option --duraton; did you mean --duration?"),
        ("record --counter 1ms true", "did you mean --counters or --counter-interval?"),
        ("record --devices 0 true", "did you mean --telemetry-devices?"),
        ("record -output x true", "no option -output; did you mean --output?"),
        ("record -g true", "no option -g; --stacks keeps"),
        ("record --memory=1 true", "--memory takes no value"),
        ("record --delay", "--delay needs a value, as in --delay TIME"),
        ("report --ring 3s", "no option --ring; it belongs to record"),
        ("report --zzzzzz", "no option --zzzzzz (see 'warpsight report --help')"),
        ("report -t kernel", "there is no table 'kernel' (did you mean 'kernels'?); choose from summary,"),
        ("export -f perfeto", "did you mean 'perfetto'?"),
        ("ctl 1 strat", "did you mean 'start'?"),
        ("top now", "top takes no argument such as 'now'"),
        ("completion csh", "choose from bash, zsh, fish"),
        ("report --\033[2Jx", "no option --\\"),
    ],
)
def test_a_mistake_gets_what_was_likely_meant(warpsight, words, message):
    done = warpsight.run(*words.split(), status=2)
    assert message in done.stderr and not done.stdout and not list(warpsight.folder.iterdir())


def test_options_may_follow_paths_and_be_cut_short_and_end_at_two_dashes(warpsight):
    (warpsight.folder / "-n").symlink_to(ROOT / "tests/cli/h100-counters.data")
    wanted = warpsight.run("report", "--table", "kernels", "--format", "csv", "--input", "./-n").stdout
    assert warpsight.run("report", "./-n", "--tab=kernels", "-fcsv", env={"POSIXLY_CORRECT": 1}).stdout == wanted
    assert warpsight.run("report", "-t", "kernels", "-f", "csv", "--", "-n").stdout == wanted


def test_the_letters_of_top_and_the_filters_work_as_their_names(warpsight):
    assert warpsight.run("top", "-d100ms", "-t", "host", "-f", "csv", "-s", "pid", "-n1").stdout.startswith("cores,")
    recording = ROOT / "tests/cli/h100-counters.data"
    refusals = {warpsight.run("report", recording, option, "nobody", status=1).stderr for option in ("-p", "--process")}
    assert len(refusals) == 1 and "nobody" in refusals.pop()
