// Arranges the rows as a tree that folds, and lays out the lines that it shows.
import { counted } from "../frame/format.js";

/** @typedef {import("./process.js").Process} Process */
/** @typedef {import("./process.js").Row} Row */

/** @typedef {{type: "slices" | "activity" | "counter" | "nothing", rows: Row[], note?: string}} Content */

/**
 * @typedef {object} Node
 * @property {string} label
 * @property {Content} content
 * @property {Content} [folded] shown in its place while the children are not
 * @property {Node[]} children
 * @property {boolean} [open] at first
 * @property {"process" | "group"} [heading]
 * @property {string} [about]
 * @property {Process} [process] that it heads
 */

/** @typedef {Content & {node: Node, id: string, open: boolean, indent: number, y: number, height: number}} Line */

const HEIGHTS = { slices: 19, activity: 22, counter: 30, nothing: 19 };
const TALL = 25;
const SHOWN = { levels: 5, lanes: 4, threads: 4, streams: 6, open: 2, processes: 2 };

/** In their order. Of those in one entry only the first that there is, since it says what the others do. */
const MAIN_COUNTERS = [
  ["gpu.sm_active", "gpu.busy"],
  ["gpu.tensor_active"],
  ["gpu.dram_read"],
  ["gpu.dram_write"],
  ["memory.tensors", "memory.device", "gpu.memory_used"],
  ["gpu.power"],
  ["cpu.load"],
];

/** @type {Record<string, string>} */
const NOTES = { ranges: "regions", work: "kernels", "graph replays": "graphs", "detached ranges": "detached" };

/** @type {Content} */
const NOTHING = { type: "nothing", rows: [] };

/**
 * "GPU 0 gpu.power (W)" in parts.
 * @param {Row} row
 */
export function counterOf(row) {
  const [, name = "", unit = ""] = /^(?:GPU \d+ )?(.*?)(?: \(([^()]*)\))?$/s.exec(row.counter) ?? [];
  return { name, unit };
}

/** @param {Row[]} rows */
const total = (rows) => rows.reduce((sum, { count }) => sum + count, 0);

/**
 * @param {Row[]} rows
 * @param {(row: Row) => string} key
 */
function groupBy(rows, key) {
  /** @type {Map<string, Row[]>} */
  const groups = new Map();
  for (const row of rows) groups.get(key(row))?.push(row) ?? groups.set(key(row), [row]);
  return [...groups.values()];
}

/**
 * The first so many nodes, and the rest under one that is folded.
 * @param {Node[]} nodes
 * @param {number} shown
 * @param {string} what
 * @param {Row[]} [rows] drawn in the place of the rest
 * @returns {Node[]}
 */
function firstOf(nodes, shown, what, rows = []) {
  if (nodes.length <= shown + (what === "counter" ? 0 : 1)) return nodes;
  const label = counted(nodes.length - shown, shown ? `more ${what}` : what);
  const folded = rows.length ? /** @type {Content} */ ({ type: "slices", rows }) : NOTHING;
  return [...nodes.slice(0, shown), { label, content: NOTHING, folded, children: nodes.slice(shown) }];
}

/**
 * A line for each row of slices, by role.
 * @param {Row[]} rows
 * @param {string[]} order of roles; others follow
 * @returns {Node[]}
 */
function tracks(rows, order) {
  const place = (/** @type {Row[]} */ [{ role }]) => (order.includes(role) ? order.indexOf(role) : order.length);
  const roles = groupBy(rows, ({ role }) => role).sort((a, b) => place(a) - place(b));
  return roles.flatMap((same) => {
    same.sort((a, b) => a.lane - b.lane || a.depth - b.depth);
    /** @type {Node[]} */
    const nodes = same.map((row, i) => {
      const note = i === 0 ? (NOTES[row.role] ?? row.role) : row.depth === 0 ? "overlapping" : "";
      return { label: "", content: { type: "slices", rows: [row], note }, children: [] };
    });
    const work = same[0].role === "work";
    return work ? firstOf(nodes, SHOWN.lanes, "lane", same.slice(SHOWN.lanes)) : firstOf(nodes, SHOWN.levels, "level");
  });
}

/**
 * Threads or streams, the busiest unfolded and the least busy out of sight.
 * @param {Row[][]} groups
 * @param {"thread" | "stream"} what
 * @param {(row: Row) => string} name
 * @returns {Node[]}
 */
function owners(groups, what, name) {
  const order = ["ranges", "regions", "detached ranges", "calls", "work"];
  const isMain = (/** @type {Row} */ { role, depth }) => (role === "calls" || role === "work") && depth === 0;
  const size = new Map(groups.map((rows) => [rows, total(rows.filter(({ role }) => role !== "overhead"))]));
  const sizeOf = (/** @type {Row[]} */ rows) => size.get(rows) ?? 0;
  groups.sort((a, b) => sizeOf(b) - sizeOf(a));
  const least = sizeOf(groups[0]) / 50;
  /** Where there are steps, what matters is to be in use during them; for a stream, however rarely. */
  const matters = (/** @type {Row[]} */ rows) =>
    sizeOf(rows) > (rows[0].process.opening[1] ? 25 * least : least) ||
    rows.some((row) => row.process.spansOpening(row) && (what === "stream" || sizeOf(rows) > least));
  const major = groups.filter(matters).slice(0, what === "thread" ? SHOWN.threads : SHOWN.streams);
  const first = major.findIndex(([row]) => what === "thread" && row.owner === String(row.process.entry.pid));
  if (first > 0) major.unshift(...major.splice(first, 1));
  const rest = groups.filter((rows) => !major.includes(rows));
  const nodes = [...major, ...rest].map((rows, i) => {
    const [head, ...children] = tracks(rows, order);
    const main = rows.filter(isMain);
    /** @type {Content} */
    const folded = main.length ? { type: "slices", rows: main, note: NOTES[main[0].role] ?? "calls" } : head.content;
    const open = i === 0 || (i < SHOWN.open && sizeOf(rows) > 5 * least);
    return { label: name(rows[0]), content: head.content, folded, children, open };
  });
  return firstOf(nodes, major.length, what, rest.flat().filter(isMain));
}

/**
 * @param {Row[]} rows
 * @param {"all" | "main" | "none"} shown the others are folded away
 * @returns {Node[]}
 */
function counters(rows, shown) {
  const named = new Map(rows.map((row) => [counterOf(row).name, row]));
  const main = MAIN_COUNTERS.flatMap((names) => names.flatMap((name) => named.get(name) ?? []).slice(0, 1));
  /** @type {Node[]} */
  const nodes = [...new Set([...main, ...rows])].map((row) => ({
    label: counterOf(row).name,
    content: { type: "counter", rows: [row] },
    children: [],
  }));
  return shown === "all" ? nodes : firstOf(nodes, shown === "main" ? main.length : 0, "counter");
}

/**
 * @param {Row[]} rows of one GPU
 * @param {boolean} alone else others need the room
 * @returns {Node}
 */
function gpuNode(rows, alone) {
  const having = (/** @type {string[]} */ ...roles) => rows.filter(({ role }) => roles.includes(role));
  const streams = groupBy(having("regions", "work"), ({ stream }) => stream);
  const children = [
    ...tracks(having("graph replays"), []),
    ...owners(streams, "stream", ({ stream }) => `stream ${stream}`),
    ...counters(having("counter"), alone ? "main" : "none"),
  ];
  const content = streams.length ? /** @type {Content} */ ({ type: "activity", rows: having("work") }) : NOTHING;
  return {
    label: rows[0].title.replace("NVIDIA ", ""),
    about: rows[0].title,
    content,
    children,
    open: streams.length > 0,
    heading: "group",
  };
}

/**
 * @param {Process} process
 * @param {Row[]} rows its own, and the telemetry of its GPUs
 * @param {boolean} open
 * @param {boolean} alone
 * @returns {Node}
 */
function processNode(process, rows, open, alone) {
  const of = (/** @type {string} */ name) => rows.filter(({ group }) => group === name);
  const { name, rank, telemetry, host } = process.entry;
  const own = of("process").filter(({ role }) => !["counter", "steps", "not traced"].includes(role));
  const gpus = groupBy(of("gpu"), ({ owner }) => owner).sort((a, b) => Number(a[0].owner) - Number(b[0].owner));
  const children = [
    ...tracks(own, []),
    ...owners(
      groupBy(of("thread"), ({ owner }) => owner),
      "thread",
      ({ title, owner }) => `${title} ${owner}`,
    ),
    ...gpus
      .map((gpu) => gpuNode(gpu, alone))
      .map((node, i) => ({ ...node, open: i < SHOWN.open && (node.open || telemetry) })),
    ...counters(
      of("process").filter(({ role }) => role === "counter"),
      "main",
    ),
    ...groupBy(of("topic"), ({ title }) => title).map((topic) => ({
      label: topic[0].title,
      content: NOTHING,
      children: counters(topic, "all"),
    })),
  ];
  const [steps, work] = [process.rowsOf("steps"), process.rowsOf("work")];
  return {
    label: telemetry ? `Host ${host}` : rank >= 0 ? `rank ${rank}: ${name.replace(/ \([^()]*\)$/, "")}` : name,
    about: name,
    process,
    content: steps.length ? { type: "slices", rows: steps } : NOTHING,
    folded: work.length ? { type: "activity", rows: work } : NOTHING,
    children,
    open,
    heading: "process",
  };
}

/** @param {Process[]} processes */
export function treeOf(processes) {
  const programs = processes.filter(({ entry }) => !entry.telemetry);
  const samplers = processes.filter(({ entry }) => entry.telemetry);
  const working = programs.filter((process) => process.rowsOf("work").length);
  const used = new Set(working.flatMap((process) => process.rowsOf("work").map(({ owner }) => owner)));
  const sampled = samplers.flatMap(({ rows }) => rows.filter(({ group, owner }) => group === "gpu" && used.has(owner)));
  const byDevice = new Map(groupBy(sampled, ({ owner }) => owner).map((rows) => [rows[0].owner, rows]));
  const few = working.length <= SHOWN.processes;
  const nodes = [...working, ...programs.filter((process) => !process.rowsOf("work").length)].map((process, i) => {
    const devices = new Set(process.rowsOf("work").map(({ owner }) => owner));
    const rows = [...process.rows, ...[...devices].flatMap((owner) => byDevice.get(owner) ?? [])];
    return processNode(process, rows, few ? i < Math.max(1, working.length) : i === 0, working.length < 2);
  });
  const unclaimed = samplers.flatMap(({ rows }) =>
    rows.filter(({ group, owner }) => group !== "gpu" || !used.has(owner)),
  );
  const hosts = groupBy(unclaimed, ({ process }) => process.entry.host);
  return [...nodes, ...hosts.map((rows) => processNode(rows[0].process, rows, !working.length, true))];
}

export class Layout {
  /** @param {Process[]} processes */
  constructor(processes) {
    this.processes = processes;
    this.tree = treeOf(processes);
    /** @type {Map<string, boolean>} what the user folded or unfolded, by id */
    this.chosen = new Map();
    /** @type {Line[]} */
    this.lines = [];
    this.height = 0;
    this.arrange();
  }

  arrange() {
    this.lines = [];
    this.height = 0;
    /** @type {(nodes: Node[], parent: string, indent: number) => void} */
    const add = (nodes, parent, indent) => {
      for (const [i, node] of nodes.entries()) {
        const id = `${parent}/${i}`;
        const open = node.children.length > 0 && (this.chosen.get(id) ?? node.open ?? false);
        const content = (!open && node.children.length > 0 && node.folded) || node.content;
        const tall = node.heading || (content.rows[0]?.role === "work" && content.rows[0].lane === 0);
        const height = tall ? TALL : HEIGHTS[content.type];
        this.lines.push({ ...content, node, id, open, indent, y: this.height, height });
        this.height += height;
        if (open) add(node.children, id, indent + 1);
      }
    };
    add(this.tree, "", 0);
  }

  /**
   * The line that shows a row's slices, if one does.
   * @param {Row} row
   */
  lineOf(row) {
    return this.lines.find(({ type, rows }) => type === "slices" && rows.includes(row));
  }

  /**
   * Unfolds what hides a row. Call `arrange` next.
   * @param {Row} row
   */
  uncover(row) {
    /** @type {(nodes: Node[], parent: string) => boolean} */
    const find = (nodes, parent) =>
      nodes.some((node, i) => {
        const found =
          (node.content.type === "slices" && node.content.rows[0] === row) || find(node.children, `${parent}/${i}`);
        if (found) this.chosen.set(`${parent}/${i}`, true);
        return found;
      });
    find(this.tree, "");
  }
}
