// A tree as src/export/html/flames.c writes it.
import { abridge } from "../charts/names.js";
import { has, json } from "../frame/data.js";
import { count, duration } from "../frame/format.js";

/**
 * @typedef {object} Box
 * @property {number} id
 * @property {Box | null} parent
 * @property {Box[]} children the largest first
 * @property {number} depth
 * @property {string} kind see KINDS
 * @property {string} label
 * @property {string} name in full
 * @property {string} file
 * @property {number} line
 * @property {number} amount nanoseconds or samples, with those of its children
 * @property {number} second launches, or samples that were not issued
 * @property {boolean} estimated
 */

/**
 * Each kind's variable of the palette, and what the legend calls it.
 * @type {Record<string, [string, string]>}
 */
export const KINDS = {
  all: ["line", ""],
  region: ["fill-0", "region"],
  code: ["fill-0", "your code"],
  foreign: ["unobserved", "framework or library"],
  backward: ["fill-3", "backward pass"],
  operator: ["fill-2", "operator"],
  kernel: ["fill-1", "kernel, copy or memset"],
  line: ["fill-2", "line"],
  stall: ["fill-3", "stall"],
  remark: ["line", ""],
};

/**
 * @param {string} name
 * @param {string} file
 * @param {number} line
 */
function labelOf(name, file, line) {
  const base = file.slice(file.lastIndexOf("/") + 1);
  return [base && (line ? `${base}:${line}` : base), name !== base && name].filter(Boolean).join("  ");
}

export class Tree {
  /** @param {{sampled: boolean, remark: string, left_out: number, nodes: any[][]}} data */
  constructor({ sampled, remark, left_out, nodes }) {
    this.sampled = sampled;
    this.remark = remark;
    this.leftOut = left_out;
    /** @type {Box[]} each after its parent */
    this.boxes = [];
    /** @type {string[]} */
    const texts = [];
    const text = (/** @type {string | number} */ value) =>
      texts[typeof value === "number" ? value : texts.push(value) - 1];
    for (const [parent, kind, ...rest] of nodes) {
      const [short, name, file] = rest.slice(0, 3).map(text);
      const [line, amount, second, estimated] = rest.slice(3);
      const label = kind === "all" ? "all" : labelOf(short, file, line);
      this.add(this.boxes[parent] ?? null, { kind, label, name, file, line, amount, second, estimated: !!estimated });
    }
    for (const [id, node] of nodes.entries()) {
      const [smaller, amount] = node.slice(9);
      const { estimated } = this.boxes[id];
      const rest = { kind: "remark", name: "", file: "", line: 0, amount, second: 0, estimated };
      if (smaller) this.add(this.boxes[id], { ...rest, label: `(${count(smaller)} smaller, left out)` });
    }
    this.root = this.boxes[0];
    this.abridged = abridge(this.boxes.filter(({ kind }) => kind === "kernel").map(({ label }) => label));
  }

  /**
   * @param {Box | null} parent
   * @param {Omit<Box, "id" | "parent" | "children" | "depth">} fields
   */
  add(parent, fields) {
    const box = { ...fields, id: this.boxes.length, parent, children: [], depth: parent ? parent.depth + 1 : 0 };
    parent?.children.push(box);
    this.boxes.push(box);
  }

  /**
   * @param {number} amount
   * @param {boolean} estimated
   */
  spell(amount, estimated) {
    return (estimated ? "~" : "") + (this.sampled ? `${count(amount)} samples` : duration(amount));
  }

  /**
   * What tells a box from its neighbours, where its label does not fit.
   * @param {Box} box
   * @param {boolean} narrow there is room for a word only
   */
  brief({ kind, label, file, line }, narrow) {
    const abridged = kind === "kernel" ? this.abridged.get(label) : undefined;
    if (abridged && !narrow) return abridged;
    // A template's argument or a function's own name can stand alone, but the last part of a name can't.
    const tail = abridged?.slice(abridged.indexOf("…") + 1);
    if (tail && /^[A-Za-z]{3}/.test(tail) && !label.endsWith(`_${tail}`)) return tail;
    return narrow && file && line ? `:${line}` : label.replace(/^aten::_?/, "");
  }

  /**
   * The boxes whose text has every word, and their amount, in which a match inside another does not count again.
   * @param {string} search
   */
  find(search) {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const found = { boxes: new Set(), amount: 0, estimated: false };
    /** @type {boolean[]} */
    const covered = [];
    for (const box of words.length ? this.boxes.slice(1) : []) {
      const text = `${box.label}\n${box.name}\n${box.file}`.toLowerCase();
      const [matches, inside] = [words.every((word) => text.includes(word)), covered[box.parent?.id ?? 0]];
      covered[box.id] = matches || inside;
      if (matches) found.boxes.add(box);
      if (matches && !inside) found.amount += box.amount;
      found.estimated ||= matches && box.estimated;
    }
    return found;
  }
}

/**
 * @param {string} name "time", "samples" or "stacks"
 * @param {boolean} whole without folding
 */
export async function loadTree(name, whole) {
  return new Tree(await json(whole && has(`flame/${name}/whole`) ? `flame/${name}/whole` : `flame/${name}`));
}
