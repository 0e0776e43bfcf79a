// Reads a sheet: one process's boxes at one level of detail, as src/export/html/timeline/sheet.c writes them.
import { printable } from "../frame/dom.js";
import { fillFor } from "../frame/theme.js";

/**
 * @typedef {object} Place where a row stands, and what it holds in all
 * @property {string} group process, thread, gpu or topic
 * @property {string} owner the thread or the device
 * @property {string} title of the group
 * @property {string} role work, calls, ranges, regions, counter, steps, unobserved and so on
 * @property {string} counter its name
 * @property {string} stream
 * @property {number} lane
 * @property {number} depth
 * @property {number} count
 * @property {number} first
 * @property {number} last
 */

/**
 * @typedef {object} Kind what slices have in common
 * @property {string} category
 * @property {string} name
 * @property {string} brief a kernel's name without the boilerplate
 * @property {string} label the same, cut short and safe to draw
 * @property {string} fill a variable of the palette
 * @property {Record<string, string | number | boolean>} args
 * @property {number} width of the label in pixels, once it has been drawn
 * @property {string} query the search that `matches` answers
 * @property {boolean} matches
 */

/** @param {Place} place */
export const keyOf = ({ group, owner, role, stream, lane, depth, title, counter }) =>
  JSON.stringify([group, owner, role, stream, lane, depth, title, counter]);

/** @type {Record<string, string>} */
const FILLS = {
  copy: "work-copy",
  memset: "work-copy",
  communication: "work-communication",
  graph_replay: "fill-4",
  wait: "fill-1",
  overhead: "fill-5",
  loss: "fill-5",
  note: "warn",
  memory: "bad",
  untraced: "unobserved",
  step: "unobserved",
};

/** Green and pink are for copies and communication, and amber is for waiting. */
const KERNEL_FILLS = ["kernel-0", "kernel-1", "kernel-2"];

/**
 * @param {string} category
 * @param {string} name
 */
function fillOf(category, name) {
  if (category === "kernel") return KERNEL_FILLS[Number(fillFor(name).slice(-1)) % KERNEL_FILLS.length];
  if (category !== "call") return FILLS[category] ?? fillFor(name);
  if (/Synchronize|Wait/.test(name)) return "fill-1";
  if (/Memcpy|Memset/.test(name)) return "fill-2";
  return /Launch/.test(name) ? "fill-0" : /alloc|Free/i.test(name) ? "fill-5" : "fill-7";
}

/**
 * @param {[string, number, number, Record<string, any>]} entry
 * @param {string[]} texts
 * @returns {Kind}
 */
function kindOf([category, name, brief, args], texts) {
  for (const key in args) if (Array.isArray(args[key])) args[key] = texts[args[key][0]];
  const label = printable(texts[brief].slice(0, 300)).replace(/\s/g, " ");
  const fill = fillOf(category, texts[name]);
  return { category, name: texts[name], brief: texts[brief], label, fill, args, width: 0, query: "", matches: false };
}

class Numbers {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** @param {number} length */
  column(length) {
    const values = new Float64Array(length);
    const bytes = this.bytes;
    let at = this.at;
    for (let i = 0; i < length; i++) {
      let value = 0;
      let scale = 1;
      for (; bytes[at] >= 128; scale *= 128) value += (bytes[at++] - 128) * scale;
      values[i] = value + bytes[at++] * scale;
    }
    this.at = at;
    return values;
  }

  /** @param {number} length */
  differences(length) {
    const values = this.column(length);
    for (let i = 0, last = 0; i < length; i++) {
      const half = Math.ceil(values[i] / 2);
      last += 2 * half === values[i] ? half : -half;
      values[i] = last;
    }
    return values;
  }

  /** @param {number} length */
  floats(length) {
    const bits = new Uint32Array(this.column(length));
    for (let i = 1; i < length; i++) bits[i] ^= bits[i - 1];
    return new Float32Array(bits.buffer);
  }
}

/** One row's boxes, in order and apart; see struct wsg_box. */
export class Boxes {
  /**
   * @param {Numbers} numbers
   * @param {number} length
   * @param {boolean} counter
   * @param {Kind[]} kinds
   */
  constructor(numbers, length, counter, kinds) {
    const [slices, values] = counter ? [0, length] : [length, 0];
    this.length = length;
    this.kinds = kinds;
    this.start = numbers.column(length);
    this.end = numbers.column(length);
    this.filled = numbers.column(length);
    this.count = numbers.column(length);
    this.hidden = numbers.column(slices);
    this.kind = new Uint32Array(numbers.column(slices));
    this.id = numbers.differences(slices);
    this.time = numbers.differences(slices);
    this.mean = numbers.floats(values);
    this.low = numbers.floats(values);
    this.high = numbers.floats(values);
    this.peak = this.high.reduce((most, value) => Math.max(most, value), 0);
    const { start, end, filled } = this;
    for (let i = 0, last = 0; i < length; i++) {
      start[i] += last;
      filled[i] = end[i] - filled[i];
      last = end[i] += start[i];
    }
  }

  /**
   * The first box that ends at this time or later; `length` if none does.
   * @param {number} time
   */
  seek(time) {
    let [low, high] = [0, this.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.end[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export class Sheet {
  /** @param {ArrayBuffer} buffer */
  constructor(buffer) {
    const bytes = new Uint8Array(buffer);
    const split = bytes.indexOf(0);
    const head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, split)));
    const numbers = new Numbers(bytes.subarray(split + 1));
    const kinds = head.kinds.map((/** @type {any} */ entry) => kindOf(entry, head.texts));
    /** @type {number} What is shorter than this is merged; 0 for nothing. */
    this.grain = head.grain;
    /** @type {Place[]} */
    this.places = head.rows;
    this.rows = new Map(
      this.places.map((place, i) => [keyOf(place), new Boxes(numbers, head.boxes[i], place.role === "counter", kinds)]),
    );
  }
}
