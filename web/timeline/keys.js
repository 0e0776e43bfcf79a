// The keyboard.
import { isTyping } from "../frame/dom.js";
import { hideTip } from "../frame/tooltip.js";

/** @typedef {import("./controller.js").Controller} Controller */

/** @type {[string, string][]} */
export const KEYS = [
  ["W S, + −, Ctrl and wheel, pinch", "zoom"],
  ["A D, ← →, drag", "pan"],
  ["F, double click", "fit the selection; the whole run if there is none"],
  ["0, Home", "the whole run; back to where it opened"],
  ["Enter, click", "select a slice"],
  [", . ↑ ↓", "select the slice before, after, above, below"],
  ["[ ]", "the step before, the step after"],
  ["L", "go from a launch to its work, or back"],
  ["M, Shift and drag, drag the ruler", "figures for a range; M takes the selection, or all in sight"],
  ["N, Shift and N", "next match, previous match"],
  ["Escape", "clear the selection, and then the search"],
];

const ZOOM = 1.25;
const PAN = 0.08;

/**
 * Moves the selection to the nearest line above or below that has a slice in sight.
 * @param {Controller} timeline
 * @param {1 | -1} direction
 */
function selectVertically(timeline, direction) {
  const { scene, tracks } = timeline;
  const { selected, view, layout } = scene;
  const lines = direction > 0 ? layout.lines : layout.lines.toReversed();
  const from = selected && layout.lineOf(selected.row);
  const [start, end] = [Math.max(view.from, selected?.start ?? 0), Math.min(view.to, selected?.end ?? view.to)];
  for (const line of from ? lines.slice(lines.indexOf(from) + 1) : tracks.inSight) {
    const box = line.type === "slices" && scene.boxNear(line.rows, (start + end) / 2, view.to - view.from);
    if (box && box.end >= view.from && box.start <= view.to) return timeline.select(box, true);
  }
}

/**
 * @param {Controller} timeline
 * @param {1 | -1} direction
 */
async function selectBeside(timeline, direction) {
  const { selected } = timeline.scene;
  if (!selected) return selectVertically(timeline, 1);
  const box = await timeline.scene.boxBeside(selected.row, selected.start, direction);
  if (box) timeline.select(box, true);
}

/**
 * Moves the view by a step, so that the same part of the next one is in sight.
 * @param {Controller} timeline
 * @param {1 | -1} direction
 */
async function stepBeside(timeline, direction) {
  const { scene } = timeline;
  const [row] = (scene.selected?.row.process ?? scene.main).rowsOf("steps");
  if (!row) return;
  const { from, to } = scene.view;
  const here = await scene.boxBeside(row, (from + to) / 2, -1);
  const next = await scene.boxBeside(row, here?.start ?? -1, direction);
  if (!next) return;
  const shift = next.start - (here?.start ?? from);
  timeline.show({ from: from + shift, to: to + shift });
}

/**
 * @param {Controller} timeline
 * @param {KeyboardEvent} event
 * @returns {(() => unknown) | undefined}
 */
function actionOf(timeline, event) {
  const { scene, tracks } = timeline;
  const { selected, view } = scene;
  const held =
    selected && selected.start >= view.from && selected.end <= view.to && (selected.start + selected.end) / 2;
  const centre = timeline.pointerX === null ? held || (view.from + view.to) / 2 : scene.timeAt(timeline.pointerX);
  const vertically = (/** @type {1 | -1} */ direction) =>
    selected ? selectVertically(timeline, direction) : tracks.element.scrollBy(0, 60 * direction);
  /** @type {[string, () => unknown][]} */
  const actions = [
    ["w + =", () => scene.zoom(1 / ZOOM, centre)],
    ["s -", () => scene.zoom(ZOOM, centre)],
    ["a arrowleft", () => scene.pan(-PAN * scene.width)],
    ["d arrowright", () => scene.pan(PAN * scene.width)],
    ["arrowup", () => vertically(-1)],
    ["arrowdown", () => vertically(1)],
    ["pageup", () => tracks.element.scrollBy(0, -0.9 * tracks.element.clientHeight)],
    ["pagedown", () => tracks.element.scrollBy(0, 0.9 * tracks.element.clientHeight)],
    ["f", () => timeline.fit()],
    ["0", () => scene.show(scene.time)],
    ["home", () => scene.show(scene.opening())],
    ["enter", () => selected ?? selectVertically(timeline, 1)],
    [",", () => selectBeside(timeline, -1)],
    [".", () => selectBeside(timeline, 1)],
    ["[", () => stepBeside(timeline, -1)],
    ["]", () => stepBeside(timeline, 1)],
    ["l", () => timeline.followLaunch()],
    ["m", () => timeline.measure(selected ? { from: selected.start, to: selected.end } : view)],
    ["n", () => timeline.find(event.shiftKey ? -1 : 1)],
    ["escape", () => (timeline.pane.hidden ? timeline.endSearch() : timeline.clear())],
  ];
  return actions.find(([keys]) => keys.split(" ").includes(event.key.toLowerCase()))?.[1];
}

/**
 * @param {Controller} timeline
 * @param {KeyboardEvent} event
 */
export function press(timeline, event) {
  const activates = event.key === "Enter" && event.target instanceof Element && event.target.matches("a, button");
  const action = !isTyping(event) && !activates && actionOf(timeline, event);
  if (!action) return;
  event.preventDefault();
  hideTip();
  action();
  timeline.changed();
}
