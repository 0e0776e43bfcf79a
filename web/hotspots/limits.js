// Each kernel's place between the memory and compute limits, from the counters in the table `kernels`.
import { json, table } from "../frame/data.js";
import { h, svg } from "../frame/dom.js";
import { counted } from "../frame/format.js";
import { Grid } from "../frame/grid.js";
import { facts, noData, panel, swatch } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { withTip } from "../frame/tooltip.js";

/** @typedef {import("../frame/table.js").Table} Table */
/** @typedef {{dram_busy: number, tensor_active: number, sm_issue: number}} Limits percentages */

const TITLE = "Between the memory and compute limits";
const [LEFT, TOP, WIDTH, HEIGHT] = [46, 18, 370, 290];
const MOST_MARKS = 200;

/** @type {Record<string, string>} */
const COLOURS = { "memory-bound": "series-0", "compute-bound": "series-1", "latency-bound": "series-3" };

const x = (/** @type {number} */ percent) => LEFT + (WIDTH * Math.min(percent, 100)) / 100;
const y = (/** @type {number} */ percent) => TOP + HEIGHT * (1 - Math.min(percent, 100) / 100);

/**
 * @param {Table} kernels
 * @param {number} row
 */
const colourOf = (kernels, row) => COLOURS[kernels.get(row, "verdict")] ?? "series-7";

/**
 * The figure of compute that is nearest its limit, as the verdict takes it; null if neither is known.
 * @param {Table} kernels
 * @param {number} row
 * @param {Limits} limits
 * @returns {number | null}
 */
function computeOf(kernels, row, limits) {
  const [tensor, issue] = [kernels.get(row, "tensor_active"), kernels.get(row, "sm_issue")];
  return issue !== null && (tensor ?? -1) / limits.tensor_active < issue / limits.sm_issue ? issue : tensor;
}

/** @param {Limits} limits */
function backdrop({ dram_busy, tensor_active, sm_issue }) {
  const text = (/** @type {number} */ x, /** @type {number} */ y, /** @type {string} */ words, anchor = "middle") =>
    svg("text", { x, y, "text-anchor": anchor }, words);
  const zone = (/** @type {number} */ left, /** @type {number} */ bottom, /** @type {string} */ variable) =>
    svg("path", {
      d: `M${x(left)} ${y(bottom)}H${x(100)}V${y(100)}H${x(left)}z`,
      fill: `var(--${variable})`,
      opacity: 0.1,
    });
  return [
    zone(dram_busy, 0, COLOURS["memory-bound"]),
    zone(0, sm_issue, COLOURS["compute-bound"]),
    ...[0, 20, 40, 60, 80, 100].flatMap((tick) => [
      svg("path", { class: "chart-rule", d: `M${x(tick)} ${y(0)}V${y(100)}M${x(0)} ${y(tick)}H${x(100)}` }),
      text(x(tick), y(0) + 26, `${tick}%`),
      text(x(0) - 6, y(tick) + 4, `${tick}`, "end"),
    ]),
    svg("path", { class: "limit", d: `M${x(dram_busy)} ${y(0)}V${y(100)}M${x(0)} ${y(sm_issue)}H${x(100)}` }),
    svg("path", { class: "limit lesser", d: `M${x(0)} ${y(tensor_active)}H${x(100)}` }),
    text(x(2), y(100) + 15, "compute-bound", "start"),
    text(x(2), y(tensor_active) - 4, "from here by the tensor cores", "start"),
    text(x(98), y(40) + 15, "memory-bound", "end"),
    text(x(2), y(40) + 15, "latency-bound or too small", "start"),
    text(x(50), y(0) + 42, "Memory: DRAM busy"),
    svg(
      "g",
      { transform: `translate(11 ${y(50)}) rotate(-90)` },
      text(0, 0, "Compute: tensor cores or issue slots busy, %"),
    ),
  ];
}

/**
 * @param {Table} kernels
 * @param {number} row
 */
function tipOf(kernels, row) {
  const shown = [
    "total_ns",
    "verdict",
    "confidence",
    "basis",
    "dram_busy",
    "dram_bytes_per_s",
    "tensor_active",
    "sm_issue",
  ];
  const known = [...shown, "error_percent"].filter((name) => kernels.get(row, name) !== null);
  return [
    h("strong", null, kernels.text(row, "name")),
    facts(known.map((name) => [kernels.column(name)?.heading ?? name, kernels.text(row, name)])),
  ];
}

/**
 * @param {Table} kernels
 * @returns {import("../frame/grid_columns.js").Field[]}
 */
function fieldsOf(kernels) {
  const name = (/** @type {number} */ row) =>
    h("a", { href: link("kernels", { name: kernels.get(row, "name") }), tabindex: -1 }, kernels.text(row, "name"));
  const verdict = (/** @type {number} */ row) => {
    const words = kernels.get(row, "verdict");
    const doubt = kernels.get(row, "confidence") === "low" && "?";
    return words ? [swatch(colourOf(kernels, row)), words, doubt] : h("span", { class: "faint" }, "-");
  };
  return [
    { name: "", heading: "", width: 40, cell: (row) => row + 1 },
    { name: "name", heading: "kernel", width: 160, grows: true, left: true, cell: name },
    { name: "total_ns", heading: "total", width: 76 },
    { name: "verdict", heading: "verdict", width: 140, left: true, cell: verdict },
    { name: "dram_busy", heading: "DRAM", width: 64 },
    { name: "tensor_active", heading: "tensor", width: 64 },
    { name: "sm_issue", heading: "issue", width: 60 },
  ];
}

export async function limitsPanel() {
  const [kernels, limits] = await Promise.all([table("table/kernels"), json("limits")]);
  const placed = kernels
    .indexes()
    .filter((row) => kernels.get(row, "dram_busy") !== null && computeOf(kernels, row, limits) !== null);
  if (placed.length === 0) {
    const why =
      "Hardware counters tell whether memory or arithmetic limits each kernel. Short kernels need a short --counter-interval.";
    return panel(TITLE, null, noData("No kernel has counters", why, "warpsight record --counters -- COMMAND"));
  }
  const drawn = placed.slice(0, MOST_MARKS);
  const marks = drawn.map((row) => {
    const radius = 3 + 13 * Math.sqrt(kernels.get(row, "total_ns") / (kernels.get(drawn[0], "total_ns") || 1));
    const [left, top] = [x(kernels.get(row, "dram_busy")), y(computeOf(kernels, row, limits) ?? 0)];
    return { row, radius, left, top };
  });
  const elements = marks.map((mark, i) => {
    const { row, radius, left, top } = mark;
    const crowded = marks.slice(0, i).some((other) => Math.hypot(other.left - left, other.top - top) < 12);
    const colour = `var(--${colourOf(kernels, row)})`;
    const circle = svg("circle", { r: radius, fill: colour, stroke: colour });
    const number = svg("text", { y: 4, "text-anchor": "middle", class: (crowded || radius < 7) && "spare" }, row + 1);
    const attributes = { "data-row": row, transform: `translate(${left} ${top})`, onclick: () => grid.choose(row) };
    return withTip(svg("g", attributes, circle, number), () => tipOf(kernels, row));
  });
  const grid = new Grid(kernels, {
    label: "kernels by limit",
    fields: fieldsOf(kernels),
    rows: 12,
    plain: true,
    onSelect(row) {
      for (const [i, element] of elements.entries()) element.classList.toggle("chosen", drawn[i] === row);
      plot.append(...elements.filter((_, i) => drawn[i] === row));
    },
  });
  const size = { width: LEFT + WIDTH + 20, height: TOP + HEIGHT + 48 };
  const plot = svg("svg", { ...size, role: "img", "aria-label": TITLE }, backdrop(limits), elements);
  const unplaced = kernels.rows - placed.length;
  const notes = [
    "A circle's size shows the kernel's time; ? marks low confidence.",
    unplaced > 0 &&
      `Not placed: ${counted(unplaced, "kernel")} that the counters' samples can't tell from their neighbours.`,
    placed.length > drawn.length && `Only the ${MOST_MARKS} longest are drawn.`,
  ];
  const list = h("div", null, grid.element, h("p", { class: "chart-note" }, notes.filter(Boolean).join(" ")));
  return panel(TITLE, null, h("div", { class: "limits" }, plot, list));
}
