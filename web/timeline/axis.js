// What stands above the tracks: a map of the first process's whole run, and a ruler for the time in sight.
import { served } from "../frame/data.js";
import { count, fixed } from "../frame/format.js";
import { colour } from "../frame/theme.js";
import { Painter } from "./paint.js";
import { ink, Raster } from "./raster.js";

/** @typedef {import("./scene.js").Scene} Scene */

export const MAP_HEIGHT = 26;
const HEIGHT = MAP_HEIGHT + 24;
const TICK_PIXELS = 90;

/** @type {[number, string][]} */
const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "us"],
  [1, "ns"],
];

/**
 * Round times in sight, and the longer one that their labels count from.
 * @param {import("./process.js").Span} span
 * @param {number} width
 */
export function ticksOf({ from, to }, width) {
  const least = Math.max(1, ((to - from) * TICK_PIXELS) / width);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
  const [unit, name] = UNITS.find(([length]) => length <= step * 10) ?? UNITS[3];
  const round = unit >= 1e9 ? Number.POSITIVE_INFINITY : 10 ** Math.ceil(Math.log10(to - from));
  const base = round > from ? 0 : Math.floor(from / round) * round;
  const ticks = [];
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
    const value = (time - base) / unit;
    ticks.push({ time, text: `${base ? "+" : ""}${step < unit ? fixed(value, 1) : count(value)} ${name}` });
  }
  return { ticks, base: base ? `${fixed(base / 1e9, Math.max(0, 9 - Math.round(Math.log10(round))))} s +` : "" };
}

export class Axis {
  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.raster = new Raster();
    /** The map's pixels are kept until this changes. */
    this.mapped = "";
  }

  /** @param {number} width */
  paintMap(width) {
    const { raster, scene } = this;
    const state = `${width} ${devicePixelRatio} ${ink("page")} ${scene.main.sheets.size}`;
    if (state === this.mapped) return;
    this.mapped = state;
    raster.begin(width, HEIGHT);
    const painter = new Painter(raster, scene.time, { query: "", isIdle: scene.isIdle });
    const rows = scene.main.rowsOf("work");
    painter.paint({ type: "activity", rows }, 2, MAP_HEIGHT - 2, ink("page"));
    raster.band(MAP_HEIGHT, MAP_HEIGHT + 1, ink("line"));
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   */
  markMap(context, width) {
    const { time, view, main, findings } = this.scene;
    const xOf = (/** @type {number} */ ns) => ((ns - time.from) / (time.to - time.from)) * width;
    context.fillStyle = colour("good");
    for (const [from, to] of main.whole || served ? [] : main.entry.windows)
      context.fillRect(xOf(from) - 1, MAP_HEIGHT - 3, xOf(to) - xOf(from) + 2, 3);
    const extent = Math.max(5, xOf(view.to) - xOf(view.from));
    const left = Math.max(0, Math.min(width - extent, (xOf(view.from) + xOf(view.to) - extent) / 2));
    context.globalAlpha = 0.45;
    context.fillStyle = colour("page");
    context.fillRect(0, 0, left, MAP_HEIGHT - 3);
    context.fillRect(left + extent, 0, width, MAP_HEIGHT - 3);
    context.globalAlpha = 1;
    context.fillStyle = colour("bad");
    for (const { at } of findings) context.fill(new Path2D(`M${xOf(at) - 4} 0h8l-4 6z`));
    context.strokeStyle = colour("text");
    context.lineWidth = 1.5;
    context.strokeRect(left + 0.75, 1.25, extent - 1.5, MAP_HEIGHT - 2);
  }

  /**
   * @param {number} width
   * @param {{time: number, text: string}[]} ticks
   */
  draw(width, ticks) {
    const { scene } = this;
    this.paintMap(width);
    const context = this.raster.finish();
    this.markMap(context, width);
    if (scene.range) {
      context.fillStyle = colour("selected");
      const [left, right] = [scene.range.from, scene.range.to].map((time) =>
        Math.max(-1, Math.min(width, scene.xOf(time))),
      );
      context.fillRect(left, MAP_HEIGHT + 1, right - left, HEIGHT);
    }
    for (const { time, text } of ticks) {
      context.fillStyle = colour("faint");
      context.fillRect(Math.round(scene.xOf(time)), HEIGHT - 14, 1, 14);
      context.fillStyle = colour("muted");
      context.fillText(text, Math.round(scene.xOf(time)) + 4, HEIGHT - 10);
    }
    for (const [i, { at }] of [...scene.findings.entries()].reverse()) {
      const x = scene.xOf(at);
      if (x < -10 || x > width + 10) continue;
      context.fillStyle = colour("bad");
      context.fill(new Path2D(`M${x - 8} ${MAP_HEIGHT + 3}h16v14l-8 7l-8 -7z`));
      context.fillStyle = colour("page");
      context.fillText(String(i + 1), x - context.measureText(String(i + 1)).width / 2, MAP_HEIGHT + 12);
    }
  }
}
