// A field for each of a model's features, in the form that its file had.

import { element, hint, options } from "../core/dom.js";
import { inUnit, numberIn, scaleOf } from "./numbers.js";
import { unitOf } from "./words.js";

const MOST_IN_A_MENU = 30;
const own = (record, name) => (Object.hasOwn(record, name) ? record[name] : undefined);

/** Gives {name, label, input, read, textOf}: `read()` is its value, `textOf` a value's text. */
export function featureField(name, model, session) {
  const [range, categories] = [own(model.ranges, name), own(model.categories, name)];
  const field =
    range === undefined
      ? textField(categories?.filter(Boolean), model.read_as[name])
      : numberField(range, unitOf(session, name));
  field.input.ariaLabel = name;
  return { ...field, name, label: element("label", {}, element("span", {}, name), field.parts) };
}

function numberField(range, unit) {
  const input = textInput();
  const note = hint();
  const ends = range?.map((end) => inUnit(end, unit)).join(" to ");
  function read() {
    const value = numberIn(input, unit);
    const isOutside = value !== null && range && (value < range[0] || value > range[1]);
    note.textContent =
      input.validationMessage || (isOutside ? `outside ${ends}` : ends) || "number";
    note.classList.toggle("caution", Boolean(isOutside || input.validationMessage));
    return value;
  }
  const textOf = (value) =>
    String(Number.isInteger(value) && !unit ? value : +(value * scaleOf(unit)).toPrecision(6));
  const box = element("span", { className: "unit" }, input, unit && hint(unit));
  return { input, read, textOf, parts: [box, note] };
}

function textField(categories, readAs) {
  const isMenu = categories?.length <= MOST_IN_A_MENU;
  const input = isMenu
    ? element("select", {}, new Option("(missing)", ""), options(categories))
    : textInput();
  const known = categories && !isMenu && element("datalist", {}, options(categories));
  if (known) input.setAttribute("list", (known.id = `list-${Math.random()}`));
  return {
    input,
    read: () => input.value || null,
    textOf: String,
    parts: [input, known, hint(readAs)],
  };
}

const textInput = () => element("input", { placeholder: "missing", autocomplete: "off" });

/** A menu gains a value that it lacks, such as a rare category, so that it is never lost. */
export function setText({ input }, text) {
  input.value = text;
  if (input.selectedIndex < 0) input.add(new Option(text, text, false, true));
}
