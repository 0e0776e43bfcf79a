// Deep links: the URL's fragment names a view and its state, as in #kernels?name=gemm or #timeline?at=1500000.

/** @typedef {Record<string, string | number | null | undefined>} State null, undefined and "" are left out */

/**
 * For an `href`, or for `location.hash`.
 * @param {string} view
 * @param {State} [state]
 */
export function link(view, state = {}) {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(state)) if ((value ?? "") !== "") query.set(key, String(value));
  return `#${view}${query.size ? `?${query}` : ""}`;
}

export function currentRoute() {
  const [view = "", ...query] = location.hash.slice(1).split("?");
  return { view, params: new URLSearchParams(query.join("?")) };
}

/**
 * Puts a view's state in the URL, without a step in the history and without a call of its `update`.
 * Browsers limit how often this may be done, so call it when a drag ends and not in each frame.
 * @param {string} view
 * @param {State} state
 */
export function remember(view, state) {
  if (currentRoute().view === view) history.replaceState(null, "", link(view, state));
}

/**
 * A parameter that is a finite number; else null.
 * @param {URLSearchParams} params
 * @param {string} key
 */
export function numberIn(params, key) {
  const value = Number(params.get(key) || Number.NaN);
  return Number.isFinite(value) ? value : null;
}
