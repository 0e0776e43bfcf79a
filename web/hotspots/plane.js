// The plane between the memory and compute limits, with a circle for each row of a table that has counters.
import { h, svg } from "../frame/dom.js";
import { facts } from "../frame/panels.js";
import { withTip } from "../frame/tooltip.js";

/** @typedef {import("../frame/table.js").Table} Table */
/** @typedef {{dram_busy: number, tensor_active: number, sm_issue: number}} Limits percentages */
/** @typedef {{table: string, one: string, name: string, time: string}} Subject its table, and columns of that */

const [LEFT, TOP, WIDTH, HEIGHT] = [54, 24, 350, 260];
const FIGURES = [
  "verdict",
  "confidence",
  "basis",
  "dram_busy",
  "dram_bytes_per_s",
  "tensor_active",
  "sm_issue",
  "error_percent",
];

/** @type {Record<string, string>} */
const COLOURS = { "memory-bound": "series-0", "compute-bound": "series-1", "latency-bound": "series-3" };

const x = (/** @type {number} */ percent) => LEFT + (WIDTH * Math.max(0, Math.min(percent, 100))) / 100;
const y = (/** @type {number} */ percent) => TOP + HEIGHT * (1 - Math.max(0, Math.min(percent, 100)) / 100);

/**
 * @param {Table} rows
 * @param {number} row
 */
export const colourOf = (rows, row) => COLOURS[rows.get(row, "verdict")] ?? "series-7";

/**
 * Its percentages of memory and of compute; null unless both are known. That of compute is whichever is nearer its
 * limit, as the verdict takes it.
 * @param {Table} rows
 * @param {number} row
 * @param {Limits} limits
 * @returns {[number, number] | null}
 */
export function placeOf(rows, row, limits) {
  const [dram, tensor, issue] = ["dram_busy", "tensor_active", "sm_issue"].map((name) => rows.get(row, name));
  const compute = issue !== null && (tensor ?? -1) / limits.tensor_active < issue / limits.sm_issue ? issue : tensor;
  return dram === null || compute === null ? null : [dram, compute];
}

/**
 * @param {string} words
 * @param {number} left
 * @param {number} top
 */
const text = (words, left, top, anchor = "middle", turn = 0) =>
  svg("text", { transform: `translate(${left} ${top}) rotate(${turn})`, "text-anchor": anchor }, words);

/** @param {Limits} limits */
function backdrop({ dram_busy, tensor_active, sm_issue }) {
  const zone = (/** @type {number} */ left, /** @type {number} */ bottom, /** @type {string} */ verdict) =>
    svg("path", {
      d: `M${x(left)} ${y(bottom)}H${x(100)}V${y(100)}H${x(left)}z`,
      fill: `var(--${COLOURS[verdict]})`,
      opacity: 0.1,
    });
  return [
    zone(dram_busy, 0, "memory-bound"),
    zone(0, sm_issue, "compute-bound"),
    ...[0, 20, 40, 60, 80, 100].flatMap((tick) => [
      svg("path", { class: "chart-rule", d: `M${x(tick)} ${y(0)}V${y(100)}M${x(0)} ${y(tick)}H${x(100)}` }),
      text(`${tick}%`, x(tick), y(0) + 24),
      text(`${tick}%`, x(0) - 8, y(tick) + 4, "end"),
    ]),
    svg("path", { class: "limit", d: `M${x(dram_busy)} ${y(0)}V${y(100)}M${x(0)} ${y(sm_issue)}H${x(100)}` }),
    svg("path", { class: "limit lesser", d: `M${x(0)} ${y(tensor_active)}H${x(100)}` }),
    text("memory-bound", x((dram_busy + 100) / 2), y(100) - 8),
    text("compute-bound", x(100) + 8, y((sm_issue + 100) / 2), "middle", 90),
    text("DRAM busy", x(50), y(0) + 40),
    text("Tensor cores or issue slots busy", 9, y(50), "middle", -90),
  ];
}

/**
 * @param {Table} rows the longest first
 * @param {Subject} subject
 * @param {Limits} limits
 * @param {(row: number) => void} onChoose
 */
export function plane(rows, { name, time }, limits, onChoose) {
  const tip = (/** @type {number} */ row) => {
    const known = [time, ...FIGURES].filter((column) => rows.get(row, column) !== null);
    return [
      h("strong", null, rows.text(row, name)),
      facts(known.map((column) => [rows.column(column)?.heading ?? column, rows.text(row, column)])),
    ];
  };
  /** @type {[number, number, number][]} */
  const taken = [];
  const marks = rows.indexes().map((row) => {
    const place = placeOf(rows, row, limits);
    if (!place) return null;
    const [memory, compute, error] = [...place, rows.get(row, "error_percent")];
    const [left, top] = [x(memory), y(compute)];
    const radius = 4 + 12 * Math.sqrt(rows.get(row, time) / (rows.get(0, time) || 1));
    const spare = radius < 7 || taken.some(([a, b, reach]) => Math.hypot(a - left, b - top) < reach + 7);
    taken.push([left, top, radius]);
    const colour = `var(--${colourOf(rows, row)})`;
    const mark = svg(
      "g",
      { "data-row": row, style: { color: colour }, onclick: () => onChoose(row) },
      svg("path", {
        d: `M${x(memory - error)} ${top}H${x(memory + error)}M${left} ${y(compute - error)}V${y(compute + error)}`,
      }),
      svg("circle", { cx: left, cy: top, r: radius }),
      svg("text", { x: left, y: top + 4, "text-anchor": "middle", class: spare && "spare" }, row + 1),
    );
    return withTip(mark, () => tip(row));
  });
  const size = { width: LEFT + WIDTH + 22, height: TOP + HEIGHT + 46 };
  const element = svg(
    "svg",
    { ...size, role: "img", "aria-label": "Compute against memory" },
    backdrop(limits),
    marks.toReversed(),
  );
  return {
    element,
    /** @param {number} row */
    select(row) {
      for (const [i, mark] of marks.entries()) mark?.classList.toggle("chosen", i === row);
      if (marks[row]) element.append(marks[row]);
    },
  };
}
