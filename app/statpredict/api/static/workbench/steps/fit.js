// Choosing a model and fitting it.

import { families } from "../core/catalog.js";
import { byId, fill, onSubmit, radio } from "../core/dom.js";
import { go, state, watch } from "../core/state.js";
import { optionFields, optionValue } from "../parts/options.js";
import { Step } from "../parts/step.js";

const step = new Step("fit");
const form = document.forms.fitting;
/** What the form was filled from. It may hold options that have no field. */
let preset;

function choose(options) {
  const family = families.get(options.kind);
  preset = options;
  form.elements.kind.value = options.kind;
  byId("about-family").textContent = family.options.description;
  fill(byId("options"), optionFields(family, options));
  fill(byId("about-option"));
  preview();
}

function fitting() {
  const model = { ...preset };
  for (const { name, value } of byId("options").querySelectorAll("[name]")) {
    if (value.trim()) model[name] = optionValue(value.trim());
    else delete model[name];
  }
  return { method: "POST", path: `/v1/sessions/${state.session.name}/fit`, json: { model } };
}

const preview = () => step.curl("fit this model", fitting());

/** Shows the version that a job makes. */
function showResult(startJob) {
  if (step.busy) return;
  step.run(async (api) => {
    await go((await startJob(api)).ref);
    byId("loss").scrollIntoView({ block: "nearest" });
  });
}

/** Fits the form's model, or else other options, which the form then shows. */
export function fit(options) {
  if (options) choose(options);
  step.reveal();
  showResult((api) => api.job(fitting()));
}

watch(
  ({ session }) => session?.n_samples > 0 && session.name,
  ({ session, model }) => {
    step.reset(session?.n_samples > 0);
    if (!session?.n_samples) return;
    const kinds = [...families.values()].map(({ kind, title, tasks }) =>
      radio("kind", kind, title, { disabled: !tasks.includes(session.task) }),
    );
    fill(byId("kinds"), kinds);
    choose(model?.request?.model ?? session.model);
  },
);

// A fit that began before a reload, or in another tab, is followed like one from here.
watch(
  ({ fitting }) => fitting?.id,
  ({ fitting }) => fitting && showResult((api) => api.follow(fitting)),
);

form.oninput = ({ target }) =>
  target.name === "kind" ? choose({ kind: target.value }) : preview();
// A touch screen shows no tooltips.
byId("options").addEventListener("focusin", ({ target: { dataset } }) =>
  fill(byId("about-option"), dataset.about && `${dataset.title}: ${dataset.about}`),
);
onSubmit(form, () => fit());
