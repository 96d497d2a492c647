// Choosing a model and fitting it.

import { byId, element, onSubmit } from "./dom.js";
import { choice, model, session } from "./state.js";
import { Step } from "./step.js";
import { count, lossName } from "./words.js";

const step = new Step("fit");
const form = byId("fit").querySelector("form");
const { kind } = form.elements;
/** What the form was filled from. It may hold options that have no field. */
let preset;

export function choose(options) {
  preset = options;
  form.reset();
  kind.value = options.kind;
  for (const field of form.elements[options.kind].elements) field.value = options[field.name] ?? "";
  readForm();
}

/** Numbers go as numbers. The server judges any other text, such as "auto". */
function readForm() {
  const chosen = preset.kind === kind.value ? { ...preset } : { kind: kind.value };
  for (const { name, value } of form.elements[kind.value].elements) {
    if (!value.trim()) delete chosen[name];
    else chosen[name] = Number.isFinite(Number(value)) ? Number(value) : value.trim();
  }
  for (const { value } of kind) form.elements[value].hidden = value !== kind.value;
  choice.set(chosen);
  step.preview(fitting());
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
  form.querySelector("[value=generative]").disabled = task === "regression";
  choose(options);
  step.reveal();
});

form.oninput = readForm;
onSubmit(form, fit);
