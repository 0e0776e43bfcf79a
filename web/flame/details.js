// What a flame graph says of one box.
import { share } from "../charts/controls.js";
import { h } from "../frame/dom.js";
import { count, counted } from "../frame/format.js";
import { facts } from "../frame/panels.js";
import { link } from "../frame/route.js";

/** @typedef {import("./tree.js").Box} Box */
/** @typedef {import("./tree.js").Tree} Tree */

/**
 * @param {Tree} tree
 * @param {Box} box
 */
export function figuresOf(tree, box) {
  const { parent, amount, second, estimated } = box;
  const launches = `${estimated ? "~" : ""}${counted(second, "launch", "launches")}`;
  return [
    tree.spell(amount, estimated),
    parent && `${share(amount, tree.root.amount)} of all`,
    parent?.parent && parent.amount < tree.root.amount && `${share(amount, parent.amount)} of the box above`,
    second > 0 && (tree.sampled ? `${count(second)} not issued` : launches),
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {Tree} tree
 * @param {Box} box
 */
export function tipOf(tree, box) {
  const file = box.file && facts([["file", box.file]]);
  return [h("strong", null, box.label), h("p", null, figuresOf(tree, box)), file];
}

/**
 * Links to what other views know of it.
 * @param {Tree} tree
 * @param {Box} box
 */
export function linksOf(tree, box) {
  /** @type {Box[]} */
  const path = [];
  for (let at = box; at.parent; at = at.parent) path.unshift(at);
  const kernel = path.find(({ kind }) => kind === "kernel");
  const line = path.findLast(({ kind }) => kind === "line");
  const region = path.map(({ name }) => name).join("/");
  const isKernel = box.kind === "kernel" && !/^(memset|copy \w+)$/.test(box.name);
  /** @type {[unknown, string, string][]} */
  const links = [
    [box.kind === "region" && !/^\(|\*(\/|$)/.test(region), "Regions", link("regions", { path: region })],
    [isKernel, "Kernels", link("kernels", { name: box.name })],
    [tree.sampled && kernel, "Source", link("source", { name: kernel?.name, file: line?.file, line: line?.line })],
    [
      box.kind === "kernel" || box.kind === "region",
      "Timeline",
      link("timeline", { search: box.label.replace(/\*$/, "") }),
    ],
  ];
  return links.filter(([applies]) => applies).map(([, words, href]) => h("a", { href }, words));
}
