// Where the GPUs' time went, and why they were idle.
import { has, json, table } from "../frame/data.js";
import { h } from "../frame/dom.js";
import { count, counted, duration, moment, percent } from "../frame/format.js";
import { facts, legend, meter, panel } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { Table } from "../frame/table.js";
import { withTip } from "../frame/tooltip.js";

/** @typedef {{title: string, steady: boolean, href: string, breakdown: Table, idle: Table}} Period */

/** A variable of the palette, which names a part for `partOf`; its name; and what it means. */
const PARTS = /** @type {const} */ ([
  ["compute", "compute", "A kernel ran that is not NCCL's or RCCL's."],
  ["communication", "exposed communication", "A collective ran, and no compute."],
  ["copy", "exposed copies", "A copy or memset ran, and no kernel."],
  ["omitted", "other work, or idle", "The trace has no work here that the filters keep."],
  ["idle", "idle", "Nothing ran."],
  ["unobserved", "unobserved", "Tracing was off, a budget left the work untraced, or its records were lost."],
]);

/** @type {Record<string, string>} */
const CAUSES = {
  launch_bound: "The host launched too slowly",
  host_stall: "The host was busy elsewhere",
  synchronize: "The host synchronised",
  blocking_copy: "The host waited for a copy",
  allocation: "The host allocated or freed",
  startup: "The program was starting",
  tracer: "The tracer was at work",
  stream_wait: "A stream waited for another",
  back_to_back: "Pauses between queued work",
  held: "Queued work was held up",
  unknown: "The launch is not in the trace",
};

const MOST_GPUS = 8;
const MOST_CAUSES = 5;

/**
 * @param {Table} rows
 * @param {string} name
 */
export const total = (rows, name, which = rows.indexes()) =>
  which.reduce((sum, row) => sum + Number(rows.get(row, name)), 0);

/**
 * The time of one of the parts. Under --name or --region, the table leaves a GPU's idle time unknown.
 * @param {Table} breakdown
 * @param {string} part
 * @returns {number}
 */
export function partOf(breakdown, part, which = breakdown.indexes()) {
  if (part !== "omitted") return total(breakdown, `${part}_ns`, which);
  const narrowed = which.filter((row) => breakdown.get(row, "idle_ns") === null);
  const known = PARTS.reduce((sum, [each]) => sum + (each === part ? 0 : partOf(breakdown, each, narrowed)), 0);
  return Math.max(0, total(breakdown, "span_ns", narrowed) - known);
}

/**
 * The steady steps, if they differ from the whole run, and the whole run.
 * @returns {Promise<[Period, ...Period[]]>}
 */
export async function periodsOf() {
  const [breakdown, idle] = await Promise.all([table("table/breakdown"), table("table/idle")]);
  const whole = { title: "Whole span", steady: false, href: link("timeline"), breakdown, idle };
  if (!has("steady")) return [whole];
  const part = await json("steady");
  const href = link("timeline", { from: part.from_ns, to: part.to_ns });
  return [
    { title: "Steady steps", steady: true, href, breakdown: new Table(part.breakdown), idle: new Table(part.idle) },
    whole,
  ];
}

/**
 * @param {Table} breakdown
 * @param {number[]} which rows to add up
 * @param {import("../frame/dom.js").Leaf} title
 * @param {boolean} minor
 * @param {boolean} [observed] leaves the unobserved time out
 */
function bar(breakdown, which, title, minor, observed) {
  const span = total(breakdown, "span_ns", which) - (observed ? total(breakdown, "unobserved_ns", which) : 0);
  const pieces = PARTS.slice(0, observed ? -1 : undefined).map(([part, name, meaning]) => {
    const ns = partOf(breakdown, part, which);
    const share = percent((100 * ns) / span);
    const style = { flex: `${ns / span} 0 0`, background: `var(--${part})` };
    const piece = h(
      "span",
      { "data-part": part, role: "img", "aria-label": `${name} ${duration(ns)}, ${share}`, style },
      ns / span > (name.length + 8) / 140 ? `${name} ${share}` : ns / span > 0.05 && share,
    );
    return (
      ns > 0 && withTip(piece, () => [h("strong", null, `${name}: ${duration(ns)}, ${share}`), h("p", null, meaning)])
    );
  });
  return h(
    "div",
    { class: minor ? "split minor" : "split" },
    h("span", null, title),
    h("div", null, pieces),
    h("span", null, duration(span)),
  );
}

/** @param {[Period, ...Period[]]} periods */
export function timePanel(periods) {
  const [{ breakdown }] = periods;
  if (!total(breakdown, "span_ns")) return null;
  const used = PARTS.filter(([part]) => periods.some((period) => partOf(period.breakdown, part)));
  const computing = (/** @type {number} */ row) =>
    breakdown.get(row, "compute_ns") / (breakdown.get(row, "span_ns") || 1);
  const ranked = breakdown.indexes().sort((a, b) => computing(a) - computing(b));
  const extremes = ranked.filter((_, i) => i < MOST_GPUS / 2 || i >= ranked.length - MOST_GPUS / 2);
  const gpus = breakdown.rows > 1 ? extremes.sort((a, b) => a - b) : [];
  // Under a budget or with a short window, what was seen would be a sliver.
  const sparse = total(breakdown, "unobserved_ns") > total(breakdown, "span_ns") / 2;
  const [first, ...others] = periods.map((period, i) =>
    bar(period.breakdown, period.breakdown.indexes(), h("a", { href: period.href }, period.title), sparse || i > 0),
  );
  const sums = `Sums are over ${counted(breakdown.rows, "GPU")}`;
  return panel(
    "Where the GPU time went",
    legend(used.map(([part, name]) => [part, name])),
    sparse && bar(breakdown, breakdown.indexes(), "Observed", false, true),
    first,
    gpus.map((row) => bar(breakdown, [row], h("span", { class: "gpu" }, `GPU ${breakdown.text(row, "device")}`), true)),
    others,
    breakdown.rows > 1 &&
      h(
        "p",
        { class: "muted" },
        breakdown.rows > MOST_GPUS ? `${sums}; those with the most and the least compute are shown.` : `${sums}.`,
      ),
  );
}

/** @param {Period} period */
export function idlePanel({ idle, breakdown, steady }) {
  const observed = total(breakdown, "span_ns") - total(breakdown, "unobserved_ns");
  const causes = [...new Set(idle.column("cause")?.values)].map((cause) => {
    const rows = idle.indexes().filter((row) => idle.get(row, "cause") === cause);
    const longest = rows.reduce((a, b) => (idle.get(b, "longest_ns") > idle.get(a, "longest_ns") ? b : a));
    return { cause, longest, ns: total(idle, "total_ns", rows), gaps: total(idle, "gaps", rows) };
  });
  causes.sort((a, b) => b.ns - a.ns);
  const lines = causes.slice(0, MOST_CAUSES).map(({ cause, longest, ns, gaps }) => {
    const at = idle.get(longest, "longest_at_ns");
    const name = h("a", { href: link("timeline", { at }) }, CAUSES[cause] ?? cause);
    const line = h(
      "li",
      { "data-cause": cause },
      name,
      meter(ns / (causes[0]?.ns ?? ns), "idle"),
      h("span", null, percent((100 * ns) / observed)),
      h("span", null, duration(ns)),
    );
    return withTip(line, () =>
      facts([
        ["cause", cause],
        ["gaps", count(gaps)],
        ["longest", `${idle.text(longest, "longest_ns")} at ${moment(at)}`],
      ]),
    );
  });
  const aside = [steady && "in steady steps · ", h("a", { href: link("tables", { name: "gaps" }) }, "All gaps")];
  return lines.length > 0 && panel("Why the GPU was idle", aside, h("ul", { class: "ranking" }, lines));
}
