// One pool's memory over time, used against reserved, to zoom into.
import { onWidth, ticks } from "../charts/axis.js";
import { ask, served } from "../frame/data.js";
import { fill, h, svg } from "../frame/dom.js";
import { counted, duration, fixed, moment, size } from "../frame/format.js";
import { facts, legend } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { hideTip, showTip } from "../frame/tooltip.js";

/** @typedef {{changes: number, bin_ns: number, levels: number[]}} Packed see src/export/html/memory.c */
/** @typedef {{at: number, used: number, reserved: number}} Level holds until the next */
/** @typedef {{at: number, bytes: number, text: string, alarm?: boolean}} Mark */

const [LEFT, RIGHT, TOP, HEIGHT, BOTTOM] = [58, 8, 22, 210, 22];
const SHORTEST_NS = 1000;
const SHORTEST_DRAG = 4;

/** @type {[string, string][]} */
export const CURVE_KEYS = [
  ["+ − or w s", "zoom the chart"],
  ["← → or a d", "pan"],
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

export class Curve {
  /**
   * @param {number} place of the pool in the part "memory"
   * @param {{curve: Packed, capacity_bytes: number}} pool
   * @param {Mark[]} marks
   * @param {number} length of the run
   * @param {() => void} onChange the user zoomed; see `state`
   */
  constructor(place, pool, marks, length, onChange) {
    this.place = place;
    this.pool = pool;
    this.marks = marks;
    this.length = length;
    this.onChange = onChange;
    this.levels = unpack(pool.curve);
    this.binNs = pool.curve.bin_ns;
    const [first, last] = [this.levels[0]?.at ?? 0, this.levels.at(-1)?.at ?? 0];
    const margin = Math.max(SHORTEST_NS, Math.round((last - first) / 50));
    this.whole = { from: Math.max(0, first - margin), to: last + margin };
    this.range = this.whole;
    /** @type {number | null} where a drag began */
    this.anchor = null;
    this.band = h("i", { class: "band", hidden: true });
    this.chart = h("div", {
      class: "chart",
      tabindex: 0,
      role: "img",
      "aria-label": `Memory over time: ${marks.map(({ text }) => text).join(", ")}`,
      onpointerdown: (event) => this.grab(event),
      onpointermove: (event) => this.hover(event),
      onpointerup: (event) => this.release(event),
      onpointerleave: hideTip,
      ondblclick: () => this.zoom(this.whole),
      onkeydown: (event) => this.press(event),
    });
    this.reset = h("button", { onclick: () => this.zoom(this.whole) }, "Zoom out");
    this.timeline = h("a", null, "This stretch in the timeline");
    this.note = h("p", { class: "chart-note" });
    const reserves = this.levels.some(({ reserved }) => reserved > 0);
    /** @type {[string, string][]} */
    const entries = [
      ["series-0", "used"],
      ["fill-1", "reserved by the allocator"],
    ];
    const tools = h(
      "div",
      { class: "chart-tools" },
      this.reset,
      this.timeline,
      legend(entries.slice(0, reserves ? 2 : 1)),
    );
    this.element = h("div", { class: "curve" }, tools, this.chart, this.note);
    onWidth(this.element, () => this.draw());
  }

  get state() {
    return this.range === this.whole ? {} : this.range;
  }

  get width() {
    return (this.chart.clientWidth || innerWidth) - LEFT - RIGHT;
  }

  /** @param {PointerEvent} event */
  timeAt(event) {
    const part = (event.clientX - this.chart.getBoundingClientRect().left - LEFT) / this.width;
    return this.range.from + Math.max(0, Math.min(1, part)) * (this.range.to - this.range.from);
  }

  /** @param {number} ns */
  x(ns) {
    const { from, to } = this.range;
    return LEFT + this.width * Math.max(0, Math.min(1, (ns - from) / (to - from)));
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
    this.band.hidden = false;
    this.band.style.left = `${this.x(Math.min(ns, this.anchor))}px`;
    this.band.style.width = `${Math.abs(this.x(ns) - this.x(this.anchor))}px`;
  }

  /** @param {PointerEvent} event */
  release(event) {
    const ends = [this.anchor ?? this.timeAt(event), this.timeAt(event)];
    this.anchor = null;
    this.band.hidden = true;
    if (Math.abs(this.x(ends[0]) - this.x(ends[1])) >= SHORTEST_DRAG)
      this.zoom({ from: Math.min(...ends), to: Math.max(...ends) });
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
    if (!range || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.zoom(range);
  }

  /** @param {{from: number, to: number}} range */
  zoom(range) {
    this.show(range);
    this.onChange();
  }

  /** @param {{from: number, to: number}} wanted */
  async show(wanted) {
    const { whole, pool } = this;
    const span = Math.round(Math.max(SHORTEST_NS, wanted.to - wanted.from));
    const from = Math.round(Math.max(whole.from, Math.min(wanted.from, whole.to - span)));
    const range = span >= whole.to - whole.from ? whole : { from, to: from + span };
    this.range = range;
    this.use(pool.curve);
    if (!served || !pool.curve.bin_ns || range === whole) return;
    try {
      const to = Math.min(range.to, this.length);
      const finer = await (await ask("memory", { pool: this.place, from: Math.min(from, to), to })).json();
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

  /**
   * The area under the levels. Each column of pixels has its highest or its lowest.
   * @param {Level[]} levels
   * @param {(level: Level) => number} y
   * @param {(a: number, b: number) => number} pick
   */
  area(levels, y, pick) {
    /** @type {Map<number, {extreme: number, last: number}>} */
    const columns = new Map();
    for (const level of levels) {
      const [x, last] = [Math.floor(this.x(level.at)), y(level)];
      columns.set(x, { extreme: pick(columns.get(x)?.extreme ?? last, last), last });
    }
    const steps = [...columns].map(([x, { extreme, last }]) => `H${x}V${fixed(extreme, 1)}h1V${fixed(last, 1)}`);
    return `M${Math.floor(this.x(levels[0]?.at ?? 0))} ${TOP + HEIGHT}${steps.join("")}H${LEFT + this.width}V${TOP + HEIGHT}z`;
  }

  draw() {
    const { range, width, pool } = this;
    const first = Math.max(
      0,
      this.levels.findLastIndex(({ at }) => at <= range.from),
    );
    const levels = this.levels.slice(first).filter(({ at }) => at <= range.to);
    const marks = this.marks.filter(({ at }) => at >= range.from && at <= range.to);
    const highest = levels.reduce((most, { used, reserved }) => Math.max(most, used, reserved), 1);
    const full = pool.capacity_bytes > 0 && (highest > pool.capacity_bytes / 2 || marks.some(({ alarm }) => alarm));
    const top = Math.max(highest, full ? pool.capacity_bytes : 0) * 1.04;
    const y = (/** @type {number} */ bytes) => TOP + HEIGHT * (1 - bytes / top);
    const times = ticks(range.from, range.to, width / 110);
    const decimals = Math.max(0, 9 - Math.floor(Math.log10(times.step)));
    const drawing = svg(
      "svg",
      { width: "100%", height: TOP + HEIGHT + BOTTOM },
      ticks(0, top, 5).values.map((bytes) => [
        svg("path", { class: "chart-rule", d: `M${LEFT} ${Math.round(y(bytes)) + 0.5}h${width}` }),
        svg("text", { x: LEFT - 6, y: y(bytes) + 4, "text-anchor": "end" }, size(bytes)),
      ]),
      times.values.map((ns) => [
        svg("path", { class: "chart-rule", d: `M${this.x(ns)} ${TOP + HEIGHT}v5` }),
        svg("text", { x: this.x(ns), y: TOP + HEIGHT + 17, "text-anchor": "middle" }, `${fixed(ns / 1e9, decimals)}s`),
      ]),
      svg("path", { class: "reserved", d: this.area(levels, ({ reserved }) => y(reserved), Math.min) }),
      svg("path", { class: "used highest", d: this.area(levels, ({ used }) => y(used), Math.min) }),
      svg("path", { class: "used", d: this.area(levels, ({ used }) => y(used), Math.max) }),
      full && [
        svg("path", { class: "capacity", d: `M${LEFT} ${y(pool.capacity_bytes)}h${width}` }),
        svg("text", { x: LEFT + 4, y: y(pool.capacity_bytes) + 14 }, `the GPU's ${size(pool.capacity_bytes)}`),
      ],
      marks.map((mark) => this.drawMark(mark, y(mark.bytes))),
    );
    fill(this.chart, drawing, this.band);
    this.reset.disabled = range === this.whole;
    this.timeline.href = link("timeline", range);
  }

  /**
   * A failure is a line with its words above the chart, so that they keep clear of those of the peak.
   * @param {Mark} mark
   * @param {number} y
   */
  drawMark({ at, text, alarm }, y) {
    const x = this.x(at);
    const side = x > LEFT + this.width / 2 ? -1 : 1;
    return svg(
      "g",
      { class: alarm ? "mark alarm" : "mark" },
      alarm ? svg("path", { d: `M${x} 2V${TOP + HEIGHT}` }) : svg("circle", { cx: x, cy: y, r: 3.5 }),
      svg("text", { x: x + 8 * side, y: alarm ? 11 : y - 4, "text-anchor": side < 0 ? "end" : "start" }, text),
    );
  }
}
