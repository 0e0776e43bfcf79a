// One of a comparison's tables: A beside B, and each change against its noise.
import { h } from "../frame/dom.js";
import { duration } from "../frame/format.js";
import { Grid } from "../frame/grid.js";
import { legend } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { withTip } from "../frame/tooltip.js";

/** @typedef {import("../frame/table.js").Table} Table */

/** Of the longest time. Without it, a table of nothing but noise would have bars as long as any. */
const LEAST_REACH = 0.25;

/** @type {Record<string, string>} */
const TONES = { faster: "good", vanished: "good", slower: "bad", appeared: "bad" };

/** @param {string} verdict */
export const isChange = (verdict) => verdict !== "noise" && verdict !== "unknown";

/**
 * The class of a verdict's words.
 * @param {string} verdict
 */
export const toneOf = (verdict) => TONES[verdict] ?? (isChange(verdict) ? "" : "muted");

export const sidesLegend = () =>
  legend([
    ["series-7", "A"],
    ["series-0", "B"],
    ["unobserved", "noise"],
  ]);

/** @param {number} part */
const wide = (part) => `${100 * Math.min(1, part)}%`;

/**
 * @param {Table} rows
 * @param {string[]} names
 */
const largest = (rows, names) =>
  names.flatMap((name) => rows.column(name)?.values ?? []).reduce((most, value) => Math.max(most, Math.abs(value)), 1);

/**
 * A bar from the middle, to the left if B takes less time, over the band within which a change is noise.
 * @param {Table} rows
 * @param {number} row
 * @param {number} reach the nanoseconds from the middle to either end
 */
function changeBar(rows, row, reach) {
  const [change, noise, verdict] = ["change_ns", "noise_ns", "verdict"].map((name) => rows.get(row, name));
  if (change === null) return null;
  const band = Math.min(1, noise / reach);
  const length = Math.abs(change) / reach / 2;
  const bar = h(
    "span",
    { class: "against-noise" },
    h("i", { style: { left: wide((1 - band) / 2), width: wide(band) } }),
    h("b", {
      class: TONES[verdict] ?? "muted",
      style: { left: wide(change < 0 ? 0.5 - length : 0.5), width: wide(length) },
    }),
  );
  return withTip(
    bar,
    () => `${change > 0 ? "+" : ""}${duration(change)}${noise === null ? "" : `, noise ±${duration(noise)}`}`,
  );
}

/**
 * @param {Table} rows
 * @param {number} row
 */
function nameOf(rows, row) {
  const [name, kind, former] = ["name", "kind", "renamed_from"].map((column) => rows.get(row, column));
  const href = rows.get(row, "b_count") > 0 && kind === "kernel" && !name?.endsWith("*") && link("kernels", { name });
  const title = former ? `${name}\nin A: ${former}` : name;
  const text = h(href ? "a" : "span", { href, title, tabindex: href && -1 }, rows.text(row, "name"));
  return [text, kind === "range" && h("span", { class: "muted" }, " on the host")];
}

/**
 * @param {Table} rows
 * @param {import("../frame/grid.js").Options} options
 */
export function sidesOf(rows, options) {
  const longest = largest(rows, ["a_ns", "b_ns"]);
  const reach = Math.max(largest(rows, ["change_ns"]), LEAST_REACH * longest);
  const pair = (/** @type {number} */ row) =>
    h(
      "span",
      { class: "pair" },
      ["a_ns", "b_ns"].map((name) => h("i", { style: { width: wide(rows.get(row, name) / longest) } })),
    );
  const change = (/** @type {number} */ row) => {
    const words = (rows.get(row, "change_percent") > 0 ? "+" : "") + rows.text(row, "change_percent");
    return h("span", { class: TONES[rows.get(row, "verdict")] ?? "muted" }, words);
  };
  const verdict = (/** @type {number} */ row) =>
    h("span", { class: toneOf(rows.get(row, "verdict")) }, rows.text(row, "verdict"));
  const counts = (/** @type {number} */ row) => {
    const [a, b] = [rows.text(row, "a_count"), rows.text(row, "b_count")];
    return a === b ? h("span", { class: "muted" }, a !== "-" && a) : `${a} → ${b}`;
  };
  const fields = [
    {
      name: "name",
      heading: "name",
      width: 220,
      grows: true,
      left: true,
      cell: (/** @type {number} */ row) => nameOf(rows, row),
    },
    { name: "a_ns", heading: "A", width: 80 },
    { name: "b_ns", heading: "B", width: 80 },
    { name: "", heading: "", width: 130, cell: pair },
    { name: "change_percent", heading: "change", width: 84, cell: change },
    { name: "noise_percent", heading: "noise", width: 76 },
    {
      name: "change_ns",
      heading: "less time | more time",
      width: 170,
      left: true,
      cell: (/** @type {number} */ row) => changeBar(rows, row, reach),
    },
    { name: "verdict", heading: "verdict", width: 84, left: true, cell: verdict },
    { name: "b_count", heading: "count", width: 110, cell: counts },
  ];
  return new Grid(rows, { ...options, fields }).element;
}
