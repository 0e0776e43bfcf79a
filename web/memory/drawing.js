// Draws a pool's levels within a stretch of time, and the strip that shows where in the whole that is.
import { ticks } from "../charts/axis.js";
import { svg } from "../frame/dom.js";
import { fixed, size } from "../frame/format.js";

/** @typedef {{at: number, used: number, reserved: number}} Level holds until the next */
/** @typedef {{at: number, bytes: number, text: string, alarm?: boolean}} Mark */
/** @typedef {{from: number, to: number}} Range */

const [LEFT, RIGHT, TOP, HEIGHT, BOTTOM, STRIP] = [58, 8, 30, 200, 22, 24];

/** Between times and pixels. Both ways it stops at the ends. */
export class Ruler {
  /**
   * @param {Range} range
   * @param {number} room the width of the whole drawing
   */
  constructor(range, room) {
    this.range = range;
    this.width = room - LEFT - RIGHT;
  }

  /** @param {number} ns */
  x(ns) {
    const { from, to } = this.range;
    return LEFT + this.width * Math.max(0, Math.min(1, (ns - from) / (to - from)));
  }

  /** @param {number} x */
  time(x) {
    const { from, to } = this.range;
    return from + Math.max(0, Math.min(1, (x - LEFT) / this.width)) * (to - from);
  }
}

/**
 * The area under the levels. Each column of pixels has the one of them that `pick` prefers.
 * @param {Ruler} ruler
 * @param {Level[]} levels
 * @param {number} floor
 * @param {(level: Level) => number} y
 * @param {(a: number, b: number) => number} pick
 */
function area(ruler, levels, floor, y, pick) {
  /** @type {Map<number, {extreme: number, last: number}>} */
  const columns = new Map();
  for (const level of levels) {
    const [x, last] = [Math.floor(ruler.x(level.at)), y(level)];
    columns.set(x, { extreme: pick(columns.get(x)?.extreme ?? last, last), last });
  }
  const steps = [...columns].map(([x, { extreme, last }]) => `H${x}V${extreme.toFixed(1)}h1V${last.toFixed(1)}`);
  return `M${Math.floor(ruler.x(levels[0]?.at ?? 0))} ${floor}${steps.join("")}H${LEFT + ruler.width}V${floor}z`;
}

/** @param {Level[]} levels */
const highestOf = (levels) => levels.reduce((most, { used, reserved }) => Math.max(most, used, reserved), 1);

/**
 * A failure is a line with its words above the chart, where they keep clear of the peak's.
 * @param {Ruler} ruler
 * @param {Mark} mark
 * @param {number} y
 */
function drawMark(ruler, { at, text, alarm }, y) {
  const x = ruler.x(at);
  const side = x > LEFT + ruler.width / 2 ? -1 : 1;
  return svg(
    "g",
    { class: alarm ? "mark alarm" : "mark" },
    alarm ? svg("path", { d: `M${x} 4V${TOP + HEIGHT}` }) : svg("circle", { cx: x, cy: y, r: 3.5 }),
    svg("text", { x: x + 7 * side, y: alarm ? 14 : y - 5, "text-anchor": side < 0 ? "end" : "start" }, text),
  );
}

/**
 * @param {Ruler} ruler
 * @param {Level[]} all
 * @param {Mark[]} marks
 * @param {number} capacity of the GPU, which is drawn if the pool comes near it; 0 if unknown
 */
export function drawChart(ruler, all, marks, capacity) {
  const { range, width } = ruler;
  const first = Math.max(
    0,
    all.findLastIndex(({ at }) => at <= range.from),
  );
  const levels = all.slice(first).filter(({ at }) => at <= range.to);
  const full = capacity > 0 && highestOf(levels) > capacity / 2;
  const top = Math.max(highestOf(levels), full ? capacity : 0);
  const floor = TOP + HEIGHT;
  const y = (/** @type {number} */ bytes) => floor - (HEIGHT * bytes) / top;
  const times = ticks(range.from, range.to, width / 100);
  const decimals = Math.max(0, 9 - Math.floor(Math.log10(times.step)));
  return svg(
    "svg",
    { width: "100%", height: floor + BOTTOM },
    ticks(0, top, 6).values.map((bytes) => [
      svg("path", { class: "chart-rule", d: `M${LEFT} ${Math.round(y(bytes)) + 0.5}h${width}` }),
      svg("text", { x: LEFT - 6, y: y(bytes) + 4, "text-anchor": "end" }, size(bytes)),
    ]),
    times.values.map((ns) => [
      svg("path", { class: "chart-rule", d: `M${ruler.x(ns)} ${floor}v5` }),
      svg("text", { x: ruler.x(ns), y: floor + 17, "text-anchor": "middle" }, `${fixed(ns / 1e9, decimals)}s`),
    ]),
    svg("path", { class: "reserved", d: area(ruler, levels, floor, ({ reserved }) => y(reserved), Math.min) }),
    svg("path", { class: "used highest", d: area(ruler, levels, floor, ({ used }) => y(used), Math.min) }),
    svg("path", { class: "used", d: area(ruler, levels, floor, ({ used }) => y(used), Math.max) }),
    full && [
      svg("path", { class: "capacity", d: `M${LEFT} ${y(capacity)}h${width}` }),
      svg("text", { x: LEFT + 4, y: y(capacity) - 5 }, `the GPU's ${size(capacity)}`),
    ],
    marks.filter(({ at }) => at >= range.from && at <= range.to).map((mark) => drawMark(ruler, mark, y(mark.bytes))),
  );
}

/**
 * @param {Ruler} ruler of the whole
 * @param {Level[]} levels
 * @param {Range} shown
 */
export function drawStrip(ruler, levels, shown) {
  const top = highestOf(levels);
  const [left, right] = [ruler.x(shown.from), ruler.x(shown.to)];
  return svg(
    "svg",
    { class: "strip", width: "100%", height: STRIP + 1, "aria-hidden": "true" },
    svg("text", { x: LEFT - 6, y: STRIP - 6, "text-anchor": "end" }, "all"),
    svg("path", { class: "used", d: area(ruler, levels, STRIP, ({ used }) => STRIP * (1 - used / top), Math.min) }),
    svg("rect", { x: left, y: 0.5, width: Math.max(1, right - left), height: STRIP }),
  );
}
