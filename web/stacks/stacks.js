// The view Stacks: GPU time by the host's call stack, by launching line, and by operator.
import { choice } from "../charts/controls.js";
import { FLAME_KEYS, Flame } from "../flame/flame.js";
import { loadTree } from "../flame/tree.js";
import { has, run, table } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { Grid } from "../frame/grid.js";
import { meter, noData, panel } from "../frame/panels.js";
import { link, remember } from "../frame/route.js";

/** @typedef {import("../frame/table.js").Table} Table */
/** @typedef {import("../frame/grid_columns.js").Field} Field */

const ROWS = 12;

/**
 * @param {Table} rows the largest first
 * @returns {Field[]}
 */
function timeFields(rows) {
  const bar = (/** @type {number} */ row) => meter(rows.get(row, "gpu_ns") / (rows.get(0, "gpu_ns") || 1));
  return [
    { name: "gpu_ns", heading: "GPU time", width: 90 },
    { name: "share_percent", heading: "share", width: 66 },
    { name: "", heading: "", width: 100, cell: bar },
    { name: "kernels", heading: "kernels", width: 84 },
  ];
}

/**
 * @param {Table} rows
 * @param {import("../frame/grid.js").Options} options
 */
const gridOf = (rows, options) => [
  new Grid(rows, { rows: ROWS, ...options }).element,
  h("p", { class: "chart-note" }, rows.remark),
];

/** @param {(search: string) => void} onSelect */
async function linesPanel(onSelect) {
  const lines = await table("table/stacks");
  const place = (/** @type {number} */ row) => [
    lines.text(row, "place"),
    lines.get(row, "backward") && h("span", { class: "muted" }, " backward"),
  ];
  const fields = [
    { name: "place", heading: "line", width: 240, left: true, cell: place },
    { name: "function", heading: "function", width: 220, left: true },
    ...timeFields(lines),
    { name: "top_kernel", heading: "mostly", width: 200, grows: true, left: true },
  ];
  const select = (/** @type {number} */ row) =>
    onSelect(lines.get(row, lines.get(row, "line") ? "place" : "function") ?? "");
  const content = gridOf(lines, { label: "lines", fields, onSelect: select });
  return panel("Launching lines", "Choose one to find it in the graph.", content);
}

/**
 * "8×64, 64×32" for "[[8,64],[64,32],[]]", whose last input is no tensor. Other text stays as it is.
 * @param {string} shapes
 */
function spellShapes(shapes) {
  if (!/^\[[\d,[\]]*\]$/.test(shapes)) return shapes;
  const tensors = shapes.slice(1, -1).replaceAll("[]", "");
  return tensors
    .replace(/\[([\d,]*\d)\]/g, (_, sizes) => sizes.replaceAll(",", "×"))
    .replace(/^,+|,+$/g, "")
    .replace(/,+/g, ", ");
}

/** @param {boolean} imported */
async function operatorsPanel(imported) {
  const operators = await table("table/operators");
  if (operators.rows === 0) {
    const how = imported
      ? "torch.profiler.profile(record_shapes=True)"
      : "warpsight record --stacks --annotate torch -- COMMAND";
    return panel(
      "Operators",
      null,
      noData("No operators", "PyTorch's operators, with their shapes and FLOP/s, come with:", how),
    );
  }
  const shapes = (/** @type {number} */ row) =>
    h("span", { title: operators.get(row, "shapes") }, spellShapes(operators.text(row, "shapes")));
  const fields = [
    { name: "operator", heading: "operator", width: 300, left: true },
    { name: "shapes", heading: "input shapes", width: 200, grows: true, left: true, cell: shapes },
    ...timeFields(operators),
    { name: "tflops", heading: "TFLOP/s", width: 84 },
  ];
  return panel("Operators", null, gridOf(operators, { label: "operators", fields }));
}

/** @type {import("../frame/shell.js").View} */
export const stacks = {
  id: "stacks",
  title: "Stacks",
  keys: FLAME_KEYS,
  empty: async () => !has("flame/stacks") && (await table("table/operators")).rows === 0,
  async mount(root) {
    const imported = (await run()).imported_from === "kineto";
    const title = "GPU time by launching line";
    if (!has("flame/stacks")) {
      const how = imported ? "torch.profiler.profile(with_stack=True)" : "warpsight record --stacks -- COMMAND";
      const lack = noData("No call stacks", "They show which line of the program launched each kernel.", how);
      fill(root, (await stacks.empty?.()) ? lack : [panel(title, null, lack), await operatorsPanel(imported)]);
      return;
    }
    let frames = "folded";
    /** @type {[string, string][]} */
    const options = [
      ["folded", "Your code"],
      ["all", "All frames"],
    ];
    const folding = choice("Frames", options, (value) => {
      location.hash = link("stacks", { frames: value, search: flame.state.search });
    });
    const onChange = () => remember("stacks", { frames, ...flame.state });
    const flame = new Flame(
      "stacks",
      await loadTree("stacks", false),
      [has("flame/stacks/whole") && folding.element],
      onChange,
    );
    const lines = await linesPanel((search) => {
      flame.search.value = search;
      flame.seek();
    });
    const aside = "Callers stand above what they call. Click a box to zoom.";
    fill(root, panel(title, aside, flame.element), lines, await operatorsPanel(imported));
    return async (params) => {
      frames = folding.press(params.get("frames"));
      flame.show(await loadTree("stacks", frames === "all"), params);
    };
  },
};
