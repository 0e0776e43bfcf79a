// The views, in the order of their tabs.
import { tables } from "./tables/tables.js";

/** @type {import("./frame/shell.js").View[]} */
// biome-ignore format: one view a line
export const views = [
  tables,
];
