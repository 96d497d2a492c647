// An editor for the cost of each kind of mistake.

import { element, hint } from "../core/dom.js";
import { numberIn } from "./numbers.js";

const MOST_CLASSES = 12;

export class Costs {
  #box;
  #switch = element("input", { type: "checkbox" });
  #holder = element("div");
  #classes = [];
  #cells = [];

  /** Fills the form's `.costs` box. `onOpen` is called each time that the editor is switched on. */
  constructor(form, title, onOpen = () => {}) {
    this.#box = form.querySelector(".costs");
    this.#box.append(element("label", { className: "inline" }, this.#switch, title), this.#holder);
    this.#switch.onchange = () => {
      this.#holder.hidden = !this.#switch.checked;
      for (const cell of this.#cells.flat()) if (cell) cell.disabled = this.#holder.hidden;
      if (this.#switch.checked) onOpen();
    };
  }

  /** Switches the editor off and starts it from `loss`. With null for classes, it is hidden. */
  reset(classes, loss) {
    this.#box.hidden = !classes;
    this.#switch.checked = false;
    this.#holder.hidden = true;
    this.fill(classes ?? [], loss);
  }

  /** As `reset`, but what has been typed stays if the classes are the same. */
  offer(classes, loss) {
    if (JSON.stringify(classes) !== JSON.stringify(this.#classes)) this.reset(classes, loss);
  }

  fill(classes, loss) {
    const fits = classes.length <= MOST_CLASSES;
    this.#classes = fits ? classes : [];
    this.#cells = this.#classes.map((truth) =>
      classes.map((guess) => (truth === guess ? null : this.#cell(truth, guess, loss))),
    );
    this.#holder.replaceChildren(
      fits ? this.#table() : hint(`For over ${MOST_CLASSES} classes, send costs through the API.`),
    );
  }

  /** The loss as the API takes it, or undefined while the editor is off. */
  get loss() {
    if (!this.#switch.checked || this.#box.hidden || !this.#classes.length) return undefined;
    const costs = this.#cells.map((row) => row.map((cell) => (cell ? numberIn(cell) : 0)));
    return { kind: "cost_matrix", classes: this.#classes, costs };
  }

  #cell(truth, guess, loss) {
    return element("input", {
      inputMode: "decimal",
      oninput: ({ target }) => numberIn(target),
      value: costOf(truth, guess, loss),
      required: true,
      disabled: this.#holder.hidden,
      ariaLabel: `Cost of predicting ${guess} when the truth is ${truth}`,
    });
  }

  #table() {
    const head = (scope, text) => element("th", { scope }, text);
    const columns = this.#classes.map((guess) => head("col", `predict ${guess}`));
    const rows = this.#cells.map((cells, at) =>
      element(
        "tr",
        {},
        head("row", `truly ${this.#classes[at]}`),
        ...cells.map((cell) => element("td", {}, cell ?? "0")),
      ),
    );
    return element("table", {}, element("tr", {}, element("td"), ...columns), ...rows);
  }
}

/** What the mistake costs beyond the right answer, which is all that a decision depends on. */
function costOf(truth, guess, loss) {
  if (loss?.kind === "binary_costs") {
    return truth === loss.positive ? loss.false_negative : loss.false_positive;
  }
  if (loss?.kind !== "cost_matrix") return 1;
  const row = loss.costs[loss.classes.indexOf(truth)];
  return row[loss.classes.indexOf(guess)] - row[loss.classes.indexOf(truth)];
}
