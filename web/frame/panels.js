// Small pieces that every view lays itself out with. Their looks are in panels.css.
import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * A titled part of a view.
 * @param {string} title
 * @param {Child} aside a remark or a link beside the title
 * @param {Child[]} content
 */
export function panel(title, aside, ...content) {
  const head = h("header", null, h("h2", null, title), h("span", { class: "aside" }, aside));
  return h("section", { class: "panel", "aria-label": title }, head, ...content);
}

/**
 * Stands in for what was not collected.
 * @param {string} what "No PC samples"
 * @param {string} why what they would show, and what collects them
 * @param {string} [command] "warpsight record --pc -- COMMAND"
 */
export function noData(what, why, command) {
  return h(
    "div",
    { class: "no-data" },
    h("strong", null, what),
    h("p", null, why),
    command && h("code", null, command),
  );
}

/**
 * Labelled values, as in a tooltip or a detail pane. Those that are null are left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value !== null && value !== undefined && value !== false);
  return h(
    "dl",
    { class: "facts" },
    known.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
  );
}

/** @param {string} variable of the palette */
export const swatch = (variable) => h("i", { class: "swatch", style: { background: `var(--${variable})` } });

/** @param {[string, Child][]} entries a variable of the palette, and what it stands for */
export function legend(entries) {
  return h(
    "ul",
    { class: "legend" },
    entries.map(([variable, text]) => h("li", null, swatch(variable), text)),
  );
}

/**
 * A thin bar beside a figure.
 * @param {number} share from 0 to 1
 */
export function meter(share, variable = "compute") {
  const width = `${100 * Math.max(0, Math.min(1, share))}%`;
  return h("span", { class: "meter" }, h("i", { style: { width, background: `var(--${variable})` } }));
}

/**
 * A region's path that gives up its start, and not its end, where room runs out.
 * @param {string} path
 */
export function pathLabel(path) {
  const last = path.lastIndexOf("/") + 1;
  return h("span", { class: "path" }, h("bdi", null, h("span", null, path.slice(0, last)), path.slice(last)));
}
