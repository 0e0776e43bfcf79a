// Paints lines: slices, a GPU's activity, or a counter.
import { colour } from "../frame/theme.js";
import { blend, ink } from "./raster.js";
import { matches } from "./search.js";
import { counterLabel, nameOfMany, nameOfStep } from "./words.js";

/** @typedef {import("./process.js").Process} Process */
/** @typedef {import("./process.js").Row} Row */
/** @typedef {import("./process.js").Span} Span */
/** @typedef {import("./sheet.js").Boxes} Boxes */
/** @typedef {import("./layout.js").Content} Content */
/** @typedef {{text: string, width: number, x: number, y: number, room: number, faint: boolean}} Label */

const LEAST_LABEL = 26;
const PARTED_SUMMARY = 110;
const DIMMED = 0.22;

/** What many names start with, and a label that is cut short can do without. */
const PREFIX = /^(?:cuda|cu|hip)(?=[A-Z])|^aten::|^autograd::engine::evaluate_function: /;

/**
 * A wide box of many slices must not pass for one, so it is not coloured by name.
 * @param {Row} row
 * @param {import("./sheet.js").Kind} longest
 */
function fillOfMany({ role }, longest) {
  if (role === "work") return longest.category === "kernel" ? "kernel-0" : longest.fill;
  return ["calls", "ranges", "regions", "detached ranges"].includes(role) ? "fill-4" : longest.fill;
}

/**
 * Adds an amount for each pixel to those from one place to another, and its share to those partly within.
 * @param {Float32Array} sums
 * @param {number} left
 * @param {number} right
 * @param {number} amount
 */
function spread(sums, left, right, amount) {
  for (let x = Math.floor(left); x < right; x++) sums[x] += amount * (Math.min(right, x + 1) - Math.max(left, x));
}

/** One frame's painting of one span of time. */
export class Painter {
  /**
   * @param {import("./raster.js").Raster} raster
   * @param {Span} span
   * @param {{query: string, isIdle: (row: Row) => boolean}} options
   */
  constructor(raster, span, options) {
    this.raster = raster;
    this.span = span;
    this.options = options;
    this.perNs = raster.width / (span.to - span.from);
    /** @type {Map<Process, import("./process.js").Piece[]>} */
    this.pieces = new Map();
    /** @type {Map<string, Float32Array | null>} */
    this.blind = new Map();
    /** @type {Label[]} */
    this.labels = [];
    this.left = this.right = 0.5;
    this.row = new Int32Array(raster.width);
    this.sums = [0, 1, 2, 3].map(() => new Float32Array(raster.width));
  }

  /**
   * Visits a row's boxes in sight, with `left` and `right` set to their edges in device pixels. As arguments, those
   * would be allocated for each of a frame's hundred thousand boxes.
   * @param {Row} row
   * @param {(boxes: Boxes, i: number) => void} visit
   */
  each(row, visit) {
    const { span, perNs } = this;
    const pieces = this.pieces.get(row.process) ?? row.process.pieces(span, this.raster.scale / perNs);
    this.pieces.set(row.process, pieces);
    for (const { from, to, sheet } of pieces) {
      const boxes = sheet.rows.get(row.key);
      if (!boxes) continue;
      row.peak = Math.max(row.peak, boxes.peak);
      const { start, end, length } = boxes;
      for (let i = boxes.seek(from); i < length && start[i] < to; i++) {
        this.left = (Math.max(start[i], from) - span.from) * perNs;
        this.right = (Math.min(end[i], to) - span.from) * perNs;
        visit(boxes, i);
      }
    }
  }

  /** @param {number} time */
  xOf(time) {
    return Math.max(0, Math.min(this.raster.width, (time - this.span.from) * this.perNs));
  }

  /**
   * The share of each pixel in which a row's thread or GPU was not observed; null if it always was.
   * @param {Row} row
   */
  unobserved({ process, group, owner }) {
    const key = `${process.entry.stream} ${group === "gpu" ? owner : ""}`;
    if (!this.blind.has(key)) {
      const shares = new Float32Array(this.raster.width);
      spread(shares, 0, this.xOf(process.entry.first), 1);
      spread(shares, this.xOf(process.entry.last + 1), shares.length, 1);
      const rows = process.rowsOf(group === "gpu" ? "unobserved" : "not traced");
      for (const row of rows.filter((each) => (group === "gpu" ? each.owner === owner : each.group === "process")))
        this.each(row, ({ start, end, filled }, i) =>
          spread(shares, this.left, this.right, filled[i] / (end[i] - start[i] || 1)),
        );
      this.blind.set(key, shares.some((share) => share > 0) ? shares : null);
    }
    return this.blind.get(key);
  }

  /**
   * @param {Row} row
   * @param {Boxes} boxes
   * @param {number} i
   * @param {Omit<Label, "text" | "width">} place
   */
  label(row, boxes, i, place) {
    const kind = boxes.kinds[boxes.kind[i]];
    const measure = (/** @type {string} */ text) => this.raster.context.measureText(text).width;
    if (boxes.count[i] > 1 || kind.category === "step") {
      const text = boxes.count[i] > 1 ? nameOfMany(row, boxes.count[i]) : nameOfStep(kind, boxes.id[i]);
      if (measure(text) <= place.room) this.labels.push({ text, width: 0, ...place });
      return;
    }
    kind.width ||= measure(kind.label);
    this.labels.push({ text: kind.label, width: kind.width, ...place });
  }

  /**
   * A pixel that several slices share has the colour of the one with most of it, and is paler the emptier it is.
   * @param {Row[]} rows
   * @param {number} top
   * @param {number} bottom
   * @param {number} ground
   */
  slices(rows, top, bottom, ground) {
    const { row: inks, raster } = this;
    const { query } = this.options;
    const [cover, best] = this.sums.map((sums) => sums.fill(0));
    for (const row of rows) {
      this.each(row, (boxes, i) => {
        const { left, right } = this;
        const kind = boxes.kinds[boxes.kind[i]];
        const faint = query !== "" && !matches(kind, query);
        const wide = right - left >= 3 * raster.scale;
        const density = boxes.count[i] > 1 ? boxes.filled[i] / (boxes.end[i] - boxes.start[i] || 1) : 1;
        const first = wide ? Math.round(left) : Math.floor(left);
        const room = (right - left) / raster.scale - 7;
        const plain = wide && boxes.count[i] > 1;
        const fill = plain ? fillOfMany(row, kind) : kind.fill;
        const parted = !plain || room > PARTED_SUMMARY;
        const end = wide ? Math.round(right) - Number(parted) : Math.max(first + 1, Math.ceil(right));
        let pixel = 0;
        for (let x = first; x < end; x++) {
          const share = (wide ? 1 : Math.min(right, x + 1) - Math.max(left, x)) * density + 1e-6;
          const claim = query !== "" && !faint ? 2 + share : share;
          cover[x] += share;
          if (claim <= best[x]) continue;
          best[x] = claim;
          pixel ||= faint ? blend(ground, ink(fill), DIMMED) : ink(query && !wide ? "accent" : fill);
          inks[x] = pixel;
        }
        if (room >= LEAST_LABEL && parted && rows.length === 1)
          this.label(row, boxes, i, { x: left / raster.scale + 3, y: (top + bottom) / 2 + 0.5, room, faint });
      });
    }
    for (let x = 0; x < inks.length; x++)
      inks[x] = cover[x] > 0 ? (cover[x] < 1 ? blend(ground, inks[x], 0.6 + 0.4 * cover[x]) : inks[x]) : ground;
    raster.stretch(top, bottom, inks);
  }

  /**
   * Columns as high as the GPUs were busy, on top of what they did, under what was idle.
   * @param {Row[]} rows of work
   * @param {number} top
   * @param {number} bottom
   */
  activity(rows, top, bottom) {
    const { raster } = this;
    const [busy, compute, communication, idle] = this.sums.map((sums) => sums.fill(0));
    const gpus = new Map(rows.map((row) => [`${row.process.entry.stream} ${row.owner}`, row]));
    const weight = 1 / gpus.size;
    for (const row of rows) {
      this.each(row, ({ start, end, filled, hidden, count, kinds, kind }, i) => {
        const { left, right } = this;
        const { category } = kinds[kind[i]];
        const per = weight / (end[i] - start[i] || 1);
        if (count[i] > 1) spread(busy, left, right, (filled[i] - hidden[i]) * per);
        else spread(busy, hidden[i] ? Math.max(left, this.xOf(start[i] + hidden[i])) : left, right, weight);
        if (category === "kernel") spread(compute, left, right, filled[i] * per);
        else if (category === "communication") spread(communication, left, right, filled[i] * per);
      });
    }
    for (const gpu of gpus.values()) {
      if (!this.options.isIdle(gpu)) continue;
      const own = rows.filter(({ process, owner }) => process === gpu.process && owner === gpu.owner);
      const left = this.xOf(Math.min(...own.map(({ first }) => first)));
      const right = this.xOf(Math.max(...own.map(({ last }) => last)));
      const blind = this.unobserved(gpu);
      for (let x = Math.round(left); x < Math.round(right); x++) idle[x] += weight * Math.max(0, 1 - (blind?.[x] ?? 0));
    }
    const base = Math.round(bottom * raster.scale);
    const height = base - Math.round(top * raster.scale);
    const inks = ["compute", "communication", "copy", "fill-1"].map(ink);
    for (let x = 0; x < raster.width; x++) {
      const all = busy[x] > 1e-6 ? Math.min(1, Math.max(busy[x], 1 / height)) : 0;
      const computing = compute[x] >= busy[x] * 0.999 ? all : Math.min(all, compute[x]);
      const talking = Math.min(all, computing + communication[x]);
      raster.column(x, base, height, 0, computing, inks[0]);
      raster.column(x, base, height, computing, talking, inks[1]);
      raster.column(x, base, height, talking, all, inks[2]);
      raster.column(x, base, height, all, idle[x], inks[3]);
    }
  }

  /**
   * The mean as an area and the highest as a paler one. Time without a value is hatched.
   * @param {Row} row
   * @param {number} top
   * @param {number} bottom
   */
  counter(row, top, bottom) {
    const { raster } = this;
    const [known, sum, most, unknown] = this.sums.map((sums) => sums.fill(0));
    this.each(row, ({ mean, high }, i) => {
      const { left, right } = this;
      spread(known, left, right, 1);
      spread(sum, left, right, mean[i]);
      for (let x = Math.floor(left); x < right; x++) most[x] = Math.max(most[x], high[i]);
    });
    const peak = row.counter.endsWith("(%)") ? Math.max(100, row.peak) : row.peak || 1;
    const base = Math.round(bottom * raster.scale);
    const height = base - Math.round(top * raster.scale) - 1;
    const [ground, line] = [ink("page"), ink(row.counter.includes("memory") ? "series-6" : "series-0")];
    const [area, pale] = [blend(ground, line, 0.32), blend(ground, line, 0.14)];
    for (let x = 0; x < raster.width; x++) {
      unknown[x] = known[x] > 0 ? 0 : 1;
      if (unknown[x]) continue;
      const level = Math.max(0, sum[x] / known[x] / peak);
      raster.column(x, base, height, 0, level, area);
      raster.column(x, base, height, level, most[x] / peak, pale);
      raster.column(x, base, height, level, level + raster.scale / height, line);
    }
    raster.hatch(top, bottom, unknown, ground);
    if (row.peak > 0) return `≤ ${counterLabel(row, peak)}`;
  }

  /**
   * Returns what to say of the line's scale, if anything.
   * @param {Content} content
   * @param {number} top
   * @param {number} bottom
   * @param {number} ground
   */
  paint({ type, rows }, top, bottom, ground) {
    if (type === "nothing" || !rows.length) return;
    if (type === "counter") return this.counter(rows[0], top + 2, bottom);
    if (type === "slices") this.slices(rows, top + 1, bottom - 1, ground);
    else this.activity(rows, top + 2, bottom - 2);
    const blind = this.unobserved(rows[0]);
    if (blind) this.raster.hatch(top, bottom, blind, ground);
  }

  /** @param {CanvasRenderingContext2D} context */
  writeLabels(context) {
    for (const pale of [false, true]) {
      context.fillStyle = colour(pale ? "faint" : "text");
      for (const { text, width, x, y, room, faint } of this.labels) {
        if (faint !== pale) continue;
        const fitting = Math.floor(((room - 8) / width) * text.length);
        const rest = width <= room ? text : text.replace(PREFIX, "");
        context.fillText(
          width <= room || rest.length <= fitting + 1 ? rest : `${rest.slice(0, fitting)}…`,
          x,
          y,
          room + 2,
        );
      }
    }
  }
}
