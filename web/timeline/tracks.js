// The tracks: their labels, which scroll and fold, and the canvas beside them.
import { fill, h } from "../frame/dom.js";
import { colour } from "../frame/theme.js";
import { Painter } from "./paint.js";
import { ink, Raster } from "./raster.js";

/** @typedef {import("./layout.js").Line} Line */
/** @typedef {import("./process.js").Box} Box */

export class Tracks {
  /**
   * @param {import("./scene.js").Scene} scene
   * @param {() => void} onChange
   */
  constructor(scene, onChange) {
    this.scene = scene;
    this.onChange = onChange;
    this.raster = new Raster();
    this.raster.canvas.role = "img";
    this.raster.canvas.ariaLabel = "Tracks. Enter selects a slice, and the pane below describes it; ? lists the keys.";
    this.labels = h("div", { class: "labels" });
    this.element = h("div", { class: "tracks", tabindex: -1, onscroll: onChange }, this.labels, this.raster.canvas);
    /** @type {Map<string, HTMLElement>} by the id of a line */
    this.notes = new Map();
    /** @type {Line[]} */
    this.inSight = [];
    this.arrange();
  }

  /** @param {Line} line */
  labelOf({ id, node, open, indent, height, note }) {
    const aside = h("span", { class: "note" }, note);
    this.notes.set(id, aside);
    const style = { height: `${height}px`, "padding-left": `${6 + 10 * Math.min(indent, 3)}px` };
    const shared = { class: `line ${node.heading ?? ""}`, style, title: node.about ?? node.label };
    if (!node.children.length) return h("div", shared, h("span", null, node.label), aside);
    const onclick = () => {
      this.scene.layout.chosen.set(id, !open);
      this.arrange();
      this.notes.get(id)?.parentElement?.focus({ preventScroll: true });
    };
    return h("button", { ...shared, "aria-expanded": String(open), onclick }, h("span", null, node.label), aside);
  }

  arrange() {
    this.scene.layout.arrange();
    this.notes.clear();
    fill(
      this.labels,
      this.scene.layout.lines.map((line) => this.labelOf(line)),
    );
    this.onChange();
  }

  /**
   * Unfolds and scrolls until a row is in sight.
   * @param {import("./process.js").Row} row
   */
  reveal(row) {
    const { layout } = this.scene;
    if (!layout.lineOf(row)) {
      layout.uncover(row);
      this.arrange();
    }
    const line = layout.lineOf(row);
    if (line) this.notes.get(line.id)?.parentElement?.scrollIntoView({ block: "nearest" });
  }

  /** @param {import("./process.js").Process} process */
  unfold(process) {
    const { layout } = this.scene;
    const head = () => layout.lines.find(({ node }) => node.process === process);
    layout.chosen.set(head()?.id ?? "", true);
    this.arrange();
    this.element.scrollTop = head()?.y ?? 0;
  }

  /** @param {number} y from the canvas's top */
  lineAt(y) {
    const depth = y + this.element.scrollTop;
    return this.inSight.find((line) => depth >= line.y && depth < line.y + line.height);
  }

  /**
   * Where a box is on the canvas, if its row is shown.
   * @param {Box} box
   */
  frameOf({ row, start, end }) {
    const { scene } = this;
    const line = scene.layout.lineOf(row);
    const [left, right] = [start, end].map((time) => Math.max(-1e5, Math.min(1e5, scene.xOf(time))));
    return (
      line && { left, width: Math.max(1, right - left), top: line.y - this.element.scrollTop, height: line.height }
    );
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} call
   * @param {Box} work
   */
  drawArrow(context, call, work) {
    const [from, to] = [this.frameOf(call), this.frameOf(work)];
    if (!from || !to) return;
    const [x, y, endX, endY] = [from.left + Math.min(from.width / 2, 4), from.top + from.height, to.left, to.top];
    const bend = (y + endY) / 2;
    context.stroke(new Path2D(`M${x} ${y}C${x} ${bend} ${endX} ${bend} ${endX} ${endY - 5}`));
    context.fill(new Path2D(`M${endX} ${endY + 1}l-4 -8h8z`));
  }

  /** @param {CanvasRenderingContext2D} context */
  drawSelection(context) {
    const { selected, linked } = this.scene;
    if (!selected) return;
    context.strokeStyle = context.fillStyle = colour("text");
    for (const box of [selected, ...linked]) {
      const frame = this.frameOf(box);
      context.lineWidth = box === selected ? 2 : 1;
      if (frame) context.strokeRect(frame.left - 0.5, frame.top + 0.5, frame.width + 1, frame.height - 1);
    }
    context.lineWidth = 1.25;
    for (const box of linked)
      selected.row.role === "calls" ? this.drawArrow(context, selected, box) : this.drawArrow(context, box, selected);
  }

  /**
   * The steps' edges, the range and the moment of a link.
   * @param {CanvasRenderingContext2D} context
   * @param {Painter} painter
   * @param {number} height
   */
  drawMarks(context, painter, height) {
    const { scene } = this;
    const rule = (/** @type {number} */ x) => context.fillRect(Math.round(x), 0, 1, height);
    const steps = this.inSight.find(({ rows }) => rows.length)?.rows[0].process.rowsOf("steps") ?? [];
    context.fillStyle = colour("text");
    context.globalAlpha = 0.22;
    for (const row of steps)
      painter.each(row, ({ start, end, count }, i) => {
        if (count[i] === 1 && end[i] - start[i] > 40 * scene.pixel) rule(scene.xOf(start[i]) - 1);
      });
    if (scene.range) {
      const [left, right] = [scene.range.from, scene.range.to].map((ns) => Math.max(-2, Math.min(1e5, scene.xOf(ns))));
      context.fillStyle = colour("accent");
      context.globalAlpha = 0.12;
      context.fillRect(left, 0, right - left, height);
      context.globalAlpha = 1;
      rule(left);
      rule(right);
    }
    context.globalAlpha = 1;
    context.fillStyle = colour("bad");
    if (scene.marked !== null) context.fillRect(Math.round(scene.xOf(scene.marked)) - 1, 0, 2, height);
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  draw(width, height) {
    const { scene, raster } = this;
    const scrolled = this.element.scrollTop;
    raster.begin(width, height);
    const painter = new Painter(raster, scene.view, scene);
    this.inSight = scene.layout.lines.filter((line) => line.y + line.height > scrolled && line.y < scrolled + height);
    for (const line of this.inSight) {
      const [top, bottom] = [line.y - scrolled, line.y + line.height - scrolled];
      const { heading } = line.node;
      const ground = ink(heading ? "raised" : "page");
      const inset = heading && line.type === "slices" ? 3 : 0;
      if (heading) raster.band(top, bottom, ground);
      const scale = painter.paint(line, top + inset + (heading ? 1 : 0), bottom - inset, ground);
      if (line.node.label) raster.band(top, top + 1, ink("line"));
      const note = this.notes.get(line.id);
      if (scale && note && note.textContent !== scale) fill(note, scale);
    }
    const context = raster.finish();
    painter.writeLabels(context);
    this.drawMarks(context, painter, height);
    this.drawSelection(context);
  }
}
