// What was live in one pool at its peak, at its failed allocation and at the end, from the table `memory`.
import { choice, share, stackedBar } from "../charts/controls.js";
import { partOf } from "../charts/rows.js";
import { fill, h } from "../frame/dom.js";
import { count, size } from "../frame/format.js";
import { Grid } from "../frame/grid.js";
import { legend, meter } from "../frame/panels.js";

/** @typedef {import("../frame/table.js").Table} Table */

const COLOURED = 7;

/** @type {[string, string][]} */
const MOMENTS = [
  ["at_failure_bytes", "At the failure"],
  ["at_peak_bytes", "At the peak"],
  ["live_bytes", "At the end"],
];

/**
 * The lines that held most, each over all its regions, and then the rest as one.
 * @param {Table} holders
 * @param {string} moment
 */
function largestLines(holders, moment) {
  /** @type {Map<string, {place: string, amount: number}>} */
  const lines = new Map();
  for (const row of holders.indexes()) {
    const key = JSON.stringify(["file", "place", "function"].map((name) => holders.get(row, name)));
    const amount = (lines.get(key)?.amount ?? 0) + Number(holders.get(row, moment));
    if (amount) lines.set(key, { place: holders.text(row, "place"), amount });
  }
  const sorted = [...lines.values()].sort((a, b) => b.amount - a.amount);
  const rest = sorted.length > COLOURED + 1 ? sorted.splice(COLOURED) : [];
  const amount = rest.reduce((sum, line) => sum + line.amount, 0);
  return [...sorted, ...(amount ? [{ place: `${count(rest.length)} other lines`, amount }] : [])];
}

/**
 * @param {Table} holders
 * @param {string} moment
 */
function contentOf(holders, moment) {
  const lines = largestLines(holders, moment);
  const total = lines.reduce((sum, { amount }) => sum + amount, 0);
  const parts = lines.map(({ place, amount }, i) => ({
    amount,
    variable: `series-${i}`,
    place,
    text: `${place}: ${size(amount)}, ${share(amount, total)}`,
  }));
  const most = holders.indexes().reduce((most, row) => Math.max(most, holders.get(row, moment)), 1);
  const any = (/** @type {string} */ name) => holders.column(name)?.values.some(Boolean);
  const fields = [
    { name: "place", heading: "line", width: 190, left: true },
    { name: "function", heading: "function", width: 150, left: true, grows: true },
    ...(any("region") ? [{ name: "region", heading: "region", width: 150, left: true, grows: true }] : []),
    { name: "", heading: "", width: 110, cell: (/** @type {number} */ row) => meter(holders.get(row, moment) / most) },
    ...(any("at_failure_bytes") ? [{ name: "at_failure_bytes", heading: "at failure", width: 92 }] : []),
    { name: "at_peak_bytes", heading: "at peak", width: 84 },
    { name: "live_bytes", heading: "at end", width: 84 },
    ...(any("growth_per_step_bytes") ? [{ name: "growth_per_step_bytes", heading: "growth/step", width: 104 }] : []),
    { name: "allocations", heading: "allocations", width: 96 },
  ];
  const stack = h("p", { class: "chart-note stack" });
  const onSelect = (/** @type {number} */ row) =>
    fill(stack, holders.get(row, "stack") && `Stack of its largest block: ${holders.get(row, "stack")}`);
  const grid = new Grid(holders, { label: "holders", fields, rows: 12, onSelect });
  grid.arrange({ sort: `-${moment}` });
  const summary = total
    ? [
        stackedBar(parts, total),
        legend(parts.map(({ variable, amount, place }) => [variable, [h("b", null, size(amount)), ` ${place}`]])),
      ]
    : "Nothing was live.";
  return [h("div", { class: "summary" }, summary), grid.element, stack];
}

/**
 * @param {Table} memory
 * @param {number[]} rows those of the pool
 * @param {boolean} failed
 */
export function holdersOf(memory, rows, failed) {
  const holders = partOf(memory, rows);
  const content = h("div", { class: "holders" });
  const show = (/** @type {string | null} */ moment) => fill(content, contentOf(holders, moments.press(moment)));
  const moments = choice("Moment", MOMENTS.slice(failed ? 0 : 1), show);
  show(null);
  const lacking =
    memory.leftOut > 0 &&
    `The ${count(memory.leftOut)} rows of all pools that held least at the peak are not in this page.`;
  const note = h("p", { class: "chart-note" }, [lacking, memory.remark].filter(Boolean).join(" "));
  return { control: moments.element, content: [content, note] };
}
