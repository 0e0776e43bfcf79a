// A table to sort, filter and walk through. Only the rows in sight are elements, so its length does not matter.
import { Arranger } from "./arranger.js";
import { fill, h } from "./dom.js";
import { count, counted } from "./format.js";
import { chooseFields } from "./grid_columns.js";
import { pathLabel } from "./panels.js";
import { link } from "./route.js";
import { isText } from "./table.js";

/** @typedef {import("./table.js").Table} Table */
/** @typedef {import("./grid_columns.js").Field} Field */

/**
 * @typedef {object} Options
 * @property {string} label what its rows are: "kernels"
 * @property {Field[]} [fields] what to show until all columns are asked for; chosen to fit unless given
 * @property {number} [rows] at most so many in sight; without it the grid takes the height that a flex column leaves it
 * @property {boolean} [plain] without the filter and the line above the rows
 * @property {(row: number) => void} [onSelect] by a click or the arrow keys
 * @property {() => void} [onChange] the user sorted or filtered; see `state`
 */

const ROW = 26;
const SPARE_ROWS = 6; // beyond the edges; the rows are drawn anew each time that so many have scrolled by

export class Grid {
  /**
   * @param {Table} table
   * @param {Options} options
   */
  constructor(table, options) {
    this.table = table;
    this.options = options;
    /** `sort` is a column's name, after "-" for the largest first; empty for the table's own order. */
    this.state = { sort: "", filter: "" };
    /** The rows that the filter keeps, as sorted. */
    this.order = table.indexes();
    this.selected = -1;
    /** @type {Field[]} */
    this.fields = [];
    this.arranger = new Arranger(table);
    this.drawn = "";
    this.search = h("input", {
      type: "search",
      placeholder: `Filter ${options.label}`,
      "aria-label": `Filter ${options.label}`,
      oninput: () => this.change({ filter: this.search.value }),
      onkeydown: (event) => ["Enter", "ArrowDown"].includes(event.key) && this.sheet.focus(),
    });
    this.everything = h("input", { type: "checkbox", onchange: () => this.layOut() });
    this.tally = h("span", { class: "tally", role: "status" });
    this.head = h("tr");
    this.body = h("tbody");
    this.sheet = h(
      "table",
      { role: "grid", tabindex: 0, "aria-label": options.label, onkeydown: (event) => this.press(event) },
      h("thead", null, this.head),
      this.body,
    );
    this.scroller = h("div", { class: "scroller", onscroll: () => this.draw() }, this.sheet);
    if (options.rows) this.scroller.style.maxHeight = `${(options.rows + 1) * ROW + 2}px`;
    const tools = h(
      "div",
      { class: "tools" },
      this.search,
      this.tally,
      h("label", null, this.everything, "All columns"),
    );
    this.element = h("div", { class: "grid" }, !options.plain && tools, this.scroller);
    let width = 0;
    new ResizeObserver(() =>
      requestAnimationFrame(() => {
        if (this.element.clientWidth && this.element.clientWidth !== width) this.layOut();
        width = this.element.clientWidth || width;
        this.draw();
      }),
    ).observe(this.element);
    this.layOut();
  }

  layOut() {
    const room = (this.element.clientWidth || innerWidth) - 16;
    this.fields = this.everything.checked
      ? chooseFields(this.table, Number.POSITIVE_INFINITY)
      : (this.options.fields ?? chooseFields(this.table, room));
    const least = this.fields.reduce((sum, field) => sum + field.width, 0);
    this.sheet.style.minWidth = `${least}px`;
    this.sheet.style.width = this.fields.some((field) => field.grows) ? "100%" : `${least}px`;
    fill(
      this.head,
      this.fields.map((field) => this.heading(field)),
    );
    this.refresh();
  }

  /** @param {Field} field */
  heading(field) {
    const column = this.table.column(field.name);
    const [first, second] = column && isText(column) ? [field.name, `-${field.name}`] : [`-${field.name}`, field.name];
    const next = () =>
      this.change({ sort: this.state.sort === first ? second : this.state.sort === second ? "" : first });
    return h(
      "th",
      {
        class: field.left && "left",
        "data-column": field.name,
        style: field.grows ? {} : { width: `${field.width}px` },
      },
      column ? h("button", { onclick: next, title: `Sort by ${field.name}` }, field.heading) : field.heading,
    );
  }

  /** @param {{sort?: string, filter?: string}} state */
  change(state) {
    this.arrange(state);
    this.options.onChange?.();
  }

  /**
   * Sorts and filters.
   * @param {{sort?: string, filter?: string}} state
   */
  arrange(state) {
    Object.assign(this.state, state);
    if (this.search.value !== this.state.filter) this.search.value = this.state.filter;
    this.order = this.arranger.rows(this.state.sort, this.state.filter);
    this.scroller.scrollTop = 0;
    this.refresh();
  }

  refresh() {
    const { rows, leftOut } = this.table;
    const kept = this.order.length < rows ? `${count(this.order.length)} of ` : "";
    fill(this.tally, kept, counted(rows, "row"), leftOut > 0 && `; ${count(leftOut)} more are not in this page`);
    for (const cell of /** @type {HTMLCollectionOf<HTMLElement>} */ (this.head.children)) {
      const name = cell.dataset.column;
      cell.ariaSort = this.state.sort === name ? "ascending" : this.state.sort === `-${name}` ? "descending" : null;
    }
    this.sheet.ariaRowCount = String(this.order.length + 1);
    this.drawn = "";
    this.draw();
  }

  draw() {
    const first = Math.max(0, (Math.floor(this.scroller.scrollTop / ROW / SPARE_ROWS) - 1) * SPARE_ROWS);
    const last = Math.min(
      this.order.length,
      first + (this.options.rows ?? Math.ceil(innerHeight / ROW)) + 3 * SPARE_ROWS,
    );
    if (this.drawn === `${first} ${last}`) return;
    this.drawn = `${first} ${last}`;
    const spacer = (/** @type {number} */ rows) =>
      rows > 0 && h("tr", { "aria-hidden": "true", style: { height: `${rows * ROW}px` } });
    const rows = this.order.slice(first, last).map((row, i) => this.line(row, first + i));
    fill(this.body, spacer(first), rows, spacer(this.order.length - last));
  }

  /**
   * @param {number} row
   * @param {number} place
   */
  line(row, place) {
    const onclick = this.options.onSelect && (() => this.choose(row));
    return h(
      "tr",
      {
        "data-row": row,
        "aria-rowindex": place + 2,
        "aria-selected": String(row === this.selected),
        class: onclick && "choice",
        onclick,
      },
      this.fields.map((field) => {
        const whole = field.left && !field.cell ? this.table.get(row, field.name) : null;
        return h(
          "td",
          { class: field.left && "left", title: whole },
          field.cell ? field.cell(row) : this.cell(row, field.name),
        );
      }),
    );
  }

  /**
   * @param {number} row
   * @param {string} name
   */
  cell(row, name) {
    const [value, text] = [this.table.get(row, name), this.table.text(row, name)];
    if (value === null) return h("span", { class: "faint" }, text);
    if (this.table.column(name)?.type === "path") return pathLabel(text);
    if (this.table.column(name)?.type !== "moment") return text;
    return h("a", { href: link("timeline", { at: value }), tabindex: -1 }, text);
  }

  /** @param {number} row */
  choose(row) {
    this.select(row);
    this.options.onSelect?.(row);
  }

  /**
   * Marks a row and brings it into sight.
   * @param {number} row
   */
  select(row) {
    this.selected = row;
    const place = this.order.indexOf(row);
    if (place >= 0) {
      const lowest = (place + 2) * ROW - this.scroller.clientHeight;
      this.scroller.scrollTop = Math.min(place * ROW, Math.max(this.scroller.scrollTop, lowest));
    }
    this.draw();
    for (const line of this.body.rows)
      if (line.dataset.row) line.ariaSelected = String(Number(line.dataset.row) === row);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.target !== this.sheet) return;
    const page = Math.max(1, Math.floor(this.scroller.clientHeight / ROW) - 1);
    const all = this.order.length;
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -all, End: all }[event.key];
    if (event.key === "Enter")
      /** @type {HTMLElement | null} */ (this.body.querySelector("[aria-selected=true] a"))?.click();
    if (step === undefined) return;
    event.preventDefault();
    const row = this.order[Math.max(0, Math.min(all - 1, this.order.indexOf(this.selected) + step))];
    if (row !== undefined) this.choose(row);
  }
}
