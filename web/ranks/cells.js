// The cells of the heat map, as src/export/html/ranks.c writes them, and the scale of their colours.
import { count, duration } from "../frame/format.js";

/**
 * @typedef {object} Steps
 * @property {number} first
 * @property {number} last
 * @property {number} stride steps in a column
 * @property {boolean} labelled the steps have the program's own numbers
 * @property {{rank: number | null, cells: (any[] | null)[]}[]} lanes
 */

export const START = 0;
export const LENGTH = 1;
export const STEADY = 3;
const STEPS = 2;

/** @type {Record<string, number>} */
const MEASURES = { duration: 4, own: 5, wait: 6 };

/** A scale spans at least this part of a step either way, so that ranks that keep step look alike. */
const LEAST_REACH = 0.1;

/**
 * @param {number[]} values
 * @param {number} part
 */
function quantile(values, part) {
  const sorted = Float64Array.from(values).sort();
  const place = part * (sorted.length - 1);
  return sorted.length ? (sorted[Math.floor(place)] + sorted[Math.ceil(place)]) / 2 : 0;
}

/**
 * @param {Steps} steps
 * @param {string} measure
 */
export const hasMeasure = (steps, measure) =>
  steps.lanes.some(({ cells }) => cells.some((cell) => cell && cell[MEASURES[measure]] !== null));

/** Steady steps set it. It reaches as far as the most unusual rank mostly is, so one odd step does not bleach the rest. */
export class Scale {
  /**
   * @param {Steps} steps
   * @param {string} measure
   */
  constructor(steps, measure) {
    this.field = MEASURES[measure];
    const steady = (/** @type {number} */ field) =>
      steps.lanes.map(({ cells }) => cells.flatMap((cell) => (cell?.[STEADY] ? (cell[field] ?? []) : [])));
    const lanes = steady(this.field);
    this.median = quantile(lanes.flat(), 0.5);
    const away = (/** @type {number} */ value) => Math.abs(value - this.median);
    this.reach = Math.max(
      1,
      LEAST_REACH * quantile(steady(MEASURES.duration).flat(), 0.5),
      ...lanes.map((values) => quantile(values.map(away), 0.9)),
    );
  }

  /**
   * @param {any[] | null} cell
   * @returns {number | null}
   */
  valueOf(cell) {
    return cell?.[this.field] ?? null;
  }

  /**
   * From -1 to 1.
   * @param {number} value
   */
  heat(value) {
    return Math.max(-1, Math.min(1, (value - this.median) / this.reach));
  }
}

/**
 * A cell's title and figures.
 * @param {Steps} steps
 * @param {number} lane
 * @param {number} column
 */
export function describe({ first, last, stride, lanes }, lane, column) {
  const cell = lanes[lane].cells[column];
  const [from, to] = [first + column * stride, Math.min(last, first + (column + 1) * stride - 1)];
  const title = `Rank ${lanes[lane].rank ?? "?"}, ${from < to ? `steps ${count(from)} to ${count(to)}` : `step ${count(from)}`}`;
  if (!cell) return [title, "not traced"];
  const [own, wait] = [cell[MEASURES.own], cell[MEASURES.wait]];
  const parts = own === null ? "" : `: ${duration(own)} its own, ${duration(wait)} waiting for others`;
  const remarks = [cell[STEPS] > 1 && `mean of ${count(cell[STEPS])}`, !cell[STEADY] && "warm-up or cut"].filter(
    Boolean,
  );
  return [title, duration(cell[MEASURES.duration]) + parts + (remarks.length ? ` (${remarks.join("; ")})` : "")];
}
