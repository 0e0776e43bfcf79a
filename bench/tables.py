"""Renders the figures as Markdown: a table for each, with tools down and workloads across."""

from catalog import PRODUCT, TOOLS
from figures import Figures
from measure import Result
from stats import Estimate

# field of Figures, title, unit, decimals
TABLES = (
    ("iteration_ns", "Time of an iteration, ms", 1e6, 3),
    ("slowdown", "Slowdown", 1, 3),
    ("added_ns_per_kernel", "Time added per kernel, ns", 1, 0),
    ("added_over_floor", "Time added, as a multiple of the floor's", 1, 2),
    ("added_over_callback_floor", "Time added, as a multiple of the floor's with callbacks", 1, 2),
    ("time_over_warpsight", "Time, as a multiple of the time under Warpsight", 1, 3),
    ("rss_above_floor_bytes", "Peak resident memory of the program above the floor's, MB", 1e6, 1),
    ("launcher_rss_bytes", "Peak resident memory of the tool's launcher, MB", 1e6, 1),
    ("added_exit_s", "Time added at exit, s", 1, 2),
    ("disk_bytes_per_kernel", "Bytes on disk per kernel", 1, 1),
)

LEGEND = """\
Brackets hold 95% confidence intervals, paired by round. †: a tool had one process, so the interval leaves out the drift
between processes. ‡: see Problems. n/a: not measured or, for a multiple of the floor's added time, that time cannot be
told from zero. Memory, exit and disk figures are medians over processes. Disk figures divide all that a tool wrote,
set-up included, by the kernels of the turns. Proton keeps totals only. The peers' exits are timed side by side."""


def number(value: Estimate | float | None, unit: float, decimals: int) -> str:
    if value is None:
        return "n/a"
    if not isinstance(value, Estimate):
        return f"{value / unit:,.{decimals}f}"
    middle, low, high = (number(part, unit, decimals) for part in (value.value, value.low, value.high))
    return f"{middle} [{low}, {high}]{'' if value.across_processes else '†'}"


def cell(result: Result, figures: dict[str, Figures], tool: str, field: str, unit: float, decimals: int) -> str:
    if tool not in result.tools:
        return ""
    if result.tools[tool].missing:
        return "missing"
    if tool not in figures:
        return "failed‡"
    return number(getattr(figures[tool], field), unit, decimals) + ("‡" if result.tools[tool].problems else "")


def markdown(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, rule, *rows))


def design_row(result: Result) -> list[str]:
    instances = [tool.instances for tool in result.tools.values() if tool.instances]
    first = instances[0][0] if instances else None
    product = result.tools.get(PRODUCT)
    return [
        result.workload,
        str(max(map(len, instances), default=0)),
        str(len(first.iteration_ns) if first else 0),
        number(result.kernels_per_iteration, 1, 0),
        number(first.kernels if first else None, 1, 0),
        "n/a" if not product or product.missing else "no‡" if product.problems else "yes",
    ]


def problems(results: list[Result]) -> list[str]:
    lines = []
    for result in results:
        for name, tool in result.tools.items():
            for text in dict.fromkeys([tool.missing] if tool.missing else tool.problems):
                lines.append(f"- {name} on {result.workload}: {text.splitlines()[0]}")
    return list(dict.fromkeys(lines))


def render(measured: list[tuple[Result, dict[str, Figures]]]) -> str:
    results = [result for result, _ in measured]
    header = ["workload", "processes a tool", "rounds", "kernels an iteration", "kernels a process", "recordings whole"]
    parts = [markdown(header, [design_row(result) for result in results])]
    for field, title, unit, decimals in TABLES:
        rows = [[tool, *(cell(*pair, tool, field, unit, decimals) for pair in measured)] for tool in TOOLS]
        # Who is missing or failed is shown in the first two tables; the others keep the rows that hold a figure.
        always = ("missing", "failed‡") if field in ("iteration_ns", "slowdown") else ()
        rows = [row for row in rows if any(text in always or any(map(str.isdigit, text)) for text in row[1:])]
        if rows:
            parts += [f"### {title}", markdown(["", *(result.workload for result in results)], rows)]
    parts.append(LEGEND)
    if lines := problems(results):
        parts += ["### Problems", "\n".join(lines)]
    return "\n\n".join(parts)
