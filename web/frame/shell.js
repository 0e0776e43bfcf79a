// The bar, the tabs and the keys that all views share, and which view is shown.
import { run } from "./data.js";
import { fill, h, isTyping, printable } from "./dom.js";
import { facts, noData } from "./panels.js";
import { currentRoute, link } from "./route.js";
import { toggleTheme } from "./theme.js";
import { hideTip } from "./tooltip.js";

/**
 * @typedef {object} View
 * @property {string} id its name in links
 * @property {string} title
 * @property {(root: HTMLElement) => Promise<Update | undefined>} mount draws it, once, when it is first shown
 * @property {() => boolean | Promise<boolean>} [empty] dims its tab; it is still mounted, to say what collects its data
 * @property {boolean} [fills] it is a flex column as high as the window, without padding, and scrolls by itself
 * @property {[string, string][]} [keys] its keys and what they do, for the help. Its root has the focus at first
 */

/** @typedef {(params: URLSearchParams) => void | Promise<void>} Update called after `mount`, and for each link to it */

/** @typedef {{view: View, root: HTMLElement, tab: HTMLAnchorElement, mounted?: Promise<Update | undefined>}} Slot */

/** @type {[string, string][]} */
const KEYS = [
  ["1 to 9", "go to a view"],
  ["< >", "the view before, the next"],
  ["/", "search or filter"],
  ["↑ ↓ Home End", "move in a table; Enter follows the row's link"],
  ["t", "light or dark"],
  ["?", "this help"],
];

/**
 * @param {HTMLElement} root
 * @param {unknown} error
 */
function showFailure(root, error) {
  fill(root, noData("This view can't be shown", error instanceof Error ? error.message : String(error)));
  console.error(error);
}

/** @param {View} view */
function showHelp(view) {
  const list = (/** @type {[string, string][]} */ keys) => facts(keys.map(([key, effect]) => [key, effect]));
  const dialog = h(
    "dialog",
    { "aria-label": "Keys", onclose: () => dialog.remove(), onclick: () => dialog.close() },
    h("h2", null, "Keys"),
    list(KEYS),
    view.keys && [h("h2", null, view.title), list(view.keys)],
  );
  document.body.append(dialog);
  dialog.showModal();
}

class Shell {
  /**
   * @param {View[]} views
   * @param {string} subject
   */
  constructor(views, subject) {
    this.subject = subject;
    /** @type {Slot[]} */
    this.slots = views.map((view) => ({
      view,
      root: h("section", {
        id: `view-${view.id}`,
        class: view.fills ? "view fills" : "view",
        tabindex: -1,
        hidden: true,
      }),
      tab: h("a", { href: link(view.id) }, view.title),
    }));
    this.shown = /** @type {Slot} */ (this.slots[0]);
    const bar = h(
      "header",
      { class: "bar" },
      h("strong", null, "Warpsight"),
      h(
        "nav",
        { "aria-label": "Views" },
        this.slots.map(({ tab }) => tab),
      ),
      h("span", { class: "subject", title: subject }, subject),
      h(
        "button",
        { onclick: toggleTheme, "aria-label": "Light or dark", title: "Light or dark (t)" },
        h("i", { class: "half" }),
      ),
      h("button", { onclick: () => showHelp(this.shown.view), "aria-label": "Keys", title: "Keys (?)" }, "?"),
    );
    document.body.prepend(
      bar,
      h(
        "main",
        null,
        this.slots.map(({ root }) => root),
      ),
    );
  }

  /** `data-shown` on the body names the fragment once its view is drawn. */
  async follow() {
    const { view, params } = currentRoute();
    const slot = this.slots.find((each) => each.view.id === view) ?? /** @type {Slot} */ (this.slots[0]);
    if (slot.view.id !== view) history.replaceState(null, "", link(slot.view.id));
    const moved = slot.root.hidden;
    this.shown = slot;
    delete document.body.dataset.shown;
    hideTip();
    for (const each of this.slots) {
      each.root.hidden = each !== slot;
      each.tab.ariaCurrent = each === slot ? "page" : null;
    }
    document.title = printable(`${slot.view.title}: ${this.subject}`);
    if (moved) slot.root.focus({ preventScroll: true });
    try {
      slot.mounted ??= slot.view.mount(slot.root);
      await (await slot.mounted)?.(params);
    } catch (error) {
      showFailure(slot.root, error);
    }
    if (this.shown === slot) document.body.dataset.shown = slot.view.id;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.key === "Escape") hideTip();
    if (event.defaultPrevented || isTyping(event) || document.querySelector("dialog")) return;
    const turn = { "<": -1, ">": 1 }[event.key];
    if (turn) this.slots.at((this.slots.indexOf(this.shown) + turn) % this.slots.length)?.tab.click();
    else if (/^[1-9]$/.test(event.key)) this.slots[Number(event.key) - 1]?.tab.click();
    else if (event.key === "t") toggleTheme();
    else if (event.key === "?") showHelp(this.shown.view);
    else if (event.key === "/")
      /** @type {HTMLElement | null} */ (this.shown.root.querySelector("[type=search]"))?.focus();
    else if (!this.enterGrid(event)) return;
    event.preventDefault();
  }

  /**
   * In a view that does not scroll, the up and down arrows go to its table, whatever link has the focus.
   * @param {KeyboardEvent} event
   */
  enterGrid({ key, target }) {
    const { view, root } = this.shown;
    const grid = /** @type {HTMLElement | null} */ (root.querySelector("[role=grid]"));
    const free = target === root || target instanceof HTMLAnchorElement;
    if (!grid || !view.fills || !free || !["ArrowUp", "ArrowDown"].includes(key)) return false;
    grid.focus();
    grid.dispatchEvent(new KeyboardEvent("keydown", { key }));
    return true;
  }
}

/** @param {View[]} views */
export async function start(views) {
  if (!document.getElementById("end")) {
    document.body.prepend(
      noData("This file was cut short", "Copy it again, or write it anew.", "warpsight export -f html"),
    );
    return;
  }
  const { program, paths } = await run();
  const shell = new Shell(views, program || paths.join(", "));
  addEventListener("hashchange", () => shell.follow());
  addEventListener("keydown", (event) => shell.press(event));
  await shell.follow();
  for (const { view, tab } of shell.slots) tab.classList.toggle("empty", (await view.empty?.()) ?? false);
}
