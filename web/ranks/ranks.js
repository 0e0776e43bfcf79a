// The view Ranks: the straggler and why, a heat map of step time by rank, and the table `ranks`.
import { choice } from "../charts/controls.js";
import { has, json, table } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { count } from "../frame/format.js";
import { Grid } from "../frame/grid.js";
import { legend, meter, noData, panel } from "../frame/panels.js";
import { link, remember } from "../frame/route.js";
import { hasMeasure, STEADY } from "./cells.js";
import { HEAT_KEYS, HeatMap } from "./heat.js";

/** @typedef {import("../frame/table.js").Table} Table */

const TITLE = "Step time by rank";
const NAMED = 4;

/** @type {[string, string][]} */
const MEASURES = [
  ["own", "Own time"],
  ["wait", "Waiting for others"],
  ["duration", "Whole step"],
];

/**
 * @param {Table} all
 * @param {number} row
 */
function accusation(all, row) {
  const text = (/** @type {string} */ name) => all.text(row, name);
  const [host, reason, at] = ["host", "reason", "at_ns"].map((name) => all.get(row, name));
  const excess = all.get(row, "excess_ns") !== null && ` That took ${text("excess_ns")} more than on the median rank.`;
  return h(
    "p",
    null,
    h(
      "strong",
      null,
      `Rank ${text("rank")}${host ? ` on ${host}` : ""} keeps the others waiting${reason ? `: ${reason}` : ""}.`,
    ),
    excess,
    ` It came last to ${text("times_last")} of its ${text("collectives")} collectives, ${text("delay_ns")} late in all.`,
    at !== null && [
      " ",
      h(
        "a",
        { href: link("timeline", { at: at + all.get(row, "clock_offset_ns"), rank: all.get(row, "rank") }) },
        "Its longest delay",
      ),
    ],
  );
}

/**
 * @param {Table} all
 * @param {number[]} late the stragglers' rows
 */
async function verdictOf(all, late) {
  if (late.length === 0) {
    const compared = all.column("straggler")?.values.includes(false);
    const words = compared
      ? ["No straggler. ", "No rank is steadily late to the collectives."]
      : ["The ranks were not compared. ", "No collective is in the traces of two of them."];
    return h("div", { class: "chart-lead" }, h("strong", null, words[0]), words[1]);
  }
  const finding = (await table("table/findings")).objects().find(({ id }) => id === "straggler");
  return h(
    "div",
    { class: "chart-lead alarm" },
    late.slice(0, NAMED).map((row) => accusation(all, row)),
    late.length > NAMED && h("p", null, `The table has ${count(late.length - NAMED)} more.`),
    finding && h("p", { class: "muted" }, finding.advice),
  );
}

/**
 * @param {Table} all
 * @returns {import("../frame/grid_columns.js").Field[]}
 */
function fieldsOf(all) {
  const most = all.indexes().reduce((most, row) => Math.max(most, all.get(row, "delay_ns")), 1);
  const bar = (/** @type {number} */ row) =>
    all.get(row, "delay_ns") > 0 &&
    meter(all.get(row, "delay_ns") / most, all.get(row, "straggler") ? "heat" : "series-7");
  const verdict = (/** @type {number} */ row) =>
    all.get(row, "straggler")
      ? h("span", { class: "bad" }, all.get(row, "reason") ?? "yes")
      : all.text(row, "straggler");
  return [
    { name: "rank", heading: "rank", width: 60 },
    { name: "host", heading: "host", width: 100, left: true, grows: true },
    { name: "straggler", heading: "straggler", width: 130, left: true, cell: verdict },
    { name: "delay_ns", heading: "late by", width: 84 },
    { name: "", heading: "", width: 120, cell: bar },
    { name: "times_last", heading: "times last", width: 90 },
    { name: "wait_ns", heading: "waited", width: 84 },
    { name: "transfer_ns", heading: "transfer", width: 84 },
    { name: "compute_percent", heading: "compute", width: 84 },
    { name: "idle_percent", heading: "idle", width: 70 },
    { name: "clock_error_ns", heading: "clock error", width: 100 },
  ];
}

/** @param {import("./cells.js").Steps} steps */
function noteOn({ stride, labelled }) {
  const notes = [
    "Ranks keep step, so own time, which leaves out waiting in collectives, shows who was slow.",
    labelled && "Steps have the program's own numbers.",
    stride > 1 && `Each column is the mean of ${count(stride)} steps; --from and --to give a stretch in more detail.`,
  ];
  return h("p", { class: "chart-note" }, notes.filter(Boolean).join(" "));
}

/** @type {import("../frame/shell.js").View} */
export const ranks = {
  id: "ranks",
  title: "Ranks",
  keys: HEAT_KEYS,
  empty: async () => (await table("table/ranks")).rows < 2,
  async mount(root) {
    const all = await table("table/ranks");
    if (all.rows < 2) {
      const why = "Record the launcher of a job, or open the recordings or traces of all its hosts together.";
      fill(
        root,
        noData(
          "Fewer than two ranks",
          why,
          "warpsight record -- torchrun ...; warpsight view -i host0.data -i host1.data",
        ),
      );
      return;
    }
    const late = all.indexes().filter((row) => all.get(row, "straggler"));
    late.sort((a, b) => all.get(b, "delay_ns") - all.get(a, "delay_ns"));
    /** @type {import("./cells.js").Steps | null} */
    const steps = has("ranks") ? await json("ranks") : null;
    const laneOf = (/** @type {number} */ row) =>
      steps?.lanes.findIndex(({ rank }) => rank === all.get(row, "rank")) ?? -1;
    const onSelect = (/** @type {number} */ row) => map?.choose({ ...map.chosen, lane: laneOf(row) });
    const grid = new Grid(all, { label: "ranks", fields: fieldsOf(all), rows: 10, plain: all.rows <= 10, onSelect });
    grid.arrange({ sort: late.length ? "-delay_ns" : "" });
    const rowOf = new Map(all.indexes().map((row) => [all.get(row, "rank"), row]));
    const rows = steps?.lanes.map(({ rank }) => rowOf.get(rank) ?? -1) ?? [];
    const offsets = rows.map((row) => Number(all.get(row, "clock_offset_ns")));
    const onChoose = (/** @type {number} */ lane) => grid.select(rows[lane]);
    /** @type {HeatMap | null} */
    const map = steps && new HeatMap(steps, new Set(late.map((row) => all.get(row, "rank"))), offsets, onChoose);
    const list = panel(
      "Ranks",
      h("a", { href: link("tables", { name: "collectives" }) }, "Collectives"),
      grid.element,
      h("p", { class: "chart-note" }, all.remark),
    );
    if (!steps || !map) {
      const lack = noData(
        "No steps",
        "Put an NVTX range around each step, or name their region.",
        "warpsight view --step REGION",
      );
      fill(root, await verdictOf(all, late), panel(TITLE, null, lack), list);
      return;
    }
    const known = MEASURES.filter(([name]) => hasMeasure(steps, name));
    const measures = choice("Colour by", known, (by) => {
      map.show(measures.press(by));
      remember("ranks", { by });
    });
    const unsteady = steps.lanes.some(({ cells }) => cells.some((cell) => cell && !cell[STEADY]));
    const tools = h(
      "div",
      { class: "chart-tools ranks-tools" },
      measures.element,
      unsteady && legend([["unobserved", "warm-up or cut"]]),
      map.key,
    );
    fill(root, await verdictOf(all, late), panel(TITLE, null, tools, map.element, noteOn(steps)), list);
    const lane = Math.max(0, laneOf(late[0] ?? 0));
    map.choose({
      lane,
      column: Math.max(
        0,
        steps.lanes[lane].cells.findIndex((cell) => cell?.[STEADY]),
      ),
    });
    return (params) => map.show(measures.press(params.get("by")));
  },
};
