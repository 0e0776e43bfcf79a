// The views, in the order of their tabs.

import { diff } from "./diff/diff.js";
import { kernels } from "./durations/kernels.js";
import { regions } from "./durations/regions.js";
import { hotspots } from "./hotspots/hotspots.js";
import { memory } from "./memory/memory.js";
import { overview } from "./overview/overview.js";
import { ranks } from "./ranks/ranks.js";
import { source } from "./source/source.js";
import { stacks } from "./stacks/stacks.js";
import { tables } from "./tables/tables.js";
import { timeline } from "./timeline/timeline.js";

/** @type {import("./frame/shell.js").View[]} */
// biome-ignore format: one view a line
export const views = [
  overview,
  timeline,
  kernels,
  regions,
  hotspots,
  source,
  stacks,
  memory,
  ranks,
  diff,
  tables,
];
