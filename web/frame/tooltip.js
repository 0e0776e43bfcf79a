// The one tooltip.
import { fill, h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

const GAP = 14;
const tip = h("div", { class: "tooltip", role: "tooltip", hidden: true });

/**
 * @param {{clientX: number, clientY: number}} point such as a mouse event
 * @param {Child[]} content
 */
export function showTip(point, ...content) {
  if (!tip.isConnected) document.body.append(tip);
  fill(tip, ...content);
  tip.hidden = false;
  const { width, height } = tip.getBoundingClientRect();
  const x = Math.min(point.clientX + GAP, innerWidth - width - GAP);
  const y = point.clientY + GAP + height < innerHeight ? point.clientY + GAP : point.clientY - GAP - height;
  tip.style.translate = `${Math.round(Math.max(0, x))}px ${Math.round(Math.max(0, y))}px`;
}

export function hideTip() {
  tip.hidden = true;
}

/**
 * Gives an element a tooltip, under the mouse and on keyboard focus.
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {() => Child} content
 */
export function withTip(element, content) {
  element.addEventListener("pointermove", (event) => showTip(/** @type {PointerEvent} */ (event), content()));
  element.addEventListener("focus", () => {
    const box = element.getBoundingClientRect();
    if (element.matches(":focus-visible")) showTip({ clientX: box.left, clientY: box.bottom - GAP / 2 }, content());
  });
  element.addEventListener("pointerleave", hideTip);
  element.addEventListener("blur", hideTip);
  return element;
}

addEventListener("scroll", hideTip, true);
