// Choosing a model and fitting it.

import { families } from "./catalog.js";
import { byId, element, onSubmit } from "./dom.js";
import { optionFields, optionValue } from "./options.js";
import { choice, model, session } from "./state.js";
import { Step } from "./step.js";
import { count, lossName } from "./words.js";

const step = new Step("fit");
const form = byId("fit").querySelector("form");
/** What the form was filled from. It may hold options that have no field. */
let preset;
const fields = () => byId("options").querySelectorAll("[name]");

export function choose(options) {
  preset = options;
  form.elements.kind.value = options.kind;
  byId("options").replaceChildren(...optionFields(families.get(options.kind)));
  for (const field of fields()) {
    field.value = options[field.name] ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  readForm();
}

function readForm() {
  const chosen = { ...preset };
  for (const { name, value } of fields()) {
    if (value.trim()) chosen[name] = optionValue(value.trim());
    else delete chosen[name];
  }
  choice.set(chosen);
  step.preview(fitting());
}

function kindButton({ kind, title, tasks }, task) {
  const input = { type: "radio", name: "kind", value: kind, disabled: !tasks.includes(task) };
  return element("label", {}, element("input", input), title);
}

function fitting() {
  const path = `/v1/sessions/${session.value.name}/fit`;
  return { method: "POST", path, json: { model: choice.value } };
}

export function fit() {
  if (step.busy) return;
  step.reveal();
  step.run(async (api) => {
    model.set(await api.job(fitting()));
    byId("loss").scrollIntoView({ block: "nearest" });
  });
}

session.watch(({ name, task, n_samples, loss, model: options }) => {
  step.reset(true);
  byId("about-session").replaceChildren(
    element("strong", {}, name),
    `: ${task} on ${count(n_samples, "sample")}, judged by ${lossName(loss)}.`,
  );
  byId("kinds").replaceChildren(...[...families.values()].map((one) => kindButton(one, task)));
  choose(options);
  step.reveal();
});

form.oninput = ({ target }) =>
  target.name === "kind" ? choose({ kind: target.value }) : readForm();
onSubmit(form, fit);
