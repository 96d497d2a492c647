// The fields for a family's options, made from their JSON Schema.

import { element, options } from "../core/dom.js";
import { readings } from "./numbers.js";

/** A field for each option that one word or number can set, filled from `chosen`. */
export function optionFields({ options: { properties } }, chosen) {
  return Object.entries(properties)
    .filter(([name, schema]) => name !== "kind" && forms(schema).every((form) => !form.$ref))
    .map(([name, schema]) => {
      const input = field(name, schema);
      input.dataset.title = schema.title;
      input.dataset.about = schema.description?.replace(/`(.*?)`/g, "“$1”") ?? "";
      input.value = chosen[name] === schema.default ? "" : (chosen[name] ?? "");
      return element("label", { title: input.dataset.about }, schema.title, input);
    });
}

/** Numbers and booleans go as such. The server judges any other text, such as "auto". */
export function optionValue(text) {
  if (text === "true" || text === "false") return text === "true";
  const found = readings(text);
  return found.length === 1 ? found[0] : text;
}

const forms = (schema) => schema.anyOf ?? [schema];

function field(name, schema) {
  const placeholder = String(schema.default ?? "default");
  const choices = forms(schema).map(choicesOf);
  if (!choices.every(Boolean)) return element("input", { name, placeholder, autocomplete: "off" });
  const others = choices
    .flat()
    .map(String)
    .filter((choice) => choice !== placeholder);
  return element("select", { name }, new Option(placeholder, ""), options(others));
}

function choicesOf(form) {
  if (form.type === "null") return [];
  if (form.type === "boolean") return [true, false];
  return form.enum ?? ("const" in form ? [form.const] : null);
}
