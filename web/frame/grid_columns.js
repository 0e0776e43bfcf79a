// Which of a table's columns a grid shows, and how wide.
import { isText } from "./table.js";

/** @typedef {import("./table.js").Table} Table */
/** @typedef {import("./table.js").Column} Column */

/**
 * @typedef {object} Field
 * @property {string} name of the column that it sorts by, if the table has one
 * @property {string} heading
 * @property {number} width in pixels; the least, if it grows
 * @property {boolean} [grows] takes the room that is left
 * @property {boolean} [left] aligned as text is
 * @property {(row: number) => import("./dom.js").Child} [cell] in place of the column's text
 */

const CHARACTER = 7.8;
const PADDING = 18;
const WIDEST_WORD = 240;
const NARROWEST_NAME = 260;
const MEASURED_ROWS = 200;

/** @param {Column} column */
function isWorthShowing({ rank, type, values }) {
  if (rank === "if_varied") return values.some((value) => value !== values[0]);
  if (rank === "if_any") return values.some((value) => (type === "id" ? value !== null : value));
  return rank === "essential" || values.some((value) => value !== null);
}

/**
 * @param {Table} table
 * @param {Column} column
 * @returns {Field}
 */
export function fieldOf(table, column) {
  let longest = column.heading.length + 1;
  const stride = Math.ceil(table.rows / MEASURED_ROWS);
  for (let row = 0; row < table.rows; row += stride) longest = Math.max(longest, table.text(row, column.name).length);
  const wanted = Math.ceil((longest + (stride > 1 ? 1 : 0)) * CHARACTER + PADDING);
  const grows = isText(column) && column.type !== "word" && wanted > NARROWEST_NAME;
  const width = Math.min(wanted, grows ? NARROWEST_NAME : isText(column) ? WIDEST_WORD : wanted);
  return { name: column.name, heading: column.heading, width, grows, left: isText(column) };
}

/**
 * As the report chooses: columns with something to say, less the later ranks where room runs out.
 * @param {Table} table
 * @param {number} room in pixels; Infinity for every column
 */
export function chooseFields(table, room) {
  const all = room === Number.POSITIVE_INFINITY;
  const columns = table.columns.filter((column) =>
    all ? column.values.some((value) => value !== null) : column.rank !== "spelt_out" && isWorthShowing(column),
  );
  const fields = columns.map((column) => ({ rank: column.rank, ...fieldOf(table, column) }));
  for (const rank of ["detail", "useful"]) {
    for (let i = fields.length - 1; i > 0; i--) {
      const needed = fields.reduce((sum, field) => sum + field.width, 0);
      if (needed > room && fields[i]?.rank === rank) fields.splice(i, 1);
    }
  }
  return fields;
}
