// The pane under the tracks: a selected slice, a range's figures, or a finding.
import { served } from "../frame/data.js";
import { h } from "../frame/dom.js";
import { count, duration, percent } from "../frame/format.js";
import { facts, meter, swatch } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { exactly, factsOf, nameOf } from "./words.js";

/** @typedef {import("../frame/dom.js").Child} Child */
/** @typedef {import("./statistics.js").Figures} Figures */
/** @typedef {{id: string, at: number, rank: number | null, evidence: string, advice: string}} Finding */

const MOST_NAMES = 200;

/**
 * @param {Child} title
 * @param {Child} actions
 */
const head = (title, actions) => h("header", null, h("h2", null, title), actions);

/**
 * @param {import("./process.js").Box} box
 * @param {import("../frame/dom.js").Leaf[]} actions
 */
export function boxPane(box, actions) {
  const { category, name, label, fill } = box.kind;
  const kernel = box.count === 1 && (category === "kernel" || category === "communication");
  const all = factsOf(box, true);
  const third = Math.max(4, Math.ceil(all.length / 3));
  return [
    head(
      [swatch(fill), nameOf(box)],
      [kernel && h("a", { href: link("kernels", { name }) }, "All its runs"), ...actions],
    ),
    h(
      "div",
      { class: "body" },
      h(
        "div",
        { class: "thirds" },
        [0, 1, 2].map((i) => facts(all.slice(i * third, (i + 1) * third))),
      ),
      box.count === 1 && name !== label && h("p", { class: "mono muted" }, name),
    ),
  ];
}

/**
 * @param {Finding} finding
 * @param {Child} actions
 */
export const findingPane = ({ id, evidence, advice }, actions) => [
  head(id.replaceAll("-", " "), actions),
  h("div", { class: "body prose" }, h("p", null, evidence), h("p", { class: "muted" }, advice)),
];

/** @param {Figures} figures */
function kernelList({ names, kernel_ns }) {
  const rows = names.slice(0, MOST_NAMES).map(({ name, label, count: runs, total }) => {
    const cells = [count(runs), duration(total), duration(total / runs), meter(total / (kernel_ns || 1))];
    const first = h("td", { title: name }, h("a", { href: link("kernels", { name }) }, label));
    return h(
      "tr",
      null,
      first,
      cells.map((cell) => h("td", null, cell)),
    );
  });
  const headings = ["kernel", "count", "total", "mean", ""].map((text) => h("th", null, text));
  return h("table", { "aria-label": "Kernels in the range" }, h("tr", null, headings), rows);
}

/**
 * @param {import("./process.js").Span} span
 * @param {Figures | null} figures null while they are being worked out
 * @param {{gpus: number, thinned: boolean, command: string}} about the run
 * @param {Child} actions
 */
export function rangePane({ from, to }, figures, about, actions) {
  const title = head([duration(to - from), h("span", { class: "muted" }, ` from ${exactly(from)}`)], actions);
  if (!figures) return [title, h("p", { class: "body muted" }, "Counting…")];
  const { quality, kernels, copies, memsets, kernel_ns, busy_ns, names } = figures;
  const rough = quality === "approximate";
  const mark = quality === "exact" ? "" : "~";
  const share = percent((100 * busy_ns) / (to - from) / Math.max(1, about.gpus));
  const totals = facts([
    [rough ? "pieces of work" : "kernels", mark + count(rough ? kernels + copies + memsets : kernels)],
    [rough ? "their time" : "kernel time", mark + duration(kernel_ns)],
    ["GPU busy", `${mark}${duration(busy_ns)}, ${share}${about.gpus > 1 ? ` of ${about.gpus} GPUs` : ""}`],
    ["copies", !rough && mark + count(copies)],
    ["memsets", !rough && mark + count(memsets)],
  ]);
  const caveat = rough
    ? "Approximate: the page holds only a summary of some of this time. For exact figures, by kernel:"
    : about.thinned && !served && "Only traced work is counted. For estimates of all the work:";
  const command = h("code", { class: "muted" }, `${about.command} --from ${exactly(from)} --to ${exactly(to)}`);
  const beside = h(
    "div",
    null,
    caveat && h("p", { class: "warn" }, caveat),
    caveat && command,
    names.length > 0 && kernelList(figures),
    !caveat && command,
  );
  return [title, h("div", { class: "body figures" }, totals, beside)];
}
