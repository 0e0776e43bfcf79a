// Every step of a process as a bar, busy and idle, that leads to it in the timeline.
import { run, table } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { count, duration } from "../frame/format.js";
import { facts, legend, noData, panel } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { withTip } from "../frame/tooltip.js";

/** @typedef {import("../frame/table.js").Table} Table */

const MOST_BARS = 120;

/** @type {Record<string, string>} */
const FOUND_BY = {
  region: "Steps are the ranges named",
  graph: "Steps were found by the replays of graphs",
  repetition: "Steps were guessed from the repeating kernels",
};

/**
 * @param {Table} steps
 * @param {number} row
 * @param {number} top the duration of a full bar; a longer one is cut off
 * @param {boolean} filtered then what is neither busy nor idle is work that the filters left out
 */
function bar(steps, row, top, filtered) {
  const [start, ns, busy] = ["start_ns", "duration_ns", "busy_ns"].map((name) => steps.get(row, name));
  const piece = (/** @type {number} */ part, /** @type {string} */ variable) =>
    h("i", {
      "data-part": variable,
      style: { height: `${(100 * part) / Math.max(top, ns)}%`, background: `var(--${variable})` },
    });
  const rest = Math.max(0, ns - busy);
  const idle = filtered ? Math.min(rest, steps.get(row, "idle_ns")) : rest;
  const element = h(
    "a",
    {
      href: link("timeline", { from: start, to: start + ns }),
      class: steps.get(row, "phase") !== "steady" && "unsteady",
      "aria-label": `Step ${steps.text(row, "step")}: ${duration(ns)}`,
      tabindex: -1,
    },
    busy === null
      ? piece(ns, "unobserved")
      : [piece(idle, "idle"), rest > idle && piece(rest - idle, "omitted"), piece(Math.min(ns, busy), "compute")],
    ns > top && h("b", null, "↑"),
  );
  const figures = ["phase", "start_ns", "duration_ns", "busy_ns", "idle_ns", "kernels"];
  return withTip(element, () => [
    h("strong", null, `Step ${steps.text(row, "step")}`),
    facts(figures.map((name) => [name.replace("_ns", ""), steps.text(row, name)])),
  ]);
}

/**
 * One stop for Tab; the arrow keys go from bar to bar.
 * @param {HTMLElement[]} bars
 */
function plot(bars) {
  bars[0]?.setAttribute("tabindex", "0");
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0;
    if (step) bars[bars.indexOf(/** @type {HTMLElement} */ (event.target)) + step]?.focus();
  };
  return h("div", { class: "plot", onkeydown }, bars);
}

/**
 * @param {Table} steps
 * @param {number[]} rows of one process
 * @param {Table} spread
 * @param {number} process its row there
 * @param {boolean} filtered
 */
function chart(steps, rows, spread, process, filtered) {
  const ns = (/** @type {number} */ row) => steps.get(row, "duration_ns");
  const longest = (/** @type {number[]} */ some) => some.reduce((a, b) => (ns(b) > ns(a) ? b : a));
  const median = spread.get(process, "p50_ns") ?? Number.POSITIVE_INFINITY;
  const top = Math.min(ns(longest(rows)), 3 * median, 1.5 * (spread.get(process, "max_ns") ?? median)) || 1;
  const each = Math.ceil(rows.length / MOST_BARS);
  const shown = Array.from({ length: Math.ceil(rows.length / each) }, (_, i) =>
    longest(rows.slice(i * each, (i + 1) * each)),
  );
  const text = (/** @type {string} */ name) => spread.text(process, name);
  const slowest = rows.find((row) => steps.get(row, "step") === spread.get(process, "slowest_step"));
  const from = steps.get(slowest ?? -1, "start_ns");
  const worst = `slowest ${text("max_ns")}`;
  const axis = [
    `step ${steps.text(rows[0] ?? 0, "step")}`,
    each > 1 ? `each bar is the slowest of ${count(each)} steps` : "",
    steps.text(rows.at(-1) ?? 0, "step"),
  ];
  return [
    h(
      "div",
      { class: "steps", style: { "--bars": shown.length } },
      h("div", { class: "scale" }, h("span", null, duration(top)), h("span", null, "0")),
      plot(shown.map((row) => bar(steps, row, top, filtered))),
      h(
        "div",
        { class: "axis" },
        axis.map((words) => h("span", null, words)),
      ),
    ),
    h(
      "p",
      { class: "spread" },
      `${text("steady")} steady of ${text("steps")}`,
      spread.get(process, "steady") > 0 && [
        `: median ${text("p50_ns")}, p99 ${text("p99_ns")}, `,
        slowest === undefined ? worst : h("a", { href: link("timeline", { from, to: from + ns(slowest) }) }, worst),
      ],
      ".",
    ),
    h(
      "p",
      { class: "muted" },
      FOUND_BY[text("found_by")],
      text("found_by") === "region" && ` “${text("marker")}”`,
      ".",
    ),
  ];
}

export async function stepsPanel() {
  const [steps, spread, { filtered }] = await Promise.all([table("table/steps"), table("table/spread"), run()]);
  const keyOf = (/** @type {Table} */ rows, /** @type {number} */ row) =>
    ["rank", "pid", "host"].map((name) => rows.get(row, name)).join();
  /** @type {Map<string, number[]>} */
  const byProcess = new Map(spread.indexes().map((row) => [keyOf(spread, row), []]));
  for (const row of steps.indexes())
    if (steps.get(row, "duration_ns") !== null) byProcess.get(keyOf(steps, row))?.push(row);
  const rowsOf = (/** @type {number} */ process) => byProcess.get(keyOf(spread, process)) ?? [];
  const processes = spread.indexes().filter((process) => rowsOf(process).length);
  if (processes.length === 0) {
    const how = "Put an NVTX range around each step, or name their region.";
    return panel("Steps", null, noData("No steps were found", how, "warpsight view --step REGION"));
  }
  const content = h("div");
  const show = (/** @type {number} */ process) =>
    fill(content, chart(steps, rowsOf(process), spread, process, filtered));
  show(processes[0] ?? 0);
  const choice = h(
    "select",
    { "aria-label": "Process", onchange: (event) => show(Number(event.target.value)) },
    processes.map((process) => h("option", { value: process }, steps.text(rowsOf(process)[0] ?? 0, "process"))),
  );
  /** @type {[string, string][]} */
  const entries = [
    ["compute", "GPU busy"],
    ["idle", "idle"],
  ];
  if (content.querySelector("[data-part=omitted]")) entries.push(["omitted", "other work"]);
  if (steps.column("unseen")?.values.includes(true)) entries.push(["unobserved", "not traced"]);
  const cut =
    steps.leftOut > 0 && h("p", { class: "muted" }, `${count(steps.leftOut)} later steps have no bar in this page.`);
  return panel("Steps", legend(entries), processes.length > 1 && choice, content, cut);
}
