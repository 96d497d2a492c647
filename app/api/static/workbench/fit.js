// Choosing a model and fitting it.

import { byId, element, onSubmit } from "./dom.js";
import { model, session } from "./state.js";
import { Step } from "./step.js";
import { count, lossName } from "./words.js";

const step = new Step("fit");
const form = byId("fit").querySelector("form");
const { kind } = form.elements;

/** The filled fields, as numbers where they are. The server judges the rest, such as "auto". */
function chosenOptions() {
  const chosen = { kind: kind.value };
  for (const { name, value } of form.elements[kind.value].elements) {
    if (value.trim()) chosen[name] = Number.isFinite(Number(value)) ? Number(value) : value.trim();
  }
  return chosen;
}

function fitting(options) {
  return { method: "POST", path: `/v1/sessions/${session.value.name}/fit`, json: { model: options } };
}

export function fit(options) {
  if (step.busy) return;
  step.run(async (api) => {
    const fitted = api.job(fitting(options));
    step.reveal();
    model.set(await fitted);
    byId("loss").scrollIntoView({ block: "nearest" });
  });
}

function showOptions() {
  for (const { value } of kind) form.elements[value].hidden = value !== kind.value;
  step.preview(fitting(chosenOptions()));
}

session.watch(({ name, task, n_samples, loss, model: usual }) => {
  step.reset(true);
  byId("about-session").replaceChildren(
    element("strong", {}, name),
    `: ${task} on ${count(n_samples, "sample")}, judged by ${lossName(loss)}.`,
  );
  form.reset();
  form.querySelector("[value=generative]").disabled = task === "regression";
  kind.value = usual.kind;
  showOptions();
  step.reveal();
});

form.oninput = showOptions;
onSubmit(form, () => fit(chosenOptions()));
