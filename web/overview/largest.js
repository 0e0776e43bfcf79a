// The kernels and the regions that took the most time.
import { table } from "../frame/data.js";
import { h } from "../frame/dom.js";
import { count } from "../frame/format.js";
import { meter, panel, pathLabel } from "../frame/panels.js";
import { link } from "../frame/route.js";

const SHOWN = 6;
const KINDS = {
  kernels: { title: "Largest kernels", key: "name", time: "total_ns" },
  regions: { title: "Largest regions", key: "path", time: "gpu_ns" },
};

/**
 * Without a region whose time is all in one child, which says the same and more.
 * @param {import("../frame/table.js").Table} regions
 */
function innermost(regions) {
  const first = regions.indexes().slice(0, 200);
  const holdsAll = (/** @type {number} */ row, /** @type {number} */ child) =>
    regions.get(child, "gpu_ns") === regions.get(row, "gpu_ns") &&
    regions.text(child, "path").startsWith(`${regions.text(row, "path")}/`);
  return first.filter((row) => !first.some((child) => holdsAll(row, child)));
}

/** @param {keyof KINDS} kind */
export async function largestPanel(kind) {
  const { title, key, time } = KINDS[kind];
  const rows = await table(`table/${kind}`);
  const lines = (kind === "regions" ? innermost(rows) : rows.indexes()).slice(0, SHOWN).map((row) => {
    const [name, text] = [rows.get(row, key), rows.text(row, key)];
    return h(
      "li",
      null,
      h("a", { href: link(kind, { [key]: name }), title: name }, key === "path" ? pathLabel(text) : text),
      meter(rows.get(row, time) / (rows.get(0, time) || 1)),
      h("span", null, rows.text(row, "share_percent")),
      h("span", null, rows.text(row, time)),
    );
  });
  const all = h("a", { href: link(kind) }, `All ${count(rows.rows + rows.leftOut)}`);
  return rows.rows > 0 && panel(title, all, h("ul", { class: "ranking" }, lines));
}
