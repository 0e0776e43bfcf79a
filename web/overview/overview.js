// The view Overview: the answer first, then what it rests on.
import { run, table } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { noData } from "../frame/panels.js";
import { findingsPanel } from "./findings.js";
import { headline } from "./headline.js";
import { healthOf, healthPanel, machinePanel } from "./health.js";
import { largestPanel } from "./largest.js";
import { stepsPanel } from "./steps.js";
import { idlePanel, periodsOf, timePanel } from "./time.js";

/** @type {import("../frame/shell.js").View} */
export const overview = {
  id: "overview",
  title: "Overview",
  async mount(root) {
    const [about, summary, periods] = await Promise.all([run(), table("table/summary"), periodsOf()]);
    const health = healthOf(about, summary);
    const head = await headline(about, summary, periods[0], health);
    const column = (/** @type {import("../frame/dom.js").Leaf[]} */ panels) => h("div", null, panels);
    if (!["kernels", "copies", "memsets"].some((kind) => summary.get(0, kind))) {
      const rest = [healthPanel(about, health), machinePanel(about)];
      fill(
        root,
        head,
        noData("No GPU work", about.words.totals ?? "", "warpsight doctor"),
        h("div", { class: "columns" }, rest),
      );
      return undefined;
    }
    const [left, right] = await Promise.all([
      Promise.all([findingsPanel(), largestPanel("kernels"), largestPanel("regions")]),
      Promise.all([stepsPanel(), idlePanel(periods[0]), healthPanel(about, health), machinePanel(about)]),
    ]);
    fill(root, head, timePanel(periods), h("div", { class: "columns" }, column(left), column(right)));
    return undefined;
  },
};
