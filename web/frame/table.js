// A typed table, as src/export/html/table_data.c writes it.
import { label } from "./format.js";

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} heading
 * @property {string} type word, symbol, path or prose for text; else one that format.js spells
 * @property {string} rank essential, if_any, if_varied, useful, detail or spelt_out
 * @property {any[]} values null where unknown; an integer from 2^53 on is a string
 * @property {Iterable<number>} [estimated] rows
 * @property {(string | null)[]} [short] of symbols: without the boilerplate
 */

/** @param {Column} column */
export const isText = (column) => ["word", "symbol", "path", "prose"].includes(column.type);

export class Table {
  /** @param {{rows: number, left_out?: number, remark?: string, columns: Column[]}} data */
  constructor(data) {
    this.rows = data.rows;
    /** Rows that would follow these, and that the page does not hold. */
    this.leftOut = data.left_out ?? 0;
    this.remark = data.remark ?? "";
    this.columns = data.columns.map((column) => ({
      ...column,
      heading: column.heading.replaceAll("_", " "),
      estimated: new Set(column.estimated),
    }));
    this.byName = new Map(this.columns.map((column) => [column.name, column]));
  }

  /** @param {string} name */
  column(name) {
    return this.byName.get(name);
  }

  /** 0, 1, 2 and so on, for every row. */
  indexes() {
    return Array.from({ length: this.rows }, (_, row) => row);
  }

  /**
   * Null if it is unknown, or if there is no such row or column.
   * @param {number} row
   * @param {string} name
   */
  get(row, name) {
    return this.column(name)?.values[row] ?? null;
  }

  /**
   * The cell as the report shows it: in units, an estimate with ~, a symbol shortened.
   * @param {number} row
   * @param {string} name
   */
  text(row, name) {
    const column = this.column(name);
    if (!column) return "-";
    return (column.estimated.has(row) ? "~" : "") + (column.short?.[row] ?? label(column.type, this.get(row, name)));
  }

  /**
   * The rows as `report --format json` gives them.
   * @returns {Record<string, any>[]}
   */
  objects() {
    return this.indexes().map((row) => Object.fromEntries(this.columns.map(({ name, values }) => [name, values[row]])));
  }
}
