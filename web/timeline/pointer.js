// The mouse, the trackpad and fingers.
import { h } from "../frame/dom.js";
import { facts } from "../frame/panels.js";
import { hideTip, showTip } from "../frame/tooltip.js";
import { MAP_HEIGHT } from "./axis.js";
import { counterOf } from "./layout.js";
import { around } from "./scene.js";
import { counterLabel, tipOf } from "./words.js";

/** @typedef {import("./controller.js").Controller} Controller */

const REACH = 3;
const FLAG_REACH = 8;

/**
 * @param {Controller} timeline
 * @param {MouseEvent} event
 */
function pointOf({ tracks }, event) {
  const { left, top } = tracks.raster.canvas.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/**
 * @param {Controller} timeline
 * @param {MouseEvent} event
 */
function boxUnder(timeline, event) {
  const { scene, tracks } = timeline;
  const { x, y } = pointOf(timeline, event);
  const line = tracks.lineAt(y);
  if (!line || line.type === "counter") return null;
  return scene.boxNear(line.rows, scene.timeAt(x), line.type === "slices" ? REACH * scene.pixel : 0);
}

/**
 * @param {Controller} timeline
 * @param {MouseEvent} event
 */
function tipUnder(timeline, event) {
  const { scene, tracks } = timeline;
  const { x, y } = pointOf(timeline, event);
  const [line, time] = [tracks.lineAt(y), scene.timeAt(x)];
  const row = line?.rows[0];
  if (!row) return null;
  if (line.type === "counter") {
    const found = scene.nearest([row], time, 0);
    const title = h("strong", null, counterOf(row).name);
    if (!found) return [title, h("p", null, "No sample here: not zero, but unknown.")];
    const [mean, low, high] = [found.boxes.mean, found.boxes.low, found.boxes.high].map((values) =>
      counterLabel(row, values[found.i]),
    );
    return [
      title,
      facts(
        low === high
          ? [["value", mean]]
          : [
              ["mean", mean],
              ["range", `${low} to ${high}`],
            ],
      ),
    ];
  }
  const box = boxUnder(timeline, event);
  if (box) return tipOf(box);
  const { entry, rows } = row.process;
  const blind = rows.filter(({ role, group, owner }) =>
    row.group === "gpu" ? role === "unobserved" && owner === row.owner : role === "not traced" && group === "process",
  );
  const unseen = time < entry.first || time > entry.last || scene.boxNear(blind, time, 0);
  return unseen ? [h("strong", null, "Not observed"), h("p", null, "Work may have run here unseen.")] : null;
}

/**
 * Follows a drag, or tells of a click.
 * @param {PointerEvent} down
 * @param {{move: (event: PointerEvent, dx: number, dy: number) => void, drop?: () => void, click?: () => void}} handlers
 */
function follow(down, { move, drop, click }) {
  const target = /** @type {HTMLElement} */ (down.currentTarget);
  const done = new AbortController();
  let [last, moved] = [down, false];
  const listen = (/** @type {string} */ type, /** @type {(event: PointerEvent) => void} */ listener) =>
    target.addEventListener(type, /** @type {EventListener} */ (listener), { signal: done.signal });
  target.setPointerCapture(down.pointerId);
  hideTip();
  listen("pointermove", (event) => {
    moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > REACH;
    if (!moved || event.pointerId !== down.pointerId) return;
    move(event, event.clientX - last.clientX, event.clientY - last.clientY);
    last = event;
  });
  listen("lostpointercapture", () => {
    done.abort();
    (moved ? drop : click)?.();
  });
}

/**
 * @param {Controller} timeline
 * @param {PointerEvent} down
 * @param {() => void} click
 */
function dragRange(timeline, down, click) {
  const { scene } = timeline;
  const timeOf = (/** @type {MouseEvent} */ event) =>
    scene.timeAt(Math.max(0, Math.min(scene.width, pointOf(timeline, event).x)));
  const anchor = timeOf(down);
  const move = (/** @type {PointerEvent} */ event) => {
    scene.range = { from: Math.min(anchor, timeOf(event)), to: Math.max(anchor, timeOf(event)) };
    timeline.changed();
  };
  follow(down, { move, drop: () => scene.range && timeline.measure(scene.range), click });
}

/** @param {Controller} timeline */
function listenOnAxis(timeline) {
  const { scene } = timeline;
  const { canvas } = timeline.axis.raster;
  const onMap = (/** @type {MouseEvent} */ event) => event.offsetY < MAP_HEIGHT;
  const flagUnder = (/** @type {MouseEvent} */ event) =>
    onMap(event) ? undefined : scene.findings.find(({ at }) => Math.abs(scene.xOf(at) - event.offsetX) <= FLAG_REACH);
  canvas.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const flag = flagUnder(down);
    if (!onMap(down)) return dragRange(timeline, down, () => (flag ? timeline.mark(flag.at) : timeline.clear()));
    const move = (/** @type {PointerEvent} */ event) => {
      const middle = scene.time.from + (pointOf(timeline, event).x / scene.width) * (scene.time.to - scene.time.from);
      timeline.show(around(middle, scene.view.to - scene.view.from));
    };
    move(down);
    follow(down, { move });
  });
  canvas.addEventListener("pointermove", (event) => {
    const flag = !event.buttons && flagUnder(event);
    canvas.style.cursor = flag || onMap(event) ? "pointer" : "col-resize";
    if (flag) showTip(event, h("strong", null, flag.id), h("p", null, flag.evidence));
    else hideTip();
  });
}

/** @param {Controller} timeline */
function listenOnTracks(timeline) {
  const { scene, tracks } = timeline;
  const { canvas } = tracks.raster;
  canvas.addEventListener("pointerdown", (down) => {
    if (down.button > 1) return;
    const box = boxUnder(timeline, down);
    const click = () => (box ? timeline.select(box) : timeline.clear());
    if (down.shiftKey) return dragRange(timeline, down, click);
    const move = (/** @type {PointerEvent} */ _, /** @type {number} */ dx, /** @type {number} */ dy) => {
      tracks.element.scrollTop -= dy;
      scene.pan(-dx);
      timeline.changed();
    };
    follow(down, { move, click });
  });
  canvas.addEventListener("dblclick", () => scene.selected && timeline.fit());
  canvas.addEventListener("pointermove", (event) => {
    timeline.pointerX = pointOf(timeline, event).x;
    const tip = !event.buttons && tipUnder(timeline, event);
    if (tip) showTip(event, tip);
    else hideTip();
  });
}

/** @param {Controller} timeline */
export function listenToPointer(timeline) {
  const { scene, axis, tracks } = timeline;
  listenOnAxis(timeline);
  listenOnTracks(timeline);
  for (const { canvas } of [axis.raster, tracks.raster]) {
    canvas.addEventListener("pointerleave", () => {
      timeline.pointerX = null;
      hideTip();
    });
    const onWheel = (/** @type {WheelEvent} */ event) => {
      const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
      // A pinch comes as many small steps with the control key, and a mouse's wheel as a few large ones.
      const zoom = Math.exp(Math.max(-30, Math.min(30, dy)) / 100);
      if (Math.abs(dx) > Math.abs(dy) || event.shiftKey) scene.pan(dx || dy);
      else if (event.ctrlKey || event.metaKey || canvas === axis.raster.canvas)
        scene.zoom(zoom, scene.timeAt(pointOf(timeline, event).x));
      else return;
      event.preventDefault();
      hideTip();
      timeline.changed();
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
  }
}
