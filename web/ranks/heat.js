// The heat map: a lane for each rank and a column for each step, coloured by how far a time is from the median.
import { onWidth, ticks } from "../charts/axis.js";
import { fill, h } from "../frame/dom.js";
import { count, duration } from "../frame/format.js";
import { link } from "../frame/route.js";
import { colour, onTheme } from "../frame/theme.js";
import { hideTip, showTip } from "../frame/tooltip.js";
import { describe, LENGTH, Scale, START, STEADY } from "./cells.js";

/** @typedef {import("./cells.js").Steps} Steps */

const [LEFT, RIGHT, TOP] = [96, 4, 26];
const [USUAL_HEIGHT, TALLEST_LANE, LABELLED_LANE] = [384, 44, 14];
const WIDTH_FOR_FIGURES = 50;

/** @type {[string, string][]} */
export const HEAT_KEYS = [
  ["← → ↑ ↓", "move in the heat map"],
  ["Enter", "show that step in the timeline"],
];

export class HeatMap {
  /**
   * @param {Steps} steps
   * @param {Set<number | null>} stragglers their ranks
   * @param {number[]} offsets by lane: how far the timeline, which keeps to the wall clocks, is ahead of its aligned times
   * @param {(lane: number) => void} onChoose
   */
  constructor(steps, stragglers, offsets, onChoose) {
    this.offsets = offsets;
    this.steps = steps;
    this.stragglers = stragglers;
    this.onChoose = onChoose;
    this.columns = steps.lanes[0].cells.length;
    this.laneHeight = Math.max(1, Math.min(TALLEST_LANE, Math.round(USUAL_HEIGHT / steps.lanes.length)));
    this.scale = new Scale(steps, "duration");
    this.chosen = { lane: 0, column: 0 };
    this.canvas = h("canvas", {
      tabindex: 0,
      role: "img",
      "aria-label": "Heat map of step time by rank",
      onpointermove: (event) => this.hover(event),
      onpointerleave: hideTip,
      onclick: (event) => this.pick(this.placeOf(event)),
      onkeydown: (event) => this.press(event),
    });
    this.key = h("span", { class: "legend scale" });
    this.detail = h("p", { class: "detail", role: "status" });
    this.element = h("div", { class: "heat" }, this.canvas, this.detail);
    onWidth(this.element, () => this.draw());
    onTheme(() => this.draw());
  }

  /** @returns {number} */
  get columnWidth() {
    return ((this.element.clientWidth || innerWidth) - LEFT - RIGHT) / this.columns;
  }

  /** @param {string} measure */
  show(measure) {
    this.scale = new Scale(this.steps, measure);
    const { median, reach } = this.scale;
    const [low, high] = [duration(Math.max(0, median - reach)), duration(median + reach)];
    fill(
      this.key,
      h("span", null, low),
      h("i"),
      h("span", null, `median ${duration(median)}`),
      h("i"),
      h("span", null, high),
    );
    this.draw();
  }

  /** @param {MouseEvent} event */
  placeOf({ offsetX, offsetY }) {
    return {
      lane: Math.floor((offsetY - TOP) / this.laneHeight),
      column: Math.floor((offsetX - LEFT) / this.columnWidth),
    };
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const { lane, column } = this.placeOf(event);
    if (this.steps.lanes[lane]?.cells[column] === undefined) return hideTip();
    const [title, figures] = describe(this.steps, lane, column);
    showTip(event, h("strong", null, title), h("p", null, figures));
  }

  /** @param {{lane: number, column: number}} place */
  choose({ lane, column }) {
    const cell = this.steps.lanes[lane]?.cells[column];
    if (cell === undefined) return;
    this.chosen = { lane, column };
    const [title, figures] = describe(this.steps, lane, column);
    const from = Math.max(0, cell?.[START] + this.offsets[lane]);
    const href = cell && link("timeline", { from, to: from + cell[LENGTH], rank: this.steps.lanes[lane]?.rank });
    fill(this.detail, h("strong", null, title), h("span", null, figures), href && h("a", { href }, "Timeline"));
    this.draw();
  }

  /** @param {{lane: number, column: number}} place */
  pick(place) {
    this.choose(place);
    this.onChoose(this.chosen.lane);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.key === "Enter") this.detail.querySelector("a")?.click();
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    this.pick({ lane: this.chosen.lane + move[0], column: this.chosen.column + move[1] });
  }

  /**
   * @param {number} lane
   * @param {number} column
   * @returns {[number, number, number, number]}
   */
  box(lane, column) {
    const { laneHeight, columnWidth } = this;
    const [left, right] = [column, column + 1].map((edge) => Math.round(LEFT + edge * columnWidth));
    return [
      left,
      TOP + lane * laneHeight,
      right - left - Number(columnWidth >= 8),
      laneHeight - Number(laneHeight >= 8),
    ];
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawCells(pen) {
    const figures = this.columnWidth >= WIDTH_FOR_FIGURES && this.laneHeight >= LABELLED_LANE;
    const [plain, high, low, other, text] = ["line", "heat", "series-0", "unobserved", "text"].map(colour);
    pen.textAlign = "center";
    for (const [lane, { cells }] of this.steps.lanes.entries()) {
      for (const [column, cell] of cells.entries()) {
        const value = this.scale.valueOf(cell);
        if (!cell || value === null) continue;
        const box = this.box(lane, column);
        pen.fillStyle = cell[STEADY] ? plain : other;
        pen.fillRect(...box);
        const heat = cell[STEADY] ? this.scale.heat(value) : 0;
        pen.fillStyle = heat > 0 ? high : low;
        pen.globalAlpha = Math.abs(heat) * (heat > 0 ? 1 : 0.7);
        pen.fillRect(...box);
        pen.globalAlpha = 1;
        pen.fillStyle = text;
        if (figures) pen.fillText(duration(value), box[0] + box[2] / 2, box[1] + box[3] / 2);
      }
    }
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawLabels(pen) {
    const { first, last, stride, lanes } = this.steps;
    pen.fillStyle = colour("muted");
    for (const step of ticks(first, last, (this.columns * this.columnWidth) / 50).values)
      pen.fillText(count(step), LEFT + ((step - first + 0.5) / stride) * this.columnWidth, TOP / 2 - 2);
    pen.textAlign = "right";
    pen.fillText("step", LEFT - 18, TOP / 2 - 2);
    const every =
      this.laneHeight >= LABELLED_LANE ? 1 : 2 ** Math.ceil(Math.log2((1.5 * LABELLED_LANE) / this.laneHeight));
    const late = [...lanes.keys()].filter((lane) => this.stragglers.has(lanes[lane].rank));
    /** @type {number[]} */
    const labelled = [];
    for (const lane of [...late, ...[...lanes.keys()].filter((lane) => lane % every === 0)]) {
      const y = TOP + (lane + 0.5) * this.laneHeight;
      pen.fillStyle = colour(late.includes(lane) ? "bad" : "muted");
      if (late.includes(lane)) pen.fill(new Path2D(`M${LEFT - 12} ${y - 5}l9 5l-9 5z`));
      if (labelled.some((other) => Math.abs(other - y) < LABELLED_LANE - 1)) continue;
      labelled.push(y);
      pen.fillText(`rank ${lanes[lane].rank ?? "?"}`, LEFT - 18, y);
    }
  }

  draw() {
    const { canvas } = this;
    const pen = canvas.getContext("2d");
    if (!pen || !this.element.clientWidth) return;
    const height = TOP + this.steps.lanes.length * this.laneHeight + 6;
    canvas.width = this.element.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    canvas.style.height = `${height}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${colour("font")}`;
    pen.textBaseline = "middle";
    this.drawCells(pen);
    this.drawLabels(pen);
    const [x, y, width, tall] = this.box(this.chosen.lane, this.chosen.column);
    pen.strokeStyle = colour("text");
    pen.lineWidth = 2;
    pen.strokeRect(x - 1, y - 1, width + 2, tall + 2);
  }
}
