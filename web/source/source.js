// The view Source: the sampled kernels, and the lines of one.
import { share } from "../charts/controls.js";
import { abridge } from "../charts/names.js";
import { has, json, run } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { counted } from "../frame/format.js";
import { noData } from "../frame/panels.js";
import { link, remember } from "../frame/route.js";
import { Listing } from "./listing.js";
import { Reasons } from "./stalls.js";

/** @typedef {import("./stalls.js").Sampled & {name: string, label: string, traced: boolean, estimated: boolean}} Kernel */
/** @typedef {{samples: number, left_out: number, kernels: Kernel[], reasons: any[]}} Index */

/**
 * @param {Index} index
 * @param {Reasons} reasons
 */
function kernelList({ kernels, samples, left_out }, reasons) {
  const abridged = abridge(kernels.map(({ label }) => label));
  const links = kernels.map((kernel) =>
    h(
      "a",
      { href: link("source", { name: kernel.name }), title: kernel.label },
      h("span", null, abridged.get(kernel.label) ?? (kernel.label || "(unnamed)")),
      h("span", { class: "muted" }, share(kernel.samples, samples)),
      reasons.bar(kernel, kernels[0].samples),
    ),
  );
  const search = h("input", {
    type: "search",
    placeholder: "Filter kernels",
    "aria-label": "Filter kernels",
    oninput() {
      const words = search.value.toLowerCase().split(/\s+/);
      for (const [i, { name }] of kernels.entries())
        links[i].hidden = !words.every((word) => name.toLowerCase().includes(word));
    },
    onkeydown: (event) => event.key === "Enter" && links.find(({ hidden }) => !hidden)?.click(),
  });
  const rest =
    left_out > 0 &&
    `${counted(left_out, "kernel")} with fewer samples are not in this page; 'warpsight annotate' lists them.`;
  const list = h("nav", { "aria-label": "Sampled kernels" }, links, h("p", { class: "chart-note" }, rest));
  return { links, element: h("aside", null, search, list) };
}

/**
 * @param {Index} index
 * @param {Kernel} kernel
 * @param {Reasons} reasons
 * @param {string} advice
 */
function headOf(index, kernel, reasons, advice) {
  const samples = (kernel.estimated ? "~" : "") + counted(kernel.samples, "sample");
  const figures = `${samples}, ${share(kernel.samples, index.samples)} of all; ${share(kernel.not_issued, kernel.samples)} of them not issued`;
  return h(
    "header",
    null,
    h(
      "div",
      null,
      h("h2", { title: kernel.name }, kernel.label || "(unnamed)"),
      h("span", { class: "muted figures" }, figures),
      kernel.traced && h("a", { href: link("kernels", { name: kernel.name }) }, "Kernels"),
    ),
    reasons.bar(kernel, kernel.samples),
    reasons.legend(kernel),
    h("p", { class: "advice" }, advice.trim()),
  );
}

/**
 * @param {{remark: string, inlines: boolean, leaves_out: boolean, no_sass: string}} listing
 * @param {number} place
 */
async function notesOf({ remark, inlines, leaves_out, no_sass }, place) {
  const notes = [
    remark,
    inlines && "A line's share includes the code that was inlined into it (↳).",
    leaves_out &&
      `Colder lines or instructions are left out; 'warpsight annotate ${place + 1} --context all' has them.`,
    no_sass && `No SASS: ${no_sass}.`,
    (await run()).words.samples,
  ];
  return notes.map((note) => note && h("p", { class: "chart-note" }, note));
}

/** @type {import("../frame/shell.js").View} */
export const source = {
  id: "source",
  title: "Source",
  fills: true,
  keys: [
    ["↑ ↓", "the sampled line above or below"],
    ["← →", "the next hotter or colder line"],
  ],
  empty: () => !has("source"),
  async mount(root) {
    if (!has("source")) {
      const why = "They show which lines of each kernel take the time, and why their warps wait.";
      fill(root, noData("No PC samples", why, "warpsight record --pc -- COMMAND"));
      return;
    }
    /** @type {Index} */
    const index = await json("source");
    const reasons = new Reasons(index.reasons);
    const { links, element } = kernelList(index, reasons);
    const content = h("div", { class: "content" });
    fill(root, h("div", { class: "source-view" }, element, content));
    return async (params) => {
      const name = params.get("name") ?? index.kernels[0].name;
      const place = index.kernels.findIndex((kernel) => kernel.name === name);
      for (const [i, each] of links.entries()) each.ariaCurrent = i === place ? "true" : null;
      if (place < 0) return fill(content, noData("This page has no samples of that kernel", name));
      links[place].scrollIntoView({ block: "nearest" });
      const [kernel, data] = [index.kernels[place], await json(`source/${place}`)];
      const listing = new Listing(data.rows, kernel, reasons, () => remember("source", { name, ...listing.state }));
      const lines = h("div", { class: "lines" }, listing.sheet, await notesOf(data, place));
      fill(content, headOf(index, kernel, reasons, data.advice), lines, listing.detail);
      listing.show(params.get("file"), params.get("line"));
      if (document.activeElement === root) listing.sheet.focus({ preventScroll: true });
    };
  },
};
