// Round numbers for an axis, and drawing at an element's width.

/**
 * Multiples of 1, 2 or 5 times a power of ten between two values, about so many.
 * @param {number} low
 * @param {number} high
 * @param {number} wanted
 */
export function ticks(low, high, wanted) {
  const rough = Math.max(1, (high - low) / Math.max(1, wanted));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return {
    step,
    values: Array.from({ length: Math.max(0, Math.floor(high / step) - first + 1) }, (_, i) => (first + i) * step),
  };
}

/**
 * Calls `draw` whenever the element is in sight at a new width.
 * @param {Element} element
 * @param {() => void} draw
 */
export function onWidth(element, draw) {
  let width = 0;
  new ResizeObserver(() =>
    requestAnimationFrame(() => {
      if (!element.clientWidth || element.clientWidth === width) return;
      width = element.clientWidth;
      draw();
    }),
  ).observe(element);
}
