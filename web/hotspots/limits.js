// What limits each kernel or region, from the counters in their tables.
import { choice } from "../charts/controls.js";
import { abridge } from "../charts/names.js";
import { partOf } from "../charts/rows.js";
import { json, table } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { count, counted } from "../frame/format.js";
import { Grid } from "../frame/grid.js";
import { noData, panel, pathLabel, swatch } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { colourOf, placeOf, plane } from "./plane.js";

/** @typedef {import("../frame/table.js").Table} Table */
/** @typedef {import("./plane.js").Limits} Limits */
/** @typedef {import("./plane.js").Subject} Subject */

const TITLE = "Between the memory and compute limits";
const MOST_PLACED = 200;
const NAME_CHARACTERS = 42;

/** @type {Record<string, Subject>} */
const SUBJECTS = {
  Kernels: { table: "kernels", one: "kernel", name: "name", time: "total_ns" },
  Regions: { table: "regions", one: "region", name: "path", time: "gpu_ns" },
};

/**
 * @param {Table} rows
 * @param {Subject} subject
 * @returns {import("../frame/grid_columns.js").Field[]}
 */
function fieldsOf(rows, { table, one, name, time }) {
  const abridged = abridge(rows.indexes().map((row) => rows.text(row, name)));
  const named = (/** @type {number} */ row) => {
    const text = rows.text(row, name);
    const label = name === "path" ? pathLabel(text) : (text.length > NAME_CHARACTERS && abridged.get(text)) || text;
    return h("a", { href: link(table, { [name]: rows.get(row, name) }), title: text, tabindex: -1 }, label);
  };
  const verdict = (/** @type {number} */ row) => {
    const words = rows.get(row, "verdict");
    const doubt = rows.get(row, "confidence") === "low" && "?";
    return words ? [swatch(colourOf(rows, row)), words, doubt] : h("span", { class: "faint" }, "-");
  };
  return [
    { name: "", heading: "", width: 42, cell: (row) => row + 1 },
    { name, heading: one, width: 160, grows: true, left: true, cell: named },
    { name: time, heading: "time", width: 76 },
    { name: "verdict", heading: "verdict", width: 140, left: true, cell: verdict },
    { name: "dram_busy", heading: "DRAM", width: 64 },
    { name: "tensor_active", heading: "tensor", width: 64 },
    { name: "sm_issue", heading: "issue", width: 60 },
  ];
}

/**
 * Null if none of the subject's rows can be placed.
 * @param {Subject} subject
 * @param {Limits} limits
 */
async function contentOf(subject, limits) {
  const all = await table(`table/${subject.table}`);
  const placed = all.indexes().filter((row) => placeOf(all, row, limits));
  if (placed.length === 0) return null;
  placed.sort((a, b) => all.get(b, subject.time) - all.get(a, subject.time));
  const rows = partOf(all, placed.slice(0, MOST_PLACED));
  const plot = plane(rows, subject, limits, (row) => grid.choose(row));
  const fields = fieldsOf(rows, subject);
  /** @type {Grid} */
  const grid = new Grid(rows, { label: "limits", fields, rows: 10, plain: true, onSelect: plot.select });
  const notes = [
    "A circle's size shows the time, its cross the error, and ? low confidence. The dashed line is the tensor cores' limit.",
    placed.length < all.rows &&
      `${count(all.rows - placed.length)} of ${counted(all.rows, subject.one)} can't be placed: the samples don't tell them apart. Try a shorter --counter-interval, without --pc.`,
    placed.length > rows.rows && `Only the ${MOST_PLACED} longest are shown.`,
  ];
  return [plot.element, h("div", null, grid.element, h("p", { class: "chart-note" }, notes.filter(Boolean).join(" ")))];
}

export async function limitsPanel() {
  const limits = await json("limits");
  /** @type {Map<string, Element[]>} */
  const contents = new Map();
  for (const [title, subject] of Object.entries(SUBJECTS)) {
    const content = await contentOf(subject, limits);
    if (content) contents.set(title, content);
  }
  if (contents.size === 0) {
    const why =
      "Hardware counters tell whether memory or arithmetic limits a kernel. Short kernels need a short --counter-interval, and a run without --pc.";
    return panel(
      TITLE,
      null,
      noData("No kernel has counters of its own", why, "warpsight record --counters -- COMMAND"),
    );
  }
  const shown = h("div", { class: "limits" });
  const show = (/** @type {string | null} */ title) => fill(shown, contents.get(subjects.press(title)));
  const subjects = choice(
    "What is placed",
    [...contents.keys()].map((title) => [title, title]),
    show,
  );
  show(null);
  return panel(
    TITLE,
    contents.has("Kernels")
      ? contents.size > 1 && subjects.element
      : "The counters are too coarse for any kernel; these are regions.",
    shown,
  );
}
