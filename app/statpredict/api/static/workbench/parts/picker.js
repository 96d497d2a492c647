// Choosing a file, and saying how to read it.

import { copyOf } from "../core/dom.js";

const pickers = new Map();

export class Picker {
  file = null;
  #box;
  #prompt;
  #onChange;

  /** Fills `box`. `onChange` is called for a new file, and for a new way to read it. */
  constructor(box, prompt, onChange) {
    [this.#box, this.#prompt, this.#onChange] = [box, prompt, onChange];
    box.append(copyOf("picker"));
    this.#part("[type=file]").onchange = ({ target: input }) => {
      if (input.files.length) this.choose(input.files[0]);
      input.value = ""; // So that the same file can be chosen again once it is corrected.
    };
    this.#part("details").onchange = onChange;
    pickers.set(box, this);
    this.clear();
  }

  /** The picker that takes a file that is dropped on an element, if there is one. */
  static near(element) {
    const zone = element.closest?.(".drop-zone");
    return [...pickers].find(([box]) => zone?.contains(box))?.[1];
  }

  /** How one file was read says nothing of the next. */
  clear() {
    this.file = null;
    for (const field of this.#box.querySelectorAll("details [name]")) field.value = "";
    Object.assign(this.#part("details"), { hidden: true, open: false });
    this.#part("strong").textContent = this.#prompt;
    this.describe("CSV, Excel or Parquet, with a header");
  }

  choose(file) {
    this.clear();
    this.file = file;
    this.#part("details").hidden = false;
    this.#part("strong").textContent = file.name;
    this.describe("Drop or choose another to replace it");
    this.#onChange();
  }

  describe(text) {
    this.#part(".drop .hint").textContent = text;
  }

  /** A request that posts the file. */
  posting(path, query) {
    const [charset, decimal, sheet, header] = ["charset", "decimal", "sheet", "header"].map(
      (name) => this.#part(`[name=${name}]`).value,
    );
    const file = this.file;
    return { method: "POST", path, query: { decimal, sheet, header, ...query }, file, charset };
  }

  /** A request for the file's columns, and for the classes of a `target`. */
  describing(target) {
    return this.posting("/v1/tables/describe", { target, decimal: null });
  }

  #part(selector) {
    return this.#box.querySelector(selector);
  }
}
