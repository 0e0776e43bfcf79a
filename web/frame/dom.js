// Builds elements. A string is always text, and the page's policy refuses innerHTML and the like.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/**
 * Attributes; `onclick` and the like add listeners, `style` is an object of CSS properties, and null or false is left out.
 * @typedef {Record<string, string | number | boolean | null | undefined | Record<string, string | number> | ((event: any) => void)>} Attributes
 */

/** @param {Child[]} children */
function nodes(children) {
  return /** @type {Leaf[]} */ (children.flat(2)).flatMap((child) => {
    if (child === null || child === undefined || child === false || child === "") return [];
    return child instanceof Node ? child : document.createTextNode(printable(String(child)));
  });
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {Attributes | null} attributes
 * @param {Child[]} children
 */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === null || value === undefined || value === false) continue;
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (typeof value !== "object") element.setAttribute(name, value === true ? "" : String(value));
    else for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, String(setting));
  }
  element.append(...nodes(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes | null} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = null, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes | null} [attributes]
 * @param {Child[]} children
 */
export function svg(tag, attributes = null, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces all that an element holds.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
}

/**
 * Spells control and direction-changing characters as escapes, so that a name can't reorder the text around it.
 * Text that is drawn on a canvas needs it too.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/**
 * Whether a key is meant for a field or for the browser, and so is no shortcut of the page's.
 * @param {KeyboardEvent} event
 */
export function isTyping(event) {
  const field = event.target instanceof Element && event.target.matches("input:not([type=checkbox]), select, textarea");
  return field || event.ctrlKey || event.metaKey || event.altKey;
}
