// What can be done with the timeline, and when it is drawn.
import { served } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { count, counted, duration } from "../frame/format.js";
import { numberIn, remember } from "../frame/route.js";
import { Axis, ticksOf } from "./axis.js";
import { boxPane, findingPane, rangePane } from "./pane.js";
import { around, Scene } from "./scene.js";
import { findMatch } from "./search.js";
import { figuresOf } from "./statistics.js";
import { Tracks } from "./tracks.js";

/** @typedef {import("./process.js").Box} Box */
/** @typedef {import("./process.js").Span} Span */
/** @typedef {import("../frame/dom.js").Child} Child */

const SETTLE_MS = 150;

/**
 * @param {string} text
 * @param {string} key
 * @param {() => unknown} onclick
 */
export const button = (text, key, onclick) => h("button", { onclick, title: key && `Key: ${key}` }, text);

export class Controller {
  /**
   * @param {HTMLElement} root
   * @param {import("./scene.js").Index} index
   * @param {import("./pane.js").Finding[]} findings
   * @param {string} command that reports on this run
   */
  constructor(root, index, findings, command) {
    this.root = root;
    this.frame = 0;
    this.timer = 0;
    this.asking = false;
    this.failure = "";
    this.said = "";
    /** @type {number | null} */
    this.pointerX = null;
    this.scene = new Scene(index, findings, (newLines) => (newLines ? this.tracks.arrange() : this.redraw()));
    this.about = { gpus: this.scene.users.size, thinned: index.thinned, command };
    this.axis = new Axis(this.scene);
    this.tracks = new Tracks(this.scene, () => this.changed());
    this.search = h("input", { type: "search", placeholder: "Search names", "aria-label": "Search the timeline" });
    this.tally = h("span", { class: "tally", role: "status" });
    this.notice = h("div", { class: "notice", role: "status", hidden: true });
    this.base = h("span", { class: "base" });
    this.length = h("span", { class: "length" });
    this.pane = h("aside", { class: "pane", "aria-label": "Selection", "aria-live": "polite", hidden: true });
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  /** Redraws, and once all is still, notes the view in the address and asks for the detail that it lacks. */
  changed() {
    this.redraw();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.settle(), SETTLE_MS);
  }

  draw() {
    const { scene, tracks } = this;
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    if (this.root.hidden) return;
    scene.width = Math.max(1, tracks.element.clientWidth - tracks.labels.offsetWidth);
    const { ticks, base } = ticksOf(scene.view, scene.width);
    tracks.draw(scene.width, tracks.element.clientHeight);
    this.axis.draw(scene.width, ticks);
    const length = duration(scene.view.to - scene.view.from);
    if (this.base.textContent !== base) fill(this.base, base);
    if (this.length.textContent !== length) fill(this.length, length);
    this.tellCoarseness();
  }

  inSight() {
    return [...new Set(this.tracks.inSight.flatMap(({ rows }) => rows.map(({ process }) => process)))];
  }

  tellCoarseness() {
    const { view, pixel } = this.scene;
    const coarse = this.inSight().filter((process) => process.coarseness(view, pixel));
    const worst = coarse.find(({ entry }) => !entry.telemetry) ?? coarse[0];
    const subject = worst?.entry.telemetry ? "Counters are summarised" : "Summarised";
    const merged =
      worst && `${subject} here: what is shorter than ${duration(worst.coarseness(view, pixel))} is merged.`;
    const remedy = served ? this.failure || "Loading the detail…" : "'warpsight view' shows any part in full.";
    const text = merged ? `${merged} ${remedy}` : "";
    if (text === this.said) return;
    this.said = text;
    this.notice.hidden = !text;
    const distance = (/** @type {number[]} */ [from, to]) =>
      Math.abs(from + to - this.scene.view.from - this.scene.view.to);
    const nearest = () => {
      const [from, to] = worst.entry.windows.toSorted((a, b) => distance(a) - distance(b))[0];
      this.show(around((from + to) / 2, Math.min(to - from - 2, this.scene.view.to - this.scene.view.from)));
      this.root.focus();
    };
    fill(this.notice, text, worst?.entry.windows.length > 0 && !served && button("Nearest full detail", "", nearest));
  }

  async settle() {
    const { view, range, marked } = this.scene;
    const [from, to] = [view.from, view.to].map(Math.round);
    const measured = range && `${Math.round(range.from)}-${Math.round(range.to)}`;
    remember("timeline", { from, to, at: marked, range: measured, search: this.search.value });
    if (this.asking || !served || this.root.hidden) return;
    this.asking = true;
    try {
      for (const process of this.inSight()) if (view === this.scene.view) await process.fetch(view, this.scene.pixel);
      this.failure = "";
    } catch (error) {
      this.failure = error instanceof Error ? error.message : String(error);
    }
    this.asking = false;
    if (view !== this.scene.view) this.changed();
    else this.redraw();
  }

  /** @param {Span} span */
  show(span) {
    this.scene.show(span);
    this.changed();
  }

  fit() {
    const { selected, range, time } = this.scene;
    const span = selected ? { from: selected.start, to: selected.end } : range;
    this.show(span ? around((span.from + span.to) / 2, (span.to - span.from) * 1.2) : time);
  }

  /** @param {Child[]} content */
  tell(...content) {
    const focused = this.pane.contains(document.activeElement);
    this.pane.hidden = content.length === 0;
    fill(this.pane, ...content);
    if (focused) this.root.focus();
    this.changed();
  }

  clear() {
    Object.assign(this.scene, { selected: null, linked: [], range: null, marked: null });
    this.tell();
  }

  endSearch() {
    this.clear();
    this.search.value = "";
    return this.find(1);
  }

  closer() {
    return button("Close", "Escape", () => this.clear());
  }

  /**
   * @param {Box} box
   * @param {boolean} [reveal] brings it into sight, and zooms in if it is too short to see
   */
  async select(box, reveal = false) {
    const { scene } = this;
    Object.assign(scene, { selected: box, linked: [], range: null });
    const launches = box.count === 1 && box.id > 0 && ["work", "calls", "graph replays"].includes(box.row.role);
    const describe = () => {
      const linked = scene.linked.length > 0 || (launches && box.row.role === "work" && box.time > 0);
      const actions = [
        linked && button(box.row.role === "calls" ? "Its work" : "Its launch", "L", () => this.followLaunch()),
        box.end > box.start && button("Figures", "M", () => this.measure({ from: box.start, to: box.end })),
        button("Fit", "F", () => this.fit()),
      ];
      this.tell(...boxPane(box, [...actions, this.closer()]));
    };
    describe();
    if (reveal) {
      const { from, to } = scene.view;
      const length =
        box.end - box.start < 3 * scene.pixel
          ? Math.min(to - from, 100 * (box.end - box.start || to - from))
          : to - from;
      if (length < to - from || box.start > to || box.end < from) this.show(around((box.start + box.end) / 2, length));
      this.tracks.reveal(box.row);
    }
    if (!launches) return;
    await box.row.process.load(scene.time, 0);
    if (scene.selected !== box) return;
    scene.linked = scene.linksOf(box);
    describe();
  }

  async followLaunch() {
    const { scene } = this;
    const { selected } = scene;
    if (selected?.row.role === "work" && selected.time > 0 && !scene.linked.length) {
      this.show(around(selected.time - 1, scene.view.to - scene.view.from));
      await this.settle();
      scene.linked = scene.linksOf(selected);
    }
    if (scene.linked.length) await this.select(scene.linked[0], true);
  }

  /** @param {Span} span */
  async measure(span) {
    const { scene } = this;
    const from = Math.max(scene.time.from, Math.min(scene.time.to - 1, Math.round(span.from)));
    const range = { from, to: Math.min(scene.time.to, Math.max(from + 1, Math.round(span.to))) };
    Object.assign(scene, { selected: null, linked: [], range });
    const actions = () => [button("Fit", "F", () => this.fit()), this.closer()];
    this.tell(...rangePane(range, null, this.about, actions()));
    const content = await figuresOf(scene.processes, range).then(
      (figures) => rangePane(range, figures, this.about, actions()),
      (error) => [h("p", { class: "body bad" }, error.message)],
    );
    if (scene.range === range) this.tell(...content);
  }

  /** @param {number | null} rank */
  unfold(rank) {
    const process = this.scene.processes.find(({ entry }) => entry.rank === rank && !entry.telemetry);
    if (process) this.tracks.unfold(process);
  }

  /** @param {number} time */
  mark(time) {
    this.clear();
    this.scene.marked = time;
    const found = this.scene.findings.filter(({ at }) => at === time);
    this.tell(...found.flatMap((finding, i) => findingPane(finding, i === 0 && this.closer())));
    this.unfold(found[0]?.rank ?? null);
  }

  /**
   * @param {1 | -1} direction
   * @param {boolean} [go] else the matches are only counted and shown
   */
  async find(direction, go = true) {
    const { scene } = this;
    const query = this.search.value.trim().toLowerCase();
    if (!query) {
      scene.query = "";
      this.changed();
      return fill(this.tally);
    }
    const from = scene.selected ?? (direction > 0 ? scene.view.from : scene.view.to);
    const single = await findMatch(scene.processes, query, from, direction, false);
    const { box, number, total } = single.total
      ? single
      : await findMatch(scene.processes, query, from, direction, true);
    if (query !== this.search.value.trim().toLowerCase()) return;
    scene.query = total ? query : "";
    this.changed();
    const partial = !scene.processes.every(({ whole, entry }) => whole || entry.telemetry);
    const found = go && box ? `${count(number)} of ${count(total)}` : counted(total, "match", "matches");
    fill(this.tally, found, partial && h("span", { class: "warn" }, " (partial: some of the run is summarised)"));
    if (go && box) await this.select(box, true);
  }

  /**
   * Follows a link. One without a state leaves the timeline as it was.
   * @param {URLSearchParams} params
   */
  async open(params) {
    const { scene } = this;
    const [from, to, at] = ["from", "to", "at"].map((key) => numberIn(params, key));
    const range = /^(\d+)-(\d+)$/.exec(params.get("range") ?? "");
    const placed = from !== null && to !== null;
    if (params.size) {
      this.clear();
      this.search.value = params.get("search") ?? "";
    }
    clearTimeout(this.timer);
    if (placed) scene.show({ from, to });
    else if (at !== null) scene.show(await scene.surroundings(at));
    if (at !== null) this.mark(at);
    this.unfold(numberIn(params, "rank"));
    this.draw();
    if (params.size) await this.find(1, !placed);
    if (range) await this.measure({ from: Number(range[1]), to: Number(range[2]) });
    await Promise.all([
      ...this.inSight().map((process) => process.load(scene.view, scene.pixel)),
      scene.main.load(scene.time, (scene.time.to - scene.time.from) / scene.width),
    ]);
    this.draw();
    this.changed();
  }
}
