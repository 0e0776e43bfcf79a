// What the timeline says of a box, in a label, a tooltip or the pane.
import { h } from "../frame/dom.js";
import { count, counted, duration, fixed, metric, percent, real, size } from "../frame/format.js";
import { facts } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { counterOf } from "./layout.js";

/** @typedef {import("./process.js").Box} Box */
/** @typedef {import("./process.js").Row} Row */
/** @typedef {[string, import("../frame/dom.js").Child]} Fact */

/** @type {Record<string, string>} */
const MEMBERS = { work: "pieces of work", ranges: "regions", "graph replays": "replays" };

/** @type {Record<string, string>} */
const HEADINGS = {
  line: "launched by",
  forward_line: "forward pass at",
  shared_bytes: "shared memory",
  local_bytes: "local memory",
  bytes: "size",
  wait: "waits for",
  weight: "stands for",
};

/** These come first, in this order. */
const LEADING = ["region", "line", "forward_line", "operator", "shapes", "grid", "block"];

/**
 * A time to the nanosecond, as --from takes it.
 * @param {number} ns
 */
export const exactly = (ns) => `${Math.floor(ns / 1e9)}.${String(Math.floor(ns % 1e9)).padStart(9, "0")}s`;

/**
 * @param {Row} row
 * @param {number} members
 */
export const nameOfMany = (row, members) => `${count(members)} ${MEMBERS[row.role] ?? row.role}`;

/**
 * @param {import("./sheet.js").Kind} kind
 * @param {number} number
 */
export const nameOfStep = (kind, number) => `step ${number}${kind.name === "steady" ? "" : ` (${kind.name})`}`;

/** @param {Box} box */
export function nameOf(box) {
  if (box.count > 1) return nameOfMany(box.row, box.count);
  return box.kind.category === "step" ? nameOfStep(box.kind, box.id) : box.kind.label;
}

/**
 * @param {Row} row
 * @param {number} value
 */
export function counterLabel(row, value) {
  const { unit } = counterOf(row);
  if (unit === "B" || unit === "B/s") return size(value) + unit.slice(1);
  if (unit === "%") return `${fixed(value, value % 1 ? 1 : 0)}%`;
  return ["W", "Hz", "J"].includes(unit) ? metric(value, unit) : `${real(value)} ${unit}`;
}

/**
 * @param {string} key
 * @param {string | number | boolean} value
 * @param {boolean} linked
 * @returns {Fact}
 */
function factOf(key, value, linked) {
  const heading = HEADINGS[key] ?? key.replaceAll("_", " ");
  if (key === "region" && linked)
    return [heading, h("a", { href: link("regions", { path: String(value) }) }, String(value))];
  if (key === "shapes") return [heading, String(value).replace(/(,\[\])+\]$/, "]")];
  if (key.endsWith("bytes")) return [heading, size(Number(value))];
  return [
    heading.replace(/ ns$/, ""),
    key.endsWith("_ns") ? duration(Number(value)) : value === true ? "yes" : String(value),
  ];
}

/**
 * @param {Box} box
 * @param {boolean} linked
 * @returns {Fact[]}
 */
export function factsOf({ row, start, end, count: members, filled, kind, id, time }, linked) {
  /** @type {Fact[]} */
  const list = [
    ["duration", duration(end - start)],
    ["start", exactly(start)],
  ];
  if (members > 1) return [...list, ["filled", percent((100 * filled) / (end - start || 1))], ["longest", kind.label]];
  if (row.role === "work" && time > 0 && start >= time - 1) list.push(["after its launch", duration(start - time + 1)]);
  if (row.role === "regions") list.push(["holds", counted(id, "kernel")]);
  if (row.role === "regions" || row.role === "graph replays") list.push(["GPU time", duration(time)]);
  if (row.role === "steps" && time > 0) list.push(["GPU busy", `${duration(time)}, ${percent((100 * time) / filled)}`]);
  if (kind.category === "copy" && kind.args.bytes && filled)
    list.push(["rate", `${size((1e9 * Number(kind.args.bytes)) / filled)}/s`]);
  const keys = new Set([...LEADING.filter((key) => key in kind.args), ...Object.keys(kind.args)]);
  return [...list, ...[...keys].map((key) => factOf(key, kind.args[key], linked))];
}

/** @param {Box} box */
export function tipOf(box) {
  const brief = factsOf(box, false).filter(([heading]) => heading !== "start");
  return [h("strong", null, nameOf(box)), facts(brief.slice(0, 9))];
}
