// How far the data can be trusted, and what the machine was doing.
import { h } from "../frame/dom.js";
import { facts, panel } from "../frame/panels.js";
import { link } from "../frame/route.js";

/** @typedef {import("../frame/data.js").Run} Run */
/** @typedef {{word: string, tone: string, troubles: [string, string][]}} Health */

/**
 * @param {Run} about
 * @param {import("../frame/table.js").Table} summary
 * @returns {Health}
 */
export function healthOf({ words }, summary) {
  const estimated = summary.columns.some((column) => column.estimated.size > 0);
  /** @type {[string, string][]} */
  const troubles = [
    ["Incomplete", words.shortfall ? `${words.shortfall}.` : ""],
    [estimated ? "Estimated" : "Budget", words.budget ?? ""],
    ["Caveats", words.caveats ?? ""],
  ];
  const said = troubles.filter(([, text]) => text);
  if (words.shortfall) return { word: "Incomplete", tone: "bad", troubles: said };
  if (estimated) return { word: "Estimated", tone: "warn", troubles: said };
  if (summary.get(0, "windowed") || summary.get(0, "untimed")) return { word: "Partial", tone: "warn", troubles: said };
  return { word: "Complete", tone: "good", troubles: said };
}

/**
 * @param {Run} about
 * @param {Health} health
 */
export function healthPanel(about, health) {
  const notes = about.tables.find(({ name }) => name === "notes")?.rows;
  const sound = about.imported_from
    ? "The trace reports no loss, and nothing is estimated."
    : "Nothing was lost, and no count or time is estimated.";
  return panel(
    "The data",
    Boolean(notes) && h("a", { href: link("tables", { name: "notes" }) }, "All notes"),
    facts([
      ["Complete", health.word === "Complete" && sound],
      ...health.troubles,
      ["Warnings", about.warnings.length > 0 && about.warnings.map((warning) => h("p", null, warning))],
      ["Samples", about.words.samples?.replace(/^PC samples: /, "") || null],
      ["Source", about.paths.join(", ")],
    ]),
  );
}

/** @param {Run} about */
export function machinePanel({ words }) {
  const sentences = [words.gpus, words.host, words.counters].flatMap(
    (text) => text?.replace(/ \(--table counters\)/, "") || [],
  );
  const all = h("a", { href: link("tables", { name: "counters" }) }, "All counters");
  return (
    sentences.length > 0 &&
    panel(
      "The machine",
      all,
      sentences.map((text) => h("p", { class: "sentence" }, text)),
    )
  );
}
