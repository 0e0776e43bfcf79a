// Sorts and filters a table's rows, and keeps what the next keystroke would compute again.
import { isText } from "./table.js";

/**
 * Sorts in either case, and "layer2" before "layer10". Intl.Collator would too, at several times the cost.
 * @param {string} text
 */
const naturalKey = (text) =>
  text.toLowerCase().replace(/\d+/g, (digits) => String.fromCharCode(47 + digits.length) + digits);

export class Arranger {
  /** @param {import("./table.js").Table} table */
  constructor(table) {
    this.table = table;
    this.sort = "";
    this.sorted = table.indexes();
    /** @type {Map<string, any[]>} */
    this.keys = new Map();
    /** @type {string[] | null} */
    this.texts = null;
  }

  /**
   * @param {string} sort a column's name, after "-" for the largest first; empty for the table's own order
   * @param {string} filter words that must all be in a row's text, in either case
   */
  rows(sort, filter) {
    if (sort !== this.sort) this.sorted = this.sortedBy(sort);
    this.sort = sort;
    const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length === 0) return this.sorted;
    this.texts ??= this.readTexts();
    return this.sorted.filter((row) => words.every((word) => this.texts?.[row].includes(word)));
  }

  readTexts() {
    const columns = this.table.columns.filter((column) => isText(column) || column.type === "id");
    const textOf = (/** @type {number} */ row) =>
      columns.reduce((text, { values, short }) => `${text} ${values[row] ?? ""} ${short?.[row] ?? ""}`, "");
    return this.table.indexes().map((row) => textOf(row).toLowerCase());
  }

  /**
   * Unknown values come last either way, and equal ones keep the table's order.
   * @param {string} sort
   */
  sortedBy(sort) {
    const rows = this.table.indexes();
    const column = this.table.column(sort.replace(/^-/, ""));
    if (!column) return rows;
    const keyOf = isText(column) ? naturalKey : Number;
    const keys =
      this.keys.get(column.name) ?? column.values.map((value, row) => keyOf(column.short?.[row] ?? value ?? ""));
    this.keys.set(column.name, keys);
    const sign = sort.startsWith("-") ? -1 : 1;
    const known = rows.filter((row) => column.values[row] !== null);
    known.sort((a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0));
    return known.concat(rows.filter((row) => column.values[row] === null));
  }
}
