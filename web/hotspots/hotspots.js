// The view Hotspots: an icicle graph of region, kernel and line, and what limits each kernel.
import { choice } from "../charts/controls.js";
import { FLAME_KEYS, Flame } from "../flame/flame.js";
import { loadTree } from "../flame/tree.js";
import { has } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { noData, panel } from "../frame/panels.js";
import { link, remember } from "../frame/route.js";
import { limitsPanel } from "./limits.js";

/** @type {[string, string][]} */
const MEASURES = [
  ["samples", "PC samples"],
  ["time", "GPU time"],
];

/** @type {[string, string][]} */
const LAYERS = [
  ["", "Layers together"],
  ["apart", "Apart"],
];

const measures = () => MEASURES.filter(([name]) => has(`flame/${name}`));

/** @type {import("../frame/shell.js").View} */
export const hotspots = {
  id: "hotspots",
  title: "Hotspots",
  keys: FLAME_KEYS,
  empty: () => measures().length === 0,
  async mount(root) {
    if (measures().length === 0) {
      fill(root, noData("No GPU work", "This run has no kernels, copies or memsets.", "warpsight record -- COMMAND"));
      return;
    }
    const chosen = { by: measures()[0][0], layers: "" };
    const change = (/** @type {string} */ key) => (/** @type {string} */ value) =>
      location.assign(link("hotspots", { ...chosen, [key]: value, search: flame.state.search }));
    const measure = choice("Width", measures(), change("by"));
    const layers = choice("Numbered regions", LAYERS, change("layers"));
    const controls = [measures().length > 1 && measure.element, layers.element];
    const onChange = () => remember("hotspots", { ...chosen, ...flame.state });
    const flame = new Flame("hotspots", await loadTree(chosen.by, false), controls, onChange);
    const sampled = has("flame/samples");
    const hint = (/** @type {string} */ flag, /** @type {string} */ what) => [
      " ",
      h("code", null, flag),
      ` adds ${what}.`,
    ];
    const aside = [
      "Click a box to zoom.",
      ...(flame.tree.boxes.some(({ kind }) => kind === "region") ? [] : hint("record --annotate", "regions")),
      ...(sampled ? [] : hint("record --pc", "lines")),
    ];
    const title = sampled ? "By region, kernel and line" : "GPU time by region and kernel";
    fill(root, panel(title, aside, flame.element), await limitsPanel());
    return async (params) => {
      chosen.by = measure.press(params.get("by"));
      chosen.layers = layers.press(params.get("layers"));
      layers.element.hidden = !has(`flame/${chosen.by}/whole`);
      flame.show(await loadTree(chosen.by, chosen.layers === "apart"), params);
    };
  },
};
