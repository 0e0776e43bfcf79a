// Stall reasons: their colours, and samples split by them.
import { share, stackedBar } from "../charts/controls.js";
import { h } from "../frame/dom.js";
import { count, fixed } from "../frame/format.js";
import { legend, swatch } from "../frame/panels.js";

/**
 * @typedef {object} Sampled
 * @property {number} samples
 * @property {number} not_issued
 * @property {[number, number][]} stalls a reason's id and its samples, the most first
 */

const LAST_COLOUR = 7;
const LISTED = 5;

export class Reasons {
  /** @param {{id: number, name: string, meaning: string}[]} reasons the commonest first, which get the colours */
  constructor(reasons) {
    this.byId = new Map(
      reasons.map((reason, i) => [reason.id, { ...reason, variable: `series-${Math.min(i, LAST_COLOUR)}` }]),
    );
  }

  /** @param {Sampled} sampled */
  parts({ stalls, samples }) {
    return stalls.flatMap(([id, amount]) => {
      const reason = this.byId.get(id);
      return reason && amount ? { ...reason, amount, text: `${reason.name} ${share(amount, samples)}` } : [];
    });
  }

  /**
   * Those with 1% of the samples or more.
   * @param {Sampled} sampled
   */
  leading(sampled) {
    return this.parts(sampled).filter(({ amount }, i) => i === 0 || (i < LISTED && amount >= sampled.samples / 100));
  }

  /**
   * @param {Sampled} sampled
   * @param {number} whole the samples of a full bar
   */
  bar(sampled, whole) {
    return stackedBar(this.parts(sampled), whole);
  }

  /** @param {Sampled} sampled */
  legend(sampled) {
    return legend(this.leading(sampled).map(({ variable, text }) => [variable, text]));
  }

  /**
   * "long_scoreboard 95%".
   * @param {Sampled} sampled
   */
  chief(sampled) {
    const [first] = this.parts(sampled);
    return first && `${first.name} ${fixed((100 * first.amount) / sampled.samples, 0)}%`;
  }

  /** @param {Sampled} sampled */
  explain(sampled) {
    const rows = this.leading(sampled).map(({ variable, name, amount, meaning }) =>
      h(
        "tr",
        null,
        h("th", null, swatch(variable), name),
        h("td", { class: "figure" }, share(amount, sampled.samples)),
        h("td", { class: "figure muted" }, count(amount)),
        h("td", null, meaning),
      ),
    );
    return h("table", { class: "meanings" }, rows);
  }
}
