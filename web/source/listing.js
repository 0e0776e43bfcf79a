// One kernel's lines, shaded by their samples, and the stalls of the line that is chosen.
import { share } from "../charts/controls.js";
import { fill, h } from "../frame/dom.js";
import { count, counted } from "../frame/format.js";

/** @typedef {import("./stalls.js").Sampled} Sampled */
/** @typedef {import("./stalls.js").Reasons} Reasons */

/**
 * See src/export/html/source.c. One without samples has none of Sampled's fields.
 * @typedef {Sampled & {type: string, number: string, text: string, cut?: boolean}} Row
 */

const STRONGEST_SHADE_PERCENT = 50;

export class Listing {
  /**
   * @param {Row[]} rows
   * @param {Sampled} kernel
   * @param {Reasons} reasons
   * @param {() => void} onChoose the user chose a line; see `state`
   */
  constructor(rows, kernel, reasons, onChoose) {
    this.kernel = kernel;
    this.reasons = reasons;
    this.onChoose = onChoose;
    let file = "";
    this.rows = rows.map((row) => {
      if (row.type === "title") file = row.text.replace(/ \(inlined\)$/, "");
      return { ...row, file };
    });
    this.sampled = [...rows.keys()].filter((i) => rows[i].samples > 0);
    this.byHeat = this.sampled
      .filter((i) => rows[i].type !== "under")
      .sort((a, b) => rows[b].samples - rows[a].samples);
    this.chosen = -1;
    this.lines = rows.map((row, i) => this.line(row, i));
    const placed = rows.some(({ type }) => type === "source") ? ["line", "source"] : ["offset", "instruction"];
    const headings = ["share", "samples", ...placed, "stalls", ""].map((words) => h("th", null, words));
    this.sheet = h(
      "table",
      {
        class: rows.some(({ type }) => type === "instruction") && "offsets",
        role: "grid",
        tabindex: 0,
        "aria-label": "source",
        onkeydown: (event) => this.press(event),
      },
      h("thead", null, h("tr", null, headings)),
      h("tbody", null, this.lines),
    );
    this.detail = h("div", { class: "line-detail", role: "status" });
  }

  get state() {
    const row = this.rows[this.chosen];
    return { file: row?.file, line: row?.number };
  }

  /**
   * @param {Row} row
   * @param {number} index
   */
  line(row, index) {
    const { type, number, samples } = row;
    const text = row.cut ? `${row.text}…` : row.text;
    if (type === "title" || type === "note") return h("tr", { class: type }, h("td", { colspan: 6 }, text));
    const hottest = this.rows[this.byHeat[0]]?.samples ?? this.kernel.samples;
    const shade = samples && type !== "under" ? STRONGEST_SHADE_PERCENT * Math.sqrt(samples / hottest) : 0;
    return h(
      "tr",
      {
        class: samples ? `${type} sampled${samples < this.kernel.samples / 100 ? " cold" : ""}` : type,
        style: { "--shade": `${shade}%` },
        onclick: samples > 0 && (() => this.pick(index)),
      },
      h("td", null, samples > 0 && share(samples, this.kernel.samples)),
      h("td", null, samples > 0 && count(samples)),
      h("td", null, type === "gap" ? "⋮" : number),
      h("td", { title: text.length > 60 && text.trim() }, text),
      h("td", null, samples > 0 && this.reasons.bar(row, samples)),
      h("td", null, samples > 0 && this.reasons.chief(row)),
    );
  }

  /**
   * Chooses that line if it has samples, and else the hottest.
   * @param {string | null} file
   * @param {string | null} number
   */
  show(file, number) {
    const named = this.byHeat.find((i) => this.rows[i].number === number && (!file || this.rows[i].file === file));
    this.choose(named ?? this.byHeat[0], "center");
  }

  /**
   * @param {number | undefined} index
   * @param {ScrollLogicalPosition} block
   */
  choose(index, block) {
    if (index === undefined) return;
    this.lines[this.chosen]?.removeAttribute("aria-selected");
    this.chosen = index;
    this.lines[index].ariaSelected = "true";
    const row = this.rows[index];
    const name =
      row.type === "source"
        ? `${row.file.split("/").at(-1)}:${row.number}`
        : row.number
          ? `Instruction ${row.number}`
          : row.text.trim();
    const figures = `${counted(row.samples, "sample")}, ${share(row.not_issued, row.samples)} of them not issued`;
    fill(
      this.detail,
      h("p", null, h("strong", null, name), h("span", { class: "muted" }, figures)),
      this.reasons.explain(row),
    );
    const [line, pane] = [this.lines[index], this.sheet.parentElement ?? this.sheet].map((each) =>
      each.getBoundingClientRect(),
    );
    this.lines[index].scrollIntoView({ block: line.bottom > pane.bottom ? block : "nearest" });
  }

  /** @param {number | undefined} index */
  pick(index) {
    this.choose(index, "nearest");
    this.onChoose();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const next = (/** @type {number[]} */ order, /** @type {number} */ step) =>
      order[order.indexOf(this.chosen) + step];
    const targets = {
      ArrowDown: next(this.sampled, 1),
      ArrowUp: next(this.sampled, -1),
      ArrowRight: next(this.byHeat, 1),
      ArrowLeft: next(this.byHeat, -1),
    };
    if (!(event.key in targets) || event.altKey) return;
    event.preventDefault();
    this.pick(targets[/** @type {keyof targets} */ (event.key)]);
  }
}
