// What the views Kernels and Regions share: a table with histograms, and the selected row in full under it.
import { run, table } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { Grid } from "../frame/grid.js";
import { fieldOf } from "../frame/grid_columns.js";
import { facts, meter } from "../frame/panels.js";
import { remember } from "../frame/route.js";
import { histogramChart, sparkline } from "./histogram.js";

/** @typedef {import("../frame/table.js").Table} Table */
/** @typedef {import("./histogram.js").Histogram} Histogram */

/**
 * @typedef {object} Subject
 * @property {string} id of the view, and of its table
 * @property {string} title
 * @property {string} key the column that names a row, which is also its parameter in links
 * @property {string[]} columns those to show after the share, where they have values
 * @property {() => Promise<(Histogram | null)[]>} histograms by row
 * @property {string} untimed stands in for a row's histogram
 * @property {(rows: Table, row: number) => Promise<[string, string][]>} links each a text and where it leads
 * @property {() => Promise<HTMLElement>} nothing stands in for an empty table
 */

/**
 * @param {Subject} subject
 * @param {Table} rows
 * @param {(Histogram | null)[]} histograms
 * @returns {import("../frame/grid_columns.js").Field[]}
 */
function fieldsOf(subject, rows, histograms) {
  const field = (/** @type {string} */ name) => {
    const column = rows.column(name);
    return column?.values.some((value) => value !== null) ? [fieldOf(rows, column)] : [];
  };
  const largest = rows.get(0, "share_percent") || 100;
  const share = (/** @type {number} */ row) =>
    h("span", { class: "share" }, meter(rows.get(row, "share_percent") / largest), rows.text(row, "share_percent"));
  const judged = (/** @type {number} */ row) =>
    rows.get(row, "confidence") === "low" && rows.get(row, "verdict")
      ? h("span", { class: "muted", title: "of low confidence" }, `${rows.text(row, "verdict")}?`)
      : rows.text(row, "verdict");
  return [
    { name: subject.key, heading: subject.key, width: 260, grows: true, left: true },
    { name: "share_percent", heading: "share", width: 128, cell: share },
    ...subject.columns.flatMap(field),
    ...field("verdict").map((verdict) => ({ ...verdict, width: verdict.width + 8, cell: judged })),
    {
      name: "histogram",
      heading: "durations",
      width: 100,
      left: true,
      cell: (row) => histograms[row] && sparkline(histograms[row]),
    },
  ];
}

/**
 * @param {Subject} subject
 * @param {Table} rows
 * @param {(Histogram | null)[]} histograms
 * @param {number} row
 */
async function detailOf(subject, rows, histograms, row) {
  const histogram = histograms[row];
  const links = (await subject.links(rows, row)).map(([text, href]) => h("a", { href }, text));
  const known = rows.columns.filter(
    ({ name, rank, values }) => name !== subject.key && values[row] !== null && (rank !== "if_any" || values[row]),
  );
  const absent =
    row < histograms.length
      ? subject.untimed
      : `Only the first ${histograms.length} ${subject.id} have histograms. Filter the run to see this one's.`;
  return [
    h("header", null, h("h2", { class: "mono", tabindex: 0 }, rows.get(row, subject.key) ?? "Unnamed"), links),
    histogram ? histogramChart(histogram) : h("p", { class: "muted" }, absent),
    h(
      "div",
      { class: "figures" },
      known.map(({ name, heading }) => facts([[heading, rows.text(row, name)]])),
    ),
  ];
}

/**
 * @param {Subject} subject
 * @returns {import("../frame/shell.js").View}
 */
export function explorer(subject) {
  const { id, title, key } = subject;
  return {
    id,
    title,
    fills: true,
    empty: async () => (await run()).tables.some(({ name, rows }) => name === id && rows === 0),
    async mount(root) {
      const [rows, histograms] = await Promise.all([table(`table/${id}`), subject.histograms()]);
      if (rows.rows === 0) return void fill(root, await subject.nothing());
      const detail = h("aside", { class: "explorer-detail", "aria-label": "The selected row" });
      const save = () => remember(id, { [key]: rows.get(grid.selected, key), ...grid.state });
      const show = async (/** @type {number} */ row) => fill(detail, await detailOf(subject, rows, histograms, row));
      const grid = new Grid(rows, {
        label: id,
        fields: fieldsOf(subject, rows, histograms),
        onChange: save,
        onSelect: (row) => show(row).then(save),
      });
      grid.sheet.addEventListener("keydown", ({ key, target }) => {
        if (key === "Enter" && target === grid.sheet) detail.querySelector("a")?.click();
      });
      fill(root, h("div", { class: "explorer" }, grid.element), detail);
      return async (params) => {
        if (params.size) grid.arrange({ sort: params.get("sort") ?? "", filter: params.get("filter") ?? "" });
        const named = params.has(key) ? (rows.column(key)?.values.indexOf(params.get(key)) ?? -1) : grid.selected;
        const row = named >= 0 ? named : (grid.order[0] ?? 0);
        await show(row);
        grid.select(row);
      };
    },
  };
}
