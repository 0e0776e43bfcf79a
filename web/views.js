// The views, in the order of their tabs.
import { kernels } from "./durations/kernels.js";
import { regions } from "./durations/regions.js";
import { overview } from "./overview/overview.js";
import { tables } from "./tables/tables.js";

/** @type {import("./frame/shell.js").View[]} */
// biome-ignore format: one view a line
export const views = [
  overview,
  kernels,
  regions,
  tables,
];
