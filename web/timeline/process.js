// A process's rows, and which of its sheets shows which time.
import { ask, bytes, served } from "../frame/data.js";
import { keyOf, Sheet } from "./sheet.js";

/** @typedef {import("./sheet.js").Place} Place */
/** @typedef {import("./sheet.js").Boxes} Boxes */
/** @typedef {Place & {key: string, process: Process, peak: number}} Row */
/** @typedef {{from: number, to: number}} Span */
/** @typedef {Span & {sheet: Sheet}} Piece */

/**
 * @typedef {object} Entry of the part "timeline"; see src/export/html/timeline/section.c
 * @property {number} stream
 * @property {number} rank -1 if unknown
 * @property {number} pid
 * @property {string} name
 * @property {string} host
 * @property {boolean} telemetry
 * @property {boolean} featured
 * @property {number} first
 * @property {number} last
 * @property {number} undrawn events without a time or a lane
 * @property {[number, number][]} slowest steps
 * @property {Place[]} rows
 * @property {[number, number][]} windows in which the detail has everything
 * @property {number[]} grains of its summaries, the finest first
 */

/**
 * @typedef {object} Box one of a row's
 * @property {Row} row
 * @property {number} start
 * @property {number} end
 * @property {number} count
 * @property {number} filled
 * @property {import("./sheet.js").Kind} kind
 * @property {number} id
 * @property {number} time
 */

/** A summary is good enough while its cells are at most so many pixels wide. */
const CELL_PIXELS = 1.5;
const KEPT_ANSWERS = 3;

/**
 * @param {Row} row
 * @param {Boxes} boxes
 * @param {number} i
 * @returns {Box}
 */
export function boxAt(row, { start, end, count, filled, kinds, kind, id, time }, i) {
  const times = { start: start[i], end: end[i], filled: filled[i] };
  return { row, ...times, count: count[i], kind: kinds[kind[i]], id: id[i], time: time[i] };
}

/**
 * Visits once each of a row's boxes that the pieces hold. One that merges several may come again for the next piece.
 * @param {Row} row
 * @param {Piece[]} pieces
 * @param {(boxes: Boxes, i: number, piece: Piece) => void} visit
 */
export function eachBox(row, pieces, visit) {
  for (const piece of pieces) {
    const boxes = piece.sheet.rows.get(row.key);
    if (!boxes) continue;
    const { start, end, count, length } = boxes;
    const first = piece === pieces[0];
    for (let i = boxes.seek(piece.from); i < length && start[i] < piece.to; i++)
      if (start[i] >= piece.from || (end[i] > piece.from && (first || count[i] > 1))) visit(boxes, i, piece);
  }
}

/**
 * @param {Piece[]} pieces
 * @param {Piece} top
 */
function overlay(pieces, top) {
  if (top.from >= top.to) return pieces;
  const before = pieces.filter(({ from }) => from < top.from).map((p) => ({ ...p, to: Math.min(p.to, top.from) }));
  const after = pieces.filter(({ to }) => to > top.to).map((p) => ({ ...p, from: Math.max(p.from, top.to) }));
  return [...before, top, ...after];
}

export class Process {
  /**
   * @param {Entry} entry
   * @param {Span} time of the whole page
   * @param {[number, number]} opening its typical steps
   * @param {(newRows: boolean) => void} onLoad
   */
  constructor(entry, time, opening, onLoad) {
    this.opening = opening;
    this.entry = entry;
    this.time = time;
    this.onLoad = onLoad;
    /** @type {Row[]} */
    this.rows = [];
    this.addRows(entry.rows);
    /** @type {Map<number, Sheet>} by grain */
    this.sheets = new Map();
    /** @type {Map<number, Promise<void>>} */
    this.loads = new Map();
    /** @type {Piece[]} what `warpsight view` sent, the latest last */
    this.answers = [];
    this.whole = this.inDetail(time);
  }

  /** @param {Place[]} places */
  addRows(places) {
    const known = new Set(this.rows.map(({ key }) => key));
    for (const place of places)
      if (!known.has(keyOf(place))) this.rows.push({ ...place, key: keyOf(place), process: this, peak: 0 });
    return this.rows.length > known.size;
  }

  /** @param {string} role */
  rowsOf(role) {
    return this.rows.filter((row) => row.role === role);
  }

  /** @param {Row} row */
  spansOpening({ first, last, count }) {
    return count > 2 && first < this.opening[1] && last > this.opening[0];
  }

  /** @param {Span} span */
  inDetail({ from, to }) {
    return this.entry.windows.some(([start, end]) => start <= from && to <= end);
  }

  /**
   * The grains of the sheets that show a span best, the one for all of it first. 0 is the detail.
   * @param {Span} span
   * @param {number} pixel in nanoseconds; 0 for all the detail that there is
   */
  grainsFor(span, pixel) {
    const { grains, windows } = this.entry;
    const enough = grains.findLast((grain) => grain <= pixel * CELL_PIXELS);
    if (enough) return [enough];
    if (this.inDetail(span) || !grains.length) return [0];
    return windows.some(([start, end]) => start < span.to && end > span.from) ? [grains[0], 0] : [grains[0]];
  }

  /**
   * @param {Span} span
   * @param {number} pixel
   */
  load(span, pixel) {
    const unpack = async (/** @type {number} */ grain) => {
      this.sheets.set(grain, new Sheet(await bytes(`timeline/${this.entry.stream}/${grain}`)));
      this.onLoad(false);
    };
    const grains = this.grainsFor(span, pixel);
    for (const grain of grains) if (!this.loads.has(grain)) this.loads.set(grain, unpack(grain));
    return Promise.all(grains.map((grain) => this.loads.get(grain)));
  }

  /**
   * The best that is at hand for a span, in order. What is better is unpacked meanwhile.
   * @param {Span} span
   * @param {number} pixel
   * @returns {Piece[]}
   */
  pieces(span, pixel) {
    const { from, to } = span;
    const grains = this.grainsFor(span, pixel);
    if (!grains.every((grain) => this.sheets.has(grain))) this.load(span, pixel);
    const nearest = this.entry.grains.find((grain) => grain > grains[0] && this.sheets.has(grain)) ?? -1;
    const base = this.sheets.get(grains[0]) ?? this.sheets.get(nearest);
    if (base && base.grain <= pixel * CELL_PIXELS) return [{ from, to, sheet: base }];
    const detail = this.sheets.get(0);
    const windows = detail ? this.entry.windows.map(([start, end]) => ({ from: start, to: end, sheet: detail })) : [];
    const finer = [...windows, ...this.answers].filter(({ sheet }) => !base || sheet.grain < base.grain);
    const covers = (/** @type {Piece} */ piece) => Number(piece.from <= from && piece.to >= to);
    finer.sort((a, b) => b.sheet.grain - a.sheet.grain || covers(a) - covers(b));
    return finer
      .map((piece) => ({ ...piece, from: Math.max(from, piece.from), to: Math.min(to, piece.to) }))
      .reduce(overlay, base ? [{ from, to, sheet: base }] : []);
  }

  /**
   * The length of the widest cells that can be seen in a span; 0 if it looks as it would in full detail.
   * @param {Span} span
   * @param {number} pixel
   */
  coarseness(span, pixel) {
    const [grain] = this.grainsFor(span, pixel);
    const answered = this.answers.filter(({ from, to }) => from <= span.from && span.to <= to);
    const finest = Math.min(grain, ...answered.map(({ sheet }) => sheet.grain));
    return finest > pixel * CELL_PIXELS ? finest : 0;
  }

  /**
   * Asks `warpsight view` for a span and some time around it, if the page lacks the detail.
   * @param {Span} span
   * @param {number} pixel
   */
  async fetch(span, pixel) {
    if (!served || !this.coarseness(span, pixel)) return;
    for (const margin of [span.to - span.from, 0]) {
      const from = Math.max(this.time.from, Math.floor(span.from - margin));
      const to = Math.min(this.time.to, Math.ceil(span.to + margin));
      const sheet = new Sheet(await (await ask("timeline", { stream: this.entry.stream, from, to })).arrayBuffer());
      this.answers = [...this.answers.slice(1 - KEPT_ANSWERS), { from, to, sheet }];
      this.onLoad(this.addRows(sheet.places));
      if (!this.coarseness(span, pixel)) return;
    }
  }
}
