// The view Regions.
import { noData } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { explorer } from "./explorer.js";
import { histogramsOf } from "./histogram.js";

export const regions = explorer({
  id: "regions",
  title: "Regions",
  key: "path",
  columns: ["gpu_ns", "gpu_margin_percent", "self_ns", "kernels", "ranges", "host_ns"],
  async histograms() {
    const ranges = await histogramsOf("regions", ["range on the host", "ranges on the host"]);
    const replays = await histogramsOf("replays", ["replay", "replays"], "its GPU time in each");
    return ranges.map((histogram, row) => histogram ?? replays[row] ?? null);
  },
  untimed: "It has no timed ranges on the host, and is in no replay of a graph.",
  async links(rows, row) {
    const path = rows.get(row, "path") ?? "";
    return [
      ["Find in the timeline", link("timeline", { search: path.split("/").at(-1) })],
      ["Regions within", link("regions", { path, filter: `${path}/` })],
    ];
  },
  nothing: async () =>
    noData(
      "No regions",
      "Regions come from NVTX or ROCTx ranges in the program. This flag makes them of PyTorch's modules:",
      "warpsight record --annotate torch -- COMMAND",
    ),
});
