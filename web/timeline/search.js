// Finds slices by name, in all the detail that the page holds.
import { boxAt, eachBox } from "./process.js";

/** @typedef {import("./process.js").Process} Process */
/** @typedef {import("./process.js").Box} Box */

const SEARCHED = ["operator", "line", "forward_line", "payload_text"];

/**
 * @param {import("./sheet.js").Kind} kind
 * @param {string} query in lower case
 */
export function matches(kind, query) {
  if (kind.query !== query) {
    const texts = [kind.name, kind.brief, ...SEARCHED.map((key) => String(kind.args[key] ?? ""))];
    kind.query = query;
    kind.matches = kind.category !== "step" && texts.some((text) => text.toLowerCase().includes(query));
  }
  return kind.matches;
}

/**
 * The match that follows or precedes a box or a time, going round at the ends, and its number among all.
 * @param {Process[]} processes
 * @param {string} query
 * @param {Box | number} from
 * @param {1 | -1} direction
 * @param {boolean} merged boxes of several slices count too, by their longest
 */
export async function findMatch(processes, query, from, direction, merged) {
  await Promise.all(processes.map((process) => process.load(process.time, 0)));
  const rows = processes.flatMap((process) => process.rows.filter(({ role }) => role !== "counter"));
  const [time, place] = typeof from === "number" ? [from, -1] : [from.start, rows.indexOf(from.row)];
  const pieces = new Map(processes.map((process) => [process, process.pieces(process.time, 0)]));
  /** @type {{next: Box | null, first: Box | null}} */
  const found = { next: null, first: null };
  let [total, passed] = [0, 0];
  for (const [index, row] of direction > 0 ? rows.entries() : [...rows.entries()].reverse()) {
    eachBox(row, pieces.get(row.process) ?? [], (boxes, i) => {
      if ((boxes.count[i] > 1 && !merged) || !matches(boxes.kinds[boxes.kind[i]], query)) return;
      const start = boxes.start[i];
      const which = direction * (start - time || index - place) > 0 ? "next" : "first";
      total++;
      passed += Number(which === "first");
      const best = found[which];
      if (!best || direction * (start - best.start) < 0) found[which] = boxAt(row, boxes, i);
    });
  }
  const ahead = found.next ? passed : 0;
  return { box: found.next ?? found.first, number: direction > 0 ? ahead + 1 : total - ahead, total };
}
