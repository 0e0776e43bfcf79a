// Histograms of durations: a small one for a table's row, and a large one whose bars lead to the timeline.
import { has, json } from "../frame/data.js";
import { h, svg } from "../frame/dom.js";
import { count, counted, duration, moment, percent } from "../frame/format.js";
import { facts } from "../frame/panels.js";
import { link } from "../frame/route.js";
import { withTip } from "../frame/tooltip.js";

/**
 * As src/export/html/histograms.c writes it. The bins are equal on a logarithmic axis.
 * @typedef {object} Histogram
 * @property {number} low_ns
 * @property {number} high_ns
 * @property {number} size the number of bins, with the empty ones
 * @property {boolean} estimated
 * @property {[number, number, number, number][]} bins index, count, the longest duration in it, and when that began
 * @property {[string, string]} things what it counts: one, and several
 * @property {string} measure what it sorts them by
 */

const TICKS = [0, 0.25, 0.5, 0.75, 1];

/**
 * @param {string} name of the part
 * @param {[string, string]} things
 * @returns {Promise<(Histogram | null)[]>} by the row of its table
 */
export async function histogramsOf(name, things, measure = "duration") {
  const histograms = has(`histograms/${name}`) ? await json(`histograms/${name}`) : [];
  return histograms.map((/** @type {Histogram | null} */ histogram) => histogram && { ...histogram, things, measure });
}

/** @param {Histogram} histogram */
const tallest = ({ bins }) => Math.max(1, ...bins.map(([, amount]) => amount));

/**
 * @param {Histogram} histogram
 * @param {number} place from 0 to 1
 */
const durationAt = ({ low_ns, high_ns }, place) => low_ns * (high_ns / low_ns) ** place;

/** @param {Histogram} histogram */
export function sparkline(histogram) {
  const most = tallest(histogram);
  const bars = histogram.bins.map(([i, amount]) => `M${i},16h1v${-Math.max(1.5, (16 * amount) / most)}h-1z`);
  const box = { class: "sparkline", viewBox: `0 0 ${histogram.size} 16`, preserveAspectRatio: "none", role: "img" };
  const range = `${histogram.things[1]}, from ${duration(histogram.low_ns)} to ${duration(histogram.high_ns)}`;
  return svg("svg", box, svg("title", null, range), svg("path", { d: bars.join("") }));
}

/** @param {Histogram} histogram */
export function histogramChart(histogram) {
  const { size, bins, things, measure } = histogram;
  const most = tallest(histogram);
  const all = bins.reduce((sum, [, amount]) => sum + amount, 0);
  const mark = histogram.estimated ? "~" : "";
  const bars = bins.map(([i, amount, longest, at]) => {
    const range = `${duration(durationAt(histogram, i / size))} to ${duration(durationAt(histogram, (i + 1) / size))}`;
    const bar = h(
      "a",
      {
        href: link("timeline", { from: at, to: at + Math.max(1, longest) }),
        "aria-label": `${range}: ${mark}${counted(amount, ...things)}`,
        style: { "grid-column": i + 1 },
      },
      h("i", { style: { height: `${(100 * amount) / most}%` } }),
    );
    return withTip(bar, () => [
      h("strong", null, range),
      facts([
        [things[1], `${mark}${count(amount)} (${percent((100 * amount) / all)})`],
        ["longest", `${duration(longest)} at ${moment(at)}`],
      ]),
    ]);
  });
  const caption = `${mark}${counted(all, ...things)} by ${measure}; the tallest bar is ${mark}${count(most)}. Click a bar to see its longest.`;
  return h(
    "figure",
    { class: "histogram" },
    h("figcaption", { class: "muted" }, caption),
    h("div", { class: "bars", style: { "grid-template-columns": `repeat(${size}, 1fr)` } }, bars),
    h(
      "div",
      { class: "ticks" },
      TICKS.map((place) => h("span", null, duration(durationAt(histogram, place)))),
    ),
  );
}
