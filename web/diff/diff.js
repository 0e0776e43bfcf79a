// The view Diff: the baseline, A, beside this run, B.
import { choice } from "../charts/controls.js";
import { has, table } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { count, counted } from "../frame/format.js";
import { meter, noData, panel } from "../frame/panels.js";
import { remember } from "../frame/route.js";
import { isChange, sidesLegend, sidesOf, toneOf } from "./sides.js";

/** @typedef {import("../frame/table.js").Table} Table */

const LISTED_CHANGES = 6;

/** @type {Record<string, string>} */
const LEADS = { faster: "relief", slower: "alarm" };

/** @type {[string, string][]} */
const DETAILS = [
  ["kernels", "Kernels"],
  ["regions", "Regions"],
  ["calls", "Calls"],
];

/** @param {Table} runs */
function runsOf(runs) {
  const longest = Math.max(1, ...runs.indexes().map((row) => runs.get(row, "mean_ns")));
  return runs.objects().map(({ side, path, mean_ns, deviation_ns, steps }, row) => {
    const spread = deviation_ns !== null && ` ± ${runs.text(row, "deviation_ns")}`;
    return h(
      "div",
      { class: "run" },
      h("strong", null, side),
      h("code", { title: path }, path),
      h(
        "span",
        null,
        runs.text(row, "mean_ns"),
        h("span", { class: "muted" }, spread, steps > 0 && `, ${counted(steps, "step")}`),
      ),
      meter(mean_ns / longest, side === "A" ? "series-7" : "series-0"),
    );
  });
}

/** @param {Table} changes */
function changesOf(changes) {
  if (changes.rows === 0) return h("p", { class: "muted" }, "Nothing changed by more than noise.");
  const items = changes.objects().slice(0, LISTED_CHANGES);
  return h(
    "ul",
    { class: "changes" },
    items.map(({ verdict, text }) => h("li", { title: text }, h("span", { class: toneOf(verdict) }, verdict), text)),
  );
}

/** @type {import("../frame/shell.js").View} */
export const diff = {
  id: "diff",
  title: "Diff",
  empty: () => !has("diff/verdict"),
  async mount(root) {
    if (!has("diff/verdict")) {
      const why = "Name an earlier recording or trace to see what changed since, and what is only noise.";
      fill(root, noData("No run to compare with", why, "warpsight view --baseline warpsight.data.old"));
      return;
    }
    const names = ["verdict", "changes", "runs", "remarks", "totals", ...DETAILS.map(([name]) => name)];
    const tables = Object.fromEntries(
      await Promise.all(names.map(async (name) => [name, await table(`diff/${name}`)])),
    );
    const [verdict] = tables.verdict.objects();
    const filled = DETAILS.filter(([name]) => tables[name].rows > 0);
    /** @type {[string, string][]} */
    const options = filled.map(([name, title]) => {
      const changed = tables[name].column("verdict").values.filter(isChange).length;
      return [name, `${title}: ${count(changed)} of ${count(tables[name].rows + tables[name].leftOut)} changed`];
    });
    const details = h("div");
    const show = (/** @type {string | null} */ wanted) => {
      const label = which.press(wanted);
      fill(details, label && sidesOf(tables[label], { label, rows: 16 }));
    };
    const which = choice("Table", options, (name) => {
      show(name);
      remember("diff", { table: name });
    });
    const content = [
      h("h1", { class: `chart-lead ${LEADS[verdict.verdict] ?? ""}` }, verdict.text),
      h(
        "div",
        { class: "columns" },
        panel("Runs", null, runsOf(tables.runs)),
        panel("Largest changes", null, changesOf(tables.changes)),
      ),
      panel(
        verdict.per === "step" ? "A step" : "The whole run",
        sidesLegend(),
        sidesOf(tables.totals, { label: "totals", plain: true, rows: tables.totals.rows }),
      ),
      filled.length > 0 && panel("In detail", which.element, details),
      tables.remarks.objects().map((/** @type {{text: string}} */ { text }) => h("p", { class: "chart-note" }, text)),
    ];
    fill(root, h("div", { class: "diff" }, content));
    return (params) => show(params.get("table"));
  },
};
