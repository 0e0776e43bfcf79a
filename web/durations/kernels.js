// The view Kernels.
import { run } from "../frame/data.js";
import { noData } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { explorer } from "./explorer.js";
import { histogramsOf } from "./histogram.js";

export const kernels = explorer({
  id: "kernels",
  title: "Kernels",
  key: "name",
  columns: ["total_ns", "total_margin_percent", "count", "mean_ns", "p50_ns", "p99_ns", "max_ns"],
  histograms: () => histogramsOf("kernels", ["launch", "launches"]),
  untimed: "It has no timed launches.",
  async links(rows, row) {
    const name = rows.get(row, "name");
    const sampled = (await run()).tables.some((each) => each.name === "lines" && each.rows > 0);
    /** @type {[string, string][]} */
    const links = [["Find in the timeline", link("timeline", { search: rows.text(row, "name") })]];
    return sampled ? [...links, ["Source", link("source", { name })]] : links;
  },
  nothing: async () => noData("No kernels", (await run()).words.totals ?? ""),
});
