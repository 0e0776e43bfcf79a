// The view Tables: every table of the report.
import { run, table } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { count } from "../frame/format.js";
import { Grid } from "../frame/grid.js";
import { facts, noData } from "../frame/panels.js";
import { link, remember } from "../frame/route.js";

const RECORD = "warpsight record";

/** @type {Record<string, [string, string]>} */
const COLLECTED_BY = {
  counters: ["Telemetry and hardware counters fill it.", `${RECORD} --counters -- COMMAND`],
  lines: ["PC samples fill it.", `${RECORD} --pc -- COMMAND`],
  stalls: ["PC samples fill it.", `${RECORD} --pc -- COMMAND`],
  sampling: ["PC samples fill it.", `${RECORD} --pc -- COMMAND`],
  regions: ["NVTX ranges fill it, or PyTorch's modules with this flag.", `${RECORD} --annotate torch -- COMMAND`],
  stacks: ["Call stacks fill it.", `${RECORD} --stacks -- COMMAND`],
  operators: ["PyTorch's operators fill it.", `${RECORD} --stacks --annotate torch -- COMMAND`],
  memory: ["Allocations and frees fill it.", `${RECORD} --memory -- COMMAND`],
  pools: ["Allocations and frees fill it.", `${RECORD} --memory -- COMMAND`],
  coverage: ["It tells what a budget left untraced.", `${RECORD} --budget 1% -- COMMAND`],
  steps: ["Put an NVTX range around each step, or name their region.", "warpsight view --step REGION"],
};

/**
 * A row in full, since a grid's lines cut long text short.
 * @param {import("../frame/table.js").Table} rows
 * @param {number} row
 */
function rowInFull(rows, row) {
  const known = rows.columns.filter(({ values }) => values[row] !== null);
  return facts(known.map(({ name, heading, short, values }) => [heading, short ? values[row] : rows.text(row, name)]));
}

/**
 * @param {string} name
 * @param {URLSearchParams} params
 */
async function contentOf(name, params) {
  const rows = await table(`table/${name}`);
  const remark = rows.remark && h("p", { class: "muted remark" }, rows.remark);
  if (rows.rows === 0) {
    const [why, command] = COLLECTED_BY[name] ?? ["This run has nothing for it."];
    return [noData("No rows", why, command), remark];
  }
  if (name === "summary") return [h("div", { class: "whole" }, rowInFull(rows, 0)), remark];
  const detail = h("div", { class: "row-detail", hidden: true });
  const grid = new Grid(rows, {
    label: name,
    onChange: () => remember("tables", { name, ...grid.state }),
    onSelect: (row) => {
      detail.hidden = false;
      fill(detail, rowInFull(rows, row));
    },
  });
  const asked = params.get("sort") ?? "";
  const sort = ["", "_ns", "_bytes"].map((unit) => asked + unit).find((each) => rows.column(each.replace(/^-/, "")));
  grid.arrange({ sort: sort ?? "", filter: params.get("filter") ?? "" });
  return [grid.element, detail, remark];
}

/** @type {import("../frame/shell.js").View} */
export const tables = {
  id: "tables",
  title: "Tables",
  fills: true,
  async mount(root) {
    const { tables: listed } = await run();
    const choices = listed.map(({ name, rows, about }) =>
      h(
        "a",
        { href: link("tables", { name }), title: about, class: !rows && "faint" },
        name,
        h("span", null, count(rows)),
      ),
    );
    const content = h("div", { class: "content" });
    fill(root, h("div", { class: "tables" }, h("nav", { "aria-label": "Tables" }, choices), content));
    return async (params) => {
      if (params.size === 0 && content.hasChildNodes()) return;
      const chosen = listed.find(({ name }) => name === params.get("name")) ?? listed[0];
      if (!chosen) return;
      for (const [i, choice] of choices.entries()) choice.ariaCurrent = listed[i] === chosen ? "true" : null;
      const head = h("header", null, h("h2", null, chosen.name), h("span", { class: "muted" }, chosen.about));
      fill(content, head, await contentOf(chosen.name, params));
    };
  },
};
