// One pool's memory over time, used against reserved, to zoom into.
import { onWidth } from "../charts/axis.js";
import { ask, served } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { counted, duration, moment, size } from "../frame/format.js";
import { facts, legend } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { hideTip, showTip } from "../frame/tooltip.js";
import { drawChart, drawStrip, Ruler } from "./drawing.js";

/** @typedef {{changes: number, bin_ns: number, levels: number[]}} Packed see src/export/html/memory.c */
/** @typedef {import("./drawing.js").Level} Level */
/** @typedef {import("./drawing.js").Mark} Mark */
/** @typedef {import("./drawing.js").Range} Range */

/**
 * @typedef {object} Subject
 * @property {number} place of the pool in the part "memory"
 * @property {Packed} curve
 * @property {number} capacity_bytes
 * @property {Mark[]} marks
 * @property {number} length_ns of the run
 * @property {Range | null} peakSteps the steps around its peak
 */

const SHORTEST_NS = 1000;
const SHORTEST_DRAG = 4;

/** @type {[string, string][]} */
export const CURVE_KEYS = [
  ["w s or + −", "zoom the chart"],
  ["a d or ← →", "pan"],
  ["0, Escape", "show all"],
];

/** @param {Packed} packed */
function unpack({ levels }) {
  let at = 0;
  return Array.from({ length: levels.length / 3 }, (_, i) => {
    at += levels[3 * i];
    return { at, used: levels[3 * i + 1], reserved: levels[3 * i + 2] };
  });
}

/**
 * Around some times, which are in order.
 * @param {number[]} times
 */
function around(times) {
  const [first, last] = [times[0] ?? 0, times.at(-1) ?? 0];
  const margin = Math.max(SHORTEST_NS, Math.round((last - first) / 50));
  return { from: Math.max(0, first - margin), to: last + margin };
}

export class Curve {
  /**
   * @param {Subject} subject
   * @param {() => void} onChange the user zoomed; see `range`
   */
  constructor(subject, onChange) {
    this.subject = subject;
    this.onChange = onChange;
    this.outline = unpack(subject.curve);
    this.levels = this.outline;
    this.whole = around(this.outline.map(({ at }) => at));
    this.range = this.whole;
    /** @type {number | null} where a drag began */
    this.anchor = null;
    this.band = h("i", { class: "band", hidden: true });
    /** @type {HTMLElement} */
    this.chart = h("div", {
      class: "chart",
      tabindex: 0,
      role: "img",
      "aria-label": `Memory over time: ${subject.marks.map(({ text }) => text).join(", ")}`,
      onpointerdown: (event) => this.grab(event),
      onpointermove: (event) => this.hover(event),
      onpointerup: (event) => this.release(event),
      onpointerleave: hideTip,
      ondblclick: () => this.zoom(this.whole),
    });
    this.strip = h("div", { onclick: (event) => this.centre(this.timeAt(event, this.whole)) });
    this.reset = h("button", { onclick: () => this.zoom(this.whole) }, "Show all");
    this.timeline = h("a", null, "This stretch in the timeline");
    this.note = h("p", { class: "chart-note" });
    /** @type {[string, string][]} */
    const entries = [["series-0", "used"]];
    if (this.levels.some(({ reserved }) => reserved > 0)) entries.push(["fill-1", "reserved by the allocator"]);
    const { peakSteps } = subject;
    const toPeak = peakSteps && h("button", { onclick: () => this.zoom(peakSteps) }, "Steps at the peak");
    const tools = h("div", { class: "chart-tools" }, this.reset, toPeak, this.timeline, legend(entries));
    this.element = h("div", { class: "curve" }, tools, this.chart, this.strip, this.note);
    onWidth(this.element, () => this.draw());
  }

  /** What is shown at first: all, but for a start that is mostly one long quiet, as while a program imports. */
  get opening() {
    const times = this.outline.map(({ at }) => at);
    const long = (this.whole.to - this.whole.from) / 2;
    const busy = times.findIndex((at, i) => i > 0 && at - times[i - 1] > long);
    const hides = this.subject.marks.some(({ at }) => at < times[busy]);
    return busy < 0 || busy > times.length / 4 || hides ? this.whole : around(times.slice(busy));
  }

  /** @returns {Ruler} */
  ruler(range = this.range) {
    return new Ruler(range, this.chart.clientWidth || innerWidth);
  }

  /** @param {MouseEvent} event */
  timeAt(event, range = this.range) {
    return this.ruler(range).time(event.clientX - this.chart.getBoundingClientRect().left);
  }

  /** @param {PointerEvent} event */
  grab(event) {
    if (event.button !== 0) return;
    this.anchor = this.timeAt(event);
    this.chart.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const ns = this.timeAt(event);
    const level = this.levels.findLast(({ at }) => at <= ns);
    const reserved = level?.reserved ? size(level.reserved) : null;
    showTip(
      event,
      facts([
        ["at", moment(ns)],
        ["used", level && size(level.used)],
        ["reserved", reserved],
      ]),
    );
    if (this.anchor === null) return;
    const [here, there] = [this.ruler().x(ns), this.ruler().x(this.anchor)];
    this.band.hidden = false;
    this.band.style.left = `${Math.min(here, there)}px`;
    this.band.style.width = `${Math.abs(here - there)}px`;
  }

  /** @param {PointerEvent} event */
  release(event) {
    const [from, to] = [this.anchor ?? this.timeAt(event), this.timeAt(event)].sort((a, b) => a - b);
    this.anchor = null;
    this.band.hidden = true;
    if (this.ruler().x(to) - this.ruler().x(from) >= SHORTEST_DRAG) this.zoom({ from, to });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { from, to } = this.range;
    const quarter = (to - from) / 4;
    const key = { "+": "w", "=": "w", "-": "s", ArrowLeft: "a", ArrowRight: "d", Escape: "0" }[event.key] ?? event.key;
    const range = {
      w: { from: from + quarter, to: to - quarter },
      s: { from: from - 2 * quarter, to: to + 2 * quarter },
      a: { from: from - quarter, to: to - quarter },
      d: { from: from + quarter, to: to + quarter },
      0: this.whole,
    }[key];
    if (!range) return;
    event.preventDefault();
    this.zoom(range);
  }

  /** @param {number} ns */
  centre(ns) {
    const half = (this.range.to - this.range.from) / 2;
    this.zoom({ from: ns - half, to: ns + half });
  }

  /** @param {Range} range */
  zoom(range) {
    this.show(range);
    this.onChange();
  }

  /** @param {Range} wanted */
  async show(wanted) {
    const { whole, subject } = this;
    const span = Math.round(Math.max(SHORTEST_NS, wanted.to - wanted.from));
    const from = Math.round(Math.max(whole.from, Math.min(wanted.from, whole.to - span)));
    const range = span >= whole.to - whole.from ? whole : { from, to: from + span };
    this.range = range;
    this.use(subject.curve);
    if (!served || !subject.curve.bin_ns || range === whole) return;
    try {
      const to = Math.min(range.to, subject.length_ns);
      const finer = await (await ask("memory", { pool: subject.place, from: Math.min(from, to), to })).json();
      if (this.range === range) this.use(finer);
    } catch (error) {
      fill(this.note, error instanceof Error ? error.message : String(error));
    }
  }

  /** @param {Packed} packed */
  use(packed) {
    this.levels = unpack(packed);
    const more = served ? "Zoom in for more." : "'warpsight view' has them all.";
    const kept = `Of ${counted(packed.changes, "change")}, the lowest, highest and last in every ${duration(packed.bin_ns)} are shown.`;
    fill(this.note, packed.bin_ns > 0 && `${kept} ${more}`);
    this.draw();
  }

  draw() {
    const { range, whole, subject } = this;
    fill(this.chart, drawChart(this.ruler(), this.levels, subject.marks, subject.capacity_bytes), this.band);
    fill(this.strip, drawStrip(this.ruler(whole), this.outline, range));
    this.reset.disabled = range === whole;
    this.timeline.href = link("timeline", range);
  }
}
