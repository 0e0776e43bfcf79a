// The view Timeline: its toolbar, and how its parts are put together.
import { json, run, served, table } from "../frame/data.js";
import { fill, h } from "../frame/dom.js";
import { counted, duration } from "../frame/format.js";
import { legend, noData } from "../frame/panels.js";
import { onTheme } from "../frame/theme.js";
import { button, Controller } from "./controller.js";
import { KEYS, press } from "./keys.js";
import { listenToPointer } from "./pointer.js";
import { around } from "./scene.js";

/** @returns {Promise<import("./pane.js").Finding[]>} */
async function datedFindings() {
  const rows = (await table("table/findings")).objects().filter(({ at_ns }) => at_ns !== null);
  return rows.map(({ id, at_ns, rank, evidence, advice }) => ({ id, at: at_ns, rank, evidence, advice }));
}

/** @param {Controller} timeline */
function placesMenu(timeline) {
  const { scene } = timeline;
  /** @type {[string, () => unknown][]} */
  const places = [
    [scene.index.opening[1] ? "Typical steps" : "The GPU work", () => timeline.show(scene.opening())],
    ["The whole run", () => timeline.show(scene.time)],
  ];
  for (const [i, { id, at }] of scene.findings.entries())
    places.push([`Finding ${i + 1}: ${id}`, () => timeline.open(new URLSearchParams({ at: String(at) }))]);
  for (const [from, to] of scene.main.entry.slowest)
    places.push([
      `A slow step: ${duration(to - from)}`,
      () => timeline.show(around((from + to) / 2, (to - from) * 1.2)),
    ]);
  const onchange = () => {
    places[menu.selectedIndex - 1][1]();
    menu.selectedIndex = 0;
    timeline.root.focus();
  };
  const menu = h(
    "select",
    { "aria-label": "Go to", onchange },
    h("option", { hidden: true }, "Go to…"),
    places.map(([text]) => h("option", null, text)),
  );
  return menu;
}

/** @param {Controller} timeline */
function toolbar(timeline) {
  const { scene, search } = timeline;
  const zoom = (/** @type {number} */ factor) =>
    timeline.show(around((scene.view.from + scene.view.to) / 2, (scene.view.to - scene.view.from) * factor));
  search.addEventListener("input", () => timeline.find(1, false));
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") timeline.find(event.shiftKey ? -1 : 1);
    if (event.key === "Escape") timeline.root.focus();
  });
  /** @type {[string, string, string, () => unknown][]} */
  const buttons = [
    ["−", "Zoom out", "S", () => zoom(2)],
    ["+", "Zoom in", "W", () => zoom(0.5)],
    ["‹", "Previous match", "Shift and N", () => timeline.find(-1)],
    ["›", "Next match", "N", () => timeline.find(1)],
  ];
  const [out, into, previous, next] = buttons.map(([sign, name, key, action]) =>
    Object.assign(button(sign, key, action), { ariaLabel: name }),
  );
  const colours = legend([
    ["compute", "compute"],
    ["communication", "communication"],
    ["copy", "copy"],
    ["fill-1", "idle"],
    ["unobserved", "not observed"],
  ]);
  return h(
    "div",
    { class: "toolbar" },
    placesMenu(timeline),
    out,
    into,
    search,
    previous,
    next,
    timeline.tally,
    colours,
  );
}

/** @param {Controller} timeline */
function footer({ scene }) {
  const undrawn = scene.processes.reduce((sum, { entry }) => sum + entry.undrawn, 0);
  const partial = !scene.main.whole && !served;
  return h(
    "footer",
    null,
    h("span", null, "W S or Ctrl+wheel: zoom · A D or drag: pan · Shift+drag: figures · F: fit · ?: all keys"),
    partial && legend([["good", "on the map: kept in full detail; the rest is summarised"]]),
    undrawn > 0 && h("span", { class: "warn" }, `${counted(undrawn, "event")} without a time or a lane, not drawn`),
  );
}

/** @type {import("../frame/shell.js").View} */
export const timeline = {
  id: "timeline",
  title: "Timeline",
  fills: true,
  keys: KEYS,
  empty: async () => (await json("timeline")).processes.length === 0,
  async mount(root) {
    const [index, findings, { report_command, length_ns }] = await Promise.all([
      json("timeline"),
      datedFindings(),
      run(),
    ]);
    if (!index.processes.length) {
      fill(root, noData("Nothing to draw", "No event of this run has a time.", "warpsight record -- COMMAND"));
      return;
    }
    const view = new Controller(root, index, findings, report_command);
    const length = index.time[1] - index.time[0];
    const whole = h("span", null, `${length < length_ns ? "Chosen time" : "Whole run"}, ${duration(length)}`);
    const corner = h("div", { class: "corner" }, whole, h("span", null, view.length, view.base));
    fill(
      root,
      toolbar(view),
      h("div", { class: "axis" }, corner, view.axis.raster.canvas),
      h("div", { class: "stage" }, view.tracks.element, view.notice),
      view.pane,
      footer(view),
    );
    view.scene.show(view.scene.opening());
    listenToPointer(view);
    root.addEventListener("keydown", (event) => press(view, event));
    new ResizeObserver(() => view.redraw()).observe(view.tracks.element);
    onTheme(() => view.redraw());
    return (params) => view.open(params);
  },
};
