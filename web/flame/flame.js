// The icicle and flame graphs: a tree drawn from the top down, to zoom into and search.
import { onWidth } from "../charts/axis.js";
import { share } from "../charts/controls.js";
import { fill, h } from "../frame/dom.js";
import { count, counted } from "../frame/format.js";
import { legend } from "../frame/panels.js";
import { numberIn } from "../frame/route.js";
import { hideTip, showTip } from "../frame/tooltip.js";
import { figuresOf, linksOf, tipOf } from "./details.js";
import { KINDS } from "./tree.js";

/** @typedef {import("./tree.js").Box} Box */
/** @typedef {import("./tree.js").Tree} Tree */

const [ROW, TALL_ROW] = [22, 38];
const MOST_TALL_ROWS = 12;
const CHARACTER = 6.8;
const FEW_CHARACTERS = 16;
const NARROWEST = 2;
const NARROWEST_LABELLED = 24;

/** @type {[string, string][]} */
export const FLAME_KEYS = [
  ["← → ↑ ↓", "move between the graph's boxes"],
  ["Enter", "zoom into the box; in the search field, go to the next match"],
  ["Backspace, Escape", "zoom out by a level, or all the way"],
];

export class Flame {
  /**
   * @param {string} name of the view
   * @param {Tree} tree
   * @param {(Node | false)[]} controls stand before the search field
   * @param {() => void} onChange the user zoomed or searched; see `state`
   */
  constructor(name, tree, controls, onChange) {
    this.name = name;
    this.onChange = onChange;
    this.tree = tree;
    this.zoomed = tree.root;
    this.chosen = tree.root;
    this.found = tree.find("");
    this.row = ROW;
    this.search = h("input", {
      type: "search",
      placeholder: "Search the graph",
      "aria-label": "Search the graph",
      oninput: () => this.seek(),
      onkeydown: (event) => event.key === "Enter" && this.nextMatch(),
    });
    this.tally = h("span", { class: "muted", role: "status" });
    this.reset = h("button", { onclick: () => this.zoom(this.tree.root) }, "Zoom out");
    this.graph = h("div", {
      class: "graph",
      role: "tree",
      tabindex: 0,
      "aria-label": "Flame graph",
      onclick: (event) => this.zoom(this.boxAt(event)),
      onpointermove: (event) => this.hover(event),
      onpointerleave: hideTip,
      onkeydown: (event) => this.press(event),
    });
    this.key = h("div", { class: "legend" });
    this.detail = h("div", { class: "detail" });
    this.note = h("p", { class: "chart-note" });
    const tools = h("div", { class: "chart-tools" }, controls, this.search, this.reset, this.tally, this.key);
    this.element = h("div", { class: "flame" }, tools, this.graph, this.detail, this.note);
    onWidth(this.element, () => this.draw());
  }

  get state() {
    return { zoom: this.zoomed.id || null, search: this.search.value };
  }

  /**
   * @param {Tree} tree
   * @param {URLSearchParams} params
   */
  show(tree, params) {
    this.tree = tree;
    this.zoomed = tree.boxes[numberIn(params, "zoom") ?? 0] ?? tree.root;
    this.chosen = this.zoomed;
    this.search.value = params.get("search") ?? "";
    const tall = tree.boxes.every(({ depth, amount }) => depth < MOST_TALL_ROWS || amount < tree.root.amount / 500);
    this.row = tall ? TALL_ROW : ROW;
    this.element.classList.toggle("tall", tall);
    const estimated = tree.boxes.some((box) => box.estimated);
    const kinds = new Set(tree.boxes.map(({ kind }) => kind));
    const listed = Object.entries(KINDS).filter(([kind, [, words]]) => words && kinds.has(kind));
    fill(this.key, legend(listed.map(([, entry]) => entry)));
    const notes = [
      estimated && !tree.sampled && "~ marks estimates, scaled up from the launches that were sampled.",
      estimated && tree.sampled && "~ marks samples that are shared among regions by the kernel's time in each.",
      tree.remark,
      tree.leftOut > 0 &&
        `The ${count(tree.leftOut)} smallest boxes are not in this page, and so are not searched; --region or --name narrows the run.`,
    ];
    fill(this.note, notes.filter(Boolean).join(" "));
    this.match();
  }

  match() {
    this.found = this.tree.find(this.search.value);
    const { boxes, amount, estimated } = this.found;
    const sum = `${this.tree.spell(amount, estimated)}, ${share(amount, this.tree.root.amount)}`;
    const words = boxes.size ? `${counted(boxes.size, "match", "matches")}: ${sum}` : "No match";
    fill(this.tally, this.search.value.trim() && words);
    this.draw();
  }

  seek() {
    this.match();
    this.onChange();
  }

  nextMatch() {
    const matches = [...this.found.boxes];
    this.choose(matches[(matches.indexOf(this.chosen) + 1) % matches.length]);
  }

  /** @param {Event} event */
  boxAt(event) {
    const id = /** @type {HTMLElement} */ (event.target).closest("[data-box]")?.getAttribute("data-box");
    return id ? this.tree.boxes[Number(id)] : undefined;
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const box = this.boxAt(event);
    if (box) showTip(event, tipOf(this.tree, box));
    else hideTip();
  }

  /** @param {Box | null | undefined} box */
  zoom(box) {
    if (!box) return;
    this.zoomed = box;
    this.chosen = box;
    hideTip();
    this.draw();
    this.onChange();
  }

  /**
   * Marks a box, and zooms as far as it takes to see it.
   * @param {Box | null | undefined} box
   */
  choose(box) {
    if (!box) return;
    this.chosen = box;
    for (const zoomed of [this.zoomed, box.parent ?? box, box]) {
      const moved = zoomed !== this.zoomed;
      this.zoomed = zoomed;
      this.draw();
      if (moved) this.onChange();
      const drawn = this.graph.querySelector("[aria-selected=true]");
      if (drawn) return drawn.scrollIntoView({ block: "nearest" });
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { chosen } = this;
    const beside = (/** @type {number} */ step) =>
      chosen.parent?.children[chosen.parent.children.indexOf(chosen) + step];
    const action = {
      ArrowUp: () => this.choose(chosen.parent),
      ArrowDown: () => this.choose(chosen.children[0]),
      ArrowLeft: () => this.choose(beside(-1)),
      ArrowRight: () => this.choose(beside(1)),
      Enter: () => this.zoom(chosen),
      Backspace: () => this.zoom(this.zoomed.parent),
      Escape: () => this.zoom(this.tree.root),
    }[event.key];
    if (!action || event.altKey) return;
    event.preventDefault();
    action();
  }

  /**
   * @param {Box} box
   * @param {number} width
   */
  wordsOn(box, width) {
    const figure = this.tree.spell(box.amount, box.estimated);
    const fits = (/** @type {number} */ characters) => width >= CHARACTER * characters + 8;
    const label = fits(box.label.length) ? box.label : this.tree.brief(box, !fits(FEW_CHARACTERS));
    const beside = this.row === ROW ? Math.min(label.length, 24) + 3 : -1;
    const shown = [figure, figure.replace(" samples", "")].find((words) => fits(beside + words.length));
    return [h("span", { class: !fits(FEW_CHARACTERS) && "narrow" }, label), shown && h("small", null, shown)];
  }

  /**
   * @param {number} depth
   * @param {number} left
   * @param {number} width
   */
  place(depth, left, width) {
    const { row } = this;
    return { left: `${left}px`, top: `${depth * row}px`, width: `${width - 1}px`, height: `${row - 1}px` };
  }

  /**
   * @param {Box} box
   * @param {number} left
   * @param {number} width
   */
  drawBox(box, left, width) {
    const searching = this.search.value.trim() !== "";
    const look = this.found.boxes.has(box) ? "match" : searching || box.depth < this.zoomed.depth ? "dim" : null;
    return h(
      "div",
      {
        id: `${this.name}-box-${box.id}`,
        class: look,
        role: "treeitem",
        "data-box": box.id,
        "aria-level": box.depth + 1,
        "aria-selected": String(box === this.chosen),
        "aria-label": `${box.label}: ${this.tree.spell(box.amount, box.estimated)}`,
        style: {
          ...this.place(box.depth, left, width),
          "--box": `var(--${KINDS[box.kind][0]})`,
        },
      },
      width >= NARROWEST_LABELLED && this.wordsOn(box, width),
    );
  }

  draw() {
    const { tree, zoomed, chosen } = this;
    const room = this.graph.clientWidth || innerWidth;
    const boxes = [];
    for (let box = zoomed.parent; box; box = box.parent) boxes.unshift(this.drawBox(box, 0, room));
    let deepest = 0;
    const waiting = [{ box: zoomed, left: 0, width: room }];
    for (const next of waiting) {
      boxes.push(this.drawBox(next.box, next.left, next.width));
      deepest = Math.max(deepest, next.box.depth);
      let [left, crumbs] = [next.left, 0];
      for (const box of next.box.children) {
        const width = (room * box.amount) / zoomed.amount;
        if (width >= NARROWEST) {
          waiting.push({ box, left, width });
          left += width;
        } else {
          crumbs += width;
        }
      }
      if (crumbs >= NARROWEST) {
        boxes.push(h("div", { class: "crumbs", role: "none", style: this.place(next.box.depth + 1, left, crumbs) }));
        deepest = Math.max(deepest, next.box.depth + 1);
      }
    }
    fill(this.graph, h("div", { role: "none", style: { height: `${(deepest + 1) * this.row}px` } }, boxes));
    this.graph.setAttribute("aria-activedescendant", `${this.name}-box-${chosen.id}`);
    this.reset.disabled = zoomed === tree.root;
    const name = chosen.file ? `${chosen.name} ${chosen.file}${chosen.line ? `:${chosen.line}` : ""}` : chosen.name;
    fill(
      this.detail,
      h("code", { title: name }, name.trim() || chosen.label),
      h("span", { class: "figures" }, figuresOf(tree, chosen)),
      linksOf(tree, chosen),
    );
  }
}
