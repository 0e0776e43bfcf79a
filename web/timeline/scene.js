// What the timeline holds, and what of it is in sight and selected. It knows no elements.
import { Layout, treeOf } from "./layout.js";
import { boxAt, eachBox, Process } from "./process.js";

/** @typedef {import("./process.js").Box} Box */
/** @typedef {import("./process.js").Row} Row */
/** @typedef {import("./process.js").Span} Span */

/**
 * @typedef {object} Index the part "timeline"
 * @property {[number, number]} time
 * @property {[number, number]} opening a few typical steps; 0 and 0 if there are none
 * @property {boolean} sifted work was left out by name or region
 * @property {boolean} thinned or by a budget
 * @property {import("./process.js").Entry[]} processes
 */

const SHORTEST_VIEW = 100;
/** Of the latest time: a shorter view would be lost in rounding. */
const PRECISION = 1e-14;
const NEIGHBOURS = 40;

/**
 * @param {number} middle
 * @param {number} length
 */
export const around = (middle, length) => ({ from: middle - length / 2, to: middle + length / 2 });

export class Scene {
  /**
   * @param {Index} index
   * @param {import("./pane.js").Finding[]} findings
   * @param {(newLines: boolean) => void} onLoad
   */
  constructor(index, findings, onLoad) {
    this.index = index;
    this.findings = findings;
    this.time = { from: index.time[0], to: index.time[1] };
    this.processes = index.processes.map(
      (entry) =>
        new Process(entry, this.time, index.opening, (newRows) => {
          if (newRows) this.layout.tree = treeOf(this.processes);
          onLoad(newRows);
        }),
    );
    this.layout = new Layout(this.processes);
    this.main = this.processes.find(({ entry }) => entry.featured) ?? this.processes[0];
    /** @type {Map<string, Set<Process>>} the processes that have work on each GPU */
    this.users = new Map();
    for (const { owner, process } of this.processes.flatMap((each) => each.rowsOf("work")))
      this.users.set(owner, (this.users.get(owner) ?? new Set()).add(process));
    /** Whether a row's GPU was idle when its process had no work there. */
    this.isIdle = (/** @type {Row} */ row) =>
      !index.sifted && (row.owner === "0" || this.users.get(row.owner)?.size === 1);
    this.view = this.time;
    /** In CSS pixels. */
    this.width = 1000;
    this.query = "";
    /** @type {Box | null} */
    this.selected = null;
    /** @type {Box[]} the selection's call, or the first that it launched in each row */
    this.linked = [];
    /** @type {Span | null} */
    this.range = null;
    /** @type {number | null} */
    this.marked = null;
  }

  /** How long a pixel is. */
  get pixel() {
    return (this.view.to - this.view.from) / this.width;
  }

  /** @param {number} time */
  xOf(time) {
    return (time - this.view.from) / this.pixel;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.view.from + x * this.pixel;
  }

  /**
   * Shows a span, or the nearest that lies within the run.
   * @param {Span} span
   */
  show({ from, to }) {
    const length = Math.min(
      Math.max(to - from, SHORTEST_VIEW, this.time.to * PRECISION),
      this.time.to - this.time.from,
    );
    const start = Math.max(this.time.from, Math.min(this.time.to - length, (from + to - length) / 2));
    this.view = { from: start, to: Math.min(this.time.to, start + length) };
  }

  /**
   * @param {number} factor above 1 to see more
   * @param {number} time stays where it is
   */
  zoom(factor, time) {
    const { from, to } = this.view;
    const scale = Math.max(factor, SHORTEST_VIEW / (to - from));
    this.show({ from: time - (time - from) * scale, to: time + (to - time) * scale });
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show({ from: this.timeAt(pixels), to: this.timeAt(this.width + pixels) });
  }

  /**
   * The box nearest to a time, within a reach, as it is drawn unless `pixel` says otherwise.
   * @param {Row[]} rows
   * @param {number} time
   * @param {number} reach
   */
  nearest(rows, time, reach, pixel = this.pixel) {
    /** @type {{boxes: import("./sheet.js").Boxes, i: number, row: Row, distance: number} | null} */
    let best = null;
    for (const row of rows) {
      for (const { from, to, sheet } of row.process.pieces({ from: time - reach, to: time + reach + 1 }, pixel)) {
        const boxes = sheet.rows.get(row.key);
        const next = boxes?.seek(Math.max(from, Math.min(time, to))) ?? 0;
        for (let i = Math.max(0, next - 1); boxes && i < Math.min(boxes.length, next + 2); i++) {
          const distance = Math.max(0, boxes.start[i] - time, time - boxes.end[i]);
          const within = boxes.start[i] < to && boxes.end[i] >= from;
          if (within && distance <= (best?.distance ?? reach)) best = { boxes, i, row, distance };
        }
      }
    }
    return best;
  }

  /**
   * @param {Row[]} rows
   * @param {number} time
   * @param {number} reach
   */
  boxNear(rows, time, reach, pixel = this.pixel) {
    const found = this.nearest(rows, time, reach, pixel);
    return found && boxAt(found.row, found.boxes, found.i);
  }

  /**
   * The first box of a row that starts after a time, or the last that starts before it.
   * @param {Row} row
   * @param {number} time
   * @param {1 | -1} direction
   */
  async boxBeside(row, time, direction) {
    await row.process.load(this.time, 0);
    const pieces = row.process.pieces(this.time, 0);
    for (const { from, to, sheet } of direction > 0 ? pieces : pieces.reverse()) {
      const boxes = sheet.rows.get(row.key);
      if (!boxes) continue;
      let i = Math.min(boxes.length - 1, boxes.seek(Math.max(from, Math.min(time, to))));
      while (direction * (boxes.start[i] - time) <= 0 || (direction > 0 ? boxes.end[i] < from : boxes.start[i] >= to))
        i += direction;
      if (boxes.start[i] < to && boxes.end[i] >= from) return boxAt(row, boxes, i);
    }
    return null;
  }

  /**
   * The call that launched some work, or the first work in each row that a call launched.
   * @param {Box} box
   */
  linksOf({ row, id, count }) {
    const roles =
      row.role === "calls" ? ["work"] : row.role === "work" || row.role === "graph replays" ? ["calls"] : [];
    const pieces = id && count === 1 && roles.length ? row.process.pieces(this.time, 0) : [];
    /** @type {Map<Row, Box>} */
    const found = new Map();
    for (const other of roles.flatMap((role) => row.process.rowsOf(role)))
      eachBox(other, pieces, (boxes, i) => {
        if (boxes.id[i] === id && boxes.count[i] === 1 && !found.has(other)) found.set(other, boxAt(other, boxes, i));
      });
    return [...found.values()].sort((a, b) => a.start - b.start);
  }

  /**
   * As much of a span as the detail around its middle holds.
   * @param {Span} span
   */
  withinDetail({ from, to }) {
    const middle = (from + to) / 2;
    const found = !this.main.whole && this.main.entry.windows.find(([start, end]) => start < middle && middle < end);
    return found ? { from: Math.max(from, found[0]), to: Math.min(to, found[1]) } : { from, to };
  }

  /** Typical steps, or else the time in which the GPUs worked. */
  opening() {
    const [from, to] = this.index.opening;
    if (to > from) return this.withinDetail(around((from + to) / 2, (to - from) * 1.06));
    const rows = this.processes.flatMap((process) => process.rowsOf("work"));
    const first = rows.reduce((time, row) => Math.min(time, row.first), this.time.to);
    const last = rows.reduce((time, row) => Math.max(time, row.last), 0);
    return last > first ? around((first + last) / 2, (last - first) * 1.04) : this.time;
  }

  /**
   * Enough around a moment to make sense of it: its step, or else some dozens of kernels.
   * @param {number} time
   */
  async surroundings(time) {
    await this.main.load(around(time, 2), 0);
    const step = this.boxNear(this.main.rowsOf("steps"), time, 0, 0);
    if (step) return this.withinDetail(around(time, (1.5 * step.filled) / step.count));
    const [busiest] = this.main.rowsOf("work").sort((a, b) => b.count - a.count);
    const boxes = busiest && this.main.pieces(around(time, 2), 0)[0]?.sheet.rows.get(busiest.key);
    if (!boxes?.length) return around(time, (this.time.to - this.time.from) / 10);
    const at = boxes.seek(time);
    const before = time - boxes.start[Math.max(0, at - NEIGHBOURS)];
    const after = boxes.end[Math.min(boxes.length - 1, at + NEIGHBOURS)] - time;
    return this.withinDetail(around(time, 2.2 * Math.max(before, after)));
  }
}
