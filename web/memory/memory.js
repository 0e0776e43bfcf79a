// The view Memory: each pool's level over time, and what was live at its peak and at a failed allocation.
import { has, json, run, table } from "../frame/data.js";
import { fill, h, isTyping } from "../frame/dom.js";
import { size } from "../frame/format.js";
import { facts, noData, panel } from "../frame/panels.js";
import { link, numberIn, remember } from "../frame/route.js";
import { CURVE_KEYS, Curve } from "./curve.js";
import { holdersOf } from "./holders.js";

/** @typedef {import("../frame/table.js").Table} Table */

/**
 * See src/export/html/memory.c. It also has the columns that name it in the tables.
 * @typedef {object} Pool
 * @property {string} pool
 * @property {string} phrase "tensors on GPU 0"
 * @property {string} process
 * @property {string} refusal a sentence on its failed allocation, or empty
 * @property {boolean} failed of all failures, its own says most
 * @property {number} capacity_bytes of its GPU; 0 if unknown
 * @property {import("./curve.js").Packed} curve
 */

/**
 * @param {Table} rows
 * @param {Record<string, any>} pool
 */
const rowsOf = (rows, pool) =>
  rows.indexes().filter((row) => ["pool", "device", "rank", "pid"].every((name) => rows.get(row, name) === pool[name]));

/**
 * @param {Table} totals the table `pools`
 * @param {number} row
 */
function marksOf(totals, row) {
  const [peak, failed] = [totals.get(row, "peak_at_ns"), totals.get(row, "failed_at_ns")];
  const failure = `a request for ${totals.text(row, "failed_bytes")} failed`;
  return [
    { at: peak, bytes: totals.get(row, "peak_bytes"), text: `peak ${totals.text(row, "peak_bytes")}` },
    { at: failed, bytes: totals.get(row, "used_at_failure_bytes"), text: failure, alarm: true },
  ].filter(({ at }) => at !== null);
}

/**
 * @param {Table} totals
 * @param {number} row
 */
function figuresOf(totals, row) {
  const ifAny = (/** @type {string} */ name) => (totals.get(row, name) ? totals.text(row, name) : null);
  const at = totals.get(row, "peak_at_ns");
  const peak = totals.text(row, "peak_bytes");
  return facts([
    ["peak used", at === null ? peak : h("a", { href: link("timeline", { at }) }, peak)],
    ["peak reserved", ifAny("peak_reserved_bytes")],
    ["at the end", totals.text(row, "live_bytes")],
    ["growth a step", ifAny("growth_per_step_bytes")],
    ["allocations", totals.text(row, "allocations")],
    ["retries", ifAny("retries")],
    ["failures", ifAny("failures")],
  ]);
}

/**
 * The step of a process that holds a moment, with as much again on either side; null if it is in none.
 * @param {string} process
 * @param {number | null} ns
 */
async function stepsAround(process, ns) {
  const steps = await table("table/steps");
  for (const row of ns === null ? [] : steps.indexes()) {
    const [start, length] = [steps.get(row, "start_ns"), steps.get(row, "duration_ns")];
    if (steps.get(row, "process") === process && start <= Number(ns) && Number(ns) < start + length)
      return { from: start - length, to: start + 2 * length };
  }
  return null;
}

/**
 * The places of the pools: the one that failed, then tensors, which say more than the blocks that hold them.
 * @param {Pool[]} pools
 * @param {number[]} peaks
 */
function inOrder(pools, peaks) {
  const weight = (/** @type {number} */ i) => 2 * Number(pools[i].failed) + Number(pools[i].pool === "tensors");
  return [...pools.keys()].sort((a, b) => weight(b) - weight(a) || peaks[b] - peaks[a]);
}

/** @type {import("../frame/shell.js").View} */
export const memory = {
  id: "memory",
  title: "Memory",
  keys: CURVE_KEYS,
  empty: () => !has("memory"),
  async mount(root) {
    const { imported_from, length_ns } = await run();
    if (!has("memory")) {
      const how =
        imported_from === "kineto"
          ? "torch.profiler.profile(profile_memory=True)"
          : "warpsight record --memory --annotate torch -- COMMAND";
      fill(root, noData("No allocations", "They show memory over time, and which lines held it at the peak.", how));
      return;
    }
    /** @type {Pool[]} */
    const pools = await json("memory");
    const [totals, holders] = await Promise.all([table("table/pools"), table("table/memory")]);
    const rows = pools.map((pool) => rowsOf(totals, pool)[0] ?? -1);
    const peaks = rows.map((row) => Number(totals.get(row, "peak_bytes")));
    const order = inOrder(pools, peaks);
    const several = pools.some(({ process }) => process !== pools[0].process);
    const options = order.map((i) =>
      h("option", { value: i }, pools[i].phrase, several && `, ${pools[i].process}`, `: ${size(peaks[i])} at its peak`),
    );
    const onchange = () => location.assign(link("memory", { pool: select.value }));
    const select = h("select", { "aria-label": "Pool", onchange }, options);
    const [lead, figures, chart, below] = [h("div"), h("div", { class: "figures" }), h("div"), h("div")];
    const head = h("div", { class: "chart-tools" }, select, figures);
    fill(root, h("div", { class: "memory" }, lead, panel("Memory over time", "Drag to zoom.", head, chart), below));
    /** @type {Curve | null} */
    let shown = null;
    root.addEventListener("keydown", (event) => isTyping(event) || shown?.press(event));
    return async (params) => {
      const asked = numberIn(params, "pool") ?? -1;
      const place = pools[asked] ? asked : order[0];
      const [pool, row] = [pools[place], rows[place]];
      select.value = String(place);
      const peakSteps = await stepsAround(pool.process, totals.get(row, "peak_at_ns"));
      const subject = { ...pool, place, marks: marksOf(totals, row), length_ns, peakSteps };
      const curve = new Curve(subject, () => remember("memory", { pool: place, ...curve.range }));
      shown = curve;
      const { control, content } = holdersOf(holders, rowsOf(holders, pool), pool.refusal !== "");
      fill(
        lead,
        pool.refusal && h("p", { class: "chart-lead alarm" }, h("strong", null, "Out of memory. "), pool.refusal),
      );
      fill(figures, figuresOf(totals, row));
      fill(chart, curve.element);
      fill(below, panel("What was live", control, content));
      const [from, to] = [numberIn(params, "from"), numberIn(params, "to")];
      await curve.show(from === null || to === null ? curve.opening : { from, to });
    };
  },
};
