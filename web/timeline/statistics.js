// The GPU work in a span of time, as `report --from --to` counts it.
import { ask, served } from "../frame/data.js";
import { Table } from "../frame/table.js";
import { eachBox } from "./process.js";

/** @typedef {import("./process.js").Process} Process */
/** @typedef {import("./process.js").Span} Span */
/** @typedef {{name: string, label: string, count: number, total: number}} Kernel */

/**
 * @typedef {object} Figures
 * @property {"exact" | "estimated" | "approximate"} quality approximate ones count all work as kernels
 * @property {number} kernels
 * @property {number} copies
 * @property {number} memsets
 * @property {number} kernel_ns
 * @property {number} busy_ns
 * @property {Kernel[]} names the longest first
 */

/**
 * @param {number[]} starts
 * @param {number[]} ends
 */
function unionOf(starts, ends) {
  const [from, to] = [starts, ends].map((times) => Float64Array.from(times).sort());
  return to.reduce((sum, end, i) => sum + end - Math.max(from[i], i ? to[i - 1] : 0), 0);
}

/**
 * @param {Process[]} processes
 * @param {Span} span
 */
async function fromPage(processes, span) {
  const working = processes.filter((process) => process.rowsOf("work").length);
  await Promise.all(working.map((process) => process.load(span, 0)));
  /** @type {Figures} */
  const sum = { quality: "exact", kernels: 0, copies: 0, memsets: 0, kernel_ns: 0, busy_ns: 0, names: [] };
  /** @type {Map<string, Kernel>} */
  const names = new Map();
  /** @type {Map<string, [number[], number[]]>} */
  const gpus = new Map();
  for (const row of working.flatMap((process) => process.rowsOf("work"))) {
    const gpu = row.owner === "0" ? `of ${row.process.entry.stream}` : row.owner;
    const [starts, ends] = gpus.get(gpu) ?? [[], []];
    gpus.set(gpu, [starts, ends]);
    eachBox(row, row.process.pieces(span, 0), ({ start, end, count, filled, hidden, kinds, kind }, i, piece) => {
      if (count[i] > 1) {
        const share = (Math.min(end[i], piece.to) - Math.max(start[i], piece.from)) / (end[i] - start[i] || 1);
        sum.quality = "approximate";
        sum.kernels += share * count[i];
        sum.kernel_ns += share * filled[i];
        sum.busy_ns += share * (filled[i] - hidden[i]);
        return;
      }
      const to = Math.min(end[i], span.to);
      starts.push(Math.min(to, Math.max(start[i] + hidden[i], span.from)));
      ends.push(to);
      const { category, name, label } = kinds[kind[i]];
      if (category === "copy") sum.copies++;
      else if (category === "memset") sum.memsets++;
      else {
        const kernel = names.get(name) ?? { name, label, count: 0, total: 0 };
        names.set(name, kernel);
        kernel.count++;
        kernel.total += filled[i];
        sum.kernels++;
        sum.kernel_ns += filled[i];
      }
    });
  }
  for (const [starts, ends] of gpus.values()) sum.busy_ns += unionOf(starts, ends);
  if (sum.quality === "exact") sum.names = [...names.values()].sort((a, b) => b.total - a.total);
  return sum;
}

/**
 * @param {Span} span
 * @returns {Promise<Figures>}
 */
async function fromServer({ from, to }) {
  const answer = await (await ask("timeline", { from, to })).json();
  const [summary, kernels] = [new Table(answer[0]), new Table(answer[1])];
  const { copies, memsets, kernel_ns, busy_ns } = summary.objects()[0];
  const names = kernels.indexes().map((row) => ({
    name: kernels.get(row, "name"),
    label: kernels.text(row, "name"),
    count: kernels.get(row, "count"),
    total: kernels.get(row, "total_ns"),
  }));
  const quality = summary.column("kernels")?.estimated.size ? "estimated" : "exact";
  return { quality, kernels: summary.get(0, "kernels"), copies, memsets, kernel_ns, busy_ns, names };
}

/**
 * @param {Process[]} processes
 * @param {Span} span in whole nanoseconds
 */
export const figuresOf = (processes, span) => (served ? fromServer(span) : fromPage(processes, span));
