// What ran, and the few figures that sum it up.
import { table } from "../frame/data.js";
import { h } from "../frame/dom.js";
import { counted, percent } from "../frame/format.js";
import { partOf, total } from "./time.js";

/** @typedef {import("../frame/table.js").Table} Table */

/**
 * @param {string} id
 * @param {string} value
 * @param {string} caption
 * @param {string} [tone]
 */
const figure = (id, value, caption, tone) =>
  h("div", { "data-figure": id }, h("strong", { class: tone }, value), h("span", null, caption));

/**
 * @param {import("../frame/data.js").Run} about
 * @param {Table} summary
 * @param {Table} devices
 */
function subtitleOf(about, summary, devices) {
  const models = [...new Set(devices.column("name")?.values)].filter(Boolean).join(", ");
  return [
    `${summary.text(0, "recorded_ns")} recorded`,
    models && (devices.rows > 1 ? `${devices.rows} GPUs: ${models}` : models),
    summary.get(0, "processes") > 1 && counted(summary.get(0, "processes"), "process", "processes"),
    about.began_ms > 0 && `${new Date(about.began_ms).toISOString().slice(0, 16).replace("T", " ")} UTC`,
    about.imported_from && `imported from ${about.imported_from}`,
    about.exit && `ended with ${about.exit}`,
    about.filtered && "filtered",
  ].filter(Boolean);
}

/** @param {Table} spread */
function stepFigure(spread) {
  const medians = spread.column("p50_ns")?.values ?? [];
  const row = medians.indexOf(medians.reduce((most, median) => Math.max(most, median ?? 0), 0));
  const caption = spread.rows > 1 ? "slowest median step" : "median step";
  return row >= 0 && figure("step", spread.text(row, "p50_ns"), caption);
}

/** @param {import("./time.js").Period} period */
function busyFigure({ breakdown, steady }) {
  const observed = total(breakdown, "span_ns") - total(breakdown, "unobserved_ns");
  const omitted = partOf(breakdown, "omitted");
  const busy = observed - omitted - total(breakdown, "idle_ns");
  const when = total(breakdown, "unobserved_ns") ? ", where observed" : steady ? ", steady steps" : "";
  return (
    observed > 0 && figure("busy", percent((100 * busy) / observed), `${omitted ? "matching work" : "GPU busy"}${when}`)
  );
}

/**
 * @param {import("../frame/data.js").Run} about
 * @param {Table} summary
 * @param {import("./time.js").Period} period
 * @param {import("./health.js").Health} health
 */
export async function headline(about, summary, period, health) {
  const [devices, spread] = await Promise.all([table("table/devices"), table("table/spread")]);
  const title = about.program || about.paths.join(", ");
  const toHealth = () => document.querySelector("[aria-label='The data']")?.scrollIntoView({ block: "center" });
  const covered = summary.get(0, "energy_covered_percent");
  const energy = covered < 90 ? `GPU energy, in ${Math.round(covered)}% of the run` : "GPU energy";
  return h(
    "header",
    { class: "headline" },
    h(
      "div",
      { class: "what" },
      h("h1", { title }, title),
      h("p", { class: "muted" }, subtitleOf(about, summary, devices).join(" · ")),
      about.words.dump && h("p", { class: "warn" }, about.words.dump),
    ),
    stepFigure(spread),
    busyFigure(period),
    summary.get(0, "kernels") > 0 &&
      figure("kernels", summary.text(0, "kernels"), `kernels, ${summary.text(0, "kernel_ns")}`),
    summary.get(0, "energy_joules") !== null && figure("energy", summary.text(0, "energy_joules"), energy),
    h("button", { onclick: toHealth }, figure("health", health.word, "data", health.tone)),
  );
}
