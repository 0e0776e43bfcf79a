// The findings, each with its evidence, its advice and a link to its moment.
import { table } from "../frame/data.js";
import { h } from "../frame/dom.js";
import { counted, fixed } from "../frame/format.js";
import { panel } from "../frame/panels.js";
import { link } from "../frame/route.js";

/** @typedef {import("../frame/table.js").Table} Table */

const OPEN = 3;
const MOST = 20;

/**
 * @param {Table} findings
 * @param {number} row
 */
function costOf(findings, row) {
  const get = (/** @type {string} */ name) => findings.get(row, name);
  if (get("cost_ns") === null) return null;
  const cost =
    get("per_step_ns") === null
      ? `${findings.text(row, "cost_ns")} in all`
      : `${findings.text(row, "per_step_ns")} a step`;
  const share =
    get("share_percent") !== null &&
    `, ${get("estimated") ? "~" : ""}${fixed(get("share_percent"), 0)}% of the steady run`;
  return h("span", { class: "cost" }, h("strong", null, cost), share);
}

/**
 * The report's words, in which "--table NAME" and its "--sort COLUMN" lead to that table.
 * @param {string} words
 */
function linked(words) {
  return words.split(/(--table \w+(?: --sort \w+)?)/).map((piece, i) => {
    const [, name, , column] = piece.split(" ");
    return i % 2 ? h("a", { href: link("tables", { name, sort: column && `-${column}` }) }, piece) : piece;
  });
}

/**
 * @param {Table} findings
 * @param {number} row
 * @param {Table} kernels
 * @param {Table} stacks
 */
function finding(findings, row, kernels, stacks) {
  const [id, at, name, path] = ["id", "at_ns", "name", "region"].map((column) => findings.get(row, column));
  const title = id[0].toUpperCase() + id.slice(1).replaceAll("-", " ");
  const [file, line] = ["file", "line"].map((column) => findings.get(row, column));
  const launching = stacks
    .indexes()
    .find((i) => line && stacks.get(i, "line") === line && stacks.get(i, "file") === file);
  const links = [
    at !== null && h("a", { href: link("timeline", { at }) }, `Show at ${findings.text(row, "at_ns")}`),
    id === "stalled-line" && h("a", { href: link("source", { name }) }, "Source"),
    ["out-of-memory", "memory-growth"].includes(id) && h("a", { href: link("memory") }, "Memory"),
    id === "straggler" && h("a", { href: link("ranks") }, "Ranks"),
    name !== null &&
      kernels.column("name")?.values.includes(name) &&
      h("a", { href: link("kernels", { name }) }, "Kernel"),
    path !== null && h("a", { href: link("regions", { path }) }, "Region"),
    launching !== undefined && h("a", { href: link("stacks", { search: stacks.get(launching, "place") }) }, "Stack"),
  ];
  return h(
    "details",
    { class: findings.get(row, "fatal") ? "finding fatal" : "finding", open: row < OPEN, "data-finding": id },
    h("summary", null, h("h3", null, title), costOf(findings, row)),
    h("p", { class: "evidence" }, findings.get(row, "evidence")),
    h("p", { class: "advice muted" }, linked(findings.get(row, "advice") ?? "")),
    h("nav", { "aria-label": title }, links),
  );
}

export async function findingsPanel() {
  const [findings, kernels, stacks] = await Promise.all([
    table("table/findings"),
    table("table/kernels"),
    table("table/stacks"),
  ]);
  const all = h("a", { href: link("tables", { name: "findings" }) }, `All ${counted(findings.rows, "finding")}`);
  return panel(
    "Findings",
    findings.rows > MOST ? all : findings.rows > 1 && "by what is at stake",
    findings
      .indexes()
      .slice(0, MOST)
      .map((row) => finding(findings, row, kernels, stacks)),
    findings.rows === 0 && h("p", null, "Nothing stands out."),
    findings.remark && h("p", { class: "muted unjudged" }, linked(findings.remark)),
  );
}
