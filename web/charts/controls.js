// Controls and bars that several views share.
import { h } from "../frame/dom.js";
import { percent } from "../frame/format.js";
import { withTip } from "../frame/tooltip.js";

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {[string, string][]} options a value and its words
 * @param {(value: string) => void} onChoose
 */
export function choice(label, options, onChoose) {
  const buttons = options.map(([value, words]) => h("button", { onclick: () => onChoose(value) }, words));
  return {
    element: h("span", { class: "choices", role: "group", "aria-label": label }, buttons),
    /**
     * Presses the value's button, or else the first, and returns the value of that.
     * @param {string | null} wanted
     */
    press(wanted) {
      const [value = ""] = options.find(([each]) => each === wanted) ?? options[0] ?? [];
      for (const [i, button] of buttons.entries()) button.ariaPressed = String(options[i][0] === value);
      return value;
    },
  };
}

/**
 * "12.5%", and "<0.1%" rather than a 0.0% that is not nothing.
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  const value = whole ? (100 * part) / whole : 0;
  return value > 0 && value < 0.05 ? "<0.1%" : percent(value);
}

/**
 * A bar of parts, which fill it if they add up to the whole.
 * @param {{amount: number, variable: string, text: string}[]} parts `variable` is of the palette
 * @param {number} whole
 */
export function stackedBar(parts, whole) {
  const pieces = parts.map(({ amount, variable, text }) =>
    withTip(h("i", { style: { width: `${(100 * amount) / whole}%`, background: `var(--${variable})` } }), () => text),
  );
  return h("span", { class: "stacked", "aria-hidden": "true" }, pieces);
}
