// Some of a table's rows, as a table.
import { Table } from "../frame/table.js";

/**
 * @param {Table} table
 * @param {number[]} rows
 */
export function partOf(table, rows) {
  const columns = table.columns.map((column) => ({
    ...column,
    values: rows.map((row) => column.values[row]),
    short: column.short && rows.map((row) => column.short?.[row] ?? null),
    estimated: [...rows.keys()].filter((i) => column.estimated.has(rows[i])),
  }));
  return new Table({ rows: rows.length, columns });
}
